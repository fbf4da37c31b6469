"""Finds each name that promises a secret, and the characters that link it to a value."""

import re
from collections.abc import Iterator

from .names import PASSWORDS, Needs, needs_of
from .values import BLANK, QUOTE, SPACE
from .view import View, compiled

# A cheap first look at what follows a name. Every character that is not ASCII is a `?` here.
_MAY_LINK = (
    rb"""[\w-]{0,48}+(?=(?:\\*+["'`]|[*\]]){0,4}+(?:[ \t]*+[:=>|?\[]|[,(] ?\\*+["']|,?(?:\s|\\++n)*+\\*+"?value|\\++t"""
    rb"""|[ \t]++(?:(?:is|was|for|of|to|on)\b|\(|\\*+["'`]|string =|[^\s\d]{0,40}+\d|[a-z]{20}))"""
    rb"""|(?:(?<=word|sswd|rase|cret|-key|_key|ikey)|(?<=epass|-pass|rauth)) )"""
)
# Code is full of tokens, keys and sessions: look closer only where more than plain words follow.
_MAY_LINK_MORE = _MAY_LINK + rb"(?!(?:[\W_]++(?:[a-z]{1,15}+|[a-z0-9]{1,7}+)(?![a-z0-9])){9}+)"
# The stems, grouped by a rare literal that they share, since each pattern is one pass over the text.
_STEMS = (
    rb"k(?:(?:ey(?<=[\w .-]key)|(?<=cook)ie|en(?==))%b|(?:ey|(?<=tok)en)%b)" % (_MAY_LINK, _MAY_LINK_MORE),
    rb"ss(?:(?<=pass)%b|(?<=sess)(?:ion)?+[_-]?+(?:id)?+(?![\w-])%b)" % (_MAY_LINK, _MAY_LINK_MORE),
    rb"cre(?:(?<=secre)t|d)" + _MAY_LINK,
    rb"w(?:(?<=pw)|(?<=jw)t)" + _MAY_LINK,
    rb"uth(?<=auth)(?!or(?!i[sz]ation))" + _MAY_LINK,
)
_WIDE_NAMES = "密[码碼钥鑰匙]|秘钥|私钥|口令|授权码|パスワード|비밀번호|(令牌|凭据)"
_WIDE_HINTS = "[密钥令权パ밀凭]"

_CLOSE = r"""(?P<close>(?:\\(?:\\\\)*+)?"|\\*+['`])?\]?\*{0,2}"""
_TYPE = rf"(?::[ ]?&?[A-Za-z][\w.\[\]]{{0,30}}+(?:[ ]\|[ ]\w++)?[ ]|[ ]string[ ]|\[\d*+\][ ]?)(?==[ ]|={QUOTE})"
_NOTE = r"[ ]?[(（][^()（）\n\"]{1,30}+[)）]"
_LINK = rf"""(?xa){_CLOSE}(?:
    (?P<pair>(?:,|:[ ]?\{{)?{SPACE}{{1,80}}+|,|:\{{)
    (?P<value_key>{QUOTE})?[vV]alue(?(value_key)(?P=value_key)){BLANK}*+[:=]{BLANK}*+
  | {BLANK}*+(?P<compare>[=!]==?){BLANK}*+
  | (?:{_TYPE}|{_NOTE})?{BLANK}*+
    (?P<assign>:=|(?<=[A-Z]):-|=>|\?=|=|(?<![ ]):(?!:|//)|:(?!\w|:))(?:\*\*(?=[ ]))?{BLANK}*+
  | (?P<element>>)(?:<!\[CDATA\[)?
  | (?P<argument>,[ ]?|\()(?={QUOTE})
  | [ ]*+(?P<said>
        (?:(?:for|of|to|on)(?:[ ][\w@.'-]{{1,40}}+){{1,5}}?(?:[ ](?:is|was)\b:?|:(?=[ ]))|(?:is|was|to)\b:?)
        (?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to)\b)?[ ]
      | (?:[^\x00-\x7f，。；！？、]{{0,6}}?(?:[是为為成は]|는|(?<![\x00-\x7f])(?=:))):?)[ ]*+
  | [ ]*+(?P<cell>\|)[ ]++
  | (?P<space>[ ]-[ ](?=\w)|{BLANK}++|(?<![\x00-\x7f])))"""
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_KEY_OWNER = r"(?i)\b(?:api|secret|access|private|license)[ .]\Z"


