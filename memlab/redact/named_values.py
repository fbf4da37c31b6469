"""Finds the values that a name gives away: `password=...`, `"api_key": "..."`, `--token ...`, `my password is ...`."""

from collections.abc import Iterable, Iterator

from memlab.redact.distant_values import further_on
from memlab.redact.harmless import DESCRIBING_WORDS, is_harmless, is_label
from memlab.redact.looks import JUDGED, is_common_word, is_placeholder, looks_secret
from memlab.redact.mentions import Mention
from memlab.redact.names import Needs, needs_of, word_set
from memlab.redact.search import Search
from memlab.redact.syntax import LINE_END, NEW_LINE, QUOTE, SPACE, bare, closes_string, quoted
from memlab.redact.view import Span, View, compiled

_AUTH_SCHEME = r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|oauth|dpop) ++"
_COOKIE = r"""[\w.%$\[\]-]{1,100}+=(?:[^\s;"'`\\]++|\\*+"\w[\w=/+.:%|-]*+\\*+"|'\w[\w=/+.:%|-]*+')*+"""
_NEXT_ITEM = rf"{QUOTE},{SPACE}*+(?={QUOTE})"
_FIRST_OF_TWO = rf"({QUOTE})[\w@.-]++\1, (?=\1)"  # user, password = "ann", "..."
# What may stand before a string's last opening quote: `b`, `SecretStr(`, or two of three quotes.
_STRING_PREFIX = rf"""(?:[bruf@]|Secret\w{{0,8}}\()?(?:(\\*+["'])\1(?=\1))?(?={QUOTE}|[“‘「])"""
_ELEMENT_CONTENT = rf'{SPACE}*+([^<>"\n\\]{{1,4096}}?){SPACE}{{0,80}}+(?:</|\]\]>)'
_STRING_ON_NEXT_LINE = rf"""{NEW_LINE} ++(?={QUOTE}[^\s"'`\\]{{1,300}}+{QUOTE}(?:[,;]|{LINE_END}))"""
_YAML_BLOCK = r"[|>][+-]?"
_CHINESE_VALUE = r'[^\x00-\x7f，。；！？、（）]{2,12}+[A-Za-z0-9]*+(?=[\s，。；"\\]|\Z)'
_CHINESE_PROSE = "[请請密不必输的无未已见同需用可在是位忘设点]"

# More words, up to the end of a clause, a comment or the next field. A flag or a path makes them a command.
_MORE_WORDS = (
    rf"""((?: [^\W_](?:[\w!?@$%*+-]|'(?=\w))*+(?![=:(/]|\.\w)){{1,23}})(?=[.,;)`]| *+{LINE_END}| ++[#(]| \w++[=:])"""
)
_CONJUNCTIONS = word_set("and but or so if then when because which please")
_NEXT_CLAUSE = _CONJUNCTIONS | word_set("for by on in at to with from as now i it is was")
# `DB_PASSWORD=... npm start` sets a variable for one command.
_PROGRAMS = word_set("""
    bash bun bundle cargo deno docker dotnet env exec flask git go gpg gradle helm java kubectl make mongo mongosh mvn
    mysql mysqldump node npm npx pg_dump pg_restore php pnpm poetry psql pytest python python3 rails rake restic ruby sh
    ssh sshpass sudo terraform uv yarn
""")

_PIN = Search(
    rb"""(?x)pin (?:[ _-]?(?:number|code))?
    (?: (?:\\*+["']|\*\*)?[ ]?[:=](?:\*\*)? | [ ]is:? | \?{1,2}:? )  # `?` is any non-ASCII character
    [ ]?(?:\\*+["'`])? (\d{4,12}+) (?!\w|[.:/-]\w)""",
    "pin",
)
_STARTS_WORD = r"(?<![A-Za-z])|(?<=\\[nt])|(?<=[a-z])P"  # unlike the end of `spin`


def named_values(mentions: Iterable[Mention]) -> Iterator[Span]:
    done = 0
    for mention in mentions:
        if mention.start < done:
            continue
        spans = []
        needs = mention.needs()
        if needs is not None:
            spans = list(_values(mention, needs))
        if not spans:
            distant = further_on(mention)
            if distant:
                spans.append(distant)
        for span in spans:
            done = span[1]
            yield span


def pins(view: View) -> Iterator[Span]:
    """Read `PIN: 4821`. Only four to twelve digits count, since boards and dependencies have pins too."""
    for pin in view.find(_PIN):
        if compiled(_STARTS_WORD).match(view.text, pin.start()):
            yield pin.span(1)


