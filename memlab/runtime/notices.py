"""Lines for the user that wait until the host can show them."""

from memlab.i18n import from_english


class Notices:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._waiting: list[str] = []

    def add(self, line: str) -> None:
        """Each line is shown once in a process, however often it is added."""
        if line not in self._seen:
            self._seen.add(line)
            self._waiting.append(line)

    def take(self) -> str | None:
        lines, self._waiting = self._waiting, []
        return "\n".join(map(from_english, lines)) or None  # the background thread knows no language
