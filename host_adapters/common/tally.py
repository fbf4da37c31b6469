"""Counts what becomes of a log as it is read."""

from dataclasses import dataclass

from memlab import Imported, Ingested


@dataclass
class Tally:
    stored: int = 0
    unreadable: int = 0  # lines
    lost: int = 0

    def add(self, result: Ingested) -> None:
        self.stored += result.stored + result.spooled
        self.lost += result.lost

    def imported(self, session: str) -> Imported:
        return Imported(session, self.stored, self.unreadable, self.lost)
