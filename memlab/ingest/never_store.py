"""Applies the setting `never_store`: finds the tool calls that name a listed path, and the lines that quote one."""

import fnmatch
import glob
import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

NOTICE_START = "[memlab: withheld, because "

# Arguments that hold a command or a program. Any of their words may be a path.
_COMMAND_KEYS = re.compile(r"command.*|cmd|script|code|chars|input|args|argv|arguments|stdin|action", re.IGNORECASE)
# Arguments that hold what is written or searched for. A README that mentions `.env` is not that file.
_TEXT_KEYS = re.compile(r"content|(?:old|new)_?(?:str|string|text)|description|prompt|query|pattern", re.IGNORECASE)
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory", "path")
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:\w+ File|Move to): |\+\+\+ (?:b/)?|--- (?:a/)?)([^\t\r\n]+)", re.MULTILINE)
_WORD = re.compile(r"""(?:[A-Za-z]:(?=[\\/]))?(?:\\ |[^\s"'`=<>|;&(),:@{}])+""")
_QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")
_CHANGES_FOLDER = re.compile(r"""(?:\b(?:cd|pushd)| -C) +("[^"]+"|'[^']+'|[^\s;&|)]+)""")
_HOME = re.compile(r"\$HOME\b|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE", re.IGNORECASE)
_LONGEST_PATH = 1024
_MOST_EXPANDED = 1000  # files that one wildcard in a command is checked for

# grep writes `path:text`, `path:12:text` and, around a match, `path-12-text` or `path-text`.
_GREP_PATH = re.compile(r"(?:[A-Za-z]:(?=[\\/]))?[^:\n]{1,1024}?(?=:|-\d+-)")
# A line that opens one file's part of an output, and a pattern for the lines that belong to that part.
_PARTS = (
    (r"diff --git .* \"?b/(.+?)\"?|diff --cc (.+)", r"[-+ @\\]|index |\w+ (?:file )?mode |rename |similarity |$"),
    (r"\+\+\+ (?:b/)?([^\t]+).*", r"(?!--- )[-+ @\\]|$"),  # diff -u
    (r"==> (.+) <==", r"(?!==> .+ <==)"),  # head and tail
    (r"--- (.+) ---", r"(?!--- .+ ---)"),  # Gemini's read_many_files
    (r"Content from @(.+):", r"(?!Content from @)"),  # Gemini's @path
    (r"File: (.+)", r"L\d+[:-]"),  # Gemini's grep
    (r"(\S.*?):?", r" *(?:Line )?\d+[:-]|--$"),  # the grep of OpenCode and DSH, and ripgrep's --heading
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def notice(pattern: str) -> str:
    """Return the text that is stored in place of a listed file's content."""
    return f"{NOTICE_START}never_store lists {pattern}]"


class NeverStore:
    """The listed paths, as seen from the folder in which one tool ran. Each check returns the pattern that matched."""

    def __init__(self, patterns: Sequence[str], workspace: Path | None, cwd: str | None, call: str) -> None:
        """`call` is the text of the tool's call: its arguments, usually as JSON."""
        self._patterns = [(pattern, _compile(pattern)) for pattern in patterns]
        self._clues = [_clue(spelling) for pattern in patterns for spelling in _spellings(pattern)]
        self._workspace = _normal(str(workspace or ""))
        self._arguments = _parse(call)
        start = _normal(cwd or self._workspace)
        self._folders = [start, *(_join(start, folder) for folder in _folders_in(self._arguments))]

    def named_by_call(self) -> str | None:
        for path in dict.fromkeys(_paths_in(self._arguments, "input")):
            pattern = self._match(path) or self._match_on_disk(path)
            if pattern:
                return pattern
        return None

    def listing(self, path: str) -> str | None:
        """Check a path as it is written, without looking at the disk."""
        return self._match(path) if self._patterns else None

    def without_quoted_lines(self, output: str) -> str:
        """Replace what a search or a diff shows of a listed file. The rest of the output stays."""
        if not self._has_clue(_COLOUR.sub("", output)):
            return output
        parsed = _parse(output)
        if isinstance(parsed, str):
            return self._filter_lines(output)
        filtered = self._filter_json(parsed)
        if filtered == parsed:
            return output
        return json.dumps(filtered, ensure_ascii=False)

    def _has_clue(self, text: str) -> bool:
        """Whether the text may name a listed path. This is much quicker than matching its words."""
        lower = text.lower()
        return any(clue in lower for clue in self._clues)

    def _filter_json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._filter_lines(value)
        if isinstance(value, list):
            return [self._filter_json(item) for item in value]
        if not isinstance(value, dict):
            return value
        for key, item in value.items():
            if isinstance(item, str) and re.search("(?i)path|file", key):
                pattern = self._match(item)
                if pattern:
                    return {key: item, "content": notice(pattern)}
        return {key: self._filter_json(item) for key, item in value.items()}

    def _filter_lines(self, output: str) -> str:
        kept: list[str] = []
        pattern, belongs = "", None  # of the listed file whose part is being read
        for line in output.split("\n"):
            plain = _COLOUR.sub("", line).rstrip("\r")
            if belongs and re.match(belongs, plain):
                replacement = notice(pattern)
            elif not self._has_clue(plain):
                replacement, belongs = line, None
            else:
                pattern, belongs = self._part_opened_by(plain)
                replacement = line
                if not belongs:
                    replacement = self._grep_line(plain) or line
            if replacement == line or kept[-1:] != [replacement]:
                kept.append(replacement)
        return "\n".join(kept)

    def _part_opened_by(self, line: str) -> tuple[str, str | None]:
        if len(line) <= _LONGEST_PATH:
            for opening, belongs in _PARTS:
                found = re.fullmatch(opening, line)
                if found and not re.search(r":.|-\d+-", found[found.lastindex or 0][2:]):
                    pattern = self._match(found[found.lastindex or 0])
                    if pattern:
                        return pattern, belongs
        return "", None

    def _grep_line(self, line: str) -> str | None:
        """Return what to store for a line that grep took from a listed file."""
        head = line[:_LONGEST_PATH]
        paths = [head[: dash.start()] for dash in islice(re.finditer("-", head.partition(" ")[0]), 8)]
        found = _GREP_PATH.match(head)
        if found:
            paths.append(found[0])
            paths.append(head[found.end() + 1 :].partition(":")[0])  # git grep puts a revision first
        for path in paths:
            pattern = self._match(path)
            if pattern and len(path) < len(line):
                return notice(pattern)
        return None

    def _match(self, path: str) -> str | None:
        if not path.strip() or len(path) > _LONGEST_PATH:
            return None
        for folder in self._folders:
            whole = "/" + _join(folder, path).lstrip("/")
            # A folder called `secrets` above the workspace does not make the whole project one.
            above = 0
            if f"{whole}/".startswith(f"/{self._workspace.lstrip('/')}/"):
                above = len(self._workspace.lstrip("/")) + 1
            for pattern, regex in self._patterns:
                for found in regex.finditer(whole):
                    if found.end(1) > above or _is_absolute(_normal(pattern)):
                        return pattern
        return None

    def _match_on_disk(self, path: str) -> str | None:
        """Follow links, and expand a wildcard as the shell did."""
        if len(path) > _LONGEST_PATH or not path.isprintable():
            return None
        for folder in self._folders:
            whole = _join(folder, path)
            files = [whole]
            if 0 < whole.count("*") + whole.count("?") <= 3:
                files = [whole.replace("*", ""), *islice(glob.iglob(whole), _MOST_EXPANDED)]  # noqa: PTH207
            for file in files:
                pattern = self._match(file)
                if not pattern and os.path.lexists(file):
                    pattern = self._match(os.path.realpath(file))
                if pattern:
                    return pattern
        return None


def _parse(text: str) -> Any:
    """Return a JSON object or array, and any other text as it is."""
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def _paths_in(value: Any, key: str) -> Iterator[str]:
    """Yield everything in a call's arguments that may be a path."""
    if isinstance(value, dict):
        for inner_key, item in value.items():
            yield from _paths_in(item, inner_key)
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item, key)
    elif isinstance(value, str) and not _TEXT_KEYS.fullmatch(key):
        yield from _PATCHED_FILE.findall(value)
        if value.lstrip().startswith("*** Begin Patch"):
            return
        if "\n" not in value:
            yield value.removeprefix("file://")
        if _COMMAND_KEYS.fullmatch(key):
            yield from _words(value)


