"""Finds each name that promises a secret, and the characters that link it to a value."""

import re
from collections.abc import Iterator

from .languages import foreign_names, has_case
from .names import FOREIGN_PASSWORDS, PASSWORDS, Needs, needs_of
from .syntax import BLANK, QUOTE, SPACE
from .view import View, compiled

# Code and logs are full of tokens, keys and sessions: look closer only where more than plain words or a UUID follow.
_MORE = rb"(?![\w-]{0,48}+(?:[\W_]++(?:[a-z]{1,15}+|[a-z0-9]{1,7}+)(?![a-z0-9])){9}+)"
_NO_UUID = rb"(?![\w-]|\W{1,8}+\w{8}-\w{4}-)"
# The stems, grouped by a literal that they share, since each pattern is one pass over the text.
_STEMS = (
    rb"k(?:ey(?:(?<=[\w.-]key)|(?<=(?:pi|et|ss|te|se) key))(?![)\n;]|, \w|\.(?!equals))|(?<=cook)ie|en(?==)"
    rb"|(?:ey|(?<=tok)en)(?!s\W{1,6}+\d{1,9}+\b)%b|(?<=psk)"
    rb"|(?<=adgangsk)ode|ata[ _]?sandi)" % _MORE,
    rb"s(?:s(?:(?<=pass)(?!\n|e[ds]|ing)|(?<=sess)(?:ion)?+[_-]?+(?:id)?+%b%b)"
    rb"|en(?:ha|(?<=contrasen)a)|lo(?<=h[ae]slo)|ana(?<=salasana)|alt(?<=_salt))" % (_NO_UUID, _MORE),
    rb"c(?:re(?:(?<=secre)t|d)|lave)",
    rb"w(?:(?<=pw)|(?<=jw)t|(?<=kennw)ort|(?<=wachtw)oord)",
    rb"uth(?<=auth)(?!or(?!i[sz]ation))",
)
# A cheap first look at what follows a name. Every character that is not ASCII is a `?` here.
_MAY_LINK = (
    rb"""[\w-]{0,48}+(?=(?<=word)(?!\))|(?<=i key)|(?:\\*+["'`]\)?|[*\]]){0,4}+(?:[ \t]*+[:=>|?\[]|\\++t|</|\.unwrap"""
    rb"""|[,(]?(?:\s|\\++n)*+(?:\\*+"?value|(?<=[,(\sn])(?:\\*+["'`]|default|unset))"""
    rb"""|[ \t]++(?:(?:is|was|for|of|to|on|or|are)\b|[(<{]|string =|[^\s\d]{0,40}+\d|[a-z]{20}))"""
    rb"""|(?<=sswd|rase|cret|-key|_key|ikey|asse|otpw|ndpw"""
    rb"""|wort|oord|sord|kode|enha|eslo|aslo|sana|sena|andi|lave) |(?<=[e_-]pass|rauth) )"""
)

_CLOSE = r"""(?P<close>(?:\\(?:\\\\)*+)?"|\\*+['`])?\]?\*{0,2}"""
_ANNOTATION = r":[ ]?(?:&(?:'\w++[ ])?)?[A-Za-z][\w.\[\]<>?]{0,30}+(?:[ ]\|[ ]\w++)?[ ]"
_TYPE = rf"(?:{_ANNOTATION}|[ ]string[ ]|\[\d*+\][ ]?)(?==[ ]|={QUOTE})"
_NOTE = r"[ ]?[(（][^()（）\n\"]{1,30}+[)）]"
_LINK = rf"""(?xa){_CLOSE}(?:
    (?P<pair>(?:,|:[ ]?\{{)?{SPACE}{{1,80}}+|,|:\{{)
    (?P<value_key>{QUOTE})?[vV]alue(?(value_key)(?P=value_key)){BLANK}*+[:=]{BLANK}*+
  | {BLANK}*+(?P<compare>[=!]==?){BLANK}*+
  | (?:{_TYPE}|{_NOTE})?{BLANK}*+
    (?P<assign>:=|(?<=[A-Z]):-|=>|\?=|=|<?<-|(?<![ ]):(?!:|//)|:(?!\w|:))(?:\*\*(?=[ ]))?{BLANK}*+
    (?:(?<=:[ ])(?:&[a-z_-]++|!!str)[ ](?=[\w"'\\\[]))?
  | (?P<element>>|</(?:key|name)>{SPACE}{{0,80}}+<(?:string|value)>)(?:<!\[CDATA\[)?
  | (?P<argument>,[ ]?|\()(?={QUOTE})
  | [ ]*+(?P<said>
        (?:(?:for|of|to|on)(?:[ ][\w@.'-]{{1,40}}+){{1,5}}?(?:[ ](?:is|was)\b:?|:(?=[ ]))|(?:is|was|to)\b:?)
        (?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to)\b)?[ ]
      | (?:[^\x00-\x7f，。；！？、]{{0,6}}?(?:[是为為成は]|는|(?<![\x00-\x7f])(?=:))):?)[ ]*+
  | [ ]*+(?P<cell>\|)[ ]++
  | (?P<space>[ ]-[ ](?=\w)|{BLANK}++|(?<![\x00-\x7f]))
  | (?P<none>))"""
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_FIRST_WORDS = {"key": "api|secret|access|private|license", "passe": "mot de", "sandi": "kata"}


