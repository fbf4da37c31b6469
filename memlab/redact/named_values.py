"""Values that a name gives away: `password=...`, `"api_key": "..."`, `--token ...`, `my password is ...`."""

from collections.abc import Iterator

from .expressions import in_expression
from .harmless import is_ordinary
from .labels import is_label
from .looks import is_placeholder, suffices
from .mentions import Mention, mentions
from .names import Needs
from .sentences import in_sentence
from .syntax import NEW_LINE, QUOTE, SPACE, bare, closes_string, quoted
from .view import MASK, Span, View, compiled

_SCHEME = r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|oauth|dpop) ++"
_COOKIE = r"""[\w.%$\[\]-]{1,100}+=(?:[^\s;"'`\\]++|\\*+"\w[\w=/+.:%|-]*+\\*+"|'\w[\w=/+.:%|-]*+')*+"""
_NEXT_ITEM = rf"{QUOTE},{SPACE}*+(?={QUOTE})"
_FIRST_OF_TWO = rf"({QUOTE})[\w@.-]++\1, (?=\1)"  # user, password = "ann", "..."
_STRING_PREFIX = rf"""(?:[bru@]|Secret\w{{0,8}}\()?(?:(\\*+["'])\1(?=\1))?(?={QUOTE}|[“‘「])"""
_ELEMENT = rf'{SPACE}*+([^<>"\n\\]{{1,4096}}?){SPACE}{{0,80}}+(?:</|\]\]>)'
_WRAPPED = rf"""{NEW_LINE} ++(?={QUOTE}[^\s"'`\\]{{1,300}}+{QUOTE}(?:[,;]|{NEW_LINE}|\Z|\\*+"))"""
_CHINESE_VALUE = r'[^\x00-\x7f，。；！？、（）]{2,12}+[A-Za-z0-9]*+(?=[\s，。；"\\]|\Z)'
_CHINESE_PROSE = "[请請密不必输的无未已见同需用可在是位忘设点]"
_JUDGED = 300  # characters of a value; it is read to its end only once it counts as a secret


def named_values(view: View) -> Iterator[Span]:
    done = 0
    for mention in mentions(view):
        if mention.start >= done:
            needs = mention.needs()
            for span in (needs is not None and list(_values(mention, needs))) or _further_on(mention):
                done = span[1]
                yield span


def _further_on(mention: Mention) -> list[Span]:
    """Where no secret follows the name at once."""
    name, needs = mention.name.lower(), mention.by_name
    if needs > Needs.RANDOM and not (mention.name.isupper() or mention.is_foreign):
        return []
    if "cookie" in name or mention.text.startswith(MASK, mention.value_start):
        return []
    span = in_expression(mention)
    if not span and (needs == Needs.ANYTHING or mention.is_foreign or "cred" in name):
        span = in_sentence(mention)
    return [span] if span else []


def _values(mention: Mention, needs: Needs) -> Iterator[Span]:
    text, start, assigned = mention.text, mention.value_start, mention.form == "assign"
    if mention.form == "element":
        if content := compiled(_ELEMENT).match(text, start):
            yield from _inside(mention, content.span(1), needs)
    elif assigned and (items := compiled(rf"\[{SPACE}*+(?={QUOTE})").match(text, start)):
        while items and not closes_string(text, items.end()) and (item := quoted(text, items.end())):
            yield from _inside(mention, item, max(needs, Needs.ODD))
            items = compiled(_NEXT_ITEM).match(text, item[1])
    elif assigned and (wrap := _wrapped(mention)):
        yield from _string(mention, wrap, needs)
    elif assigned and not mention.key_quote and compiled(rf"(?:[|>][+-]?)?{NEW_LINE}").match(text, start):
        yield from _lines_below(mention, needs)
    elif prefix := compiled(_STRING_PREFIX).match(text, start):
        yield from _string(mention, prefix.end(), needs)
    elif mention.key_quote in (None, "`"):
        yield from _unquoted(mention, start, needs)
    elif (number := compiled(r"-?\d{4,}+(?![\w.])").match(text, start)) and suffices(number[0], needs):
        yield number.span()


