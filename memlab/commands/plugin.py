"""The built-in commands and tools, imported only when one is asked for."""

from importlib import import_module

from memlab.runtime.extensions import Command, Tool, hookimpl

# Each has a list COMMANDS. This is their order in `help`.
MODULES = [
    "commands.status",
    "finding.commands",
    "commands.reading",
    "commands.switches",
    "commands.help",
    "notes.command_list",
    "sharing.commands",
    "sync.commands",
    "library.commands",
    "privacy.command_list",
    "transfer.commands",
    "freshness.commands",
    "context.commands",
    "context.pin_commands",
    "commands.configuring",
    "semantic.commands",
]


@hookimpl
def memlab_commands() -> list[Command]:
    return [command for name in MODULES for command in import_module(f"memlab.{name}").COMMANDS]


@hookimpl
def memlab_tools() -> list[Tool]:
    return list(import_module("memlab.finding.commands").TOOLS)
