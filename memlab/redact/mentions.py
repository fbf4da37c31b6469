"""Finds each name that promises a secret, and the characters that link it to a value."""

import re
from collections.abc import Iterator

from memlab.redact.names import FOREIGN_PASSWORDS, PASSWORDS, Name, Needs, has_case, needs_of
from memlab.redact.search import Search
from memlab.redact.syntax import BLANK, QUOTE, SPACE
from memlab.redact.view import View, compiled

# Code and logs are full of tokens, keys and sessions: look closer only where more than plain words or a UUID follow.
_NOT_ONLY_WORDS = rb"(?![\w-]{0,48}+(?:[\W_]++(?:[a-z]{1,15}+|[a-z0-9]{1,7}+)(?![a-z0-9])){9}+)"
_LINKED_TO_NO_UUID = rb"""(?![\w.-]|[ ](?!is|was|for|[:=|?-]|\w*\d)|\W{1,8}+\w{8}-\w{4}-)"""
# The parts of names that are searched for, grouped by a letter that they share: see `Search`.
_STEMS = (
    Search(
        rb"""(?x)k(?:
        ey(?:(?<=[\w.-]key)|(?<=(?:pi|et|ss|te|se)[ ]key))(?!\)|;\n|,[ ]\w|\.(?!equals))  # api_key, secret key
      | (?<=cook)ie
      | en(?<=token)(?:(?==|[,;\t]\S)|(?<=[,;\t]token))               # token=, and a table's column
      | (?:ey|(?<=tok)en)(?!s\W{1,6}+\d{1,9}+\b)%b                    # any other key or token, but no count of them
      | (?<=psk) | (?<=adgangsk)ode | ata[ _]?sandi
    )"""
        % _NOT_ONLY_WORDS,
        "key,coo^kie,to^ken,ps^k,adgangs^kode,kata",
    ),
    Search(
        rb"""(?x)s(?:
        s(?: (?<=pass)(?!\n|e[ds]|ing)
           | (?<=sess)(?:ion)?+[_-]?+(?:id)?+%b%b )
      | en(?:ha|(?<=contrasen)a|(?<=losen)ord) | lo(?<=h[ae]slo) | ana(?<=salasana) | alt(?<=_salt) | ifre\b
    )"""
        % (_LINKED_TO_NO_UUID, _NOT_ONLY_WORDS),
        "pa^ss,se^ss,senha,contra^sena,lo^senord,ha^slo,he^slo,sala^sana,_^salt,sifre",
    ),
    Search(rb"c(?:re(?:(?<=secre)t|d)|lave)", "se^cret,cred,clave"),
    Search(rb"w(?:(?<=pw)|(?<=jw)t|(?<=kennw)ort|(?<=wachtw)oord)", "p^w,j^wt,kenn^wort,wacht^woord"),
    Search(rb"uth(?<=auth)(?!or(?!i[sz]ation))", "a^uth"),
)
# Matches the rest of a name if a value may follow it. It is a quick first look; `_LINK` decides.
_MAY_LINK = rb"""(?x)[\w-]{0,48}+(?=
    (?<=word)(?!\)) | (?<=i[ ]key)                                    # these may go on in any way
  | (?:\\*+["'`]\)?|[*\]]){0,4}+                                      # closing quotes and brackets, and then
    (?: [ \t]*+[:=>|?\[] | \\++t | </ | \.unwrap                      # an operator; `?` is any non-ASCII character
      | [,(]?(?:\s|\\++n)*+(?:\\*+"?value|(?<=[,(\sn])(?:\\*+["'`]|default|unset))  # the next argument or field
      | [ \t]++(?:(?:is|was|for|of|to|on|or|are)\b|[(<{]|string[ ]=|[^\s\d]{0,40}+\d|[a-z]{20})  # a sentence
    )
  | (?<=[e_-]pass|rauth)[ ] | (?<=sswd|rase|cret|-key|_key|ikey|otpw|ndpw)[ ]  # a blank, after names that end so
  | (?<=asse|wort|oord|sord|nord|kode|enha|eslo|aslo|sana|sena|andi|lave|ifre)[ ]  # and after `Passwort` and its like
)"""

