"""Decides whether what follows a secret's name is only code, a label, a version or the rest of a sentence."""

from memlab.redact.looks import is_common_word, is_scrambled, looks_secret
from memlab.redact.mentions import Mention
from memlab.redact.names import (
    FOREIGN_PASSWORDS,
    PASSWORDS,
    Needs,
    has_non_ascii_password,
    needs_of,
    word_set,
    words_of,
)
from memlab.redact.syntax import LINE_END, NEW_LINE
from memlab.redact.view import MASK, compiled

_IDENTIFIER = r"[*&!$@:]{0,2}[A-Za-z_]++(?:(?:\.|\?\.|->|::)[A-Za-z_]\w*+)*+[?!]?"
_EXPRESSION = r"""(?x)
    [*&!$@]{0,2}[A-Za-z_]\w*+(?:(?:\.|\?\.|->|::)\w++)*+!?                     # a name, and then
    (?: \((?:[^\d]|\Z|\d++(?:[,)]|\Z)) | \[(?:[^\d]|\Z|\d++[]:]) | <[A-Za-z] | \{\}?\Z )  # a call, an index, a type
  | [(\[{]++(?:[A-Za-z_.*]++(?:[(\[\]),:}]|\Z)|[\])}]|\Z)                      # a tuple, a list, an object
  | &(?:'[a-z]++\Z|\[u8\])                                                     # Rust
  | ![01]\Z | process\.env\. | [a-z]\.[a-z]++\)                                # JavaScript
  | /\^ | \\[bdsSwW] | \[\^ | \(\?                                             # a regular expression
"""
_VARIABLES = word_set(
    "value val v p s pw pwd key token data result input arg args config name line other default entry hash"
)
_OWNERS = word_set("self cls this os process args opts options config cfg conf settings req request env var local data")
_TYPE_ENDINGS = word_set("str string bytes type types field buffer")
_MINIFIED = r"!?[\w$]{1,2}(?:[,.}]|\Z)"
_CSS_PSEUDO_CLASS = r"(?:hover|focus|active|disabled|before|after)(?:[{:,-]|\Z)"
_INDENT = r"(?:[^\s:]+?\.(?!env|ya?ml)\w{1,6}+[:-])?[ \t\d→:+*>|-]*+"  # with the margin of a diff, or of grep in code
_DECLARES = r"(?:\b(?:const|let|var|if|lambda|case) |self\.|this\.|\? )\Z"
_CODE_GOES_ON = r"""(?x)
    [,;]?(?:[ ]*+[)}] | [ ](?:[|=?+]|\|\||\?\?)[ ] | [ ]if[ ]\S+[ ](?:is|else)[ ])  # a bracket or an operator
  | ,(?:\r?\n|\\++[rn]|\Z|\\*+"|[ ]+[#]|[ ]+//)                                    # a comma at the end of the line
  | [ ]or[ ][\w.]++[.(,)]
"""
_NAME_SERVICES = word_set("files compat systemd sss db nis ldap winbind")  # `passwd: files` in nsswitch.conf
_VERSION = r"(?:([~^]|[<>]=? ?)\d\d?|0|[1-9]\d?(?=\.))(?:\.(?:0|[1-9]\d?|[x*])){0,2}(?:-[a-z]+[.\d]*|,? [<|].*)?"
_VALIDATION_RULE = r"(?:required\w*+|nullable|sometimes|string|confirmed|omitempty|(?:min|max|size|len)[:=]\d++)"
_VALIDATION = rf"(?:[a-z_]++[|,])?{_VALIDATION_RULE}[|,][a-z].*|(?:min|max|size|between|same):[\w,]++|required|hashed"
_ACTIONS = word_set("change reset forgot update set get create delete edit verify confirm recover rotate view manage")
_MESSAGE_WORDS = word_set("""
    must should cannot please enter required invalid incorrect wrong missing expired failed least characters match
    provided optional forgot unset
""")
DESCRIBING_WORDS = _MESSAGE_WORDS | word_set(
    "user users login account database server client connection value name password min minimum max maximum"
)
_NAMESPACES = word_set("auth error errors label labels message messages validation form fields event events")


