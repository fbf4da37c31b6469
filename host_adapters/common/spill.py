"""For hosts that show the model only the ends of a long tool result, and keep the whole in a file."""

import re
from collections.abc import Container
from itertools import groupby
from pathlib import Path

_BY_CHANCE = 20  # so many different lines in a row may only happen to be among those shown


def unseen(whole: str, shown: Container[str]) -> str:
    """Return the text less what was shown of it: its first and last lines, and any long stretch between them."""
    runs = [(seen, list(run)) for seen, run in groupby(whole.split("\n"), lambda line: not line or line in shown)]
    lines: list[str] = []
    for number, (seen, run) in enumerate(runs):
        if seen and number in (0, len(runs) - 1):
            continue
        if seen and len(set(run)) > _BY_CHANCE:
            lines.append("[...]")
        else:
            lines += run
    return "\n".join(lines)


def spilled(result: str, notice: re.Pattern[str]) -> str | None:
    """Read the file that the result's opening notice names, if it is still there.

    Any tool can print such a notice, so the pattern's group must match only the names that the host gives these files.
    """
    found = notice.match(result[:2000])
    if not found:
        return None
    path = Path(found[1])
    if path.is_symlink() or not path.is_file():
        return None
    return path.read_text("utf-8", errors="replace")
