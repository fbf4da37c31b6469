"""The sessions of a data folder. This is the part of `Lab` that a host adapter works with."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memlab.commands import table
from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Tool
from memlab.runtime.home import Home
from memlab.runtime.policy import Runtime
from memlab.runtime.settings import Settings
from memlab.session import Session


class BaseLab:
    def __init__(self, home: Home) -> None:
        self.home = home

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
        """List the `Session.facts` of the stored conversations that have these, the one used last first.

        Those that arrived from another machine are left out, since no host here can be in one.
        """
        found = [
            manifest | {"last_use": self.home.last_use(folder)}
            for folder, manifest in self.home.manifests()
            if "machine" not in manifest and all(manifest.get(name) == value for name, value in facts.items())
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
        """Return the session with this id. It is cheap, and writes nothing.

        workspace: the folder that the agent is in. The first one given decides the project.
        archives: False for a host that cannot apply `Step.replacements`.
        form: what the user has set in the host's own settings form.
        """
        conversation = Conversation.of(self.home, id)
        if not isinstance(workspace, str | os.PathLike | None):
            raise MemlabError("bad_argument", f"A workspace must be a path, not {workspace!r:.60}.")
        # A conversation stays in the project where it began, wherever the agent goes later.
        if workspace and not conversation.workspace:
            conversation.manifest.describe(workspace=str(Path(workspace).expanduser().resolve()))
        if workspace:
            conversation.layers.enter(Path(workspace))
        conversation.manifest.describe(host=host, archives=archives, form=None if form is None else dict(form))
        return Session(conversation)

    def tools(self) -> list[Tool]:
        """List the tools to offer the model. Run one with `Session.tool`."""
        return list(table.tools(self.home).values()) if self.home.settings.tools else []
