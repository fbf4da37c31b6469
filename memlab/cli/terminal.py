"""Printing to and asking at a terminal."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import click

from memlab.errors import MemlabError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def use_utf8_in_pipes() -> None:
    """Windows gives a pipe or a file a code page such as cp1252, which has neither Chinese nor a packet's marks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def say(text: str, *, error: bool = False) -> None:
    """Recorded text stays text: it cannot steer the terminal, nor fail on one that lacks a character."""
    stream = sys.stderr if error else sys.stdout
    safe = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))
    click.echo(safe.encode(stream.encoding or "utf-8", "backslashreplace").decode(stream.encoding or "utf-8"), stream)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise MemlabError("needs_confirmation", f"{question} Run it at a terminal, or add --yes.")
    if not click.confirm(question):
        raise MemlabError("declined", "Nothing was changed.")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). The bar appears at its first call, which most commands never make."""
    with ExitStack() as stack:

        @cache
        def bar() -> Callable[[int, int], None]:
            from rich.console import Console
            from rich.progress import Progress

            progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = progress.add_task(title)
            return lambda done, total: progress.update(task, completed=done, total=total)

        yield lambda done, total: bar()(done, total)
