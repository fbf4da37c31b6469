"""Takes forgotten items out of packs, and merges small packs into one."""

from collections.abc import Callable, Iterable, Sequence

from memlab.sync import format
from memlab.sync.format import BRANCHES, TITLE, WHOLE, ConversationPart, Marks, Pack, PackEntry

_SMALL = 2**20  # bytes before compression
_MOST_SMALL = 16

MarksOf = Callable[[str], Marks]  # by key


def is_obsolete(pack: Pack, marks_of: MarksOf) -> bool:
    return any(format.is_obsolete(format.item_marks(part), marks_of(part["key"])) for part in format.parts(pack))


def cleaned(pack: Pack, marks_of: MarksOf) -> Pack:
    """Return the pack without all that has been forgotten since it was sent. Its marks stay."""
    result = format.empty_pack()
    result["marks"] = pack["marks"]
    for part in pack["conversations"]:
        marks = marks_of(part["key"])
        kept = part.copy()
        kept["items"] = [item.copy() for item in part["items"] if item["mark"] >= marks.get(item["ref"], 0)]
        if TITLE in marks:
            kept["title"] = None
        if BRANCHES in marks:
            for item in kept["items"]:
                item["branch"] = None
        if kept["items"] and part["mark"] >= marks.get(WHOLE, 0):
            result["conversations"].append(kept)
    for note in pack["notes"]:
        marks = marks_of(note["key"])
        revisions = [item for item in note["items"] if item["mark"] >= marks.get(item["ref"], 0)]
        if revisions and note["mark"] >= marks.get(WHOLE, 0):
            result["notes"].append({**note, "items": revisions})
    return result


def is_empty(pack: Pack) -> bool:
    return not any(pack.values())


def due_for_merging(entries: Sequence[PackEntry]) -> list[PackEntry]:
    """Choose the latest small packs once there are many. One that outweighs the rest is not written again."""
    small: list[PackEntry] = []
    for entry in reversed(entries):
        if entry["size"] >= _SMALL:
            break
        small.insert(0, entry)
    if len(small) < _MOST_SMALL:
        return []
    while len(small) > _MOST_SMALL // 2 and small[0]["size"] > sum(entry["size"] for entry in small[1:]):
        del small[0]
    return small


def merged(packs: Iterable[Pack]) -> Pack:
    """Join packs that are clean, in their order. The parts of one conversation become one."""
    result = format.empty_pack()
    marks: dict[tuple[str, str], int] = {}
    conversations: dict[str, ConversationPart] = {}
    for pack in packs:
        for key, ref, mark in pack["marks"]:
            marks[key, ref] = max(mark, marks.get((key, ref), 0))
        for part in pack["conversations"]:
            first = conversations.setdefault(part["key"], part)
            if first is not part:
                first["items"] += part["items"]
                first["title"] = part["title"]
        result["notes"] += pack["notes"]
    result["marks"] = [(key, ref, mark) for (key, ref), mark in marks.items()]
    result["conversations"] = list(conversations.values())
    return result
