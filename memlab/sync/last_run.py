"""Defines how a sync fails, and keeps the time and the failures of the last one for `status`."""

import json
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import in_english
from memlab.runtime.home import SYNC, Home
from memlab.store.files import read_file, replace_file

_FILE = "last-run.json"
_MOST_PROBLEMS = 50


class RemoteError(MemlabError):
    """The remote as a whole cannot be used, so nothing more is tried."""


class Problem(NamedTuple):
    code: str
    message: str


class LastRun(NamedTuple):
    at: float | None = None
    succeeded_at: float | None = None
    problems: tuple[Problem, ...] = ()

    @classmethod
    def read(cls, home: Home) -> "LastRun":
        try:
            at, succeeded_at, problems = json.loads(read_file(home.path / SYNC / _FILE))
            return cls(at, succeeded_at, tuple(map(Problem._make, problems)))
        except (FileNotFoundError, ValueError, TypeError):
            return cls()

    @classmethod
    def note(cls, home: Home, at: float, problems: list[Problem]) -> None:
        succeeded_at = cls.read(home).succeeded_at if problems else at
        kept = [(code, in_english(message)) for code, message in problems[:_MOST_PROBLEMS]]
        replace_file(home.path / SYNC / _FILE, json.dumps([at, succeeded_at, kept]))
