"""The user's standing instructions, and the room that a packet keeps for them."""

from collections import Counter
from collections.abc import Iterable

from memlab.errors import MemlabError
from memlab.notes.note import USER, Note
from memlab.notes.notebook import Notebook, places
from memlab.runtime.conversation import Conversation
from memlab.types import Hit, utf16_length

BUDGET = 1500  # characters of a packet's 4000


def cost(text: str) -> int:
    return utf16_length(f"- {text}\n")


def in_force(conversation: Conversation) -> list[Note]:
    return _rules(Notebook.of(conversation.home).notes(*places(conversation)).values())


def preface(conversation: Conversation) -> list[Hit]:
    return [rule.hit(rule.now) for rule in in_force(conversation)]


def check_room(notebook: Notebook, text: str, place: str, replacing: str = "") -> None:
    """A rule must fit in every conversation that it would reach: beside the fullest project and the fullest host."""
    used: Counter[str] = Counter()
    for rule in _rules(notebook.notes().values()):
        used[rule.place] += cost(rule.now.text) if rule.id != replacing else 0
    taken = used[USER]
    for scopes in (("project", "conversation"), ("host",)):
        fullest = max((size for other, size in used.items() if other.startswith(scopes)), default=0)
        taken += used[place] if place.startswith(scopes) else fullest
    if taken + cost(text) > BUDGET:
        raise MemlabError(
            "rule_budget",
            f"That rule needs {cost(text):,} characters, and {max(0, BUDGET - taken):,} of the "
            f"{BUDGET:,} for rules are free. Shorten it, or make room with `rules delete <id>`.",
        )


def _rules(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.kind == "rule"]
