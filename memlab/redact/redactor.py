"""Masks the credentials in a text and leaves every other character as it was.

`readings` unwraps the text, and each rule finds secrets in each reading:

- `named_values`: a name gives the value away. It builds on `mentions` (where names are), `harmless` (what stays) and
  `distant_values` (values that do not follow at once).
- `objects` and `tables`: another field of the same object does, or a column's name.
- `commands`: the value's place in a known command or call does.
- `known_shapes` and `private_keys`: the value's own form does.

One pass of `search` finds the triggers of the rules, which are then tried only there.
All share `names` (what a name promises), `looks` (what a value looks like) and `syntax` (where a value ends).
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from memlab.redact import commands, known_shapes, objects, tables
from memlab.redact.mentions import find_stems, mentions
from memlab.redact.named_values import named_values, pins
from memlab.redact.names import non_ascii_names
from memlab.redact.private_keys import private_keys
from memlab.redact.readings import Reading, decoded, json_strings, readings, undisguised
from memlab.redact.view import MASK, Span, View, compiled, merged

_MOST_PASSES = 8
_NEARBY = 1000  # characters on each side of a mask that are read again
_JSON_STRING_OR_NUMBER = r'"((?:[^"\\]++|\\.)*+)"|-?\d[\d.eE+-]*+'
_SHORTEST = 5  # `pw=12` is the least that any rule masks


def redact(text: str, patterns: Sequence[str] = ()) -> str:
    """Replace each secret with `MASK`. It is pure, idempotent and linear in time, and valid JSON stays valid.

    `patterns` are more regular expressions to mask. One that has a group named `secret` masks only that group.
    """
    spans = _secrets(text)
    if patterns:
        spans += _matches(text, patterns)
    for _ in range(_MOST_PASSES):
        if not spans:
            break
        kept, masks = _split(text, spans)
        text = _join(kept, masks)
        # A mask can change how its neighbours read. Checking only those spares a huge text its second pass.
        near = _join([_ends(part) for part in kept], masks)
        if _join(*_split(near, _secrets(near))) == near:
            break
        spans = _secrets(text)
    return text


def _secrets(text: str) -> list[Span]:
    spans: list[Span] = []
    if len(text) >= _SHORTEST or not text.isascii():
        for reading in readings(text):
            for span in _apply_rules(View(reading.text)):
                spans += reading.in_source(span)
    return spans


def _apply_rules(view: View) -> list[Span]:
    spans = [*known_shapes.in_database_addresses(view), *known_shapes.seed_phrases(view), *commands.piped(view)]
    stems = []
    if view.starts:  # most short texts hold no trigger
        spans += private_keys(view)
        spans += known_shapes.in_urls(view)
        spans += known_shapes.seed_arrays(view)
        spans += pins(view)
        spans += commands.after_flags(view)
        spans += commands.by_place(view)
        spans += objects.sibling_fields(view)
        spans += objects.google_secrets(view)
        stems = find_stems(view)
    foreign_names = list(non_ascii_names(view.text))
    if stems or foreign_names:
        spans += named_values(mentions(view, stems, foreign_names))
        spans += tables.columns(view, stems + [end for _, end, _, _ in foreign_names])
        spans += tables.inserted_rows(view, stems)
        spans += objects.kubernetes_secrets(view, stems)
    runs = known_shapes.long_runs(view)
    if runs:
        spans += known_shapes.vendor_keys(view, runs)
        spans += [span for span, plain in known_shapes.base64_texts(view, runs) if _secrets(plain)]
    return spans


def _matches(text: str, patterns: Sequence[str]) -> list[Span]:
    """Find the user's own patterns: in the text as it is, in each reading, and in each string of a JSON text."""
    all_readings = [Reading(text), *readings(text)]
    if _is_json(text):
        whole = undisguised(text)
        strings = json_strings(whole.text)
        if strings:
            all_readings.append(decoded(whole, strings))
    spans = []
    for reading in all_readings:
        for pattern in patterns:
            regex = compiled(pattern, re.MULTILINE)
            group = regex.groupindex.get("secret", 0)
            for found in regex.finditer(reading.text):
                if found[group] and found[group] not in MASK:
                    spans += reading.in_source(found.span(group))
    return spans


def _is_json(text: str) -> bool:
    if not compiled(r"\s*+[{\[]").match(text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _split(text: str, spans: list[Span]) -> tuple[list[str], list[str]]:
    """Return the parts that stay, and the mask that follows each but the last."""
    spans = merged(spans)
    masked: Iterable[tuple[int, int, str]] = ((start, end, _mask_for(text, start, end)) for start, end in spans)
    if spans and _is_json(text):
        masked = _within_json_values(text, spans)
    kept, masks, done = [], [], 0
    for start, end, mask in masked:
        kept.append(text[done:start])
        masks.append(mask)
        done = end
    return [*kept, text[done:]], masks


def _within_json_values(text: str, spans: list[Span]) -> Iterator[tuple[int, int, str]]:
    """Cut sorted spans down to the insides of strings and to whole numbers, so that no match can break the JSON."""
    for token in compiled(_JSON_STRING_OR_NUMBER).finditer(text):
        left, right = token.span(token.lastindex or 0)
        first = bisect_right(spans, left, key=lambda span: span[1])
        last = bisect_left(spans, right, key=lambda span: span[0])
        if first >= last or left == right:
            continue
        if not token.lastindex:
            yield left, right, f'"{MASK}"'
            continue
        escapes = [escape.span() for escape in compiled(r"\\(?:u....|.)").finditer(text, left, right)]
        inside = [(max(start, left), min(end, right)) for start, end in spans[first:last]]
        for start, end in merged([_over_whole_escapes(span, escapes) for span in inside]):
            yield start, end, _mask_for(text, start, end)


def _over_whole_escapes(span: Span, escapes: list[Span]) -> Span:
    first = bisect_right(escapes, span[0], key=lambda escape: escape[1])
    last = bisect_left(escapes, span[1], key=lambda escape: escape[0])
    if first >= last:
        return span
    return min(span[0], escapes[first][0]), max(span[1], escapes[last - 1][1])


def _join(kept: list[str], masks: list[str]) -> str:
    return "".join(part + mask for part, mask in zip(kept, [*masks, ""], strict=True))


def _ends(part: str) -> str:
    if len(part) < 2 * _NEARBY:
        return part
    return part[:_NEARBY] + part[-_NEARBY:]


def _mask_for(text: str, start: int, end: int) -> str:
    """A number in JSON that is nested or cut off becomes a string, quoted as its key is."""
    if text[start:end].lstrip("-").isdigit():
        key = compiled(r'(\\*+")\]?\s*+:\s*+\Z').search(text, max(0, start - 200), start)
        if key:
            return f"{key[1]}{MASK}{key[1]}"
    return MASK
