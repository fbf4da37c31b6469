"""What a value is by its own looks: a placeholder, a common word, a path or something generated."""

from .names import Needs, word_set
from .view import compiled

_PLACEHOLDER = r"""(?xi)
    \W{0,3} | [*x•●.:#_…=-]{3,} | [\w-]{0,16}(?:\.\.\.|…|\*{3,}|x{4,})[\w-]{0,4} | (?:\\++[nrt]|\s)++
  | [\w-]{0,16}(?:\$\{[^{}]*+\}?|\$\(.*|\$?\{\{.*|\{[a-z_][\w.\[\]'"()!:]*+\})(?:[:/_-]?\$?\{[^{}]*+\})*+
  | \$\{.*\} | \{%.* | <%.* | \#\{.*\} | <[a-z][^<>]*+>?(?::<\w++>)? | <[^\x00-\x7f]++>
  | %\w++% | \{(?:\$\w++|\d)\} | [$]\d[\d,]*+(?:\.\d\d)?
  | (?:%(?:\(\w++\))?[-+#]?[sqvrdwx][:=]?)++(?:\\++n)? | (?:str|string|null|none|true|false)\??
  | (?-i:\\*+\$(?:env:\w++|[A-Z_][A-Z0-9_]*+|[a-z_]++(?:[A-Z][a-z]++)*+|\d))
  | [\w.-]{0,16}\[(?:redacted|hidden|masked|filtered)\] | redacted | \[[a-z_ -]{0,24}(?:key|token|secret|password)\]
  | [a-z_ -]{0,16}your[a-z_ -]{0,40} | [a-z_ -]{1,40}[_ -]here | (?:op|vault)://\S++ | env[:(][A-Z_]++\)?
"""
_UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PATH = (
    r"(?:/[A-Z.]?[a-z][a-z0-9_.-]*+){2,}+/?|(?:~/|\.{1,2}/|[A-Z]:\\).*"
    r"|[\w./-]+\.(?:pem|key|p12|jsonl?|txt|ya?ml|toml|md|log|go|py|[jt]sx?)"
)
_OBJECT_ID = r"(?:req|msg|toolu|call|usr|user|cus|org|proj|evt)[_-]"
_KEYWORDS = word_set("""
    str string bytes bytearray int bool boolean number any object unknown text char varchar dict list tuple set optional
    none null nil undefined true false yes no on off await new lambda function func async typeof not def fn self this
    required void never callable float impl dyn const
""")
_PROSE = word_set("""
    a an the to of in on at by for from with without as if when while that which what where who how why and or but so
    it its is are was were be been being has have had do does did don can cannot could may might must should will would
    not no never always also only still now just already too very then there here these those your you my our their we i
    he she they his her all each some one both either same different another use see please make enter try keep
    empty blank wrong incorrect invalid valid correct right bad good fine ok okay weak strong long short safe secure
    insecure unset set sent kept given known unknown shown hidden written read lost forgotten stolen taken chosen gone
    missing present absent available necessary mandatory sensitive visible plain plaintext random simple easy important
    unique case public private ready done below above somewhere something anything nothing like n/a tbd todo error
    required expired changed stored saved encrypted hashed needed used provided specified supplied accepted rejected
    failed expected denied reset option options flag argument parameter field header authentication sorry requires
""")
_ALGORITHM = (
    r"(?i)(?:md5|sha|aes|rsa|des|sm|hs|rs|es|ed|base|utf|pbkdf|argon|bcrypt|jwt|oauth|x509|pkcs#?)-?\d{0,5}(?:id)?"
)


def is_placeholder(value: str) -> bool:
    return len(value) < 300 and compiled(_PLACEHOLDER).fullmatch(value) is not None and not is_scrambled(value)


def is_scrambled(value: str) -> bool:
    """Whether a value mixes both cases and spells few words, as a generated password does."""
    if (
        not 10 <= len(value) <= 128
        or value.islower()
        or value.isupper()
        or compiled(r"[^!-~]|\.\.\.|\*\*\*|[a-z]{6}").search(value)
    ):
        return False
    letters = sum(map(str.isalpha, value))
    in_words = compiled(
        r"(?=[A-Za-z]{0,3}[aeiouyAEIOUY])(?:[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|(?<![a-z])[A-Z]{3,}+(?![a-z]))"
    )
    return letters >= 5 and sum(map(len, in_words.findall(value))) < 0.6 * letters