def _words(command: str) -> Iterable[str]:
    command = _HOME.sub("~", command)
    unquoted = re.sub(r"""\\?["']""", "", command)  # `"$HOME"/.ssh` is one word
    words = [word.replace("\\ ", " ") for text in (command, unquoted) for word in _WORD.findall(text)]
    return [*words, *_QUOTED.findall(command)]


def _folders_in(arguments: Any) -> list[str]:
    """List the folders from which the call's relative paths may start."""
    if not isinstance(arguments, dict):
        arguments = {"command": arguments}
    folders = [arguments[key] for key in _FOLDER_KEYS if isinstance(arguments.get(key), str)]
    current = "".join(folders[:1])
    for key, command in arguments.items():
        if _COMMAND_KEYS.fullmatch(key):
            for folder in _CHANGES_FOLDER.findall(_HOME.sub("~", str(command)))[:8]:
                current = _join(current, folder.strip("\"'"))
                folders.append(current)
    return folders


def _normal(path: str) -> str:
    path = path.strip().replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        return Path.home().as_posix() + path[1:]
    return path


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def _join(folder: str, path: str) -> str:
    path = _normal(path)
    if not _is_absolute(path):
        path = posixpath.join(folder, path)
    return posixpath.normpath(path)


def _spellings(pattern: str) -> set[str]:
    """A folder covers all below it, with or without `/*`. An absolute path may lead through a link."""
    path = re.sub(r"(?<=[^/])(?:/\*\*?)+\Z", "", posixpath.normpath(_normal(pattern)))
    if _is_absolute(path):
        return {path, _normal(os.path.realpath(path))}
    return {path}


def _clue(spelling: str) -> str:
    """Return the longest plain part of the glob's last name, which every way to write such a path holds."""
    return max(re.split(r"[*?]|\[[^]]+\]", posixpath.basename(spelling).lower()), key=len)


def _compile(pattern: str) -> re.Pattern[str]:
    """Translate a glob. Its group ends where the listed file or folder does, in a path that starts with a slash."""
    anchor = "^" if _is_absolute(_normal(pattern)) else ""
    globs = "|".join(_translate(spelling.lstrip("/")) for spelling in _spellings(pattern))
    return re.compile(f"{anchor}(?=(/(?:{globs}))(?:/|$))", re.IGNORECASE)


def _translate(path: str) -> str:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    regex = ""
    for piece in re.findall(r"\*\*/?|\[[^]/]+\]|.", path):
        if piece.startswith("[") and len(piece) > 1:  # a set of characters, or a folder such as `[id]`
            characters = re.sub(r"\\[Zz]$", "", fnmatch.translate(piece))
            regex += f"(?:{characters}|{re.escape(piece)})"
        else:
            regex += wildcards.get(piece, re.escape(piece))
    return regex
