"""Tells people why a hit was chosen."""

import re
from functools import cache

from memlab.i18n import tr
from memlab.recall.packet import PASSED_OVER
from memlab.types import Hit

_MOST_WORDS = 8


def highlights(text: str, query_text: str, typing: bool = False) -> list[tuple[int, int]]:
    """Return the spans of the text that hold a term of the query, in order and apart. `typing` is as in Query."""
    from memlab.index.terms import UNSPACED, terms
    from memlab.recall.parsing import last_word, term_weights

    weighted = term_weights(query_text)
    heaviest = max(weighted.values(), default=0)
    wanted = {term for term, weight in weighted.items() if weight == heaviest}
    begun = last_word(query_text) if typing else ""

    @cache
    def is_wanted(word: str) -> bool:
        forms = [*terms(word), word.lower()]
        if begun and any(form.startswith(begun) for form in forms):
            return True
        return not wanted.isdisjoint(forms)

    spans: list[tuple[int, int]] = []
    for found in re.finditer(f"[{UNSPACED}](?=([{UNSPACED}])?)|[^\\W{UNSPACED}]+", text):
        start, end = found.span()
        word, next_character = found[0], found[1]
        if next_character and word + next_character in wanted:
            end += 1
        elif not is_wanted(word):
            continue
        if spans and spans[-1][1] >= start:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def explain(hit: Hit, prompt_text: str) -> str:
    """Give, in one line, the relevance, the words that matched, and the parts of the score."""
    text = hit.text
    matched = {text[start:end].casefold(): text[start:end] for start, end in highlights(text, prompt_text)}
    parts = [tr("relevance {value}", value=f"{hit.relevance:.2f}")]
    if matched:
        parts.append(tr("has {words}", words=", ".join(list(matched.values())[:_MOST_WORDS])))
    else:
        parts.append(tr("has none of the prompt's words itself"))
    if "match" in hit.why:
        parts.append(tr("with its surroundings it covers {share} of the prompt", share=f"{hit.why['match']:.0%}"))
    for name, value in hit.why.items():
        if name not in ("score", "match", "sure", PASSED_OVER):
            parts.append(f"{tr(name)} {value:.2f}")
    return "; ".join(parts)