class Mention:
    """`form` is the kind of link: assign, pair, compare, element, argument, said, cell, space or none."""

    def __init__(self, view: View, start: int, name: str, by_name: Needs, link: re.Match[str]) -> None:
        self.text, self.start, self.end, self.name = view.text, start, link.start(), name
        letters = name.lower().replace(" ", "")
        self.is_foreign = not name.isascii() or letters.endswith((*FOREIGN_PASSWORDS, "clave"))
        self.is_password = (self.is_foreign and by_name <= Needs.ODD) or letters.endswith(PASSWORDS)
        self.link, self.value_start = link[0], link.end()
        self.form = "pair" if link["pair"] else link.lastgroup
        self.before = view.line_before(start)
        self.closing_quote = link["close"]
        self.key_quote = (link["value_key"] if link["pair"] else link["close"]) if ":" in link[0] else None
        bare_key = letters.strip("_-0123456789") in ("key", "keys") and name != "KEY"
        if bare_key and self.form != "said" and not self.before.endswith(("?", "&")):
            by_name = Needs.LONG_RANDOM_NO_HASH
        self.by_name = by_name

    def needs(self) -> Needs | None:
        """The weaker the link, the more the value itself must show. None where no value can be meant."""
        name, lower, by_name = self.name, self.name.lower(), self.by_name
        password = self.is_password or self.is_foreign
        if name in ("PASS", "Pass", "pwd", "PWD") and self.link.startswith(":"):  # a test report, a working directory
            return None if name == "PASS" else Needs.ODD
        match self.form:
            case "none":
                return None
            case "assign" if by_name == Needs.RANDOM and self.before.endswith(("?", "&")):
                return Needs.ODD
            case "assign" | "pair":
                return by_name
            case "element":
                return by_name if self.link[0] == "<" or compiled(r"<(?:\w+:)?\Z").search(self.before) else None
            case "argument" if self.closing_quote:  # getenv("DB_PASSWORD", "...")
                call = self.before.removesuffix(self.closing_quote)
                looks_up = name.isupper() or call.endswith((".get(", "getenv(", ".fetch(", ".put(", "Property("))
                called = compiled(r"\w\(\Z").search(call[-2:])
                return max(by_name, Needs.ANYTHING if looks_up else Needs.ODD) if called else None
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
            case "said" if self.is_foreign and has_case(name):  # its language's plain words are not known here
                pass
            case "said" if password or not self.link.isascii():
                return by_name
        return max(by_name, Needs.ODD)

    def _is_directive(self) -> bool:
        """Where a blank is the syntax: a flag, a Dockerfile, a C macro, redis.conf, .netrc or SQL."""
        return (
            self.name.startswith(("-", "requirepass", "masterauth", "rootpw", "bindpw", "auth_pass"))
            or self.before.endswith(("ENV ", "#define "))
            or ("machine " in self.before and compiled(r"\blogin \S+ \Z").search(self.before) is not None)
            or (self.text.startswith("'", self.value_start) and (self.name == "PASSWORD" or self._is_sql()))
        )

    def _is_sql(self) -> bool:
        return compiled(r"(?i)\b(?:create|alter) (?:user|role) ").search(self.before) is not None


def mentions(view: View) -> Iterator[Mention]:
    """In the order of the text."""
    names = [known for stem in _STEMS for found in view.find(stem) if (known := _name(view, found))]
    if view.foreign:
        names += foreign_names(view)
    for start, end, name, by_name in sorted(set(names)) if names else ():
        if link := compiled(_LINK).match(view.text, end):
            yield Mention(view, start, name, by_name, link)


def _name(view: View, stem: re.Match[bytes]) -> tuple[int, int, str, Needs] | None:
    if not (rest := compiled(_MAY_LINK).match(view.lower, stem.end())):
        return None
    end = rest.end()
    window = view.text[max(0, end - 100) : end]
    behind = window.rstrip(_NAME_CHARACTERS)
    name = window[len(behind) :]
    if behind.endswith("\\") and name[0] in "nrt":
        name = name[1:]
    first = _FIRST_WORDS.get(name.lower())
    if first and (owner := compiled(rf"(?i)(?:\b|(?<=\\n))(?:{first})[ .]\Z").search(behind[-10:])):
        name = owner[0] + name
    needs = needs_of(name)
    switch = behind.endswith(" /") and compiled(r":[^\s\d]").match(view.text, end)  # cmdkey /pass:...
    in_path = behind.endswith("/") and not switch and not behind.lower().endswith(("user/", "username/", "login/"))
    return None if needs is None or in_path else (end - len(name), end, name, needs)
