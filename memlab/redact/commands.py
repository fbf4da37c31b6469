"""Finds the secrets that only their place in a well-known command, statement or call gives away."""

from collections.abc import Iterator
from typing import NamedTuple

from memlab.redact.looks import looks_secret
from memlab.redact.names import Needs
from memlab.redact.search import Search
from memlab.redact.syntax import LINE_END, QUOTE, argument
from memlab.redact.view import Span, View, compiled


class Place(NamedTuple):
    """A place where a secret stands, seen from a flag or a word that was found."""

    before: str  # what the command must hold up to there
    lead: str  # what leads from there to the secret
    needs: Needs = Needs.ANYTHING


_USER = rf"""(?:{QUOTE}(?=[\w$]))?[^\s:%"'\\]{{0,100}}+"""
_STORES_SECRET = r"\bsecrets? (?:set|put|create)\b|\bput-parameter .*(?i:secret|passw|key|token|secure)"
_HERE_STRING = r"[^\n\\|;<]{0,100}+<<< ?"
_CURL = r"\bcurl(?:\.exe)? "
_CURL_LOGIN = (Place(_CURL, rf"[ =]?{_USER}:(?!//)"),)
_CURL_COOKIES = Place(_CURL, rf"[ =](?=(?:{QUOTE})?[\w.-]++=)")
_NEXT_FLAG = r" -(?:[-\s]|\w\b|\Z)"
# `-p` is as often a port, or mkdir's parents, so each flag counts only in some commands.
_FLAGS = {
    "-p": (
        Place(r"\b(?:mysql|mysqldump|mysqladmin|mysqlsh|mariadb|mariadb-dump|7za?|rar|unrar) ", "(?! )"),
        Place(r"\bsshpass \Z|\b(?:mongo(?:sh|dump|restore|import|export)?|cqlsh|twine upload) ", " ?"),
        Place(r"\b(?:docker|podman|buildah|skopeo|az|oc|cf|registry) login ", " ?"),
        Place(r"(?i)\b(?:useradd|usermod|psexec(?:64)?|cypher-shell|unlock-keychain|rabbitmqadmin)(?:\.exe)? ", " "),
    ),
    "-pw": (Place(r"\b(?:plink|pscp|psftp|putty)(?:\.exe)? ", " "),),
    "-P": (
        Place(r"(?i)\b(?:sqlcmd|bcp|[io]sql|mosquitto_[ps]ub|ipmitool)(?:\.exe)? |\b(?:un)?zip (?:-\w+ )*\Z", " ?"),
    ),
    "-a": (Place(r"\b(?:redis|valkey)-(?:cli|benchmark) ", " "), Place(r'(?:^|[ "])https? ', f" {_USER}:")),
    "-b": (Place(r"\bgh secret set ", " ?"), _CURL_COOKIES),
    "-k": (Place(r"\bopenssl (?:enc|aes\S*) |\bnuget push ", " "),),
    "-N": (Place(r"\bssh-keygen ", " "),),
    "-S": (Place(r"\bsudo ", _HERE_STRING),),
    "-u": (*_CURL_LOGIN, Place(r"\blftp ", r" [\w@.-]++,")),
    "-U": (Place(r"\b(?:smb|rpc)client ", f" ?{_USER}%"), *_CURL_LOGIN),
    "-w": (Place(r"\bldap[a-z]+ |\bsecurity add-\w+-password ", " "),),
    "--user": _CURL_LOGIN,
    "--proxy-user": _CURL_LOGIN,
    "--body": (Place(_STORES_SECRET, "[ =]"),),
    "--value": (Place(_STORES_SECRET, "[ =]"),),
    "--from-literal": (Place(r"\bcreate secret ", rf"[ =](?:{QUOTE})?[\w.-]++="),),
    "--password-stdin": (Place("", _HERE_STRING),),
    "--with-token": (Place("", _HERE_STRING),),
}
_FLAG = Search(
    rb"""(?x)-(?<=[ ]-)(?:
    pw(?=[ ]) | [a-z]{1,5}(?<=[ub])(?=[ ]) | [pabknsuw]    # one letter, or the last of several, as in `curl -su`
  | -(?:user|proxy-user|body|value|from-literal|password-stdin|with-token))""",
    " ^-",
)
_KEY_AS_USER = rf"""[ =]?(?:{QUOTE})?([\w+/=.-]{{16,}}+):(?:[xX]|api_token)?(?![^\s"'\\])"""  # curl -u KEY:

_PIPE_TO_READER = rb"""(?x)\|[ \\\n]{0,12}+(?:\\n[ ]*+)?(?:/[a-z/]{1,20}/)?(?:
    sudo[ ]-k?s[ ]
  | (?:[a-z]{2,12}+[ ]){0,3}?(?:
        (chpasswd) | (?:smb)?passwd\b | login[ ][^\n|]{0,200}?--(?:password-stdin|with-token)
      | secrets?[ ](?:set|put|create|versions[ ]add)[ ] | env[ ]add[ ]))"""
