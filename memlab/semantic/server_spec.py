"""Describes how to start a server and what to send it: the shipped one, or that of the setting `t2_server`."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.settings import Settings, nearest
from memlab.semantic.shipped import models
from memlab.store.files import digest

_FIELD = re.compile(r"\{([a-z_]+)\}")
_OF_PASSAGE = {"id", "text", "record", "start"}
_ALLOWED = {
    "command": {"folder", "shared"},
    "env": {"folder", "shared"},
    "write": {"folder", *_OF_PASSAGE},
    "search": {"folder", "query", "word", "limit", "skip"},
    "delete": {"folder", "id"},
}
_ONE_CORE = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
_EXAMPLE_CALL = '{ tool = "name", arguments = { ... } }'
_REQUIRED = {"write": [{"id"}, {"text"}], "search": [{"query", "word"}], "delete": [{"id"}]}


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]

    def filled(self, values: Mapping[str, Any], items: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return the arguments of one call for all items, if a list takes them, or else of one call for each."""
        if fields(self.arguments, in_lists=False) & _OF_PASSAGE or "word" in fields(self.arguments):
            return [fill(self.arguments, {**values, **item}) for item in items]
        return [fill(self.arguments, values, items)]


@dataclass(frozen=True)
class ServerSpec:
    name: str  # for people. It holds no arguments, which may hold keys
    command: Sequence[str]
    env: Mapping[str, str]
    write: Call
    search: Call
    delete: Call
    relevance: float = 0.3  # of its best hit, unless it gives its own
    model: str = ""  # only the shipped server has one

    @property
    def identity(self) -> str:
        """A value that changes when what was mirrored is of no more use."""
        return digest(self.model or json.dumps([self.command, self.write], sort_keys=True), 12)

    @property
    def process_per_folder(self) -> bool:
        return "folder" in fields([self.command, self.env])

    @property
    def uses_folder(self) -> bool:
        return self.process_per_folder or "folder" in fields(self.write.arguments)


def spec_for(home: Path, settings: Settings) -> ServerSpec:
    if settings.t2_server:
        return _configured(settings.t2_server)
    return _shipped(home, settings.t2_model)


def _shipped(home: Path, model: str) -> ServerSpec:
    model = model.strip() or models.DEFAULT
    passage = {name: f"{{{name}}}" for name in [*sorted(_OF_PASSAGE), "is_message"]}
    return ServerSpec(
        name=model,
        command=[sys.executable, "-P", "-m", "memlab.semantic.shipped", "serve", str(models.converted(home, model))],
        env={"PATH": str(Path(sys.executable).parent), "PYTHONPATH": import_path(), **_ONE_CORE},
        write=Call("write", {"folder": "{folder}", "passages": [passage]}),
        search=Call("search", {"folder": "{folder}", "query": "{query}", "limit": "{limit}", "skip": "{skip}"}),
        delete=Call("delete", {"folder": "{folder}", "ids": ["{id}"]}),
        model=model,
    )


def import_path() -> str:
    """Return the path that lets a child find what this process does, without the variables that made it so."""
    return os.pathsep.join(entry for entry in sys.path if Path(entry).is_absolute())


def _configured(table: Mapping[str, Any]) -> ServerSpec:
    known = [*_ALLOWED, "relevance"]
    for key in table.keys() - known:
        guess = nearest(key, known)
        if guess:
            raise _mistake(tr("t2_server.{key} is not known. Did you mean {guess}?", key=key, guess=guess))
        raise _mistake(tr("t2_server.{key} is not known. Keys: {keys}.", key=key, keys=", ".join(known)))
    command, env, relevance = table.get("command"), table.get("env", {}), table.get("relevance", ServerSpec.relevance)
    if not (isinstance(command, list) and command and all(isinstance(word, str) for word in command)):
        raise _mistake(tr('t2_server.command must be a list of words, such as ["node", "server.js"].'))
    if not (isinstance(env, Mapping) and all(isinstance(value, str) for value in env.values())):
        raise _mistake(tr("t2_server.env must be a table of texts."))
    if type(relevance) not in (int, float) or not 0 < relevance <= 1:
        raise _mistake(tr("t2_server.relevance must be a number above 0 and at most 1."))
    calls = {name: _call(name, table.get(name)) for name in _REQUIRED}
    for key, allowed in _ALLOWED.items():
        for field in fields(table.get(key)) - allowed:
            raise _mistake(
                tr(
                    "t2_server.{key} cannot use {field}, only {allowed}.",
                    key=key,
                    field=_braced({field}),
                    allowed=_braced(allowed),
                )
            )
    return ServerSpec(Path(command[0]).name, command, env, calls["write"], calls["search"], calls["delete"], relevance)


def _call(name: str, table: object) -> Call:
    match table:
        case {"tool": str(tool), "arguments": dict(arguments), **rest} if not rest:
            for choices in _REQUIRED[name]:
                if not choices & fields(arguments):
                    raise _mistake(
                        tr(
                            "t2_server.{key} must use {fields} in its arguments.",
                            key=name,
                            fields=_braced(choices, tr(" or ")),
                        )
                    )
            return Call(tool, arguments)
    raise _mistake(tr("t2_server.{key} must be a table such as {example}.", key=name, example=_EXAMPLE_CALL))


def _mistake(message: str) -> MemlabError:
    return MemlabError("bad_value", message)


def _braced(names: set[str], separator: str = ", ") -> str:
    return separator.join(f"{{{name}}}" for name in sorted(names))


def fields(template: object, in_lists: bool = True) -> set[str]:
    """Find a template's placeholders. Without `in_lists`, skip those in a list that is repeated for each item."""
    if isinstance(template, str):
        return set(_FIELD.findall(template))
    if not in_lists and _repeats(template):
        return set()
    if isinstance(template, Mapping):
        template = list(template.values())
    if not isinstance(template, list):
        return set()
    return {field for part in template for field in fields(part, in_lists)}


def _repeats(template: object) -> bool:
    return isinstance(template, list) and len(template) == 1 and "id" in fields(template)


def fill(template: Any, values: Mapping[str, Any], items: Sequence[Mapping[str, Any]] = ()) -> Any:
    """Fill in a template. A placeholder that stands alone keeps its value's type, and no value is read as one."""
    if isinstance(template, str):
        alone = _FIELD.fullmatch(template)
        if alone and alone[1] in values:
            return values[alone[1]]
        return _FIELD.sub(lambda found: str(values.get(found[1], found[0])), template)
    if isinstance(template, Mapping):
        return {key: fill(part, values, items) for key, part in template.items()}
    if items and _repeats(template):
        return [fill(template[0], {**values, **item}) for item in items]
    if isinstance(template, list):
        return [fill(part, values, items) for part in template]
    return template
