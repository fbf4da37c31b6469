"""How the `forget` commands describe what they touch. Hosts log what a command prints, so this quotes no text."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from memlab.i18n import tr, trn
from memlab.notes import erasing
from memlab.notes.model import PERSONA, PROPOSED_RULE, SETTING
from memlab.notes.notebook import places
from memlab.privacy.reach import records_in
from memlab.privacy.search import shown_id
from memlab.privacy.selection import Item, Items, of_kind, revisions_in
from memlab.runtime.conversation import Conversation
from memlab.wording import facts, label


class Line(NamedTuple):
    """One record, note or file, for people and for programs."""

    text: str
    data: dict[str, Any]


def amount(items: Iterable[Item]) -> str:
    """Count the items by kind, as in "3 records and 1 note"."""
    items = list(items)
    records = len(of_kind(items, "record"))
    notes = len({item.holder for item in of_kind(items, "note")})
    files = len(of_kind(items, "file"))
    titles = len(of_kind(items, "title"))
    parts = []
    if records or not items:
        parts.append(trn("{n} record", "{n} records", records))
    if notes:
        parts.append(trn("{n} note", "{n} notes", notes))
    if files:
        parts.append(trn("{n} file", "{n} files", files))
    if titles:
        parts.append(trn("{n} title", "{n} titles", titles))
    if len(parts) == 1:
        return parts[0]
    return tr("{some} and {last}", some=", ".join(parts[:-1]), last=parts[-1])


def record_lines(conversation: Conversation, items: Items) -> list[Line]:
    """Describe the records, those of this conversation first."""
    lines = []
    for holder, entries in records_in(conversation.home, items):
        for stored, state in entries:
            record = stored._replace(author=None)  # a name may be the very thing to forget
            id = shown_id(conversation, Item("record", holder.id, record.ref))
            parts = [label(record, id)]
            if holder.id != conversation.id:
                parts.append(tr("in conversation {id}", id=holder.id))
            if record.pinned:
                parts.append(tr("pinned"))
            has_receipt = record.state in ("archiving", "archived", "restoring")
            if has_receipt:
                parts.append(tr("live receipt"))
            data = {**facts(record, id), "conversation": holder.id, "forgotten": state, "receipt": has_receipt}
            data |= {"author": None, "tool": record.tool, "agent": record.agent, "is_error": bool(record.is_error)}
            lines.append(Line(" · ".join(parts), data))
    return sorted(lines, key=lambda line: line.data["conversation"] != conversation.id)


def note_lines(conversation: Conversation, items: Items) -> list[Line]:
    """Describe each note that loses a revision. `whole` says whether that is its latest, so that all of it goes."""
    revisions = revisions_in(items)
    numbers: dict[str, list[int]] = {}
    for id, number in sorted(revisions):
        numbers.setdefault(id, []).append(number)
    latest = {one.note: one for one in erasing.all_revisions(conversation.home) if one.note in numbers}
    lines = []
    for id, saved in latest.items():
        origin, kind = "note", tr("Your note")
        if saved.kind == "rule":
            origin, kind = "rule", tr("Your rule")
        elif saved.kind == PERSONA:
            kind = tr("The persona")
        elif saved.kind == PROPOSED_RULE:
            kind = tr("A proposed rule")
        elif saved.kind == SETTING:
            kind = tr("A proposed setting")
        elif saved.author == "model":
            kind = tr("The model's note")
        remarks = []
        if saved.place == "user":
            remarks.append(tr("every project"))
        elif saved.place not in (*places(conversation), PERSONA):
            remarks.append(saved.place)
        whole = saved.number in numbers[id]
        if not whole:
            remarks.append(tr("only its earlier revision {numbers}", numbers=", ".join(map(str, numbers[id]))))
        data = {"note": id, "label": kind, "remarks": remarks, "whole": whole, "revisions": numbers[id]}
        data["ids"] = [f"note:{id}@{number}" for number in numbers[id]]
        lines.append(Line(" · ".join([f"{origin}:{id}", kind, *remarks]), data))
    return lines


def file_lines(conversation: Conversation, items: Items) -> list[Line]:
    """Describe the files, and the titles with the folders that hold them."""
    lines = []
    for item in of_kind(items, "title"):
        id = shown_id(conversation, item)
        text = tr("{id} · the title and branch names of conversation {conversation}", id=id, conversation=item.holder)
        lines.append(Line(text, {"id": id, "path": str(conversation.home.folder_of(item.holder))}))
    for item in of_kind(items, "file"):
        id = shown_id(conversation, item)
        path = str(conversation.home.path / item.holder)
        lines.append(Line(f"{id} · {path}", {"id": id, "path": path}))
    return lines


def others_remark(number: int) -> str:
    return trn(
        "{n} other conversation holds these words too, and stays as it is. "
        "At a terminal or in the console, `forget preview --all <words>` covers it.",
        "{n} other conversations hold these words too, and stay as they are. "
        "At a terminal or in the console, `forget preview --all <words>` covers them.",
        number,
    )


def outside_note_remark(id: str) -> str:
    return tr("The note {id} has these words too, and stays: it cannot be recalled here.", id=id)


def elsewhere_remark() -> str:
    return tr("The host's own transcript and context, and the model provider, still have their copies.")
