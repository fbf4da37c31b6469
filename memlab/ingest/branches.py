"""Notes which git branch each prompt was on. The store's value `branches` lists the prompts at which it changed."""

import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memlab.ingest.clean import clean
from memlab.runtime.conversation import Conversation
from memlab.store.changes import SetMeta
from memlab.store.files import read_file
from memlab.store.records import Records
from memlab.types import Event

_KEY = "branches"
_ERASED = "~"  # and then the name's checksum. No branch's name can hold this character
_USUAL_TRUNKS = ("main", "master", "trunk", "develop", "dev")
_HEAD = re.compile(r"ref: refs/(?:heads|remotes/origin)/(\S+)")


def branch_key(name: str) -> int:
    """Return the checksum under which the index knows a branch."""
    if is_erased(name):
        return int(name[1:])
    return zlib.crc32(name.encode())


def is_erased(name: str) -> bool:
    return name.startswith(_ERASED)


def noted_branches(store: Records) -> list[tuple[int, str]]:
    return [(since, name) for since, name in store.meta(_KEY) or ()]


def stored_names(store: Records) -> list[str]:
    return [name for _, name in noted_branches(store) if not is_erased(name)]


def branch_at(noted: Iterable[tuple[int, str]], seq: int) -> str | None:
    names = [name for since, name in noted if since <= seq]
    return names[-1] if names else None


def note_logged(conversation: Conversation, events: Iterable[Event]) -> None:
    """Note the branches that a host's log gives for these stored events."""
    latest = None
    for event in events:
        if event.kind == "user" and not event.agent and event.branch not in (None, "", "HEAD", latest):
            latest = event.branch
            _note(conversation, event.id, str(latest))


def note_checked_out(conversation: Conversation, event_id: str) -> None:
    name = checked_out(conversation.workspace)
    if name and not conversation.store.recalls.tried(event_id):  # some hosts repeat the prompt at every step
        _note(conversation, event_id, name)


def _note(conversation: Conversation, event_id: str, name: str) -> None:
    """Note the branch of a stored prompt, unless the prompt before was on it too."""
    noted = noted_branches(conversation.store)
    prompt = conversation.store.by_event(event_id)
    if prompt is None or any(since == prompt.seq for since, _ in noted):
        return
    before = branch_at(noted, prompt.seq)
    if before is None or branch_key(before) != branch_key(name):
        changes = sorted([*noted, (prompt.seq, clean(conversation, name).text)])
        conversation.writer.submit(SetMeta({_KEY: changes}))


def erase_names(store: Records) -> None:
    """Keep only checksums, since a branch is often named after the very thing that is being erased."""
    noted = noted_branches(store)
    if noted:
        store.apply([SetMeta({_KEY: [(since, f"{_ERASED}{branch_key(name)}") for since, name in noted]})])


def checked_out(workspace: Path | None) -> str | None:
    """Read the workspace's branch. None outside a repository, and with a detached HEAD."""
    git = _git_folder(workspace)
    return _named_in(git / "HEAD") if git else None


def is_trunk(workspace: Path | None, name: str) -> bool:
    """Tell whether all sorts of work happen on this branch, so that it says nothing about the subject."""
    if name in _USUAL_TRUNKS:
        return True
    git = _git_folder(workspace)
    if git is None:
        return False
    return name == _named_in(git / _text(git / "commondir") / "refs/remotes/origin/HEAD")


def _git_folder(workspace: Path | None) -> Path | None:
    """Find the folder that holds the workspace's HEAD. A linked worktree's .git is a file that points to it."""
    if workspace is None:
        return None
    for folder in (workspace, *workspace.parents):
        git = folder / ".git"
        with suppress(OSError):
            if git.is_dir():
                return git
            if git.is_file():
                return folder / _text(git).removeprefix("gitdir:").strip()
    return None


def _named_in(path: Path) -> str | None:
    found = _HEAD.match(_text(path))
    if found is None or found[1] in ("HEAD", ".invalid"):  # the reftable format leaves the second there
        return None
    return found[1]


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():  # a repository may hold a link to a device
            return read_file(path).decode(errors="replace").strip()
    return ""
