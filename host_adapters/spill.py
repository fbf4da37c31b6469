"""For hosts that show the model only the ends of a long tool result, and keep the whole in a file."""

from collections.abc import Container


def unseen(whole: str, shown: Container[str]) -> str:
    """The text less its first and last lines, as far as they are among those shown."""
    lines = whole.split("\n")
    new = [number for number, line in enumerate(lines) if line and line not in shown]
    return "\n".join(lines[new[0] : new[-1] + 1]) if new else ""
