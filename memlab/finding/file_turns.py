"""Finds the turns that are about a file: those in which a call or a message names it."""

from collections import defaultdict
from contextlib import suppress

from memlab.finding import passages
from memlab.finding.indexes import UNREADABLE
from memlab.finding.passages import Passage, Wording
from memlab.finding.paths import FileName
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.store.records import Records

_MOST_MENTIONS = 1500  # passages
_AROUND = 200  # characters of a path that may lie before the passage with its name


def file_named(reach: Reach, given: str) -> FileName:
    return FileName.read(given, reach.asker.workspace, (one.workspace for one in reach.listed))


class FileTurns:
    def __init__(self, reach: Reach, given: str) -> None:
        self._file = file_named(reach, given)
        named = Wording(self._file.name).in_a_row()[0].and_must_not_match(passages.of_kind("result"))
        self._mentions: dict[Recorded, list[Passage]] = defaultdict(list)
        for one in passages.latest(reach, named, _MOST_MENTIONS, repeats=True):
            self._mentions[one.conversation].append(one)
        self._turns: dict[Recorded, list[range]] = {}

    @property
    def conversations(self) -> set[Recorded]:
        """Those that may have such a turn."""
        return set(self._mentions)

    def holds(self, conversation: Recorded, seq: int) -> bool:
        if conversation not in self._turns:
            self._turns[conversation] = []
            with suppress(*UNREADABLE):
                self._read(conversation)
        return any(seq in turn for turn in self._turns[conversation])

    def _read(self, conversation: Recorded) -> None:
        store, turns, mentions = conversation.store, self._turns[conversation], self._mentions.get(conversation, [])
        texts = store.slices([(one.seq, max(0, one.start - _AROUND), one.end + _AROUND) for one in mentions])
        for one, text in zip(mentions, texts, strict=True):
            if any(one.seq in turn for turn in turns):
                continue
            if any(self._file.matches(path, conversation.workspace) for path in self._file.paths_in(text)):
                turns.append(turn_around(store, one.seq))


def turn_around(store: Records, seq: int) -> range:
    """Return the seqs from the prompt before a record up to the next prompt."""
    first = [prompt.seq for prompt in store.prompts(1, through=seq)]
    following = store.next_prompt(seq)
    if following:
        return range(min(first, default=1), following.seq)
    return range(min(first, default=1), store.position + 1)
