"""The first lines of `status`: whether memlab records, what is within its reach, and what it last did."""

from collections.abc import Mapping
from typing import Any

from memlab.context.state import ConversationState
from memlab.i18n import tr, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.sharing import members
from memlab.sharing.isolation import open_count, unshared_count
from memlab.wording import characters, moment, source


def recording(conversation: Conversation, state: ConversationState) -> str:
    """Say what the switches say. A store that fails has lines of its own."""
    settings = conversation.settings
    if state.switch == "paused":
        return tr("Not recording until the mistake in the settings is corrected.")
    if settings.run_switch:
        return tr("Not recording in this run, because of {switch}.", switch=settings.run_switch)
    if settings.project_off:
        return tr("Not recording: memory is off for this whole project. `project on` turns it on.")
    if state.switch == "off":
        return tr(
            "Not recording: memory is off ({source}). `on` turns it on.", source=source(settings.sources["enabled"])
        )
    if not settings.inject:
        return tr("Recording. Automatic recall is off; `inject on` turns it on.")
    return tr("Recording.")


def reach(conversation: Conversation, state: ConversationState, project: Mapping[str, Any]) -> Section:
    """Count what recall can bring. `project` is the data of the project's section."""
    others = len(conversation.continued())
    if members.shares(conversation):
        others += open_count(conversation)
    data = {"records": state.context.recallable, "conversations": others, "left_out": unshared_count(conversation)}
    if not conversation.settings.enabled:
        return Section("reach", [], data)
    parts = []
    if data["records"]:
        parts.append(
            trn(
                "{n} record that the model no longer sees", "{n} records that the model no longer sees", data["records"]
            )
        )
    if data["conversations"]:
        parts.append(trn("{n} other conversation", "{n} other conversations", data["conversations"]))
    if project.get("notes"):
        parts.append(trn("{n} note", "{n} notes", project["notes"]))
    if project.get("rules"):
        parts.append(trn("{n} rule", "{n} rules", project["rules"]))
    lines = [tr("Within reach: nothing that the model does not see already.")]
    if parts:
        lines = [tr("Within reach: {things}.", things=" · ".join(parts))]
    if state.plan.waiting:
        lines.append(tr("Archiving and recall wait for `planfirst approve`."))
    if data["left_out"]:
        lines.append(
            trn(
                "Out of reach: {n} other conversation of this project. `share on` adds it.",
                "Out of reach: {n} other conversations of this project. `share on` adds them.",
                data["left_out"],
            )
        )
    return Section("reach", lines, data)


def latest(conversation: Conversation, state: ConversationState) -> Section:
    store = conversation.store
    recalled, passes = state.last_recall, store.receipts.passes()
    data = {"recorded": store.latest_time() or None, "recalled": None, "archived": None}
    lines = []
    if data["recorded"]:
        lines.append(tr("Latest record: {time}.", time=moment(store.latest_time())))
    if recalled:
        data["recalled"] = recalled.at
        lines.append(
            trn(
                "Last recall: {time}, {n} hit in {size}.",
                "Last recall: {time}, {n} hits in {size}.",
                len(recalled.hits),
                time=moment(recalled.at),
                size=characters(recalled.size),
            )
        )
    if state.silence:
        lines.append(state.silence)
    if passes:
        data["archived"] = passes[0].at
        lines.append(
            trn(
                "Last archived: {time}, {n} result.",
                "Last archived: {time}, {n} results.",
                len(passes[0].refs),
                time=moment(passes[0].at),
            )
        )
    return Section("latest", lines, data)
