"""Whether what follows a secret's name is, in its place, only code or the rest of a sentence."""

from .labels import is_constant, is_version
from .looks import is_scrambled, is_word, suffices
from .mentions import Mention
from .names import Needs, needs_of, word_set, words_of
from .syntax import NEW_LINE
from .view import MASK, compiled

_IDENTIFIER = r"[*&!$@:]{0,2}[A-Za-z_]++(?:(?:\.|\?\.|->|::)[A-Za-z_]\w*+)*+[?!]?"
_EXPRESSION = (
    r"[*&!$@]{0,2}[A-Za-z_]\w*+(?:(?:\.|\?\.|->|::)\w++)*+!?(?:\((?:[^\d]|\Z|\d++(?:[,)]|\Z))|\[(?:[^\d]|\Z|\d++[]:])|<[A-Za-z]|\{\}?\Z)"
    r"|[(\[{]++(?:[A-Za-z_.*]++(?:[(\[\]),:}]|\Z)|[\])}]|\Z)"
    r"|&(?:'[a-z]++\Z|\[u8\])|![01]\Z|process\.env\.|[a-z]\.[a-z]++\)|/\^|\\[bdsSwW]|\[\^|\(\?"
)
_VARIABLES = word_set(
    "value val v p s pw pwd key token data result input arg args config name line other default entry hash"
)
_OWNERS = word_set("self cls this os process args opts options config cfg conf settings req request env var local data")
_TYPE_ENDINGS = word_set("str string bytes type types field buffer")
_MINIFIED = r"!?[\w$]{1,2}(?:[,.}]|\Z)"
_PSEUDO_CLASS = r"(?:hover|focus|active|disabled|before|after)(?:[{:,-]|\Z)"
_MARGIN = r"(?:[^\s:]+?\.(?!env|ya?ml)\w{1,6}+[:-])?[ \t\d→:+*>|-]*+"  # of a viewer, a diff or grep
_DECLARES = r"(?:\b(?:const|let|var|if|lambda|case) |self\.|this\.|\? )\Z"
_CODE_GOES_ON = (
    r"[,;]?(?: *+[)}]| [|=?+] | \|\| | \?\? | if \S+ (?:is|else) )"
    r"|,(?:\r?\n|\\++[rn]|\Z|\\*+\"| +#| +//)| or [\w.]++[.(,)]"
)


def is_ordinary(mention: Mention, value: str, after: str) -> bool:
    """Whether an unquoted value should stay. `after` is the text that follows it."""
    if value.endswith(MASK) or value == "-----BEGIN" or (value.endswith(("-", "_")) and after.startswith("...")):
        return True
    if mention.name in ("PWD", "OLDPWD") and value.startswith("/"):
        return True
    if mention.link == ":" and mention.before.endswith(("{", ",")) and compiled(_MINIFIED).match(value):
        return True
    if ("PrivateKey" in value or "PublicKey" in value) and value.replace(".", "").replace("_", "").isalnum():
        return True
    if is_scrambled(value):
        return False
    if is_version(mention.name, value) or (mention.link[-1:] == ":" and compiled(_PSEUDO_CLASS).match(value)):
        return True
    if value.isalpha() and not value.isascii() and ":" in mention.link and compiled(r",? \w").match(after):
        return True  # a sentence in another language
    if mention.form == "said" and not suffices(value, Needs.ODD):
        return _continues_sentence(mention, value, after)
    if mention.form in ("said", "space", "cell"):
        counts = len(value) < 5 and compiled("[位个次天分]").match(after)
        if counts or compiled(r"-|[a-z_]++=[^=]").match(value):
            return True
        if mention.name.startswith("-"):
            return is_word(value) or (value.isupper() and not suffices(value, Needs.ODD))
    return _is_code(mention, value, after)


def _continues_sentence(mention: Mention, value: str, after: str) -> bool:
    """`the password is swordfish.` tells one, and `the password is kept elsewhere.` does not."""
    if is_word(value) or not value.isalpha() or value.endswith(("ed", "ing", "ly", "ble", "ive", "ful", "ant")):
        return True
    if mention.link == " to " and not compiled(r"(?i)\b(?:re)?set|change").search(mention.before):
        return True
    ends_clause = compiled(rf'[.,;!)，。；]|{NEW_LINE}|\Z|\\*+"| and ').match(after)
    return not (ends_clause or compiled(r"(?i)\b(?:my|our) (?:\w+ )?\Z").search(mention.before))


def _is_code(mention: Mention, value: str, after: str) -> bool:
    """Whether an unquoted value is a type, a variable, an expression or the first word of a description."""
    name, link, before = mention.name, mention.link, mention.before
    if is_word(compiled(r"[,;]\D").split(value)[0].removeprefix("&")) or compiled(r"-?\d|ConvertTo-\w+").fullmatch(
        value
    ):
        return True
    if name.isupper() and link in ("=", ":-"):  # an environment variable
        call = compiled(r"[a-z_.]++[(\[](?:\D|\Z)|(?:process\.env|settings|config|self|args)\.").match(value)
        return bool(call) or is_constant(value)
    if compiled(_EXPRESSION).match(value):
        return True
    if not compiled(_IDENTIFIER).fullmatch(value):
        return value == name or (" = " in link and after.startswith(";") and value.isidentifier())
    words, own = words_of(value), words_of(name)
    if not words or words == own[-len(words) :] or (words[0] in _OWNERS and "." in value) or is_constant(value):
        return True
    if value in _VARIABLES or ":=" in link or compiled(_DECLARES).search(before[-8:]):
        return True
    if len(words) > 1 and (words[-1] in _TYPE_ENDINGS or ("." in value and needs_of(words[-1]) is not None)):
        return True
    if _names_variable(value, after) or compiled(r" \| (?:None|null|undefined|[A-Z]\w++ [|=])").match(after):
        return True
    entry = compiled(_MARGIN).fullmatch(before) and (before or len(words) > 1 or not after.startswith(","))
    if compiled(_CODE_GOES_ON).match(after) and ("(" in before or "{" in before or entry):
        return True
    if "=" in link:
        return _is_assigned_variable(link, value, before, after)
    in_braces = after.startswith(",") and compiled(r"[({][^(){}]*+\Z").search(before)
    return bool(in_braces or compiled(r";(?:\r?\n|\\++n|\Z)").match(after)) or _describes(
        name, link, value, before, after
    )


def _names_variable(value: str, after: str) -> bool:
    """`:new_password` in SQL, `*db_password` in YAML, or `hashedPassword` where an object's entry ends."""
    if value[0] in ":*&@":
        return value[0] == ":" or needs_of(value) is not None
    about_secret = len(words_of(value)) > 1 and any(needs_of(word) is not None for word in words_of(value))
    return about_secret and compiled(rf", \w++[:,]|{NEW_LINE} *+[)}}]").match(after) is not None and value[0].islower()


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
    """`password: hunter and the rest` has a secret; a docstring's indented `password: Login of a user` has none."""
    if not value.lstrip("*").isalpha() or not compiled(r",? [A-Za-z(]").match(after):
        return False
    if "**" in link or compiled(r"(?:  |\t|param |param \w+ )\Z").search(before[-30:]):
        return value.lstrip("*").istitle() or any(is_word(word) or word in name for word in words_of(after))
    everyday = value.istitle() or compiled(r"\b(?:a|one|little|big|dirty|open) \Z").search(before[-10:])
    return name.lower() in ("secret", "cookie") and bool(everyday)
