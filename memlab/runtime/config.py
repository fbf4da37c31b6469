"""The files that hold settings, and how their layers add up. A file with a mistake is never written."""

import json
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import english, follow_setting, from_english, tr
from memlab.runtime.project import Project, normal_name
from memlab.runtime.settings import SCHEMA, Scope, Settings, keys, nearest, normal_key, setting_for
from memlab.store.files import read_file, replace_file, stat
from memlab.store.locks import Lock


@dataclass
class Layer:
    """The settings from one place. A layer is kept for whoever comes next, so its `problems` are in English."""

    source: str
    values: dict[str, Any] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)  # keys that a mistake may have been meant for
    problems: list[str] = field(default_factory=list)
    unparsed: bool = False
    projects: dict[str, "Layer"] = field(default_factory=dict)

    @classmethod
    @english()
    def read(cls, source: str, place: str, table: object, scope: Scope) -> "Layer":
        layer = cls(source)
        if not isinstance(table, Mapping):
            return layer.unreadable(tr("{place} must hold a table of settings", place=place), scope)
        for written, value in table.items():
            key = normal_key(written)
            if key == "projects" and scope == "global" and isinstance(value, Mapping):
                for name, inner in value.items():
                    layer._add_project(name, cls.read("project", f'{place}, [projects."{name}"]', inner, "project"))
                continue
            try:
                layer.values[key] = setting_for(key, scope).check(key, value)
            except MemlabError as error:
                layer._add_mistake(place, scope, key, str(error))
        return layer

    def unreadable(self, cause: str, scope: Scope) -> "Layer":
        self.doubted, self.unparsed = set(keys(scope)), True
        self.problems.append(
            tr(
                "{cause}. Memory is paused until the file is corrected. Keys: {keys}.",
                cause=cause,
                keys=", ".join(keys(scope)),
            )
        )
        return self

    def without(self, key: str) -> "Layer":
        return replace(self, values={other: value for other, value in self.values.items() if other != key})

    def switched_off(self, names: Iterable[str]) -> list[str]:
        """List those of the named projects that are switched off."""
        return [name for name in names if name in self.projects and self.projects[name].values.get("enabled") is False]

    def of_project(self, project: Project) -> list["Layer"]:
        """List the layers that apply to a project. It is off if it is off under any of its names."""
        layers = [self.projects[name] for name in (*reversed(project.former), project.name) if name in self.projects]
        if self.switched_off(project.names):
            layers.append(Layer("project", {"enabled": False}))
        return layers

    @property
    def all_problems(self) -> list[str]:
        """Its own and its projects', in the user's language."""
        return [from_english(problem) for layer in (self, *self.projects.values()) for problem in layer.problems]

    def _add_project(self, written: str, layer: "Layer") -> None:
        """A file may name one project twice, in two spellings. `enabled = false` wins then."""
        merged = self.projects.setdefault(normal_name(written), Layer(layer.source))
        was_off = merged.values.get("enabled") is False
        merged.values |= layer.without("enabled").values if was_off else layer.values
        merged.doubted |= layer.doubted
        merged.problems += layer.problems

    def _add_mistake(self, place: str, scope: Scope, key: str, problem: str) -> None:
        meant = nearest(key, [*keys(scope), "projects"])
        if meant == "projects" and key != "projects":
            problem = tr("{key} is not a setting. Did you mean projects?", key=f"{key!r:.60}")
        if any(name in SCHEMA and SCHEMA[name].protects for name in (key, meant or "")):
            self.doubted.add("enabled")
            problem += " " + tr("Memory is paused until this is corrected.")
        self.problems.append(f"{place}: {problem}")
        self.doubted.add("enabled" if meant == "projects" else meant or "")


