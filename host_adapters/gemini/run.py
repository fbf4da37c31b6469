"""Works out from Gemini CLI's own process what its hooks do not say: how it was started, and with which settings."""

import os
import re
from pathlib import Path

from host_adapters.common.processes import Process

# settings.json may hold comments, so it is searched, not parsed.
_ALLOWS_MEMLAB = re.compile(r'"allowed"\s*:\s*\[[^\]]*memlab')
_MODEL = re.compile(r'"model"\s*:\s*\{[^{}]*?"name"\s*:\s*"([^"]*)"')
_COMMENT = re.compile(r"^\s*//.*|/\*[\s\S]*?\*/", re.MULTILINE)


class Run:
    def __init__(self, process: Process, settings: list[Path]) -> None:
        """`settings` are the files that apply, the one that overrides the others first."""
        self._process = process
        self._settings = settings

    @property
    def is_headless(self) -> bool:
        if self._option("-i", "--prompt-interactive", "--acp", "--experimental-acp") is not None:
            return False
        if self._option("-p", "--prompt") is not None:
            return True
        return "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS")) or self._is_piped()

    @property
    def may_call_tools(self) -> bool:
        """A headless run cannot ask for approval, so it hides each MCP tool that nothing has approved."""
        if not self.is_headless or self._option("-y", "--yolo") is not None:
            return True
        if self._option("--approval-mode") == "yolo":
            return True
        if "memlab" in (self._option("--allowed-mcp-server-names", "--allowed-tools") or ""):
            return True
        return any(map(_ALLOWS_MEMLAB.search, self._settings_texts()))

    @property
    def routes_prompts(self) -> bool:
        """With the model `auto`, which is the default, each prompt first goes to a model that chooses the model."""
        model = self._option("-m", "--model") or os.environ.get("GEMINI_MODEL") or self._model_in_settings()
        return not model or model.startswith(("auto", "$"))

    def _option(self, *names: str) -> str | None:
        """Return what follows the option, or None if it is not given."""
        arguments = [*self._process.arguments, ""]
        for number, argument in enumerate(arguments):
            name, equals, value = argument.partition("=")
            if name in names:
                return value if equals else arguments[number + 1]
        return None

    def _is_piped(self) -> bool:
        """Only Linux shows another process's streams."""
        streams = [Path(f"/proc/{self._process.pid}/fd/{number}") for number in (0, 1)]
        targets = [str(stream.resolve()) for stream in streams if stream.is_symlink()]
        return any(not target.startswith(("/dev/pts/", "/dev/tty")) for target in targets)

    def _model_in_settings(self) -> str | None:
        for text in self._settings_texts():
            found = _MODEL.search(text)
            if found:
                return found[1]
        return None

    def _settings_texts(self) -> list[str]:
        texts = [path.read_text("utf-8", errors="replace") for path in self._settings if path.is_file()]
        return [_COMMENT.sub("", text) for text in texts]
