"""Secrets that only their place in a well-known shell command gives away."""

from collections.abc import Iterator

from .looks import suffices
from .names import Needs
from .syntax import QUOTE, argument
from .view import Span, View, compiled

_USER = rf"""(?:{QUOTE}(?=[\w$]))?[^\s:%"'\\]{{0,100}}+"""
_STORES_SECRET = r"\bsecrets? (?:set|put|create)\b|\bput-parameter .*(?i:secret|passw|key|token|secure)"
_NEXT_FLAG = r" -(?:[-\s]|\w\b|\Z)"
_HERE_STRING = r"[^\n\\|;<]{0,100}+<<< ?"
# For each flag, what leads from it to a password, and in which commands: `-p` is as often a port, or mkdir's parents.
_FLAGS = {
    "-p": (
        ("(?! )", r"\b(?:mysql|mysqldump|mysqladmin|mysqlsh|mariadb|mariadb-dump|7za?|rar|unrar) "),
        (" ?", r"\bsshpass \Z|\b(?:mongo(?:sh|dump|restore|import|export)?|cqlsh|twine upload) "),
        (" ?", r"\b(?:docker|podman|buildah|skopeo|az|oc|cf|registry) login "),
    ),
    "-P": ((" ?", r"(?i)\b(?:sqlcmd|bcp|[io]sql|mosquitto_[ps]ub|ipmitool)(?:\.exe)? |\b(?:un)?zip (?:-\w+ )*\Z"),),
    "-a": ((" ", r"\b(?:redis|valkey)-cli "), (f" {_USER}:", r"(?:^|[ \"])https? ")),
    "-b": ((" ?", r"\bgh secret set "),),
    "-k": ((" ", r"\bopenssl (?:enc|aes\S*) |\bnuget push "),),
    "-N": ((" ", r"\bssh-keygen "),),
    "-S": ((_HERE_STRING, r"\bsudo "),),
    "-u": ((rf" ?{_USER}:(?!//)", r"\bcurl "),),
    "-U": ((f" ?{_USER}%", r"\b(?:smb|rpc)client "),),
    "-w": ((" ", r"\bldap[a-z]+ |\bsecurity add-\w+-password "),),
    "--user": ((rf"[ =]{_USER}:(?!//)", r"\bcurl "),),
    "--proxy-user": ((rf"[ =]{_USER}:(?!//)", r"\bcurl "),),
    "--body": (("[ =]", _STORES_SECRET),),
    "--value": (("[ =]", _STORES_SECRET),),
    "--password-stdin": ((_HERE_STRING, ""),),
    "--with-token": ((_HERE_STRING, ""),),
}
_FLAG = rb"-(?<= -)(?:[pabknsuw]|-(?:user|proxy-user|body|value|password-stdin|with-token))"
_PIPE = (
    rb"\|[ \\\n]{0,12}+(?:\\n *+)?(?:/[a-z/]{1,20}/)?(?:sudo -k?s |(?:[a-z]{2,12}+ ){0,3}?(?:(chpasswd)|passwd --stdin"
    rb"|login [^\n|]{0,200}?--(?:password-stdin|with-token)|secrets? (?:set|put|create|versions add) |env add ))"
)
_ECHO = r"""(?:\b|(?<=\\n))(?:echo|printf)(?: -[neE]+| \\*+["']?%s(?:\\++n)?\\*+["']?)*+ (?=[^|]++\Z)"""


def flag_secrets(view: View) -> Iterator[Span]:
    text, done = view.text, 0
    for flag in view.find(_FLAG):
        if flag.start() < done or not (uses := _FLAGS.get(text[flag.start() : flag.end()])):
            continue
        behind = text[max(0, flag.start() - 300) : flag.start()]
        for continued in ("\\\n", "\\\r\n", "\\\\\\n"):
            behind = behind.replace(continued, " ")
        command = compiled(r"\n|\\n|[|;]|&&").split(behind)[-1]
        for lead, commands in uses:
            link = compiled(commands).search(command) and compiled(lead).match(text, flag.end())
            if link and (span := argument(text, link.end())):
                done = span[1]
                if not compiled(_NEXT_FLAG).match(text, link.end() - 1) and suffices(
                    text[span[0] : done], Needs.ANYTHING
                ):
                    yield span
                break


def piped_secrets(view: View) -> Iterator[Span]:
    """`echo ... | docker login --password-stdin`"""
    text = view.text
    for reader in view.find(_PIPE) if "|" in text else ():
        pipe = reader.start()
        echoes = list(compiled(_ECHO).finditer(text, max(0, pipe - 400), pipe))
        if echoes and (span := argument(text, echoes[-1].end(), pipe)):
            start, end = span
            if reader[1]:  # user:password
                start = max(start, text.find(":", start, end) + 1)
            if not text[end:pipe].strip("\\\"' \n") and suffices(text[start:end], Needs.ANYTHING):
                yield start, end
