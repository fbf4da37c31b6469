"""Writes records for people: a tool call as they would type it, and the line of a text that matches a search."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import orjson

from memlab.history.overview import one_line
from memlab.index.passages import readable, without_controls
from memlab.recall import highlights
from memlab.runtime.calls import PATH_KEYS, SHELLS

Span = tuple[int, int]

_LONGEST_CALL = 160  # characters
_PATCHED = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?=\\n|$)", re.MULTILINE)
_ABOUT_KEYS = ("url", "query", "description", "skill", "subject", "prompt")


class Excerpt(NamedTuple):
    before: list[str]
    line: str  # the one that matches best
    after: list[str]
    marks: list[Span]  # the words of the search within `line`

    def narrowed(self, width: int) -> "Excerpt":
        """Cut the line to about this many characters around its marks."""
        if len(self.line) <= width:
            return self
        start = 0
        if self.marks and self.marks[0][0] > width // 3 and self.marks[-1][1] > width:
            start = min(self.marks[0][0] - width // 3, len(self.line) - width)
            start = self.line.find(" ", start, self.marks[0][0]) + 1 or start
        end = start + width
        lead, trail = "…" * (start > 0), "…" * (end < len(self.line))
        shift = len(lead) - start
        marks = [(left + shift, min(right, end) + shift) for left, right in self.marks if start <= left < end]
        return self._replace(line=f"{lead}{self.line[start:end]}{trail}", marks=marks)


def phrase_pattern(words: str, typing: bool = False) -> re.Pattern[str]:
    """Match the words in a row, in any case, also where JSON has escaped what stands between them."""
    parts = [re.escape(word).replace("\\\\", r"\\{1,2}").replace('"', r'\\?"') for word in words.split()]
    pattern = r"(?:\s|\\[nrt])+".join(parts) or "(?!)"
    if re.match("[A-Za-z0-9]", words.lstrip()):
        pattern = rf"(?:(?<![A-Za-z0-9_])|(?<=\\[nt])){pattern}"
    if re.search("[A-Za-z0-9]$", words) and not typing:
        pattern += "(?![A-Za-z0-9_])"
    return re.compile(pattern, re.IGNORECASE)


def excerpt(text: str, words: str, typing: bool = False) -> Excerpt:
    """Find the line that holds the words in a row, or else the most of them."""
    lines = [line.rstrip().replace("\t", "  ") for line in without_controls(text).split("\n") if line.strip()] or [""]
    pattern = phrase_pattern(words, typing)
    marks = [[found.span() for found in pattern.finditer(line)] for line in lines]
    if any(marks):
        at = max(range(len(lines)), key=lambda at: (words in lines[at], bool(marks[at])))
    else:
        marks = _by_line(lines, highlights("\n".join(lines), words, typing))
        at = max(range(len(lines)), key=lambda at: len({lines[at][start:end].lower() for start, end in marks[at]}))
    indent = len(lines[at]) - len(lines[at].lstrip())
    shifted = [(start - indent, end - indent) for start, end in marks[at]]
    return Excerpt(lines[:at], lines[at][indent:], lines[at + 1 :], shifted)


def _by_line(lines: list[str], spans: list[Span]) -> list[list[Span]]:
    """Give each line its own of the spans in their joined text."""
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    found: list[list[Span]] = [[] for _ in lines]
    for start, end in spans:
        at = bisect_right(starts, start) - 1
        found[at].append((start - starts[at], end - starts[at]))
    return found


def call_line(tool: str | None, arguments: str, workspace: str | None = None) -> str:
    """Write a call on one line: `$ git status`, `Edit src/a.py`, `Grep "total" in src`."""
    return one_line(call_text(tool, arguments, workspace, whole=False), _LONGEST_CALL)


def call_text(tool: str | None, arguments: str, workspace: str | None = None, whole: bool = True) -> str:
    """Write a call as `call_line` does, but uncut, and with its other arguments on the lines that follow."""
    given = _parsed(arguments)
    patched = _PATCHED.findall(arguments)
    if patched:
        head = f"{tool} {', '.join(dict.fromkeys(patched))}"
    elif (tool or "").lower() in SHELLS:
        head = f"$ {_command(given)}"
    else:
        head = f"{tool or ''} {_target(given)}".strip()
    rest = [value for value in _texts(given) if whole and value not in head]
    text = "\n".join([head, *rest])
    if workspace:
        return text.replace(f"{workspace}/", "")
    return text


def _parsed(arguments: str) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        given = orjson.loads(arguments)
        if isinstance(given, dict):
            return given
    return {"": readable(arguments, json=arguments.startswith("{"))}


def _command(given: dict[str, Any]) -> str:
    command = given.get("command") or given.get("cmd") or given.get("") or ""
    if not isinstance(command, list):
        return str(command)
    if len(command) == 3 and command[1] in ("-c", "-lc"):
        return str(command[2])
    return " ".join(map(str, command))


def _target(given: dict[str, Any]) -> str:
    path = _first_text(given, *PATH_KEYS)
    pattern = _first_text(given, "pattern")
    if pattern and path:
        return f'"{pattern}" in {path}'
    if pattern:
        return f'"{pattern}"'
    return path or _first_text(given, *_ABOUT_KEYS) or next(_texts(given), "").strip().partition("\n")[0]


def _first_text(given: dict[str, Any], *keys: str) -> str:
    return next((given[key] for key in keys if given.get(key) and isinstance(given[key], str)), "")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and value:
        yield value
