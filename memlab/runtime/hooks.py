"""Calls the plugins. One that fails is counted, and the others still run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import pluggy

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.faults import Fault, Faults


class Outcome(NamedTuple):
    """What the plugins made of one call."""

    results: list[Any]  # those that are not None, in pluggy's order: the plugin registered last comes first
    failures: list[Fault]

    def require_success(self) -> None:
        """Raise if a plugin failed. For hooks such as forgetting, where part of the job is not enough."""
        for fault in self.failures:
            message = tr(
                "Not finished: {where} failed. {cause} Run the command again.", where=fault.where, cause=fault.text
            )
            raise MemlabError("incomplete", message)


_collected: ContextVar[list[Fault] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting_failures() -> Iterator[list[Fault]]:
    """Gather the failures of every call within the block, for a caller that is far above those calls."""
    failures: list[Fault] = []
    token = _collected.set(failures)
    try:
        yield failures
    finally:
        _collected.reset(token)


class Hooks:
    def __init__(self, plugins: pluggy.PluginManager, faults: Faults, **given: object) -> None:
        """`given` are the arguments that every call gets, such as the conversation."""
        self._plugins = plugins
        self._faults = faults
        self._given = given

    def call(self, hook: str, **arguments: Any) -> Outcome:
        return self._call(hook, arguments, collect=False)

    def collect(self, hook: str, kind: type, **arguments: Any) -> Outcome:
        """Call a hook whose plugins each return several things of one kind, and list them all, built-in ones first."""
        return self._call(hook, arguments, collect=kind)

    def _call(self, hook: str, arguments: Mapping[str, Any], collect: Any) -> Outcome:
        arguments = {**self._given, **arguments}
        plugins = getattr(self._plugins.hook, hook).get_hookimpls()
        outcome = Outcome([], [])
        for plugin in plugins if collect else reversed(plugins):
            try:
                result = plugin.function(*(arguments[name] for name in plugin.argnames))
                if result is not None:
                    outcome.results.extend(_listed(result, collect) if collect else [result])
            except Exception as error:  # noqa: BLE001
                where = f"{hook.removeprefix('memlab_')} ({plugin.plugin_name})"
                outcome.failures.append(self._faults.record(where, error))
        collected = _collected.get()
        if collected is not None:
            collected += outcome.failures
        return outcome


def _listed(result: Any, kind: type) -> list[Any]:
    """Read a plugin's answer to its end here, where a failure is still that plugin's. A mapping gives its items."""
    things = list(result.items() if isinstance(result, Mapping) else result)
    for thing in things:
        if not isinstance(thing, kind):
            raise TypeError(f"expected {kind.__name__} values, not {type(thing).__name__}")
    return things
