"""Finds the secrets that their own form gives away: vendors' keys, passwords in addresses, and seed phrases."""

import binascii
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memlab.redact.looks import is_common_word, is_placeholder, looks_secret
from memlab.redact.names import Needs
from memlab.redact.search import Search
from memlab.redact.view import Span, View, compiled

_DATA = Path(__file__).with_name("data")


def _classes(**members: bytes) -> bytes:
    """Make a table for `bytes.translate` that turns each class's members into its name, and all else into a dot."""
    table = bytearray(b"." * 256)
    for name, characters in members.items():
        for character in characters:
            table[character] = ord(name)
    return bytes(table)


_LETTERS = b"abcdefghijklmnopqrstuvwxyz"
_KEY_CHARACTERS = _classes(k=_LETTERS + b"0123456789_-")
_SHORTEST_RUN = b"k" * 19
_NOT_PART_OF_KEY = r"(?<=\\)[nrt]|(?<=%)[0-9A-F]{2}|-{1,2}"  # the end of an escape, or a flag's dashes
_PLAIN_WORDS = r"(?:[_.-]?[a-z]{1,15}+\d{0,2}+(?![a-z]))++|(?:[_.-]?[A-Z]{1,15}+(?![A-Z]))++"
_INDEXED = 2  # characters of a prefix by which it is looked up

# Base64 of ASCII text: in each group of four, these characters leave the top bit of all three bytes clear.
_BASE64_OF_ASCII = 4 * "[C-DI-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/]"
_BASE64 = r"(?:[A-Za-z0-9+/]{60,76}+\r?\n(?=[A-Za-z0-9+/]++={0,2}+\r?(?:\n|\Z)))*+[A-Za-z0-9+/]++={0,2}+"

_SCHEME = Search(rb"://", "://")
_SIGNATURE = Search(rb"g(?<=[?&;-]sig)(?:nature)?=([\w%+/=-]{16,}+)", "si^g=,si^gnature=")
_DATABASE_HOST = rb"@(?:(tcp\()|(?://)?[\w.-]{1,100}+:1521\b)"
_SECRET_IN_URL = r"""(?x)
    # a webhook
    (?: hooks\.slack\.com/(?:services|workflows|triggers)/(?:\w+/){2} | discord(?:app)?\.com/api/webhooks/\d+/
      | open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/ | [\w-]++\.webhook\.office\.com/\S{1,120}?Webhook/
    ) ([\w-]{16,}+)
    # a token in place of the user
  | (?=[\w-]{0,128}\d)([\w-]{20,}+):?@
    # a password after the user, which is not a port
  | [^\s:/"'\\<>]{0,128}+:(?!\d{2,5}[/?])([^\s"\\/]{1,2048}|[^\s"\\@]{1,128})@(?=[\w\[$%{/-])
"""
# A link that shows a secret or signs somebody in, to whoever holds it.
_BEARER_LINK = r"""(?x)
    (?: [\w.:-]++(?:/[\w.-]++){0,4}?
        /(?:secrets?|private|one-?time|magic(?:[_-]?link)?|(?:password[_-]?)?reset(?:[_-]?password)?|invit(?:e|ation)s?)
        /(?:[\w-]{1,8}+/)?
      | (?:\w++\.)?(?:pwpush\.com/[pfr]/|privnote\.com/|zapier\.com/hooks/catch/\d++/)
      | [\w.:-]++/(?:s(?:/[\w-]++)?[#]|[#]/(?:[sf]|send)/)  # the key is in the fragment: 1Password, Doppler, Yopass
      | send\.bitwarden\.\w++/[#]
      | [\w.:/-]++\?[0-9a-f]{16}[#]                         # PrivateBin
      | [^\s"?]++\?(?:[^\s"&]*+&)*?(?:code|otp|ticket)=     # a sign-in code
    ) ([\w-]{8,}+(?:[/#][\w-]{8,}+)?)(?![\w-]|[./]\w)
"""
_PGPASS_ROW = (
    rb""":(?:\d{4,5}+|\*):(?=[a-z*])[\w*-]{1,63}+:(?=[a-z*])[\w*.@-]{1,63}+:((?:[^\s"'\\]|\\[:\\])++)(?![ ]\w)"""
)
_SOURCE_FILE = r"\.(?:[jt]sx?|py|go|rs|rb|java|c|h|cpp|md|txt|log|json|ya?ml|css|html)\Z"