class Mention:
    """`form` is the kind of link: assign, pair, compare, element, argument, said, cell or space."""

    def __init__(self, view: View, start: int, name: str, link: re.Match[str]) -> None:
        self.text, self.start, self.name = view.text, start, name
        self.link, self.value_start = link[0], link.end()
        self.form = "pair" if link["pair"] else link.lastgroup
        self.before = view.line_before(start)
        self.closing_quote = link["close"]
        self.key_quote = (link["value_key"] if link["pair"] else link["close"]) if ":" in link[0] else None

    def needs(self, by_name: Needs) -> Needs | None:
        """The weaker the link, the more the value itself must show. None where no value can be meant."""
        name, lower = self.name, self.name.lower()
        password = lower.endswith(PASSWORDS[:-1]) or not name.isascii()
        if lower.strip("_-0123456789") in ("key", "keys") and name != "KEY" and not self.before.endswith(("?", "&")):
            by_name = by_name if self.form == "said" else Needs.LONG_RANDOM_NO_HASH
        if name in ("PASS", "Pass", "pwd", "PWD") and self.link.startswith(":"):  # a test report, a working directory
            return None if name == "PASS" else Needs.ODD
        match self.form:
            case "assign" if by_name == Needs.RANDOM and self.before.endswith(("?", "&")):
                return Needs.ODD
            case "assign" | "pair":
                return by_name
            case "element":
                return by_name if compiled(r"<(?:\w+:)?\Z").search(self.before) else None
            case "argument" if self.closing_quote:  # getenv("DB_PASSWORD", "...")
                called = compiled(r"\w\(\Z").search(self.before.removesuffix(self.closing_quote)[-2:])
                return max(by_name, Needs.ANYTHING if name.isupper() else Needs.ODD) if called else None
            case "argument":
                return max(by_name, Needs.ODD) if "(" in self.link and lower.startswith(("set", "with")) else None
            case "cell" if not self.before.lstrip().startswith("|"):
                return None
            case "space" if self.closing_quote:
                return None
            case "space" if self._is_directive():
                return by_name
            case "space" if not password:
                return None if by_name == Needs.RANDOM_NO_UUID else max(by_name, Needs.LONG_RANDOM)
            case "said" if self.link == " to " and not password:
                return max(by_name, Needs.LONG_RANDOM)
            case "said" if password or not self.link.isascii():
                return by_name
        return max(by_name, Needs.ODD)

    def _is_directive(self) -> bool:
        """Where a blank is the syntax: a flag, a Dockerfile, a C macro, redis.conf, .netrc or SQL."""
        return (
            self.name.startswith(("-", "requirepass", "masterauth"))
            or self.before.endswith(("ENV ", "#define "))
            or ("machine " in self.before and compiled(r"\blogin \S+ \Z").search(self.before) is not None)
            or (self.name == "PASSWORD" and self.text.startswith("'", self.value_start))
        )


def mentions(view: View) -> Iterator[tuple[Mention, Needs]]:
    """In the order of the text, each with what its value must look like."""
    for start, end, name, by_name in sorted(_names(view)):
        if link := compiled(_LINK).match(view.text, end):
            mention = Mention(view, start, name, link)
            if (needs := mention.needs(by_name)) is not None:
                yield mention, needs


def _names(view: View) -> Iterator[tuple[int, int, str, Needs]]:
    for end in {found.end() for stem in _STEMS for found in view.find(stem)}:
        window = view.text[max(0, end - 100) : end]
        behind = window.rstrip(_NAME_CHARACTERS)
        name = window[len(behind) :]
        if behind.endswith("\\") and name[0] in "nrt":
            name = name[1:]
        start = end - len(name)
        if name.lower() == "key" and (owner := compiled(_KEY_OWNER).search(behind[-9:])):
            name = owner[0] + name
        if (needs := needs_of(name)) is not None and not behind.endswith("/"):
            yield start, end, name, needs
    if view.foreign and compiled(_WIDE_HINTS).search(view.foreign):
        for wide in compiled(_WIDE_NAMES).finditer(view.text):
            yield wide.start(), wide.end(), wide[0], Needs.RANDOM if wide[1] else Needs.ANYTHING
