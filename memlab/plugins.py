"""Loads the built-in parts and other people's plugins, and joins the parts that have no hooks of their own."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pluggy

import memlab.hookspecs as hookspecs
from memlab.redact import redact
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.runtime.home import Home

BUILT_IN = [
    "memlab.commands.plugin",
    "memlab.context.inject",
    "memlab.context.plugin",
    "memlab.freshness.plugin",
    "memlab.privacy.plugin",
    "memlab.transfer.plugin",
    "memlab.notes.plugin",
    "memlab.sharing.plugin",
    "memlab.sharing.switches",
    "memlab.history.plugin",
    "memlab.semantic.plugin",
    "memlab.sync.plugin",
    "memlab.library.plugin",
    "memlab.code.plugin",
]
_ENTRY = re.compile(r"^([^#;=\n]+?) *= *([\w.:]+)", re.MULTILINE)
INDEX_DELAY = 1.0  # seconds: a commit costs about the same for one record as for a hundred


def plugin_manager() -> pluggy.PluginManager:
    plugins = pluggy.PluginManager("memlab")
    plugins.add_hookspecs(hookspecs)
    for module in (sys.modules[__name__], *map(import_module, BUILT_IN)):
        plugins.register(module)
    return plugins


def load_plugins(home: Home, given: Iterable[object]) -> None:
    """An installed plugin that cannot be loaded is a counted fault; one given by the caller raises."""
    for name, target in _entry_points().items():
        with home.faults.guard(f"plugin {name}"):
            home.plugins.register(resolve_name(target), name)
    for plugin in given:
        if not home.plugins.is_registered(plugin):
            home.plugins.register(plugin)


def _entry_points() -> dict[str, str]:
    """The group `memlab`. Importing importlib.metadata to read it would take a sixth of a one-shot hook's time."""
    found: dict[str, str] = {}
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):  # noqa: PTH208
                if name.endswith((".dist-info", ".egg-info")):
                    with suppress(OSError):
                        declared = Path(folder, name, "entry_points.txt").read_text(encoding="utf-8")
                        group = f"\n{declared}".partition("\n[memlab]")[2].partition("\n[")[0]
                        found = dict(_ENTRY.findall(group)) | found
    return found


@hookimpl(trylast=True)
def memlab_redactor() -> Callable[[str], str]:
    return redact


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    conversation.later("index", _index, INDEX_DELAY)


def _index(conversation: Conversation) -> None:
    from memlab.index.upkeep import catch_up

    catch_up(conversation)
