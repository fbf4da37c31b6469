"""The two export formats. Each opens with a line that names the format, its version and the conversation."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from memlab.errors import MemlabError
from memlab.runtime.clock import local, utc
from memlab.store.record import Record

NAME = "memlab-export"
VERSION = 1
_LONGEST_HEADER = 2**16
_HEADING = re.compile(r"## ([a-z]\d\w{3}) · ")
_FENCE = re.compile(r"`{3,}")
_MARKUP = re.compile(r"[\\`*_\[\]<>&!|~]")


class Header(NamedTuple):
    session: str
    markdown: bool
    records: int | None  # JSON Lines only: how many follow, so that a file cut short is noticed
    version: object = VERSION

    def line(self) -> str:
        fields = {"format": NAME, "version": self.version, "session": self.session}
        if self.markdown:
            return "<!-- " + json.dumps(fields).replace(">", "\\u003e") + " -->\n"
        return json.dumps({**fields, "records": self.records}) + "\n"


def open_export(path: Path) -> TextIO:
    """Lines end at \\n alone, and bytes that are not UTF-8 pass through a rewrite unchanged."""
    return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="\n")


def read_header(file: TextIO) -> tuple[Header | None, int]:
    """The header, or None if the file is no export; and the number of lines read."""
    number, line = 1, file.readline(_LONGEST_HEADER)
    while line.isspace():
        number, line = number + 1, file.readline(_LONGEST_HEADER)
    line = line.strip()
    match _parsed(line.removeprefix("<!--").removesuffix("-->")):
        case {"format": name, "version": version, "session": str(session), **more} if name == NAME:
            records = announced if isinstance(announced := more.get("records"), int) else None
            return Header(session, line.startswith("<!--"), records, version), number
    return None, number


def header_of(path: Path) -> Header | None:
    if not path.is_file():
        return None
    with open_export(path) as file:
        return read_header(file)[0]


def check_version(path: Path, header: Header) -> None:
    if header.version != VERSION:
        raise MemlabError(
            "export_version",
            f"{path} has export format {header.version!r:.20}; this memlab reads only the number {VERSION}.",
        )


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


def as_json(record: Record, text: str) -> str:
    line = json.dumps(as_fields(record, text), ensure_ascii=False)
    for separator in "\x85\u2028\u2029":  # legal in JSON, but many programs end a line there
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line + "\n"


def as_markdown(record: Record, text: str) -> str:
    """The text is fenced, so that a viewer renders none of it and loads nothing that it links to."""
    fence = "`" * (max(map(len, _FENCE.findall(text)), default=2) + 1)
    when = f"{local(record.at):%Y-%m-%d %H:%M %z}"
    return f"## {record.ref} · {when} · {plain(record.speaker)}\n\n{fence}text\n{text}\n{fence}\n\n"


def plain(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))


def owned_lines(header: Header, lines: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    """Each line after the header, with the short id of the record that it is part of, if any."""
    if not header.markdown:
        for line in lines:
            yield _json_id(line), line
        return
    ref = fence = None
    for line in lines:
        if fence is None and (heading := _HEADING.match(line)):
            ref = heading[1]
        yield (ref if fence or line.startswith(("## ", "```")) else None), line
        if fence and line.strip() == fence:
            ref = fence = None
        elif ref and not fence and (opening := _FENCE.match(line)):
            fence = opening[0]


def _json_id(line: str) -> str | None:
    if line.startswith('{"id": "'):  # as we wrote it, which also holds for a line that was cut
        return line[8 : line.find('"', 8)]
    match _parsed(line):
        case {"id": str(ref)}:
            return ref
    return None


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
