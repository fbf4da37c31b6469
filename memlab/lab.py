"""The way in: a data folder, its plugins and hosts, and a session for each conversation."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from memlab.base_lab import BaseLab
from memlab.errors import MemlabError
from memlab.host import Host
from memlab.i18n import tr
from memlab.plugins import load_plugins, plugin_manager
from memlab.runtime.home import Home, default_path
from memlab.runtime.policy import Runtime
from memlab.runtime.settings import nearest


class Lab(BaseLab):
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        plugins: Iterable[object] = (),
        background: bool = True,
        runtime: Runtime = Runtime.LIBRARY,
    ) -> None:
        """`background=False` starts no thread, for a process that ends after one call."""
        path = default_path() if home is None else Path(home)
        super().__init__(Home(path, plugin_manager(), runtime, background))
        load_plugins(self.home, plugins)

    def hosts(self) -> dict[str, Callable[[BaseLab], Host]]:
        return dict(self.home.hooks.collect("memlab_hosts", tuple).results)

    def host(self, name: str) -> Host:
        hosts = self.hosts()
        if name.lower() in hosts:
            return hosts[name.lower()](self)
        sentences = [tr("There is no host {name}.", name=f"{name!r:.40}")]
        guess = nearest(name.lower(), list(hosts))
        if guess:
            sentences.append(tr("Did you mean {guess}?", guess=guess))
        sentences.append(tr("Hosts: {hosts}.", hosts=", ".join(hosts)))
        raise MemlabError("unknown_host", " ".join(sentences))

    def close(self) -> None:
        self.home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
