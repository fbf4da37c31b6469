"""Reads the heads and packs that the other machines have written since the last sync."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from memlab.sync import arrivals, following, format, note_arrivals, note_outgoing
from memlab.sync.format import ConversationPart, Head, NotePart, Pack, PackEntry
from memlab.sync.ledger import Log, span, within
from memlab.sync.objects import BadObject, Objects, generation_of
from memlab.sync.replica import Replica, plain_name

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 4  # requests
_WORTH_A_BAR = 50_000  # bytes


def places(replica: Replica, log: Log, entry: PackEntry) -> list[tuple[str, PackEntry]]:
    """List where a pack is: with the machine that wrote it, and as copies with the same person's other machines."""
    same_person = (other for other in replica.logs.values() if other.head["member"] == log.head["member"])
    copies = [
        (one.machine, one.head["copies"][entry["name"]]) for one in same_person if entry["name"] in one.head["copies"]
    ]
    return [(log.machine, entry), *copies]


def read_heads(replica: Replica, objects: Objects, listed: Mapping[str, list[str]]) -> None:
    """Read each machine's latest head that is whole and genuine, unless a later one is known."""

    def read(machine: str) -> tuple[Log | None, list[tuple[str, BadObject]]]:
        failures: list[tuple[str, BadObject]] = []
        for name in newer[machine]:
            try:
                return Log(machine, name, objects.get_head(machine, name)), failures
            except BadObject as failure:
                failures.append((name, failure))
        return None, failures

    seen = {machine: log.head["generation"] for machine, log in replica.logs.items()}
    newer = {
        machine: [one for one in names if generation_of(one) > seen.get(machine, -1)]
        for machine, names in listed.items()
    }
    for machine, (log, failures) in _ahead(read, [machine for machine in newer if newer[machine]]):
        for name, failure in failures:
            _report(replica, replica.logs.get(machine), name, failure)
        if log:
            _take_head(replica, log)


def _take_head(replica: Replica, log: Log) -> None:
    head, old = log.head, replica.logs.get(log.machine)
    head["machine"] = plain_name(replica.redacted(head["machine"])) or log.machine[:8]
    head["author"] = plain_name(replica.redacted(head["author"])) or head["member"][:8]
    if log.machine != replica.machine:  # a large team's would fill the ledger
        head["confirms"] = {id: number for id, number in head["confirms"].items() if id == replica.machine}
    unread = [[0, head["generation"]]]
    if old:
        unread = [*old.unread, [old.head["generation"] + 1, head["generation"]]]
        log.skipped = list(map(span, within(head["packs"], old.skipped)))
    log.unread = list(map(span, within(head["packs"], unread)))
    log.trusted = log.machine not in (replica.ledger.meta("forked") or ())
    own = replica.logs.get(replica.machine)
    if old and own:  # it may have merged a pack before it learnt that this machine had cleaned that
        cleaned = [span(entry) for entry in old.head["packs"] if entry["name"] in own.head["copies"]]
        names = {entry["name"] for entry in old.head["packs"]}
        log.unread += [span(entry) for entry in within(head["packs"], cleaned) if entry["name"] not in names]
    with replica.ledger.db.write():
        replica.ledger.save_log(log)
        if head["member"] == replica.me:
            replica.ledger.keep_holdings(log.machine, head["packs"])
            if old and _lost_a_pack(old.head, head):
                replica.ledger.drop_stamps()
    replica.logs[log.machine] = log


def _lost_a_pack(old: Head, new: Head) -> bool:
    return any(not within(new["packs"], [span(entry)]) for entry in old["packs"])


@dataclass
class _Waiting:
    """Holds the parts of a pack that follow something which has not arrived yet."""

    log: Log
    entry: PackEntry
    conversations: list[ConversationPart] = field(default_factory=list)
    notes: list[NotePart] = field(default_factory=list)
    failed: bool = False


