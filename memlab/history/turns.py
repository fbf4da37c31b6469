"""Derives from a conversation's records what each of its turns was. No model is asked, and nothing is written."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memlab.history import messages, tools
from memlab.history.tools import Span
from memlab.index import cues
from memlab.index.exits import has_failed
from memlab.ingest.branches import branch_at, branch_key, noted_branches
from memlab.store.record import Record
from memlab.store.records import Records

LONG_ANSWER = 200  # characters. Shorter messages mostly acknowledge: "Committed as 3f2a1c9."
_MOST_READ = 40_000  # characters of a message or a call, and of each end of a command's output

_REFUSAL_ID = "refusal:"  # of an event in which a host repeats what the user typed when refusing a call
_SHORTEST_TITLE = 6  # characters. "2" or "#181" only picks one of the choices offered

_COMMITTED = re.compile(r"^\[(\S+)(?: \(root-commit\))? ([0-9a-f]{7,40}\] .{1,100})", re.MULTILINE)
_ON_BRANCH = re.compile(r"^(?:On branch |Switched to (?:a new )?branch ')([^\s']+)", re.MULTILINE)
_OPENS_PULL = re.compile(r"\b(?:pr|mr) create\b")
_PULL = re.compile(r"https?://\S+/(?:pull|pulls|merge_requests)/\d+")


class Place(NamedTuple):
    """A stretch of a record's text. Only places are ever stored, so forgetting the record reaches them all."""

    seq: int
    start: int
    end: int


class Quote(NamedTuple):
    """A stretch of a record's text, with the text as it is stored."""

    record: Record
    start: int
    text: str

    @classmethod
    def of(cls, record: Record, text: str, span: Span) -> "Quote":
        return cls(record, span[0], text[span[0] : span[1]])

    @property
    def place(self) -> Place:
        return Place(self.record.seq, self.start, self.start + len(self.text))


class Run(NamedTuple):
    """A shell command, and what came of it."""

    command: str
    call: Quote  # the command within its call
    result: Record
    output: str  # of a long one the head and the tail
    failed: bool


class Edit(NamedTuple):
    path: str  # as the call gave it
    call: Quote  # the path within its call


class Said(NamedTuple):
    """Something that another conversation may want quoted."""

    by: Literal["user", "answer", "remark", "tool"]  # an answer closes its turn; a remark is made on the way
    quote: Quote


class Outline(NamedTuple):
    """A turn without any of its words, which is how the index keeps it."""

    seq: int  # of its first record
    at: float
    ended_at: float
    branches: list[int]  # see `branch_key`
    title: Place | None  # None for a prompt such as "commit this"
    request: Place | None
    answer: Place | None
    report: Place | None
    edits: list[tuple[int, Place]]  # for each file the checksum of its name, and its path
    results: list[Place]  # commits and pull requests


@dataclass
class Turn:
    """A prompt, and all that followed until the next."""

    first: Record
    last: Record
    branch: str | None = None  # at the prompt
    final_branch: str | None = None
    request: Quote | None = None  # the user's own words in the prompt
    title: Quote | None = None
    answer: Quote | None = None  # the closing message. None if the turn was cut short
    report: Quote | None = None  # the last message of some length, which may be the closing one
    edits: list[Edit] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    commits: list[Quote] = field(default_factory=list)
    pulls: list[Quote] = field(default_factory=list)  # the addresses of the pull requests that it opened
    refusals: list[Quote] = field(default_factory=list)  # what the user typed when refusing a call
    said: list[Said] = field(default_factory=list)

    def outline(self) -> Outline:
        places = {edit.path: edit.call.place for edit in self.edits}
        return Outline(
            self.first.seq,
            self.first.at,
            self.last.at,
            [branch_key(branch) for branch in dict.fromkeys([self.branch, self.final_branch]) if branch],
            _place(self.title),
            _place(self.request),
            _place(self.answer),
            _place(self.report),
            [(_file_key(path), place) for path, place in places.items()],
            [quote.place for quote in [*self.commits, *self.pulls]],
        )


def _place(quote: Quote | None) -> Place | None:
    return quote.place if quote else None


def _file_key(path: str) -> int:
    """Tell files apart by the end of their paths, which is the same in every clone."""
    return zlib.crc32("/".join(path.replace("\\", "/").split("/")[-3:]).encode())


def read_turns(store: Records, after: int = 0, limit: int = -1) -> Iterator[Turn]:
    """Read the turns of the records after this seq, or of so many of them."""
    noted = noted_branches(store)
    branch = None
    reader = None
    for record in store.after(after, limit):
        if reader is None or _opens_turn(record):
            if reader:
                branch = reader.turn.final_branch
                yield reader.finish()
            branch = branch_at(noted, record.seq) or branch
            reader = _Reader(store, Turn(record, record, branch, branch))
        reader.take(record)
    if reader:
        yield reader.finish()


def turn_starts(store: Records) -> list[int]:
    """List the seq at which each turn begins, without reading any text."""
    prompts = [record.seq for record in store.prompts(-1) if _opens_turn(record)]
    return sorted({*(record.seq for record in store.after(0, 1)), *prompts})


