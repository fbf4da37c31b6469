"""Reads the plugin's list of the messages that may be stored, which hooks/dsh/watch.js writes.

DSH's log also has what was said while the plugin was disabled, or while the chip read "Memory off" and the server
did not know it. So from the plugin's first start on, a message is stored only if the plugin has listed it.
"""

import math
import os
import shutil
from functools import cached_property
from pathlib import Path

from host_adapters.common.values import Json
from host_adapters.dsh.headers import ancestors
from memlab import digest

FOLDER = "dsh-memlab-watched"  # in DSH's home
_LATEST_BYTES = 2048


class Watched:
    """The list for one session, as it is when first asked."""

    def __init__(self, folder: Path | str | None, header: Json) -> None:
        """The plugin of memlab 0.1.0, which runs until DSH is restarted, names no folder."""
        self._folder = Path(folder) if folder else None
        self._header = header

    @cached_property
    def since(self) -> float:
        """When the plugin first ran, in milliseconds. Whatever is older is from before the install."""
        if self._folder is None or not self._folder.is_dir():
            return math.inf
        try:
            return int((self._folder / "since").read_bytes())
        except (OSError, ValueError):
            return 0

    @property
    def is_switching_off(self) -> bool:
        """Whether the user has said `off`, and the server has not saved it yet."""
        return self._folder is not None and _file(self._folder, self._header["id"], "off").exists()

    def may_store(self, message_id: str, time: float) -> bool:
        if f"\n{message_id}\n".encode() in self._latest_lines or time < self.since:
            return True
        return message_id in self._own_ids or message_id in self._inherited_ids

    @cached_property
    def _latest_lines(self) -> bytes:
        """A hook's messages are at the end of the list, so it need not read the rest."""
        if self._folder is None:
            return b""
        try:
            with _file(self._folder, self._header["id"], "ids").open("rb", buffering=0) as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _LATEST_BYTES))
                return file.read()
        except FileNotFoundError:
            return b""

    @cached_property
    def _own_ids(self) -> set[str]:
        return self._ids(self._header["id"])

    @cached_property
    def _inherited_ids(self) -> set[str]:
        """A fork's log begins with its parent's messages, under the same ids."""
        assert self._folder
        parents = ancestors(self._folder.parent / "sessions", self._header)
        return {id for parent in parents for id in self._ids(parent["id"])}

    def _ids(self, session_id: str) -> set[str]:
        assert self._folder
        try:
            return set(_file(self._folder, session_id, "ids").read_text("utf-8", errors="replace").splitlines())
        except FileNotFoundError:
            return set()


def remove(dsh_home: Path) -> None:
    shutil.rmtree(dsh_home / FOLDER, ignore_errors=True)


def _file(folder: Path, session_id: str, kind: str) -> Path:
    return folder / f"{digest(session_id, 32)}.{kind}"
