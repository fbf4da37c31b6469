"""Reads a command's options from among its words. The words are a person's text, so no shell rules apply to them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.settings import nearest

_FLAGS = ("--all", "--json")  # the other options take a value
_TOKEN = re.compile(r'(?:--[\w-]+=)?"[^"]*"(?!\S)|\S+')
_OPTION = re.compile(r"(--[^\W\d][\w-]*)(?:=(.*))?", re.DOTALL)
_LONG_TIME = re.compile(r"(?:last|this) \w+|\d+ (?:minute|hour|day|week|month|year)s?(?: ago)?", re.IGNORECASE)


class Given(NamedTuple):
    words: str
    options: dict[str, str]  # by their names without the dashes. A flag's value is empty

    @property
    def page(self) -> int:
        value = self.options.get("page", "1")
        if not re.fullmatch("[1-9][0-9]{0,5}", value):
            raise MemlabError("bad_value", tr("--page takes a number from 1, not {value}.", value=f"{value!r:.40}"))
        return int(value)


def read_line(rest: str, known: Collection[str]) -> Given:
    """Read what was typed after a command's name. Double quotes keep a value, or a text with dashes, together."""
    return _read(_TOKEN.findall(rest), known)


def as_line(arguments: Sequence[str], known: Collection[str]) -> str:
    """Write a terminal's arguments as the line that `read_line` reads in the same way."""
    given = _read(arguments, known)
    parts = []
    for name, value in given.options.items():
        parts.append(f"--{name}")
        if f"--{name}" not in _FLAGS:
            parts.append(f'"{value}"')
    if given.words:
        parts += ["--", given.words]
    return " ".join(parts)


def _read(tokens: Sequence[str], known: Collection[str]) -> Given:
    words: list[str] = []
    options = {}
    waiting = list(tokens)
    while waiting:
        token = waiting.pop(0)
        found = _OPTION.fullmatch(token)
        if token == "--":
            words += waiting
            break
        if found is None:
            words.append(token)
            continue
        name = found[1].lower()
        if name not in (*known, "--json"):
            raise _unknown(found[1], known)
        options[name[2:]] = _value(name, found[2], waiting)
    return Given(" ".join(words), options)


def _value(name: str, attached: str | None, waiting: list[str]) -> str:
    """Take an option's value from what follows it."""
    if name in _FLAGS:
        if attached is not None:
            raise MemlabError("usage", tr("{option} takes no value.", option=name))
        return ""
    value = attached
    if value is None and waiting and not waiting[0].startswith("--"):
        lengths = [length for length in (3, 2) if _LONG_TIME.fullmatch(" ".join(waiting[:length]))]
        length = 1
        if lengths and name in ("--since", "--until"):
            length = lengths[0]
        value = " ".join(waiting[:length])
        del waiting[:length]
    value = (value or "").strip('"')
    if not value:
        raise MemlabError("usage", tr("{option} needs a value.", option=name))
    return value


def _unknown(typed: str, known: Collection[str]) -> MemlabError:
    sentences = [tr("There is no option {typed}.", typed=f"{typed!r:.30}")]
    guess = nearest(typed.lower(), list(known))
    if guess:
        sentences.append(tr("Did you mean {guess}?", guess=guess))
    else:
        sentences.append(tr("The options are {options}.", options=", ".join([*known, "--json"])))
    sentences.append(tr("If it is text, put `--` before it."))
    return MemlabError("usage", " ".join(sentences))
