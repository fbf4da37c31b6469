"""Tells from a short statement's words, in English and Chinese, what class it has and whether another contradicts it.

In doubt two statements do not conflict.
"""

import re
import unicodedata
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple

from memlab.index import cues
from memlab.index.terms import UNSPACED, stem

CLASSES = ("preference", "procedure", "fact", "decision", "lesson")
_PUNCTUATION = ".,;!?'\"`()。、“”-"  # any other sign may be what tells two statements apart
_WORD = re.compile(
    f"[{UNSPACED}]|!=|[:=]|(?:(?<!\\S)-+)?[^\\W{UNSPACED}]+(?:[./:@-][^\\W{UNSPACED}]+)*[+#%]*|[^\\w\\s{_PUNCTUATION}]"
)
_CAPITAL_FLAG = re.compile(r"(?<![^\s`])-[a-z]*[A-Z][A-Za-z]*")
_CONTRACTED = re.compile(
    r"\b(?:(?:ca|wo|do|does|did|is|are|was|were|should|must)n'?t|cannot)\b|n't\b|'(?:s|re|ll|ve)\b"
)
_FILLER_WORDS = """
a an the we i our my it that please always now also just really do does did will should must remember note
again anymore longer here ok okay 的 了 我 们 请 都 要 会 吧 啊
"""
_FILLER = frozenset(_FILLER_WORDS.split())
_IS = {"is", "are", "be", ":", "=", "equals", "是", "为"}
_NO_KEY = {"this", "you", "error", "problem", "issu", "result", "output", "这", "那", "但", "就", "还"}
_BEFORE_VALUE = {"is", "use", "prefer", "to", "on", "in", "at", "with", "by", "用", "到", "在", "成"}
_CHOOSING = {"use", "prefer", "用"}
_SEVERAL_HOLD = {"support", "allow", "accept", "compat", "instal", "allerg", "like", "支"}
_BEFORE_SUBJECT = {"for", "as", "to", "when", "作", "做", "来", "管"}  # "use X for storage"
_LONGEST_KEY = 6  # words, and as many for its value
# A project usually picks one from each line. "Use pnpm" names no subject, so only this tells what it rules out.
_CHOICES = """
npm pnpm yarn bun
pip uv poetry pipenv pdm conda
maven gradle
ruff flake8 pylint
ruff black yapf autopep8
eslint biome oxlint
prettier biome
mypy pyright
pytest unittest
jest vitest mocha
playwright cypress selenium puppeteer
webpack vite parcel rollup esbuild
react vue svelte angular
django flask fastapi
postgres mysql mariadb sqlite mongodb
postgresql mysql mariadb sqlite mongodb
docker podman
aws azure gcp
github gitlab bitbucket
bash zsh fish powershell
typescript javascript
rest graphql grpc
tabs spaces
single double
rebase merge squash
lf crlf
metric imperial
dark light
short long
concise detailed
english chinese japanese german french spanish
中 英
"""


class Statement(NamedTuple):
    words: tuple[str, ...]  # stems in order, without filler and negations
    negated: tuple[int, ...]  # the positions of the words that follow a negation

    @property
    def key(self) -> tuple[str, ...]:
        """What it gives a value to: `timeout` in "timeout = 30" and in "the timeout is 45 s"."""
        if "is" not in self.words:
            return ()
        at = self.words.index("is")
        key, value = self.words[:at], self.words[at + 1 :]
        if len(key) <= _LONGEST_KEY and 0 < len(value) <= _LONGEST_KEY and _NO_KEY.isdisjoint(key):
            return key
        return ()


def classify(text: str) -> str:
    plain = _plain(text)
    return next((name for name, cue in cues.NOTE_CLASSES.items() if cue.found_in(plain)), "fact")


@lru_cache(4096)
def parse(text: str) -> Statement:
    if "-" in text:
        text = _CAPITAL_FLAG.sub(r"\g<0>_", text)  # -d is not -D
    text = _plain(text)
    if "'" in text or "nt" in text or "cannot" in text:
        text = _CONTRACTED.sub(_spelled_out, text)
    words: list[str] = []
    negated = []
    for word in _WORD.findall(text.replace("现在", "").replace("别用", "不用")):
        if word in cues.NEGATIONS:
            negated.append(len(words))
        elif word not in _FILLER:
            words.append(_stem(word))
    return Statement(tuple(words), tuple(negated))