def is_generated(value: str, hashes: bool = False) -> bool:
    """Whether a value is a password by its looks alone, and no identifier, address or (unless `hashes`) hash."""
    if len(value) < 6 or not compiled(r"(?=\D*+\d)[\w!@#$%^&*+/~?-]++={0,2}").fullmatch(value):
        return False
    mixed = not (value.islower() or value.isupper())
    if mixed and compiled(r"[A-Za-z].*(?:[!@#$%^&*]\w|\d[!@#$%^&*])").search(value):
        return suffices(value, Needs.ODD)
    if compiled(r"(?:\w{1,6}+-){2,}\w{1,6}+").fullmatch(value) and not hashes:  # Qwen3-235B-A22B
        return False
    if not (is_scrambled(value) or (hashes and value.isalnum() and len(value) >= 24)):
        return False
    return compiled(_OBJECT_ID).match(value) is None and suffices(value, Needs.RANDOM_NO_UUID)


def is_guessable(value: str) -> bool:
    """Whether a value is a password as people make them up: `hunter2`, `123456`."""
    return compiled(r"(?=.{6})(?!\d\d?[a-z]++\Z)[\w!@#$%^&*+-]++").fullmatch(value) is not None and suffices(
        value, Needs.ODD
    )


def is_word(value: str) -> bool:
    """Whether a sentence about a secret may well go on with this word."""
    word = value.lower().partition("'")[0].strip("*()?!")
    return word in _PROSE or word in _KEYWORDS or compiled(_ALGORITHM).fullmatch(word) is not None


def suffices(value: str, needs: Needs) -> bool:
    if needs >= Needs.RANDOM:
        if compiled(_UUID).search(value, 0, 100) or compiled(r"\d{4}-\d\d-\d\d").match(value):
            return needs == Needs.RANDOM and compiled(rf"\w*?[_-]?{_UUID}").fullmatch(value[:100]) is not None
        if needs == Needs.LONG_RANDOM_NO_HASH and (value.islower() or value.isupper() or value.isdigit()):
            return False
        enough = len(value) >= (20 if needs >= Needs.LONG_RANDOM else 8) and _looks_random(value)
    else:
        enough = needs == Needs.ANYTHING or _looks_odd(value)
    return enough and not is_placeholder(value) and not compiled(_PATH).fullmatch(value[:300])


def _looks_odd(value: str) -> bool:
    if (
        len(value) < 4
        or " " in value
        or compiled(
            rf"{_ALGORITHM}(?:-[^\W\d]{{6,}})?|[$£¥€][\d.,]+|[\d.,]+(?:%|[mk]?s|[kmg]b?|x)|\d+[-/.]\d+|\d+-\w+"
        ).fullmatch(value)
    ):
        return False
    return (
        compiled(r"\d|\w[!@#$%^&*+]++\w").search(value[:300]) is not None or is_scrambled(value) or _looks_random(value)
    )


def _looks_random(value: str) -> bool:
    value = value[:300]
    if not compiled(r"(?a)[\w+/=.~%:|!@#$^&*\\-]++").fullmatch(value) or "://" in value:
        return False
    if value.isdigit():
        return len(value) >= 16
    for part in compiled(r"[A-Za-z0-9+/]{8,}").findall(value):
        pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(part)
        numbers = [len(piece) for piece in pieces if piece.isdigit()]
        capitals = sum(map(str.isupper, part)) / len(part)
        choppy = len(part) < 3.2 * len(pieces) or 0.35 < capitals < 0.9
        if (
            sum(numbers) >= 3
            or (choppy and (numbers or len(part) >= 16))
            or (len(pieces) == 1 and len(part) >= 20 and "." not in value)
        ):
            return True
        if len(part) >= 12 and (
            len(numbers) >= 2 or (numbers and len(part) >= 16 and (part.islower() or part.isupper()))
        ):
            return True
    return len(value) >= 12 and is_scrambled(value)
