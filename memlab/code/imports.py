"""Reads the text of an import statement, in each language."""

import re
from collections.abc import Iterator

from memlab.code.facts import DEFAULT, EVERYTHING, Import

_RENAMED = re.compile(r"([\w$.*]+)(?:(?:\s+as\s+|\s*:\s*)([\w$]+))?")
_PYTHON_FROM = re.compile(r"from\s*([\w.]+)\s*\bimport\b(.*)", re.DOTALL)
_SCRIPT_FROM = re.compile(r"""(?:import|export)\b(.*?)\bfrom\s*['"](.+?)['"]""", re.DOTALL)
_SCRIPT_REQUIRE = re.compile(r"""(?:import\s)?(.*?)=\s*(?:require|await import)\(['"](.+?)['"]\)\.?([\w$]*)""", re.S)
_SCRIPT_DEFAULT = re.compile(
    r"(?:export\s+default|module\.exports\s*=)\s*(?:(?:async|abstract|function|class)\b[\s*]*)*+([\w$]+)"
)
_GO = re.compile(r'([\w.]*)\s*["`](.+)["`]')
_GO_DECORATION = re.compile(r"[/.]v\d+$|(?<=/)go-|[.-]go$")
_RUST_TOKEN = re.compile(r"[\w*]+|[{},;]")


def python(text: str) -> Iterator[Import]:
    found = _PYTHON_FROM.match(text)
    if found:
        for name, alias in _RENAMED.findall(found[2]):
            yield Import(found[1], name.strip(EVERYTHING), alias or name)
        return
    for module, alias in _RENAMED.findall(text.removeprefix("import")):
        if alias:
            yield Import(module, "", alias)
        else:
            top = module.partition(".")[0]
            yield Import(top, "", top)


def script(text: str) -> Iterator[Import]:
    """Read `import`, `require` and `export` in JavaScript and TypeScript."""
    default = _SCRIPT_DEFAULT.match(text)
    if default:
        yield Import("", default[1], DEFAULT)
        return
    required = _SCRIPT_REQUIRE.match(text)
    if required and required[3]:
        yield Import(required[2], required[3], required[1].strip())
        return
    found = required or _SCRIPT_FROM.match(text)
    clause, module = text.removeprefix("export"), ""
    if found:
        clause, module = found[1], found[2]
    outside, _, braced = re.sub(r"\btype\s+(?!as\b)(?=\S)", "", clause).partition("{")
    for name, alias in _RENAMED.findall(braced):
        if module or alias:
            yield Import(module, name, alias or name)
    for name, alias in _RENAMED.findall(outside):
        if module and name == EVERYTHING:
            yield Import(module, "", alias or EVERYTHING)
        elif module:
            yield Import(module, DEFAULT, name)


def go(text: str) -> Iterator[Import]:
    for alias, module in _GO.findall(text):
        package = _GO_DECORATION.sub("", module).rpartition("/")[2]
        yield Import(module, "", alias.replace(".", EVERYTHING) or package)


def java(text: str) -> Iterator[Import]:
    names = [name for name in re.findall(r"[\w$*]+", text) if name not in ("import", "static")]
    if names:
        yield _from_path(names, names[-1])


def rust(text: str) -> Iterator[Import]:
    """Unfold a tree such as `use a::{self, b::C as D};`."""
    prefixes: list[list[str]] = [[]]
    names: list[str] = []
    for token in _RUST_TOKEN.findall(re.sub(r"^.*?\buse\b", "", text, count=1, flags=re.DOTALL)):
        if token == "{":
            prefixes.append(prefixes[-1] + names)
        elif token not in "},;":
            names.append(token)
            continue
        elif names:
            yield _rust_leaf(prefixes[-1], names)
        if token == "}" and len(prefixes) > 1:
            prefixes.pop()
        names = []


def _rust_leaf(prefix: list[str], names: list[str]) -> Import:
    alias = ""
    if names[-2:-1] == ["as"]:
        names, alias = names[:-2], names[-1]
    if prefix and names == ["self"]:
        names = []
    path = prefix + names
    return _from_path(path, alias or path[-1])


def _from_path(names: list[str], alias: str) -> Import:
    return Import("", ".".join(name for name in names if name != EVERYTHING), alias)
