"""Finds what else a query's word may look like in an index: misspelt, written apart, inflected or in a compound."""

import tantivy

from memlab.index import snapshot as match
from memlab.index.snapshot import Snapshot
from memlab.index.terms import is_unspaced, stem

_SHORTEST_ROOT = 4  # letters
_LONGEST_ENDING = 2  # letters cut from a word that the index has


def is_word(term: str) -> bool:
    """Tell whether a term is long enough, and plain enough, to have other forms."""
    return len(term) >= _shortest_root(term) and term.isalpha() and not is_unspaced(term)


def _shortest_root(term: str) -> int:
    if "\u0590" <= term[0] <= "\u06ff":  # Hebrew and Arabic leave out their vowels
        return _SHORTEST_ROOT - 1
    return _SHORTEST_ROOT


def as_two_words(snapshot: Snapshot, term: str) -> tantivy.Query | None:
    """Match two terms of the index that a word joins, as "roadtrip" and "worktree" do."""
    for at in range(2, len(term) - 2):
        head = stem(term[:at])
        # The stem of a long word has lost a final "e" that the stem of a short one keeps.
        for tail in (term[at:], f"{term[at:]}e"):
            if snapshot.frequency(head) and snapshot.frequency(tail):
                return match.term(head).and_must_match(match.term(tail))
    return None


def with_other_endings(term: str) -> tantivy.Query:
    """Match the near forms of a word that the index has too, without that word itself."""
    root = term[: max(_shortest_root(term) + 1, len(term) - _LONGEST_ENDING)]
    return match.beginning(root).and_must_not_match(match.term(term))


def with_same_root(snapshot: Snapshot, term: str) -> tantivy.Query:
    """Match the forms of a word that the index lacks, knowing nothing of its language.

    Those are the terms that share its longest start (an ending differs), that hold it (a prefix, or the head of a
    compound, was added), and that it ends in (one was left out).
    """
    shortest = max(_shortest_root(term), len(term) * 2 // 5)
    forms = [match.containing(term)]
    starts = (match.beginning(term[:length]) for length in range(len(term), shortest - 1, -1))
    forms.append(next(filter(snapshot.count, starts), tantivy.Query.empty_query()))
    tails = [term[start:] for start in range(1, len(term) - shortest + 1)]
    forms += [match.term(tail) for tail in tails if snapshot.frequency(tail)]
    return tantivy.Query.disjunction_max_query(forms)
