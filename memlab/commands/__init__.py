"""The built-in commands and tools, imported only when one is asked for."""

from importlib import import_module

from memlab.core.extensions import Command, Tool, hookimpl

# Each has a list COMMANDS, and perhaps TOOLS. This is their order in `help`.
MODULES = [
    "status",
    "reading",
    "switches",
    "help",
    "notes",
    "inbox",
    "sharing",
    "forgetting",
    "copying",
    "files",
    "archiving",
    "pins",
    "configuring",
    "t2",
]


@hookimpl
def memlab_commands() -> list[Command]:
    return [command for name in MODULES for command in import_module(f"{__name__}.{name}").COMMANDS]


@hookimpl
def memlab_tools() -> list[Tool]:
    return [tool for name in MODULES for tool in getattr(import_module(f"{__name__}.{name}"), "TOOLS", ())]
