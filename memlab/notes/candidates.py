"""Finds what the user keeps saying. It is worked out from the records each time, so that no copy is ever kept."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from memlab.index import cues
from memlab.notes import comparing, visibility
from memlab.notes.model import Evidence
from memlab.notes.notebook import Notebook
from memlab.redact import MASK
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.store.files import digest
from memlab.store.record import make_ref
from memlab.store.records import Prompt

TIMES = 3
MOST_PROMPTS = 3000  # the latest ones are read
_APART = 6 * 3600  # an evening that runs past midnight is not two days
_LONGEST_PROMPT = 2000  # more is a paste
_LONGEST_SENTENCE = 300
_SENTENCE = re.compile(r"\S(?:[^.!?。！？\n]++|[.!?](?=\S))*+[.!?。！？]?")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


class Sentence(NamedTuple):
    """One sentence of a prompt."""

    at: float
    event_id: str
    span: tuple[int, int]
    text: str
    conversation: str
    ref: str

    @property
    def key(self) -> str:
        """Names it without any of its text, and is the same in a fork."""
        return f"{digest(f'{self.event_id} {self.at}', 16)}:{self.span[0]}"

    @property
    def evidence(self) -> Evidence:
        return Evidence(0, "user", self.at, self.conversation, self.ref, *self.span)


class Candidate(NamedTuple):
    sentences: list[Sentence]  # oldest first

    @property
    def id(self) -> str:
        return make_ref(self.sentences[0].key)

    @property
    def text(self) -> str:
        return self.sentences[-1].text


def find(conversation: Conversation) -> list[Candidate]:
    """List the project's candidates that are neither notes already nor dismissed, the most frequent first."""
    dismissed = {key for (key,) in Notebook.of(conversation.home).db.rows("SELECT saying FROM dismissed")}
    saved = {note.now.text for note in visibility.listed(conversation).values()}
    once_each = {(one.at, one.event_id, one.span): one for one in _sentences(conversation)}  # a fork has copies
    # Few sentences are repeated, and only those are worth a closer look.
    repeated = [one for group in _similar(sorted(once_each.values())) if len(group) >= TIMES for one in group]
    groups = _similar(sorted(one for one in repeated if _is_statement(one.text)))
    found = [
        Candidate(sentences)
        for group in groups
        for sentences in _frequent_wordings(group)
        if sentences[-1].text not in saved and dismissed.isdisjoint(one.key for one in sentences)
    ]
    return sorted(found, key=lambda candidate: -len(candidate.sentences))


def _frequent_wordings(group: list[Sentence]) -> list[list[Sentence]]:
    """Make a candidate of each wording that is frequent by itself, since "stage" may not mean "staging".

    Failing that, the whole group makes one. A wording that the latest contradicts is out of date.
    """
    by_text = defaultdict(list)
    for sentence in group:
        by_text[sentence.text.rstrip(".。!！")].append(sentence)
    wordings = [
        sentences
        for text, sentences in by_text.items()
        if _is_frequent(sentences) and not comparing.conflict(text, group[-1].text)
    ]
    if not wordings and _is_frequent(group):
        return [group]
    return wordings


def _is_frequent(sentences: list[Sentence]) -> bool:
    first, last = sentences[0].at, sentences[-1].at
    prompts = {(one.at, one.event_id) for one in sentences}
    return len(prompts) >= TIMES and last - first >= _APART and local(first).date() != local(last).date()


def _sentences(conversation: Conversation) -> Iterator[Sentence]:
    for id, (ref, event_id, at, text) in islice(_prompts(conversation), MOST_PROMPTS):
        prose = _CODE.sub(lambda code: "\n" * len(code[0]), text)
        for found in _SENTENCE.finditer(prose):
            sentence = found[0].strip()
            if len(sentence) <= _LONGEST_SENTENCE and not cues.QUESTION_FORM.found_in(sentence):
                yield Sentence(at, event_id, found.span(), sentence, id, ref)


def _prompts(conversation: Conversation) -> Iterator[tuple[str, Prompt]]:
    """List what the user typed, from the latest conversation back, each prompt with its conversation's id."""
    home, project = conversation.home, conversation.project
    found = members.conversations(home, project.name) if project else [members.Member(home, conversation.id)]
    for member in sorted(found, key=lambda member: -home.last_use(member.folder)):
        prompts = []
        if not project or member.id == conversation.id or member.is_open(project.name):
            with conversation.faults.guard("candidates"):
                prompts = member.store.peek_prompts(_LONGEST_PROMPT, MOST_PROMPTS)
        yield from ((member.id, prompt) for prompt in prompts)


def _is_statement(text: str) -> bool:
    """Rule out a secret, a passing remark, and an order such as "go on" or "run the tests"."""
    if MASK in text or (cues.PASSING_REMARK.found_in(text) and not _is_wish(text)):
        return False
    statement = comparing.parse(text)
    size = (len(statement.words) + sum(map(str.isascii, statement.words))) / 2  # a Chinese character is half a word
    return size >= 4 or bool(statement.key) or (size >= 2 and _is_wish(text))


def _is_wish(text: str) -> bool:
    return comparing.classify(re.sub(cues.POLITE_URGING, "", text)) in ("preference", "decision")


def _similar(sentences: list[Sentence]) -> list[list[Sentence]]:
    """Group sentences that have one key, or the same words but for one more, in time linear in their number.

    Another word in a word's place ("fix the X test") makes another group.
    """
    groups: list[list[Sentence]] = []
    by_words: dict[Hashable, int] = {}  # the number of a group, by a member's words or key
    by_fewer_words: dict[int, int] = {}  # the same, by a member's words without one of them
    for sentence in sentences:
        statement = comparing.parse(sentence.text)
        hashes = list(map(hash, statement.words))  # their sum stands for the words in any order
        words = sum(hashes, bool(statement.negated))
        names: list[Hashable] = [words]
        if statement.key:
            names.append(statement.key)
        fewer = [words - one for one in hashes if len(hashes) > 3]
        known = (by_words[name] for name in (*names, *fewer) if name in by_words)
        number = next(known, by_fewer_words.get(words, len(groups)))
        if number == len(groups):
            groups.append([])
        groups[number].append(sentence)
        for name in names:
            by_words.setdefault(name, number)
        for name in fewer:
            by_fewer_words.setdefault(name, number)
    return groups
