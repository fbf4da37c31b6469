"""Joins what one project's sync works with: its link, its ledger and its place on this machine."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.ingest.clean import WITHHELD, redacted, well_formed
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.home import SYNC, Home
from memlab.runtime.manifest import Manifest
from memlab.runtime.policy import Write
from memlab.sync.format import WHOLE, Head, Marks
from memlab.sync.last_run import Problem, RemoteError
from memlab.sync.ledger import Ledger, Log
from memlab.sync.setup import Link, Setup

MACHINE_FILE = "machine.json"  # has this machine's id, for when the ledger is lost
_UNFIT_FOR_A_NAME = re.compile(r"[^\w@.+:/ '-]+")
_LONGEST_NAME = 80


def plain_name(name: str) -> str:
    """Reduce a name to one short line that can stand in a label."""
    return " ".join(_UNFIT_FOR_A_NAME.sub(" ", name).split())[:_LONGEST_NAME]


def utf8(name: str) -> str:
    """Replace what stands for the bytes of a file's name that are not UTF-8."""
    return name.encode(errors="replace").decode()


class Replica:
    def __init__(self, home: Home, setup: Setup, link: Link) -> None:
        self.home = home
        self.setup = setup
        self.link = link
        self.me = setup.member
        self.folder = home.path / SYNC / link.token
        self.ledger = Ledger(self.folder)
        self.problems: list[Problem] = []
        self.counts: Counter[str] = Counter()
        self.unreadable: set[str] = set()  # the names of other machines' objects
        # It stands in for the project's conversations, for their settings and redactors. It is never stored.
        self.place = Conversation(home, f"(sync {link.token})")
        self.place.manifest.describe(workspace=link.workspace or None, project=link.project or None)

    @cached_property
    def logs(self) -> dict[str, Log]:
        return self.ledger.logs()

    @property
    def machine(self) -> str:
        """This machine's id on the remote. It is empty before the first sync."""
        return self.ledger.meta("machine") or ""

    @property
    def has_lost_ledger(self) -> bool:
        return not self.machine and (self.folder / MACHINE_FILE).exists()

    @property
    def others(self) -> list[Log]:
        machine = self.machine
        return [log for log in self.logs.values() if log.machine != machine]

    @property
    def project(self) -> str | None:
        """The project's present name on this machine."""
        project = self.place.project
        return project.name if project else None

    @property
    def exchanges_content(self) -> bool:
        """Whether conversations and notes come and go. Forgetting always does."""
        return self.link.on and self.place.policy.allows(Write.CONTENT)

    def own_marks(self, key: str) -> dict[str, int]:
        return self.ledger.marks(self.me, key)

    def held(self, key: str, marks: Marks) -> set[str]:
        """Return the items of a conversation or note that this person's packs hold under these marks."""
        refs: set[str] = set()
        for holding in self.ledger.holdings(key):
            if self.logs[holding.machine].trusted and holding.marks[WHOLE] >= marks.get(WHOLE, 0):
                refs.update(ref for ref, mark in holding.marks.items() if mark >= marks.get(ref, 0))
        return refs

    def describe_copy(self, manifest: Manifest, sender: Head, key: str) -> None:
        """Give a conversation that has arrived this machine's own folder and project, and at first its sender."""
        manifest.describe(workspace=self.link.workspace, project=self.project, archives=False)
        if not manifest.saved:
            synced_as = [self.link.token, sender["member"], key]
            manifest.describe(synced_as=synced_as, machine=sender["machine"], author=sender["author"])

    def redacted(self, text: str) -> str:
        return require_redacted(redacted(self.place, well_formed(text)))

    def report(self, error: Exception, machine: str = "") -> None:
        failure = explain(error)
        message = str(failure)
        if machine:
            message = tr("From {machine}: {problem}", machine=machine, problem=message)
        self.problems.append(Problem(failure.code, message))

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Report a failure that concerns one conversation or note, and go on. The next sync tries it again."""
        try:
            yield
        except RemoteError:
            raise
        except Exception as error:  # noqa: BLE001
            if not isinstance(error, MemlabError | sqlite3.Error | OSError):
                self.home.faults.record("sync", error)
            self.report(error)

    def start_again(self) -> None:
        """Drop what was read from a ledger that has been deleted since, and what failed for it."""
        vars(self).pop("logs", None)
        self.problems.clear()
        self.unreadable.clear()

    def close(self) -> None:
        self.ledger.db.close()
        self.place.close()


def require_redacted(text: str) -> str:
    """Raise if a redactor has failed, so that the text waits, and no placeholder takes its place for good."""
    if text == WITHHELD:
        raise MemlabError("redactor_failed", tr("A redactor failed, so a text was neither sent nor stored."))
    return text
