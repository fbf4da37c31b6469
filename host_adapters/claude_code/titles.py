"""Picks a conversation's title from the rows that Claude Code writes for its own list."""

from typing import NamedTuple

from host_adapters.common.values import Json, text_field

_FIELDS = {"ai-title": "aiTitle", "custom-title": "customTitle"}
_RANKS = {"summary": 1, "ai-title": 2, "custom-title": 3}


class Title(NamedTuple):
    rank: int  # a title gives way to a later one of the same rank or a higher one
    text: str


class Titles:
    def __init__(self) -> None:
        self._named: list[Title] = []
        self._summaries: dict[str, str] = {}  # by the uuid of the row that they sum up to
        self._uuids: set[str] = set()

    def read(self, row: Json) -> None:
        type = text_field(row, "type") or ""
        self._uuids.add(text_field(row, "uuid") or "")
        if type == "summary":
            self._summaries[str(row.get("leafUuid"))] = text_field(row, "summary") or ""
        elif type in _FIELDS:
            self._named.append(Title(_RANKS[type], text_field(row, _FIELDS[type]) or ""))

    def best(self) -> Title | None:
        """Older versions put the summaries of other conversations into a transcript too."""
        own = [Title(_RANKS["summary"], text) for uuid, text in self._summaries.items() if uuid in self._uuids]
        titles = [title for title in own + self._named if title.text]
        return max(reversed(titles), key=lambda title: title.rank, default=None)
