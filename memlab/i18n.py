"""Messages for people, through gettext. A message's id is its English text; what the model reads is never translated.

Placeholders are named, as in `tr("Saved {name}.", name=name)`, so that a translation can reorder them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import NullTranslations

CATALOGS = Path(__file__).with_name("locale")
_catalog: ContextVar["NullTranslations | None"] = ContextVar("catalog", default=None)


def tr(message: str, /, **values: object) -> str:
    """Translate a message and fill in its placeholders."""
    if catalog := _catalog.get():
        message = catalog.gettext(message)
    return message.format(**values) if values else message


def trn(singular: str, plural: str, n: int, /, **values: object) -> str:
    """Translate a message that depends on a number. `{n}` stands for the number, with thousands separators."""
    message = singular if n == 1 else plural
    if catalog := _catalog.get():
        message = catalog.ngettext(singular, plural, n)
    return message.format(n=f"{n:,}", **values)


def translatable(message: str) -> str:
    """Mark a constant for extraction. Whoever shows it passes it to `tr`."""
    return message


@contextmanager
def language(tag: str) -> Iterator[None]:
    """Translate into this language within the block. A language without a catalog gets English."""
    token = _catalog.set(_load(tag[:2].lower()))
    try:
        yield
    finally:
        _catalog.reset(token)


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
