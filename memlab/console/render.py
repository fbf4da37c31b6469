"""Templates into HTML. Jinja escapes every value, and nothing here marks one as safe."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from memlab.commands.wording import moment, shown
from memlab.console.language import Language
from memlab.console.visit import Visit
from memlab.runtime.clock import local


def short(number: float, units: Sequence[str] = ("", "k", "M", "G")) -> str:
    """Three digits and a unit."""
    return short(number / 1000, units[1:]) if abs(number) >= 999.5 and units[1:] else f"{number:.3g}{units[0]}"


def pieces(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[str, str]]:
    """The text as pairs of a plain part and the marked part after it."""
    done = 0
    for start, end in spans:
        yield text[done:start], text[start:end]
        done = end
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
templates.filters |= {
    "number": "{:,}".format,
    "short": short,
    "bytes": lambda size: short(size, (" B", " kB", " MB", " GB")),
    "moment": moment,
    "day": lambda at: f"{local(at):%Y-%m-%d}",
    "clock": lambda at: f"{local(at):%H:%M}",
    "shown": shown,
    "pieces": pieces,
    "slug": lambda words: "-".join(words.split()),
    "share": lambda part, whole, scale: round(part / whole * scale, 1),
}


def compile_all() -> None:
    for name in templates.list_templates(["html"]):
        templates.get_template(name)


def render(name: str, visit: Visit, language: Language, **values: Any) -> str:
    words = {"_": language.page, "many": language.many, "said": language.engine, "language": language}
    return templates.get_template(f"{name}.html").render(words, visit=visit, link=visit.link, **values)
