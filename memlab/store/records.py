"""One conversation's database. No method returns a forgotten record, or its text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memlab.store.changes import Change
from memlab.store.context import Context
from memlab.store.database import EACH, Database
from memlab.store.files import retry
from memlab.store.locks import TIMEOUT
from memlab.store.recalls import RecallLog
from memlab.store.receipts import Receipts
from memlab.store.record import Record, first_record, select_records
from memlab.store.schema import CHUNK, LAST_SEQ, MIGRATIONS, PAGE_SIZE
from memlab.store.spool import Spool
from memlab.store.stays import Stays
from memlab.store.timeline import Timeline

_PROMPT = "kind = 'user' AND agent IS NULL"
_NO_END = 2**62


class FileVersion(NamedTuple):
    """The version of a file that a record saw."""

    seq: int
    path: str
    size: int | None = None
    modified: int | None = None  # nanoseconds
    digest: str | None = None


class Prompt(NamedTuple):
    ref: str
    event_id: str
    at: float
    text: str
    is_error: bool


class Tally(NamedTuple):
    records: int
    characters: int


class Records:
    def __init__(self, folder: Path) -> None:
        self.db = Database(folder / "records.db", MIGRATIONS, folder / "write.lock", PAGE_SIZE)
        self.spool = Spool(folder / "spool")
        self.context = Context(self.db)
        self.receipts = Receipts(self.db)
        self.recalls = RecallLog(self.db)
        self.stays = Stays(self.db)
        self.timeline = Timeline(self.db)

    # Writing

    def apply(self, changes: Sequence[Change], timeout: float = TIMEOUT) -> None:
        """Make all of the changes, or none."""
        with self.write(timeout) as db:
            for change in changes:
                change.apply(db)

    @contextmanager
    def write(self, timeout: float = TIMEOUT) -> Iterator[sqlite3.Connection]:
        """Open a transaction that starts after everything in the spool."""
        with self.db.locked(timeout):
            if not self.db.writing:  # an outer transaction may yet be rolled back, after the spool's files are gone
                self._empty_spool()
            with self.db.write() as db:
                yield db

    def _empty_spool(self) -> None:
        for path in self.spool.waiting():
            try:
                with self.db.write() as db:
                    for change in self.spool.read(path):
                        change.apply(db)
            except (ValueError, TypeError, KeyError, sqlite3.IntegrityError, sqlite3.ProgrammingError):
                self.spool.set_aside(path)  # torn by a power cut, say: it must not hold up all that follows
            else:
                retry(path.unlink)

    # Records by their ids

    def get(self, seq: int) -> Record | None:
        return first_record(self.db, "seq = ?", seq)

    def by_ref(self, ref: str) -> Record | None:
        """Find a record by its short id, or else by the host's event id."""
        return first_record(self.db, "ref = ?", ref.lower()) or self.by_event(ref)

    def by_event(self, event_id: str) -> Record | None:
        return first_record(self.db, "event_id = ?", event_id)

    def many(self, seqs: Iterable[int]) -> dict[int, Record]:
        return {record.seq: record for record in select_records(self.db, f"seq IN {EACH}", json.dumps(list(seqs)))}

    def after(self, seq: int, limit: int = -1) -> list[Record]:
        return select_records(self.db, "seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def through(self, seq: int) -> list[Record]:
        return select_records(self.db, "seq <= ? ORDER BY seq", seq)

    # Records by their part in the conversation. Prompts, answers and errors are the main agent's, not a subagent's.

    def prompts(self, limit: int, through: int = _NO_END) -> list[Record]:
        """List the human's latest messages, newest first."""
        return select_records(self.db, f"{_PROMPT} AND seq <= ? ORDER BY seq DESC LIMIT ?", through, limit)

    def next_prompt(self, after: int) -> Record | None:
        return first_record(self.db, f"{_PROMPT} AND seq > ? ORDER BY seq", after)

    def first_prompt(self) -> Record | None:
        return first_record(self.db, f"{_PROMPT} ORDER BY seq")

    def messages(self, first: int, last: int, limit: int = -1) -> list[Record]:
        """List the prompts and answers between two seqs, both included, newest first."""
        where = "seq BETWEEN ? AND ? AND kind IN ('user', 'assistant') AND agent IS NULL ORDER BY seq DESC LIMIT ?"
        return select_records(self.db, where, first, last, limit)

    def latest(self) -> Record | None:
        return self._latest("1", 0)

    def latest_answer(self, after: int = 0) -> Record | None:
        return self._latest("+kind = 'assistant'", after)

    def latest_error(self, after: int = 0) -> Record | None:
        return self._latest("is_error", after)

    def _latest(self, where: str, after: int) -> Record | None:
        return first_record(self.db, f"seq > ? AND +agent IS NULL AND {where} ORDER BY seq DESC", after)

    def call_of(self, result: Record) -> Record | None:
        where = "call_id = ? AND kind = 'tool_call' ORDER BY seq > ?, seq DESC"
        return first_record(self.db, where, result.call_id, result.seq)

    def latest_call(self, call_id: str) -> Record | None:
        return first_record(self.db, "call_id = ? AND kind = 'tool_call' ORDER BY seq DESC", call_id)

    def failures(self, limit: int) -> list[Record]:
        """List the latest tool results that are errors, newest first."""
        return select_records(self.db, "is_error AND +kind = 'tool_result' ORDER BY seq DESC LIMIT ?", limit)

    def partner_of(self, record: Record) -> Record | None:
        """Find a call's result, or a result's call. A host may use a call's id again, so the nearest one counts."""
        where = "call_id = ?1 AND seq != ?2 ORDER BY kind = ?3, abs(seq - ?2)"
        return first_record(self.db, where, record.call_id, record.seq, record.kind)

    def of_tools(self) -> list[Record]:
        """List the tool calls and their results, oldest first."""
        return select_records(self.db, "tool IS NOT NULL ORDER BY seq")

    def uses_of(self, tools: Iterable[str], after: int) -> list[Record]:
        """List in order the calls and results of these tools, named in lower case, and those that name no tool."""
        where = f"seq > ? AND kind IN ('tool_call', 'tool_result') AND (tool IS NULL OR lower(tool) IN {EACH})"
        return select_records(self.db, f"{where} ORDER BY seq", after, json.dumps(list(tools)))

    def pinned(self) -> list[Record]:
        """List the pinned records, oldest first."""
        return select_records(self.db, "pinned ORDER BY seq")

    # Texts

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        """Return `text[start:end]` of a record, at a cost that does not depend on the record's size."""
        if end is None:
            end = _NO_END
        base = start - start % CHUNK
        sql = """SELECT text FROM chunks JOIN records USING (seq)
                 WHERE seq = ? AND forgotten IS NULL AND start >= ? AND start < ? ORDER BY start"""
        return "".join(text for (text,) in self.db.rows(sql, seq, base, end))[start - base : end - base]

    def slices(self, wanted: Sequence[tuple[int, int, int]]) -> list[str]:
        """Return `text(seq, start, end)` for each entry. Short ones share a query, at a fraction of the cost."""
        rows = self.db.rows(
            """SELECT seq, start, text FROM json_each(?)
               CROSS JOIN chunks ON seq = json_extract(value, '$[0]') AND start = json_extract(value, '$[1]')
               CROSS JOIN records USING (seq) WHERE forgotten IS NULL""",
            json.dumps(list({(seq, start - start % CHUNK) for seq, start, _ in wanted})),
        )
        chunks = {(seq, start): text for seq, start, text in rows}
        texts = []
        for seq, start, end in wanted:
            base = start - start % CHUNK
            if end - base <= CHUNK:
                texts.append(chunks.get((seq, base), "")[start - base : end - base])
            else:
                texts.append(self.text(seq, start, end))
        return texts

    def peek_prompts(self, longest: int, limit: int) -> list[Prompt]:
        """List the latest prompts of at most `longest` characters (up to CHUNK), and leave the database closed.

        Failed calls that speak of the user are among them, since a refusal may hold what the user typed.
        """
        sql = f"""SELECT ref, event_id, at, text, is_error FROM records CROSS JOIN chunks USING (seq)
                  WHERE (({_PROMPT}) OR is_error) AND (kind = 'user' OR text LIKE '%user%')
                  AND forgotten IS NULL AND size <= ? ORDER BY seq DESC LIMIT ?"""
        return list(map(Prompt._make, self.db.peek(sql, longest, limit)))

    # Ids and figures. Unless it says otherwise, each of these covers forgotten records too.

    @property
    def position(self) -> int:
        """The seq of the latest record, or 0 if there is none."""
        return self.db.value(f"SELECT {LAST_SEQ}") or 0

    def latest_time(self) -> float:
        """Return the time of the record that was stored last, or 0 if there is none."""
        return self.db.value("SELECT at FROM records ORDER BY seq DESC LIMIT 1") or 0

    def known(self, event_ids: Iterable[str]) -> set[str]:
        """Return those of the ids that were ever stored."""
        return set(self.refs_of(event_ids))

    def refs_of(self, event_ids: Iterable[str]) -> dict[str, str]:
        """Map those of the event ids that were ever stored to their short ids."""
        sql = f"SELECT event_id, ref FROM records WHERE event_id IN {EACH}"
        return dict(self.db.rows(sql, json.dumps(list(event_ids))))

    def known_refs(self, refs: Iterable[str]) -> set[str]:
        rows = self.db.rows(f"SELECT ref FROM records WHERE ref IN {EACH}", json.dumps(list(refs)))
        return {ref for (ref,) in rows}

    def seq_of(self, event_id: str) -> int | None:
        seq: int | None = self.db.value("SELECT seq FROM records WHERE event_id = ?", event_id)
        return seq

    def kept_seqs(self) -> set[int]:
        """Return the seqs of the records that are not forgotten."""
        return {seq for (seq,) in self.db.rows("SELECT seq FROM records WHERE forgotten IS NULL")}

    def forgotten_seqs(self) -> set[int]:
        return {seq for (seq,) in self.db.rows("SELECT seq FROM records WHERE forgotten IS NOT NULL")}

    def forget_count(self) -> int:
        """Return a number that grows whenever something is forgotten or brought back."""
        return self.db.value("SELECT max(number) FROM audit") or 0

    def size_between(self, after: int, through: int) -> int:
        return self.db.value("SELECT sum(size) FROM records WHERE seq > ? AND seq <= ?", after, through) or 0

    def tally(self) -> dict[str, Tally]:
        """Count the records that are not forgotten, by kind."""
        rows = self.db.rows("SELECT kind, count(*), sum(size) FROM records WHERE forgotten IS NULL GROUP BY kind")
        return {kind: Tally(records, characters) for kind, records, characters in rows}

    def file_versions(self, seqs: Iterable[int]) -> dict[int, FileVersion]:
        rows = self.db.rows(f"SELECT * FROM file_versions WHERE seq IN {EACH}", json.dumps(list(seqs)))
        return {version.seq: version for version in map(FileVersion._make, rows)}

    def meta(self, key: str) -> Any:
        """Return a saved value, or None. `uid` names this database: an index made from another one is stale."""
        return json.loads(self.db.value("SELECT value FROM meta WHERE key = ?", key) or "null")
