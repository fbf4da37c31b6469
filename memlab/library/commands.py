"""Lists the `library` commands. Their code is imported when one is run."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from memlab.i18n import translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult


def _late(name: str) -> Callable[[Conversation, str], CommandResult]:
    return lambda conversation, rest: resolve_name(f"memlab.library.managing:{name}")(conversation, rest)


_command = partial(Command, group=translatable("Library"), standalone=True, changes=True)
COMMANDS = [
    _command(
        "library",
        _late("show"),
        translatable("List the books, and the files that could not be read."),
        "[--all]",
        changes=False,
    ),
    _command(
        "library add",
        _late("add"),
        translatable("Add a file or a folder as a book for this project; with --global, for all of them."),
        "<path>",
    ),
    _command("library remove", _late("remove"), translatable("Stop using a book. Its files stay."), "<name>"),
    _command("library restore", _late("restore"), translatable("Bring back a removed book."), "<name>"),
    _command(
        "library purge",
        _late("purge"),
        translatable("Erase what memlab keeps of a removed book."),
        "<name>",
        confirm=translatable("Erase what memlab keeps of this book? Its own files stay."),
    ),
]
