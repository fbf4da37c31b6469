"""Prints to a terminal and asks questions at it."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import click

from memlab.errors import MemlabError
from memlab.i18n import tr

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_RETURN = re.compile(r"\r\n?")


def use_utf8_in_pipes() -> None:
    """Windows gives a pipe or a file a code page such as cp1252, which has neither Chinese nor a packet's marks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def at_terminal() -> bool:
    """Say whether a person can see a question and answer it."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def say(text: str, *, error: bool = False) -> None:
    """Print text with escapes for control characters, and for those that the terminal's encoding lacks."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    escaped = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", _RETURN.sub("\n", text))
    click.echo(escaped.encode(encoding, "backslashreplace").decode(encoding), stream)


def confirm(question: str, yes: bool) -> None:
    """Raise a MemlabError unless the user agrees, now or beforehand with --yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise MemlabError("needs_confirmation", tr("{question} Run it at a terminal, or add --yes.", question=question))
    if not click.confirm(question):
        raise MemlabError("declined", tr("Nothing was changed."))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). The bar appears at its first call, which most commands never make."""
    with ExitStack() as stack:

        @cache
        def start_bar() -> Callable[[int, int], None]:
            from rich.console import Console
            from rich.progress import Progress

            progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = progress.add_task(title)
            return lambda done, total: progress.update(task, completed=done, total=total)

        def report(done: int, total: int) -> None:
            update = start_bar()
            update(done, total)

        yield report
