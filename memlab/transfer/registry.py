"""The list of the exports that were made from a conversation or from the notes, so that forgetting reaches each one."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store.files import read_file, replace_file
from memlab.store.locks import Lock

_QUOTED = re.compile(rb'"(?:[^"\\]|\\.)+"')
_TIMEOUT = 60  # seconds: the holder may be writing a large export


class Registry:
    def __init__(self, folder: Path) -> None:
        """`folder` holds the database that the exports are made from."""
        self._path = folder / "exports.json"
        self._taken_out = folder / "exports-taken-out.json"
        # Not the database's lock, which would hold up the hooks for as long as an export takes.
        self._lock = Lock(folder / "exports.lock")

    def paths(self) -> list[Path]:
        """List where exports were written. A file may have been moved or replaced since."""
        try:
            # Not orjson, which refuses the half surrogates that stand for a file name's bytes that are not UTF-8.
            return [Path(name) for name in json.loads(read_file(self._path))]
        except FileNotFoundError:
            return []
        except (ValueError, TypeError):
            message = tr(
                "{path} is damaged, so exports saved elsewhere cannot be found. Run `memlab doctor`.",
                path=self._path,
            )
            raise MemlabError("bad_export_list", message) from None

    def salvage(self) -> None:
        """Write a damaged list again, with the paths that can still be read."""
        with self._lock.held(_TIMEOUT):
            names = []
            for quoted in _QUOTED.findall(read_file(self._path)):
                with suppress(ValueError):
                    names.append(json.loads(quoted))
            names = list(filter(os.path.isfile, names))
            replace_file(self._path, json.dumps(names) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers of these exports waiting, and remove the drafts that a killed one left."""
        with self._lock.held(_TIMEOUT):
            for draft in filter(Path.exists, map(_draft, self.paths())):
                draft.unlink()
            yield

    def write(self, path: Path, parts: Iterable[str]) -> None:
        """Write an export whole or not at all. The caller holds the lock."""
        listed = self.paths()
        if path not in listed:  # listed first, so that no crash leaves an export that is not
            replace_file(self._path, json.dumps([*map(str, listed), str(path)]) + "\n")
        replace_file(path, (part.encode(errors="surrogateescape") for part in parts), _draft(path))

    def taken_out(self, path: Path) -> set[str]:
        """Return the ids of the records that forgetting has taken out of this export."""
        return set(self._all_taken_out().get(str(path), ()))

    def set_taken_out(self, path: Path, ids: Iterable[str]) -> None:
        replace_file(self._taken_out, json.dumps({**self._all_taken_out(), str(path): sorted(ids)}))

    def _all_taken_out(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(read_file(self._taken_out)))
        except (FileNotFoundError, ValueError, TypeError):
            return {}


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.memlab-draft")
