"""Whether a value is a secret, or a placeholder, code or a word of the sentence."""

from .names import PASSWORDS, Needs, needs_of, word_set, words_of
from .view import compiled

_PLACEHOLDER = r"""(?xi)
    \W{0,3} | [*x•●.#_…=-]{3,} | [\w-]{0,16}(?:\.\.\.|…|\*{3,}|x{4,})[\w-]{0,4} | (?:\\++[nrt]|\s)++
  | [\w-]{0,16}(?:\$\{[^{}]*+\}?|\$\(.*|\$?\{\{.*|\{[a-z_][\w.\[\]'"()!:]*+\})(?:[:/_-]?\$?\{[^{}]*+\})*+
  | \$\{.*\} | \{%.* | <%.* | \#\{.*\} | <[a-z][^<>]*+>? | <[^\x00-\x7f]++> | %\w++% | \{\$\w++\}
  | (?:%(?:\(\w++\))?[-+#]?[sqvrdwx][:=]?)++(?:\\++n)? | (?:str|string|null|none|true|false)\?? | [$]\d[\d,]*+(?:\.\d\d)?
  | (?-i:\\*+\$(?:env:\w++|[A-Z_][A-Z0-9_]*+|[a-z_]++(?:[A-Z][a-z]++)*+|\d))
  | [\w.-]{0,16}\[(?:redacted|hidden|masked|filtered)\] | redacted | \[[a-z_ -]{0,24}(?:key|token|secret|password)\]
  | [a-z_ -]{0,16}your[a-z_ -]{0,40} | [a-z_ -]{1,40}[_ -]here | (?:op|vault)://\S++ | env[:(][A-Z_]++\)?
"""
_UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PATH = (
    r"(?:/[A-Z.]?[a-z][a-z0-9_.-]*+){2,}+/?|(?:~/|\.{1,2}/|[A-Z]:\\).*"
    r"|[\w./-]+\.(?:pem|key|p12|jsonl?|txt|ya?ml|toml|md|log|go|py|[jt]sx?)"
)
_IDENTIFIER = r"[*&!$@]{0,2}[A-Za-z_]++(?:(?:\.|\?\.|->|::)[A-Za-z_]\w*+)*+[?!]?"
_EXPRESSION = (
    r"[*&!$@]{0,2}[A-Za-z_]\w*+(?:(?:\.|\?\.|->|::)\w++)*+!?(?:\((?:[^\d]|\Z|\d++(?:[,)]|\Z))|\[(?:[^\d]|\Z|\d++[]:])|<[A-Za-z]|\{\}?\Z)"
    r"|[(\[{]++(?:[A-Za-z_.*]++(?:[(\[\]),:}]|\Z)|[\])}]|\Z)|/\^|\\[bdsSwW]|\[\^|\(\?"
)
_KEYWORDS = word_set("""
    str string bytes bytearray int bool boolean number any object unknown text char varchar dict list tuple set optional
    none null nil undefined true false yes no on off await new lambda function func async typeof not def fn self this
    required void never callable float
""")
_VARIABLES = word_set("value val v p s pw pwd key token data result input arg args config name line other default entry")
_OWNERS = word_set("self cls this os process args opts options config cfg conf settings req request env var local data")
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
    failed expected denied reset option options flag argument parameter field