def conflict(one: str, other: str) -> bool:
    """Say whether two statements differ in a negation or in a value, and in little else."""
    a, b = parse(one), parse(other)
    ours, theirs = set(a.words), set(b.words)
    if not ours or not theirs or len(ours & theirs) * 3 < min(len(ours), len(theirs)):
        return False
    if _without_is(a) == _without_is(b):
        return _negated(a) != _negated(b)
    if bool(a.negated) != bool(b.negated):  # "use npm" and "never use yarn" agree
        return False
    if a.negated:  # "never use npm" and "never use yarn" agree too
        return sorted(a.words) == sorted(b.words) and _negated(a) != _negated(b)
    return _SEVERAL_HOLD.isdisjoint(ours) and (_differ_in_value(a, b) or _differ_in_number(a, b))


@lru_cache(8192)
def _stem(word: str) -> str:
    if word in _IS:
        return "is"
    if not word.isalpha():
        return word
    return stem(word) or word


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").strip()


def _spelled_out(contraction: re.Match[str]) -> str:
    word = contraction[0]
    if word in ("'s", "'re"):
        return " is"
    if word.startswith("'"):
        return ""
    if word.startswith(("is", "are")):
        return " is not"
    if word.startswith("ca"):
        return " can not"
    return " not"


def _without_is(statement: Statement) -> list[str]:
    return [word for word in statement.words if word != "is"]


def _negated(statement: Statement) -> list[str]:
    return [next((word for word in statement.words[at:] if word != "is"), "") for at in statement.negated]


def _differ_in_value(a: Statement, b: Statement) -> bool:
    """Say whether they are one sentence but for a few words in the place of a value, or with two words swapped."""
    edits = [edit for edit in SequenceMatcher(None, a.words, b.words, False).get_opcodes() if edit[0] != "equal"]
    operation, start, a_end, _, b_end = edits[0]
    if not start:
        return False
    before = a.words[start - 1]
    if before not in _BEFORE_VALUE:
        other_unit = before.isdigit() and start == len(a.words) - 1 == len(b.words) - 1
        return other_unit and bool(a.key)
    if sorted(a.words) == sorted(b.words):
        return {"and", "or", "和"}.isdisjoint(a.words)
    if operation != "replace" or len(edits) > 1:
        return False
    ours, theirs = a.words[start:a_end], b.words[start:b_end]
    names_subject = not _BEFORE_SUBJECT.isdisjoint(a.words[a_end : a_end + 1])
    if before in _CHOOSING and not names_subject:
        return _are_alternatives(ours, theirs)
    if max(len(ours), len(theirs)) <= 2:
        return True
    # Up to four Chinese characters make one word.
    return not ours[0].isascii() and all(len("".join(words).encode()) <= 12 for words in (ours, theirs))


def _differ_in_number(a: Statement, b: Statement) -> bool:
    """Say whether they have much the same words around one number, version or name with a digit."""
    ours, theirs = _numbers(a), _numbers(b)
    if len(ours - theirs) != 1 or len(theirs - ours) != 1:
        return False
    if _is_subject((ours - theirs).pop(), a.words) or _is_subject((theirs - ours).pop(), b.words):
        return False
    fewer, more = sorted((set(one.words) - ours - theirs - _BEFORE_VALUE for one in (a, b)), key=len)
    if len(fewer) > 1:
        return fewer <= more and len(more - fewer) <= 1
    return bool(fewer) and fewer == more


def _numbers(statement: Statement) -> set[str]:
    return {word for word in statement.words if any(map(str.isdigit, word))}


def _is_subject(number: str, words: tuple[str, ...]) -> bool:
    if "." in number:  # a version is a value wherever it stands
        return False
    at = words.index(number)
    if at and "is" in words[at:] and "is" not in words[:at]:  # "ticket 12 is closed"
        return True
    return at == 1 and len(words) > 3 and words[0] not in _BEFORE_VALUE  # "worker 2 handles the mail"


def _are_alternatives(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Say whether two sets of stems name different answers to one choice, or versions of one thing, as v1 and v2 do."""
    if _unnumbered(ours) == _unnumbered(theirs):
        return True
    return any(choice.intersection(ours) and choice.intersection(theirs) for choice in _choices())


@cache
def _choices() -> list[frozenset[str]]:
    return [frozenset(stem(word) for word in line.split()) for line in _CHOICES.strip().splitlines()]


def _unnumbered(words: Collection[str]) -> list[str]:
    return [word.rstrip("0123456789.") for word in words]
