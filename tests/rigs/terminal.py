"""Drives a host's terminal UI through a tmux server of its own."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def wait_until(condition, describe=lambda: "", timeout=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s\n{describe()}"
        time.sleep(0.1)
    return value


class Terminal:
    """Runs `command` with `env` as its whole environment. Use it in a `with` block."""

    def __init__(self, command, *, env, cwd, columns=160, rows=60):
        tmux = shutil.which("tmux") or pytest.skip("tmux is not on PATH, and is needed to drive a terminal UI")
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))  # a socket's path must be short; tmp_path is not
        self._command = [tmux, "-u", "-f", os.devnull, "-S", str(self._folder / "socket")]
        self._env = env
        clean = ["env", "-i", "TERM=xterm-256color", *(f"{name}={value}" for name, value in env.items())]
        size = ["-x", str(columns), "-y", str(rows)]
        keep_last_screen = ["set-option", "-g", "remain-on-exit", "on", ";"]
        self._tmux(*keep_last_screen, "new-session", "-d", *size, "-c", str(cwd), *clean, *map(str, command))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._tmux("kill-server")
        shutil.rmtree(self._folder)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    @property
    def exited(self):
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def press(self, *keys):
        """Send keys by their tmux names: Enter, Escape, C-c."""
        self._tmux("send-keys", *keys)

    def submit(self, line):
        """Type a line and press Enter once the UI shows it: sent together, the two would count as a paste."""
        tail = line[-20:]
        before = self.screen
        self._tmux("send-keys", "-l", "--", line)
        wait_until(lambda: (now := self.screen) != before and tail in now, lambda: self.screen)
        for _ in range(3):  # a UI that is busy, or still completing the line, drops the key
            typed = self._screen_at_rest()
            self.press("Enter")
            if self._changes_from(typed, seconds=5):
                return

    def wait_for(self, text, timeout=60):
        """Return the screen once it shows `text`."""
        return wait_until(lambda: text in (now := self.screen) and now, lambda: f"for {text!r}\n{self.screen}", timeout)

    def _screen_at_rest(self):
        """Return the screen once it has stood still for a moment, or after a while if something on it spins."""
        for _ in range(10):
            screen = self.screen
            if not self._changes_from(screen, seconds=0.4):
                break
        return screen

    def _changes_from(self, screen, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.1)
            if self.screen != screen:
                return True
        return False

    def _tmux(self, *arguments):
        command = [*self._command, *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, encoding="utf-8", check=True).stdout