_ECHO = r"""(?:\b|(?<=\\n))(?:echo|printf)(?: -[neE]+| \\*+["']?%s(?:\\++n)?\\*+["']?)*+ (?=[^|]++\Z)"""

_LITERAL = r"""b?(?=\\*+["'])"""
_USER_ARGUMENT = rf"({QUOTE})[\w@.+-]{{1,100}}+\1, ?(?=\1)"
_ARGUMENT = rf"""(?:(?:[\w$.]{{1,60}}+|\{{[^{{}}"\n]{{0,100}}+\}}|({QUOTE})[^\s"'\\]{{1,200}}+\1), ?)"""
_WORD = r"""(?:(?:[\w@.$%/~:-]++|\\*+"[^"\\\n]{1,60}+\\*+"|'[^'"\n]{1,60}+') ++)"""  # an argument in a shell
_OPTIONS = r"(?:-[\w-]++ ++)*+"
_LAST_WORD = rf"(?=\S++ *+(?:{LINE_END}|[;|&`]))"
_REDIS_PROMPT = r"""(?:\A[ \t]*+|[\w\]]> |-cli (?:\S++ )*?|(?:echo|printf)(?: -e)? ["']?|\] "|HELLO \d )"""
# The words to search for, and the places that each may stand for. Words share a pattern: see `Search`.
_WORDS = {
    Search(rb"fied (?<=identified )", "identi^fied "): (
        Place(r"(?i:user |grant )|IDENTIFIED \Z", rf"(?i:(?:with \w+ )?by ){_LITERAL}"),
        Place(r"(?i:(?:create|alter) user )", "(?i:by )", Needs.ODD),
    ),
    Search(
        rb"""(?x)\( (?<=[hnltyewdcs=]\()(?:
        (?<=auth\(|uth=\(|ogin\(|tial\(|ials\(|nect\(|tion\(|sign\(|rify\(|hmac\()(?=[^()\n]{1,200}?,[ ]?\\*+["'])
      | (?<=hash\(|shpw\(|ckpw\(|sync\(|pare\(|rify\(|rnet\(|word\(|cate\()(?=b?\\*+["']))""",
        "auth^(,uth=^(,ogin^(,tial^(,ials^(,nect^(,tion^(,sign^(,rify^(,hmac^(,"
        "hash^(,shpw^(,ckpw^(,sync^(,pare^(,rnet^(,word^(,cate^(",
    ): (
        Place(r"(?i:(?<!o)auth=?|login)\(\Z", _USER_ARGUMENT),
        Place(r"(?:Credentials?|[aA]uthenticate)\(\Z", _USER_ARGUMENT, Needs.ODD),
        Place(r"(?:getConnection|mysqli?_connect)\(\Z", f"{_ARGUMENT}{{2}}{_LITERAL}"),
        Place(r"(?:jwt\.(?:sign|verify)|createHmac)\(\Z", _ARGUMENT + _LITERAL),
        Place(r"(?i:bcrypt\w*+|argon2|pwd_context)\.(?i:hash|compare|checkpw|verify)\w*+\(\Z", _LITERAL),
        Place(r"(?i:password_?hash|(?:hash|make|check)_?password|hashpw|\bFernet)\(\Z", _LITERAL),
    ),
    Search(
        rb"g(?:(?<=log)in:? (?=\S{1,60} ?/|[^\s=]{20}|(?<=\d login ))|(?<=securestring)[ \t])", "lo^gin,securestrin^g"
    ): (
        Place(r"SecureString \Z", rf"(?:-String )?{_LITERAL}"),
        Place(r"\tSecureString\t\Z", ""),  # aws ssm get-parameter --output text
        Place(r"(?:vault|cargo) login \Z", "", Needs.LONG_RANDOM),
        Place(r"\A[A-Za-z]?\d++ LOGIN \Z", _WORD + _LAST_WORD),  # IMAP
        Place(r"[lL]ogin: \Z", r"[\w@.-]{1,60}+ / ", Needs.ODD),
    ),
    Search(rb"bearer ", "bearer "): (Place("", "", Needs.RANDOM),),
    Search(rb"""u(?:ser (?<=(?:net.|et1.|exe.|add_|.set)user )|th(?<=auth)"? )""", 'user ,a^uth ,a^uth"'): (
        Place(r"(?i:\bnet1?(?:\.exe)? user )\Z", rf"{_WORD}(?![/*])(?={QUOTE}|\S++ *+(?:/|{LINE_END}|[;|&`]))"),
        Place(r"(?i:\bnet user )\Z", rf"{_WORD}(?![/*])", Needs.ODD),
        Place(r"\badd_user \Z", _WORD),  # rabbitmqctl
        Place(r"(?i:\bacl setuser )\Z", r"(?:[^\s>]++ ){1,12}>"),
        Place(
            rf"""{_REDIS_PROMPT}AUTH"? \Z""",
            rf"(?!(?:password|LOGIN|PLAIN|TLS|SSL|\S++-MD5)\b(?! \S))(?:{_WORD})?{_LAST_WORD}",
        ),
        Place(r"""(?:\d\]?> |-cli (?:\S++ )*?|\] ")auth"? \Z""", f"(?:{_WORD})?{_LAST_WORD}"),
    ),
    Search(rb"pass(?:wd|word|phrase)? ", "pass ,passwd ,password ,passphrase "): (
        Place(r"\b(?:ht|mosquitto_)passwd \Z", rf"(?=-\w*n)(?=(?:-\w+ )*-\w*b){_OPTIONS}(?:\d+ )?{_WORD}"),
        Place(r"\b(?:ht|mosquitto_)passwd \Z", rf"(?=(?:-\w+ )*-\w*b){_OPTIONS}(?:\d+ )?{_WORD}{{2}}"),
        Place(r"\bopenssl passwd \Z", rf"(?:-salt \S++ |-\w++ )*+{_LAST_WORD}"),
        Place(r"\b(?:rabbitmqctl change_password|wpa_passphrase|dscl \S++ -passwd) \Z", _WORD),
        Place(r"\b(?:mysqladmin|mariadb-admin|nmcli) .*\bpassword \Z", ""),
        Place(r"\A(?:> |---> )?PASS \Z", rf"(?=[\w!@#$%^&*+-]++{LINE_END})", Needs.RANDOM),  # FTP and POP3
    ),
}


