"""Loads the built-in parts and other people's plugins, and joins the parts that have no hooks of their own."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.metadata import entry_points

import pluggy

from memlab import hookspecs
from memlab.core.conversation import Conversation
from memlab.core.extensions import hookimpl
from memlab.core.home import Home
from memlab.redact import redact

BUILT_IN = [
    "memlab.commands",
    "memlab.step.inject",
    "memlab.archive",
    "memlab.freshness",
    "memlab.transfer",
    "memlab.bank",
    "memlab.t2",
]
BUILT_IN = [name for name in BUILT_IN if __import__("importlib.util").util.find_spec(name)]  # TEMPORARY
INDEX_DELAY = 1.0  # seconds: a commit costs about the same for one record as for a hundred


def manager() -> pluggy.PluginManager:
    plugins = pluggy.PluginManager("memlab")
    plugins.add_hookspecs(hookspecs)
    for module in (sys.modules[__name__], *map(import_module, BUILT_IN)):
        plugins.register(module)
    return plugins


def load(home: Home, given: Iterable[object]) -> None:
    """An installed plugin that cannot be loaded is a counted fault; one given by the caller raises."""
    for entry in entry_points(group="memlab"):
        with home.faults.guard(f"plugin {entry.name}"):
            home.plugins.register(entry.load(), entry.name)
    for plugin in given:
        if not home.plugins.is_registered(plugin):
            home.plugins.register(plugin)


@hookimpl(trylast=True)
def memlab_redactor() -> Callable[[str], str]:
    return redact


@hookimpl
def memlab_stored(conversation: Conversation) -> None:
    conversation.later("index", _index, INDEX_DELAY)


def _index(conversation: Conversation) -> None:
    from memlab.index import catch_up

    catch_up(conversation)
