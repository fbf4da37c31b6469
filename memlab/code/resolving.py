"""Follows a dotted name in a file to its definition, through imports and re-exports."""

import posixpath
from typing import NamedTuple

from memlab.code.facts import DEFAULT, EVERYTHING, Import, Symbol
from memlab.code.graph import Graph
from memlab.code.modules import Modules

Names = tuple[str, ...]


class Target(NamedTuple):
    module: str | None  # None outside the book
    names: Names  # a top-level definition and its members; empty for the module itself


OUTSIDE = Target(None, ())


def split(dotted: str) -> Names:
    return tuple(filter(None, dotted.split(".")))


class Resolver:
    def __init__(self, graph: Graph, modules: Modules) -> None:
        self._graph = graph
        self.modules = modules
        self._defined: dict[str, set[str]] = {}  # top-level names, by module
        self._imports: dict[str, list[Import]] = {}  # by file
        self._found: dict[tuple[str, str], Target | None] = {}  # by file and first name

    def assume(self, symbol: Symbol) -> None:
        """Count a definition as there although it may be gone. Call it before any look-up."""
        if not symbol.owner or self.modules.family not in ("go", "rust"):  # there a type may be in another file
            self._top_level(self.modules.of(symbol.file)).add(split(symbol.full_name)[0])

    def imports_in(self, file: str) -> list[Import]:
        if file not in self._imports:
            self._imports[file] = self._graph.imports_in(file)
        return self._imports[file]

    def place_of(self, symbol: Symbol) -> Target:
        names = split(symbol.full_name)
        module = self.modules.of(symbol.file)
        if names[0] in self._top_level(module):
            return Target(module, names)
        return self.resolve(symbol.file, names) or Target(module, names)

    def resolve(self, file: str, names: Names) -> Target | None:
        """Return what these names mean in a file, or None if nothing there says."""
        key = file, names[0]
        if key not in self._found:
            self._found[key] = None  # ends a circle of imports
            self._found[key] = self._first(file, names[0])
        return self._walk(self._found[key], names[1:])

    def imported(self, file: str, one: Import) -> Target | None:
        names = split(one.path)
        if one.module:
            module = self.modules.imported(file, one.module)
            return self._walk(Target(module, ()), names)
        if not names:
            return None
        top = self.modules.top(file, names[0])
        if top:
            return self._walk(Target(top, ()), names[1:])
        return self.resolve(file, names) or OUTSIDE

    def _first(self, file: str, name: str) -> Target | None:
        module = self.modules.of(file)
        imports = self.imports_in(file)
        named = [one for one in imports if one.alias == name]
        if name in self._top_level(module) and not (named and self.modules.family in ("go", "java")):
            return Target(module, (name,))
        targets = [target for one in named if (target := self.imported(file, one))]
        if targets:
            return next((target for target in targets if target.module is not None), OUTSIDE)
        if self.modules.family == "rust" and self.modules.below(module, name):
            return Target(self.modules.below(module, name), ())
        top = self.modules.top(file, name)
        if top:
            return Target(top, ())
        for one in imports:
            source = self.imported(file, one) if one.alias == EVERYTHING else None
            if source and source.module is not None and not source.names:
                found = self._within(source.module, name)
                if found:
                    return found
        return None

    def _walk(self, target: Target | None, names: Names) -> Target | None:
        for name in names:
            if target is None or target.module is None:
                break
            module = target.module
            if target.names:
                target = Target(module, (*target.names, name))
            elif name == DEFAULT:  # `require` gives the default export if there is one, and else the module
                target = self._within(module, name) or target
            else:
                target = self._within(module, name)
        return target

    def _within(self, module: str, name: str) -> Target | None:
        if self.modules.family == "rust" and name == "super":
            return Target(posixpath.dirname(module), ())
        if name in self._top_level(module):
            return Target(module, (name,))
        if self.modules.family not in ("go", "java"):  # the others pass on what they import
            for file in self.modules.files.get(module, ()):
                found = self.resolve(file, (name,))
                if found:
                    return found
        below = self.modules.below(module, name)
        return Target(below, ()) if below else None

    def _top_level(self, module: str) -> set[str]:
        if module not in self._defined:
            definitions = [
                one for file in self.modules.files.get(module, ()) for one in self._graph.definitions_in(file)
            ]
            self._defined[module] = {one.name for one in definitions if not one.owner}
        return self._defined[module]
