"""Values that a name gives away: `password=...`, `"api_key": "..."`, `--token ...`, `my password is ...`, `密码是...`."""

import re
from collections.abc import Iterator

from .judge import is_code, is_label, is_placeholder, is_word, suffices
from .names import PASSWORDS, Needs, needs_of
from .values import BLANK, QUOTE, SPACE, bare, closes_string, quoted
from .view import MASK, Span, View, compiled

# A cheap first look at what follows a name. Every character that is not ASCII is a `?` here.
_MAY_LINK = (
    rb"""[\w-]{0,48}+(?=(?:\\*+["'`]|[*\]]){0,4}+(?:[ \t]*+[:=>|?\[]|[,(] ?\\*+["']|,?(?:\s|\\++n)*+\\*+"?value|\\++t"""
    rb"""|[ \t]++(?:(?:is|was|for|of|to|on)\b|\(|\\*+["'`]|string =|[^\s\d]{0,40}+\d|[a-z]{20}))"""
    rb"""|(?:(?<=word|sswd|rase|cret|-key|_key|ikey)|(?<=epass|-pass|rauth)) )"""
)
# Code is full of tokens, keys and sessions: look closer only where more than plain words follow.
_MORE_THAN_WORDS = rb"(?=[\w-]{0,48}+(?!(?:[\W_]++(?:[a-z]{1,15}+|[a-z0-9]{1,7}+)(?![a-z0-9])){9}))"
# The stems, grouped by a rare literal that they share, since each pattern is one pass over the text.
_STEMS = (
    rb"k(?:ey(?<=[\w .-]key)|(?<=cook)ie|(?:ey|(?<=tok)en)%b)%b" % (_MORE_THAN_WORDS, _MAY_LINK),
    rb"ss(?:(?<=pass)|(?<=sess)%b)%b" % (_MORE_THAN_WORDS, _MAY_LINK),
    rb"cre(?:(?<=secre)t|d)" + _MAY_LINK,
    rb"w(?:(?<=pw)|(?<=jw)t)" + _MAY_LINK,
    rb"uth(?<=auth)(?!or(?!i[sz]ation))" + _MAY_LINK,
)
_WIDE_NAMES = "密[码碼钥鑰匙]|秘钥|私钥|口令|授权码|パスワード|비밀번호|(令牌|凭据)"
_WIDE_HINTS = "[密钥令权パ밀凭]"

_CLOSE = rf"(?P<close>{QUOTE})?\]?\*{{0,2}}"
_TYPE = rf"(?::[ ]?&?[A-Za-z][\w.\[\]]{{0,30}}+(?:[ ]\|[ ]\w++)?[ ]|[ ]string[ ]|\[\d*+\][ ]?)(?==[ ]|={QUOTE})"
_NOTE = r"[ ]?[(（][^()（）\n\"]{1,30}+[)）]"
_LINK = rf"""(?xa){_CLOSE}(?:
    (?P<pair>(?:,|:[ ]?\{{)?{SPACE}{{1,80}}+|,|:\{{)(?P<value_key>{QUOTE})?[vV]alue(?:{QUOTE})?{BLANK}*+[:=]{BLANK}*+
  | {BLANK}*+(?P<compare>[=!]==?){BLANK}*+
  | (?:{_TYPE}|{_NOTE})?{BLANK}*+(?P<assign>:=|=>|\?=|=|(?<![ ]):(?!:|//)|:(?!\w|:))(?:\*\*(?=[ ]))?{BLANK}*+
  | (?P<element>>)(?:<!\[CDATA\[)?
  | (?P<argument>,[ ]?|\()(?={QUOTE})
  | [ ]*+(?P<said>
        (?:(?:for|of|to|on)(?:[ ][\w@.'-]{{1,40}}+){{1,5}}?(?:[ ](?:is|was)\b:?|:(?=[ ]))|(?:is|was|to)\b:?)
        (?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to)\b)?[ ]
      | (?:[^\x00-\x7f，。；！？、]{{0,6}}?(?:[是为為成は]|는|(?=:))):?)[ ]*+
  | [ ]*+(?P<cell>\|)[ ]++
  | (?P<space>{BLANK}++|(?<![\x00-\x7f])))"""
_SCHEME = r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|oauth|dpop) ++"
_COOKIE = r"""[\w.%$\[\]-]{1,100}+=(?:[^\s;"'`\\]++|\\*+"\w[\w=/+.:%|-]*+\\*+"|'\w[\w=/+.:%|-]*+')*+"""
_NEXT_ITEM = rf"{QUOTE},{SPACE}*+(?={QUOTE})"
_FIRST_OF_TWO = rf" = {QUOTE}[\w@.-]*+{QUOTE}, (?={QUOTE})"  # user, password = "ann", "..."
_NEW_LINE = r"(?:\r?\n|(?:\\++r)?\\++n)(?:[ ]*+\d++(?:→|\t|\\++t))?"
_JUDGED = 300  # characters of a value; it is read to its end only once it counts as a secret