_ANNOTATION = r":[ ]?(?:&(?:'\w++[ ])?)?[A-Za-z][\w.\[\]<>?]{0,30}+(?:[ ]\|[ ]\w++)?[ ]"  # `: str | None `
_TYPE = rf"(?:{_ANNOTATION}|[ ]string[ ]|\[\d*+\][ ]?)(?==[ ]|={QUOTE})"
_REMARK = r"(?:[ ]?[(（][^()（）\n\"]{1,30}+[)）]|[ ]\[[^\[\]\n\"]{1,40}+\](?=:))"  # `(optional)`, a prompt's `[None]`
# The name of the group that matches last is the link's form.
_LINK = rf"""(?xa)(?P<close>(?:\\(?:\\\\)*+)?"|\\*+['`])?\]?\*{{0,2}}(?:
    # name: DB_PASSWORD, value: ...
    (?P<pair>(?:,|:[ ]?\{{)?{SPACE}{{1,80}}+|,|:\{{)
    (?P<value_key>{QUOTE})?[vV]alue(?(value_key)(?P=value_key)){BLANK}*+[:=]{BLANK}*+
    # password == ...
  | {BLANK}*+(?P<compare>[=!]==?){BLANK}*+
    # password: str = ..., with YAML's anchor or tag after it
  | (?:{_TYPE}|{_REMARK})?{BLANK}*+
    (?P<assign>:=|(?<=[A-Z]):-|=>|\?=|=|<?<-|(?<![ ]):(?!:|//)|:(?!\w|:))(?:\*\*(?=[ ]))?{BLANK}*+
    (?:(?<=:[ ])(?:&[a-z_-]++|!!str)[ ](?=[\w"'\\\[]))?
    # <password>...
  | (?P<element>>|</(?:key|name)>{SPACE}{{0,80}}+<(?:string|value)>)(?:<!\[CDATA\[)?
    # getenv("DB_PASSWORD", ..., and setPassword(...
  | (?P<argument>,[ ]?|\()(?={QUOTE})
    # the password for staging is ..., 密码是...
  | [ ]*+(?P<said>
        (?:(?:for|of|to|on)(?:[ ][\w@.'-]{{1,40}}+){{1,5}}?(?:[ ](?:is|was)\b:?|:(?=[ ]))|(?:is|was|to)\b:?)
        (?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to)\b)?[ ]
      | (?:[^\x00-\x7f，。；！？、]{{0,6}}?(?:[是为為成は]|는|(?<![\x00-\x7f])(?=:))):?)[ ]*+
    # | password | ...
  | [ ]*+(?P<cell>\|)[ ]++
    # --password ...
  | (?P<space>[ ]-[ ](?=\w)|{BLANK}++|(?<![\x00-\x7f]))
  | (?P<none>))"""
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_FIRST_WORDS = {"key": "api|secret|access|private|license", "passe": "mot de", "sandi": "kata"}  # of two-word names
_DIRECTIVES = ("-", "requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
_LOOK_UPS = (".get(", "getenv(", ".fetch(", ".put(", "Property(")


class Mention:
    """One name in a text. `form` is the kind of its link, as `_LINK` names it."""

    def __init__(self, view: View, start: int, name: str, by_name: Needs, link: re.Match[str]) -> None:
        self.text = view.text
        self.name = name
        self.start = start
        self.end = link.start()
        self.before = view.line_before(start)
        self.link = link[0]
        self.value_start = link.end()
        self.closing_quote = link["close"]
        self.form, key_quote = link.lastgroup, link["close"]
        if link["pair"]:
            self.form, key_quote = "pair", link["value_key"]
        self.key_quote = key_quote if ":" in self.link else None  # set if the name is a key, as in JSON

        letters = name.lower().replace(" ", "")
        self.is_foreign = not name.isascii() or letters.endswith((*FOREIGN_PASSWORDS, "clave"))
        self.is_password = (self.is_foreign and by_name <= Needs.ODD) or letters.endswith(PASSWORDS)
        self.in_query = self.before.endswith(("?", "&"))
        self.by_name = by_name
        is_bare_key = letters.strip("_-0123456789") in ("key", "keys") and name != "KEY"
        if is_bare_key and self.form != "said" and not self.in_query:
            self.by_name = Needs.LONG_RANDOM_NO_HASH

    def needs(self) -> Needs | None:
        """The weaker the link, the more the value itself must show. Return None where no value can be meant."""
        name, by_name = self.name, self.by_name
        if name == "PASS" and self.link.startswith(":"):  # a test report
            return None
        if name in ("Pass", "pwd", "PWD") and self.link.startswith(":"):  # a report, or a working directory
            is_text = compiled(r"""["'][^/~]""").match(self.text, self.value_start)
            return by_name if is_text else Needs.ODD
        if name == "pass" and self.before.endswith(("-passin ", "-passout ", "-pass ", "-password ")):  # openssl
            return Needs.ANYTHING
        match self.form:
            case "assign" if by_name == Needs.RANDOM and self.in_query:
                return Needs.ODD
            case "assign" | "pair":
                return by_name
            case "element" if self.link[0] == "<" or compiled(r"<(?:\w+:)?\Z").search(self.before):
                return by_name
            case "element" if self.before.endswith((' key="', ' name="')):  # or a label, as in Android's strings.xml
                return max(by_name, Needs.ODD)
            case "argument":
                return self._needs_as_argument()
            case "cell" if self.before.lstrip().startswith("|"):
                return max(by_name, Needs.ODD)
            case "space" if not self.closing_quote:
                return self._needs_after_blank()
            case "compare":
                return max(by_name, Needs.ODD)
            case "said":
                return self._needs_when_said()
        return None

    def _needs_as_argument(self) -> Needs | None:
        if not self.closing_quote:  # setPassword("...")
            if "(" in self.link and self.name.lower().startswith(("set", "with")):
                return max(self.by_name, Needs.ODD)
            return None
        call = self.before.removesuffix(self.closing_quote)  # getenv("DB_PASSWORD", "...")
        if not compiled(r"\w\(\Z").search(call[-2:]):
            return None
        if self.name.isupper() or call.endswith(_LOOK_UPS):
            return self.by_name
        return max(self.by_name, Needs.ODD)

    def _needs_after_blank(self) -> Needs | None:
        if self._is_directive():
            return self.by_name
        if self.is_password or self.is_foreign:
            return max(self.by_name, Needs.ODD)
        if self.by_name == Needs.RANDOM_NO_UUID:
            return None
        return max(self.by_name, Needs.LONG_RANDOM)

    def _needs_when_said(self) -> Needs:
        password = self.is_password or self.is_foreign
        if self.link == " to " and not password:
            return max(self.by_name, Needs.LONG_RANDOM)
        if self.is_foreign and has_case(self.name):  # its language's plain words are not known here
            return max(self.by_name, Needs.ODD)
        if password or not self.link.isascii():
            return self.by_name
        return max(self.by_name, Needs.ODD)

    def _is_directive(self) -> bool:
        """Whether a blank is the syntax here: a flag, a Dockerfile, a C macro, redis.conf, .netrc or SQL."""
        if self.name.startswith(_DIRECTIVES) or self.before.endswith(("ENV ", "#define ")):
            return True
        if self.name == "password" and self._is_netrc():
            return True
        if not self.text.startswith("'", self.value_start):
            return False
        return (
            self.name == "PASSWORD"
            or compiled(r"(?i)\b(?:create|alter) (?:user|role) ").search(self.before) is not None
        )

    def _is_netrc(self) -> bool:
        """Whether it follows a line of .netrc, or of .msmtprc, which says `host` and `user`."""
        entry = r"(?:\b(?:machine|host) \S++|\bdefault)\s++(?:(?:login|user|account|port|from|auth|tls) \S++\s++)*+\Z"
        found = compiled(entry).search(self.text, max(0, self.start - 300), self.start)
        return found is not None and (
            "machine" in found[0] or compiled(r"\s(?:login|user) ").search(found[0]) is not None
        )


def find_stems(view: View) -> list[int]:
    """Find where each part of a name, such as the `pass` of `password`, ends."""
    return [found.end() for found in view.find_each(_STEMS)]


def mentions(view: View, stems: list[int], foreign_names: list[Name]) -> Iterator[Mention]:
    """Yield the mentions in the order of the text."""
    may_link = compiled(_MAY_LINK).match
    names: set[Name | None] = set(foreign_names)
    for stem in stems:
        rest = may_link(view.lower, stem)
        if rest:
            names.add(_name_ending_at(view.text, rest.end()))
    for start, end, name, by_name in sorted(filter(None, names)):
        link = compiled(_LINK).match(view.text, end)
        if link:
            yield Mention(view, start, name, by_name, link)


def _name_ending_at(text: str, end: int) -> Name | None:
    window = text[max(0, end - 100) : end]
    behind = window.rstrip(_NAME_CHARACTERS)
    name = window[len(behind) :]
    if behind.endswith("\\") and name[:1] in "nrt":  # the letter of an escape
        name = name[1:]
    first_words = _FIRST_WORDS.get(name.lower())
    if first_words:
        first = compiled(rf"(?i)(?:\b|(?<=\\n))(?:{first_words})[ .]\Z").search(behind[-10:])
        if first:
            name = first[0] + name
    needs = needs_of(name)
    if needs is None or _ends_path(text, behind, end):
        return None
    return end - len(name), end, name, needs


def _ends_path(text: str, behind: str, end: int) -> bool:
    """Whether the name is a file's, as in `/etc/passwd:12:`, unlike those in `user/password` and `cmdkey /pass:`."""
    if not behind.endswith("/") or behind.lower().endswith(("user/", "username/", "login/")):
        return False
    return not (behind.endswith(" /") and compiled(r":[^\s\d]").match(text, end))
