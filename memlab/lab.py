"""The way in: a home, its plugins, and a session for each conversation."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memlab import plugins as plugin_loading
from memlab.commands import table
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Tool
from memlab.runtime.home import Home, default_path
from memlab.runtime.policy import Runtime
from memlab.runtime.settings import Settings, nearest
from memlab.session import Session

if TYPE_CHECKING:
    from memlab.host import Host


class Lab:
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        plugins: Iterable[object] = (),
        background: bool = True,
        runtime: Runtime = Runtime.LIBRARY,
    ) -> None:
        """`background=False` starts no thread, for a process that ends after one call."""
        self.home = Home(default_path() if home is None else Path(home), plugin_loading.manager(), runtime, background)
        plugin_loading.load(self.home, plugins)

    @property
    def path(self) -> Path:
        """The data folder."""
        return self.home.path

    @property
    def settings(self) -> Settings:
        """The global values, without those of any project or conversation."""
        return self.home.settings

    @property
    def runtime(self) -> Runtime:
        return self.home.policy.runtime

    def conversations(self, **facts: object) -> list[dict[str, Any]]:
        """List the `Session.facts` of the stored conversations that have these, the one used last first."""
        found = [
            manifest | {"last_use": self.home.last_use(folder)}
            for folder, manifest in self.home.manifests()
            if all(manifest.get(name) == value for name, value in facts.items())
        ]
        return sorted(found, key=lambda manifest: manifest["last_use"], reverse=True)

    def session(
        self,
        id: str,
        workspace: str | os.PathLike[str] | None = None,
        *,
        host: str | None = None,
        archives: bool | None = None,
        form: Mapping[str, Any] | None = None,
    ) -> Session:
        """Cheap, and writes nothing.

        archives: False for a host that cannot apply `Step.replacements`.
        form: what the user has set in the host's own settings form.
        """
        conversation = Conversation.of(self.home, id)
        if not isinstance(workspace, str | os.PathLike | None):
            raise MemlabError("bad_argument", f"A workspace must be a path, not {workspace!r:.60}.")
        # A conversation stays in the project where it began, wherever the agent goes later.
        folder = str(Path(workspace).expanduser().resolve()) if workspace and not conversation.workspace else None
        if workspace:
            conversation.layers.enter(Path(workspace))
        conversation.manifest.describe(
            workspace=folder, host=host, archives=archives, form=None if form is None else dict(form)
        )
        return Session(conversation)

    def tools(self) -> list[Tool]:
        """The tools to offer the model. Run one with `Session.tool`."""
        return list(table.tools(self.home).values()) if self.home.settings.tools else []

    def hosts(self) -> dict[str, "Callable[[Lab], Host]"]:
        return dict(self.home.hooks.collect("memlab_hosts", tuple).results)

    def host(self, name: str) -> "Host":
        hosts = self.hosts()
        if name.lower() not in hosts:
            hint = f" Did you mean {guess}?" if (guess := nearest(name.lower(), list(hosts))) else ""
            raise MemlabError("unknown_host", f"There is no host {name!r:.40}.{hint} Hosts: {', '.join(hosts)}.")
        return hosts[name.lower()](self)

    def close(self) -> None:
        self.home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
