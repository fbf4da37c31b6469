"""Brings memlab/locale/*.po in step with the messages in the source: python scripts/update_catalogs.py

A new message is added without a translation. A reworded one keeps its old translation and is marked fuzzy.
Translate both, delete the mark, and run this again: it exits with 1 until nothing is left to do.
Each run compiles the .mo file that memlab reads.
"""

import ast
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from jinja2 import nodes

from memlab.cli import cli
from memlab.cli.translating import with_help
from memlab.console.render import templates
from memlab.i18n import CATALOGS

ROOT = Path(__file__).parent.parent
TEXT_ARGUMENTS = {"tr": 1, "translatable": 1, "Deferred": 1, "trn": 2}


class Call(NamedTuple):
    place: str
    function: str
    texts: tuple[str, ...]  # the message, and its plural if it has one
    values: set[str] | None  # the names of the values that it is given; None if the source does not show them


def calls() -> Iterator[Call]:
    """Find every call that has a literal message. Babel's own extractor misses those within an f-string."""
    for package in ("memlab", "host_adapters"):
        for path in sorted((ROOT / package).rglob("*.py")):
            yield from python_calls(path.read_text("utf-8"), path.relative_to(ROOT).as_posix())
    for path in sorted((ROOT / "memlab/console/templates").rglob("*.html")):
        yield from template_calls(path.read_text("utf-8"), path.relative_to(ROOT).as_posix())
    for one, text in with_help(cli):
        yield Call(f"the help of {one.name}", "translatable", (text,), None)


def python_calls(source: str, name: str) -> Iterator[Call]:
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Call) or getattr(node.func, "id", None) not in TEXT_ARGUMENTS:
            continue
        place, function = f"{name}:{node.lineno}", node.func.id
        arguments = node.args[: TEXT_ARGUMENTS[function]]
        if all(isinstance(argument, ast.Constant) for argument in arguments):
            names = {keyword.arg for keyword in node.keywords}
            hidden = None in names or function == "translatable"
            yield Call(place, function, tuple(argument.value for argument in arguments), None if hidden else names)
        elif any(isinstance(argument, ast.JoinedStr | ast.BinOp | ast.IfExp) for argument in arguments):
            raise ValueError(f"{place}: give {function} one literal message, or a constant marked as translatable")


def template_calls(source: str, name: str) -> Iterator[Call]:
    for node in templates.parse(source).find_all(nodes.Call):
        function = getattr(node.node, "name", None)
        arguments = node.args[: TEXT_ARGUMENTS.get(function, 0)]
        if arguments and all(isinstance(argument, nodes.Const) for argument in arguments):
            texts = tuple(argument.value for argument in arguments)
            yield Call(f"{name}:{node.lineno}", function, texts, {keyword.key for keyword in node.kwargs})


def placeholders(text: str) -> set[tuple[str, str | None, str | None]]:
    """Return the name, format and conversion of each placeholder."""
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(text) if name is not None}


def problems(catalog: Catalog, found: list[Call]) -> list[str]:
    """List all that would make a message appear in English, or fail."""
    listed = []
    for call in found:
        wanted = placeholders(call.texts[-1])
        if call.values is not None:
            given = call.values | {"n"} if call.function == "trn" else call.values
            unfilled = {name for text in call.texts for name, _, _ in placeholders(text)} - given
            listed += [f"{call.place}: no value for {{{name}}}" for name in sorted(unfilled)]
        message = catalog.get(call.texts[0])
        if message is None or _forms(message.id) != call.texts:
            listed.append(f"{call.place}: not in the catalog: {call.texts[0]!r}")
        elif message.fuzzy or not all(_forms(message.string)):
            listed.append(f"{call.place}: not translated: {call.texts[0]!r}")
        elif any(placeholders(translation) != wanted for translation in _forms(message.string)):
            listed.append(f"{call.place}: the translation has other placeholders: {call.texts[0]!r}")
    used = {"", *(call.texts[0] for call in found)}
    ids = [*(_forms(message.id)[0] for message in catalog), *catalog.obsolete]
    return listed + [f"no longer in the source: {id!r}" for id in ids if id not in used]


def _forms(text: str | tuple[str, ...] | list[str]) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file)


def compiled(catalog: Catalog) -> bytes:
    written = BytesIO()
    write_mo(written, catalog)
    return written.getvalue()


def update(path: Path, found: list[Call]) -> None:
    catalog = read(path)
    template = Catalog(creation_date=catalog.creation_date)
    for call in found:
        template.add(call.texts if call.function == "trn" else call.texts[0])
    catalog.update(template, update_creation_date=False)
    for message in catalog:
        message.flags &= {"fuzzy"}
    with path.open("wb") as file:
        write_po(file, catalog, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))


if __name__ == "__main__":
    found = list(calls())
    left = []
    for path in sorted(CATALOGS.glob("*.po")):
        update(path, found)
        left += [f"{path.name}: {problem}" for problem in problems(read(path), found)]
    sys.exit("\n".join(left) or 0)
