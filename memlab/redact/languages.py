"""Credentials' names that are not ASCII. Those that are, such as `Kennwort`, are read like the English ones."""

from collections.abc import Iterator
from functools import cache

from .names import Needs
from .view import View

_PASSWORDS = """
    密码,密碼,口令,パスワード,暗証番号,비밀번호,пароль,паролем,contraseña,hasło,lösenord,şifre,parolă,jelszó,mật khẩu,
    κωδικός πρόσβασης,كلمة المرور,كلمة السر,סיסמה,पासवर्ड,รหัสผ่าน
"""
_NAMES = {
    Needs.ANYTHING: _PASSWORDS + ",密钥,密鑰,密匙,秘钥,私钥,金鑰,授权码,秘密鍵,APIキー,API 키",
    Needs.ODD: "비번,シークレット",
    Needs.RANDOM: "令牌,凭据,トークン,토큰,токен",
    Needs.LONG_RANDOM: "キー,ключ,clé,schlüssel",
}


def is_foreign_password(text: str) -> bool:
    """Whether `text` holds a word for password."""
    return not text.isascii() and any(name.strip() in text.lower() for name in _PASSWORDS.split(","))


def foreign_names(view: View) -> Iterator[tuple[int, int, str, Needs]]:
    text, letters = view.text, view.foreign.lower()
    for letter, names in _by_letter().items():
        if letter in letters:
            for name, needs in names:
                end = 0
                while (start := text.find(name, end)) >= 0:
                    end = start + len(name)
                    if not text[end : end + 1].islower() or not has_case(name):
                        yield start, end, name, needs


def has_case(name: str) -> bool:
    """Scripts without case also tend to do without blanks, so a value may follow the name at once."""
    return name[-1].lower() != name[-1].upper()


@cache
def _by_letter() -> dict[str, list[tuple[str, Needs]]]:
    """Each spelling under one of its letters: a text is searched only for names that it can hold."""
    index: dict[str, list[tuple[str, Needs]]] = {}
    for needs, names in _NAMES.items():
        for name in map(str.strip, names.split(",")):
            letter = next(letter for letter in name if not letter.isascii())
            index.setdefault(letter, []).extend((form, needs) for form in {name, name.capitalize(), name.upper()})
    return index