def _values(mention: Mention, needs: Needs) -> Iterator[Span]:
    """Find the value that follows the name at once, by the syntax that opens it."""
    text, start = mention.text, mention.value_start
    if mention.form == "element":
        content = compiled(_ELEMENT_CONTENT).match(text, start)
        if content:
            yield from _inside_quotes(mention, content.span(1), needs)
        return
    if mention.form == "assign" and text[start : start + 1] in "[|>\r\n\\":
        if compiled(rf"\[{SPACE}*+{QUOTE}").match(text, start):
            yield from _list_items(mention, max(needs, Needs.ODD))
            return
        wrapped = _string_on_next_line(mention)
        if wrapped:
            yield from _string(mention, wrapped, needs)
            return
        if not mention.key_quote and compiled(rf"(?:{_YAML_BLOCK})?{NEW_LINE}").match(text, start):
            yield from _lines_below(mention, needs)
            return
    prefix = compiled(_STRING_PREFIX).match(text, start)
    if prefix:
        yield from _string(mention, prefix.end(), needs)
    elif mention.key_quote in (None, "`"):
        yield from _unquoted(mention, start, needs)
    else:  # under a quoted key, all else that is unquoted is code
        number = compiled(r"-?\d{4,}+(?![\w.])").match(text, start)
        if number and looks_secret(number[0], needs):
            yield number.span()


def _list_items(mention: Mention, needs: Needs) -> Iterator[Span]:
    text = mention.text
    before_item = compiled(rf"\[{SPACE}*+").match(text, mention.value_start)
    while before_item and not closes_string(text, before_item.end()):
        item = quoted(text, before_item.end())
        if not item:
            break
        yield from _inside_quotes(mention, item, needs)
        before_item = compiled(_NEXT_ITEM).match(text, item[1])


def _string_on_next_line(mention: Mention) -> int | None:
    """Find where the string begins that a formatter moved to the next line."""
    opens_block = ":" in mention.link and mention.before.strip(" \t\\\"'0123456789→")  # `class Secret:` and a docstring
    found = compiled(_STRING_ON_NEXT_LINE).match(mention.text, mention.value_start)
    if opens_block or not found:
        return None
    return found.end()


def _string(mention: Mention, start: int, needs: Needs) -> Iterator[Span]:
    text = mention.text
    if mention.link == " = " and mention.before.endswith(", "):
        user = compiled(_FIRST_OF_TWO).match(text, start)
        if user:
            start = user.end()
    quoted_like_key = mention.key_quote and text.startswith(mention.key_quote, start)
    if not quoted_like_key and closes_string(text, start):
        return
    inside = quoted(text, start)
    if inside:
        yield from _inside_quotes(mention, inside, needs)
        return
    opening = compiled(QUOTE).match(text, start)  # of a string that was cut off
    if opening:
        yield from _unquoted(mention, opening.end(), needs)


def _inside_quotes(mention: Mention, span: Span, needs: Needs) -> Iterator[Span]:
    start, needs = _after_scheme(mention, span[0], needs)
    value = mention.text[start : span[1]]
    if "PRIVATE KEY" in value or (mention.form != "assign" and value.startswith("--")):
        return
    if looks_secret(value, needs) and not is_label(mention.name, value):
        yield start, span[1]


def _lines_below(mention: Mention, needs: Needs) -> Iterator[Span]:
    """Read YAML that puts the value, or a list of them, on lines of their own."""
    text, end = mention.text, mention.value_start
    if ":" not in mention.link:
        return
    block = compiled(_YAML_BLOCK).match(text, end)
    if block:
        lines = compiled(r"\r?\n( ++)(\S[^\r\n]*+(?:\r?\n\1[^\r\n]++)*+)").match(text, block.end())
        if lines and len(lines[1]) > len(mention.before) and "-----" not in lines[2]:  # PEM keeps its first line
            judged = lines[2] if needs == Needs.ANYTHING else lines[2].split()[0]
            if looks_secret(judged, needs) and not is_label(mention.name, judged):
                yield lines.span(2)
            return
        end = block.end()
    else:
        needs = max(needs, Needs.RANDOM)
    while True:
        line = compiled(rf"{NEW_LINE}(?: *+- | ++)").match(text, end)
        if not line:
            return
        start, end = bare(text, line.end(), len(text))
        value = text[start:end]
        is_code = compiled(r"[(\[]|=[^=]").search(value)
        if is_code or not compiled(LINE_END).match(text, end) or not looks_secret(value, needs):
            return
        yield start, end
        needs = max(needs, Needs.RANDOM)