def named_values(view: View) -> Iterator[Span]:
    done = 0
    for start, end, name, needs in sorted(_names(view)):
        if start >= done and (link := compiled(_LINK).match(view.text, end)):
            for span in _Mention(view, start, name, needs, link).secrets():
                done = span[1]
                yield span


def _names(view: View) -> Iterator[tuple[int, int, str, Needs]]:
    text, backwards = view.text, compiled(r"(?a)[\w-]*+")
    for end in {found.end() for stem in _STEMS for found in view.find(stem)}:
        behind = text[max(0, end - 100) : end]
        name = run[0][::-1] if (run := backwards.match(behind[::-1])) else ""
        behind = behind[: len(behind) - len(name)]
        if behind.endswith("\\") and name[0] in "nrt":
            name = name[1:]
        start = end - len(name)
        if name.lower() == "key" and (owner := compiled(r"(?i)\b(?:api|secret|access|private|license)[ .]\Z").search(behind[-9:])):
            name = owner[0] + name
        if (needs := needs_of(name)) is not None and not behind.endswith("/"):
            yield start, end, name, needs
    if view.foreign and compiled(_WIDE_HINTS).search(view.foreign):
        for wide in compiled(_WIDE_NAMES).finditer(text):
            yield wide.start(), wide.end(), wide[0], Needs.RANDOM if wide[1] else Needs.ANYTHING


