"""What the user keeps saying. Worked out from the records each time it is asked for, so no copy is ever kept."""

import re
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from memlab.notes import reading
from memlab.notes.note import Evidence
from memlab.notes.notebook import Notebook
from memlab.notes.statements import classify, is_question, relation, shape
from memlab.redact.view import MASK
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.store.changes import make_ref
from memlab.store.files import digest

TIMES = 3
MOST_PROMPTS = 3000  # the latest ones are read
_APART = 6 * 3600  # an evening that runs past midnight is not two days
_LONGEST_PROMPT = 2000  # more is a paste
_LONGEST_SENTENCE = 300
_SENTENCE = re.compile(r"\S(?:[^.!?。！？\n]++|[.!?](?=\S))*+[.!?。！？]?")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Courtesy, and remarks on something that only the conversation of the moment names.
_PASSING = re.compile(
    r"^\W*(?:that|this|it|they|these|those|there|wow|sounds|looks|i['’]ll|i['’]m|i think)\b|\bthank"
    r"|\b(?:that|this|it|they|there)(?:['’]s|['’]re| is| are)\b|^[这那它]|谢谢",
    re.IGNORECASE,
)
_PROMPTS = """SELECT ref, event_id, at, text FROM records JOIN chunks USING (seq)
              WHERE kind = 'user' AND agent IS NULL AND forgotten IS NULL AND size <= ? ORDER BY seq DESC LIMIT ?"""


class Saying(NamedTuple):
    at: float
    event_id: str
    span: tuple[int, int]
    text: str
    conversation: str
    ref: str

    @property
    def name(self) -> str:
        """Holds none of its text, and is the same in a fork."""
        return f"{digest(f'{self.event_id} {self.at}', 16)}:{self.span[0]}"

    @property
    def evidence(self) -> Evidence:
        return Evidence(0, "user", self.at, self.conversation, self.ref, *self.span)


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
    # Few sentences are repeated, and only those are worth a closer look.
    sayings = sorted({saying[:3]: saying for saying in _sayings(conversation)}.values())
    repeated = [saying for group in _groups(sayings) if len(group) >= TIMES for saying in group]
    for group in _groups(sorted(saying for saying in repeated if _is_statement(saying.text))):
        first, last = group[0], group[-1]
        if (
            len({(saying.at, saying.event_id) for saying in group}) >= TIMES
            and last.at - first.at >= _APART
            and local(first.at).date() != local(last.at).date()
            and dismissed.isdisjoint(saying.name for saying in group)
            and not any(relation(note, last.text) == "repeat" for note in notes)
        ):
            found.append(Candidate(make_ref(first.name), group))
    return sorted(found, key=lambda candidate: -len(candidate.sayings))


def _sayings(conversation: Conversation) -> Iterator[Saying]:
    for id, (ref, event_id, at, text) in islice(_prompts(conversation), MOST_PROMPTS):
        for found in _SENTENCE.finditer(_CODE.sub(lambda code: "\n" * len(code[0]), text) if "```" in text else text):
            if len(sentence := found[0].strip()) <= _LONGEST_SENTENCE and not is_question(sentence):
                yield Saying(at, event_id, found.span(), sentence, id, ref)


def _prompts(conversation: Conversation) -> Iterator[tuple[str, tuple[str, str, float, str]]]:
    """What the user typed, from the latest conversation back, each with the conversation's id."""
    home, project = conversation.home, conversation.project
    found = members.conversations(home, project.name) if project else [members.Member(home, conversation.id)]
    for member in sorted(found, key=lambda member: -home.last_use(member.folder)):
        rows = []
        if not project or member.id == conversation.id or member.is_open(project.name):
            with conversation.faults.guard("candidates"):
                rows = member.store.db.peek(_PROMPTS, _LONGEST_PROMPT, MOST_PROMPTS)
        yield from ((member.id, row) for row in rows)


def _is_statement(text: str) -> bool:
    """Not a secret, a passing remark, or an order such as "go on" or "run the tests"."""
    if MASK in text or (_PASSING.search(text) and not _is_wish(text)):
        return False
    words = shape(text).words
    size = (len(words) + sum(map(str.isascii, words))) / 2  # a Chinese character is half a word
    return size >= 4 or bool(shape(text).key) or (size >= 2 and _is_wish(text))


def _is_wish(text: str) -> bool:
    return classify(re.sub(r"(?i)\bplease\b|请|^keep going", "", text)) in ("preference", "decision")


def _groups(sayings: list[Saying]) -> list[list[Saying]]:
    """Sayings with one key, or whose words are the same but for one, in time linear in their number."""
    groups: list[list[Saying]] = []
    seen: dict[Hashable, int] = {}
    less: dict[int, int] = {}  # by the words of a saying without one of them
    for saying in sayings:
        said = shape(saying.text)
        hashes = list(map(hash, said.words))  # their sum stands for the words in any order
        words = sum(hashes, bool(said.negated))
        whole: list[Hashable] = [words, *([key] if (key := said.key) else [])]
        shorter = [words - one for one in hashes] if len(hashes) > 3 else []
        # A word more or less is the same saying. Another word in its place ("fix the X test") is another one.
        known = next(filter(seen.__contains__, [*whole, *shorter]), None)
        number = less.get(words, len(groups)) if known is None else seen[known]
        if number == len(groups):
            groups.append([])
        groups[number].append(saying)
        for way in whole:
            seen.setdefault(way, number)
        for way in shorter:
            less.setdefault(way, number)
    return groups
