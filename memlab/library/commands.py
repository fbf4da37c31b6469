"""Lists the `library` commands. Their code is imported when one is run."""

from functools import partial

from memlab.i18n import translatable
from memlab.runtime.extensions import Command, late

_command = partial(Command, group=translatable("Library"), standalone=True, changes=True)
COMMANDS = [
    _command(
        "library",
        late("library.managing:show"),
        translatable("List the books, and the files that could not be read."),
        "[--all]",
        changes=False,
    ),
    _command(
        "library add",
        late("library.managing:add"),
        translatable("Add a file or a folder as a book for this project; with --global, for all of them."),
        "<path>",
    ),
    _command(
        "library remove", late("library.managing:remove"), translatable("Stop using a book. Its files stay."), "<name>"
    ),
    _command("library restore", late("library.managing:restore"), translatable("Bring back a removed book."), "<name>"),
    _command(
        "library purge",
        late("library.managing:purge"),
        translatable("Erase what memlab keeps of a removed book."),
        "<name>",
        confirm=translatable("Erase what memlab keeps of this book? Its own files stay."),
    ),
]
