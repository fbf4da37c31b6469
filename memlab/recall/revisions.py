"""Finds what later withdrew, reverted or amended a statement, so that a stale one never comes back alone.

"It's 9443, not 8443" names no subject, and so shares no word with the query. The old value leads to it. "No, undo that"
names nothing at all, and is found as the user's next message.
"""

import re
from operator import itemgetter

from tantivy import DocAddress

from memlab.index import cues
from memlab.index import snapshot as match
from memlab.index.documents import (
    MESSAGE,
    MINUTE_SHIFT,
    NUMBER_BITS,
    Trait,
    author_tag,
    record_key,
    retraction_tag,
    split_place,
    split_span,
)
from memlab.index.passages import LONGEST
from memlab.index.snapshot import Snapshot
from memlab.index.terms import terms
from memlab.recall import vocabulary
from memlab.recall.corpus import Corpus
from memlab.recall.parsing import term_weights
from memlab.recall.selection import Candidate, Span

_RARE, _RARE_SHARE = 12, 0.01  # passages. A word that more have is no value
_FETCHED = 20  # passages that share a value
_VERY_RARE = 3  # passages. A plain word that so few have is as good as a name
_BESIDE = 16  # characters between a cue and the plain word that it takes back
_READ = 6  # the latest of those
_LONGEST_CHAIN = 4
_THOROUGH = 3  # the best messages, whose every rare word is followed. Of the rest, only names are
_REMARK = 160  # characters. A user's message up to this length is about one thing
_MOSTLY_ABOUT = 0.25  # the share of a remark's terms
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？\n]")
# A number, an identifier, code in backticks, or a word with a capital inside a sentence.
_NAME = re.compile(r"\b[A-Za-z]*\d\w*|\b\w+[_./]\w[\w./-]*|`[^`\s]+`|(?<=[^\s.!?] )[A-Z]\w+", re.ASCII)
_SHORTEST_NAME = 3


class Revisions:
    def __init__(self, snapshot: Snapshot, corpus: Corpus) -> None:
        self._snapshot = snapshot
        self._corpus = corpus
        self._rare = max(_RARE, _RARE_SHARE * snapshot.size)
        self._statements = 0

    def of(self, statement: Candidate) -> list[Candidate]:
        """List what revised a message, and what revised that, as far as the model cannot see it."""
        self._statements += 1
        chain: list[Candidate] = []
        waiting = [statement]
        while waiting and len(chain) < _LONGEST_CHAIN:
            revised = waiting.pop(0)
            for revision in (self._reply(revised), self._later_mention(revised)):
                if revision and not any(revision.is_same(other) for other in chain):
                    chain.append(revision)
                    waiting.append(revision)
        return chain

    def _reply(self, statement: Candidate) -> Candidate | None:
        """Find the user's next message, if it rejects the statement or answers a question that ends it."""
        store = self._corpus.store(statement.source)
        if store is None:
            return None
        reply = store.next_prompt(statement.seq)
        if reply is None or self._is_left_out(statement.source, reply.seq):
            return None
        text = store.text(reply.seq, 0, LONGEST)
        answers = not statement.terms and reply.seq == statement.seq + 1 and cues.QUESTION_MARK.found_in(statement.text)
        if not answers and not cues.REJECTS.found_in(text):
            return None
        return self._revision(statement, statement.source, reply.seq, (0, len(text)), text, int(reply.at // 60))

    def _later_mention(self, statement: Candidate) -> Candidate | None:
        """Find the latest message that names one of the statement's values and takes it back."""
        thorough = self._statements <= _THOROUGH
        names = {term for term in terms(" ".join(_NAME.findall(statement.text))) if len(term) >= _SHORTEST_NAME}
        names = {name for name in self._rare_terms(names) if not self._snapshot.tagged(author_tag(name))}
        values = self._rare_terms(_telling_terms(statement.text)) if thorough else names
        if not thorough and not any(self._snapshot.tagged(retraction_tag(name)) for name in names):
            return None  # this spares most statements a search
        if not values:
            return None
        for minute, place, traits, address in self._later_passages(statement, values):
            source, seq, number = split_place(place)
            by_assistant = traits & Trait.KIND == Trait.ASSISTANT
            opens_prompt = thorough and not by_assistant and number == 0
            if not (opens_prompt or traits & Trait.RETRACTS):
                continue
            _, start, end = split_span(*self._snapshot.values("span", [address]))
            is_remark = opens_prompt and end <= _REMARK
            store = self._corpus.store(source) if is_remark or traits & Trait.RETRACTS else None
            if store is None:
                continue
            text = store.text(seq, start, end)
            if by_assistant:  # which says "instead of" all day, so only a name counts
                revises = _retracts(text, names, names)
            else:
                revises = _retracts(text, values, names) or (is_remark and self._is_about(text, values, names))
            if revises:
                return self._revision(statement, source, seq, (start, end), text, minute)
        return None

    def _is_about(self, remark: str, values: set[str], names: set[str]) -> bool:
        """Tell whether a remark is about one of the values. This needs no cue, and so holds in any language."""
        if cues.QUESTION_MARK.found_in(remark):
            return False
        said = _telling_terms(remark)
        shared = [term for term in said & values if self._snapshot.frequency(term) <= _VERY_RARE]
        return not said.isdisjoint(names) or len(shared) >= max(1, _MOSTLY_ABOUT * len(said))

    def _rare_terms(self, found: set[str]) -> set[str]:
        """Keep the terms that few passages have, but more than the statement alone."""
        light = vocabulary.light_terms()
        return {term for term in found if term not in light and 1 < self._snapshot.frequency(term) <= self._rare}

    def _later_passages(self, statement: Candidate, values: set[str]) -> list[tuple[int, int, int, DocAddress]]:
        """Return the minute, place, traits and address of later messages with one of these terms, latest first."""
        query = match.any_of(map(match.term, values)).and_must_match(match.tag(MESSAGE))
        _, addresses = self._snapshot.best(query, _FETCHED)
        places = self._snapshot.values("place", addresses)
        said = statement.minute, record_key(statement.source, statement.seq)
        later = []
        for place, traits, address in zip(places, self._snapshot.values("traits", addresses), addresses, strict=True):
            minute = traits >> MINUTE_SHIFT
            if (minute, place >> NUMBER_BITS) > said and not self._is_left_out(*split_place(place)[:2]):
                later.append((minute, place, traits, address))
        return sorted(later, key=itemgetter(0, 1), reverse=True)[:_READ]

    def _revision(self, statement: Candidate, source: int, seq: int, span: Span, text: str, minute: int) -> Candidate:
        """Make a candidate that ranks as the statement does."""
        origin = self._corpus.origin(source)
        return statement._replace(origin=origin, source=source, seq=seq, span=span, text=text, minute=minute, terms=0)

    def _is_left_out(self, source: int, seq: int) -> bool:
        left_out = self._corpus.left_out
        return source in left_out.sources or (source == 0 and seq in left_out.visible)


def _telling_terms(text: str) -> set[str]:
    return {term for term, weight in term_weights(text).items() if weight == 1 or term.isdigit()}


def _retracts(text: str, values: set[str], names: set[str]) -> bool:
    """Tell whether a sentence takes something back, and has one of the names or, beside its cue, another value."""
    if values.isdisjoint(terms(text)):
        return False
    for sentence in _SENTENCE_END.split(text):
        beside = cues.RETRACTS.surroundings(sentence, _BESIDE)
        if beside and (names.intersection(terms(sentence)) or values.intersection(terms(" ".join(beside)))):
            return True
    return False
