"""Stores the records that arrive, each conversation as a copy of its own in this machine's project."""

import re
from contextlib import closing
from datetime import UTC, datetime, timedelta

from memlab.history.titles import note_title
from memlab.ingest import branches, tombstones
from memlab.ingest.rows import Row, calls_of, row_for
from memlab.runtime.conversation import Conversation
from memlab.store import forgetting
from memlab.store.changes import Add
from memlab.store.files import digest, folder_name
from memlab.sync import deletions, outgoing
from memlab.sync.format import BRANCHES, TITLE, WHOLE, ConversationPart, Head, SentRecord, is_forgotten
from memlab.sync.ledger import Known
from memlab.sync.replica import Replica, plain_name, require_redacted
from memlab.types import Event

_REF = re.compile(r"[a-z]\d[a-z\d]{3}")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_ID = 1024  # of an event
_LONGEST_PATH = 1000


def is_next(replica: Replica, sender: Head, part: ConversationPart) -> bool:
    """Say whether the record before this part is here or forgotten, so that storing it keeps the order."""
    after = part["after"]
    if after is None or {after, WHOLE} & replica.ledger.marks(sender["member"], part["key"]).keys():
        return True
    known = _copy_of(replica, sender["member"], part)
    if not known.key:
        return True
    copy = Conversation.of(replica.home, known.id)
    copy.refresh()
    return bool(copy.store.known_refs([after])) or after in _recorded_here(replica, part)


def store(replica: Replica, sender: Head, part: ConversationPart) -> None:
    marks = replica.ledger.marks(sender["member"], part["key"])
    known = _copy_of(replica, sender["member"], part)
    if is_forgotten(marks.get(WHOLE, 0)) or not known.key:
        return
    left_out = {ref for ref, mark in marks.items() if is_forgotten(mark)} | _recorded_here(replica, part)
    items = {item["ref"]: item for item in part["items"] if item["ref"] not in left_out and _REF.fullmatch(item["ref"])}
    if not items:
        return
    replica.ledger.save_known(known)
    deleted = deletions.deleted(replica.folder)
    if known.folder in deleted.since():
        return
    conversation = Conversation.of(replica.home, known.id)
    conversation.refresh()
    stored = conversation.store.known_refs(items)
    fresh = [item for ref, item in items.items() if ref not in stored]
    _describe(replica, conversation, sender, part)
    _redact_names(replica, fresh)
    events = _events(conversation, fresh)
    rows = _rows(conversation, fresh, events)
    if not (rows or stored):
        return
    with conversation.store.write():
        if known.folder in deleted.since():  # the user has deleted it just now
            return
        refused = tombstones.refused(conversation, [(row["event_id"], row["text"]) for row in rows])
        rows = [row for row in rows if row["event_id"] not in refused]
        conversation.manifest.save()
        conversation.store.apply([Add(rows)])
        if BRANCHES not in marks:
            branches.note_logged(conversation, events)
    if part["title"] and TITLE not in marks:
        note_title(conversation, part["title"])
    replica.counts["records_received"] += len(rows)
    # Those that were here already are announced too: an earlier try may have been killed just before this.
    records = [record for record, state in forgetting.by_refs(conversation.store, items) if state is None]
    conversation.hooks.call("memlab_stored", records=records)


def find_copies(replica: Replica) -> None:
    """Enter the conversations that have arrived in a new ledger, so that forgetting reaches them after its loss."""
    for folder, manifest in replica.home.manifests():
        token, member, key = manifest.get("synced_as") or ("", "", "")
        if token == replica.link.token:
            replica.ledger.save_known(Known(manifest["id"], folder.name, member, key, shared=True))


def _copy_of(replica: Replica, member: str, part: ConversationPart) -> Known:
    """Find or name the copy of a conversation. Its id is never that of another, whatever the sender calls it."""
    name = plain_name(replica.redacted(part["id"])).replace(" ", "-") or "conversation"
    for known in replica.ledger.with_key(part["key"]):
        if known.member == member:
            return known
    length = 8
    while True:
        id = f"{name}@{digest(member + part['key'], length)}"
        known = replica.ledger.known(id) or Known(id, folder_name(id), member, part["key"], shared=True)
        if known.member == member and known.key in ("", part["key"]):
            return known
        length += 4


def _recorded_here(replica: Replica, part: ConversationPart) -> set[str]:
    """Return the refs that this machine has recorded itself, as after an import of the same transcript."""
    if not part["id"].strip() or not replica.home.folder_of(part["id"]).is_dir():
        return set()
    with closing(Conversation(replica.home, part["id"])) as own:
        records = [record for record, _ in forgetting.peek_all(own.store)]
        if not records or own.project is None or own.project.name != replica.project:
            return set()
        known = outgoing.key_for(replica, own, records[0])
    if known.member or known.key != part["key"]:
        return set()
    return {record.ref for record in records}


def _describe(replica: Replica, conversation: Conversation, sender: Head, part: ConversationPart) -> None:
    """What the sender says is only ever shown."""
    manifest = conversation.manifest
    replica.describe_copy(manifest, sender, part["key"])
    if not manifest.saved:
        manifest.describe(
            host=plain_name(replica.redacted(part["host"] or "")) or None,
            remote_workspace=replica.redacted(part["workspace"])[:_LONGEST_PATH],
        )
    for parent in replica.ledger.with_key(part["parent"] or "none"):
        if parent.member == sender["member"] and parent.id != conversation.id:
            manifest.describe(parent=parent.id)


def _redact_names(replica: Replica, items: list[SentRecord]) -> None:
    """Ids and names hold no secret as a rule, so one pass over all of them mostly suffices."""
    fields = ("id", "call_id", "tool", "agent")
    names = {str(item.get(field) or "") for item in items for field in fields}
    joined = "\n".join(names)
    if all(name.isprintable() for name in names) and replica.redacted(joined) == joined:
        return
    unfit = {name for name in names if not name.isprintable() or replica.redacted(name) != name}
    for item in items:
        item.update({field: digest(str(item.get(field)), 16) for field in fields if item.get(field) in unfit})  # type: ignore[typeddict-item]


def _events(conversation: Conversation, items: list[SentRecord]) -> list[Event]:
    """Two machines may have used one event id in the same conversation. The later record gets its ref in front."""
    taken = conversation.store.known(item["id"] for item in items)
    events = []
    for item in items:
        id = item["id"]
        if id in taken or len(id) > _LONGEST_ID:
            id = f"{item['ref']}:{id}"[:_LONGEST_ID]
        taken.add(id)
        at = _EPOCH + timedelta(seconds=item["at"])
        names = item["author"], item["tool"], item["call_id"]
        branch = (item["branch"] or "").replace("~", "")  # git allows none, and it stands for an erased name
        more = {"is_error": item["is_error"], "agent": item["agent"], "branch": branch}
        events.append(Event(id, item["kind"], item["text"], at, *names, **more))  # type: ignore[arg-type]
    return events


def _rows(conversation: Conversation, items: list[SentRecord], events: list[Event]) -> list[Row]:
    """Pass the records through this machine's own redactors and `never_store`."""
    rows = []
    for item, event, call in zip(items, events, calls_of(events), strict=True):
        row = row_for(conversation, event, call)
        if row is None:
            continue
        if row["text"] != item["text"]:
            require_redacted(row["text"])
        altered = item["altered"] or row["altered"]
        rows.append(row | {"ref": item["ref"], "at": item["at"], "state": "gone", "altered": altered})
    return rows
