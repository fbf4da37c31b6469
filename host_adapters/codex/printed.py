"""Takes out of what a script printed whatever its tools returned, which has records of its own.

A script prints a result whole, as JSON, cut short or filtered, so the two are compared line by line.
"""

import re
from collections.abc import Iterator, Sequence

from host_adapters.common.values import parse_json

_STRING = r'(?:[^"\\\n]++|\\.)*+'
_LITERAL = re.compile(rf'"({_STRING})"')
# What `exec_command` and `write_stdin` return. It has a `session_id` while the process still runs.
_CHUNK = re.compile(rf'\{{\s*("(?:chunk_id|wall_time_seconds)":[^{{}}]{{0,300}}?)"output":\s*"({_STRING})"\s*\}}')
_PROCESS = re.compile(r'"session_id":\s*(\d+)')
_CUT = re.compile(r"^Warning: truncated output.*|^Total output lines: \d+|…\d+ (?:tokens|chars) truncated…", re.M)
_STRUCTURE = re.compile(r'"\w+":\s*(?:-?[\d.]+|true|false|null|"(?:text|fulfilled)")?|[\s\[\]{},]+')
_SHORTEST_QUOTE = 16  # characters of a tool's line that is also looked for inside a printed one


def without_results(printed: str, results: Sequence[str]) -> str:
    """Return the lines that are the script's own."""
    returned = "\n".join(results)
    lines = set(returned.splitlines())

    def is_returned(line: str) -> bool:
        return line in lines or line.strip() in returned

    def unquoted(literal: re.Match[str]) -> str:
        text = _unescaped(literal[1])
        may_be_output = text != literal[1] or len(text) >= _SHORTEST_QUOTE or text in lines
        if may_be_output and any(is_returned(line) for line in text.splitlines() if line.strip()):
            return f"\n{text}\n"
        return literal[0]

    text = _CHUNK.sub(lambda chunk: f"\n{_unescaped(chunk[2])}\n", printed)
    if not results:
        return text.strip("\n")
    text = _CUT.sub("\n", text)
    text = "\n".join(_LITERAL.sub(unquoted, line) for line in text.splitlines() if not is_returned(line))
    text = "\n".join(line for line in text.splitlines() if not is_returned(line))
    for line in sorted(lines, key=len, reverse=True):
        if len(line.strip()) >= _SHORTEST_QUOTE:
            text = text.replace(line.strip(), "")
    return "\n".join(line for line in text.splitlines() if _STRUCTURE.sub("", line))


def unfinished(printed: str) -> Iterator[tuple[str, str]]:
    """Yield the id and the latest output of each process that was still running."""
    for chunk in _CHUNK.finditer(printed):
        process = _PROCESS.search(chunk[1])
        if process:
            yield process[1], _unescaped(chunk[2])


def _unescaped(content: str) -> str:
    try:
        return str(parse_json(f'"{content}"'))
    except ValueError:  # Codex has cut it inside an escape
        return content.replace("\\n", "\n").replace('\\"', '"')
