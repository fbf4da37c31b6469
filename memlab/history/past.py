"""The earlier conversations that one conversation may read, and the way from a place in them to a hit."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from memlab.history import messages
from memlab.history.index import SPAN, HistoryIndex
from memlab.history.turns import Place
from memlab.runtime.manifest import provenance
from memlab.store.records import Records
from memlab.types import Hit, Role

_MOST_TRIES = 4


class Source(NamedTuple):
    """A conversation that may be quoted."""

    origin: str  # as in `Hit`
    provenance: tuple[str, ...]
    store: Records
    workspace: str | None = None

    @classmethod
    def of(cls, origin: str, manifest: Mapping[str, Any], store: Records) -> "Source":
        return cls(origin, provenance(manifest), store, manifest.get("remote_workspace") or manifest.get("workspace"))

    def file(self, place: Place) -> Hit | None:
        """Read a path, without the conversation's own workspace, which may be another clone than the reader's."""
        hit = self.quote(place, "file")
        if hit is None or self.workspace is None:
            return hit
        escaped = self.workspace.replace("\\", "\\\\")
        for prefix in (f"{self.workspace}/", f"{escaped}\\\\", f"{self.workspace}\\"):
            if hit.text.startswith(prefix):
                spans = ((place.start + len(prefix), hit.spans[0][1]),)
                return replace(hit, spans=spans, passages=(hit.text.removeprefix(prefix),))
        return hit

    def quote(
        self, place: Place | None, role: Role, length: int = 1000, relevance: float = 0.0, notes: tuple[str, ...] = ()
    ) -> Hit | None:
        """Read a place, or about this much of its start. None if its record has been forgotten."""
        if place is None:
            return None
        record = self.store.get(place.seq)
        if record is None:
            return None
        text = self.store.text(place.seq, place.start, min(place.end, place.start + length + 1))
        text = text[: messages.shortened(text, (0, len(text)), length)[1]]
        span = place.start, place.start + len(text)
        return Hit(record, (span,), (text,), relevance, self.origin, notes, role=role)

    def heading(self, title: Place | None, *notes: str, otherwise: Place | None = None) -> Hit | None:
        """Read a title, with the remarks that stand beside it. Without one, another place of it carries the remarks."""
        notes = (*self.provenance, *notes)
        hit = self.quote(title, "title", notes=notes)
        if hit is None and otherwise:
            return self.quote(otherwise._replace(end=otherwise.start), "title", notes=notes)
        return hit


class Past:
    """One search's view of a project's index. Each conversation's permission is checked before it is quoted."""

    def __init__(self, index: HistoryIndex, open: Callable[[int], Source | None], left_out: Iterable[int]) -> None:
        self.index = index
        self.left_out = set(left_out)
        self._open = open
        self._opened: dict[int, Source] = {}

    def source(self, number: int) -> Source | None:
        """Open a conversation. One that is off, private, damaged or gone is left out from here on."""
        if number not in self.left_out and number not in self._opened:
            source = self._open(number)
            if source:
                self._opened[number] = source
            else:
                self.left_out.add(number)
        return self._opened.get(number)

    def readable(self, numbers: Iterable[int]) -> Iterator[tuple[int, Source]]:
        for number in numbers:
            source = self.source(number)
            if source:
                yield number, source

    def scores(self, table: str, terms: Iterable[str], most: int) -> dict[int, float]:
        """Rank as the index does, and again if the best row belongs to a conversation that may not be read."""
        for _ in range(_MOST_TRIES):
            scores = self.index.scores(table, terms, self.left_out, most)
            if not scores or self.source(next(iter(scores)) // SPAN):
                break
        return scores

    def title(self, source: Source, titles: Iterable[Place | None]) -> Place | None:
        """Choose the first title that is not a line which many conversations begin with."""
        places = [place for place in titles if place][:3]
        for place in places:
            text = source.store.text(place.seq, 0, place.end + 400)
            line = text[text.rfind("\n", 0, place.start) + 1 :].partition("\n")[0].strip()
            if line and not self.index.recurring([line]):
                return place
        return None
