"""Messages for people, through gettext. A message's id is its English text; what the model reads is never translated.

Placeholders are named, as in `tr("Saved {name}.", name=name)`, so that a translation can reorder them.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import GNUTranslations

CATALOGS = Path(__file__).with_name("locale")
_CHINESE = re.compile(r"^(zh|chinese)(?![a-z])|chinese$|中文|汉语")  # as locales, browsers and hosts' settings name it
_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order
_FOR_MODEL = "model"  # in place of a tag: English, whatever the setting says
_TELLING = 12  # fixed characters from which a message is recognized inside a longer text


@dataclass
class _Translator:
    code: str
    english: dict[str, str] = field(default_factory=dict)  # of each text that it has made, in order

    @property
    def catalog(self) -> "GNUTranslations":
        return _load(self.code)


_translator: ContextVar[_Translator | None] = ContextVar("translator", default=None)
_host_tag: ContextVar[str] = ContextVar("host_tag", default="")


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


def from_english(text: str) -> str:
    """Translate a text that was stored in English, by finding the messages that it was made of."""
    translator = _translator.get()
    if translator is None or " " not in text.strip():
        return text
    if text != text.strip():
        return text.replace(text.strip(), from_english(text.strip()))
    for message, longest_part in _recognizable(translator.code):
        found = _pattern(message).search(text) if longest_part in text else None
        if found:
            values = {name: from_english(value) for name, value in found.groupdict().items()}
            template = translator.catalog.gettext(message)
            translated = "".join(fixed + values.get(name, "") for fixed, name in _parts(template))
            whole = from_english(text[: found.start()]) + translated + from_english(text[found.end() :])
            translator.english[whole] = text
            return whole
    return text


def translatable(message: str) -> str:
    """Mark a constant for extraction. Whoever shows it passes it to `tr`."""
    return message


def current() -> str:
    """Name the language that `tr` translates into now: en or zh."""
    translator = _translator.get()
    return translator.code if translator else "en"


@contextmanager
def language(tag: str | None) -> Iterator[None]:
    """Use the language of a host or a browser within the block, unless `follow_setting` finds another one set.

    A language without a catalog gets English. Without a tag, the locale decides.
    """
    token = _host_tag.set(tag or "")
    try:
        with follow_setting("auto"):
            yield
    finally:
        _host_tag.reset(token)


@contextmanager
def english() -> Iterator[None]:
    """Translate nothing within the block. It is for what the model reads, and for what is stored or cached."""
    with language(_FOR_MODEL):
        yield


@contextmanager
def follow_setting(setting: str) -> Iterator[None]:
    """Use the language that this value of the setting `language` stands for, within the block."""
    tag = _host_tag.get()
    if setting != "auto" and tag != _FOR_MODEL:
        tag = setting
    translator = None
    if _CHINESE.search((tag or _locale()).strip().lower()):
        translator = _translator.get() or _Translator("zh")
    token = _translator.set(translator)
    try:
        yield
    finally:
        _translator.reset(token)


def _locale() -> str:
    for name in _LOCALE_VARIABLES:
        if os.environ.get(name):
            return os.environ[name]
    if sys.platform == "win32":  # which sets none of them
        import locale

        return locale.getlocale()[0] or ""
    return ""


def _fill(message: str, values: dict[str, object]) -> str:
    return message.format(**values) if values else message


@cache
def _load(code: str) -> "GNUTranslations":
    """Read the catalog that scripts/update_catalogs.py has compiled."""
    from gettext import GNUTranslations

    with (CATALOGS / f"{code}.mo").open("rb") as file:
        return GNUTranslations(file)


def _parts(message: str) -> list[tuple[str, str]]:
    """Cut a message into pairs of fixed text and the name of the placeholder after it, which may be empty."""
    pieces = re.split(r"\{(\w+)[^{}]*\}", message)
    return list(zip(pieces[::2], [*pieces[1::2], ""], strict=True))


def _fixed_size(message: str) -> int:
    return sum(len(fixed) for fixed, _ in _parts(message))


@cache
def _recognizable(code: str) -> list[tuple[str, str]]:
    """List the catalog's messages, each with its longest fixed part: sentences before phrases, long before short."""

    def rank(message: str) -> tuple[bool, int]:
        size = _fixed_size(message)
        return size >= _TELLING and message.endswith((".", "?")), size

    messages = [id for id in vars(_load(code))["_catalog"] if isinstance(id, str)]  # gettext has no way to list them
    listed = []
    for message in sorted(messages, key=rank, reverse=True):
        longest_part = max((fixed for fixed, _ in _parts(message)), key=len)
        is_vague = _fixed_size(message) < _TELLING and message.startswith("{") and not message.endswith(".")
        if any(map(str.isalpha, longest_part)) and not is_vague:  # "{first} and {last}" would match too much
            listed.append((message, longest_part))
    return listed


@cache
def _pattern(message: str) -> re.Pattern[str]:
    """Match what a message can come out as. A placeholder at its start stays within one sentence."""
    parts = _parts(message)
    pattern, named = "", set()
    for number, (fixed, name) in enumerate(parts):
        pattern += re.escape(fixed)
        if name in named:
            pattern += f"(?P={name})"
        elif name and not pattern:
            pattern += rf"(?P<{name}>(?:[^.\s]|\.(?! ))(?:[^.]|\.(?! ))*?)"
        elif name and parts[number + 1 :] == [("", "")]:
            pattern += f"(?P<{name}>.+)"
        elif name:
            pattern += f"(?P<{name}>.+?)"
        if name:
            named.add(name)
    if message.endswith("."):
        pattern += r"(?=\s|$)"
    if _fixed_size(message) < _TELLING:
        pattern = f"^{pattern}$"
    return re.compile(pattern)
