"""The files that hold settings, and how their layers add up. A file with a mistake is never written."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.project import Project
from memlab.runtime.settings import SCHEMA, Scope, Settings, keys, nearest, normal_key, setting_for
from memlab.store.files import read_file, replace_file, stat
from memlab.store.locks import Lock


@dataclass
class Layer:
    """The settings from one place."""

    source: str
    values: dict[str, Any] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)  # keys that a mistake may have been meant for
    problems: list[str] = field(default_factory=list)
    unparsed: bool = False
    projects: dict[str, "Layer"] = field(default_factory=dict)

    @classmethod
    def read(cls, source: str, place: str, table: object, scope: Scope) -> "Layer":
        layer = cls(source)
        if not isinstance(table, Mapping):
            return layer.unreadable(f"{place} must hold a table of settings", scope)
        for written, value in table.items():
            key = normal_key(written)
            if key == "projects" and scope == "global" and isinstance(value, Mapping):
                for name, inner in value.items():
                    layer.projects[name] = cls.read("project", f'{place}, [projects."{name}"]', inner, "project")
                continue
            try:
                layer.values[key] = setting_for(key, scope).check(key, value)
            except MemlabError as error:
                meant = nearest(key, [*keys(scope), "projects"])
                table_meant = f"{key!r:.60} is not a {scope} setting. Did you mean projects?"
                layer.problems.append(f"{place}: {table_meant if meant == 'projects' != key else error}")
                layer.doubted.add("enabled" if meant == "projects" else meant or "")
                if any(name in SCHEMA and SCHEMA[name].protects for name in (key, meant or "")):
                    layer.doubted.add("enabled")
                    layer.problems[-1] += " " + tr("Memory is paused until this is corrected.")
        return layer

    def unreadable(self, cause: str, scope: Scope) -> "Layer":
        self.doubted, self.unparsed = set(keys(scope)), True
        self.problems.append(f"{cause}. Memory is paused until the file is mended. Keys: {', '.join(keys(scope))}.")
        return self

    def switched_off(self, names: Iterable[str]) -> list[str]:
        """Those of these projects that are off."""
        return [name for name in names if name in self.projects and self.projects[name].values.get("enabled") is False]

    def of_project(self, project: Project) -> list["Layer | None"]:
        off = Layer("project", {"enabled": False}) if self.switched_off(project.names) else None
        return [self.projects.get(project.name), off]

    @property
    def all_problems(self) -> list[str]:
        return [problem for layer in (self, *self.projects.values()) for problem in layer.problems]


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
        try:
            found = stat(self.path)
            stamp = found and (found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size)
            if stamp != self._stamp:
                table = self._parse(self._text()) if found else {}
                self._layer = Layer.read(self.path.name, str(self.path), table, self.scope)
                self._stamp, self.modified = stamp, found.st_mtime if found else 0.0
        except (OSError, ValueError, RecursionError) as error:
            self._layer = Layer(self.path.name).unreadable(f"{self.path} cannot be read ({error})", self.scope)
            self._stamp = object()
        return self._layer

    def _text(self) -> str:
        return read_file(self.path).decode("utf-8-sig").replace("\r\n", "\n")

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with Lock(self.path.with_suffix(".lock")).held():
            if problems := self.layer.all_problems:
                raise MemlabError("bad_settings_file", f"{' '.join(problems)} The file was left as it is.")
            yield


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

    def update(self, values: Mapping[str, Any], project: str | None = None) -> None:
        """Set these keys, for all or for one project; None unsets one. The user's comments and order stay."""
        import tomlkit

        with self._editing():
            document = tomlkit.parse(self._text()) if self.path.exists() else tomlkit.document()
            table: MutableMapping[str, Any] = document
            if project is not None:
                projects = table.setdefault(_spelling(table, "projects"), tomlkit.table(is_super_table=True))
                table = projects.setdefault(project, tomlkit.table())
            for key, value in values.items():
                if value is None:
                    table.pop(_spelling(table, key), None)
                else:
                    table[_spelling(table, key)] = value
            replace_file(self.path, tomlkit.dumps(document))


def _spelling(table: Mapping[str, Any], key: str) -> str:
    return next((written for written in table if normal_key(written) == key), key)


def run_switch(word: str, source: str = "") -> Layer:
    """The layer for a value of the variable MEMLAB, which holds for one run of a host."""
    word = word.strip().lower()
    layer = Layer(source or f"MEMLAB={word}")
    if word == "no-store":
        layer.values = {"run_switch": layer.source, "mode": "recall-only"}
    elif word not in ("", "on"):
        layer.values = {"run_switch": layer.source, "enabled": False}
        if word != "off":
            layer.problems.append(f"MEMLAB must be on, off or no-store, not {word!r:.40}. It counts as off.")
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
        problems=tuple(problem for layer in present for problem in layer.problems),
        held=wanted and not values.get("enabled", True),
        project_off=bool(off),
    )
