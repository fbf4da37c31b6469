"""Finds the files that use a definition, and says how sure each match is."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from memlab.code.facts import UNKNOWN, Import, Symbol, Use
from memlab.code.graph import Graph
from memlab.code.languages import Language, language_of
from memlab.code.modules import Modules
from memlab.code.resolving import OUTSIDE, Resolver, Target, split

_MOST_ALIASES = 8
_CLASS = re.compile(r"\b(?:class|struct|interface|enum|trait)\b")


class Sureness(IntEnum):
    SURE = 0  # imports or a written type lead from the use to the definition
    LIKELY = 1  # the name matches, and the file knows the class or no other definition has that name
    NAME_ONLY = 2


class User(NamedTuple):
    sureness: Sureness
    file: str
    line: int


def users_of(graph: Graph, root: str, symbol: Symbol) -> list[User]:
    """List each file once, the surest first. `root` is the name of the book's folder. The symbol may be gone."""
    language = language_of(symbol.file)
    assert language
    is_constructor = symbol.owner and symbol.name in (language.constructor, split(symbol.owner)[-1])
    if is_constructor and language.family not in ("go", "rust"):
        owner, _, name = symbol.owner.rpartition(".")
        symbol = symbol._replace(owner=owner, name=name)
    resolver = _resolver(graph, root, symbol, language)
    resolver.assume(symbol)
    surest: dict[str, User] = {}
    for user in sorted(_Search(graph, resolver, symbol, language).users()):
        surest.setdefault(user.file, user)
    return list(surest.values())


def is_still_there(graph: Graph, root: str, symbol: Symbol) -> bool:
    """Tell whether a definition that left its file is found as before: imported back, or moved within its package."""
    language = language_of(symbol.file)
    assert language
    resolver = _resolver(graph, root, symbol, language)
    target = resolver.resolve(symbol.file, split(symbol.full_name))
    if target is None:
        return False
    return target == OUTSIDE or target in map(resolver.place_of, _namesakes(graph, resolver, symbol))


def _resolver(graph: Graph, root: str, symbol: Symbol, language: Language) -> Resolver:
    return Resolver(graph, Modules(language.family, {symbol.file: symbol.package, **graph.packages()}, root))


def _namesakes(graph: Graph, resolver: Resolver, symbol: Symbol) -> list[Symbol]:
    return [one for one in graph.definitions_of(symbol.name) if resolver.modules.covers(one.file)]


class _Search:
    def __init__(self, graph: Graph, resolver: Resolver, symbol: Symbol, language: Language) -> None:
        self._graph = graph
        self._definitions_of = cache(graph.definitions_of)
        self._resolver = resolver
        self._symbol = symbol
        self._language = language
        self._wanted = resolver.place_of(symbol)
        self._others = set(map(resolver.place_of, _namesakes(graph, resolver, symbol))) - {self._wanted}

    def users(self) -> Iterator[User]:
        if self._symbol.owner:
            yield from self._overrides()
        names = [self._symbol.name]
        for name in names:  # it grows by the aliases under which the definition is passed on
            for file, one in self._graph.imports_of(name):
                sureness = self._of_import(file, one) if self._resolver.modules.covers(file) else None
                if sureness is not None:
                    yield User(sureness, file, one.line)
                if sureness is Sureness.SURE and one.alias not in names and len(names) < _MOST_ALIASES:
                    names.append(one.alias)
            for file, use in self._graph.uses_of(name):
                sureness = self._of_use(file, use) if self._resolver.modules.covers(file) else None
                if sureness is not None:
                    yield User(sureness, file, use.line)

    def _of_import(self, file: str, one: Import) -> Sureness | None:
        target = self._resolver.imported(file, one)
        if target == self._wanted:
            return Sureness.SURE
        is_unresolved = target is None or (target == OUTSIDE and self._language.family == "script")
        if is_unresolved and one.path == self._symbol.full_name:  # perhaps through a workspace's package
            return Sureness.NAME_ONLY
        return None

    def _of_use(self, file: str, use: Use) -> Sureness | None:
        if use.qualifier.endswith(f".{self._language.constructor}"):
            return self._of_keyword(file, use)
        target = None
        if use.qualifier != UNKNOWN:
            target = self._resolver.resolve(file, (*split(use.qualifier), use.name))
        if target == self._wanted:
            return Sureness.SURE
        if use.name != self._symbol.name or target == OUTSIDE or target in self._others:
            return None
        if not self._symbol.owner:
            return self._of_top_level(use, target)
        if not (use.qualifier or self._language.bare_members) or (target and len(target.names) < 2):
            return None
        holder = self._class_signature(Target(target.module, target.names[:-1])) if target else ""
        if holder:  # the class has no such member of its own
            return Sureness.LIKELY if self._names_owner(holder) else Sureness.NAME_ONLY
        if self._knows_owner(file) or (not self._others and _is_distinctive(use.name)):
            return Sureness.LIKELY
        return Sureness.NAME_ONLY

    def _of_keyword(self, file: str, use: Use) -> Sureness | None:
        """A keyword in the call of a class is one of its fields, unless the class has a constructor of its own."""
        symbol = self._symbol
        if symbol._replace(name=self._language.constructor) in self._definitions_of(self._language.constructor):
            return None
        if self._resolver.resolve(file, (*split(use.qualifier)[:-1], use.name)) == self._wanted:
            return Sureness.SURE
        return None

    def _of_top_level(self, use: Use, target: Target | None) -> Sureness | None:
        """Only a script can use a definition that it has not imported, if both are loaded into one page."""
        if target is None and not use.qualifier and self._language.family == "script":
            return Sureness.NAME_ONLY
        return None

    def _overrides(self) -> Iterator[User]:
        for other, definition in self._definitions_of(self._symbol.name).items():
            if other.owner and other.owner != self._symbol.owner and self._resolver.modules.covers(other.file):
                place = self._resolver.place_of(other)
                holder = self._class_signature(Target(place.module, place.names[:-1]))
                if self._names_owner(holder) and self._knows_owner(other.file):
                    yield User(Sureness.LIKELY, other.file, definition.line)

    def _class_signature(self, target: Target) -> str:
        """Return the signature of a class. It is empty for anything else."""
        for symbol, definition in self._definitions_of(target.names[-1]).items():
            is_class = self._resolver.modules.covers(symbol.file) and _CLASS.search(definition.signature)
            if is_class and self._resolver.place_of(symbol) == target:
                return definition.signature
        return ""

    def _names_owner(self, signature: str) -> bool:
        return split(self._symbol.owner)[-1] in re.findall(r"[\w$]+", signature)

    def _knows_owner(self, file: str) -> bool:
        owner = Target(self._wanted.module, self._wanted.names[:1])
        if file == self._symbol.file:
            return True
        name = owner.names[0]
        spellings = [(*split(qualifier), name) for qualifier in self._graph.qualifiers_of(file, name)]
        spellings += [(one.alias,) for one in self._resolver.imports_in(file) if one.path.endswith(name)]
        return any(self._resolver.resolve(file, names) == owner for names in spellings)


def _is_distinctive(name: str) -> bool:
    """Tell a name of several words from one such as `get`, which a library's objects have too."""
    return "_" in name.strip("_") or name[1:] != name[1:].lower()
