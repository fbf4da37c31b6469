"""Messages for people, through gettext. A message's id is its English text; what the model reads is never translated.

Placeholders are named, as in `tr("Saved {name}.", name=name)`, so that a translation can reorder them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import NullTranslations

CATALOGS = Path(__file__).with_name("locale")


@dataclass
class _Translator:
    catalog: "NullTranslations"
    english: dict[str, str] = field(default_factory=dict)  # of each text that it has made, in order


_translator: ContextVar[_Translator | None] = ContextVar("translator", default=None)


def tr(message: str, /, **values: object) -> str:
    """Translate a message and fill in its placeholders."""
    english = _fill(message, values)
    translator = _translator.get()
    if translator is None or not message:  # gettext answers an empty id with the catalog's header
        return english
    translated = _fill(translator.catalog.gettext(message), values)
    translator.english[translated] = english
    return translated


def trn(singular: str, plural: str, n: int, /, **values: object) -> str:
    """Translate a message that depends on a number. `{n}` stands for the number, with thousands separators."""
    values["n"] = f"{n:,}"
    english = _fill(singular if n == 1 else plural, values)
    translator = _translator.get()
    if translator is None:
        return english
    translated = _fill(translator.catalog.ngettext(singular, plural, n), values)
    translator.english[translated] = english
    return translated


@dataclass(init=False)
class Deferred:
    """A message for an object that is cached. It is translated each time that it is turned into text."""

    message: str
    values: dict[str, object]

    def __init__(self, message: str, /, **values: object) -> None:
        self.message = message
        self.values = values

    def __str__(self) -> str:
        return tr(self.message, **self.values)

    def __hash__(self) -> int:
        return hash(self.message)


def in_english(text: str) -> str:
    """Undo the translations in a text that was made within this `language` block, so that it can be stored."""
    translator = _translator.get()
    if translator:
        for translated, english in reversed(translator.english.items()):  # a message before those that it quotes
            text = text.replace(translated, english)
    return text


def translatable(message: str) -> str:
    """Mark a constant for extraction. Whoever shows it passes it to `tr`."""
    return message


@contextmanager
def language(tag: str) -> Iterator[None]:
    """Translate into this language within the block. A language without a catalog gets English."""
    catalog = _load(tag[:2].lower())
    token = _translator.set(_Translator(catalog) if catalog else None)
    try:
        yield
    finally:
        _translator.reset(token)


def _fill(message: str, values: dict[str, object]) -> str:
    return message.format(**values) if values else message


@cache
def _load(code: str) -> "NullTranslations | None":
    """Compile the catalog in memory, so that a checkout needs no build step."""
    path = CATALOGS / f"{code}.po"
    if not code.isalpha() or not path.is_file():
        return None
    from gettext import GNUTranslations
    from io import BytesIO

    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with path.open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    return GNUTranslations(compiled)
