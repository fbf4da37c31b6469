"""Lists the user's standing instructions, and keeps them within their share of a packet."""

from collections import Counter
from collections.abc import Sequence

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes.model import USER, Note
from memlab.notes.notebook import Notebook, local_places, places
from memlab.runtime.conversation import Conversation
from memlab.types import Hit, utf16_length

BUDGET = 1500  # characters of a packet's 4000


def cost(text: str) -> int:
    return utf16_length(f"- {text}\n")


def in_force(conversation: Conversation) -> list[Note]:
    return list(filter(_is_in_force, Notebook.of(conversation.home).notes(*places(conversation)).values()))


def preface(conversation: Conversation) -> list[Hit]:
    return [rule.hit(rule.now) for rule in in_force(conversation)]


def check_room(conversation: Conversation, text: str, place: str, replacing: str = "") -> None:
    """Require that a rule fits in every conversation that it would reach: with any project's rules and any host's."""
    used: Counter[str] = Counter()
    for note in Notebook.of(conversation.home).notes().values():
        if _is_in_force(note) and note.id != replacing:
            used[note.place] += cost(note.now.text)
    hosts = [[other] for other in used if other.startswith("host ")]
    projects = [_with_former(conversation, other) for other in used if other.startswith(("project ", "conversation "))]
    if place.startswith("host "):
        hosts = [[place]]
    elif place != USER:
        projects = [local_places(conversation), *(group for group in projects if place in group)]
    taken = used[USER] + _fullest(hosts, used) + _fullest(projects, used)
    if taken + cost(text) > BUDGET:
        message = tr(
            "That rule needs {needed:,} characters, and {free:,} of the {budget:,} for rules are free. "
            "Shorten it, or make room with `rules delete <id>`.",
            needed=cost(text),
            free=max(0, BUDGET - taken),
            budget=BUDGET,
        )
        raise MemlabError("rule_budget", message)


def _is_in_force(note: Note) -> bool:
    return note.is_rule and note.now.state == "active"


def _with_former(conversation: Conversation, place: str) -> list[str]:
    """List a place with those that it has inherited rules from."""
    former = conversation.home.projects.named(place.removeprefix("project ")).former
    return [place, *(f"project {name}" for name in former)]


def _fullest(groups: Sequence[Sequence[str]], used: Counter[str]) -> int:
    return max((sum(used[place] for place in group) for group in groups), default=0)