# Trying each word of a long text would double the redactor's time. There, a phrase is looked for only near one of
# these: a word that announces it, the twelfth item of a list, or a line that opens with twelve short words.
_SEED_SIGNS = (
    *(Search(word.encode(), word) for word in ("mnemonic", "phrase", "wallet")),
    Search(rb'12[.):][ \t]?[a-z]{3,8}+(?:\s++13|[ \r]*+\n|"|\Z)', "12.,12),12:"),
)
_LINE_OF_WORDS = rb"\n[a-z][a-z]{2,7}+[ ,\n]++[a-z]{3,8}+(?:[ ,\n]++[a-z]{3,8}+){10}"
_SHORT_TEXT = 500
_NINE_WORDS = rb"[ \n,][a-z]{3,8}+(?:[ ,\n]++[a-z]{3,8}+){8}"
# In any language: twelve or more words after the phrase's name, and nothing else on the line.
_NAMED_SEED = r"""(?x)(?i:mnemonic|(?:seed|recovery|secret).?phrase)["']?[ ]?[:=][ ]?["']?
    ((?:[^\W\d_]++[ ]){11,23}[^\W\d_]++)(?=["']|\r?\n|\Z)"""
_WORD_OR_BREAK = rb"(?<![a-z])[a-z]++|[^\s\d,.):]|\Z"  # blanks, commas and a list's numbers break no phrase
_SEED_LENGTH = 12
_FEWEST_DISTINCT = 9  # a list of flags repeats `true` and `false`, which are listed words too
_WORD_ARRAY = Search(
    rb"""\[(?:[ \n]\s*+|\r\n\s*+)?(["'])[a-z]{3,8}+\1(?:,\s*+\1[a-z]{3,8}+\1){11,23}+,?\s*+\]""",
    """[",[',[ ,[\n,[\r\n""",
)


def long_runs(view: View) -> list[Span]:
    """Find each run of 19 or more letters, digits, `_` and `-`. Every known key has one."""
    classes = view.lower.translate(_KEY_CHARACTERS)
    runs = []
    start = classes.find(_SHORTEST_RUN)
    while start >= 0:
        end = classes.find(b".", start)
        if end < 0:
            end = len(classes)
        runs.append((start, end))
        start = classes.find(_SHORTEST_RUN, end)
    return runs


def vendor_keys(view: View, runs: list[Span]) -> Iterator[Span]:
    text, done = view.text, 0
    by_prefix, punctuated = _vendor_shapes()
    for start, end in runs:
        if start < done:
            continue
        if text[start - 1] in "\\%" or text[start] == "-":
            stray = compiled(_NOT_PART_OF_KEY).match(text, start)
            if stray:
                start = stray.end()
        key = None
        shapes = by_prefix.get(text[start : start + _INDEXED]) or by_prefix.get(text[start])
        if shapes:
            key = compiled(shapes).match(text, start)
        if not key and text[start - 1] in punctuated:
            key = _key_around(text, start, end, punctuated[text[start - 1]])
        if key and not compiled(_PLAIN_WORDS).fullmatch(key[0]):
            done = key.end()
            yield key.span(key.lastindex or 0)


def _key_around(text: str, start: int, end: int, shapes: str) -> re.Match[str] | None:
    """Match a key that has punctuation before its long run."""
    if compiled(_PLAIN_WORDS).fullmatch(text, start, end):
        return None
    word_start = max(0, start - 50, text.rfind(" ", max(0, start - 50), start))
    word = compiled(r"[\w.~:!=-]*+").match(text, end, end + 1000)
    key = compiled(shapes).search(text, word_start, word.end() + 1 if word else end)
    if key and key.start() <= start < key.end():
        return key
    return None


@cache
def _vendor_shapes() -> tuple[dict[str, str], dict[str, str]]:
    """Read the data file into patterns: by the first letters of a long run, and by the character before it."""
    by_prefix: dict[str, list[str]] = {}
    punctuated: dict[str, list[str]] = {}
    for line in (_DATA / "vendor_keys.txt").read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        starts, pattern = line.split()[:2]
        for start in starts.split(","):
            if start[0].isalnum():
                by_prefix.setdefault(start[:_INDEXED], []).append(start + pattern)
            else:
                punctuated.setdefault(start, []).append(pattern)
    return _joined(by_prefix), _joined(punctuated)


