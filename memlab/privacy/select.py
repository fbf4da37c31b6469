"""Which records a request to forget means, here and in the conversations that hold copies."""

import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby

from memlab.errors import MemlabError
from memlab.index.passages import without_controls
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import lineage
from memlab.store.changes import EACH
from memlab.store.record import Record
from memlab.store.records import COLUMNS, Store

_UNIQUE_ID = 16  # an event id this long names the same event wherever it is found; a shorter one may be a counter
_RELEASED = re.compile(r"^(?:[a-z]\d\w{3}:)+")  # what an adopted record's id gains when the host uses that id anew


def matching(store: Store, request: str) -> list[Record]:
    """The records with these ids, or else all that hold every word (or the quoted phrase), in any letter case.

    It reads every text rather than the index, which knows words but not parts of words.
    """
    words = request.replace(",", " ").split()
    if (named := [record for word in words if (record := store.by_ref(word))]) and len(named) == len(words):
        return list(dict.fromkeys(named))
    quoted = len(request) > 2 and request[0] + request[-1] in ('""', "''", "“”", "‘’")
    # A tool call's arguments are JSON, where a word may be escaped.
    wanted = [
        {_folded(form) for form in (word, json.dumps(word)[1:-1], json.dumps(word, ensure_ascii=False)[1:-1])}
        for word in ([request[1:-1]] if quoted else request.split())
    ]
    found = []
    for start in range(0, store.position, 200):
        chunks = store.db.rows(
            "SELECT seq, text FROM chunks WHERE seq > ? AND seq <= ? ORDER BY seq, start", start, start + 200
        )
        for seq, group in groupby(chunks, key=lambda chunk: chunk[0]):
            text = _folded("".join(chunk[1] for chunk in group))
            if all(any(form in text for form in forms) for forms in wanted):
                found.append(seq)
    return list(store.many(found).values())


def _folded(text: str) -> str:
    """As a packet would show it, where colour codes no longer part a word."""
    return unicodedata.normalize("NFKC", without_controls(text)).casefold()


def including_forgotten(store: Store, where: str, *parameters: object) -> list[Record]:
    return list(map(Record._make, store.db.rows(f"SELECT {COLUMNS} FROM records WHERE {where}", *parameters)))


def raw_text(store: Store, record: Record) -> str:
    """Also of a hidden record."""
    return "".join(
        text for (text,) in store.db.rows("SELECT text FROM chunks WHERE seq = ? ORDER BY start", record.seq)
    )


def first_id(record: Record) -> str:
    """The event id that its source and older exports know it by."""
    return _RELEASED.sub("", record.event_id)


def copies(conversation: Conversation, records: Sequence[Record]) -> Iterator[tuple[Conversation, list[Record]]]:
    """The same events in forks, in parents and in conversations that adopted them."""
    home = conversation.home
    manifests = {manifest["id"]: (folder, manifest) for folder, manifest in home.manifests()}
    family = {conversation.id}
    links = [lineage(manifest) for _, manifest in manifests.values()]
    while joined := [link for link in links if link & family and link - family]:
        family = family.union(*joined)
    originals: dict[str, list[Record]] = {}
    for record in records:
        for event_id in {record.event_id, first_id(record)}:
            originals.setdefault(event_id, []).append(record)
    unique = [event_id for event_id in originals if len(event_id) >= _UNIQUE_ID]
    for id, (folder, _) in manifests.items():
        ids = list(originals) if id in family else unique
        if id == conversation.id or not ids:
            continue
        try:
            same = _same_in(Store(folder), conversation.store, originals, ids, related=id in family)
        except (sqlite3.Error, MemlabError) as error:
            message = f"Conversation {id} may hold a copy but cannot be read ({error}). Run `memlab doctor` first."
            raise MemlabError("store_damaged", message) from None
        if same:
            yield Conversation.of(home, id), same


def _same_in(
    other: Store, own: Store, originals: dict[str, list[Record]], ids: list[str], related: bool
) -> list[Record]:
    where, listed = f"event_id IN {EACH}", json.dumps(ids)
    if not related and not other.db.peek(f"SELECT 1 FROM records WHERE {where} LIMIT 1", listed):
        return []
    with closing(other.db):
        if related and other.spool.waiting():
            other.apply([])
        return [
            copy
            for copy in including_forgotten(other, where + " OR event_id LIKE '_____:%'" * related, listed)
            if any(
                copy.size == original.size
                and raw_text(other, copy) in ("", raw_text(own, original))  # "": being purged
                for original in originals.get(first_id(copy), ())
            )
        ]
