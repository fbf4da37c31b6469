"""Reads tool calls and their results in every host's dialect: edits, shell commands, failures and refusals.

Each reader returns places in the stored text, so that what is derived from a record can stay a reference to it.
"""

import re
from collections.abc import Iterator

from memlab.index.passages import is_json, unescaped
from memlab.runtime.calls import PATH_KEYS, SHELLS
from memlab.store.record import Record

Span = tuple[int, int]

_EDITORS = {
    *("edit", "multiedit", "notebookedit", "write"),  # Claude Code, DSH and OpenCode
    *("replace", "write_file"),  # Gemini CLI and Qwen Code
    "create",  # Copilot CLI
    *("edit_file", "str_replace_editor", "str_replace_based_edit_tool"),
}
_PATCHERS = {"apply_patch", "patch", "exec"}  # `exec` is Codex's code mode, whose script holds the patch
MAY_EDIT = _EDITORS | _PATCHERS
# Tools whose results show the workspace as it was, or are the host's own bookkeeping.
_LOOKS_AROUND = re.compile(r"read|view|grep|glob|^ls$|^list|search_file|diff|todo|plan|^task[cugl]|skill|^exec$")

_STRING = r'"((?:[^"\\]++|\\.)*+)"'
_COMMAND = re.compile(rf'"(?:command|cmd)"\s*:\s*(?:\[\s*"[^"]*"\s*,\s*"-l?c"\s*,\s*)?{_STRING}')
_ARGUMENT_LIST = re.compile(r'"(?:command|cmd)"\s*:\s*\[([^\]]*)\]')
_PATH = re.compile(rf'"(?:{"|".join(PATH_KEYS)})"\s*:\s*{_STRING}')
_OLD_TEXT = re.compile(rf'"old_?[sS]tr(?:ing)?"\s*:\s*{_STRING}')
_NEW_TEXT = re.compile(rf'"new_?[sS]tr(?:ing)?"\s*:\s*{_STRING}')
_ESCAPED_LINE = re.compile(r"(?:\\[nt]| )*+((?:[^\\]|\\[^n])+)")
_ADDED_LINE = re.compile(r"(?:^|\\n)\+\s*(.+?)(?=\\n|$)", re.MULTILINE)
_VIEWS = re.compile(r'"command"\s*:\s*"view"')
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\\n|\r?\n|$)")
_REFUSED = re.compile(
    r"(?:Error: )?The user (?:doesn't want to|rejected|refused|chose to)|Permission (?:to use|for this) "
    r"|.{0,60}(?:rejected|denied) by (?:the )?user|\[Operation Cancelled\]|\[Request interrupted|<tool_use_error>"
)
_TYPED = re.compile(r"(?:he user said|(?:following|their|User) feedback|reason for the rejection):\s*(?=\S)")

_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_QUOTED = re.compile(r"""<<-?\s*['"]?(\w+).*?(?:\n\1\b|\Z)|"(?:[^"\\]|\\.)*"|'[^']*'""", re.DOTALL)
_ONLY_LOOKS = re.compile(
    r"\s*(?:$|#|(?:cd|ls|cat|nl|head|tail|grep|rg|find|wc|pwd|echo|which|tree|sort|uniq|cut|awk|sed -n|true|stat|diff"
    r"|git (?:-C \S+ )?(?:status|diff|log|show|blame|grep|ls-\w+))(?!\S))"
)


def _name(record: Record) -> str:
    return (record.tool or "").lower()


def is_shell(record: Record) -> bool:
    return _name(record) in SHELLS


def may_edit(record: Record) -> bool:
    return _name(record) in MAY_EDIT


def looks_around(record: Record) -> bool:
    """Tell whether the tool only shows what the workspace held, which the agent can look at again."""
    return _LOOKS_AROUND.search(_name(record)) is not None


def only_looks(command: str) -> bool:
    """Tell the same of a shell command."""
    parts = _SEPARATOR.split(_QUOTED.sub("_", command))
    return all(_ONLY_LOOKS.match(part) for part in parts)


def command_span(call: str) -> Span:
    """Find the command in the arguments of a shell call. Arguments that are not JSON are the command."""
    found = _COMMAND.search(call) or _ARGUMENT_LIST.search(call)
    if found and call.startswith("{"):
        return found.span(1)
    return 0, len(call)


def edited_spans(record: Record, call: str) -> Iterator[Span]:
    """Find the paths of the files that a call changes."""
    if _name(record) not in _EDITORS:
        yield from (found.span(1) for found in _PATCHED.finditer(call))
        return
    path = _PATH.search(call)
    if path and path[1] and not _VIEWS.search(call):
        yield path.span(1)


def edits_a_part(call: str) -> bool:
    """Tell an edit that quotes what it replaces from one that writes or deletes a whole file."""
    return bool(_OLD_TEXT.search(call)) or ("*** Update File" in call and "*** Delete File" not in call)


def added_span(call: str) -> Span | None:
    """Find the longest line of code that an edit adds."""
    old, new = _OLD_TEXT.search(call), _NEW_TEXT.search(call)
    if old and new:
        lines = [line for line in _ESCAPED_LINE.finditer(call, *new.span(1)) if line[1] not in old[1]]
    else:
        lines = list(_ADDED_LINE.finditer(call))
    code = [line.span(1) for line in lines if not line[1].startswith(("// ", "# ", "/*", "* "))]
    return max(code, key=lambda span: span[1] - span[0], default=None)


def argument(call: str, span: Span) -> str:
    """Return a part of a call's arguments as the tool received it."""
    part = call[span[0] : span[1]]
    return unescaped(part) if is_json(call) else part


def was_refused(result: Record, output: str) -> bool:
    """Tell whether the user or the host kept the call from running."""
    return bool(result.is_error and _REFUSED.match(output))


def refusal_span(output: str) -> Span | None:
    """Find what the user typed when refusing a call."""
    typed = _TYPED.search(output, 0, 500)
    if typed is None:
        return None
    return typed.end(), len(output.rstrip())
