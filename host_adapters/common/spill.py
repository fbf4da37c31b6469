"""For hosts that show the model only the ends of a long tool result, and keep the whole in a file."""

from collections.abc import Container
from itertools import groupby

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
