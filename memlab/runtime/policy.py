"""Decides whether something may be written, and knows what kind of process this is."""

from collections.abc import Callable
from enum import Enum, IntEnum, auto

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.settings import Settings


class Runtime(Enum):
    LIBRARY = auto()  # somebody's Python program
    SERVER = auto()  # `memlab serve`, a host's child
    ONE_SHOT = auto()  # `memlab hook`, which ends after one hook
    TERMINAL = auto()  # a command that a person waits for
    CONSOLE = auto()  # `memlab console`

    @property
    def in_host(self) -> bool:
        """Whether a host is waiting for each answer."""
        return self in (Runtime.SERVER, Runtime.ONE_SHOT)

    @property
    def owns_all(self) -> bool:
        """Whether the caller is the user, who may reach every conversation."""
        return self in (Runtime.TERMINAL, Runtime.CONSOLE)

    @property
    def short_lived(self) -> bool:
        """Whether the process ends with this call, so that no work can be left for later."""
        return self in (Runtime.ONE_SHOT, Runtime.TERMINAL)


class Write(IntEnum):
    """The kinds of write. Whatever forbids one kind also forbids those below it."""

    CONTROL = auto()  # config.toml, forgetting, deleting, repairs. Forbidden in a run with MEMLAB=off or no-store
    STATE = auto()  # a conversation's settings, pins, receipts, indexes, exports. Also forbidden while a project is off
    CONTENT = auto()  # records, notes and rules. Forbidden whenever memory is off


class Policy:
    def __init__(self, runtime: Runtime, settings: Callable[[], Settings]) -> None:
        self.runtime = runtime
        self._settings = settings

    def allows(self, write: Write) -> bool:
        return self._refusal(write) is None

    def require(self, write: Write) -> None:
        """Raise a MemlabError that names the switch in the way, if there is one."""
        refusal = self._refusal(write)
        if refusal:
            raise refusal

    def _refusal(self, write: Write) -> MemlabError | None:
        settings = self._settings()
        if settings.run_switch:
            message = tr("Nothing is written in a run with {switch}.", switch=settings.run_switch)
            return MemlabError("not_storing", message)
        if write >= Write.STATE and settings.project_off:
            return MemlabError("project_off", tr("Memory is off for this whole project. `project on` turns it on."))
        if write >= Write.CONTENT and settings.held:
            return MemlabError("bad_settings_file", " ".join(settings.problems))
        if write >= Write.CONTENT and not settings.enabled:
            return MemlabError("off", tr("Memory is off here, so nothing was saved."))
        return None
