"""Lays out one page of a record for reading, and finds on it the line that a hit quoted."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memlab.commands.reading import PAGE, checked_page
from memlab.finding.excerpts import phrase_pattern
from memlab.index.passages import LONGEST, is_json, unescaped, without_controls
from memlab.recall import highlights
from memlab.store.record import Record, Source

Span = tuple[int, int]

_LONGEST_CALL = 2**20  # characters. A longer one is read a page at a time, as a result is


class Part(NamedTuple):
    """A record's text, or one argument of a call."""

    name: str
    text: str
    marks: Sequence[Span] = ()
    line: Span | None = None  # the one that was asked for


class Opened(NamedTuple):
    parts: list[Part]
    page: int
    pages: int


def open_record(source: Source, record: Record, words: str, page: int | None, at: int | None) -> Opened:
    """Open the page with this number, or else the one that holds the offset `at` of the stored text."""
    if page or at is None or at >= record.size:
        at = None if page else _first_place(source, record, words)
    if record.kind == "tool_call" and record.size <= _LONGEST_CALL:
        opened = _call(source.text(record.seq), page, at)
    else:
        opened = _text(source, record, page, at)
    parts = [part._replace(marks=highlights(part.text, words, typing=True)) for part in opened.parts]
    return opened._replace(parts=parts)


def _first_place(source: Source, record: Record, words: str) -> int | None:
    """Find the words in a row, for a link that gives no offset."""
    found = phrase_pattern(words).search(source.text(record.seq, 0, _LONGEST_CALL)) if words else None
    return found.start() if found else None


def _text(source: Source, record: Record, page: int | None, at: int | None) -> Opened:
    pages = max(1, -(-record.size // PAGE))
    page = checked_page(page or (at or 0) // PAGE + 1, pages)
    start, end = (_line_start(source, record, number * PAGE) for number in (page - 1, page))
    if at is not None and at >= end:
        return _text(source, record, page + 1, at)
    stored = source.text(record.seq, start, end)
    escaped = record.kind == "tool_call"
    if record.kind == "tool_result" and is_json(source.text(record.seq, 0, 3)):
        escaped = "\\n" in stored and "\n" not in stored.rstrip()  # JSON on one line, which hides a text's lines
    part = Part("", _shown(stored, escaped))
    if at is not None:
        part = _with_line(part, len(_shown(stored[: at - start], escaped)))
    return Opened([part], page, pages)


def _line_start(source: Source, record: Record, offset: int) -> int:
    """Move a page's edge back to the start of its line, so that neither a match nor a colour code is cut in two."""
    if not 0 < offset < record.size:
        return offset
    before = source.text(record.seq, offset - LONGEST, offset)
    last_break = before.rfind("\n")
    if last_break < 0:
        return offset
    return offset - len(before) + last_break + 1


def _shown(text: str, escaped: bool) -> str:
    return without_controls(unescaped(text).replace("\\u001b", "\x1b") if escaped else text)


def _call(stored: str, page: int | None, at: int | None) -> Opened:
    pages: list[list[Part]] = [[]]
    room = PAGE
    for part in _arguments(stored):
        for text in _slices(part.text):
            if len(text) > room and room < PAGE // 2:
                pages.append([])
                room = PAGE
            pages[-1].append(Part(part.name, text))
            room -= len(text)
    if at is not None:
        page = _mark_quoted(pages, stored, at)
    page = checked_page(page or 1, len(pages))
    return Opened(pages[page - 1], page, len(pages))


def _arguments(stored: str) -> list[Part]:
    """A call that is no JSON object, such as one whose middle was cut, comes as one part."""
    with suppress(ValueError, RecursionError):
        given = json.loads(stored)
        if given and isinstance(given, dict):
            return [part for name, value in given.items() for part in _fields(name, value)]
    return [Part("", _shown(stored, is_json(stored)))]


def _fields(name: str, value: object) -> Iterator[Part]:
    """Take a list or an object apart if JSON would hide the lines of a text in it."""
    if isinstance(value, str):
        yield Part(name, without_controls(value))
        return
    written = json.dumps(value, ensure_ascii=False)
    if "\\" not in written and len(written) > LONGEST:
        yield Part(name, json.dumps(value, ensure_ascii=False, indent=2))
    elif "\\" in written and isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(f"{name}.{key}", inner)
    elif "\\" in written and isinstance(value, list):
        for number, inner in enumerate(value):
            yield from _fields(f"{name}[{number}]", inner)
    else:
        yield Part(name, written)


def _slices(text: str) -> Iterator[str]:
    """Cut a text into pieces of at most a page, between lines where it has any."""
    while len(text) > PAGE:
        end = text.rfind("\n", PAGE // 2, PAGE) + 1 or PAGE
        yield text[:end]
        text = text[end:]
    yield text


def _mark_quoted(pages: list[list[Part]], stored: str, at: int) -> int | None:
    """Mark the line at an offset of the stored JSON, and return its page. It is found by its longest plain piece."""
    line = _shown(stored[at : at + LONGEST], is_json(stored)).lstrip("\n").partition("\n")[0]
    piece = max(re.sub(r'"[\w-]+": ?', '"', line).split('"'), key=len).strip()
    earlier = _shown(stored[:at], is_json(stored)).count(piece)
    places = [
        (number, index, found.start())
        for number, parts in enumerate(pages)
        for index, part in enumerate(parts)
        for found in re.finditer(re.escape(piece), part.text)
    ]
    if not piece or not places:
        return None
    number, index, offset = places[min(earlier, len(places) - 1)]
    pages[number][index] = _with_line(pages[number][index], offset)
    return number + 1


def _with_line(part: Part, offset: int) -> Part:
    """Of a line as long as a paragraph, only a passage from the offset on is taken."""
    offset = min(offset, len(part.text))
    start = part.text.rfind("\n", 0, offset) + 1
    end = f"{part.text}\n".index("\n", offset)
    if end - start > 2 * LONGEST:
        start, end = offset, min(end, offset + LONGEST)
    return part._replace(line=(start, end))
