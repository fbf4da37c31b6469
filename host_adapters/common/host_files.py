"""The files that put memlab into a host. Each is made from a template in hooks/.

A template has these quoted words, which are replaced by JSON values: "<hook>" for the hook's line, "<shell>" for the
shell that it is written for, "<python>" and "<serve>" for the server's program and arguments, and "<description>" for
the command's entry in the host's menu.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from host_adapters.common.installing import hook_files, read_json, remove
from host_adapters.common.values import as_object
from memlab import MemlabError, replace_file, tr

_PLACEHOLDER = re.compile(r'"<(hook|shell|python|serve|description)>"')
_OUR_HOOK = re.compile(r"memlab[/\\]+server[/\\]+client\.py")


@dataclass(frozen=True)
class OwnFile:
    """A file that holds nothing of the user's."""

    path: Path
    template: str

    def content(self, values: Mapping[str, Any]) -> str:
        """Return what the file holds once memlab is installed."""
        template = hook_files(self.template).read_text("utf-8")
        return _PLACEHOLDER.sub(lambda found: json.dumps(values[found[1]], ensure_ascii=False), template)

    def has_memlab(self) -> bool:
        return self.path.is_file()

    def is_current(self, values: Mapping[str, Any]) -> bool:
        if self.path.suffix != ".json":  # its description is in the language of the time
            return self.has_memlab()
        return self.has_memlab() and self.path.read_text("utf-8", errors="replace") == self.content(values)

    def uninstall(self, within: Path) -> None:
        remove(self.path, within)


class SharedFile(OwnFile):
    """A JSON file in which the user has `hooks` or `mcpServers` too. Only memlab's entries are touched."""

    def content(self, values: Mapping[str, Any]) -> str:
        ours = json.loads(super().content(values))
        merged = self._split()[0]
        for event, entries in ours.pop("hooks", {}).items():
            merged.setdefault("hooks", {}).setdefault(event, []).extend(entries)
        for name, server in ours.pop("mcpServers", {}).items():
            merged.setdefault("mcpServers", {})[name] = server
        return _spelled(ours | merged)

    def has_memlab(self) -> bool:
        try:
            return bool(self._split()[1])
        except MemlabError:
            if b"memlab" in self.path.read_bytes():
                raise
            return False  # the mistake is in a file that memlab has no part in

    def is_current(self, values: Mapping[str, Any]) -> bool:
        """The user may have added entries after ours, or keys to our server's."""
        wanted = json.loads(super().content(values))
        found = self._split()[1]
        server: dict[str, Any] = wanted.get("mcpServers", {}).get("memlab", {})
        installed = as_object(found.get("server"))
        return found.get("hooks") == wanted.get("hooks") and server.items() <= installed.items()

    def uninstall(self, within: Path) -> None:
        rest = self._split()[0]
        if self.path.is_symlink() or any(value for key, value in rest.items() if key != "version"):
            replace_file(self.path, _spelled(rest))
        else:
            remove(self.path, within)

    def _split(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return what is the user's, and memlab's `hooks` and `server`."""
        users = read_json(self.path)
        hooks = users.get("hooks", {})
        servers = users.get("mcpServers", {})
        if not (isinstance(servers, dict) and _is_hook_table(hooks)):
            message = tr(
                "{path} has hooks or servers in a form that is not valid. It was left as it is.", path=self.path
            )
            raise MemlabError("bad_host_file", message)
        ours: dict[str, Any] = {}
        if "memlab" in servers:
            ours["server"] = servers.pop("memlab")
        for event, entries in list(hooks.items()):
            own = [entry for entry in entries if _OUR_HOOK.search(str(entry))]
            if own:
                ours.setdefault("hooks", {})[event] = own
                hooks[event] = [entry for entry in entries if entry not in own]
                if not hooks[event]:
                    del hooks[event]
        return users, ours


def _is_hook_table(hooks: object) -> bool:
    return isinstance(hooks, dict) and all(isinstance(entries, list) for entries in hooks.values())


def _spelled(value: Mapping[str, Any]) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
