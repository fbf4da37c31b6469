"""Names, seals and opens the objects of one project on the remote."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import orjson
import zstandard

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.sync.format import VERSION, Head, Pack, PackEntry
from memlab.sync.keys import SIGNATURE_LENGTH, Keys, is_signed
from memlab.sync.last_run import RemoteError
from memlab.sync.remote import Remote

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

_HEADS = "heads"
_HEAD = re.compile(rf"{_HEADS}/([0-9a-f]{{20}})/([0-9a-f]{{32}})/(\d{{10}}-[0-9a-f]{{16}})")
_MARKER = re.compile(rf"{_HEADS}/memlab-(\d{{1,9}})-([0-9a-f]+)")
_HEADER = re.compile(rb"memlab (\d{1,9})\n")
_LEVEL = 6
_LARGEST = 2**28  # bytes: a record keeps 32 MiB, and JSON may spell each byte as six


class BadObject(MemlabError):
    """One object cannot be used. Everything else goes on."""


class Listing(NamedTuple):
    """Holds the answer to the one request that each sync begins with."""

    markers: set[tuple[int, str]]  # each a format and a key's token
    heads: dict[str, dict[str, list[str]]]  # by project and machine, the latest first

    @classmethod
    def of(cls, remote: Remote) -> "Listing":
        listing = cls(set(), {})
        for name in sorted(remote.names(_HEADS), reverse=True):
            head, marker = _HEAD.fullmatch(name), _MARKER.fullmatch(name)
            if head:
                listing.heads.setdefault(head[1], {}).setdefault(head[2], []).append(head[3])
            elif marker:
                listing.markers.add((int(marker[1]), marker[2]))
        return listing

    def require_key(self, url: str, keys: Keys, key_file: object) -> None:
        if (VERSION, keys.team_token) in self.markers:
            return
        if not self.markers:
            message = tr(
                "{url} holds nothing of memlab's. If it was emptied on purpose, run `sync setup` again.", url=url
            )
            raise RemoteError("no_remote", message)
        if min(self.markers)[0] > VERSION:
            raise RemoteError("sync_too_new", tr("{url} was set up by a newer memlab. Upgrade this one.", url=url))
        message = tr(
            "{url} was set up with another key than {path}. Bring the key file from a machine that uses it.",
            url=url,
            path=key_file,
        )
        raise RemoteError("wrong_key", message)


def put_marker(remote: Remote, keys: Keys) -> None:
    """Note the format and the key in an object's name, where each listing shows them."""
    remote.put(f"{_HEADS}/memlab-{VERSION}-{keys.team_token}", keys.encrypt(b""))


def new_name(generation: int) -> str:
    return f"{generation:010}-{os.urandom(8).hex()}"


def generation_of(name: str) -> int:
    return int(name.partition("-")[0])


class Objects:
    def __init__(self, remote: Remote, keys: Keys, project: str) -> None:
        """`project` is the project's token."""
        self.remote = remote
        self.keys = keys
        self._project = project

    def head_path(self, machine: str, name: str = "") -> str:
        return f"{_HEADS}/{self._project}/{machine}/{name}"

    def pack_path(self, machine: str, name: str = "") -> str:
        return f"packs/{self._project}/{machine}/{name}"

    def put_head(self, machine: str, name: str, head: Head) -> None:
        """The signature covers the path, so that a head means nothing anywhere else."""
        path, content = self.head_path(machine, name), orjson.dumps(head)
        self.remote.put(path, self._seal(self.keys.sign(path.encode() + content) + content))

    def get_head(self, machine: str, name: str) -> Head:
        path = self.head_path(machine, name)
        signed = self._open(path, self._get(path))
        signature, content = signed[:SIGNATURE_LENGTH], signed[SIGNATURE_LENGTH:]
        head = _checked(Head, path, content)
        try:
            genuine = is_signed(head["member"], signature, path.encode() + content)
        except ValueError:
            genuine = False
        if not genuine or not self.keys.owns(head["member"], machine) or head["generation"] != generation_of(name):
            raise BadObject("bad_object", tr("{path} was not signed by the machine that it names.", path=path))
        return head

    def put_pack(self, machine: str, generation: int, pack: Pack, first: int, last: int) -> PackEntry:
        name, content = new_name(generation), orjson.dumps(pack)
        sealed = self._seal(content)
        self.remote.put(self.pack_path(machine, name), sealed)
        return {"name": name, "first": first, "last": last, "size": len(content), "sha256": _sha256(sealed)}

    def get_pack(self, machine: str, entry: PackEntry) -> Pack:
        path = self.pack_path(machine, entry["name"])
        sealed = self._get(path)
        if _sha256(sealed) != entry["sha256"]:
            raise _damaged(path)
        return _checked(Pack, path, self._open(path, sealed))

    def get_stray_pack(self, path: str) -> Pack:
        """Read a pack that no head names, and whose author is therefore unproven."""
        return _checked(Pack, path, self._open(path, self._get(path)))

    def first_readable(self, places: Iterable[tuple[str, PackEntry]]) -> Pack:
        """Read a pack from the first of its copies that is whole."""
        failures = []
        for machine, entry in places:
            try:
                return self.get_pack(machine, entry)
            except BadObject as failure:
                failures.append(failure)
        raise failures[0]

    def _get(self, path: str) -> bytes:
        sealed = self.remote.get(path)
        if sealed is None:
            raise BadObject("missing_object", tr("{path} is missing, or has not been copied here yet.", path=path))
        return sealed

    def _seal(self, content: bytes) -> bytes:
        return self.keys.encrypt(b"memlab %d\n" % VERSION + zstandard.compress(content, _LEVEL))

    def _open(self, path: str, sealed: bytes) -> bytes:
        try:
            plain = self.keys.decrypt(sealed)
            header = _HEADER.match(plain)
            if header and int(header[1]) > VERSION:
                message = tr("{path} was written by a newer memlab. Upgrade this one to read it.", path=path)
                raise BadObject("sync_too_new", message)
            if header and 0 <= zstandard.frame_content_size(plain[header.end() :]) <= _LARGEST:
                return zstandard.decompress(plain[header.end() :])
        except (ValueError, zstandard.ZstdError):
            raise _damaged(path) from None
        raise _damaged(path)


def _damaged(path: str) -> BadObject:
    return BadObject("bad_object", tr("{path} is cut, altered or only half copied.", path=path))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checked(kind: type[T], path: str, content: bytes) -> T:
    try:
        checked: T = _validator(kind).validate_json(content, strict=True)  # type: ignore[arg-type]
    except ValueError:  # its message would quote the content
        raise BadObject("bad_object", tr("{path} does not follow the format.", path=path)) from None
    return checked


@cache
def _validator(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # an idle sync does without

    return TypeAdapter(kind)
