"""Reads the output that DSH cut from a long tool result and left in a temporary file.

It becomes an event of its own, so that the result reads the same whether or not the file still exists.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from host_adapters.common.spill import unseen

# The shell keeps the end of each stream, and DSH may then cut the middle out of what is left.
_NOTICES = re.compile(
    r"^\[output truncated; full output: (.{1,1000})\]$| Full formatted result stored at: (.{1,1000}?)\. Use read ",
    re.MULTILINE,
)


def unseen_parts(result: str, session_id: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each file that the result names, and its text less what was shown."""
    named = dict.fromkeys(stream or formatted for stream, formatted in _NOTICES.findall(result))
    if not named:
        return
    shown = set(result.splitlines())
    for name in named:
        try:
            path = Path(name).resolve()
            if not _is_spill(path, session_id):
                continue
            whole = path.read_text(encoding="utf-8", errors="replace")
        except (OSError, ValueError):
            continue
        part = unseen(whole, shown)
        if part:
            yield path.name, part
            shown.update(part.split("\n"))


def _is_spill(path: Path, session_id: str) -> bool:
    """Any web page or file can imitate the notice, so only DSH's own places are opened."""
    folder = f"session-{hashlib.sha256(session_id.encode()).hexdigest()[:12]}"
    return (path.match("dsh-subprocess-*/dsh-subprocess-*.log") or path.parent.name == folder) and path.is_file()
