"""Finds what the user keeps saying. It is worked out from the records each time, so that no copy is ever kept."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memlab.index import cues
from memlab.index.english import STOP_WORDS
from memlab.notes import comparing, sentences, visibility
from memlab.notes.notebook import Notebook
from memlab.notes.sentences import Form, Sentence
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.store.record import make_ref

_TIMES = 3  # an instruction needs only two, if they were in different conversations
_SHORT = 4  # words. In an instruction of no more, each one matters


class Candidate(NamedTuple):
    sentences: list[Sentence]  # oldest first

    @property
    def id(self) -> str:
        return make_ref(self.sentences[0].key)

    @property
    def text(self) -> str:
        """The latest wording that could stand as a note."""
        statements = (one.text for one in reversed(self.sentences) if sentences.form_of(one) is not Form.REQUEST)
        return next(statements, "")

    @property
    def conversations(self) -> int:
        return len({one.conversation for one in self.sentences})


class _Gist(NamedTuple):
    """What a sentence says, whatever its wording."""

    words: frozenset[str]
    refused: frozenset[str]  # the first of `words` after each negation
    key: tuple[str, ...]

    def agrees_with(self, other: "_Gist") -> bool:
        return self.refused & other.words == other.refused & self.words

    def is_like(self, other: "_Gist") -> bool:
        """Whether one has all the other's words, or of many all but one, and not twice as many."""
        if self.key and self.key == other.key:
            return True
        fewer, more = sorted((self.words, other.words), key=len)
        may_lack = int(len(fewer) > _SHORT)
        return len(fewer - more) <= may_lack and len(more) <= 2 * len(fewer) and self.agrees_with(other)


class _Said(NamedTuple):
    sentence: Sentence
    form: Form
    gist: _Gist


def find(conversation: Conversation) -> list[Candidate]:
    """List the project's candidates that are neither notes already nor dismissed, the most widespread first."""
    dismissed = {key for (key,) in Notebook.of(conversation.home).db.rows("SELECT saying FROM dismissed")}
    saved = {note.now.text for note in visibility.listed(conversation).values()}
    said = _said(sentences.read(conversation))
    found = [
        Candidate([one.sentence for one in wording])
        for group in _groups(said)
        for wording in _frequent_wordings(group)
        if not _is_overruled(wording, said)
    ]
    undecided = [one for one in found if one.text not in saved and dismissed.isdisjoint(s.key for s in one.sentences)]
    return sorted(undecided, key=lambda candidate: (-candidate.conversations, -len(candidate.sentences)))


def _said(typed: list[Sentence]) -> list[_Said]:
    """Leave out the requests that cannot repeat an instruction, which is most, before their words are analysed."""
    forms = [sentences.form_of(one) for one in typed]
    offered = (one for one, form in zip(typed, forms, strict=True) if form in (Form.INSTRUCTION, Form.HABIT))
    longest_words = (max(_gist(one.text).words, key=lambda word: (len(word), word), default="") for one in offered)
    clues = re.compile("|".join({re.escape(word.rstrip("i_")) for word in longest_words if word}))  # "repli", "reply"
    return [
        _Said(one, form, _gist(one.text))
        for one, form in zip(typed, forms, strict=True)
        if form is not Form.REQUEST or (clues.pattern and clues.search(one.text.lower()))
    ]


def _gist(text: str) -> _Gist:
    statement = comparing.parse(cues.OR_RATHER.replaced_in(text, "not"))
    idle = _idle_words()
    refused = (next((word for word in statement.words[at:] if word not in idle), "") for at in statement.negated)
    return _Gist(frozenset(statement.words) - idle, frozenset(refused), statement.key)


@cache
def _idle_words() -> frozenset[str]:
    return STOP_WORDS.union(comparing.parse(" ".join([*STOP_WORDS, cues.WORDS_OF_ASKING])).words)


def _groups(said: list[_Said]) -> Iterator[list[_Said]]:
    """Gather, around each sentence that could be offered, those like it that no earlier one has taken."""
    by_word = defaultdict(set)
    for number, one in enumerate(said):
        for word in one.gist.words:
            by_word[word].add(number)
    free = set(range(len(said)))
    for number, first in enumerate(said):
        if first.form is Form.REQUEST or number not in free:
            continue
        # A like sentence has at least half of its words, and so one of the rarer half, or a word of its key.
        rarest = sorted(first.gist.words, key=lambda word: len(by_word[word]))[: len(first.gist.words) // 2 + 2]
        near = set().union(*(by_word[word] for word in [*rarest, *first.gist.key])) & free
        like = sorted(other for other in near if _repeats(said[other], first))
        free.difference_update(like)
        yield [said[other] for other in like]


def _repeats(other: _Said, first: _Said) -> bool:
    if other.form is Form.REQUEST:  # it counts only if it asks for all that an instruction says
        covers = len(first.gist.words) > 1 and first.gist.words <= other.gist.words
        return first.form is not Form.FACT and covers and first.gist.is_like(other.gist)
    return first.gist.is_like(other.gist)


def _frequent_wordings(group: list[_Said]) -> list[list[_Said]]:
    """Make a candidate of each wording that is frequent by itself, since "stage" may not mean "staging".

    With fewer than two of those, the whole group makes one.
    """
    by_text = defaultdict(list)
    for one in group:
        by_text[one.sentence.text.rstrip(".。!！")].append(one)
    wordings = [same for same in by_text.values() if _is_frequent(same)]
    if len(wordings) > 1:
        return wordings
    return [group] if _is_frequent(group) else []


def _is_frequent(group: list[_Said]) -> bool:
    forms = {one.form for one in group}
    conversations = len({one.sentence.conversation for one in group})
    if Form.INSTRUCTION in forms and conversations > 1:
        return True
    if Form.HABIT in forms:
        return conversations >= _TIMES
    if forms <= {Form.REQUEST} or len({one.sentence.at for one in group}) < _TIMES:
        return False
    first, last = group[0].sentence.at, group[-1].sentence.at
    return last - first >= sentences.APART and local(first).date() != local(last).date()


def _is_overruled(wording: list[_Said], said: list[_Said]) -> bool:
    """Whether the user has stated something else since."""
    last = next(one for one in reversed(wording) if one.form is not Form.REQUEST).sentence
    later = (one.sentence.text for one in said if one.form is not Form.REQUEST and one.sentence.at > last.at)
    return any(comparing.conflict(last.text, text) for text in later)
