"""Whether a literal under a secret's name is only a label, a message or a dependency's version."""

from .languages import is_foreign_password
from .looks import is_word
from .names import FOREIGN_PASSWORDS, PASSWORDS, needs_of, word_set, words_of
from .view import compiled

_VERSION = r"(?:([~^]|[<>]=? ?)\d\d?|0|[1-9]\d?(?=\.))(?:\.(?:0|[1-9]\d?|[x*])){0,2}(?:-[a-z]+[.\d]*|,? [<|].*)?"
_MESSAGE = word_set("""
    must should cannot please enter required invalid incorrect wrong missing expired failed least characters match
    provided optional forgot unset
""")


def is_label(name: str, value: str) -> bool:
    """Whether a quoted value names or describes a secret: `PASSWORD = "password"`, `"Enter your password"`."""
    words, own = words_of(value[:200]), words_of(name)
    if is_version(name, value) or _is_message(name, value[:200]):
        return True
    if compiled(r"\d").search(value) or not words or not own:
        return False
    if " " in value:
        return own[-1] in words
    header = value.startswith(("X-", "x-")) and needs_of(value) is not None
    action = value.rpartition("/")[2]  # 'auth/RESET_PASSWORD'
    return (words == own and value != name) or header or is_constant(action)


def _is_message(name: str, value: str) -> bool:
    """Text for a form or an error: `"Must be at least 8 characters"`, or `"Passwort"` in a table of translations."""
    if compiled(r"[A-Za-z]\d|\d[A-Za-z]|\d{4}|\d\W*+\Z").search(value):
        return False
    words = words_of(value)
    if not _MESSAGE.isdisjoint(words) and (value[0].isupper() or sum(map(is_word, words)) >= 2):
        return " " in value or is_word(value)
    if 2 <= len(words) <= 3 and " " in value and all(map(is_word, words)):
        return True
    if value[0].islower() or value == name or not (" " in value or value.isalnum()):
        return False
    letters = value.lower().replace(" ", "")
    said = any(word in letters for word in FOREIGN_PASSWORDS) if " " in value else letters in FOREIGN_PASSWORDS
    return said or is_foreign_password(value)


def is_version(name: str, value: str) -> bool:
    """A dependency, such as `"cookie": "^0.6.0"`. `password: 1.5.90` is a birthday."""
    if not name.islower():
        return False
    package = "-" in name or not name.endswith(PASSWORDS)
    if value[:1] not in "0123456789~^<>":
        return package and value in ("latest", "workspace:*", "workspace:^")
    version = compiled(_VERSION).fullmatch(value[:100])
    return bool(version and (version[1] or package))


def is_constant(value: str) -> bool:
    return value.isupper() and "_" in value and value.isidentifier() and needs_of(value) is not None
