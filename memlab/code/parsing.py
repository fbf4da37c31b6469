"""Finds the definitions, imports and uses in a file's text, in one pass over its syntax tree."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ast_grep_py import SgNode, SgRoot

from memlab.code.facts import UNKNOWN, Definition, Facts, Import, Use
from memlab.code.languages import Language, language_of

_NAME = re.compile(r"#?[\w$]+")
_DOTTED = re.compile(r"[\w$]+(?:(?:\.|::)[\w$]+){0,8}")
_TYPE = re.compile(r"""[:\s*&"(]*(?:'\w+ )?(?:mut |dyn |impl )?([\w$]+(?:(?:\.|::)\w+)*)(?:[<\[].*| \| \w+)?[")]?""")
_CONSTRUCTED = re.compile(r"(?:new |&)?((?:\w+(?:\.|::))*[A-Z]\w*)(?:::new)?(?:<[^()]*>)? ?[({][^()]*[)}]")
_ASSIGNED = re.compile(r"(?:(?:module\.)?exports|([\w$]+)\.prototype)\.([\w$]+)")
_PATTERNS = {"pattern_list", "tuple_pattern", "expression_list", "array_pattern", "object_pattern"}
_LOCAL_NAMES = {"identifier", "type_identifier", "shorthand_property_identifier_pattern"}
_PACKAGE = re.compile(r'^\s*(?:package\s+([\w.]+)\s*;|module\s+"?([^\s"]+))', re.MULTILINE)
_CRATE = re.compile(r'^\[package\].*?^name\s*=\s*"([\w-]+)"', re.MULTILINE | re.DOTALL)


def parse(path: str, text: str) -> Facts:
    """Read a source file or a manifest."""
    language = language_of(path)
    if language is None:
        return Facts([], [], [], _package(text))
    facts = _Reader(language, text).read()
    if language.family == "java":
        return facts._replace(package=_package(text))
    return facts


def _package(text: str) -> str:
    crate = _CRATE.search(text)
    if crate:
        return crate[1].replace("-", "_")
    found = _PACKAGE.search(text)
    if found:
        return found[1] or found[2]
    return ""


class _Function(NamedTuple):
    """A function that lies in no other. Those inside it share its variables."""

    end: int
    types: dict[str, str]  # of its variables; `UNKNOWN` where none is written, or several are


class _Reader:
    def __init__(self, language: Language, text: str) -> None:
        self._language = language
        self._text = text
        self._root = SgRoot(text, language.grammar).root()
        self._remarks = [_span(node) for node in self._find(*language.remarks)]
        self._errors = [_span(node) for node in self._find("ERROR")]
        self._definitions: list[Definition] = []
        self._imports: list[Import] = []
        self._uses: list[tuple[Use, dict[str, str]]] = []  # each with the variables around it
        self._taken: set[int] = set()  # where the names start that are no bare use
        self._owners: list[tuple[int, str]] = []  # the end and the name of each that is open
        self._function = _Function(0, {})

    def read(self) -> Facts:
        language = self._language
        statements = self._read_imports()
        kinds = {*language.definitions, *language.owners, *language.functions, *language.variables}
        skip_to = 0
        for node in self._find(*kinds, *language.members, *language.names, *language.labels, *language.unpacked):
            place = node.range()
            start = place.start.index
            while statements and statements[-1][0] <= start:
                skip_to = max(skip_to, statements.pop()[1])
            if start >= skip_to:
                self._visit(node, start, place.end.index, place.start.line + 1)
        return Facts(self._definitions, self._imports, self._first_uses(), is_whole=not self._errors)

    def _find(self, *kinds: str) -> list[SgNode]:
        return self._root.find_all(any=_any_of(kinds))

    def _read_imports(self) -> list[tuple[int, int]]:
        """Note the imports, and return the spans that hold nothing else, the last first."""
        spans = []
        rules: Any = list(self._language.imports)
        for node in self._root.find_all(any=rules):
            start, end = _span(node)
            text = self._without_remarks(start, end)
            if self._language.family == "rust" and any(one.kind() == "mod_item" for one in node.ancestors()):
                text = text.replace("super", "self", 1)  # an inline module counts as a part of its file
            line = node.range().start.line + 1
            self._imports += [one._replace(line=line) for one in self._language.read_import(text)]
            if not text.startswith(("export default", "module.exports")):
                spans.append((start, end))
        return spans[::-1]

    def _visit(self, node: SgNode, start: int, end: int, line: int) -> None:
        language, kind = self._language, node.kind()
        if start >= self._function.end and self._function.end:
            self._function = _Function(0, {})
        while self._owners and start >= self._owners[-1][0]:
            self._owners.pop()
        if kind in language.names:
            if start not in self._taken:
                self._use(self._text[start:end], "", line)
            return
        if kind in language.unpacked:
            self._take(node, UNKNOWN)
        if kind in language.members:
            self._member(node, *language.members[kind])
        if kind in language.labels:
            self._label(node, *language.labels[kind])
        is_local = bool(self._function.end)
        if kind in language.definitions and not is_local:
            self._define(node, language.definitions[kind])
        if kind in language.owners and not is_local:
            self._owners.append((end, _type_name(node.field(language.owners[kind]))))
        if kind in language.functions and not is_local:
            self._function = _Function(end, {})
        if kind in language.variables and self._function.end:
            self._declare(node, language.variables[kind])

    @property
    def _owner(self) -> str:
        return ".".join(name for _, name in self._owners)

    def _use(self, name: str, qualifier: str, line: int) -> None:
        self._uses.append((Use(name, qualifier, line), self._function.types))

    def _member(self, node: SgNode, object_field: str, name_field: str) -> None:
        if name_field:
            holder, name = node.field(object_field), node.field(name_field)
        else:
            children = node.named_children()
            holder, name = children[0], children[-1]
        if holder is None or name is None or _span(holder) == _span(name):
            return
        qualifier = holder.text()
        if not _DOTTED.fullmatch(qualifier):
            qualifier = UNKNOWN
        self._take(name, qualifier.replace("::", "."))

    def _label(self, node: SgNode, name_field: str, type_field: str) -> None:
        name, arguments = node.field(name_field), node.parent()
        construction = arguments.parent() if arguments else None
        if name is None or construction is None or not _NAME.fullmatch(name.text()):
            return
        constructed = _type_name(construction.field(type_field))
        if self._language.family != "python":
            self._take(name, constructed)
        elif constructed.rpartition(".")[2][0].isupper():
            self._take(name, f"{constructed}.{self._language.constructor}")
        else:
            self._taken.add(_span(name)[0])  # an argument of a function

    def _take(self, name: SgNode, qualifier: str) -> None:
        start = name.range().start
        if qualifier in self._language.selves and self._owners:
            qualifier = self._owner
        if start.index not in self._taken:
            self._taken.add(start.index)
            self._use(name.text(), qualifier, start.line + 1)

    def _define(self, node: SgNode, field: str) -> None:
        for name in _unpacked(node.field_children(field)):
            text, owner = name.text(), self._owner
            if node.kind() == "assignment_expression":
                assigned = _ASSIGNED.fullmatch(text)
                if not assigned:
                    continue
                owner, text = assigned[1] or "", assigned[2]
            receiver = node.field("receiver")
            if receiver and receiver.named_children():
                owner = _type_name(receiver.named_children()[0].field("type"))
            if _NAME.fullmatch(text) and text != "_" and UNKNOWN not in owner:
                start = name.range().start
                self._taken.add(start.index)
                signature = self._signature(node)
                if signature:
                    self._definitions.append(Definition(text, owner, start.line + 1, signature))

    def _signature(self, node: SgNode) -> str:
        """Write a definition on one line, up to its body or value. It is empty if that has a syntax error."""
        start, end = _span(node)
        value = _value(node)
        body = node.field("body")
        if value and value.kind() in self._language.functions:
            body = value.field("body")
        elif value and not node.kind().startswith("type_"):
            body = value
        if body:
            end = _span(body)[0]
        if any(left < end and start < right for left, right in self._errors):
            return ""
        text = self._without_remarks(start, end)
        declaration = self._declaration(node)
        if declaration:
            text = f"{declaration.text()} {text}"
        if node.kind() in ("type_spec", "macro_definition") or (value and value.kind() == "object_type"):
            text = text.partition("{")[0]  # its fields are definitions of their own
        text = " ".join(text.split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")
        return text.removesuffix("=>").rstrip(" :=;,")

    def _declaration(self, node: SgNode) -> SgNode | None:
        """Find the type of a Java variable, which stands before all the variables of its statement."""
        if self._language.family != "java" or node.kind() != "variable_declarator":
            return None
        return (node.parent() or node).field("type")

    def _without_remarks(self, start: int, end: int) -> str:
        parts = []
        for left, right in self._remarks[bisect_left(self._remarks, (start, 0)) : bisect_left(self._remarks, (end, 0))]:
            parts.append(self._text[start:left])
            start = max(start, right)
        return " ".join([*parts, self._text[start:end]]).strip()

    def _declare(self, node: SgNode, field: str) -> None:
        nodes = node.field_children(field) if field else node.named_children()
        names = [one.text() for one in _unpacked(nodes) if one.kind() in _LOCAL_NAMES]
        if not names:
            return
        declared = _type_name(self._declaration(node) or node.field("type"))
        value = _value(node)
        if declared in (UNKNOWN, "var") and value:
            constructed = _CONSTRUCTED.fullmatch(value.text())
            declared = constructed[1].replace("::", ".") if constructed else UNKNOWN
        for name in names:
            if self._function.types.setdefault(name, declared) != declared:
                self._function.types[name] = UNKNOWN

    def _first_uses(self) -> list[Use]:
        lines: dict[tuple[str, str], int] = {}
        for (name, qualifier, line), types in self._uses:
            if not qualifier and name in types:
                continue
            if qualifier in types:
                qualifier = types[qualifier]
            elif qualifier.partition(".")[0] in types:
                qualifier = UNKNOWN
            lines.setdefault((name, qualifier), line)
        return [Use(name, qualifier, line) for (name, qualifier), line in lines.items()]


@cache
def _any_of(kinds: tuple[str, ...]) -> Any:
    return [{"kind": kind} for kind in kinds]


def _span(node: SgNode) -> tuple[int, int]:
    place = node.range()
    return place.start.index, place.end.index


def _value(node: SgNode) -> SgNode | None:
    return node.field("value") or node.field("right")


def _unpacked(nodes: list[SgNode]) -> Iterator[SgNode]:
    """Replace each pattern such as `a, b` by its names."""
    for node in nodes:
        if node.kind() in _PATTERNS:
            yield from _unpacked(node.named_children())
        else:
            yield node


def _type_name(node: SgNode | None) -> str:
    """Return the dotted name of a type, without pointers and type arguments."""
    found = _TYPE.fullmatch(node.text()) if node else None
    if found is None:
        return UNKNOWN
    return found[1].replace("::", ".")