def _unquoted(mention: Mention, start: int, needs: Needs) -> Iterator[Span]:
    text = mention.text
    if mention.form == "compare" or (mention.link == "= " and compiled(r"\w{1,64}+=").match(text, start)):
        return
    cookies = _cookies(mention, start)
    if cookies:
        yield cookies
        return
    if mention.before.endswith("/"):  # user/password: ann / ...
        user = compiled(r"[\w@.-]{1,60}+ / ").match(text, start)
        if user:
            start = user.end()
    start, needs = _after_scheme(mention, start, needs)
    end = _value_end(mention, start, JUDGED)
    if end == start:
        phrase = compiled(_CHINESE_VALUE).match(text, start)
        assigned = mention.link.strip() in (":", "=") and needs == Needs.ANYTHING
        if assigned and phrase and not compiled(_CHINESE_PROSE).search(phrase[0]):
            yield phrase.span()
        return
    value = text[start:end]
    is_secret = looks_secret(value, needs) and not is_harmless(mention, value, text[end : end + 40])
    if needs == Needs.ANYTHING and text.startswith(" ", end):
        phrase_end = _passphrase_end(mention, value, end, is_secret)
        if phrase_end:
            yield start, phrase_end
            return
    if is_secret:
        if end - start >= JUDGED // 2:  # only now is it worth reading to its end
            end = _value_end(mention, start, len(text))
        yield start, end


def _passphrase_end(mention: Mention, first: str, end: int, first_is_secret: bool) -> int | None:
    """Find the end of an unquoted value of several words. `first` is its first word, which ends at `end`."""
    more = compiled(_MORE_WORDS).match(mention.text, end)
    if not more or mention.form not in ("assign", "said", "pair") or first.endswith("]"):
        return None
    words = more[1].split()
    is_setting = mention.form != "said" and compiled(r"\s*+(?:- )?[\w.]*+").fullmatch(mention.before) is not None
    is_passphrase = mention.name.lower().endswith("phrase")
    if not (mention.is_password or (is_setting and (mention.name.isupper() or first.isalpha()))):
        return None
    if mention.link == "=" and (not is_setting or words[0] in _PROGRAMS):
        return None
    is_variable = mention.link == "=" and mention.name.isupper()  # a line of .env, which holds no prose
    if not is_variable and not (is_setting and is_passphrase):
        words = _before_next_clause(words, _CONJUNCTIONS if is_setting else _NEXT_CLAUSE)
    if not words:
        return None
    if first_is_secret:
        whole = is_passphrase or first.isalpha() or (is_setting and (len(words) > 1 or mention.link != "="))
    else:
        is_word = first.isalpha() and first.isascii()
        whole = is_word and mention.is_password and (is_variable or _is_passphrase(mention, first, words))
    if not whole:
        return None
    return end + sum(len(word) + 1 for word in words)


def _before_next_clause(words: list[str], openers: frozenset[str]) -> list[str]:
    """Drop the words from which a sentence goes on, as in `... and I use it everywhere`."""
    for index, word in enumerate(words):
        rest = words[index:]
        if word.lower() in openers and 2 * sum(map(is_common_word, rest)) >= len(rest):
            return words[:index]
    return words


def _is_passphrase(mention: Mention, first: str, words: list[str]) -> bool:
    """Whether words that begin like prose go on like none: `correct horse battery staple`, `my dog has fleas`."""
    if len(words) < 2 or not "".join(words).islower() or mention.link == " to ":
        return False
    if any(word in DESCRIBING_WORDS or needs_of(word) is not None for word in (first, *words)):
        return False
    if first in ("my", "i", "I") and mention.form != "said":
        return True
    if first.endswith(("ed", "ing", "ly")) or first in ("a", "an", "the", "not", "no") or not first.islower():
        return False
    return not any(map(is_common_word, words)) and (len(words) > 2 or not is_common_word(first))


def _cookies(mention: Mention, start: int) -> Span | None:
    """Find every pair of a Cookie header, or the first of Set-Cookie, where the others are attributes."""
    name = mention.name.lower()
    if not name.endswith("cookie") or ":" not in mention.link:
        return None
    pattern = _COOKIE
    if not name.endswith("set-cookie"):
        pattern += f"(?:; ?{_COOKIE})*+"
    pairs = compiled(pattern).match(mention.text, start)
    if not pairs or is_placeholder(pairs[0].partition("=")[2]):
        return None
    return pairs.span()


def _after_scheme(mention: Mention, start: int, needs: Needs) -> tuple[int, Needs]:
    """Step over `Bearer` or `Basic`, after which less evidence is needed."""
    name = mention.name.lower()
    if "auth" not in name and "token" not in name:
        return start, needs
    scheme = compiled(_AUTH_SCHEME).match(mention.text, start)
    if not scheme:
        return start, needs
    if name.endswith("authorization"):
        return scheme.end(), Needs.ANYTHING
    return scheme.end(), min(needs, Needs.ODD)


def _value_end(mention: Mention, start: int, limit: int) -> int:
    end = bare(mention.text, start, limit)[1]
    if mention.in_query:
        next_parameter = compiled("[&#]").search(mention.text, start, end)
        if next_parameter:
            return next_parameter.start()
    return end
