"""Reads the sentences that the user typed in a project, and tells by their form which may be worth keeping."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from heapq import nlargest
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memlab.history import messages, tools
from memlab.index import cues
from memlab.notes.model import Evidence
from memlab.redact import MASK
from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.store.files import digest
from memlab.store.records import Prompt, Records

MOST_PROMPTS = 3000  # the latest ones are read
_MOST_CONVERSATIONS = 300
APART = 6 * 3600  # seconds between two sittings. An evening that runs past midnight is not two days
_LONGEST_PROMPT = 2000  # more is a paste
_LONGEST_TYPED = 300  # of a sentence, and of a prompt that may be typed again word for word
_EDGE = 3  # sentences at each end of a long prompt, whose middle is usually a paste
_SENTENCE = re.compile(r"[^\s*•-](?:[^.!?。！？\n ]++| (?!- )|[.!?](?=\S))*+[.!?。！？]?")
_HEADING = re.compile(r"^#{1,4} \S", re.MULTILINE)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*[>$❯|+][^\n]*", re.DOTALL | re.MULTILINE)


class Form(Enum):
    INSTRUCTION = auto()  # says how to work: "never push to main"
    HABIT = auto()  # adds a step to a chore: "commit and update the changelog"
    FACT = auto()  # "the timeout is 45 s"
    REQUEST = auto()  # anything else. It is never offered, but it may ask for what an instruction says


class Sentence(NamedTuple):
    at: float
    event_id: str
    span: tuple[int, int]
    text: str
    conversation: str
    ref: str
    alone: bool  # its prompt is a line or two, and so holds no pasted output

    @property
    def key(self) -> str:
        """Names it without any of its text, and is the same in a fork."""
        return f"{digest(f'{self.event_id} {self.at}', 16)}:{self.span[0]}"

    @property
    def evidence(self) -> Evidence:
        return Evidence(0, "user", self.at, self.conversation, self.ref, *self.span)


def form_of(sentence: Sentence) -> Form:
    text = sentence.text
    if cues.INSTRUCTS.found_in(text):
        form = Form.INSTRUCTION
    elif sentence.alone and cues.ADDS_TO_CHORE.found_in(text) and not cues.is_routine(text):
        form = Form.HABIT
    elif sentence.alone and cues.STATES_FACT.found_in(text):
        form = Form.FACT
    else:
        return Form.REQUEST
    if MASK in text or cues.QUESTION_FORM.found_in(text) or cues.OF_THE_MOMENT.found_in(text):
        return Form.REQUEST
    return form


def read(conversation: Conversation) -> list[Sentence]:
    """List them, oldest first. A prompt counts once, though a fork has a copy or the user sent it again."""
    prompts = sorted(islice(_prompts(conversation), MOST_PROMPTS), key=lambda found: found[1].at)
    seen = set()
    last_sent: dict[str, float] = {}
    sentences = []
    for id, prompt in prompts:
        if (prompt.event_id, prompt.at) in seen:
            continue
        seen.add((prompt.event_id, prompt.at))
        found = list(_sentences(id, prompt))
        if prompt.text not in last_sent or not _is_sent_again(prompt, len(found), last_sent[prompt.text]):
            sentences += found
        last_sent[prompt.text] = prompt.at
    return sentences


def _is_sent_again(prompt: Prompt, sentences: int, before: float) -> bool:
    """Tell a retry, or a template that a slash command fills in, from something that was typed anew."""
    return len(prompt.text) > _LONGEST_TYPED or (sentences > 2 and prompt.at - before < APART)


def _sentences(id: str, prompt: Prompt) -> Iterator[Sentence]:
    prose = _QUOTED.sub(lambda quoted: "\n" * len(quoted[0]), prompt.text)
    for start, end in _typed_spans(prompt):
        if _HEADING.search(prompt.text, start, end):  # a plan or another document, which a model or a host wrote
            continue
        alone = len(messages.lines(prompt.text[start:end])) <= 2
        sentences = list(_SENTENCE.finditer(prose, start, end))
        del sentences[_EDGE:-_EDGE]
        for found in sentences:
            text = found[0].strip()
            if len(text) <= _LONGEST_TYPED:
                yield Sentence(prompt.at, prompt.event_id, found.span(), text, id, prompt.ref, alone)


def _typed_spans(prompt: Prompt) -> list[tools.Span]:
    if not prompt.is_error:
        return messages.own_spans(prompt.text)
    span = tools.refusal_span(prompt.text)
    return [span] if span else []


def _prompts(conversation: Conversation) -> Iterator[tuple[str, Prompt]]:
    """List prompts and refusals, from the latest conversation back, each with its conversation's id."""
    home, project = conversation.home, conversation.project
    folders = {conversation.id: str(conversation.folder)}
    if project:
        found = members.open_manifests(home, project.name)
        # One that came by sync may be somebody else's.
        folders |= {manifest["id"]: folder for folder, manifest in found if "machine" not in manifest}
    for id in nlargest(_MOST_CONVERSATIONS, folders, key=lambda id: home.last_use(folders[id])):
        prompts = []
        with conversation.faults.guard("candidates"):
            prompts = Records(Path(folders[id])).peek_prompts(_LONGEST_PROMPT, MOST_PROMPTS)
        yield from ((id, prompt) for prompt in prompts)