_FRESH = 0.02  # seconds. A hook asks for its settings some 70 times, which took a sixth of its time in `stat`
_looked_at: ContextVar[dict["SettingsFile", float] | None] = ContextVar("looked_at", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """Within the block, a settings file that has just been checked for changes is not checked again."""
    if _looked_at.get() is not None:
        yield
        return
    token = _looked_at.set({})
    try:
        yield
    finally:
        _looked_at.reset(token)


class SettingsFile(ABC):
    scope: Scope

    def __init__(self, path: Path) -> None:
        self.path = path
        self.modified = 0.0
        self._stamp: object = None
        self._layer = Layer(path.name)

    @abstractmethod
    def _parse(self, text: str) -> object: ...

    @property
    def layer(self) -> Layer:
        """What the file says now. It is the same object for as long as the file is unchanged."""
        looked_at = _looked_at.get()
        if looked_at is not None:
            now = time.monotonic()
            if now - looked_at.get(self, -math.inf) < _FRESH:
                return self._layer
            looked_at[self] = now
        try:
            self._reload(stat(self.path))
        except (OSError, ValueError, RecursionError) as error:
            with english():
                cause = tr("{path} cannot be read ({error})", path=self.path, error=error)
                self._layer = Layer(self.path.name).unreadable(cause, self.scope)
            self._stamp = object()
        return self._layer

    def require_readable(self) -> None:
        problems = self.layer.all_problems
        if problems:
            message = tr("{problems} The file was left as it is.", problems=" ".join(problems))
            raise MemlabError("bad_settings_file", message)

    def _reload(self, found: os.stat_result | None) -> None:
        stamp = (found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size) if found else None
        if stamp == self._stamp:
            return
        table, modified = (self._parse(self._text()), found.st_mtime) if found else ({}, 0.0)
        self._layer = Layer.read(self.path.name, str(self.path), table, self.scope)
        self._stamp, self.modified = stamp, modified

    def _text(self) -> str:
        return read_file(self.path).decode("utf-8-sig").replace("\r\n", "\n")

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with Lock(self.path.with_suffix(".lock")).held():
            self._look_again()
            self.require_readable()
            try:
                yield
            finally:
                self._look_again()

    def _look_again(self) -> None:
        (_looked_at.get() or {}).pop(self, None)


class Control(SettingsFile):
    """A conversation's control.json."""

    scope = "conversation"

    def _parse(self, text: str) -> object:
        return json.loads(text)

    def update(self, values: Mapping[str, Any]) -> None:
        """Set these keys; None unsets one."""
        with self._editing():
            merged = {key: value for key, value in {**self.layer.values, **values}.items() if value is not None}
            replace_file(self.path, json.dumps(merged, indent=2) + "\n")


class Config(SettingsFile):
    """The home's config.toml."""

    scope = "global"

    def _parse(self, text: str) -> object:
        import tomllib

        return tomllib.loads(text)

    def users_language(self) -> AbstractContextManager[None]:
        """Within the block, messages follow the setting `language`."""
        return follow_setting(self.layer.values.get("language", "auto"))

    def update(self, values: Mapping[str, Any], project: str | None = None) -> None:
        """Set these keys, for all or for one project; None unsets one. The user's comments and order stay."""
        self.require_readable()
        layer = self.layer if project is None else self.layer.projects.get(project, Layer("project"))
        values = {key: value for key, value in values.items() if value != layer.values.get(key)}
        if not values:
            return
        with self._editing():
            if self.path.exists():
                replace_file(self.path, _edited(self._text(), values, project))
            else:
                import tomli_w

                replace_file(self.path, tomli_w.dumps(values if project is None else {"projects": {project: values}}))


_UNSET = "memlab: this key is being unset"
_UNSET_LINE = re.compile(rf'^([ \t]*)[^\n#]*= *"{_UNSET}"[ \t]*(#.*)?(\n|\Z)', re.MULTILINE)


def _edited(text: str, values: Mapping[str, Any], project: str | None) -> str:
    import tomlkit
    from tomlkit.items import AbstractTable, InlineTable

    document = tomlkit.parse(text)
    tables: list[MutableMapping[str, Any]] = [document]
    if project is not None:
        written = next(iter(_spellings(document, "projects", normal_key)), "projects")
        projects = document.setdefault(written, tomlkit.table(is_super_table=True))
        names = _spellings(projects, project, normal_name) or [project]
        new_table: Callable[[], AbstractTable] = (
            tomlkit.inline_table if isinstance(projects, InlineTable) else tomlkit.table
        )
        tables = [projects.setdefault(name, new_table()) for name in names]
    for table in tables:
        for key, value in values.items():
            for written in _spellings(table, key, normal_key) or [key]:
                if value is not None:
                    table[written] = value
                elif isinstance(table, InlineTable) or isinstance(table.get(written), Mapping | None):
                    table.pop(written, None)
                else:  # tomlkit would delete the comment on the key's line along with the key
                    table[written] = _UNSET
    return _UNSET_LINE.sub(lambda line: f"{line[1]}{line[2]}\n" if line[2] else "", tomlkit.dumps(document))


def _spellings(table: Mapping[str, Any], name: str, normal: Callable[[str], str]) -> list[str]:
    return [written for written in table if normal(written) == name]


@english()
def run_switch(word: str, source: str = "") -> Layer:
    """Make the layer for a value of the variable MEMLAB, which holds for one run of a host."""
    word = word.strip().lower()
    layer = Layer(source or f"MEMLAB={word}")
    if word == "no-store":
        layer.values = {"run_switch": layer.source, "mode": "recall-only"}
    elif word not in ("", "on"):
        layer.values = {"run_switch": layer.source, "enabled": False}
        if word != "off":
            problem = tr("MEMLAB must be on, off or no-store, not {word}. It counts as off.", word=f"{word!r:.40}")
            layer.problems.append(problem)
    return layer


def combine(*layers: Layer | None) -> Settings:
    """Later layers win, but nothing overrides a project that is off, or a doubt about a switch."""
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    present = [layer for layer in layers if layer]
    off = [layer for layer in present if layer.source == "project" and layer.values.get("enabled") is False]
    for layer in present + off:
        values |= layer.values
        sources |= dict.fromkeys(layer.values, layer.source)
    wanted = values.get("enabled", True)
    for layer in present:
        for key in layer.doubted & SCHEMA.keys():
            if SCHEMA[key].safe is not None:
                values[key], sources[key] = SCHEMA[key].safe, f"mistake in {layer.source}"
    return Settings(
        **values,
        sources=sources,
        mistakes=tuple(problem for layer in present for problem in layer.problems),
        held=wanted and not values.get("enabled", True),
        project_off=bool(off),
    )
