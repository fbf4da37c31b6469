"""Checks the search indexes. They are derived, so a damaged one is deleted.

A search notices most damage by itself, but takes some for an index that has no match.
"""

import json
import struct
import zlib
from pathlib import Path

from memlab.cli.checkup.repairs import require_writing
from memlab.history import upkeep as history
from memlab.i18n import tr
from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.index.reader import META, IndexReader, read_json
from memlab.index.shards import ShardedIndex
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.sharing.project_index import Bank
from memlab.store.repair import is_damaged
from memlab.types import Check

_FOOTER = struct.Struct("<II")  # ends each of tantivy's files: the length of the JSON before it, and a constant


def repair_bank(home: Home, folder: Path) -> list[Check]:
    bank, turns = Bank.at(home, folder), history.index_in(home, folder / history.FOLDER)
    checks = []
    if is_damaged(bank.roster.db) or not _is_whole(bank.index):
        require_writing(home, bank.index.folder)
        bank.clear()
        checks.append(_deleted(bank.index.folder))
    elif home.policy.allows(Write.CONTROL):
        for id in bank.roster.all().keys() - set(bank.index.sources().values()):  # a shard may be missing
            bank.pending.add(home.folder_of(id))
    if is_damaged(turns.db, thorough=True):
        require_writing(home, turns.folder)
        turns.delete_files()
        checks.append(_deleted(turns.folder))
    return checks


def repair_index(home: Home, folder: Path) -> list[Check]:
    index = IndexReader(folder)
    if _is_whole(index):
        return []
    require_writing(home, folder)
    index.clear()
    return [_deleted(folder)]


def _deleted(folder: Path) -> Check:
    return Check(True, tr("{path} was damaged. It is made again when next needed", path=folder))


def _is_whole(index: IndexReader) -> bool:
    try:
        if _has_sound_files(index):
            return True
        with index.locked():  # a writer may have been replacing them
            return _has_sound_files(index)
    finally:
        index.close()


def _has_sound_files(index: IndexReader) -> bool:
    try:
        if isinstance(index, ShardedIndex):
            index.sources()  # which reads each shard's list
        if index.snapshot() is None:
            return True
        ids = {segment["segment_id"].replace("-", "") for segment in read_json(index.folder / META)["segments"]}
        return all(_has_its_checksum(path) for path in index.folder.iterdir() if path.stem in ids)
    except OutdatedIndex:
        return True
    except (DamagedIndex, FileNotFoundError):
        return False


def _has_its_checksum(path: Path) -> bool:
    content = memoryview(path.read_bytes())
    try:
        length, _ = _FOOTER.unpack(content[-_FOOTER.size :])
        end = len(content) - _FOOTER.size - length
        return bool(json.loads(bytes(content[end : -_FOOTER.size]))["crc"] == zlib.crc32(content[:end]))
    except (struct.error, ValueError, TypeError, KeyError):
        return False
