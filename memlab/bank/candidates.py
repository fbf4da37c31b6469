"""What the user keeps saying. Worked out from the records each time it is asked for, so no copy is ever kept."""

import re
from collections.abc import Hashable, Iterator
from contextlib import closing
from datetime import date
from typing import NamedTuple

from memlab.bank import members, reading
from memlab.bank.notebook import Evidence, Notebook
from memlab.bank.statements import classify, is_question, relation, shape
from memlab.core.conversation import Conversation
from memlab.redact.view import MASK
from memlab.store.changes import make_ref
from memlab.store.files import digest

TIMES = 3
_APART = 6 * 3600  # an evening that runs past midnight is not two days
_LONGEST_PROMPT = 2000  # more is a paste
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|[。！？]|$)", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


class Saying(NamedTuple):
    at: float
    name: str  # holds none of its text, and is the same in a fork
    text: str
    evidence: Evidence


class Candidate(NamedTuple):
    id: str
    sayings: list[Saying]  # oldest first

    @property
    def text(self) -> str:
        return self.sayings[-1].text


def find(conversation: Conversation) -> list[Candidate]:
    """Those of the project that are neither notes already nor dismissed."""
    dismissed = {name for (name,) in Notebook.of(conversation.home).db.rows("SELECT saying FROM dismissed")}
    notes = [note.now.text for note in reading.listed(conversation).values()]
    found = []
    for group in _groups(sorted({saying.name: saying for saying in _sayings(conversation)}.values())):
        first, last = group[0], group[-1]
        if (
            len({saying.name.partition(":")[0] for saying in group}) >= TIMES
            and last.at - first.at >= _APART
            and date.fromtimestamp(first.at) != date.fromtimestamp(last.at)
            and dismissed.isdisjoint(saying.name for saying in group)
            and not any(relation(note, last.text) == "repeat" for note in notes)
        ):
            found.append(Candidate(make_ref(first.name), group))
    return sorted(found, key=lambda candidate: -len(candidate.sayings))


def _sayings(conversation: Conversation) -> Iterator[Saying]:
    home, project = conversation.home, conversation.project
    for member in members.conversations(home, project.name) if project else [members.Member(home, conversation.id)]:
        id, store = member.id, member.store
        if project and id != conversation.id and not member.is_open(project.name):
            continue
        with closing(store.db), conversation.faults.guard("candidates"):
            for record in store.select("kind = 'user' AND agent IS NULL AND size <= ?", _LONGEST_PROMPT):
                prose = _CODE.sub(lambda code: "\n" * len(code[0]), store.text(record.seq))
                for found in _SENTENCE.finditer(prose):
                    if _is_statement(text := found[0].strip()):
                        name = f"{digest(f'{record.event_id} {record.at}', 16)}:{found.start()}"
                        yield Saying(
                            record.at, name, text, Evidence(0, "user", record.at, id, record.ref, *found.span())
                        )


def _is_statement(text: str) -> bool:
    """Not a question, a secret, or an order such as "go on" or "run the tests"."""
    if len(text) > 300 or MASK in text or is_question(text):
        return False
    words = shape(text).words
    size = sum(1 if word.isascii() else 0.5 for word in words)
    return size >= 4 or bool(shape(text).key) or (size >= 2 and _is_wish(text))


def _is_wish(text: str) -> bool:
    return classify(re.sub(r"(?i)\bplease\b|请|^keep going", "", text)) in ("preference", "decision")


def _groups(sayings: list[Saying]) -> list[list[Saying]]:
    """Sayings with one key, or whose words are the same but for one, in time linear in their number."""
    groups: list[list[Saying]] = []
    seen: dict[Hashable, int] = {}
    for saying in sayings:
        said = shape(saying.text)
        words, negated = tuple(sorted(said.words)), bool(said.negated)
        whole: list[Hashable] = [(negated, words), *([("key", said.key)] if said.key else [])]
        shorter = [(negated, words[:at] + words[at + 1 :]) for at in range(len(words))] if len(words) > 3 else []
        # A word more or less is the same saying. Another word in its place ("fix the X test") is another one.
        ways = [*whole, *shorter, ("less", (negated, words))]
        number = next((seen[way] for way in ways if way in seen), len(groups))
        if number == len(groups):
            groups.append([])
        groups[number].append(saying)
        for way in (*whole, *(("less", way) for way in shorter)):
            seen.setdefault(way, number)
    return groups
