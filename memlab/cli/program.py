"""Defines `memlab` itself, and the two commands that hosts run."""

import os
import sys
from collections import UserDict
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import click

from memlab import i18n
from memlab.cli.conversation import TableGroup
from memlab.cli.terminal import use_utf8_in_pipes
from memlab.lab import Lab
from memlab.runtime.config import Config
from memlab.runtime.home import default_path
from memlab.runtime.policy import Runtime


class _Programs(UserDict[str, Any]):
    """The commands that work only at a terminal. Each is given by its place, and imported when click asks for it."""

    prepare: Callable[[click.Command], None] | None = None

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], str):
            self.data[name] = resolve_name(f"memlab.cli.{self.data[name]}")
            if self.prepare:
                self.prepare(self.data[name])
        return self.data[name]


_PROGRAMS = _Programs(
    {
        "assign": "importing:assign",
        "console": "console:console",
        "demo": "demo:demo",
        "doctor": "doctor:doctor",
        "import": "importing:import_",
        "install": "install:install",
        "prune": "sessions:prune",
        "sessions": "sessions:sessions",
        "uninstall": "uninstall:uninstall",
    }
)


@click.group(
    cls=TableGroup,
    commands=_PROGRAMS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="memlab")
def cli() -> None:
    """Memory for coding agents. Begin with `memlab demo` or `memlab install`.

    Every /memory-lab command works here too, such as `memlab status`, `memlab recall WORDS` and `memlab remember TEXT`.
    `memlab help` lists them.

    For completion in bash, add this to ~/.bashrc, and likewise for zsh:

    eval "$(_MEMLAB_COMPLETE=bash_source memlab)"
    """


@cli.command()
@click.option("--host", default="mcp", help="Whose hooks to answer. Without it: search and read for any MCP client.")
@click.option("--home", help="The data folder, unless MEMLAB_HOME is set.")
@click.option("--session", help="Without a host: the conversation to serve.")
@click.option("--bank", help="Without a host: the shared project to serve.")
def serve(host: str, home: str | None, **options: str | None) -> None:
    """For hosts: run the MCP server."""
    from memlab.server import client
    from memlab.server.mcp import serve

    greeting = client.greeting(home)  # before an adapter can change the environment
    adapter = Lab(os.environ.get("MEMLAB_HOME") or home, runtime=Runtime.SERVER).host(host)
    adapter.configure({name: value for name, value in options.items() if value})
    serve(adapter, greeting)


@cli.command()
@click.argument("host")
def hook(host: str) -> None:
    """For hosts: answer one hook, from stdin to stdout."""
    from memlab.server.oneshot import hook_once

    hook_once(None, host, sys.stdin.buffer.read())


def main() -> None:
    use_utf8_in_pipes()
    click.UsageError.exit_code = 1  # like every other failure
    with Config(default_path().expanduser() / "config.toml").users_language():
        if i18n.current() != "en":
            from memlab.cli import translating

            translating.translate_click()
            for command in (cli, serve, hook):
                translating.translate_help(command, deep=False)
            _PROGRAMS.prepare = translating.translate_help
        # Or click would put files' names and variables' values in place of `*.py` and `%PATH%` in the text of a note.
        cli(prog_name="memlab", windows_expand_args=False)
