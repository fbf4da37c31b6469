"""Gathers the page of a file, a symbol or a name, and lays out the drawing of what comes up with it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from memlab.console.overview import reaching
from memlab.console.visit import Visit
from memlab.finding.about import about
from memlab.finding.listing import list_conversations
from memlab.runtime.about_sections import Entry
from memlab.sharing.members import project_of

_SUGGESTED = 12  # files
_APART = ("related", "definitions", "users")  # the sections that have a layout of their own
_THICKEST = 5  # pixels


class Node(NamedTuple):
    entry: Entry
    y: float  # in percent of the drawing's height
    width: float  # of the line to it


def gather(visit: Visit) -> dict[str, Any]:
    own = visit.query.get("project", "")
    if visit.id:
        own = project_of(visit.session.conversation)
    project = "" if "all" in visit.query else own
    values: dict[str, Any] = {"own_project": own, "project": project}
    with reaching(visit, project) as reach:
        if visit.words:
            sections = about(reach, visit.words)
            related = [entry for section in sections if section.name == "related" for entry in section.entries]
            values["sections"] = [section for section in sections if section.name not in _APART]
            values["definitions"] = [section for section in sections if section.name == "definitions"]
            values["users"] = [(section, sides(section.entries)) for section in sections if section.name == "users"]
            values["sides"] = sides(related)
        else:
            changed = Counter(path for one in list_conversations(reach) for path in one.changed)
            values["suggested"] = [path for path, _ in changed.most_common(_SUGGESTED)]
        return values | {"pending": reach.not_indexed}


def sides(related: Sequence[Entry]) -> tuple[list[Node], list[Node]]:
    """Put half of the things on each side, the files first. A line is the thicker the more conversations it has."""
    ordered = sorted(related, key=lambda entry: (entry.kind != "file", -entry.count))
    most = max((entry.count for entry in ordered), default=1)
    half = -(-len(ordered) // 2)

    def nodes(entries: Sequence[Entry]) -> list[Node]:
        return [
            Node(entry, round(100 * (row + 0.5) / len(entries), 1), 1 + (_THICKEST - 1) * (entry.count - 1) / most)
            for row, entry in enumerate(entries)
        ]

    return nodes(ordered[:half]), nodes(ordered[half:])