def is_label(name: str, value: str) -> bool:
    """Whether a quoted value names or describes a secret: `PASSWORD = "password"`, `"Enter your password"`."""
    head = value[:200]
    if _is_version(name, value) or compiled(_VALIDATION).fullmatch(head):
        return True
    if name.lower().endswith("cookie") and compiled(r"[a-z_]++=").fullmatch(head):  # "theme=" + theme
        return True
    words, own = words_of(head), words_of(name)
    if _is_message(name, head, words):
        return True
    if compiled(r"\d").search(value) or not words or not own:
        return False
    if " " in value:
        return own[-1] in words and not value.startswith(("my ", "i ", "I ", "our "))
    if words == own and value != name:
        return True
    if own[-1] in words and _names_action(own, words, value):
        return True
    is_header = value.startswith(("X-", "x-")) and needs_of(value) is not None
    return is_header or is_constant(value.rpartition("/")[2])  # 'auth/RESET_PASSWORD'


def _names_action(own: list[str], words: list[str], value: str) -> bool:
    """Whether it is an event, an error code or a route, as in `CHANGE_PASSWORD = "user.password.change"`."""
    if own[0] in words and (own[0] in _ACTIONS or own[0] in _MESSAGE_WORDS):
        return True
    if len(words) < 3 or not compiled("[./:]").search(value):
        return False
    return words[0] in _NAMESPACES or not _ACTIONS.isdisjoint(words)


def _is_message(name: str, value: str, words: list[str]) -> bool:
    """Whether it is text for a form: `"Must be at least 8 characters"`, or `"Passwort"` in a table of translations."""
    if compiled(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}|\d\W*+\Z").search(value):
        return False
    if not _MESSAGE_WORDS.isdisjoint(words) and (value[0].isupper() or sum(map(is_common_word, words)) >= 2):
        return " " in value or is_common_word(value)
    if 2 <= len(words) <= 3 and " " in value and all(map(is_common_word, words)):
        return True
    if not value or value[0].islower() or value == name or not (" " in value or value.isalnum()):
        return False
    if has_non_ascii_password(value):
        return True
    letters = value.lower().replace(" ", "")
    if " " in value:
        return any(word in letters for word in FOREIGN_PASSWORDS)
    return letters in FOREIGN_PASSWORDS


def _is_version(name: str, value: str) -> bool:
    """Whether it is a dependency's, as in `"cookie": "^0.6.0"`. `password: 1.5.90` is a birthday."""
    if not name.islower():
        return False
    is_package = "-" in name or not name.endswith(PASSWORDS)
    if value[:1] not in "0123456789~^<>":
        return is_package and value in ("latest", "workspace:*", "workspace:^")
    version = compiled(_VERSION).fullmatch(value[:100])
    return bool(version and (version[1] or is_package))


def is_constant(value: str) -> bool:
    """Whether it is a name such as `DB_PASSWORD`."""
    return value.isupper() and "_" in value and value.isidentifier() and needs_of(value) is not None


def is_harmless(mention: Mention, value: str, after: str) -> bool:
    """Whether an unquoted value should stay. `after` is the text that follows it."""
    if value.endswith(MASK) or value == "-----BEGIN" or (value.endswith(("-", "_")) and after.startswith("...")):
        return True
    if mention.name in ("PWD", "OLDPWD") and value.startswith("/"):
        return True
    if mention.name == "passwd" and value in _NAME_SERVICES:
        return True
    if mention.link == ":" and mention.before.endswith(("{", ",")) and compiled(_MINIFIED).match(value):
        return True
    if ("PrivateKey" in value or "PublicKey" in value) and value.replace(".", "").replace("_", "").isalnum():
        return True
    if is_scrambled(value):
        return False
    if _is_version(mention.name, value) or compiled(_VALIDATION).fullmatch(value):
        return True
    if mention.link[-1:] == ":" and compiled(_CSS_PSEUDO_CLASS).match(value):
        return True
    if mention.name.lower().startswith("test") and value.lower() in ("pass", "fail", "skip", "success"):
        return True
    if ":" in mention.link and (value in DESCRIBING_WORDS and compiled(r" \w++ ?\w").match(after)):
        return True  # `password: minimum eight characters`
    if mention.link == ": " and compiled(r"\d{1,4}(?:\.\d++)?ms").fullmatch(value):  # a test's duration
        return True
    if value.isalpha() and not value.isascii() and ":" in mention.link and compiled(r",? \w").match(after):
        return True  # a sentence in another language
    if mention.form == "said" and not looks_secret(value, Needs.ODD):
        return _continues_sentence(mention, value, after)
    if mention.form in ("said", "space", "cell"):
        is_count = len(value) < 5 and compiled("[位个次天分]").match(after)
        if is_count or compiled(r"-|[a-z_]++=[^=]").match(value):  # or the next flag, or the next field
            return True
        if mention.name.startswith("-"):  # `--password PASSWORD` in a usage line
            return is_common_word(value) or (value.isupper() and not looks_secret(value, Needs.ODD))
    return _is_code(mention, value, after)