def after_flags(view: View) -> Iterator[Span]:
    """Read `mysql -p...` and `curl -u ann:...`."""
    text, done = view.text, 0
    for found in view.find(_FLAG):
        if found.start() < done:
            continue
        for place, start in _places_of_flag(text, found.start(), found.end()):
            link = compiled(place.lead).match(text, start)
            if not link:
                continue
            key = compiled(_KEY_AS_USER).match(text, start) if place in _CURL_LOGIN else None
            span = argument(text, link.end())
            if key and looks_secret(key[1], Needs.RANDOM):
                span = key.span(1)
            elif not span or compiled(_NEXT_FLAG).match(text, link.end() - 1):
                continue
            done = span[1]
            if looks_secret(text[span[0] : done], place.needs):
                yield span
            break


def _places_of_flag(text: str, start: int, end: int) -> Iterator[tuple[Place, int]]:
    """Yield each place that the flag may mark in its command, and where the flag ends."""
    flag = text[start:end]
    candidates = [(place, end) for place in _FLAGS.get(flag, ())]
    if not candidates and len(flag) > 2 and flag[1] != "-":  # `curl -su`, or a value that begins at once: `-pclub`
        candidates = [(place, end) for place in _FLAGS.get(f"-{flag[-1]}", ()) if place.before == _CURL]
        candidates += [(place, start + 2) for place in _FLAGS.get(flag[:2], ())]
    if not candidates:
        return
    behind = text[max(0, start - 300) : start]
    for continued in ("\\\n", "\\\r\n", "\\\\\\n"):
        behind = behind.replace(continued, " ")
    command = behind.rpartition("\n")[2].rpartition("\\n")[2].rpartition("|")[2].rpartition("&&")[2]
    if ";" in command:
        command = compiled(r";(?! [\w.-]++=)").split(command)[-1]  # but for one between cookies
    for place, flag_end in candidates:
        if compiled(place.before).search(command):
            yield place, flag_end


def piped(view: View) -> Iterator[Span]:
    """Read `echo ... | docker login --password-stdin`."""
    text = view.text
    if "|" not in text:
        return
    for reader in view.scan(_PIPE_TO_READER):
        pipe = reader.start()
        echoes = list(compiled(_ECHO).finditer(text, max(0, pipe - 400), pipe))
        span = argument(text, echoes[-1].end(), pipe) if echoes else None
        if not span:
            continue
        start, end = span
        if reader[1]:  # chpasswd reads user:password
            start = max(start, text.find(":", start, end) + 1)
        if not text[end:pipe].strip("\\\"' \n") and looks_secret(text[start:end], Needs.ANYTHING):
            yield start, end


def by_place(view: View) -> Iterator[Span]:
    """Read `net user ann ...`, `login("ann", "...")` and `IDENTIFIED BY '...'`."""
    text = view.text
    for word, places in _WORDS.items():
        done = 0
        for found in view.find(word):
            if found.start() < done:
                continue
            line = view.line_before(found.end())
            for place in places:
                if not compiled(place.before).search(line):
                    continue
                link = compiled(place.lead).match(text, found.end())
                span = argument(text, link.end()) if link else None
                if span:
                    done = span[1]
                    if looks_secret(text[span[0] : done], place.needs):
                        yield span
                    break
