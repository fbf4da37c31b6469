"""The key file, and what is derived from it: encryption, the names on the remote, and a person's signature.

The file is an age identity file. Its first key is the team's and encrypts everything. Its last key is one person's.
"""

import hashlib
import hmac
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyrage
from pyrage.x25519 import Identity

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.store.files import make_private

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

SIGNATURE_LENGTH = 64
_LONGEST_FILE = 2**16
_FILE = """\
# memlab's sync key. Keep a copy: without it the remote cannot be read.
# Carry this file to your own machines. For another person, make one with `memlab sync invite PATH`.
# The team's key:
{team}
# Your own key:
{own}
"""


class Keys:
    def __init__(self, team: Identity, own: Identity, author: str) -> None:
        self._team = team
        self._own = own
        self._author = author

    @classmethod
    def generate(cls, author: str) -> "Keys":
        return cls(Identity.generate(), Identity.generate(), author)

    @classmethod
    def read(cls, path: Path, author: str) -> "Keys":
        if not path.is_file():
            raise MemlabError("no_key", tr("There is no key file {path}.", path=path))
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = [line.strip() for line in file.read(_LONGEST_FILE).splitlines()]
        try:
            found = [Identity.from_str(line) for line in lines if line and not line.startswith("#")]
            return cls(found[0], found[-1], author)
        except (pyrage.IdentityError, IndexError):
            message = tr("{path} is not a key file. Its keys must begin with AGE-SECRET-KEY-.", path=path)
            raise MemlabError("bad_key", message) from None

    def for_another_person(self) -> "Keys":
        return Keys(self._team, Identity.generate(), "")

    def write(self, path: Path) -> None:
        """Make a key file that only its owner can read. An existing file is never replaced."""
        make_private(path.parent)
        path.touch(mode=0o600, exist_ok=False)
        with path.open("w", encoding="utf-8") as file:
            file.write(_FILE.format(team=self._team, own=self._own))
            file.flush()
            os.fsync(file.fileno())

    def token(self, name: str) -> str:
        """Return what stands for a name on the remote. Only the team can compute it."""
        return _derive(self._team, name).hex()[:20]

    @property
    def team_token(self) -> str:
        return self.token("key")

    @property
    def file_token(self) -> str:
        """Changes with either key of the file."""
        return self.token(f"file {self._own}")

    def encrypt(self, content: bytes) -> bytes:
        encrypted: bytes = pyrage.encrypt(content, [self._team.to_public()])
        return encrypted

    def decrypt(self, encrypted: bytes) -> bytes:
        """Raise a ValueError for what is cut, altered, or encrypted with another key."""
        try:
            content: bytes = pyrage.decrypt(encrypted, [self._team])
        except (pyrage.DecryptError, OSError) as error:
            raise ValueError from error
        return content

    @property
    def member(self) -> str:
        """The public key of the person. People who were handed one and the same file differ by their names."""
        return self._signer.public_key().public_bytes_raw().hex()

    def sign(self, content: bytes) -> bytes:
        return self._signer.sign(content)

    def new_machine(self) -> str:
        return self._machine(os.urandom(6).hex(), self.member)

    def owns(self, member: str, machine: str) -> bool:
        """Say whether a machine's id was made for this person, so that nobody can write as another's machine."""
        return machine == self._machine(machine[:12], member)

    def _machine(self, noise: str, member: str) -> str:
        return noise + self.token(f"machine {noise} of {member}")

    @cached_property
    def _signer(self) -> "Ed25519PrivateKey":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey  # an idle sync does without

        return Ed25519PrivateKey.from_private_bytes(_derive(self._own, f"signature of {self._author.casefold()}"))


def is_signed(member: str, signature: bytes, content: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(member)).verify(signature, content)
    except InvalidSignature:
        return False
    return True


def _derive(key: Identity, purpose: str) -> bytes:
    return hmac.digest(str(key).encode(), f"memlab {purpose}".encode(errors="surrogatepass"), hashlib.sha256)