def _opens_turn(record: Record) -> bool:
    return record.kind == "user" and not record.agent and not record.event_id.startswith(_REFUSAL_ID)


def read_run(store: Records, call: Record, result: Record) -> Run | None:
    """Read a shell call and its result. None if the command never ran."""
    output = _output(store, result)
    if tools.was_refused(result, output):
        return None
    text = store.text(call.seq, 0, _MOST_READ)
    span = tools.command_span(text)
    return Run(tools.argument(text, span), Quote.of(call, text, span), result, output, has_failed(result, output))


def run_of(store: Records, result: Record) -> Run | None:
    """Read the shell call that gave this result. None if it is not stored, or never ran."""
    call = store.call_of(result)
    if call is None or not tools.is_shell(call):
        return None
    return read_run(store, call, result)


def read_edits(store: Records, call: Record) -> list[Edit]:
    """Read which files the call of an editing tool, or of a shell that is given a patch, would change."""
    text = store.text(call.seq, 0, 25 * _MOST_READ)  # the path may follow the file's content
    return [Edit(tools.argument(text, span), Quote.of(call, text, span)) for span in tools.edited_spans(call, text)]


def has_patched(run: Run) -> bool:
    return "*** Begin Patch" in run.command and not run.failed


def _output(store: Records, result: Record) -> str:
    if result.size <= 2 * _MOST_READ:
        return store.text(result.seq)
    return f"{store.text(result.seq, 0, _MOST_READ)}\n{store.text(result.seq, result.size - _MOST_READ)}"


class _Reader:
    """Fills in one turn, a record at a time."""

    def __init__(self, store: Records, turn: Turn) -> None:
        self.store = store
        self.turn = turn
        self.calls: dict[str | None, Record] = {}

    def take(self, record: Record) -> None:
        self.turn.last = record
        if record.kind == "tool_call":
            self._call(record)
        elif record.kind == "tool_result":
            self._result(record)
        elif record.agent:
            return  # a subagent's report comes back as a tool's result
        elif _opens_turn(record):
            self._prompt(record)
        elif record.kind == "assistant":
            self._message(record)

    def finish(self) -> Turn:
        turn = self.turn
        turn.said = [said for said in turn.said if said.quote is not turn.answer]
        if turn.answer and messages.is_cut_short(turn.answer.text):
            turn.answer = None
        if turn.answer:
            turn.said.append(Said("answer", turn.answer))
        return turn

    def _prompt(self, record: Record) -> None:
        text = self.store.text(record.seq, 0, _MOST_READ)
        spans = messages.own_spans(text)
        self.turn.said += [Said("user", Quote.of(record, text, span)) for span in spans]
        if spans:
            self.turn.request = Quote.of(record, text, spans[0])
        words = messages.own_words(text)
        if len(words.partition("\n")[0].encode()) >= _SHORTEST_TITLE and not cues.is_routine(words):
            self.turn.title = Quote.of(record, text, messages.title_span(text, spans[0]))

    def _message(self, record: Record) -> None:
        quote = Quote(record, 0, self.store.text(record.seq, 0, _MOST_READ))
        self.turn.answer = quote
        if not messages.is_narration(quote.text):
            self.turn.said.append(Said("remark", quote))
            if record.size >= LONG_ANSWER:
                self.turn.report = quote

    def _call(self, record: Record) -> None:
        self.calls[record.call_id] = record
        if not record.agent:
            self.turn.answer = None
        if tools.may_edit(record):
            self.turn.edits += read_edits(self.store, record)

    def _result(self, record: Record) -> None:
        call = self.calls.pop(record.call_id, None)
        if record.is_error:
            self.turn.edits = [edit for edit in self.turn.edits if edit.call.record != call]
            text = self.store.text(record.seq, 0, _MOST_READ)
            if tools.was_refused(record, text):
                self._refusal(record, text)
                return
        if call and tools.is_shell(call):
            self._run(call, record)
        elif not (record.agent or tools.may_edit(record) or tools.looks_around(record)):
            self.turn.said.append(Said("tool", Quote(record, 0, self.store.text(record.seq, 0, _MOST_READ))))

    def _refusal(self, record: Record, text: str) -> None:
        span = tools.refusal_span(text)
        if span:
            self.turn.refusals.append(Quote.of(record, text, span))
            self.turn.said.append(Said("user", self.turn.refusals[-1]))

    def _run(self, call: Record, result: Record) -> None:
        turn = self.turn
        run = read_run(self.store, call, result)
        if run is None:
            return
        turn.runs.append(run)
        head = run.output[:_MOST_READ]
        if has_patched(run):
            turn.edits += read_edits(self.store, call)
        if "git " in run.command:
            for found in _ON_BRANCH.finditer(head):
                turn.final_branch = found[1]
        if "commit" in run.command:
            for found in _COMMITTED.finditer(head):
                turn.final_branch = found[1]
                turn.commits.append(Quote.of(result, head, found.span(2)))
        if _OPENS_PULL.search(run.command) and not run.failed:
            turn.pulls += [Quote.of(result, head, found.span()) for found in _PULL.finditer(head)][-1:]
        if not result.agent and not tools.only_looks(run.command):
            turn.said += [Said("tool", run.call), Said("tool", Quote(result, 0, head))]