""")
_TYPE_ENDINGS = word_set("str string bytes type types field")
_DECLARES = r"(?:\b(?:const|let|var|if|lambda|case) |self\.|this\.|\? )\Z"
_CODE_GOES_ON = r"[,;]?(?: *+[)}]| [|=?+] | \|\| | \?\? | if \S+ (?:is|else) )|,(?:\r?\n|\\++n| +#| +//)| or [\w.]++[.(,)]"
_ALGORITHM = r"(?i)(?:md5|sha|aes|rsa|des|sm|hs|rs|es|ed|base|utf|pbkdf|argon|bcrypt|jwt|oauth|x509|pkcs#?)-?\d{0,5}(?:id)?"


def is_placeholder(value: str) -> bool:
    return len(value) < 300 and compiled(_PLACEHOLDER).fullmatch(value) is not None


def is_word(value: str) -> bool:
    """Whether a sentence about a secret may well go on with this word."""
    word = value.lower().partition("'")[0].strip("*()?!")
    return word in _PROSE or word in _KEYWORDS or compiled(_ALGORITHM).fullmatch(word) is not None


def suffices(value: str, needs: Needs) -> bool:
    if needs >= Needs.RANDOM:
        if compiled(_UUID).search(value, 0, 100) or compiled(r"\d{4}-\d\d-\d\d").match(value):
            return needs == Needs.RANDOM and compiled(rf"\w*?[_-]?{_UUID}").fullmatch(value[:100]) is not None
        enough = len(value) >= (20 if needs == Needs.LONG_RANDOM else 8) and _looks_random(value)
    else:
        enough = needs == Needs.ANYTHING or _looks_odd(value)
    return enough and not is_placeholder(value) and not compiled(_PATH).fullmatch(value[:300])


def _looks_odd(value: str) -> bool:
    if len(value) < 4 or " " in value or compiled(rf"{_ALGORITHM}|[$£¥€][\d.,]+|[\d.,]+(?:%|[mk]?s|[kmg]b?|x)|\d+[-/.]\d+|\d+-\w+").fullmatch(value):
        return False
    return compiled(r"\d|\w[!@#$%^&*+]++\w").search(value[:300]) is not None or _looks_random(value)


def _looks_random(value: str) -> bool:
    value = value[:300]
    if not compiled(r"(?a)[\w+/=.~%:|!@#$^&*\\-]++").fullmatch(value) or "://" in value:
        return False
    if value.isdigit():
        return len(value) >= 16
    for part in compiled(r"[A-Za-z0-9+/]{8,}").findall(value):
        pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(part)
        numbers = [len(piece) for piece in pieces if piece.isdigit()]
        if len(pieces) == 1:
            if len(part) >= 20:
                return True
        elif len(part) < 3.2 * len(pieces) and (numbers or len(part) >= 16) or sum(numbers) >= 3:
            return True
    return False


def is_label(name: str, value: str) -> bool:
    """Whether a quoted value names or describes a secret: `PASSWORD = "password"`, `"Enter your password"`."""
    words, own = words_of(value[:200]), words_of(name)
    if compiled(r"\d").search(value) or not words or not own:
        return False
    if " " in value:
        return own[-1] in words or sum(word in _PROSE for word in words) >= 2
    header = value.startswith(("X-", "x-")) and needs_of(value) is not None
    return (words == own and value != name) or header or _is_constant(value)


def is_code(name: str, link: str, value: str, before: str, after: str) -> bool:
    """Whether an unquoted value is a type, a variable, an expression or the first word of a description."""
    if is_word(compiled(r"[,;]\D").split(value)[0]) or compiled(r"-?\d\d?|ConvertTo-\w+").fullmatch(value):
        return True
    if name.isupper() and link == "=":  # an environment variable
        call = compiled(r"[a-z_.]++[(\[](?:\D|\Z)|(?:process\.env|settings|config|self|args)\.").match(value)
        return bool(call) or _is_constant(value)
    if compiled(_EXPRESSION).match(value) or (link == ":" and before.endswith(("{", ","))):
        return True
    if not compiled(_IDENTIFIER).fullmatch(value):
        typed = compiled(r"[\w.]+(?:PrivateKey|PublicKey)[A-Za-z]*").fullmatch(value)
        return bool(typed) or (" = " in link and after.startswith(";") and value.isidentifier())
    words, own = words_of(value), words_of(name)
    if not words or words == own[-len(words) :] or (words[0] in _OWNERS and "." in value) or _is_constant(value):
        return True
    if value in _VARIABLES or ":=" in link or compiled(_DECLARES).search(before[-8:]):
        return True
    if len(words) > 1 and (words[-1] in _TYPE_ENDINGS or ("." in value and needs_of(words[-1]) is not None)):
        return True
    if compiled(_CODE_GOES_ON).match(after):
        return "(" in before or "{" in before or not before.strip(" \t0123456789→+-")
    if "=" in link:
        return _is_assigned_variable(link, value, before, after)
    in_braces = after.startswith(",") and compiled(r"[({][^(){}]*+\Z").search(before)
    return bool(in_braces or compiled(r";(?:\r?\n|\\++n|\Z)").match(after)) or _describes(name, link, value, before, after)


def _is_constant(value: str) -> bool:
    return value.isupper() and "_" in value and value.isidentifier() and needs_of(value) is not None


def _is_assigned_variable(link: str, value: str, before: str, after: str) -> bool:
    """`password = hunter` is INI as much as Python, so it takes a sign of code to stay."""
    if after.startswith(",") and before.count("(") > before.count(")"):
        return True
    names_secret = "_" in value and needs_of(value) is not None
    if link == "=":
        return names_secret and not before.strip()
    if names_secret or after.startswith((";", " =")) or "." in value or "]" in link or before.endswith(", "):
        return True
    return before.endswith(("    ", "\t", ".")) and (len(value) < 5 or len(words_of(value)) > 1)


def _describes(name: str, link: str, value: str, before: str, after: str) -> bool:
    """`password: hunter and the rest` has a secret, but a docstring's indented `password: Login of the user` has none."""
    if not value.lstrip("*").isalpha() or not compiled(r",? [A-Za-z(]").match(after):
        return False
    listed = "**" in link or compiled(r"(?:  |\t|param |param \w+ )\Z").search(before[-30:])
    return bool(listed) or name.lower() in ("secret", "cookie", "set-cookie")