def _joined(patterns: dict[str, list[str]]) -> dict[str, str]:
    return {key: "(?a)" + "|".join(alternatives) for key, alternatives in patterns.items()}


def base64_texts(view: View, runs: list[Span]) -> Iterator[tuple[Span, str]]:
    """Yield each stretch of base64 that holds text, with that text."""
    text, done = view.text, 0
    may_be_text = compiled(_BASE64_OF_ASCII).match
    for start, _ in runs:
        if start < done or not may_be_text(text, start):
            continue
        encoded = compiled(_BASE64).match(text, start)
        if encoded:
            done = encoded.end()
            try:
                yield encoded.span(), binascii.a2b_base64(encoded[0] + "==").decode()
            except ValueError:
                continue


def in_database_addresses(view: View) -> Iterator[Span]:
    """Find the passwords in addresses that are no URLs."""
    text = view.text
    if ":" in text:
        for row in view.scan(_PGPASS_ROW):
            host = view.line_before(row.start())
            is_row = compiled(r"""(?:\A|[\s"'])[\w.*/-]++\Z""").search(host) and not compiled(_SOURCE_FILE).search(host)
            if (is_row or row[0].startswith(b":5432:")) and not is_placeholder(text[row.start(1) : row.end(1)]):
                yield row.span(1)
    if "@" in text:
        for at in view.scan(_DATABASE_HOST):
            divider = ":" if at[1] else "/"  # Go's MySQL driver, or Oracle
            login_pattern = compiled(rf"""\w{divider}([^\s"'`\\{divider}]++)\Z""")
            login = login_pattern.search(text, max(0, at.start() - 100), at.start())
            if login and not is_placeholder(login[1]):
                yield login.span(1)


def in_urls(view: View) -> Iterator[Span]:
    text = view.text
    for scheme in view.find(_SCHEME):
        found = compiled(_SECRET_IN_URL).match(text, scheme.end())
        if found and found.lastindex and not is_placeholder(found[found.lastindex]):
            yield found.span(found.lastindex)
        link = compiled(_BEARER_LINK).match(text, scheme.end(), scheme.end() + 500)
        if link and len(link[1]) >= 12 and looks_secret(compiled("[#/]").split(link[1])[-1], Needs.RANDOM):
            yield link.span(1)
    if "&" in text or "?" in text:
        for signature in view.find(_SIGNATURE):
            yield signature.span(1)


def seed_phrases(view: View) -> Iterator[Span]:
    """Find twelve or more words of the BIP-39 list in a row, which unlock a wallet."""
    lower = view.lower
    if len(lower) < 4 * _SEED_LENGTH:
        return
    if len(lower) <= _SHORT_TEXT and compiled(_NINE_WORDS).search(lower):
        yield from _listed_words(lower, 0, len(lower))
    signs = [*view.scan(_LINE_OF_WORDS), *view.find_each(_SEED_SIGNS)]
    done = 0
    for offset in sorted([sign.start() for sign in signs]):
        if offset + 300 > done:
            start, done = max(0, done - 300, offset - 300), offset + 600
            yield from _listed_words(lower, start, done)
            for named in compiled(_NAMED_SEED).finditer(view.text, start, done):
                if named[1] == named[1].lower() and sum(map(is_common_word, named[1].split())) < 3:
                    yield named.span(1)


def seed_arrays(view: View) -> Iterator[Span]:
    """Find each word of a seed phrase that is written as an array of strings."""
    for array in view.find(_WORD_ARRAY):
        words = list(compiled(rb"[a-z]++").finditer(view.lower, *array.span()))
        distinct = {word[0] for word in words}
        if len(distinct) >= _FEWEST_DISTINCT and distinct <= _seed_words():
            yield from (word.span() for word in words)


def _listed_words(lower: bytes, start: int, end: int) -> Iterator[Span]:
    """Find runs of listed words with only gaps between them."""
    run: list[Span] = []
    for word in compiled(_WORD_OR_BREAK).finditer(lower, start, end):
        if word[0] in _seed_words():
            run.append(word.span())
            continue
        if len(run) >= _SEED_LENGTH and len({lower[left:right] for left, right in run}) >= _FEWEST_DISTINCT:
            yield run[0][0], run[-1][1]
        run = []


@cache
def _seed_words() -> frozenset[bytes]:
    lines = (_DATA / "seed_words.txt").read_bytes().splitlines()
    return frozenset(word for line in lines if not line.startswith(b"#") for word in line.split())
