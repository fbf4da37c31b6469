"""Parses a query without any index: its terms and how much each says, the time that it names, and its wording cues."""

import re
from datetime import datetime, time
from typing import NamedTuple

from memlab.index import cues
from memlab.index.documents import minute_of
from memlab.index.passages import searchable
from memlab.index.terms import is_unspaced, terms
from memlab.recall import vocabulary, weights
from memlab.recall.periods import period_in
from memlab.recall.query import Query

_EDGE = 1500  # characters read at each end of a long paste
_MOST_TERMS = 160
_TURN = 600  # characters of the latest messages from which a follow-up borrows
_LETTER_NAME = re.compile(r"(?<=[a-z] )[A-Z](?![\w+#])")  # a capital by itself inside a sentence: C, R, plan B
_FOLLOW_UP_TERMS = 2  # a prompt with more terms of full weight names its own subject


class ParsedQuery(NamedTuple):
    terms: dict[str, float]  # how much each says, up to 1, before its rarity is known
    borrowed: list[str]  # for a follow-up such as "why did that fail?", the terms of the turn before
    unfinished: str  # the start of a word that is still being typed
    period: range  # the minutes that it names, if any
    foreign: bool  # it is in a language for which there are no word lists, cues or stems
    # The rest are the cues of the same names.
    looks_back: bool
    past_tense: bool
    asks: bool
    personal: bool
    you_said: bool
    i_said: bool


def parse_query(query: Query) -> ParsedQuery:
    text = query.text
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    prose = cues.prose(text)
    said = term_weights(text)
    foreign_stop_words = vocabulary.foreign_stop_words(prose.lower())
    foreign = bool(foreign_stop_words) or not vocabulary.has_word_lists(prose.lower(), said)
    if not query.explicit:
        for term in terms(" ".join(foreign_stop_words)):
            said.pop(term, None)
    return ParsedQuery(
        terms=said,
        borrowed=_borrowed(query, said),
        unfinished=last_word(text) if query.typing else "",
        period=_named_minutes(query, prose),
        foreign=foreign,
        looks_back=cues.LOOKS_BACK.found_in(text),
        past_tense=cues.PAST_TENSE.found_in(text),
        asks=cues.ASKS.found_in(text) or (foreign and cues.QUESTION_MARK.found_in(text)),
        personal=cues.PERSONAL.found_in(text),
        you_said=cues.YOU_SAID.found_in(text),
        i_said=cues.I_SAID.found_in(text),
    )


def term_weights(text: str) -> dict[str, float]:
    """Return a text's terms, each with how much it says."""
    found = list(dict.fromkeys(terms(searchable(text, json=False))))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    light = vocabulary.light_terms()
    letter_names = {letter.lower() for letter in _LETTER_NAME.findall(text)}
    return {term: 1.0 if term in letter_names else light.get(term) or _weight(term) for term in found}


def _weight(term: str) -> float:
    if not is_unspaced(term):
        return weights.FRAGMENT if len(term) == 1 else 1.0
    weight = 1.0
    if len(term) == 1:
        weight *= weights.FRAGMENT
    begins_in_hiragana = "ぁ" <= term[0] <= "ゖ"  # as few words do
    if begins_in_hiragana or not vocabulary.GRAMMAR.isdisjoint(term):
        weight *= weights.FRAGMENT
    return weight


def last_word(text: str) -> str:
    """Return the word at the very end, if it is long enough to stand for those that begin with it."""
    found = re.search(r"[^\W_]{2,}\Z", text[-40:].lower())
    if not found or any(map(is_unspaced, found[0])):
        return ""
    return found[0]


def _borrowed(query: Query, said: dict[str, float]) -> list[str]:
    full_terms = sum(weight == 1 for weight in said.values())
    if full_terms > _FOLLOW_UP_TERMS or not cues.POINTS.found_in(query.text):
        return []
    before = term_weights(query.recent[:_TURN])
    return [term for term, weight in before.items() if weight == 1 and term not in said]


def _named_minutes(query: Query, prose: str) -> range:
    if query.task:
        return range(0)
    now = query.at or datetime.now()
    period = period_in(prose, now.date())
    if period is None or period.first.year <= 1970:
        return range(0)
    first = datetime.combine(period.first, time(), now.tzinfo)
    last = datetime.combine(period.last, time(), now.tzinfo)
    return range(minute_of(first.timestamp()), minute_of(last.timestamp()) + 24 * 60)