class PackReader:
    def __init__(self, replica: Replica, objects: Objects, progress: Callable[[int, int], None] | None) -> None:
        self._replica = replica
        self._objects = objects
        self._progress = progress
        self._content = replica.exchanges_content
        self._done = self._total = 0  # bytes of packs
        self._waiting: list[_Waiting] = []
        self._with_gaps: set[str] = set()  # the members of whom a pack could not be read

    def read(self) -> None:
        wanted = [(log, entry) for log in self._replica.logs.values() for entry in log.wanted(self._content)]
        self._total = sum(entry["size"] for _, entry in wanted)
        for (log, entry), pack in _ahead(self._fetch, wanted):
            if isinstance(pack, BadObject):
                _report(self._replica, log, entry["name"], pack)
                self._with_gaps.add(log.head["member"])
            else:
                self._take(log, entry, pack)
            self._done += entry["size"]
        self._take_waiting()

    def _fetch(self, wanted: tuple[Log, PackEntry]) -> Pack | BadObject:
        try:
            return self._objects.first_readable(places(self._replica, *wanted))
        except BadObject as failure:
            return failure

    def _take(self, log: Log, entry: PackEntry, pack: Pack) -> None:
        replica, ledger, member = self._replica, self._replica.ledger, log.head["member"]
        sent_under = [(part["key"], *mark) for part in format.parts(pack) for mark in format.item_marks(part).items()]
        with ledger.db.write():
            ledger.raise_marks(member, [*pack["marks"], *sent_under], sent=True)
            if member == replica.me:
                ledger.set_holdings(log.machine, entry, pack)
        if log.machine == replica.machine:  # the ledger was lost, and with it what was forgotten here
            following.recognise_deleted(replica, pack)
            note_outgoing.save_forgetting(replica)
        following.follow(replica)
        waiting = _Waiting(log, entry)
        if self._content:
            for number, part in enumerate(pack["conversations"]):
                if self._progress and self._total >= _WORTH_A_BAR:
                    self._progress(self._done + entry["size"] * number // len(pack["conversations"]), self._total)
                self._attempt(waiting, self._store_if_next, waiting, part)
            for note in pack["notes"]:
                self._attempt(waiting, self._save_if_next, waiting, note)
        if waiting.conversations or waiting.notes or waiting.failed:
            self._waiting.append(waiting)
            self._note_read(log, entry, whole=False)
        else:
            self._note_read(log, entry, whole=self._content)

    def _store_if_next(self, waiting: _Waiting, part: ConversationPart) -> None:
        if arrivals.is_next(self._replica, waiting.log.head, part):
            arrivals.store(self._replica, waiting.log.head, part)
        else:
            waiting.conversations.append(part)

    def _save_if_next(self, waiting: _Waiting, part: NotePart) -> None:
        if note_arrivals.is_next(self._replica, part):
            note_arrivals.save(self._replica, waiting.log.head, part)
        else:
            waiting.notes.append(part)

    def _take_waiting(self) -> None:
        """Store the rest in its order. What follows a gap waits for the next sync, which may be able to fill that."""
        gaps = self._with_gaps | {one.log.head["member"] for one in self._waiting if one.failed}
        conversations = [(part, one) for one in self._waiting for part in one.conversations]
        for part, one in sorted(conversations, key=lambda pair: pair[0]["position"]):
            if one.log.head["member"] in gaps and not arrivals.is_next(self._replica, one.log.head, part):
                one.failed = True
            else:
                self._attempt(one, arrivals.store, self._replica, one.log.head, part)
        notes = [(part, one) for one in self._waiting for part in one.notes]
        for note, one in sorted(notes, key=lambda pair: len(pair[0]["items"][0]["ancestors"])):
            self._attempt(one, note_arrivals.save, self._replica, one.log.head, note)
        for one in self._waiting:
            if not one.failed:
                self._note_read(one.log, one.entry, whole=True)

    def _attempt(self, waiting: _Waiting, action: Callable[..., None], *arguments: object) -> None:
        problems = len(self._replica.problems)
        with self._replica.guard():
            action(*arguments)
        waiting.failed |= len(self._replica.problems) > problems

    def _note_read(self, log: Log, entry: PackEntry, whole: bool) -> None:
        log.unread = [one for one in log.unread if one != span(entry)]
        log.skipped = [one for one in log.skipped if one != span(entry)]
        if not whole:
            log.skipped.append(span(entry))
        self._replica.ledger.save_log(log)


def _report(replica: Replica, log: Log | None, name: str, failure: BadObject) -> None:
    replica.report(failure, log.label if log else "")
    if failure.code != "sync_too_new":
        replica.unreadable.add(name)


def _ahead(fetch: Callable[[T], R], wanted: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Yield each result in order, while the next few are being fetched."""
    running: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(_AT_ONCE, "memlab-sync") as pool:
        for one in wanted:
            running.append((one, pool.submit(fetch, one)))
            if len(running) > _AT_ONCE:
                first, future = running.popleft()
                yield first, future.result()
        for one, future in running:
            yield one, future.result()
