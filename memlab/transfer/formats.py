"""The two export formats. Each opens with a line that names the format, its version and the conversation."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

import orjson

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.clock import local, utc
from memlab.store.record import Record

Format = Literal["jsonl", "markdown"]

NAME = "memlab-export"
VERSION = 1
SUFFIXES = {"jsonl": ".jsonl", "markdown": ".md"}
_LONGEST_HEADER = 2**16
_HEADING = re.compile(r"## ([a-z]\d\w{3}) · ")
_JSON_ID = re.compile(r'\{"id": ?"(\w*)"')
_FENCE = re.compile(r"`{3,}")
_MARKUP = re.compile(r"[\\`*_\[\]<>&!|~]")


class Header(NamedTuple):
    session: str
    format: Format
    records: int | None  # JSON Lines only: how many follow, so that a file cut short is noticed
    version: object = VERSION

    def line(self) -> str:
        fields = {"format": NAME, "version": self.version, "session": self.session}
        if self.format == "markdown":
            comment = _dumped(fields).replace(">", "\\u003e")
            return f"<!-- {comment} -->\n"
        return _dumped({**fields, "records": self.records}) + "\n"


def open_export(path: Path) -> TextIO:
    """Lines end at \\n alone, and bytes that are not UTF-8 pass through a rewrite unchanged."""
    return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="\n")


def read_header(file: TextIO) -> tuple[Header | None, int]:
    """Return the header, or None if the file is no export, and the number of lines read."""
    number = 1
    line = file.readline(_LONGEST_HEADER)
    while line.isspace():
        number += 1
        line = file.readline(_LONGEST_HEADER)
    line = line.strip()
    format: Format = "markdown" if line.startswith("<!--") else "jsonl"
    fields = _parsed(line.removeprefix("<!--").removesuffix("-->"))
    if fields.get("format") != NAME or "version" not in fields or not isinstance(fields.get("session"), str):
        return None, number
    records = fields.get("records")
    if not isinstance(records, int):
        records = None
    return Header(fields["session"], format, records, fields["version"]), number


def header_of(path: Path) -> Header | None:
    if not path.is_file():
        return None
    with open_export(path) as file:
        return read_header(file)[0]


def check_version(path: Path, header: Header) -> None:
    if header.version != VERSION:
        message = tr(
            "{path} has export format {found}; this memlab reads only the number {known}.",
            path=path,
            found=f"{header.version!r:.20}",
            known=VERSION,
        )
        raise MemlabError("export_version", message)


def render(header: Header, records: Iterable[tuple[Record, str]]) -> Iterator[str]:
    """Yield a whole export, piece by piece."""
    yield header.line()
    if header.format == "markdown":
        yield f"# Conversation {_plain(header.session)}\n\n"
    for record, text in records:
        yield render_record(header.format, record, text)


def render_record(format: Format, record: Record, text: str) -> str:
    if format == "markdown":
        return _as_markdown(record, text)
    return _dumped(as_fields(record, text)) + "\n"


def as_fields(record: Record, text: str) -> dict[str, Any]:
    fields = {
        "id": record.ref,
        "event_id": record.event_id,
        "kind": record.kind,
        "at": utc(record.at).isoformat(),
        "author": record.author,
        "tool": record.tool,
        "call_id": record.call_id,
        "is_error": bool(record.is_error),
        "agent": record.agent,
        "altered": record.altered,
    }
    return {key: value for key, value in fields.items() if value} | {"text": text}


def owned_lines(header: Header, lines: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    """Pair each line after the header with the short id of the record that it is part of, if any."""
    if header.format == "markdown":
        return _owned_markdown_lines(lines)
    return ((_json_id(line), line) for line in lines)


def _owned_markdown_lines(lines: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    ref = fence = None
    for line in lines:
        heading = _HEADING.match(line)
        if heading and not fence:
            ref = heading[1]
        if fence or line.startswith(("## ", "```")):
            yield ref, line
        else:
            yield None, line
        opening = _FENCE.match(line)
        if fence and line.strip() == fence:
            ref = fence = None
        elif ref and opening and not fence:
            fence = opening[0]


def _json_id(line: str) -> str | None:
    as_written = _JSON_ID.match(line)  # this also serves for a line that was cut
    if as_written:
        return as_written[1]
    ref = _parsed(line).get("id")
    return ref if isinstance(ref, str) else None


def _as_markdown(record: Record, text: str) -> str:
    """The text is fenced, so that a viewer renders none of it and loads nothing that it links to."""
    fence = "`" * (max(map(len, _FENCE.findall(text)), default=2) + 1)
    when = f"{local(record.at):%Y-%m-%d %H:%M %z}"
    return f"## {record.ref} · {when} · {_plain(record.speaker)}\n\n{fence}text\n{text}\n{fence}\n\n"


def _plain(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))


def _dumped(fields: dict[str, Any]) -> str:
    line = orjson.dumps(fields).decode()
    for separator in "\x85\u2028\u2029":  # legal in JSON, but many programs end a line there
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line


def _parsed(line: str) -> dict[str, Any]:
    """Return the JSON object in the line, or an empty one."""
    try:
        fields = orjson.loads(line.encode(errors="replace"))
    except orjson.JSONDecodeError:
        return {}
    return fields if isinstance(fields, dict) else {}
