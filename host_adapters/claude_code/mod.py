"""Answers the mod's own requests: the chip's text, commands, and the passes that take the place of a compaction."""

from typing import Any

from host_adapters.claude_code.payload import Payload
from host_adapters.claude_code.tools import CLEARED, blocks, result_event_id
from host_adapters.common.values import as_object
from memlab import RECEIPT_MARK, Session, Shown, Usage, tr, trn


def compare(session: Session, payload: Payload) -> Shown:
    """Tell the store which results the model sees. The mod gives each one's id, size and first characters."""
    results, receipts, cleared = {}, set(), []
    # Just after a compaction, the terminal lists the rows from before it too.
    latest = {result_event_id(result["id"]): result for result in blocks(payload.value("results"))}
    for id, result in latest.items():
        if result["start"].startswith(RECEIPT_MARK):
            receipts.add(id)
        elif result["start"] == CLEARED:
            cleared.append(id)
        else:
            results[id] = result["size"]
    shown = Shown(results, frozenset(receipts))
    usage = as_object(payload.value("usage"))
    session.report(usage=Usage(usage.get("tokens"), usage.get("window")))
    if cleared:
        session.cleared(cleared)
    session.showing(shown)
    return shown


def answer_compaction(session: Session, payload: Payload, shown: Shown) -> dict[str, Any]:
    """Without `replacements` in the answer, Claude Code goes on to its summary, or drops a pass of our own."""
    trigger = payload.text("compaction")
    if trigger == "precompute":  # Claude Code offers to write its next summary ahead of time
        return {"due": session.wants_pass(shown, _context_size(payload))}
    step = session.archive(shown, _context_size(payload) if trigger == "auto" else None)
    if step is None:
        return {}
    replacements = {id.removeprefix(result_event_id("")): text for id, text in step.replacements.items()}
    return {"replacements": replacements, "messages": step.messages}


def _context_size(payload: Payload) -> int:
    """Add the system prompt and the tools to the messages' characters, by their share of the host's token count."""
    characters = int(payload.value("characters"))
    usage = as_object(payload.value("usage"))
    tokens, fixed = usage.get("tokens") or 0, usage.get("fixed") or 0
    if tokens > fixed:
        return characters * tokens // (tokens - fixed)
    return characters


def chip(session: Session) -> str:
    with session.guard("chip"):
        state = session.state
        if state.switch == "paused":
            return tr("memlab paused")
        if state.switch == "off":
            return tr("memlab off")
        parts = [tr("memlab on") if state.switch == "on" else tr("memlab not storing")]
        if state.last_recall and state.last_recall.hits:
            parts.append(trn("{n} hit", "{n} hits", len(state.last_recall.hits)))
        if state.archive.saved > 0:
            parts.append(trn("saves {n} character", "saves {n} characters", state.archive.saved))
        return " · ".join(parts)
    return tr("memlab fault: see /memory-lab status")
