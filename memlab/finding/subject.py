"""Collects where a file, a symbol or a name was changed and spoken of."""

import re
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from functools import cached_property, partial

import tantivy

from memlab.finding import passages
from memlab.finding.file_turns import file_named
from memlab.finding.indexes import UNREADABLE
from memlab.finding.passages import Found, Wording
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded, if_few
from memlab.history import messages, tools
from memlab.history.index import HistoryIndex
from memlab.history.overview import Change, changes_in
from memlab.history.turns import Outline, read_turns
from memlab.index import snapshot as match
from memlab.index.documents import MESSAGE

_ASKED = 200  # passages
_OPENED = 16  # conversations, for each sort of record
_PROMPT_READ = 40_000  # characters
_PATH = re.compile(r"\S*/[^/\s]*\.[A-Za-z]\w{0,7}")


class Subject:
    def __init__(self, reach: Reach, name: str) -> None:
        self.reach = reach
        self.name = name
        self.file = file_named(reach, name)
        self._outlines: dict[Recorded, list[Outline]] = {}
        self._changes: dict[Recorded, list[Change]] = {}

    @cached_property
    def is_file(self) -> bool:
        return bool(self._file_changes or self.file.from_top or _PATH.fullmatch(self.file.path))

    @cached_property
    def wording(self) -> Wording:
        if self.is_file:
            return Wording(self.file.name)
        return Wording(self.name)

    @cached_property
    def changes(self) -> dict[Recorded, list[Change]]:
        """The changes to the file, or else the edits that hold the name, by conversation and in order."""
        if self.is_file or " " in self.name:
            return self._file_changes
        edits = match.all_of([passages.of_kind("call"), passages.of_tools(tools.MAY_EDIT)])
        seqs = defaultdict(set)
        for one in self.find(edits):
            seqs[one.conversation].add(one.record.seq)
        changes = defaultdict(list)
        for conversation, own in seqs.items():
            for change in self.changes_of(conversation):
                if change.seq in own and not change.is_scratch:
                    changes[conversation].append(change)
        return dict(changes)

    @cached_property
    def mentions(self) -> dict[Recorded, list[Found]]:
        """The messages that name it, by conversation, the latest first."""
        found = defaultdict(list)
        for one in self.find(match.tag(MESSAGE)):
            if not one.record.agent and _is_own_words(one):
                found[one.conversation].append(one)
        return dict(found)

    def find(self, within: tantivy.Query) -> list[Found]:
        """Find the latest records of a sort that name it. A fork's copy of a record is left out."""
        found = passages.read_exact(self.reach, self.wording, within, _ASKED, _OPENED)
        first = {(one.record.ref, one.record.at): one for one in reversed(found)}
        return [one for one in reversed(first.values()) if not self.is_file or self._names_the_file(one)]

    def turn_of(self, conversation: Recorded, seq: int) -> int:
        """Return the position, among a conversation's outlines, of the turn that holds a record."""
        return max(0, bisect_right(self.outlines_of(conversation), seq, key=lambda outline: outline.seq) - 1)

    def outlines_of(self, conversation: Recorded) -> list[Outline]:
        if conversation not in self._outlines:
            number = self._number(conversation)
            if number is None:
                self._read(conversation)
            else:
                indexes = self.reach.indexes[conversation.project]
                self._outlines[conversation] = indexes.read_history(partial(HistoryIndex.outlines, number=number))
        return self._outlines[conversation]

    def changes_of(self, conversation: Recorded) -> list[Change]:
        """List a conversation's changes to any file."""
        if conversation not in self._changes:
            number = self._number(conversation)
            if number is None:
                self._read(conversation)
            else:
                indexes = self.reach.indexes[conversation.project]
                self._changes[conversation] = indexes.read_history(partial(HistoryIndex.changes, number=number))
        return self._changes[conversation]

    @cached_property
    def _file_changes(self) -> dict[Recorded, list[Change]]:
        found = defaultdict(list)
        for conversation, change in self._changes_by_name:
            if self.file.matches(change.path, conversation.workspace):
                found[conversation].append(change)
        return dict(found)

    @cached_property
    def _changes_by_name(self) -> list[tuple[Recorded, Change]]:
        """The changes to any file with the same name, in whichever folder."""
        readable = [one for one in self.reach.listed if not one.kept_out]
        unread = [one for one in readable if self._number(one) is None]
        found = []
        for indexes in self.reach.indexes.values():
            numbered = {indexes.entries[one.id].number: one for one in readable if one.id in indexes.entries}
            if numbered:
                changes = indexes.read_history(partial(HistoryIndex.changes_to, name=self.file.name))
                found += [(numbered[number], change) for number, change in changes if number in numbered]
        for one in if_few(unread):
            found += [(one, change) for change in self.changes_of(one) if change.name.lower() == self.file.name.lower()]
        return found

    def _names_the_file(self, found: Found) -> bool:
        """The end of its path is enough, unless the conversation changed only another file that ends so."""
        conversation = found.conversation
        paths = list(self.file.paths_in(found.text))
        whole = [path for path in paths if len(path) >= len(self.file.path)]
        if any(self.file.matches(path, conversation.workspace) for path in whole):
            return True
        if conversation not in self._file_changes and any(one is conversation for one, _ in self._changes_by_name):
            return False
        return any(f"/{self.file.path}".endswith(f"/{path}") for path in paths)

    def _number(self, conversation: Recorded) -> int | None:
        indexes = self.reach.indexes.get(conversation.project)
        if indexes and conversation.id in indexes.entries:
            return indexes.entries[conversation.id].number
        return None

    def _read(self, conversation: Recorded) -> None:
        turns = []
        with suppress(*UNREADABLE):
            turns = list(read_turns(conversation.store))
        self._outlines[conversation] = [turn.outline() for turn in turns]
        self._changes[conversation] = changes_in(turns)


def _is_own_words(found: Found) -> bool:
    """Tell a person's words from what a host put into their prompt."""
    if found.record.kind != "user":
        return True
    spans = messages.own_spans(found.conversation.store.text(found.record.seq, 0, _PROMPT_READ))
    return any(start < found.start + len(found.text) and found.start < end for start, end in spans)
