"""Writes commands.md and settings.md from the command table and the settings schema: python docs/generate.py"""

import tempfile
from pathlib import Path

from memlab import SETTINGS, Lab
from memlab.cli import cli
from memlab.commands import table
from memlab.commands.help import grouped
from memlab.wording import shown

MARK = "<!-- The rest of this page is written by docs/generate.py. -->"


def rows(heading, lines):
    cells = [[cell.replace("|", "\\|") for cell in line] for line in (heading, ["---"] * len(heading), *lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands():
    with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
        groups = grouped(table.commands(lab.home).values())
    parts = [
        f"## {group}\n\n{rows(['command', 'what it does'], [[f'`{one.usage}`', one.help] for one in listed])}"
        for group, listed in groups.items()
    ]
    programs = [[f"`memlab {name}`", one.get_short_help_str(200)] for name, one in sorted(cli.commands.items())]
    return "\n\n".join([*parts, f"## At a terminal only\n\n{rows(['command', 'what it does'], programs)}"])


def settings():
    lines = [
        [f"`{key}`", f"`{shown(one.default)}`", one.allowed, ", ".join(one.scopes), one.help]
        for key, one in SETTINGS.items()
    ]
    return f"## Keys\n\n{rows(['key', 'default', 'values', 'set for', 'meaning'], lines)}"


def pages():
    for make in (commands, settings):
        path = Path(__file__).with_name(f"{make.__name__}.md")
        yield path, f"{path.read_text(encoding='utf-8').partition(MARK)[0]}{MARK}\n\n{make()}\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8", newline="\n")