def _wrapped(mention: Mention) -> int | None:
    """Where the string begins that a formatter moved to the next line."""
    text, start = mention.text, mention.value_start
    opens_block = ":" in mention.link and mention.before.strip(" \t\\\"'0123456789→")
    if opens_block or not text.startswith(("\n", "\r", "\\"), start):
        return None
    found = compiled(_WRAPPED).match(text, start)
    return found.end() if found else None


def _string(mention: Mention, start: int, needs: Needs) -> Iterator[Span]:
    text = mention.text
    if mention.link == " = " and mention.before.endswith(", ") and (user := compiled(_FIRST_OF_TWO).match(text, start)):
        start = user.end()
    if not (mention.key_quote and text.startswith(mention.key_quote, start)) and closes_string(text, start):
        return
    if inside := quoted(text, start):
        yield from _inside(mention, inside, needs)
    elif cut_off := compiled(QUOTE).match(text, start):
        yield from _unquoted(mention, cut_off.end(), needs)


def _inside(mention: Mention, span: Span, needs: Needs) -> Iterator[Span]:
    start, needs = _after_scheme(mention, span[0], needs)
    value = mention.text[start : span[1]]
    if "PRIVATE KEY" in value or (mention.form != "assign" and value.startswith("--")):
        return
    if suffices(value, needs) and not is_label(mention.name, value):
        yield start, span[1]


def _lines_below(mention: Mention, needs: Needs) -> Iterator[Span]:
    """YAML that puts the value, or a list of them, on lines of their own."""
    text, end = mention.text, mention.value_start
    if block := compiled(r"[|>][+-]?").match(text, end):
        end = block.end()
    while ":" in mention.link and (line := compiled(rf"{NEW_LINE}(?: *+- | ++)").match(text, end)):
        start, end = bare(text, line.end(), len(text))
        value = text[start:end]
        if not compiled(rf'{NEW_LINE}|\Z|\\*+"').match(text, end) or compiled(r"[(\[]|=[^=]").search(value):
            return
        if not suffices(value, needs if block else max(needs, Needs.RANDOM)):
            return
        yield start, end
        block = None


def _unquoted(mention: Mention, start: int, needs: Needs) -> Iterator[Span]:
    text = mention.text
    if mention.form == "compare" or (mention.link == "= " and compiled(r"\w{1,64}+=").match(text, start)):
        return
    if cookies := _cookies(mention, start):
        yield cookies
        return
    if mention.before.endswith("/") and (user := compiled(r"[\w@.-]{1,60}+ / ").match(text, start)):  # user/password
        start = user.end()
    start, needs = _after_scheme(mention, start, needs)
    end = _end(mention, start, _JUDGED)
    if end > start:
        if suffices(text[start:end], needs) and not is_ordinary(mention, text[start:end], text[end : end + 40]):
            yield start, end if end - start < _JUDGED // 2 else _end(mention, start, len(text))
    elif mention.link.strip() in (":", "=") and needs == Needs.ANYTHING:
        phrase = compiled(_CHINESE_VALUE).match(text, start)
        if phrase and not compiled(_CHINESE_PROSE).search(phrase[0]):
            yield phrase.span()


def _cookies(mention: Mention, start: int) -> Span | None:
    """Every pair of a Cookie header; the first of Set-Cookie, where the others are attributes."""
    name = mention.name.lower()
    if not name.endswith("cookie") or ":" not in mention.link:
        return None
    more = "" if name.endswith("set-cookie") else f"(?:; ?{_COOKIE})*+"
    pairs = compiled(_COOKIE + more).match(mention.text, start)
    return pairs.span() if pairs and not is_placeholder(pairs[0].partition("=")[2]) else None


def _after_scheme(mention: Mention, start: int, needs: Needs) -> tuple[int, Needs]:
    name = mention.name.lower()
    scheme = compiled(_SCHEME).match(mention.text, start) if "auth" in name or "token" in name else None
    if not scheme:
        return start, needs
    return scheme.end(), Needs.ANYTHING if name.endswith("authorization") else min(needs, Needs.ODD)


def _end(mention: Mention, start: int, limit: int) -> int:
    end = bare(mention.text, start, limit)[1]
    next_parameter = mention.before.endswith(("?", "&")) and compiled("[&#]").search(mention.text, start, end)
    return next_parameter.start() if next_parameter else end
