"""Erases records and notes from every file, and looks for them afterwards."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.history import titles
from memlab.history import upkeep as history
from memlab.i18n import tr
from memlab.index.upkeep import emptied
from memlab.ingest import branches
from memlab.notes import erasing
from memlab.privacy import delete, nameless
from memlab.privacy.hide import hide_records
from memlab.privacy.reach import records_in, titles_in
from memlab.privacy.selection import Items, of_kind, revisions_in
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import Faults
from memlab.runtime.home import Home
from memlab.store import forgetting, traces
from memlab.store.forgetting import Entry
from memlab.store.holders import remove
from memlab.store.lifecycle import Transition

_FEW = 4  # more conversations are taken out of the projects' indexes in one pass


@dataclass
class Purged:
    files_checked: int = 0
    deleted: list[Path] = field(default_factory=list)  # kept copies and damaged files, which cannot be edited
    samples: set[str] = field(default_factory=set)  # of the erased texts
    sampled_all: bool = True  # not so if an earlier try had already erased a text
    shared: bool = False  # other records of the same conversations hold some of the samples


def purge(home: Home, items: Items) -> Purged:
    """Raises unless the check finds nothing. A conversation's records count as `purging` until then."""
    done = Purged()
    revisions = revisions_in(items)
    done.samples = _samples([one.text for one in erasing.all_revisions(home) if (one.note, one.number) in revisions])
    home.faults.drop_messages()
    holders = {item.holder for item in of_kind(items, "record")}
    nameless.clear_indexes(home, holders.union(item.holder for item in of_kind(items, "title")))
    if len(holders) > _FEW:
        delete.unindex(home, holders)
    for conversation, entries in records_in(home, items):
        _purge_records(conversation, entries, done)
        conversation.close()  # there may be hundreds
    for conversation in titles_in(home, items):
        titles.set_state(conversation.store, "purging")
        erase_labels(conversation, with_branches=True)
        forgetting.scrub(conversation.store)  # even if it was gone: an earlier try may have failed just here
        titles.set_state(conversation.store, "purged")
    erasing.purge(home, revisions)
    for item in of_kind(items, "file"):
        path = home.path / item.holder
        if path.name == "faults.jsonl":
            Faults(path, lambda: True).drop_messages()
        elif path.exists():
            remove(path)
            done.deleted.append(path)
    return done


def _purge_records(conversation: Conversation, entries: Sequence[Entry], done: Purged) -> None:
    store = conversation.store
    records = [record for record, _ in entries]
    texts = [text for _, text in forgetting.with_texts(store, records)]
    interrupted = any(state == "purging" for _, state in entries)
    hide_records(conversation, records)
    forgetting.start_purge(store, records)
    conversation.hooks.call("memlab_forgotten", records=records, purge=True, deleted=False).require_success()
    conversation.faults.drop_messages()
    with emptied(conversation):
        with store.db.locked():  # a second try has no text left to look for
            done.deleted += traces.delete_kept(conversation.folder, None if interrupted else texts)
        rewritten = forgetting.scrub(store)
        files = [path for path in conversation.folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
        found = traces.holding(files, traces.probes(texts))
        held = set().union(*found.values())
        shared = {probe for probe in held if forgetting.in_a_text(store, probe)}
        explained = shared | {probe for probe in held - shared if _is_a_name(conversation, probe)}
    left = [path.name for path, probes in found.items() if probes - explained]
    if not rewritten and (left or interrupted):
        message = tr(
            "The records are hidden, but the disk has no room to rewrite {path}. Free some, for example with "
            "`memlab prune`, and run the command again.",
            path=store.db.path,
        )
        raise MemlabError("incomplete", message)
    if left:
        message = tr("The records are hidden, but text of theirs is still in {files}.", files=", ".join(left))
        raise MemlabError("incomplete", message)
    forgetting.change(store, Transition.FINISH_PURGE, records)
    done.files_checked += len(files)
    done.samples |= _samples(texts)
    done.sampled_all &= all(len(text) == record.size for record, text in zip(records, texts, strict=True))
    done.shared |= bool(shared)


def erase_labels(conversation: Conversation, with_branches: bool) -> None:
    """Erase a conversation's title, and perhaps its branches' names, without any of its records."""
    store = conversation.store
    names = with_branches and branches.stored_names(store)
    if titles.stored_title(store) or names:
        history.drop(conversation, scrub=True)
        titles.erase_title(store)
        if names:
            branches.erase_names(store)
        forgetting.scrub(store)


def _samples(texts: Sequence[str]) -> set[str]:
    """Texts that are too short for probes stand for themselves."""
    return traces.probes(texts) or {text for text in texts if text.strip()}


def _is_a_name(conversation: Conversation, probe: str) -> bool:
    """Whether an id, a path or the schema holds the probe too."""
    manifest = json.dumps(conversation.manifest, ensure_ascii=False)
    return probe in manifest or forgetting.in_another_column(conversation.store, probe)
