"""What a prompt asks for: its terms and how much each says, and the hints in its wording."""

import re
from datetime import datetime, time
from typing import NamedTuple

from memlab.index.documents import minute_of
from memlab.index.passages import searchable
from memlab.index.terms import is_unspaced, terms
from memlab.recall import vocabulary, weights
from memlab.recall.languages import foreign_stop_words
from memlab.recall.periods import period_in
from memlab.recall.query import Query

_EDGE = 1500  # characters read at each end of a long paste
_MOST_TERMS = 160
_TURN = 600  # characters of the latest messages from which a follow-up borrows

_LOOKS_BACK = re.compile(
    r"\b(?:earlier|ago|previous(?:ly)?|remind|remember|recall|originally|back then|last time|yesterday"
    r"|(?:did|didn't|have|had|was|were) (?:you|we|i)|(?:you|we|i)(?:'ve|'d| have)? (?:\w+ )?"
    r"(?:\w+[^e\W]ed|said|told|gave|wrote|found|saw|ran|made|got|chose|took|built|sent|were|was|had))\b"
    r"|之前|以前|当时|刚才|上次|那次|昨天|记得|说过|提到|提过|曾经|最初|当初"
)
_PAST = re.compile(r"\b(?:did|didn't|was|were|had|happened)\b|了(?:哪|什么|多少|几|一个)")
_ASKS = re.compile(
    r"(?:^|[.?!:,;]\s+)(?:\w+ )?(?:what|which|when|where|who|whose|why|how)\b|什么|哪|多少|多久|几|谁|为何|怎么|如何"
)
_PERSONAL = re.compile(r"\b(?:our|we|i've|i'm|i have|am i)\b|\bmy\b.*\?|\b(?:wh\w+|how)\b.*\bmy\b|我的|我们|私の")
_POINTS = re.compile(r"\b(?:that|(?<!time is )it|this|those|these|them|there)\b|这|那|它")
_SPOKE = r"(?:\w+ )?(?:say|said|tell|told|mention|suggest|propos|recommend|explain|ask|argu|warn|list|g[ai]ve|paste)"
_YOU_SAID = re.compile(rf"\byou(?:'d|'ve)? {_SPOKE}|\byour\b|你.{{0,6}}(?:说|提|建议|推荐)")
_I_SAID = re.compile(rf"\bi(?:'d|'ve)? {_SPOKE}|\b(?:did|have|do|am|was) i\b|\bmy\b|我.{{0,4}}(?:说|提|要求)")
_TROUBLE = re.compile(r"error|fail|panic|crash|complain|\bbroke|exception|warning|报错|错误|失败|异常")


class ParsedQuery(NamedTuple):
    terms: dict[str, float]  # how much each says, up to 1, before its rarity is known
    borrowed: list[str]  # for a follow-up such as "why did that fail?", the terms of the turn before
    unfinished: str  # the start of a word that is still being typed
    period: range  # the minutes that it names, if any
    looks_back: bool  # it points at this conversation's past
    past: bool  # it is in the past tense
    asks: bool  # what, which, when...
    personal: bool  # about the user, or about the work done together
    you_said: bool
    i_said: bool
    trouble: bool  # about an error


def term_weights(text: str) -> dict[str, float]:
    found = list(dict.fromkeys(terms(searchable(text, json=False))))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    lighter = vocabulary.lighter()
    return {term: lighter.get(term) or _weight(term) for term in found}


def _weight(term: str) -> float:
    if not is_unspaced(term):
        return weights.LETTER if len(term) == 1 else 1.0
    grammar = "ぁ" <= term[0] <= "ゖ" or not vocabulary.GRAMMAR.isdisjoint(term)  # few words begin in hiragana
    return (weights.CHARACTER if len(term) == 1 else 1.0) * (weights.GRAMMAR if grammar else 1.0)


def last_word(text: str) -> str:
    """The word at the very end, if it is long enough to stand for those that begin with it."""
    found = re.search(r"[^\W_]{2,}\Z", text[-40:].lower())
    return found[0] if found and not any(map(is_unspaced, found[0])) else ""


def _minutes(text: str, now: datetime) -> range:
    if (period := period_in(text, now.date())) is None or period.first.year <= 1970:
        return range(0)
    first, last = (
        minute_of(datetime.combine(day, time(), now.tzinfo).timestamp()) for day in (period.first, period.last)
    )
    return range(first, last + 24 * 60)


def parse_query(query: Query) -> ParsedQuery:
    text = query.text if len(query.text) <= 2 * _EDGE else f"{query.text[:_EDGE]}\n{query.text[-_EDGE:]}"
    prose = (text if len(text) <= 600 else f"{text[:300]}\n{text[-300:]}").lower().replace("’", "'")
    said = term_weights(text)
    for term in () if query.explicit else terms(" ".join(foreign_stop_words(prose))):
        said.pop(term, None)
    follow_up = sum(weight == 1 for weight in said.values()) <= 2 and _POINTS.search(prose)
    before = term_weights(query.recent[:_TURN]) if follow_up else {}
    return ParsedQuery(
        said,
        [term for term, weight in before.items() if weight == 1 and term not in said],
        last_word(text) if query.typing else "",
        range(0) if query.task else _minutes(prose, query.at or datetime.now()),
        *(bool(cue.search(prose)) for cue in (_LOOKS_BACK, _PAST, _ASKS, _PERSONAL, _YOU_SAID, _I_SAID, _TROUBLE)),
    )