class _Mention:
    """A name that promises a secret, and the characters that link it to what follows."""

    def __init__(self, view: View, start: int, name: str, needs: Needs, link: re.Match[str]) -> None:
        self.text, self.name, self.link = view.text, name, link
        self.form = "pair" if link["pair"] else link.lastgroup
        self.before = view.line_before(start)
        self.quoted_key = bool(link["value_key"] if link["pair"] else link["close"]) and ":" in link[0]
        self.needs = self._needs_here(needs)

    def _needs_here(self, needs: Needs) -> Needs | None:
        """The weaker the link, the more the value itself must show."""
        name, before, lower = self.name, self.before, self.name.lower()
        password = lower.endswith(PASSWORDS[:-1]) or not name.isascii()
        if lower.strip("_-0123456789") in ("key", "keys"):
            return needs if self.form == "said" or before.endswith(("?", "&")) or name in ("KEY", "--key") else None
        if name in ("PASS", "Pass", "pwd", "PWD", "OLDPWD") and self.link[0].startswith(":"):
            return None if name == "PASS" else Needs.ODD
        match self.form:
            case "assign" | "pair":
                return needs
            case "element":
                return needs if compiled(r"<(?:\w+:)?\Z").search(before) else None
            case "argument" if self.link["close"]:
                called = compiled(rf"\w\({QUOTE}\Z").search(before[-20:])
                return max(needs, Needs.ANYTHING if name.isupper() else Needs.ODD) if called else None
            case "argument":
                return max(needs, Needs.ODD) if "(" in self.link[0] and lower.startswith(("set", "with")) else None
            case "cell" if not before.lstrip().startswith("|"):
                return None
            case "space" if self.link["close"]:
                return None
            case "space" if name.startswith("-") or before.endswith("ENV ") or lower in ("requirepass", "masterauth"):
                return needs
            case "space" if compiled(r"\blogin \S+ \Z").search(before) and "machine " in before:
                return needs
            case "space" if name == "PASSWORD" and self.text.startswith("'", self.link.end()):
                return needs
            case "said" if password or (needs == Needs.ANYTHING and not self.link[0].isascii()):
                return needs
            case "space" if not password:
                return None if needs == Needs.RANDOM_NO_UUID else Needs.LONG_RANDOM
        return max(needs, Needs.ODD if password or needs == Needs.ANYTHING else Needs.RANDOM)

    def secrets(self) -> Iterator[Span]:
        text, start = self.text, self.link.end()
        if self.needs is None:
            return
        if self.form == "assign" and (items := compiled(rf"\[{SPACE}*+(?={QUOTE})").match(text, start)):
            while items and (item := quoted(text, items.end())):
                yield from self._string(item, max(self.needs, Needs.ODD))
                items = compiled(_NEXT_ITEM).match(text, item[1])
        elif self.form == "assign" and not self.quoted_key and compiled(rf"(?:[|>][+-]?)?{_NEW_LINE}").match(text, start):
            yield from self._lines(start, self.needs)
        elif opening := compiled(rf"""(?:[bru@]|Secret\w*\()?(?:(\\*+["'])\1(?=\1))?(?={QUOTE}|[“‘「])""").match(text, start):
            start = opening.end()
            if self.before.endswith(", ") and (user := compiled(_FIRST_OF_TWO).match(text, self.link.start())):
                start = user.end()
            if not self.quoted_key and closes_string(text, start):
                return
            if inside := quoted(text, start):
                yield from self._string(inside, self.needs)
            elif cut_off := compiled(QUOTE).match(text, start):
                yield from self._bare(cut_off.end(), self.needs)
        elif not self.quoted_key or self.link["close"] == "`":
            yield from self._bare(start, self.needs)
        elif (number := compiled(r"-?\d{4,}+(?![\w.])").match(text, start)) and suffices(number[0], self.needs):
            yield number.span()

    def _string(self, span: Span, needs: Needs) -> Iterator[Span]:
        start, end = span
        if scheme := compiled(_SCHEME).match(self.text, start, end):
            start, needs = scheme.end(), self._needs_after_scheme(needs)
        value = self.text[start:end]
        if "PRIVATE KEY" in value or (self.form != "assign" and value.startswith("-")):
            return
        if suffices(value, needs) and not is_label(self.name, value):
            yield start, end

    def _lines(self, start: int, needs: Needs) -> Iterator[Span]:
        """YAML that puts the value, or a list of them, on the lines below."""
        text = self.text
        if block := compiled(r"[|>][+-]?").match(text, start):
            start = block.end()
        elif ":" not in self.link[0]:
            return
        while line := compiled(rf"{_NEW_LINE}(?: *+- | ++)").match(text, start):
            first, start = bare(text, line.end(), 8192)
            value = text[first:start]
            if not compiled(rf'{_NEW_LINE}|\Z|\\*+"').match(text, start) or compiled(r"[(\[]|=[^=]").search(value):
                return
            if not suffices(value, needs if block else max(needs, Needs.RANDOM)):
                return
            yield first, start
            block = None

    def _bare(self, start: int, needs: Needs) -> Iterator[Span]:
        text, lower = self.text, self.name.lower()
        if self.form == "compare" or (self.link[0].startswith("= ") and compiled(r"\w++=").match(text, start, start + 64)):
            return
        if lower.endswith("cookie") and self.link["assign"] == ":":
            more = "" if lower.endswith("set-cookie") else f"(?:; ?{_COOKIE})*+"
            if (cookies := compiled(_COOKIE + more).match(text, start)) and not is_placeholder(cookies[0].partition("=")[2]):
                yield cookies.span()
                return
        if "auth" in lower and (scheme := compiled(_SCHEME).match(text, start)):
            start, needs = scheme.end(), self._needs_after_scheme(needs)
        if self.form == "element":
            if content := compiled(rf'{SPACE}*+([^<>"\n\\]{{1,4096}}?){SPACE}{{0,80}}+(?:</|\]\]>)').match(text, start):
                yield from self._string(content.span(1), needs)
            return
        end = self._end(start, _JUDGED)
        if end == start and self.link[0].strip() in (":", "=") and needs == Needs.ANYTHING:
            yield from self._chinese(start)
        elif suffices(text[start:end], needs) and not self._is_ordinary(text[start:end], text[end : end + 40]):
            yield start, end if end - start < _JUDGED // 2 else self._end(start, len(text))

    def _needs_after_scheme(self, needs: Needs) -> Needs:
        return Needs.ANYTHING if self.name.lower().endswith("authorization") else min(needs, Needs.ODD)

    def _end(self, start: int, limit: int) -> int:
        end = bare(self.text, start, limit)[1]
        in_query = self.before.endswith(("?", "&")) and (stop := compiled("[&#]").search(self.text, start, end))
        return stop.start() if in_query else end

    def _chinese(self, start: int) -> Iterator[Span]:
        phrase = compiled(r'[^\x00-\x7f，。；！？、（）]{2,12}+[A-Za-z0-9]*+(?=[\s，。；"\\]|\Z)').match(self.text, start)
        if phrase and not compiled("[请請密不必输的无未已见同需用可在是位忘设点]").search(phrase[0]):
            yield phrase.span()

    def _is_ordinary(self, value: str, after: str) -> bool:
        if MASK in value or self.name in ("PWD", "OLDPWD") and value.startswith("/"):
            return value.endswith(MASK) or value.startswith("/")
        if value == "-----BEGIN" or (value.endswith(("-", "_")) and after.startswith("...")):
            return True
        if self.form == "said" and not suffices(value, Needs.ODD):
            if is_word(value) or not value.isalpha() or value.endswith(("ed", "ing", "ly", "ble", "ive", "ful", "ant")):
                return True
            ends_clause = compiled(rf'[.,;!)，。；]|{_NEW_LINE}|\Z|\\*+"| and ').match(after)
            own = compiled(r"(?i)\b(?:my|our) (?:\w+ )?\Z").search(self.before)
            return self.link[0] == " to " and not compiled(r"(?i)\b(?:re)?set|change").search(self.before) or not (ends_clause or own)
        if self.form in ("said", "space", "cell"):
            if compiled(r"-|[a-z_]++=[^=]").match(value) or compiled("[位个次天分]").match(after) and len(value) < 5:
                return True
            if self.name.startswith("-"):
                return is_word(value) or (value.isupper() and not suffices(value, Needs.ODD))
        return is_code(self.name, self.link[0], value, self.before, after)
