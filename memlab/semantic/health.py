"""How T2 is doing. It is kept on disk, as commands may run in another process than the hooks."""

from typing import Any

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.semantic.mirror_state import MirrorState, begin
from memlab.semantic.plugin import in_use


def note(conversation: Conversation, error: MemlabError | None, counted: bool = True) -> None:
    """The outcome of a contact with the server. The same error again is no news."""
    begin(conversation, conversation.store.position)
    with MirrorState.of(conversation) as state:
        known = state.get("error")
        if not error:
            state.set(error=None, tested=True)
        elif not (known and known["code"] == error.code and known["message"] in (str(error), error.code)):
            if counted:
                conversation.faults.record("t2", error)
            state.set(error={"code": error.code, "message": str(error)})


def health(conversation: Conversation) -> dict[str, Any]:
    with MirrorState.of(conversation) as state:
        code, reason = _reason(conversation, state)
        coverage = state.coverage()._asdict() if code != "off" or state.db.path.exists() else None
        return {"tier": "T2" if code == "active" else "T1", "code": code, "reason": reason, "coverage": coverage}


def _reason(conversation: Conversation, state: MirrorState) -> tuple[str, str]:
    settings = conversation.settings
    if not in_use(conversation):
        why = "T2 rests while nothing is stored." if settings.t2 else "T2 is off. `t2 on` adds search by meaning."
        return "off", why
    from memlab.semantic.client_pool import ClientPool
    from memlab.semantic.server_spec import spec_for

    try:
        spec = spec_for(conversation.home.path, settings)
        ready = ClientPool.of(conversation.home).ready(spec)
    except MemlabError as mistake:
        return mistake.code, str(mistake)
    if error := state.get("error"):
        return error["code"], error["message"]
    if state.get("one_shot"):
        return "one_shot", "Each hook is a process of its own here, too brief to start T2. Only searches use it."
    if not ready:
        return "downloading", f"{spec.name} is fetched in the background from the next message on."
    if not state.get("tested") or (state.get("identity") or [""])[0] != spec.identity:
        return "starting", f"{spec.name} has yet to pass its smoke test, which runs with the next message."
    return "active", f"{spec.name} passed its smoke test."


def section(conversation: Conversation) -> Section:
    data = health(conversation)
    lines = [f"Tier: {data['tier']}, by words{' and meaning' * (data['tier'] == 'T2')} · {data['reason']}"]
    if coverage := data["coverage"]:
        more = [(coverage["waiting"], "waiting"), (coverage["to_delete"], "to delete")]
        line = f"  mirrored: {coverage['mirrored']:,} of {coverage['records']:,}"
        lines.append(line + "".join(f", {number:,} {what}" for number, what in more if number))
    return Section("t2", lines, data)
