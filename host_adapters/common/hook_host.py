"""A host that starts a process for each hook, and is set up by files in its folder."""

import os
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from host_adapters.common.announcing import Announcements
from host_adapters.common.hook_line import client_command, shell_line
from host_adapters.common.host_files import OwnFile
from host_adapters.common.installing import read_json, serve_command
from host_adapters.common.processes import host_process
from host_adapters.common.replies import block
from host_adapters.common.values import Json, as_object, text_field
from memlab import BaseLab, Check, Host, Session, command_description, command_in, replace_file, tr


class HookHost(Host):
    starts_hook_processes = True
    sample_prompt: ClassVar[Json]  # a prompt's hook, which `doctor` sends to the installed command
    without_server: ClassVar[str] = ""  # a pattern for `was_started_with`: the options that leave memlab's server out

    def __init__(self, lab: BaseLab) -> None:
        super().__init__(lab)
        self.announcements = Announcements(self)

    @abstractmethod
    def folder(self) -> Path:
        """Return the host's own folder in the user's home."""

    @abstractmethod
    def files(self) -> Sequence[OwnFile]:
        """List what `install` writes. The first file has the hooks."""

    def command_reply(self, text: str) -> str:
        """Return the answer that shows the user this text, and keeps their prompt from the model."""
        return block("UserPromptSubmit", text)

    def typed_command(self, payload: Json) -> str | None:
        """Return what follows `/memory-lab`, if the hook's prompt is one of our commands."""
        return command_in(text_field(payload, "prompt") or "")

    def fallback_answer(self, payload: Mapping[str, Any]) -> str:
        if self.typed_command(payload) is None:
            return ""
        text = tr("The command gave no answer in time, and may still be running. `status` shows any fault.")
        return self.command_reply(text)

    def session(self, id: str, workspace: str | None = None, form: Mapping[str, Any] | None = None) -> Session:
        session = super().session(id, workspace, form)
        if self.without_server and self.was_started_with(self.without_server):
            session.set_run_tools(False)
        return session

    def was_started_with(self, pattern: str) -> bool:
        """Match the pattern at each of the host's own arguments. In it, \\0 stands for the end of an argument."""
        if not self.lab.runtime.in_host:
            return False
        process = host_process()
        return bool(process and re.search(rf"\0(?:{pattern})", "\0".join(["", *process.arguments, ""])))

    def obstacles(self) -> list[Check]:
        """List the user's own settings that keep memlab from running. They are reported, never changed."""
        if setting_in(self.folder(), "disableAllHooks") != "true":
            return []
        text = tr("{host}: {path} turns all hooks off", host=self.title, path=self.folder() / "settings.json")
        return [Check(False, text, tr("take `disableAllHooks` out of it"))]

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        id = self.announcements.caller(tool, arguments)
        if id:
            return self.session(id)
        return super().bind(tool, arguments, meta)

    def present(self) -> bool:
        return self.folder().is_dir()

    def installed_file(self) -> Path:
        return self.files()[0].path

    def install(self) -> list[str]:
        values = self._values(serve_command(self))
        contents = {file.path: file.content(values) for file in self.files()}  # one bad file keeps all as they are
        for path, content in contents.items():
            replace_file(path, content)
        return [tr("Wrote {path}.", path=path) for path in contents]

    def uninstall(self) -> list[str]:
        installed = [file for file in self.files() if file.has_memlab()]
        if not installed:
            return [tr("memlab was not installed in {host}.", host=self.title)]
        for file in installed:
            within = self.folder() if file.path.is_relative_to(self.folder()) else file.path.parent
            file.uninstall(within)
        return [tr("Removed memlab from {path}.", path=file.path) for file in installed]

    def doctor(self) -> list[Check]:
        from host_adapters.common.probing import check_hook

        files = self.files()
        if not any(file.has_memlab() for file in files):
            return []
        server = self._installed_server()
        for file in files:
            if not file.is_current(self._values(server)):
                text = tr("{host}: {folder} is damaged or out of date", host=self.title, folder=file.path)
                return [Check(False, text, f"memlab install {self.name}")]
        found = Check(True, tr("{host}: the hooks are in {path}", host=self.title, path=files[0].path))
        return [found, check_hook(self, self._client(server), self.sample_prompt), *self.obstacles()]

    def _installed_server(self) -> list[str]:
        """`install` may have been run with another data folder than `doctor` is."""
        for file in self.files():
            if file.path.suffix == ".json":
                match as_object(read_json(file.path).get("mcpServers")).get("memlab"):
                    case {"command": str(program), "args": [*arguments]}:
                        return [program, *map(str, arguments)]
        return serve_command(self)

    def _client(self, server: list[str]) -> list[str]:
        """Return the hook's command for the same Python and data folder as this server's."""
        return [server[0], *client_command(self)[1:-1], server[-1]]

    def _values(self, server: list[str]) -> dict[str, Any]:
        shell = "powershell" if os.name == "nt" else "bash"
        return {
            "hook": shell_line(self._client(server)),
            "shell": shell,
            "python": server[0],
            "serve": server[1:],
            "description": command_description(),
        }


def setting_in(folder: Path, key: str) -> str | None:
    """Return a one-word value of the folder's settings.json. It may hold comments, so it is searched, not parsed."""
    path = folder / "settings.json"
    if not path.is_file():
        return None
    found = re.search(rf'(?m)^(?![ \t]*//).*"{key}"\s*:\s*"?([\w-]+)', path.read_text("utf-8", errors="replace"))
    if found:
        return found[1]
    return None
