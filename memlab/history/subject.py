"""What a prompt is about, as weighted terms of a project's index."""

from collections.abc import Collection
from typing import NamedTuple

from memlab.history import messages
from memlab.history.index import HistoryIndex
from memlab.index.terms import is_unspaced
from memlab.recall import vocabulary
from memlab.recall.parsing import term_weights

_PROMPT_START = 3000  # characters of a long prompt
_MOST_TERMS = 24
_UNKNOWN_PAIR = 0.1  # most pairs of characters in a script without spaces are no word, so their absence says little
_TELLING = 0.5  # lighter terms, such as "remember", are about the asking and not about the subject


class Subject(NamedTuple):
    weights: dict[str, float]  # the more, the rarer a term is. Terms that the index lacks count too
    terms: list[str]  # those to search for
    counts: dict[str, int]  # how many turns have each of those

    @classmethod
    def of(cls, prompt: str, index: HistoryIndex) -> "Subject":
        lines = messages.lines(prompt[:_PROMPT_START])
        if len(lines) > 1:
            recurring = index.recurring(lines)
            lines = [line for line in lines if line not in recurring] or lines
        said = term_weights("\n".join(lines))
        least = min(_TELLING, max(said.values(), default=0))
        rarities = index.rarities(term for term, weight in said.items() if weight >= least)
        weights = {term: said[term] * rarity for term, (_, rarity) in rarities.items()}
        unknown = [term for term, (count, _) in rarities.items() if not count]
        others = index.rarities(other for term in unknown for other in vocabulary.synonyms().get(term, ()))
        weights |= {term: _TELLING * rarity for term, (count, rarity) in others.items() if count and term not in said}
        rarities |= others
        for term in filter(is_unspaced, unknown):
            weights[term] *= _UNKNOWN_PAIR
        terms = list(weights)
        if len(terms) > _MOST_TERMS:
            terms = sorted((term for term in terms if rarities[term][0]), key=lambda term: -weights[term])
        terms = terms[:_MOST_TERMS]
        return cls(weights, terms, {term: rarities[term][0] for term in terms})

    def rare(self, index: HistoryIndex, share: float) -> set[str]:
        """Pick the terms that at most this share of the turns have, or only a few."""
        most = index.few_turns(share)
        return {term for term, count in self.counts.items() if count <= most}

    def share_in(self, terms: Collection[str]) -> float:
        """Return the share of the subject's weight that these terms hold."""
        held = sum(weight for term, weight in self.weights.items() if term in terms)
        return held / (sum(self.weights.values()) or 1)
