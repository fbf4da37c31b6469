"""What a prompt asks for: its terms and how much each says, and the hints in its wording."""

import re
from dataclasses import dataclass
from datetime import datetime

from memlab.index.passages import searchable
from memlab.index.terms import is_unspaced, terms
from memlab.recall import vocabulary
from memlab.recall.periods import Period, period_in
from memlab.recall.query import Query
from memlab.recall.weights import W

_EDGE = 1500  # characters read at each end of a long paste
_MOST_TERMS = 160

_LOOKS_BACK = re.compile(
    r"\b(?:did|didn't|was|were|had|earlier|ago|previous(?:ly)?|remind|remember|recall|originally|back then|last time"
    r"|yesterday|(?:you|we|i)(?:'ve|'d| have)? (?:\w+ )?(?:\w+[^e\W]ed|said|told|gave|wrote|found|saw|ran|made|got|chose))\b"
    r"|之前|以前|当时|刚才|上次|那次|昨天|记得|说过|提到|提过|曾经|最初|当初|了(?:哪|什么|多少|几|一个)"
)
_ASKS = re.compile(
    r"(?:^|[.?!:,;]\s+)(?:\w+ )?(?:what|which|when|where|who|whose|why|how)\b|什么|哪|多少|多久|几|谁|为何|怎么|如何"
)
_PERSONAL = re.compile(r"\b(?:my|our|we|i've|i'm|i have)\b|我的|我们")
_SPOKE = r"(?:\w+ )?(?:say|said|tell|told|mention|suggest|propos|recommend|explain|ask|argu|warn|list|g[ai]ve|paste)"
_YOU_SAID = re.compile(rf"\byou(?:'d|'ve)? {_SPOKE}|\byour\b|你.{{0,6}}(?:说|提|建议|推荐)")
_I_SAID = re.compile(rf"\bi(?:'d|'ve)? {_SPOKE}|\b(?:did|have|do|am|was) i\b|\bmy\b|我.{{0,4}}(?:说|提|要求)")
_TROUBLE = re.compile(r"error|fail|panic|crash|complain|\bbroke|exception|warning|报错|错误|失败|异常")


@dataclass(frozen=True)
class Question:
    terms: dict[str, float]  # how much each says, up to 1, before its rarity is known
    period: Period | None
    looks_back: bool  # it speaks of something that happened
    asks: bool  # what, which, when...
    personal: bool  # about the user, or about the work done together
    you_said: bool
    i_said: bool
    trouble: bool  # about an error


def weighted_terms(text: str) -> dict[str, float]:
    found = list(dict.fromkeys(terms(searchable(text, json=False))))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    fillers = vocabulary.fillers()
    return {term: W.filler if term in fillers else _weight(term) for term in found}


def _weight(term: str) -> float:
    if not is_unspaced(term):
        return W.letter if len(term) == 1 else 1.0
    if len(term) == 1:
        return W.character * (W.grammar if term in vocabulary.GRAMMAR_HAN else 1.0)
    return 1.0 if vocabulary.GRAMMAR_HAN.isdisjoint(term) else W.grammar


def read(query: Query) -> Question:
    text = query.text if len(query.text) <= 2 * _EDGE else f"{query.text[:_EDGE]}\n{query.text[-_EDGE:]}"
    prose = (text if len(text) <= 600 else f"{text[:300]}\n{text[-300:]}").lower().replace("’", "'")
    return Question(
        weighted_terms(text),
        None if query.task else period_in(prose, (query.at or datetime.now()).date()),
        *(bool(cue.search(prose)) for cue in (_LOOKS_BACK, _ASKS, _PERSONAL, _YOU_SAID, _I_SAID, _TROUBLE)),
    )
