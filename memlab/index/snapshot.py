"""One committed state of an index, and the questions that the ranker may ask of it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, cast

from tantivy import DocAddress, FieldType, Index, IndexWriter, Occur, Query, SchemaBuilder, Searcher

from memlab.index.documents import MINUTE_SHIFT, Document, source_tag, split_place

TERMS = "terms_5"  # count up when terms or documents change: an index with another schema is rebuilt
LEAST_MEMORY = 15_000_000  # bytes, of a writer: tantivy takes no less
MOST_FLAGS = 24  # a score is a float32, whose sums of powers of two are exact up to here
_COUNTS_KEPT = 256  # about as many as one search asks for
_SCORE, _ADDRESS = itemgetter(0), itemgetter(1)


def _schema() -> SchemaBuilder:
    builder = SchemaBuilder()
    builder.add_text_field(TERMS, tokenizer_name="whitespace", index_option="position")
    builder.add_text_field("tags", tokenizer_name="whitespace", index_option="basic")
    for name in ("place", "traits", "span"):
        builder.add_unsigned_field(name, fast=True)
    return builder


SCHEMA = _schema().build()
_AS_JSON = f'{{"{TERMS}":"%s","tags":"%s","place":%d,"traits":%d,"span":%d}}'


def add_document(writer: IndexWriter, document: Document) -> None:
    # Terms and tags hold nothing that JSON would escape, and one call is much cheaper than one for each field.
    writer.add_json(_AS_JSON % document)


class Progress(NamedTuple):
    """The first passage of a source that is not indexed yet."""

    seq: int = 1
    number: int = 0
    offset: int = 0


def progress_tag(source: int, uid: str) -> str:
    return f"progress:{source}:{uid}"


def gap_tag(source: int) -> str:
    return f"gap:{source}"


def term(text: str) -> Query:
    return Query.term_query(SCHEMA, TERMS, text, "freq")


def phrase(texts: Sequence[str]) -> Query:
    """Match these terms in a row."""
    if len(texts) == 1:
        return term(texts[0])
    return Query.phrase_query(SCHEMA, TERMS, list(texts))


def misspelt(text: str) -> Query:
    """Match the terms that are one slip of the fingers away."""
    return Query.fuzzy_term_query(SCHEMA, TERMS, text)


def beginning(text: str) -> Query:
    return Query.fuzzy_term_query(SCHEMA, TERMS, text, distance=0, prefix=True)


def containing(letters: str) -> Query:
    """Match the terms that have these letters inside or at their end. It reads the whole list of terms."""
    return Query.regex_query(SCHEMA, TERMS, f".+{letters}.*")


def tag(text: str) -> Query:
    return Query.term_query(SCHEMA, "tags", text, "basic")


def during(minutes: range) -> Query:
    return between("traits", minutes.start << MINUTE_SHIFT, minutes.stop << MINUTE_SHIFT)


def between(field: str, low: int, high: int) -> Query:
    return Query.range_query(SCHEMA, field, FieldType.Unsigned, low, high)


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def from_sources(sources: Iterable[int]) -> Query:
    return any_of(tag(source_tag(source)) for source in sources)


class Snapshot:
    def __init__(self, searcher: Searcher) -> None:
        searcher.doc_freq(TERMS, "")  # raises for an index of another version
        self._searcher = searcher
        self._doc_freq = lru_cache(_COUNTS_KEPT)(searcher.doc_freq)  # each count looks into every segment
        self._marks: dict[str, list[tuple[int, int]]] = {}
        self.size = searcher.num_docs

    def frequency(self, text: str) -> int:
        """Count the passages that have this term."""
        return self._doc_freq(TERMS, text)

    def tagged(self, text: str) -> int:
        """Count the passages that have this tag."""
        return self._doc_freq("tags", text)

    def count(self, query: Query) -> int:
        return cast(int, self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def best(self, query: Query, limit: int) -> tuple[Sequence[float], list[DocAddress]]:
        hits = self._searcher.search(query, limit, count=False).hits
        return list(map(_SCORE, hits)), list(map(_ADDRESS, hits))

    def latest(self, query: Query, limit: int) -> list[DocAddress]:
        """Find the passages that were said last."""
        return list(map(_ADDRESS, self._searcher.search(query, limit, count=False, order_by_field="traits").hits))

    def flags(self, within: Query, queries: Sequence[Query], limit: int) -> tuple[list[int], list[DocAddress]]:
        """Find the passages of `within`, each with a bit for every query that it matches, the last query's highest.

        tantivy gives no access to its postings, so the bits are added up as the score.
        """
        clauses = [(Occur.Should, Query.const_score_query(query, 1 << bit)) for bit, query in enumerate(queries)]
        clauses.append((Occur.Must, Query.const_score_query(within, 0)))
        scores, addresses = self.best(Query.boolean_query(clauses), limit)
        return list(map(int, scores)), addresses

    def values(self, field: str, addresses: list[DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, addresses))

    def progress(self, source: int, uid: str) -> Progress:
        """Say how far the database with this uid is indexed as this source."""
        marks = self._marked(progress_tag(source, uid), 1)
        if not marks:
            return Progress()
        place, offset = marks[0]
        _, seq, number = split_place(place)
        return Progress(seq, number, offset)

    def gaps(self, source: int) -> list[int]:
        """List the records that were forgotten when their turn came. They may have been brought back since."""
        return [split_place(place)[1] for place, _ in self._marked(gap_tag(source), self.size)]

    def _marked(self, mark: str, limit: int) -> list[tuple[int, int]]:
        """Return the place and span of the documents with this tag, the highest place first."""
        if mark not in self._marks:
            limit = min(limit, self.tagged(mark))
            hits = []
            if limit:
                hits = self._searcher.search(tag(mark), limit, count=False, order_by_field="place").hits
            spans = self.values("span", [address for _, address in hits])
            self._marks[mark] = [(place, span) for (place, _), span in zip(hits, spans, strict=True)]
        return self._marks[mark]


def in_memory(documents: Iterable[Document]) -> Snapshot:
    """Index documents without writing a file."""
    index = Index(SCHEMA)
    index.config_reader("manual")
    writer = index.writer(LEAST_MEMORY, 1)
    for document in documents:
        add_document(writer, document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return Snapshot(index.searcher())