def _continues_sentence(mention: Mention, value: str, after: str) -> bool:
    """`the password is swordfish.` tells one, and `the password is kept elsewhere.` does not."""
    if is_common_word(value) or not value.isalpha() or value.endswith(("ed", "ing", "ly", "ble", "ive", "ful", "ant")):
        return True
    if mention.link == " to " and not compiled(r"(?i)\b(?:re)?set|change").search(mention.before):
        return True
    ends_clause = compiled(rf"[.,;!)，。；]|{LINE_END}| and ").match(after)
    return not (ends_clause or compiled(r"(?i)\b(?:my|our) (?:\w+ )?\Z").search(mention.before))


def _is_code(mention: Mention, value: str, after: str) -> bool:
    """Whether an unquoted value is a type, a variable, an expression or the first word of a description."""
    name, link = mention.name, mention.link
    first_item = compiled(r"[,;]\D").split(value)[0].removeprefix("&")
    if is_common_word(first_item) or compiled(r"-?\d|ConvertTo-\w+").fullmatch(value):
        return True
    if name.isupper() and link in ("=", ":-"):  # an environment variable
        call = compiled(r"[a-z_.]++[(\[](?:\D|\Z)|(?:process\.env|settings|config|self|args)\.").match(value)
        return bool(call) or is_constant(value)
    if compiled(_EXPRESSION).match(value):
        return True
    if not compiled(_IDENTIFIER).fullmatch(value):
        return value == name or (" = " in link and after.startswith(";") and value.isidentifier())
    return _is_named_like_variable(mention, value, after) or _stands_like_variable(mention, value, after)


def _is_named_like_variable(mention: Mention, value: str, after: str) -> bool:
    words, own = words_of(value), words_of(mention.name)
    if not words or words == own[-len(words) :] or value in _VARIABLES or is_constant(value):
        return True
    if "." in value and (words[0] in _OWNERS or (len(words) > 1 and needs_of(words[-1]) is not None)):
        return True
    if len(words) > 1 and words[-1] in _TYPE_ENDINGS:
        return True
    if value[0] in ":*&@":  # `:new_password` in SQL, `*db_password` in YAML
        return value[0] == ":" or needs_of(value) is not None
    # `hashedPassword`, where an object's entry ends
    about_secret = len(words) > 1 and value[0].islower() and any(needs_of(word) is not None for word in words)
    return about_secret and compiled(rf", \w++[:,]|{NEW_LINE} *+[)}}]").match(after) is not None


def _stands_like_variable(mention: Mention, value: str, after: str) -> bool:
    link, before = mention.link, mention.before
    if ":=" in link or compiled(_DECLARES).search(before[-8:]):
        return True
    if compiled(r" \| (?:None|null|undefined|[A-Z]\w++ [|=])").match(after):  # a union of types
        return True
    if compiled(_CODE_GOES_ON).match(after):
        is_entry = compiled(_INDENT).fullmatch(before) and (before or len(words_of(value)) > 1 or after[0] != ",")
        if is_entry or "(" in before or "{" in before:
            return True
    if "=" in link:
        return _is_assigned_variable(link, value, before, after)
    if after.startswith(",") and compiled(r"[({][^(){}]*+\Z").search(before):
        return True
    return compiled(r";(?:\r?\n|\\++n|\Z)").match(after) is not None or _describes(mention, value, after)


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


def _describes(mention: Mention, value: str, after: str) -> bool:
    """`password: hunter and the rest` has a secret; a docstring's indented `password: Login of a user` has none."""
    name, before = mention.name, mention.before
    if not value.lstrip("*").isalpha() or not compiled(r",? [A-Za-z(]").match(after):
        return False
    if "**" in mention.link or compiled(r"(?:  |\t|param |param \w+ )\Z").search(before[-30:]):
        line = compiled(NEW_LINE).split(after)[0]
        return value.lstrip("*").istitle() or any(is_common_word(word) or word in name for word in words_of(line))
    everyday = value.istitle() or compiled(r"\b(?:a|one|little|big|dirty|open) \Z").search(before[-10:])
    return name.lower() in ("secret", "cookie") and bool(everyday)
