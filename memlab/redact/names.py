"""What a name says about its value."""

from enum import IntEnum
from functools import lru_cache

from .view import compiled


class Needs(IntEnum):
    """What a value must look like to be masked, from the least evidence to the most."""

    ANYTHING = 0  # password: all but code and placeholders
    ODD = 1  # pass: no plain word
    RANDOM = 2  # token
    RANDOM_NO_UUID = 3  # session_id: hosts name conversations by UUID
    LONG_RANDOM = 4  # stripe_key
    LONG_RANDOM_NO_HASH = 5  # key


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FOREIGN_PASSWORDS = (
    *("passwort", "kennwort", "wachtwoord", "passord", "adgangskode", "motdepasse", "contrasena", "katasandi"),
    *("heslo", "haslo", "salasana", "senha"),
)
PASSWORDS = ("password", "passwd", "passphrase", "passcode", *FOREIGN_PASSWORDS)
_HARD = (
    *PASSWORDS,
    *("pwd", "rootpw", "bindpw", "authtok", "hmackey"),
    *("secret", "cookie", "requirepass", "masterauth", "sshpass", "storepass", "keypass", "pgpass"),
    *("apikey", "secretkey", "accesskey", "privatekey", "privkey", "appkey", "accountkey", "masterkey"),
    *("signingkey", "encryptionkey", "authkey", "licensekey", "subscriptionkey", "presharedkey"),
)
_SOFT = ("token", "auth", "authorization", "credential", "creds", "jwt", "bearer", "salt")
_SESSIONS = ("session", "sessionid", "sessid", "sessionkey")
# After these a name still means the secret itself.
_VARIANTS = word_set("value val str string base b hex data raw plain text prod production dev staging test old new")
_VARIANTS |= word_set("confirm confirmation header")
# After these it means something about the secret.
_ABOUT = word_set("""
    id ids name names file files path dir url uri endpoint arn ref hash digest sha fingerprint type kind length len size
    count limit usage prefix suffix pattern regex re format field env var at time timestamp expires expiry ttl version
    algorithm method mode chars alphabet error address host domain
""")
_PUBLIC_KEYS = word_set("""
    public pub publishable site cache primary foreign partition sort row idempotency object s host gpg map dedup lookup
    hash index storage routing unique group item entry by socket
""")
_PUBLIC_TOKENS = word_set("page next continuation pagination sync cursor cancellation idempotency")
_QUESTIONS = word_set("is has no use show hide need needs require requires ask allow with without skip num max min")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in compiled("[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]


@lru_cache(maxsize=4096)
def needs_of(name: str) -> Needs | None:
    """None for a name that promises no secret, such as `author`, `max_tokens` or `password_file`."""
    words = words_of(name)
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words or "public" in words[-3:-1]:
        return None
    if (needs := _by_ending(words)) is not None:
        return max(needs, Needs.RANDOM) if words[0] in _QUESTIONS else needs
    if words[-1].endswith("s") and (needs := _by_ending([*words[:-1], words[-1][:-1]])) is not None:
        return max(needs, Needs.ODD if words[-1] == "passwords" else Needs.RANDOM)
    for count in range(len(words) - 1, 0, -1):  # OPENAI_API_KEY_WORK
        if words[count] in _ABOUT:
            break
        if (needs := _by_ending(words[:count])) is not None and (
            needs == Needs.ANYTHING or words[count - 1] == "token"
        ):
            return Needs.ODD if name.isupper() and needs == Needs.ANYTHING else Needs.RANDOM_NO_UUID
    return None


def _by_ending(words: list[str]) -> Needs | None:
    joined, last, previous = "".join(words), words[-1], words[-2] if len(words) > 1 else ""
    if joined.endswith(_HARD) and not last.endswith("esenha"):  # resenha, desenha
        return Needs.ANYTHING
    if last in ("psk", "clave"):
        return Needs.ODD
    if last in ("pass", "pw"):
        owners = ("db", "database", "mysql", "pg", "redis", "smtp", "mail", "email", "admin", "root", "user", "auth")
        return Needs.ANYTHING if previous in owners else Needs.ODD
    if joined.endswith(_SESSIONS):
        return Needs.RANDOM_NO_UUID
    if joined.endswith(_SOFT):
        return None if previous in _PUBLIC_TOKENS else Needs.RANDOM
    if last == "key" and previous not in _PUBLIC_KEYS:
        return Needs.LONG_RANDOM
    return None
