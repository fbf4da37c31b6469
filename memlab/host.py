"""What a host adapter implements."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from memlab.base_lab import BaseLab
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime import host_calls, pauses
from memlab.runtime.policy import Runtime, Write
from memlab.session import Session
from memlab.types import Budget, Check

HOOK_CLIENT = Path(__file__).with_name("server") / "client.py"


class Imported(NamedTuple):
    """What became of one conversation in a transcript."""

    session: str
    stored: int
    unreadable: int  # lines
    lost: int = 0
    skipped: Mapping[str, int] = {}  # how many messages were left out, by a `translatable` name for their kind


class Host(ABC):
    """One instance serves all the conversations of a process, and its methods may run on several threads at once."""

    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str] = ""  # its command, which `install` and `doctor` ask for `--version`
    oldest_version: ClassVar[str] = ""  # in which the adapter works, as numbers with dots
    archives: ClassVar[bool] = False  # whether it applies `Step.replacements`
    keeps_receipts: ClassVar[bool] = True  # whether its receipts stay in a conversation once memlab is gone
    starts_hook_processes: ClassVar[bool] = False  # whether its hooks run HOOK_CLIENT, for which its server listens
    budget: ClassVar[Budget] = Budget()
    tool_meta: ClassVar[Mapping[str, Any]] = {}  # `_meta` for each listed tool

    def __init__(self, lab: BaseLab) -> None:
        self.lab = lab
        # A server lists its tools once, so a later `tools on` does not give them to this run.
        self._lists_no_tools = lab.runtime is Runtime.SERVER and not lab.settings.tools

    def configure(self, options: Mapping[str, str]) -> None:
        """Take the further options of `memlab serve`, before it starts."""
        if options:
            message = tr(
                "{host} names its own conversations, and takes no --{option}.", host=self.title, option=min(options)
            )
            raise MemlabError("usage", message)

    def session(self, id: str, workspace: str | None = None, form: Mapping[str, Any] | None = None) -> Session:
        session = self.lab.session(id, workspace, host=self.name, form=form)
        manifest = session.conversation.manifest
        manifest.describe(archives=self.archives_in(manifest))
        session.conversation.budget = self.budget
        if self._lists_no_tools:
            session.set_run_tools(False)
        host_calls.serve(session.conversation)
        return session

    def archives_in(self, facts: Mapping[str, Any]) -> bool:
        """Whether it can archive in the conversation that has these `Session.facts`."""
        return self.archives

    @property
    def has_background(self) -> bool:
        """Whether `later` returns before its job has run."""
        return self.lab.home.background.enabled

    def report(self, where: str, error: Exception) -> None:
        """Count a failure that belongs to no conversation, for `status` and `doctor` to show."""
        self.lab.home.faults.record(where, error)

    def later(self, session: Session, name: str, job: Callable[[], object]) -> None:
        """Run a long job off the hook's path. A process that ends with this hook runs it at once."""
        if self.has_background:
            session.conversation.later(name, lambda _: job())
        else:
            job()

    def form_saved(self, form: Mapping[str, Any]) -> None:
        """Note a change of the host's settings form. Each `off` there overrides every `on` that was said before it."""
        home = self.lab.home
        if home.policy.allows(Write.CONTROL):
            pauses.set_paused(home, pauses.form_scope(self.name), form.get("enabled") is False, time.time())

    @abstractmethod
    def hook(self, payload: Mapping[str, Any]) -> str:
        """Answer one hook in the host's own format. If it raises or is late, the host gets `fallback_answer`."""

    def fallback_answer(self, payload: Mapping[str, Any]) -> str:
        """Return what the host gets if `hook` gives nothing in time. A command must still be kept from the model."""
        return ""

    def lists_hook(self, client: str, version: str) -> bool:
        """Whether `memlab serve` lists `hook` as a tool for apps. The MCP client must hide those from the model."""
        return False

    def language(self, payload: Mapping[str, Any]) -> str | None:
        """Name the language that the host shows its user, as a tag or by its name. None leaves it to the locale."""
        return None

    def offers(self, tool: str) -> bool:
        """Whether `memlab serve` lists and answers this tool."""
        return True

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        """Find the conversation that a tool was called in. Only the host can say; the model's arguments cannot."""
        raise MemlabError("unbound", "memlab cannot tell which conversation this call belongs to, so it is refused.")

    def resume_command(self, facts: Mapping[str, Any]) -> list[str] | None:
        """Return the program and arguments that resume a conversation in its workspace, given its `Session.facts`."""
        return None

    def present(self) -> bool:
        """Whether the user seems to have this host."""
        return False

    def install(self) -> list[str]:
        """Idempotent. Returns lines for the user: what was done, and anything they must still do in the host."""
        raise MemlabError("not_installable", tr("There is nothing to install for {host}.", host=self.title))

    def uninstall(self) -> list[str]:
        """Removes only what `install` added. Returns lines for the user."""
        return []

    def doctor(self) -> list[Check]:
        """Check the installed chain. Empty if memlab is not installed in this host."""
        return []

    def transcripts(self) -> list[Path]:
        """List the folders where this host keeps its transcripts."""
        return []

    def installed_file(self) -> Path | None:
        """Name a file that each `install` writes. By its time, `doctor` knows since when the host should call."""
        return None

    def last_used(self) -> float | None:
        """Return when the host last wrote to a transcript. `doctor` compares that with its last call."""
        times = []
        for folder in self.transcripts():
            for path in folder.rglob("*.json*"):
                with suppress(OSError):
                    times.append(path.stat().st_mtime)
        return max(times, default=None)

    def import_transcript(self, path: Path) -> Imported | list[Imported] | None:
        """Read one file into its conversation, from where the last time stopped. None if it is not this host's.

        A file that holds many conversations, such as a database, gives a list.
        """
        return None
