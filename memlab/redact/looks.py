"""Judges a value by its own looks: a placeholder, a common word, a path or something generated."""

from memlab.redact.names import Needs, word_set
from memlab.redact.view import compiled

JUDGED = 300  # characters of a value that are looked at

_PLACEHOLDER = r"""(?xi)
    \W{0,3} | (?:\\++[nrt]|\s)++                                        # nearly nothing
  | [*x•●.:#_…=-]{3,} | [\w-]{0,16}(?:\.\.\.|…|\*{3,}|x{4,})[\w-]{0,4}  # ****, sk-..., sk-xxxx1234
    # ${A}, $(a), {{ a }} and {a}
  | [\w-]{0,16}(?:\$\{[^{}]*+\}?|\$\(.*|\$?\{\{.*|\{(?:await[ ])?[a-z_][\w.\[\]'"()!:]*+\})(?:[:/_-]?\$?\{[^{}]*+\})*+
  | [a-z_.-]{1,30}=(?:(?:[$\#]?\{[^{}]*+\}|%s)(?:[;&,].*)?)             # sid=${id}; Path=/
  | (?-i:(?:[A-Z]?[a-z]++[ ])?\$\{[a-z][\w.]*+\}(?:[a-z=;/ _-]|\$\{[^{}]*+\})*+)  # Bearer ${token}, ${app}-secret
  | \$\{.*\} | \{%.* | <%.* | \#\{.*\} | %\w++% | \{(?:\$\w++|\d)\}     # other template languages
  | <[a-z][^<>]*+>?(?::<\w++>)? | <[^\x00-\x7f]++>                      # <your key>
  | [$]\d[\d,]*+(?:\.\d\d)?                                             # a price
  | (?:%(?:\(\w++\))?[-+#]?[sqvrdwx][:=]?)++(?:\\++n)?                  # printf
  | (?:str|string|null|none|true|false)\??
  | (?-i:\\*+\$(?:env:\w++|[A-Z_][A-Z0-9_]*+|[a-z_]++(?:[A-Z][a-z]++)*+|\d))  # a shell variable
  | [\w.-]{0,16}\[(?:redacted|hidden|masked|filtered)\] | redacted | \[[a-z_ -]{0,24}(?:key|token|secret|password)\]
  | [a-z_ -]{0,16}your[a-z_ -]{0,40} | [a-z_ -]{1,40}[_ -]here          # your-api-key, key-goes-here
  | (?:op|vault)://\S++ | env[:(][A-Z_]++\)?                            # where the secret is kept
"""
_UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PATH = r"""(?x)
    (?:/[A-Z.]?[a-z][a-z0-9_.-]*+){2,}+/? | (?:~/|\.{1,2}/|[A-Z]:\\).*
  | [\w./-]+\.(?:pem|key|p12|jsonl?|txt|ya?ml|toml|md|log|go|py|[jt]sx?)
"""
_OBJECT_ID = r"(?:req|msg|toolu|call|usr|user|cus|org|proj|evt)[_-]"
_ALGORITHM = (
    r"(?i:md5|sha|aes|rsa|des|sm|hs|rs|es|ed|base|utf|pbkdf|argon|bcrypt|jwt|oauth|x509|pkcs[#]?)-?\d{0,5}(?i:id)?"
)
_HAS_DIGITS_BY_NATURE = rf"""(?x)
    {_ALGORITHM}(?:-[^\W\d]{{6,}})?                        # sha256, base64-encoded
  | [$£¥€][\d.,]+ | [\d.,]+(?i:%|[mk]?s|[kmg]b?|x)         # an amount
  | \d+[-/.]\d+ | \d+-\w+                                  # 8-16, 32-byte
"""
# Three or more letters with a vowel near their start, in one case or capitalised.
_PRONOUNCEABLE = r"(?=[A-Za-z]{0,3}[aeiouyAEIOUY])(?:[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|(?<![a-z])[A-Z]{3,}+(?![a-z]))"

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
    passed skipped xfail xpass about after before because into than unless until via
