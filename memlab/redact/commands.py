"""Secrets that only their place in a well-known command, statement or header gives away."""

from collections.abc import Iterator

from .judge import is_word, suffices
from .names import Needs
from .values import QUOTE, bare, closes_string, quoted
from .view import Span, View, compiled

_USER = rf"""(?:{QUOTE}(?=[\w$]))?[^\s:"'\\]{{0,100}}+:(?!//)"""
# A short flag, and the commands in which it takes a password: `-p` is as often a port, or mkdir's parents.
_FLAGS = (
    (r"-p(?! )", r"\b(?:mysql|mysqldump|mysqladmin|mysqlsh|mariadb|mariadb-dump) "),
    (r"-p ?", r"\bsshpass \Z|\b(?:mongo|mongosh|mongodump|mongorestore|(?:docker|podman|az|oc|registry) login) "),
    (r"-a ", r"\bredis-cli "),
    (rf"(?:-u ?|--(?:proxy-)?user[ =]){_USER}", r"\bcurl "),
)
# A pattern to search for, what must follow it, what its line must hold before it, and what the secret must look like.
_PHRASES = (
    (
        rb"fied (?<=identified )",
        r"""(?i:(?:with \w+ )?by )(?=\\*+["'])""",
        r"(?i:user |grant )|IDENTI\Z",
        Needs.ANYTHING,
    ),
    (rb"uth(?<=auth)=?\(", rf"({QUOTE})[\w@.-]{{1,100}}+\1, ?(?=\1)", "", Needs.ANYTHING),
    (rb"bearer ", "", "", Needs.RANDOM),
)


def flag_secrets(view: View) -> Iterator[Span]:
    text, done = view.text, 0
    for dash in view.find(rb"-(?<= -)(?:[pau]|-user|-proxy-user)"):
        if dash.start() < done:
            continue
        behind = compiled(r"\\\r?\n|\\\\\\n").sub(" ", text[max(0, dash.start() - 300) : dash.start()])
        command = compiled(r"\n|\\n|[|;]|&&").split(behind)[-1]
        for flag, commands in _FLAGS:
            link = compiled(flag).match(text, dash.start())
            if link and compiled(commands).search(command) and (span := _argument(text, link.end())):
                done = span[1]
                if suffices(text[span[0] : done], Needs.ANYTHING):
                    yield span
                break


def phrase_secrets(view: View) -> Iterator[Span]:
    text = view.text
    for phrase, between, before, needs in _PHRASES:
        done = 0
        for found in view.find(phrase):
            if found.start() < done or not compiled(before).search(view.line_before(found.start())):
                continue
            if (link := compiled(between).match(text, found.end())) and (span := _argument(text, link.end())):
                done = span[1]
                if suffices(text[span[0] : done], needs):
                    yield span


def _argument(text: str, start: int) -> Span | None:
    if closes_string(text, start):
        return None
    if inside := quoted(text, start):
        return inside
    end = bare(text, start, len(text))[1]
    return None if end - start < 20 and is_word(text[start:end]) else (start, end)
