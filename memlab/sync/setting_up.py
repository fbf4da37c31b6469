"""Carries out `sync setup` and `sync invite`."""

import getpass
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime import git
from memlab.runtime.conversation import Conversation
from memlab.store.locks import TIMEOUT
from memlab.sync import run, waiting
from memlab.sync.keys import Keys
from memlab.sync.objects import Listing, put_marker
from memlab.sync.remote import Remote, folder_of, normal_url
from memlab.sync.replica import plain_name
from memlab.sync.setup import Link, Setup, lock
from memlab.types import CommandResult

_OPTION = re.compile(r"(?:^|\s+)--([a-z-]+)(?:=|\s+|$)")
_EVERYWHERE = "every project"


def set_up(conversation: Conversation, rest: str) -> CommandResult:
    home = conversation.home
    written, options = _arguments(rest)
    url = normal_url(written, _folder(conversation))
    key_file = _key_path(conversation, options["key-file"], url)
    old = Setup.read(home)
    author = plain_name(options.get("author") or (old.author if old else git.user_email()))
    named = bool(author)
    chosen = plain_name(options.get("machine") or (old.machine if old else ""))
    machine = chosen or socket.gethostname()
    author = author or _unique_name(machine)
    new_key = not key_file.exists()
    keys = Keys.generate(author) if new_key else Keys.read(key_file, author)
    joined = _connect(url, keys, key_file, new_key)

    everywhere = Link(_EVERYWHERE, keys.token(_EVERYWHERE), on=False)
    setup = Setup(url, str(key_file), keys.file_token, keys.member, author, chosen, everywhere)
    with lock(home).held(TIMEOUT):
        if old and (old.url, old.everywhere.token) == (url, everywhere.token):  # consent was for that remote alone
            setup.projects, setup.everywhere = old.projects, old.everywhere
        elif old:
            for replica in waiting.replicas(home, old, old.links):
                replica.ledger.forget_remote(old.member)
        setup.save(home)

    lines = [tr("Sync is set up with {url}, for {machine} ({author}).", url=url, machine=machine, author=author)]
    if new_key:
        lines.append(tr("A new key is in {path}. Keep a copy: without it the remote cannot be read.", path=key_file))
    if not joined:
        lines.append(tr("Carry the key file to your own machines. For another person, run `sync invite PATH`."))
    if not named:
        lines.append(
            tr(
                "git has no user.email here, so this machine counts as a person of its own. "
                "To have your machines count as one, set each up with the same --author NAME."
            )
        )
    if old and old.projects and not setup.projects:
        lines.append(tr("What was sent to {url} stays there, and forgetting no longer reaches it.", url=old.url))
    if not setup.projects:
        lines.append(tr("Nothing is sent until you run `sync on` in a project."))
    data = {"remote": url, "key_file": str(key_file), "new_key": new_key, "machine": machine, "author": author}
    return CommandResult("\n".join(lines), data)


def invite(conversation: Conversation, written: str) -> CommandResult:
    setup = Setup.require(conversation.home)
    path = _key_path(conversation, written.strip("\"'"), setup.url)
    if path.exists():
        raise MemlabError("exists", tr("{path} exists, and is left as it is. Name another file.", path=path))
    run.read_keys(setup).for_another_person().write(path)
    lines = [
        tr("Wrote a key file for one other person to {path}", path=path),
        tr("It reads all that is synced with {url}. Hand it over safely, and delete it here.", url=setup.url),
    ]
    return CommandResult("\n".join(lines), {"key_file": str(path)})


def _arguments(rest: str) -> tuple[str, dict[str, str]]:
    """A value runs up to the next option, since a path may hold spaces."""
    url, *pieces = (piece.strip().strip("\"'") for piece in _OPTION.split(rest))
    options = dict(zip(pieces[::2], pieces[1::2], strict=True))
    if not url and " " in options.get("key-file", ""):
        options["key-file"], url = options["key-file"].rsplit(None, 1)
    if not (url and all(options.values()) and {"key-file"} <= options.keys() <= {"key-file", "author", "machine"}):
        raise MemlabError("usage", tr("Usage: `sync setup URL --key-file PATH [--author NAME] [--machine NAME]`."))
    return url, options


def _folder(conversation: Conversation) -> Path:
    return conversation.workspace or Path.cwd()


def _key_path(conversation: Conversation, written: str, url: str) -> Path:
    path = (_folder(conversation) / Path(written).expanduser()).resolve()
    remote = folder_of(url)
    if remote and path.is_relative_to(remote):
        raise MemlabError("bad_key", tr("A key file must not lie in the remote's own folder, {path}.", path=remote))
    return path


def _unique_name(machine: str) -> str:
    """Two people may both be root@localhost, and must not pass for one."""
    user = "user"
    with suppress(OSError, KeyError):
        user = getpass.getuser()
    return plain_name(f"{user:.20}@{machine:.40}-{os.urandom(3).hex()}")


def _connect(url: str, keys: Keys, key_file: Path, new_key: bool) -> bool:
    """Check the remote and the key, or start an empty remote. Say whether it was in use."""
    folder = folder_of(url)
    if folder and folder.parent.is_dir():
        folder.mkdir(exist_ok=True)
    remote = Remote(url)
    listing = Listing.of(remote)
    if listing.markers and new_key:
        message = tr(
            "{url} is in use, and there is no key file {path}. Bring it from a machine that uses the remote.",
            url=url,
            path=key_file,
        )
        raise MemlabError("wrong_key", message)
    if listing.markers:
        listing.require_key(url, keys, key_file)
        return True
    if new_key:
        keys.write(key_file)
    put_marker(remote, keys)
    return False
