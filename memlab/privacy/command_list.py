"""Lists the `forget` commands. Their code is imported when one is run."""

from memlab.i18n import translatable
from memlab.privacy import reserve
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, late
from memlab.types import CommandResult


def _command(name: str, function: str, help: str, args: str = "", confirm: str = "") -> Command:
    def run_with_room(conversation: Conversation, rest: str) -> CommandResult:
        with reserve.released(conversation.home):
            result: CommandResult = late(f"privacy.{function}")(conversation, rest)
        return result

    return Command(name, run_with_room, help, args, "Your data", changes=True, confirm=confirm)


COMMANDS = [
    _command(
        "forget preview",
        "preview:preview",
        translatable(
            "List what would be forgotten. Only a terminal shows its text, and takes --all to search everything."
        ),
        "<ids or words>",
    ),
    _command("forget apply", "commands:apply", translatable("Hide exactly what was previewed.")),
    _command(
        "forget undo", "commands:undo", translatable("Bring back what was last hidden, or these records."), "[ids|all]"
    ),
    Command(
        "forget status",
        late("privacy.commands:status"),
        translatable("List what is hidden or purged."),
        group="Your data",
    ),
    _command(
        "forget purge",
        "commands:erase",
        translatable("Erase these records and notes, or all hidden ones, from every file, and check."),
        "<ids|all>",
        confirm=translatable("Erase these records for good? This cannot be undone."),
    ),
]
