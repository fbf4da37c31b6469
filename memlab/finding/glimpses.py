"""Shows a hit in little room, for a host's chip."""

from typing import NamedTuple

from memlab.i18n import tr
from memlab.index.passages import readable
from memlab.session import Session
from memlab.types import Hit
from memlab.wording import speaker

_LINE = 110  # characters
_CALL_READ = 200_000  # characters of a call's arguments
_AROUND = 8  # lines on each side of the matching one, of a call that may hold a whole file


class Glimpse(NamedTuple):
    id: str
    who: str  # the speaker, or the tool call
    line: str  # the one that matches best
    marks: list[tuple[int, int]]  # the prompt's words within `line`
    text: str  # all that was recalled


def glimpse(session: Session, hit: Hit, asked: str) -> Glimpse:
    from memlab.finding.excerpts import call_line, call_text, excerpt  # no hook needs them

    conversation = session.conversation
    record, store = hit.record, conversation.store
    workspace = str(conversation.workspace or "")
    source = conversation.source(hit.origin)
    is_call = record.kind == "tool_call" and hit.role != "remark"  # which is filed under its edit
    if is_call and source and record.size <= _CALL_READ:
        found = excerpt(call_text(record.tool, source.text(record.seq), workspace), asked)
        text = "\n".join([*found.before[-_AROUND:], found.line, *found.after[:_AROUND]])
    else:
        found = excerpt("\n…\n".join(readable(passage, json=is_call) for passage in hit.passages), asked)
        text = "\n".join([*found.before, found.line, *found.after])
    who = speaker(record)
    call = record if is_call else None
    if source is store and record.kind == "tool_result":
        call = store.call_of(record)
    if source and call and not record.agent:
        who = call_line(call.tool, source.text(call.seq, 0, _CALL_READ), workspace)
        if record.is_error:
            who = tr("error of {call}", call=who)
        elif not is_call:
            who = tr("result of {call}", call=who)
    short = found.narrowed(_LINE)
    return Glimpse(hit.ref, who, short.line, short.marks, text)
