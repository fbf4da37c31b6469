"""An index over many conversations, from which one can be erased at a cost that does not grow with their number.

tantivy keeps the terms of a deleted document until it happens to merge that segment, and offers no way to ask for it.
So the sources are spread over shards, each an index of its own, and erasing a source means making its shard again.

Searches do not go through the shards. Segment files never change once written, so the top folder has a hard link to
each, and a meta.json that lists them all. That is one ordinary index, with one set of term statistics. It changes only
in `publish`, so it goes on answering while a shard is made again. Only a search opens it: that maps every file.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from memlab.index.errors import DamagedIndex, OutdatedIndex
from memlab.index.index import Index
from memlab.index.reader import META, IndexReader, TimeLimit, read_json
from memlab.store import holders
from memlab.store.files import replace_file
from memlab.store.records import Records

SHARD_SIZE = 25_000  # passages: an erasure indexes about this many again
_SOURCE_COST = 50  # passages that could be indexed in the time that it takes to open a store
_TYPICAL_PASSAGE = 200  # characters
_SOURCES = "sources.json"  # a shard without this file is retired
_FORMAT = "shards"  # in the `payload` of the top meta.json, which tantivy leaves to its user
_SHARD = re.compile(r"shard-([0-9]+)")
_SEGMENT_FILE = re.compile(r"[0-9a-f]{32}\..+")


class Source(NamedTuple):
    name: str
    store: Records


class _Shard:
    def __init__(self, folder: Path, names: dict[int, str]) -> None:
        self.folder = folder
        self.names = names  # of the sources that it may hold terms of, by their numbers

    @classmethod
    def read(cls, folder: Path) -> "_Shard":
        return cls(folder, {int(number): name for number, name in read_json(folder / _SOURCES).items()})

    def save(self) -> None:
        replace_file(self.folder / _SOURCES, orjson.dumps(self.names, option=orjson.OPT_NON_STR_KEYS))

    def meta(self) -> dict[str, Any] | None:
        """Return its latest commit, or None before the first."""
        if not (self.folder / META).exists():
            return None
        return read_json(self.folder / META)

    def size(self) -> int:
        meta = self.meta() or {"segments": []}
        passages: int = sum(segment["max_doc"] for segment in meta["segments"])
        return passages + _SOURCE_COST * len(self.names)


class ShardedIndex(IndexReader):
    """Whoever calls a method that writes holds the lock, from before the call until after `publish`."""

    def __init__(self, folder: Path, yield_to_hooks: Callable[[], None] = lambda: None) -> None:
        super().__init__(folder)
        self._yield_to_hooks = yield_to_hooks

    def yield_to_hooks(self) -> None:
        """Let a running hook go first, unless it may be waiting for the lock that the caller holds."""
        if not self._lock.wanted:
            self._yield_to_hooks()

    def sources(self) -> dict[int, str]:
        """Map the number of each source that has a shard to its name."""
        return {number: name for shard in self._shards() for number, name in shard.names.items()}

    def has_shards(self) -> bool:
        return any(self.folder.glob(f"shard-*/{_SOURCES}"))

    def check_format(self) -> None:
        """Raise DamagedIndex for an index that another version wrote, without opening it."""
        if self._meta.exists() and not self._is_current_format(read_json(self._meta)):
            raise OutdatedIndex(self.folder)

    def readers(self, numbers: Collection[int]) -> dict[int, IndexReader]:
        """Map each of these sources that has a shard to a reader of that shard alone."""
        found: dict[int, IndexReader] = {}
        for shard in self._shards():
            held = shard.names.keys() & numbers
            if held:
                found |= dict.fromkeys(held, IndexReader(shard.folder, self._lock))
        return found

    def write(self, sources: Mapping[int, Source], limit: TimeLimit) -> None:
        """Index what is new in these sources, until the time is up."""
        for shard in self._place(sources):
            stores = {number: source.store for number, source in sources.items() if number in shard.names}
            with self._opened(shard) as index:
                index.update(stores, limit.left)
            if limit.is_up:
                break

    def drop(self, name: str) -> None:
        """Take a source out of every result. Its terms stay in its shard."""
        for shard in self._shards_with([name]):
            with self._opened(shard) as index:
                for number in [number for number, held in shard.names.items() if held == name]:
                    index.drop(number)

    def sharing_shards_with(self, names: Collection[str]) -> list[str]:
        """Name every source that `retire` would take away, these included."""
        return [name for shard in self._shards_with(names) for name in shard.names.values()]

    def retire(self, names: Collection[str]) -> None:
        """Give up the shards that hold these sources. `publish` deletes their files."""
        for shard in self._shards_with(names):
            (shard.folder / _SOURCES).unlink()

    def publish(self) -> None:
        """Show readers what the shards hold now, and delete the files of all else. Removals need no free space."""
        segments: list[dict[str, Any]] = []
        wanted: dict[str, Path] = {}  # the folder that holds each file
        template = None
        shards = self._shards()
        for shard in shards:
            meta = shard.meta()
            if meta:
                template = meta
                segments += meta["segments"]
                wanted |= dict.fromkeys(_files_of(meta["segments"], shard.folder), shard.folder)
        names = _names_in(self.folder)
        present = set(filter(_SEGMENT_FILE.fullmatch, names))
        for name in wanted.keys() - present:
            _link(wanted[name] / name, self.folder / name)
        self._list(segments, template)
        self.close()  # lets go of the unused files
        retired = set(filter(_SHARD.fullmatch, names)) - {shard.folder.name for shard in shards}
        for name in (present - wanted.keys()) | retired:
            holders.remove(self.folder / name)

    def _list(self, segments: list[dict[str, Any]], template: dict[str, Any] | None) -> None:
        """Write the top meta.json, unless it has these segments already."""
        if self._meta.exists():
            template = read_json(self._meta)
            if template["segments"] == segments:
                return
        if template is None:
            return
        content = orjson.dumps({**template, "segments": segments, "payload": _FORMAT})
        try:
            replace_file(self._meta, content)
        except OSError:
            if not self._meta.exists() or len(content) > self._meta.stat().st_size:
                raise
            # A full disk lets a file be overwritten. A reader that meets half of it waits for the lock and tries again.
            with self._meta.open("r+b") as file:
                file.write(content)
                file.truncate()

    def _place(self, sources: Mapping[int, Source]) -> list[_Shard]:
        """Give each new source the latest shard, or a new one if that is full. Return the shards of all of them."""
        shards = self._shards()
        placed = {number for shard in shards for number in shard.names}
        new = {number: source for number, source in sources.items() if number not in placed}
        changed = set()
        size = SHARD_SIZE
        if shards and new:
            size = shards[-1].size()
        last_number = max(self._shard_numbers(), default=0)
        for number, source in new.items():
            needed = _expected_size(source.store)
            if size + needed > SHARD_SIZE:
                last_number += 1
                shards.append(_Shard(self.folder / f"shard-{last_number}", {}))
                size = 0
            shards[-1].names[number] = source.name
            size += needed
            changed.add(shards[-1])
        for shard in changed:
            shard.save()  # before any of its terms, so that an erasure finds them all
        return [shard for shard in shards if not shard.names.keys().isdisjoint(sources)]

    def _shards(self) -> list[_Shard]:
        folders = [self.folder / f"shard-{number}" for number in self._shard_numbers()]
        return [_Shard.read(folder) for folder in folders if (folder / _SOURCES).exists()]

    def _shard_numbers(self) -> list[int]:
        """List the numbers of all shards in order, retired ones too."""
        matches = map(_SHARD.fullmatch, _names_in(self.folder))
        return sorted(int(match[1]) for match in matches if match)

    def _shards_with(self, names: Collection[str]) -> list[_Shard]:
        return [shard for shard in self._shards() if not set(shard.names.values()).isdisjoint(names)]

    def _opened(self, shard: _Shard) -> closing[Index]:
        return closing(Index(shard.folder, self._yield_to_hooks, self._lock))

    def _is_current_format(self, meta: dict[str, Any]) -> bool:
        return meta.get("payload") == _FORMAT and super()._is_current_format(meta)


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (every commit lists a thousand files, and a Path for each is slow)
    except FileNotFoundError:
        return []


def _files_of(segments: list[dict[str, Any]], folder: Path) -> list[str]:
    """Name the files of these segments. Of a segment's lists of deletions, only that of the latest commit counts."""
    deletes = {segment["segment_id"].replace("-", ""): segment["deletes"] for segment in segments}
    names = [name for name in _names_in(folder) if name.rpartition(".")[0] in deletes]
    return names + [f"{id}.{latest['opstamp']}.del" for id, latest in deletes.items() if latest]


def _expected_size(store: Records) -> int:
    records = store.position
    return _SOURCE_COST + records + store.size_between(0, records) // _TYPICAL_PASSAGE


def _link(file: Path, link: Path) -> None:
    try:
        os.link(file, link)
    except FileNotFoundError as error:
        raise DamagedIndex(file.parent) from error
    except OSError:  # FAT and some network drives have no hard links
        replace_file(link, file.read_bytes())
