"""Reports whether search by meaning works. That is kept on disk, as commands may run in another process than hooks."""

from typing import Any

from memlab.errors import MemlabError
from memlab.i18n import from_english, in_english, tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.semantic.activation import in_use
from memlab.semantic.mirror_state import MirrorState, begin


def record_outcome(conversation: Conversation, error: MemlabError | None, counted: bool = True) -> None:
    """Save how a contact with the server went. A new error is also `counted` as a fault; the same one again is not."""
    begin(conversation, conversation.store.position)
    with MirrorState.of(conversation) as state:
        if error is None:
            state.set(error=None, tested=True)
            return
        known, message = state.get("error"), in_english(str(error))
        if known and known["code"] == error.code and known["message"] in (message, error.code):
            return
        if counted:
            conversation.faults.record("t2", error)
        state.set(error={"code": error.code, "message": message})


def health(conversation: Conversation) -> dict[str, Any]:
    with MirrorState.of(conversation) as state:
        code, reason = _reason(conversation, state)
        coverage = None
        if code != "off" or state.db.path.exists():
            coverage = state.coverage()._asdict()
    return {"tier": "T2" if code == "active" else "T1", "code": code, "reason": reason, "coverage": coverage}


def _reason(conversation: Conversation, state: MirrorState) -> tuple[str, str]:
    if not conversation.settings.t2:
        return "off", tr("`t2 on` adds search by meaning.")
    if not in_use(conversation):
        return "off", tr("Search by meaning rests while nothing is stored.")
    from memlab.semantic.client_pool import ClientPool
    from memlab.semantic.server_spec import spec_for

    try:
        spec = spec_for(conversation.home.path, conversation.settings)
        ready = ClientPool.of(conversation.home).ready(spec)
    except MemlabError as mistake:
        return mistake.code, str(mistake)
    error = state.get("error")
    if error:
        return error["code"], from_english(error["message"])
    if state.get("one_shot"):
        return "one_shot", tr("Each hook is a process of its own here, too brief to start it. Only searches use it.")
    if not ready:
        return "downloading", tr("{name} is fetched in the background from the next message on.", name=spec.name)
    if not state.get("tested") or not state.made_by(spec.identity):
        return "starting", tr(
            "{name} has yet to pass its smoke test, which runs with the next message.", name=spec.name
        )
    return "active", tr("{name} passed its smoke test.", name=spec.name)


def section(conversation: Conversation) -> Section:
    data = health(conversation)
    if data["code"] == "active":
        lines = [tr("Search: by words and meaning · {reason}", reason=data["reason"])]
    else:
        lines = [tr("Search: by words · {reason}", reason=data["reason"])]
    coverage = data["coverage"]
    if coverage:
        counts = {name: f"{number:,}" for name, number in coverage.items()}
        parts = [tr("mirrored: {mirrored} of {records}", **counts)]
        if coverage["waiting"]:
            parts.append(tr("{waiting} waiting", **counts))
        if coverage["to_delete"]:
            parts.append(tr("{to_delete} to delete", **counts))
        lines.append(f"  {', '.join(parts)}")
    return Section("t2", lines, data)
