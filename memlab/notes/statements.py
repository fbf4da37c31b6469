"""What can be told of a short statement from its words, in English and Chinese: its class, its subject, and whether
another says the same or the opposite. In doubt two statements are unrelated, which keeps both."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from memlab.index.terms import UNSPACED, stem
from memlab.notes import alternatives

CLASSES = ("preference", "procedure", "fact", "decision", "lesson")
_CUES = {
    "lesson": r"\b(lessons?|learn(ed|t)|turn(s|ed) out|gotcha|pitfall|beware|root cause|caused by|next time|mistake"
    r"|(fails?|failed|breaks?|broke|hangs?|crash\w*) (when|if|because|unless|without))\b"
    r"|教训|踩.?坑|原来|根因|导致|下次",
    "decision": r"\b(decided?|decision|chose|chosen|agreed|settled on|go(ing)? with|went with|switched to|we will"
    r"|we'll|opted)\b|决定|选定|选用|采用|改用|敲定",
    "procedure": r"^(to \w+|how to|run|steps?)\b|\b(first\b.*\bthen|(before|after) \w+.*\brun"
    r"|run\b.*\b(before|after))\b|^1[.)] |步骤|流程|先.*(再|然后)|[前后].*(运行|执行)",
    "preference": r"\b(prefer\w*|i (\w+ )?(like|love|hate|want|dislike)|rather|favou?rite|always|never|please)\b"
    r"|^(use|avoid|keep|answer|reply|write|call me|don't|do not)\b|喜欢|偏好|习惯|总是|始终|不要|请|别用|尽量",
}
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
_NEGATIONS = {"not", "no", "never", "avoid", "不", "没", "勿", "禁"}
_IS = {"is", "are", "be", ":", "=", "equals", "是", "为"}
_NO_KEY = {"this", "you", "error", "problem", "issu", "result", "output", "这", "那", "但", "就", "还"}
_BEFORE_VALUE = {"is", "use", "prefer", "to", "on", "in", "at", "with", "by", "用", "到", "在", "成"}
_CHOOSING = {"use", "prefer", "用"}
_SEVERAL_HOLD = {"support", "allow", "accept", "compat", "instal", "allerg", "like", "支"}
_BEFORE_SUBJECT = {"for", "as", "to", "when", "作", "做", "来", "管"}  # "use X for storage"
_QUESTION_WORD = re.compile(r"(what|why|how|where|which|who|is|are|does|did)\b", re.IGNORECASE)
_QUESTION = re.compile(r"[?？吗呢]\W*$|为什么|怎么")


class Shape(NamedTuple):
    words: tuple[str, ...]  # stems in order, without filler and negations
    negated: tuple[int, ...]  # the positions of the words that follow a negation

    @property
    def key(self) -> tuple[str, ...]:
        """What it gives a value to: `timeout` in "timeout = 30" and in "the timeout is 45 s"."""
        at = self.words.index("is") if "is" in self.words else 0
        short = at <= 6 and 0 < len(self.words) - at - 1 <= 6
        return self.words[:at] if short and _NO_KEY.isdisjoint(self.words[:at]) else ()


def classify(text: str) -> str:
    plain = _plain(text)
    return next((name for name, cue in _CUES.items() if re.search(cue, plain)), "fact")


def is_question(text: str) -> bool:
    return bool(_QUESTION_WORD.match(text) or _QUESTION.search(text))


@lru_cache(4096)
def shape(text: str) -> Shape:
    words: list[str] = []
    negated = []
    text = _plain(_CAPITAL_FLAG.sub(r"\g<0>_", text) if "-" in text else text)  # -d is not -D
    if "'" in text or "nt" in text or "cannot" in text:
        text = _CONTRACTED.sub(_spelled_out, text)
    for word in _WORD.findall(text.replace("现在", "").replace("别用", "不用")):
        if word in _NEGATIONS:
            negated.append(len(words))
        elif word not in _FILLER:
            words.append(_stem(word))
    return Shape(tuple(words), tuple(negated))


@lru_cache(8192)
def _stem(word: str) -> str:
    return "is" if word in _IS else (word.isalpha() and stem(word)) or word


def relation(one: str, other: str) -> Literal["repeat", "conflict"] | None:
    a, b = shape(one), shape(other)
    if not a.words or not b.words:
        return "repeat" if one == other else None
    if len({*a.words} & {*b.words}) * 3 < min(len({*a.words}), len({*b.words})):
        return None
    if _without_is(a) == _without_is(b):
        return "repeat" if _negated(a) == _negated(b) else "conflict"
    if bool(a.negated) != bool(b.negated):  # "use npm" and "never use yarn" agree
        return None
    if a.negated:  # "never use npm" and "never use yarn" agree too
        return "conflict" if sorted(a.words) == sorted(b.words) and _negated(a) != _negated(b) else None
    if not _SEVERAL_HOLD.isdisjoint(a.words):
        return None
    return "conflict" if (_other_value(a, b) or _other_number(a, b)) else None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").strip()


def _spelled_out(found: re.Match[str]) -> str:
    word = found[0]
    if word.startswith("'"):
        return " is" if word in ("'s", "'re") else ""
    return " is not" if word.startswith(("is", "are")) else " can not" if word.startswith("ca") else " not"


def _without_is(statement: Shape) -> list[str]:
    return [word for word in statement.words if word != "is"]


def _negated(statement: Shape) -> list[str]:
    return [next((word for word in statement.words[at:] if word != "is"), "") for at in statement.negated]


def _other_value(a: Shape, b: Shape) -> bool:
    """The same sentence but for a few words in the place of a value, or with two of its words swapped."""
    edits = [edit for edit in SequenceMatcher(None, a.words, b.words, False).get_opcodes() if edit[0] != "equal"]
    start = edits[0][1]
    if not start or a.words[start - 1] not in _BEFORE_VALUE:
        other_unit = start == len(a.words) - 1 == len(b.words) - 1 and a.words[start - 1].isdigit()
        return other_unit and bool(a.key)
    if sorted(a.words) == sorted(b.words):
        return not {"and", "or", "和"} & {*a.words}
    (what, _, a_end, _, b_end), *more = edits
    if a.words[start - 1] in _CHOOSING and what == "replace" and not more:
        ours, theirs, after = a.words[start:a_end], b.words[start:b_end], a.words[a_end:]
        if not after or after[0] not in _BEFORE_SUBJECT:
            return alternatives.exclude(ours, theirs)
    size = max(len("".join(a.words[start:a_end]).encode()), len("".join(b.words[start:b_end]).encode()))
    # A few Chinese characters make one word.
    short = max(a_end, b_end) - start <= 2 or (not a.words[start].isascii() and size <= 12 if a_end > start else False)
    return what == "replace" and not more and short


def _other_number(a: Shape, b: Shape) -> bool:
    """Much the same words around one number, version or name with a digit, which is not the subject."""
    ours, theirs = ({word for word in one.words if any(map(str.isdigit, word))} for one in (a, b))
    if len(ours - theirs) != 1 or len(theirs - ours) != 1:
        return False
    for one, (value,) in ((a, ours - theirs), (b, theirs - ours)):
        if "." in value:
            continue  # a version is a value wherever it stands
        if (at := one.words.index(value)) and "is" in one.words[at:] and "is" not in one.words[:at]:
            return False  # "ticket 12 is closed"
        if at == 1 and len(one.words) > 3 and one.words[0] not in _BEFORE_VALUE:
            return False  # "worker 2 handles the mail"
    fewer, more = sorted(({*one.words} - ours - theirs - _BEFORE_VALUE for one in (a, b)), key=len)
    return bool(fewer) and fewer <= more and len(more - fewer) <= (len(fewer) > 1)
