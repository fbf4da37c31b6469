"""Compares what a tool showed of a file with the file's text."""

import re
from typing import Literal

Match = Literal["whole", "part", "differs", "unknown"]

_NUMBERED = re.compile(r"^ *(\d{1,9})(?:\t|→|: |\| |[:|]?$)(.*)", re.MULTILINE)
_PREAMBLE = re.compile(r"^(?:Output: ?|--- FILE CONTENT.*|<content>|<file>)\n?", re.MULTILINE)
_EPILOGUE = re.compile(r"^(?:<system-reminder>|</content>|</file>|Process Group PGID: )", re.MULTILINE)
_INEXACT = re.compile(r"\[REDACTED\]|truncated|\[memlab: |^File unchanged since", re.IGNORECASE)


def compare(shown: str, text: str) -> Match:
    """Whether the lines shown are all the lines of the text, some of them, or not in it."""
    now = _lines(text)
    if _lines(shown) == now:
        return "whole"
    seen = _lines(_body(shown, text))
    if seen == now:
        return "whole"
    exact = [line.strip() for line in seen if not _INEXACT.search(line)]
    if not exact:
        return "unknown"
    rest = (line.strip() for line in now)
    if all(line in rest for line in exact):
        return "part"
    return "differs"


def _lines(text: str) -> list[str]:
    return [kept for line in text.removeprefix("\ufeff").split("\n") if (kept := line.rstrip())]


def _body(shown: str, text: str) -> str:
    """Without the line numbers and the frame that hosts add."""
    shown = shown.replace("\r\n", "\n")
    if (preamble := _PREAMBLE.search(shown, 0, 600)) and preamble[0].strip() not in text:
        shown = shown[preamble.end() :]
    if (epilogue := _EPILOGUE.search(shown)) and epilogue[0] not in text:
        shown = shown[: epilogue.start()]
    numbered = _NUMBERED.findall(shown)
    own_numbers = (first := _NUMBERED.search(shown)) and first[2] and f"\n{first[0]}" in f"\n{text}"
    if numbered and not own_numbers and 2 * len(numbered) >= len(_lines(shown)):
        return "\n".join(line for _, line in numbered)
    return shown
