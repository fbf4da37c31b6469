"""Why a hit was chosen, for people."""

import re

from memlab.index.terms import UNSPACED, terms
from memlab.recall.packet import PASSED_OVER
from memlab.types import Hit

_MOST_WORDS = 8


def highlights(text: str, query_text: str, typing: bool = False) -> list[tuple[int, int]]:
    """The spans of the text that hold a term of the query, in order and apart. `typing` is as in Query."""
    from memlab.recall.parsing import last_word, term_weights

    weighted = term_weights(query_text)
    keenest = max(weighted.values(), default=0)
    wanted = {term for term, weight in weighted.items() if weight == keenest}
    begun = last_word(query_text) if typing else ""
    spans: list[tuple[int, int]] = []
    for found in re.finditer(f"[{UNSPACED}](?=([{UNSPACED}])?)|[^\\W{UNSPACED}]+", text):
        start, end = found.span()
        if found[1] and found[0] + found[1] in wanted:
            end += 1
        elif not any(term in wanted or (begun and term.startswith(begun)) for term in _forms(found[0])):
            continue
        spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
    return spans


def _forms(word: str) -> list[str]:
    return [*terms(word), word.lower()]


def explain(hit: Hit, prompt_text: str) -> str:
    """One line: the relevance, the words that matched, and the parts of the score."""
    text = hit.text
    words = list({text[start:end].casefold(): text[start:end] for start, end in highlights(text, prompt_text)}.values())
    matched = f"has {', '.join(words[:_MOST_WORDS])}" if words else "has none of the prompt's words itself"
    why = {name: value for name, value in hit.why.items() if name not in ("score", PASSED_OVER)}
    parts = [f"relevance {hit.relevance:.2f}", matched]
    if "match" in why:
        parts.append(f"with its surroundings it covers {why.pop('match'):.0%} of the prompt")
    return "; ".join([*parts, *(f"{name} {value:.2f}" for name, value in why.items())])
