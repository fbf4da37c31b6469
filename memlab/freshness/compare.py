"""Compares what a tool showed of a file with the file's text."""

import re
from typing import Literal

Match = Literal["whole", "part", "differs", "unknown"]

_NUMBER = r" *\d{1,9}(?:\t|→|: |\| )"
_PREFIX = re.compile(rf"\n{_NUMBER}")
_NUMBERED = re.compile(rf"^(?:{_NUMBER}(.*)| *\d{{1,9}}[:|]?$)", re.MULTILINE)
_PREAMBLE = re.compile(r"^(?:Output: ?|--- FILE CONTENT.*|<content>|<file>)\n?", re.MULTILINE)
_EPILOGUE = re.compile(r"^(?:<system-reminder>|</content>|</file>|Process Group PGID: )", re.MULTILINE)
_INEXACT = re.compile(r"\[REDACTED\]|truncated|\[memlab: |^File unchanged since|^Total output lines: ", re.IGNORECASE)


def compare(shown: str, text: str) -> Match:
    """Say whether the lines shown are all the lines of the text, some of them, or not in it."""
    # The usual cases first, since a hook waits: all of the text, or a run of its lines.
    whole = text.strip()
    plain = _PREFIX.sub("\n", f"\n{shown}")
    if whole in (shown.strip(), plain.strip()):
        return "whole"
    if plain.strip() and f"{plain.rstrip()}\n" in f"\n{text}\n":
        return "part"
    seen = _lines(_body(shown, text))
    now = _lines(text)
    if seen == now:
        return "whole"
    present = set(map(str.strip, now))
    exact = [line for line in map(str.strip, seen) if line in present or not _INEXACT.search(line)]
    if not exact:
        return "unknown"
    remaining = map(str.strip, now)  # each `in` consumes it up to the match, so the order counts
    if all(line in remaining for line in exact):
        return "part"
    return "differs"


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.rstrip, text.removeprefix("\ufeff").split("\n"))))


def _body(shown: str, text: str) -> str:
    """Remove the line numbers and the frame that hosts add."""
    shown = shown.replace("\r\n", "\n")
    preamble = _PREAMBLE.search(shown, 0, 600)
    if preamble and preamble[0].strip() not in text:
        shown = shown[preamble.end() :]
    epilogue = _EPILOGUE.search(shown)
    if epilogue and epilogue[0] not in text:
        shown = shown[: epilogue.start()]
    first = _NUMBERED.search(shown)
    if first is None:
        return shown
    if first[1] and f"\n{first[0]}" in f"\n{text}":  # the numbers are the file's own
        return shown
    numbered = _NUMBERED.findall(shown)
    if 2 * len(numbered) < len(_lines(shown)):
        return shown
    return "\n".join(numbered)
