"""Reads which files a conversation has lately edited."""

import os
from pathlib import Path
from typing import NamedTuple

from memlab.code.languages import is_code
from memlab.history import tools
from memlab.runtime.conversation import Conversation
from memlab.store.record import Record

_MOST_RECORDS = 300  # the latest that are looked at
_MOST_READ = 2**20  # characters of a call


class Edit(NamedTuple):
    call: Record
    result: int  # its seq
    path: Path  # absolute, without links
    text: str  # the call's arguments


def code_edits_after(conversation: Conversation, seq: int) -> list[Edit]:
    """List the edits of source files that succeeded after this record, in order."""
    store = conversation.store
    edits = []
    for result in store.after(max(seq, store.position - _MOST_RECORDS)):
        call = store.call_of(result) if result.kind == "tool_result" and not result.is_error else None
        if call is None or not (tools.may_edit(call) or tools.is_shell(call)):
            continue
        text = store.text(call.seq, 0, _MOST_READ)
        for span in tools.edited_spans(call, text):
            path = os.path.join(conversation.workspace or "", tools.argument(text, span))  # noqa: PTH118
            if is_code(path) and os.path.isabs(path) and "\0" not in path:  # noqa: PTH117
                edits.append(Edit(call, result.seq, Path(os.path.realpath(path)), text))
    return edits


def name_in(root: Path, edit: Edit) -> str:
    """Return the edited file's name in a book. It is empty if the file lies elsewhere."""
    if edit.path.is_relative_to(root):
        return edit.path.relative_to(root).as_posix()
    return ""
