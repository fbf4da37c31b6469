"""Secrets that only their place in a well-known statement or call gives away."""

from collections.abc import Iterator

from .looks import suffices
from .names import Needs
from .syntax import QUOTE, argument
from .view import Span, View, compiled

_USER = rf"({QUOTE})[\w@.+-]{{1,100}}+\1, ?(?=\1)"
_ANY = rf"""(?:(?:[\w$.]{{1,60}}+|\{{[^{{}}"\n]{{0,100}}+\}}|({QUOTE})[^\s"'\\]{{1,200}}+\1), ?)"""
_LITERAL = r"""(?=\\*+["'])"""
_CALL = rb"\((?<=auth\(|uth=\(|ogin\(|tial\(|ials\(|nect\(|tion\(|sign\(|rify\()(?=[^()\n]{1,200}?, ?\\*+[\"'])"
# Under each pattern to search for: what the line must end in up to there, what must follow, and what the secret must
# look like. Phrases share a pattern, since each is one pass over the text.
_PHRASES = {
    rb"fied (?<=identified )": (
        (r"(?i:user |grant )|IDENTIFIED \Z", rf"(?i:(?:with \w+ )?by ){_LITERAL}", Needs.ANYTHING),
        (r"(?i:(?:create|alter) user )", "(?i:by )", Needs.ODD),
    ),
    _CALL: (
        (r"(?i:(?<!o)auth=?|login)\(\Z", _USER, Needs.ANYTHING),
        (r"Credentials?\(\Z", _USER, Needs.ODD),
        (r"(?:getConnection|mysqli?_connect)\(\Z", f"{_ANY}{{2}}{_LITERAL}", Needs.ANYTHING),
        (r"jwt\.(?:sign|verify)\(\Z", _ANY + _LITERAL, Needs.ANYTHING),
    ),
    rb"g(?:(?<=log)in:? (?=\S{1,60} ?/|[^\s=]{20})|(?<=-securestring) )": (
        (r"SecureString \Z", rf"(?:-String )?{_LITERAL}", Needs.ANYTHING),
        (r"(?:vault|cargo) login \Z", "", Needs.LONG_RANDOM),
        (r"[lL]ogin: \Z", r"[\w@.-]{1,60}+ / ", Needs.ODD),
    ),
    rb"bearer ": (("", "", Needs.RANDOM),),
}


def phrase_secrets(view: View) -> Iterator[Span]:
    text = view.text
    for pattern, phrases in _PHRASES.items():
        done = 0
        for found in view.find(pattern):
            for before, between, needs in phrases:
                if found.start() < done or not compiled(before).search(view.line_before(found.end())):
                    continue
                if (link := compiled(between).match(text, found.end())) and (span := argument(text, link.end())):
                    done = span[1]
                    if suffices(text[span[0] : done], needs):
                        yield span
