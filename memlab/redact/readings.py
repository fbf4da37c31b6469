"""Undoes what tools wrap around a file's text, so that each rule is written once, for the plain file.

A reading is the text without one or more wrappers: JSON escapes, line numbers, grep's file names, a diff's signs,
percent-encoding. Where a wrapper may as well be content, the text is read both with and without it.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from memlab.redact.view import Span, compiled, merged, non_ascii

Edit = tuple[int, int, int]  # the start and end of a stretch that was replaced, and the length of its replacement
Replacement = str | Callable[[re.Match[str]], str]

# Full-width commas, brackets and sentence marks stay as they are: in Chinese text they end a value.
_FULL_WIDTH = "[０-９Ａ-Ｚａ-ｚ：＝＿－＂＇．／＠＋＃＄％＆＊\u3000\xa0]"
_FULL_WIDTH_OFFSET = 0xFEE0
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\xad\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_COLOUR = r"\[[0-9;?]*+[A-Za-z]"  # what follows ESC in a terminal's colour code
# `\u5bc6` at any depth of escaping, but for control characters, quotes and backslashes, which are JSON's syntax.
_UNICODE_ESCAPE = rf"\\(?<!\\\\)\\*+u(?:001[bB]{_COLOUR}|((?!00[01]|0022|005[cC])[0-9a-fA-F]{{4}}))"

_JSON_ESCAPE = r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})'
_STRING = r'"([^"\\\n]*+(?:\\.[^"\\\n]*+)*+)(?:"|$)'  # its end may have been cut off
_FOREIGN_ESCAPE = r'\\(?![\\"/bfnrt]|u[0-9a-fA-F]{4})'  # in a text without `\\`, one that JSON does not have
_WORTH_DECODING = r'\\(?:["t]|n(?!"))'  # a string that holds quotes, tabs or more than one line
# A JSON value of one line that begins with the margin of a diff, a viewer or grep.
_STRING_WITH_MARGIN = r"""(?x)":[ ]?"
    (?=[+-] | [ ]*+(?:L|Line[ ])?\d{1,9}+[:|→] | [^":]++(?<!\d\d):\d++: | (?:[A-Z]:)?[^\s":./]*+[./][^\s":]++:)
    ((?:[^"\\\n]++|\\\\)++)(?=(?:\\n)?")"""
_DIVIDER = "\n\0\n"  # between the parts of an excerpt: a line that no rule takes for a value
_DECODER = json.JSONDecoder(strict=False)  # which takes control characters in a string
_DEEPEST = 8  # strings within strings; the rules still read the escapes that are left below that

# Each margin is matched together with the line break before it.
_LINE_NUMBER = r"""(?x)\n[ ]*+(?:L(?:ine[ ])?+)?+(\d{1,9}+)
    (?: \t | →              # cat -n, nl, Claude Code
      | :(?:[ ]|(?=\r?\n))  # DSH, OpenCode, Gemini's grep
      | [ ]*+[|│][ ]?       # OpenCode, bat, compilers
    )"""
_GREP_MARGIN = r"""(?x)\n(?!\d{4}-\d\d-\d\d[T ])(?:[A-Z]:(?=\\))?
    (?: \d{1,9}+[:-]                                                     # one file
      | [^\s:]{1,200}?(?: :\d{1,9}+: | -\d{1,9}+-(?!\S{0,200}?\.\w++[:-]\d) )  # path:12: and, for context, path-12-
      | [^\s:][^\n:]{1,200}+:\d{1,9}+:                                   # a path with blanks
      | [^\s:./]{0,200}+[./][^\s:]{1,200}+:(?!//)                        # path:
    )"""
# How a line begins that grep matched (a log's time is no path), or that a diff added or removed.
_GREP_PATH = r"[A-Z]:\\|[^\n:]++(?<![ \d]\d):\d++:|[^\s:./]*+[./][^\s:]++:(?!//)"
_GREP_MATCH = rf"(?=\S)(?!\d{{4}}-\d\d-\d\d[T ])(?=.*:)(?:\d++:|{_GREP_PATH})"
_ADDED = r"\+"
_REMOVED = r"-(?:[^ \n-]|  |-[^ -])"  # neither a list's bullet nor a ruler
# One quick look for all of them, which leaves an indented line at once.
_ANY_MARGIN = rf"\n(?!\t| ++[^L\d])(?: *+(?:Line |L|)\d++(?:[\t→:]| *+[|│])|{_ADDED}|{_REMOVED}|{_GREP_MATCH})"
_NEW_SIDE = r"\n(?:-.*+\n)*+[+ ]?"
_OLD_SIDE = r"\n(?:\+.*+\n)*+[- ]?"
_CONTEXT = 600  # characters around a doubtful wrapper that are read again without it

_ENCODED_SYNTAX = {"%": "%(?:3[ADad]|22)", "&": "&(?:quot|apos|lt|#0?3[49]|#x2[27]);"}  # `:`, `=`, quotes and `<`
_ENCODED = r"%(?!5[Cc])([2-7][0-9A-Fa-f])|&(?:quot|apos|lt|gt|amp|#0?3[49]|#x2[27]);"
_ENTITIES = {"&quot;": '"', "&#34;": '"', "&#034;": '"', "&#x22;": '"', "&lt;": "<", "&gt;": ">", "&amp;": "&"}


class Reading:
    """A text that was made from another by replacing parts, and the way back to offsets in the first text."""

    def __init__(self, text: str, parent: "Reading | None" = None, edits: Callable[[], Iterable[Edit]] = tuple) -> None:
        """`edits` is called only if a secret is found, which is rare."""
        self.text = text
        self._parent = parent
        self._edits = edits

    def in_source(self, span: Span) -> list[Span]:
        if self._parent is None:
            return [span]
        return [piece for part in self._in_parent(span) for piece in self._parent.in_source(part)]

    def replacing(self, pattern: str, replacement: Replacement) -> "Reading":
        regex = compiled(pattern)

        def edits() -> Iterator[Edit]:
            for found in regex.finditer(self.text):
                new = replacement if isinstance(replacement, str) else replacement(found)
                yield found.start(), found.end(), len(new)

        return Reading(regex.sub(replacement, self.text), self, edits)

    def _in_parent(self, span: Span) -> list[Span]:
        ends, shifts = self._shifts
        start, end = (offset + shifts[bisect_right(ends, offset)] for offset in span)
        return [(start, end)]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """Where each replacement ends in this text, and how far the parent is ahead before and after each."""
        ends, shifts = [], [0]
        for start, end, length in self._edits():
            shifts.append(shifts[-1] + end - start - length)
            ends.append(end - shifts[-1])
        return ends, shifts


class _Excerpt(Reading):
    """Some parts of a text, one after the other. No span reaches from one part into the next."""

    def __init__(self, parent: Reading, parts: list[Span]) -> None:
        super().__init__(_DIVIDER.join([parent.text[start:end] for start, end in parts]), parent, lambda: _gaps(parts))
        self._parts = parts

    def _in_parent(self, span: Span) -> list[Span]:
        [(start, end)] = super()._in_parent(span)
        first = bisect_right(self._parts, start, key=lambda part: part[1])
        last = bisect_right(self._parts, end - 1, key=lambda part: part[0])
        return [(max(start, left), min(end, right)) for left, right in self._parts[first:last]]


def _gaps(parts: list[Span]) -> Iterator[Edit]:
    yield 0, parts[0][0], 0
    for before, after in pairwise(parts):
        yield before[1], after[0], len(_DIVIDER)


class _Outline(Reading):
    """A text whose JSON strings are read elsewhere. Their first lines stay, since a key may give a whole one away."""

    def __init__(self, parent: Reading, strings: list[Span]) -> None:
        cuts, kept, done = [], [], 0
        for start, end in strings:
            line_break = parent.text.find("\\n", start, end)
            if line_break >= 0:
                cuts.append((line_break + 2, end, 0))
                kept.append(parent.text[done : line_break + 2])
                done = end
        super().__init__("".join([*kept, parent.text[done:]]), parent, lambda: cuts)
        self._strings = strings

    def _in_parent(self, span: Span) -> list[Span]:
        [(start, end)] = super()._in_parent(span)
        index = bisect_right(self._strings, start, key=lambda string: string[1])
        if index < len(self._strings) and self._strings[index][0] < start and end < self._strings[index][1]:
            return []  # the decoded string, which has all its lines, decides
        return [(start, end)]


def readings(text: str) -> Iterator[Reading]:
    """Yield each way to read the text. All begin with a line break, so that every line has one before it."""
    return _unwrapped(undisguised(text), _DEEPEST)


def undisguised(source: str) -> Reading:
    r"""Read a text without colour codes, zero-width characters, `\uXXXX` escapes and full-width letters."""
    reading = Reading(source)
    foreign = non_ascii(source)
    disguises = []
    if foreign:
        disguises = [f"{mark}{mark}*" for mark in _INVISIBLE if mark in foreign]
    if "\x1b" in source:
        disguises.append(r"\x1b" + _COLOUR)
    if "\\" in source and compiled(r"\\u").search(source):  # twice as fast as `in`
        disguises.append(_UNICODE_ESCAPE)
    if disguises:
        reading = reading.replacing("|".join(disguises), _escaped_character)
        foreign = non_ascii(reading.text)
    if foreign:
        for wide in set(compiled(_FULL_WIDTH).findall(foreign)):
            narrow = " " if wide.isspace() else chr(ord(wide) - _FULL_WIDTH_OFFSET)
            reading = Reading(reading.text.replace(wide, narrow), reading)
    return reading


def _escaped_character(found: re.Match[str]) -> str:
    if not found.lastindex:
        return ""
    return chr(int(found[1], 16)).strip(_INVISIBLE)


def _unwrapped(reading: Reading, depth: int) -> Iterator[Reading]:
    strings = _escaped_strings(reading.text)
    if strings and depth:
        yield from _unwrapped(decoded(reading, strings), depth - 1)
        reading = _Outline(reading, strings)
    reading = Reading("\n" + reading.text, reading, _line_break_added)
    for plain in _without_margins(reading):
        yield plain
        for mark, syntax in _ENCODED_SYNTAX.items():
            if mark in plain.text:
                yield from _near(plain, syntax, _ENCODED, _encoded_character)


def _line_break_added() -> list[Edit]:
    return [(0, 0, 1)]


def _escaped_strings(text: str) -> list[Span]:
    """Find the insides of the JSON strings that are worth decoding. Only lines with such an escape are parsed."""
    strings = []
    if text.startswith(("{", "[")):
        strings = [string.span(1) for string in compiled(_STRING_WITH_MARGIN).finditer(text)]
    if "\\" not in text:
        return strings
    worth_decoding = compiled(_WORTH_DECODING)
    escape = worth_decoding.search(text)
    while escape:
        line_start = text.rfind("\n", 0, escape.start()) + 1
        line_end = text.find("\n", escape.start())
        if line_end < 0:
            line_end = len(text)
        for string in compiled(_STRING).finditer(text, line_start, line_end):
            if "\\" in string[1] and worth_decoding.search(string[0]) and _is_json(string[1]):
                strings.append(string.span(1))
        escape = worth_decoding.search(text, line_end)
    return merged(strings)


def json_strings(text: str) -> list[Span]:
    """Find the insides of all JSON strings."""
    return [string.span(1) for string in compiled(_STRING).finditer(text) if string[1] and _is_json(string[1])]


def _is_json(inside: str) -> bool:
    return not compiled(_FOREIGN_ESCAPE).search(inside.replace("\\\\", ""))


def _decode(inside: str) -> str:
    text: str = _DECODER.raw_decode(f'"{inside}"')[0]
    return text


def decoded(reading: Reading, strings: list[Span]) -> Reading:
    """Read only these JSON strings, with their escapes decoded."""
    escaped = _Excerpt(reading, strings)

    def edits() -> Iterator[Edit]:
        for escape in compiled(_JSON_ESCAPE).finditer(escaped.text):
            yield escape.start(), escape.end(), 1

    return Reading(_decode(escaped.text), escaped, edits)


def _without_margins(reading: Reading) -> list[Reading]:
    plain, numbered = [reading], reading
    margin = compiled(_ANY_MARGIN).search(reading.text)
    if not margin:
        return plain
    first = compiled(_LINE_NUMBER).search(reading.text, margin.start())
    if first:
        second = compiled(_LINE_NUMBER).search(reading.text, first.end())
        if second and int(second[1]) == int(first[1]) + 1:  # they count up, so they are no content
            reading = reading.replacing(_LINE_NUMBER, "\n")
            plain = [reading]
        else:
            [unnumbered] = _near(reading, _LINE_NUMBER, _LINE_NUMBER, "\n")
            plain += [unnumbered, *_without_grep_and_diff(unnumbered)]
    if reading is not numbered and compiled(r"\n\d++[:-]").search(reading.text):
        # grep's `12:` before an indented line looks like a viewer's `12: `.
        plain += _near(numbered, rf"\n{_GREP_MATCH}", _GREP_MARGIN, "\n")
    return plain + _without_grep_and_diff(reading)


def _without_grep_and_diff(reading: Reading) -> list[Reading]:
    """A diff has two readings: a changed value has two lines, and each must follow the line that names it."""
    return [
        *_near(reading, rf"\n{_GREP_MATCH}", _GREP_MARGIN, "\n"),
        *_near(reading, rf"\n{_ADDED}", _NEW_SIDE, "\n"),
        *_near(reading, rf"\n{_REMOVED}", _OLD_SIDE, "\n"),
    ]


def _near(reading: Reading, sign: str, wrapper: str, replacement: Replacement) -> list[Reading]:
    """Read the lines around each `sign` of a wrapper without that wrapper. Return that one reading, or none."""
    text = reading.text
    found = compiled(sign).search(text)
    if not found:
        return []
    parts: list[Span] = []
    while found:
        start = text.rfind("\n", 0, max(1, found.start() - _CONTEXT))
        if parts and start <= parts[-1][1]:
            start = parts.pop()[0]
        end = text.find("\n", found.end() + 2 * _CONTEXT)
        if end < 0:
            parts.append((start, len(text)))
            break
        parts.append((start, end))
        found = compiled(sign).search(text, end - _CONTEXT)
    return [_Excerpt(reading, parts).replacing(wrapper, replacement)]


def _encoded_character(found: re.Match[str]) -> str:
    if found[1]:
        return chr(int(found[1], 16))
    return _ENTITIES.get(found[0], "'")