""")


def is_placeholder(value: str) -> bool:
    return len(value) < JUDGED and compiled(_PLACEHOLDER).fullmatch(value) is not None and not is_scrambled(value)


def is_scrambled(value: str) -> bool:
    """Whether a value mixes both cases and spells few words, as a generated password does."""
    if not 10 <= len(value) <= 128 or value.islower() or value.isupper():
        return False
    if compiled(r"[^!-~]|\.\.\.|\*\*\*|[a-z]{6}").search(value):
        return False
    letters = sum(map(str.isalpha, value))
    in_words = sum(map(len, compiled(_PRONOUNCEABLE).findall(value)))
    return letters >= 5 and in_words < 0.6 * letters


def is_generated(value: str, hashes: bool = False) -> bool:
    """Whether a value is a password by its looks alone, and no identifier, address or (unless `hashes`) hash."""
    if len(value) < 6 or not compiled(r"(?=\D*+\d)[\w!@#$%^&*+/~?-]++={0,2}").fullmatch(value):
        return False
    mixed_case = not (value.islower() or value.isupper())
    if mixed_case and compiled(r"[A-Za-z].*(?:[!@#$%^&*]\w|\d[!@#$%^&*])").search(value):  # Abc@1234
        return looks_secret(value, Needs.ODD)
    if compiled(r"(?:\w{1,6}+-){2,}\w{1,6}+").fullmatch(value) and not hashes:  # Qwen3-235B-A22B
        return False
    if not (is_scrambled(value) or (hashes and value.isalnum() and len(value) >= 24)):
        return False
    return compiled(_OBJECT_ID).match(value) is None and looks_secret(value, Needs.RANDOM_NO_UUID)


def is_guessable(value: str) -> bool:
    """Whether a value is a password as people make them up: `hunter2` or `123456`, but not `12months`."""
    shaped = compiled(r"(?=.{6})(?!\d\d?[a-z]++\Z)[\w!@#$%^&*+-]++").fullmatch(value)
    return shaped is not None and looks_secret(value, Needs.ODD)


def is_common_word(value: str) -> bool:
    """Whether a sentence or a line of code about a secret may well go on with this word."""
    word = value.lower().partition("'")[0].strip("*()?!")
    return word in _PROSE or word in _KEYWORDS or compiled(_ALGORITHM).fullmatch(word) is not None


def looks_secret(value: str, needs: Needs) -> bool:
    """Whether the value shows as much as its name or place asks for."""
    if needs >= Needs.RANDOM:
        if compiled(_UUID).search(value, 0, 100) or compiled(r"\d{4}-\d\d-\d\d").match(value):
            return needs == Needs.RANDOM and compiled(rf"\w*?[_-]?{_UUID}").fullmatch(value[:100]) is not None
        if needs == Needs.LONG_RANDOM_NO_HASH and (value.islower() or value.isupper() or value.isdigit()):
            return False
        shortest = 20 if needs >= Needs.LONG_RANDOM else 8
        if len(value) < shortest or not _looks_random(value):
            return False
    elif needs == Needs.ODD and not _looks_odd(value):
        return False
    return not is_placeholder(value) and not compiled(_PATH).fullmatch(value[:JUDGED])


def _looks_odd(value: str) -> bool:
    if len(value) < 4 or " " in value or compiled(_HAS_DIGITS_BY_NATURE).fullmatch(value):
        return False
    if compiled(r"\d|\w[!@#$%^&*+]++\w").search(value[:JUDGED]):
        return True
    return is_scrambled(value) or _looks_random(value)


def _looks_random(value: str) -> bool:
    value = value[:JUDGED]
    if not compiled(r"(?a)[\w+/=.~%:|!@#$^&*\\-]++").fullmatch(value) or "://" in value:
        return False
    if value.isdigit():
        return len(value) >= 16
    for part in compiled(r"[A-Za-z0-9+/]{8,}").findall(value):
        if _is_random_part(part, dotted="." in value):
            return True
    return len(value) >= 12 and is_scrambled(value)


def _is_random_part(part: str, dotted: bool) -> bool:
    """Split it where case or digits change: an identifier has few, long pieces, and a random string many short ones."""
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(part)
    numbers = [piece for piece in pieces if piece.isdigit()]
    capitals = sum(map(str.isupper, part)) / len(part)
    choppy = len(part) < 3.2 * len(pieces) or 0.35 < capitals < 0.9
    if sum(map(len, numbers)) >= 3 or (choppy and (numbers or len(part) >= 16)):
        return True
    if len(pieces) == 1 and len(part) >= 20 and not dotted:
        return True
    if len(numbers) >= 2:
        return len(part) >= 12
    return bool(numbers) and len(part) >= 16 and (part.islower() or part.isupper())
