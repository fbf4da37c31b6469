"""Decides what a name says about its value."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache

from memlab.redact.view import compiled, non_ascii


class Needs(IntEnum):
    """What a value must look like to be masked, from the least evidence to the most."""

    ANYTHING = 0  # password: all but code and placeholders
    ODD = 1  # pass: no plain word
    RANDOM = 2  # token
    RANDOM_NO_UUID = 3  # session_id: hosts name conversations by UUID
    LONG_RANDOM = 4  # stripe_key
    LONG_RANDOM_NO_HASH = 5  # key


Name = tuple[int, int, str, Needs]  # where it starts and ends in a text, its spelling and its needs


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FOREIGN_PASSWORDS = (
    *("passwort", "kennwort", "wachtwoord", "passord", "adgangskode", "motdepasse", "contrasena", "katasandi"),
    *("heslo", "haslo", "salasana", "senha", "losenord", "sifre"),
)
PASSWORDS = ("password", "passwd", "passphrase", "passcode", *FOREIGN_PASSWORDS)
_ALWAYS_SECRET = (
    *PASSWORDS,
    *("pwd", "rootpw", "bindpw", "authtok", "hmackey"),
    *("secret", "cookie", "requirepass", "masterauth", "sshpass", "storepass", "keypass", "pgpass"),
    *("apikey", "secretkey", "accesskey", "privatekey", "privkey", "appkey", "accountkey", "masterkey"),
    *("signingkey", "encryptionkey", "authkey", "licensekey", "subscriptionkey", "presharedkey"),
)
_SECRET_IF_RANDOM = ("token", "auth", "authorization", "credential", "creds", "jwt", "bearer", "salt")
_SESSIONS = ("session", "sessionid", "sessid", "sessionkey")
# These hold the name of a Kubernetes secret.
_REFERENCES = ("pullsecret", "existingsecret", "tlssecret", "externalsecret", "sealedsecret", "certsecret")
# Before `pass` or `pw`, these leave no doubt that a password is meant.
_ACCOUNTS = word_set("""
    db database mysql mariadb pg postgres mongo redis rabbitmq mqtt smtp imap ftp sftp ssh ldap proxy vpn wifi mail
    email admin root user login auth default
""")
# After these a name still means the secret itself.
_VARIANTS = word_set("""
    value val str string base b hex data raw plain text prod production dev staging test old new confirm confirmation
    header
""")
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

# Names that are not ASCII. Those that are, such as `Kennwort`, are read like the English ones.
_NON_ASCII_PASSWORDS = """
    密码,密碼,口令,パスワード,暗証番号,비밀번호,пароль,паролем,contraseña,hasło,lösenord,şifre,parolă,jelszó,mật khẩu,
    κωδικός πρόσβασης,كلمة المرور,كلمة السر,סיסמה,पासवर्ड,รหัสผ่าน
"""
_NON_ASCII_NAMES = {
    Needs.ANYTHING: _NON_ASCII_PASSWORDS + ",密钥,密鑰,密匙,秘钥,私钥,金鑰,授权码,秘密鍵,APIキー,API 키",
    Needs.ODD: "비번,シークレット,пароля,паролю,hasłem,şifrem,şifresi",
    Needs.RANDOM: "令牌,凭据,トークン,토큰,токен",
    Needs.LONG_RANDOM: "キー,ключ,clé,schlüssel",
}


def words_of(name: str) -> list[str]:
    """Split snake_case, kebab-case and camelCase into lower-case words."""
    return [word.lower() for word in compiled("[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]


@lru_cache(maxsize=4096)
def needs_of(name: str) -> Needs | None:
    """Return None for a name that promises no secret, such as `author`, `max_tokens` or `password_file`."""
    words = words_of(name)
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words or "public" in words[-3:-1]:
        return None
    needs = _by_ending(words)
    if needs is None:
        return _as_plural(words) or _by_inner_word(name, words)
    if words[0] in _QUESTIONS:
        return max(needs, Needs.RANDOM)
    return needs


def needs_of_title(title: str) -> Needs | None:
    """Judge a name that may be a path, a selector or a few words."""
    if title.count(" ") > 3:
        return None
    if has_non_ascii_password(title):
        return Needs.ANYTHING
    if title.lower() in ("key", "keys"):
        return Needs.LONG_RANDOM_NO_HASH
    return needs_of(title)


def _as_plural(words: list[str]) -> Needs | None:
    if words[-1] == "passwords":
        return Needs.ODD
    needs = _by_ending([*words[:-1], words[-1].removesuffix("s")])
    if needs is None:
        return None
    return max(needs, Needs.RANDOM)


def _by_inner_word(name: str, words: list[str]) -> Needs | None:
    """Judge a name such as `OPENAI_API_KEY_WORK`."""
    for count in range(len(words) - 1, 0, -1):
        if words[count] in _ABOUT:
            break
        needs = _by_ending(words[:count])
        if needs == Needs.ANYTHING and name.isupper():
            return Needs.ODD
        if needs == Needs.ANYTHING or (needs is not None and words[count - 1] == "token"):
            return Needs.RANDOM_NO_UUID
    return None


def _by_ending(words: list[str]) -> Needs | None:
    joined = "".join(words)
    previous, last = ["", *words][-2:]
    if joined.endswith(_REFERENCES):
        return Needs.LONG_RANDOM_NO_HASH
    if joined.endswith(_ALWAYS_SECRET) and not last.endswith("esenha"):  # Portuguese resenha, desenha
        return Needs.ANYTHING
    if last in ("pass", "pw") and previous in _ACCOUNTS:
        return Needs.ANYTHING
    if last in ("pass", "pw", "psk", "clave"):
        return Needs.ODD
    if joined.endswith(_SESSIONS):
        return Needs.RANDOM_NO_UUID
    if joined.endswith(_SECRET_IF_RANDOM) and previous not in _PUBLIC_TOKENS:
        return Needs.RANDOM
    if last == "key" and previous not in _PUBLIC_KEYS:
        return Needs.LONG_RANDOM
    return None


def has_non_ascii_password(text: str) -> bool:
    """Whether the text holds a word for password in another script."""
    return not text.isascii() and any(name.strip() in text.lower() for name in _NON_ASCII_PASSWORDS.split(","))


def non_ascii_names(text: str) -> Iterator[Name]:
    if text.isascii():
        return
    letters = non_ascii(text).lower()
    for letter, names in _names_by_letter().items():
        if letter not in letters:
            continue
        for name, needs in names:
            start = text.find(name)
            while start >= 0:
                end = start + len(name)
                if not text[end : end + 1].islower() or not has_case(name):
                    yield start, end, name, needs
                start = text.find(name, end)


def has_case(name: str) -> bool:
    """Whether its script has capitals. Those without tend to do without blanks, so a value may follow at once."""
    return name[-1].lower() != name[-1].upper()


@cache
def _names_by_letter() -> dict[str, list[tuple[str, Needs]]]:
    """File each spelling under one of its letters, so that a text is searched only for names that it can hold."""
    index: dict[str, list[tuple[str, Needs]]] = {}
    for needs, names in _NON_ASCII_NAMES.items():
        for name in map(str.strip, names.split(",")):
            letter = next(letter for letter in name if not letter.isascii())
            index.setdefault(letter, []).extend((form, needs) for form in {name, name.capitalize(), name.upper()})
    return index
