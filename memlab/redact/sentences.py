"""A value elsewhere in the sentence that names it, or on the next line. It must look like a password by itself."""

from itertools import islice

from .looks import is_generated, is_guessable, suffices
from .mentions import Mention
from .names import Needs
from .syntax import NEW_LINE, QUOTE, bare, quoted
from .view import Span, compiled

_MOST_WORDS = 4  # of those that are quoted or hold a digit
_SENTENCE = r"""(?!['`]\W)(?:[^\r\n\\"={}\[\];,.!?|，。]|\.(?=\w)){0,120}+"""
_WORD = r"""(?<= )(?:(?=\\*+["'`]|[“‘「])|\*{0,2}+(?=[^\s\d]{0,40}+\d))"""
_TELLS = r"(?:[:：→—–]|->| -| (?:is|be|ist|lautet|est|es|é|è|to|je|är|er|это|là|adalah))\** ++\Z"
_TELLS_AT_ONCE = r"(?:'s|\** ?(?:[→—–]|->)| (?:\w++ ){1,2}(?<= be )| (?:I|we) \w++ is) *+"
_BELOW = rf"(?:(?<=:)|(?<= is)|(?<=:\*\*)|(?<=: )|= ?(?:{QUOTE}){{3}})(?: *+{NEW_LINE}(?: *+```\w*+)?){{1,3}}+ *+"
_BLOCK = r"[\W\d]*+(?:if|elif|for|while|with|class|case) "
_ALONE = rf"(?:{QUOTE})? *+(?:{NEW_LINE}|\Z|\\*+\")"
_BEFORE = r"""(?:^|(?<=[\s"])|(?<=\\n))([^\s"\\]{6,}+) (?:is|as) (?:the|my|y?our) (?:\w++ )?\Z"""


def in_sentence(mention: Mention) -> Span | None:
    text = mention.text
    sentence = compiled(_SENTENCE).match(text, mention.end)
    if sentence is None:
        return None
    for word in islice(compiled(_WORD).finditer(text, mention.end, sentence.end() + 42), _MOST_WORDS):
        if word.start() > sentence.end():
            break
        judged = mention.form == "assign" and word.start() == mention.value_start
        if not judged and (span := _later(mention, word.end(), text[mention.end : word.start()])):
            return span
    return _below(mention, sentence.end()) or _earlier(mention)


def _later(mention: Mention, start: int, between: str) -> Span | None:
    text = mention.text
    inside = quoted(text, start)
    start, end = inside or bare(text, start, 300)
    value = text[start:end].removesuffix("**")
    told = compiled(_TELLS).search(between) is not None
    ends = between.count(" ") <= 3 and compiled(_ALONE).match(text, end)
    surely = mention.is_password and (
        (mention.is_foreign and (told or ends)) or compiled(_TELLS_AT_ONCE).fullmatch(between)
    )
    if is_generated(value, hashes=told) or (surely and is_guessable(value)):
        return start, start + len(value)
    plain = surely and inside and between.count(" ") <= 2 and suffices(value, Needs.ANYTHING)
    return inside if plain and value.isalnum() else None


def _below(mention: Mention, position: int) -> Span | None:
    text = mention.text
    if not (gap := compiled(_BELOW).match(text, position)) or compiled(_BLOCK).match(mention.before):
        return None
    start, end = (text.startswith("`", gap.end()) and quoted(text, gap.end())) or bare(text, gap.end(), 300)
    at_once = text[mention.end : position].strip(": *") in ("", "is")
    value = text[start:end]
    secret = is_generated(value, hashes=at_once) or (at_once and is_guessable(value))
    return (start, end) if secret and compiled(_ALONE).match(text, end) else None


def _earlier(mention: Mention) -> Span | None:
    if " is " not in mention.before[-30:] and " as " not in mention.before[-30:]:
        return None
    found = compiled(_BEFORE).search(mention.text, max(0, mention.start - 200), mention.start)
    return found.span(1) if found and is_generated(found[1].strip("`'")) else None
