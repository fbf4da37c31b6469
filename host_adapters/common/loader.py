"""Installs the small files that a host loads by itself. They import the plugin from here, so upgrades reach it."""

import json
import re
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from host_adapters.common.installing import hook_files, remove, serve_command
from host_adapters.common.probing import check_server
from host_adapters.common.shim import ShimHost
from host_adapters.common.values import Json
from memlab import Check, MemlabError, replace_file, tr

_COMMAND = re.compile(r'\[".*"\]')


class LoaderHost(ShimHost):
    # The source of each file, by its path in `config_folder`. The first one starts the server. In a source,
    # $command is the server's command line, and $hooks/ begins a path in hooks/<name>/.
    loaders: ClassVar[dict[str, str]]
    probe: ClassVar[Json]  # a request that records something, for `doctor`

    @abstractmethod
    def config_folder(self) -> Path:
        """Return the folder of the user's own settings for the host."""

    def present(self) -> bool:
        return self.config_folder().is_dir()

    def installed_file(self) -> Path:
        return self._paths()[0]

    def install(self) -> list[str]:
        sources = self._sources(serve_command(self))
        for path in sources:
            if path.exists() and not self._is_ours(path):
                message = tr("{path} is not memlab's own file. It was left as it is.", path=path)
                raise MemlabError("bad_host_file", message)
        for path, source in sources.items():
            replace_file(path, source)
        return [tr("Wrote the plugin {path}.", path=path) for path in sources]

    def uninstall(self) -> list[str]:
        ours = [path for path in self._paths() if self._is_ours(path)]
        if not ours:
            return [tr("memlab was not installed in {host}.", host=self.title)]
        for path in ours:
            remove(path, self.config_folder())
        return [tr("Removed the plugin {path}.", path=path) for path in ours]

    def doctor(self) -> list[Check]:
        main = self.installed_file()
        if not self._is_ours(main):
            return []
        command = _command_in(main.read_text("utf-8", errors="replace"))
        for path, source in self._sources(command).items():
            if not path.is_file() or path.read_text("utf-8", errors="replace") != source:
                text = tr(
                    "{host}: {path} is out of date or damaged, or loads another copy of memlab",
                    host=self.title,
                    path=path,
                )
                return [Check(False, text, f"memlab install {self.name}")]
        text = tr("{host}: the plugin is in {folder}", host=self.title, folder=main.parent)
        return [Check(True, text), check_server(self, command, self.probe)]

    @property
    def _mark(self) -> str:
        return f"// Written by `memlab install {self.name}`; `memlab uninstall {self.name}` removes it."

    def _paths(self) -> list[Path]:
        return [self.config_folder() / name for name in self.loaders]

    def _is_ours(self, path: Path) -> bool:
        return path.is_file() and path.read_bytes().startswith(self._mark.encode())

    def _sources(self, command: list[str]) -> dict[Path, str]:
        def value(found: re.Match[str]) -> str:
            if found["file"]:
                return json.dumps(str(hook_files(self.name) / found["file"]))
            return json.dumps(command)

        sources = [re.sub(r"\$command|\$hooks/(?P<file>\S+)", value, source) for source in self.loaders.values()]
        return {path: f"{self._mark}\n{source}" for path, source in zip(self._paths(), sources, strict=True)}


def _command_in(source: str) -> list[str]:
    """Read the server's command line from a loader. It is empty if the file is damaged."""
    found = _COMMAND.search(source)
    try:
        return list(json.loads(found[0])) if found else []
    except ValueError:
        return []
