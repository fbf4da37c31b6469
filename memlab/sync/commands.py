"""Lists the `sync` commands. Their code, and the libraries of the extra `sync`, are imported when one is run."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, late


def _late(name: str) -> Callable[[Conversation, str], Any]:
    def run(conversation: Conversation, rest: str) -> Any:
        if not (find_spec("obstore") and find_spec("pyrage")):
            message = tr("Sync needs the extra `sync`: install memlab again as memlab[sync].")
            raise MemlabError("not_installed", message)
        return late(f"sync.{name}")(conversation, rest)

    return run


_command = partial(Command, group=translatable("Sync"), standalone=True, changes=True)
COMMANDS = [
    _command("sync", _late("syncing:sync_now"), translatable("Send what is new, and fetch what others have sent.")),
    _command(
        "sync setup",
        _late("setting_up:set_up"),
        translatable("Name a bucket or folder, and a key file, which is made if missing. Also --author and --machine."),
        "<url> --key-file <path>",
    ),
    _command(
        "sync on",
        _late("switching:turn_on"),
        translatable("Show what this project would send, and then sync it."),
        "[name]",
        ask=_late("switching:question"),
    ),
    _command("sync off", _late("switching:turn_off"), translatable("Stop syncing this project.")),
    _command(
        "sync status",
        _late("syncing:status"),
        translatable("Show what is waiting, what failed, and who has not confirmed forgetting."),
        changes=False,
    ),
    _command("sync invite", _late("setting_up:invite"), translatable("Write a key file for another person."), "<path>"),
]
