"""Turns templates into HTML. Jinja escapes every value, and nothing here marks one as safe."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from memlab.console.labels import setting_label, value_label
from memlab.console.launcher import program
from memlab.console.naming import project_name
from memlab.console.visit import Visit
from memlab.finding.excerpts import phrase_pattern
from memlab.i18n import current, tr, translatable, trn
from memlab.notes import display
from memlab.runtime.clock import local
from memlab.wording import characters, moment, source

# A hit's remarks are in English, since the model reads them. Some end in a value.
_REMARKS = (
    translatable("pinned"),
    translatable("first message"),
    translatable("left unanswered"),
    translatable("with edits"),
    translatable("cut short"),
    translatable("a line put into the code"),
    translatable("file changed since"),
    translatable("file gone since"),
    translatable("file may have changed since"),
    translatable("not confirmed by the user"),
    translatable("held until {when}"),
    translatable("conflicts with {id}"),
    translatable("since corrected, see {id}"),
    translatable("from {host}"),
    translatable("on {machine}"),
    translatable("by {author}"),
)


def short(number: float, units: Sequence[str] = ("", "k", "M", "G")) -> str:
    """Write a number as three digits and a unit."""
    if abs(number) >= 999.5 and len(units) > 1:
        return short(number / 1000, units[1:])
    return f"{number:.3g}{units[0]}"


def remark(note: str) -> str:
    """Translate a hit's remark. One that is not known, such as a plugin's, stays as it is."""
    for message in _REMARKS:
        start, _, placeholder = message.partition("{")
        if placeholder and note.startswith(start):
            return tr(message, **{placeholder.removesuffix("}"): note.removeprefix(start)})
        if note == message:
            return tr(message)
    return note


def pieces(
    text: str, spans: Iterable[tuple[int, int]], start: int = 0, end: int | None = None
) -> Iterator[tuple[str, str]]:
    """Cut `text[start:end]` into pairs of a plain part and the marked part after it."""
    text = text[:end]
    done = start
    for left, right in spans:
        if right > start and left < len(text):
            yield text[done:left], text[max(done, left) : right]
            done = right
    yield text[done:], ""


templates = Environment(
    loader=PackageLoader("memlab.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.do"],
)
templates.globals |= {"tr": tr, "trn": trn, "program": program, "language": current}
templates.tests["collection"] = lambda value: isinstance(value, list | dict)
templates.filters |= {
    "number": "{:,}".format,
    "short": short,
    "bytes": lambda size: short(size, (" B", " kB", " MB", " GB")),
    "moment": moment,
    "day": lambda at: f"{local(at):%Y-%m-%d}",
    "clock": lambda at: f"{local(at):%H:%M}",
    "characters": characters,
    "remark": remark,
    "source": source,
    "as_menu": lambda values: {value: value for value in values},
    "setting_label": setting_label,
    "value_label": value_label,
    "project_name": project_name,
    "places_of": lambda text, words: [found.span() for found in phrase_pattern(words).finditer(text)],
    "file_name": lambda path: path.rpartition("/")[2],
    "note_label": display.label,
    "pieces": pieces,
    "slug": lambda words: "-".join(words.split()),
    "share": lambda part, whole, scale: round(part / whole * scale, 1),
}


def compile_all() -> None:
    for name in templates.list_templates(["html"]):
        templates.get_template(name)


def render(name: str, visit: Visit, **values: Any) -> str:
    return templates.get_template(f"{name}.html").render(visit=visit, link=visit.link, **values)
