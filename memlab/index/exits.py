"""Tells from a tool's result whether it failed."""

import re

from memlab.store.record import Record, Source

_EXIT_CODE = r"\[?(?:process |command )?exit(?:ed with)? code:? -?[1-9]\d*\]?"
_EXITS_FIRST = re.compile(rf"(?:(?:chunk id|wall time):.*\n)*{_EXIT_CODE}$", re.IGNORECASE | re.MULTILINE)
_EXITS_LAST = re.compile(
    rf"^{_EXIT_CODE}(?:\n(?:signal|process group|background).*)*\s*\Z", re.IGNORECASE | re.MULTILINE
)
_HEAD, _TAIL = 200, 100  # characters


def has_failed(result: Record, output: str) -> bool:
    """Tell whether a command failed. Some hosts say so only in the first or last line of its output."""
    return bool(result.is_error or _EXITS_FIRST.match(output[:_HEAD]) or _EXITS_LAST.search(output[-_TAIL:]))


def stored_has_failed(store: Source, result: Record) -> bool:
    """Tell the same of a stored result, reading only its two ends."""
    if result.is_error or result.size <= _HEAD + _TAIL:
        return has_failed(result, store.text(result.seq, 0, _HEAD + _TAIL))
    return has_failed(result, f"{store.text(result.seq, 0, _HEAD)}\n{store.text(result.seq, result.size - _TAIL)}")
