"""Says which project a folder belongs to, and which names that project has had."""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import Deferred
from memlab.runtime import git, worktrees
from memlab.runtime.checkouts import Checkout, Checkouts, local_name, remote_name
from memlab.runtime.fingerprint import Fingerprint
from memlab.runtime.manifest import read_manifest
from memlab.runtime.settings import Settings
from memlab.store.files import read_file, replace_file, stat
from memlab.store.locks import Lock

COPIES = ("projects.json", "projects.copy.json")  # two, because a project that is off may be known by this file alone
_LOCK_TIMEOUT = 0.25  # seconds; a hook may be waiting


class Project(NamedTuple):
    name: str
    why: Deferred | str
    former: tuple[str, ...] = ()  # its earlier names, the most recent first. Their notes and settings hold here
    folder: str = ""  # the name of its top folder, which no change of remote alters
    around: tuple[str, ...] = ()  # other projects whose "off" covers this one, such as the folders above it
    replaced: tuple[str, ...] = ()  # the folders that were at its path before. Only their "off" holds here
    left: str = ""  # the project that this folder was in until its remote was pointed at this one
    workspace: Path | None = None  # where it was found
    top: Path | None = None  # the repository's main folder, also for a linked worktree; else the workspace

    @property
    def own_names(self) -> list[str]:
        """The names that `project on` switches on."""
        return list(dict.fromkeys(filter(None, [self.name, self.folder, *self.former, *self.replaced])))

    @property
    def names(self) -> list[str]:
        """A project is off if it was switched off under any of these."""
        return list(dict.fromkeys([*self.own_names, *self.around]))

    @property
    def scopes(self) -> list[str]:
        return list(map(scope_of, self.names))


def scope_of(name: str) -> str:
    """Return the name under which a project's pauses are kept."""
    return f"project {name}"


def normal_name(written: str) -> str:
    """Turn a remote's address, as a user may spell it, into its project's name. Leave other names as they are."""
    if written.startswith(("repo::", "workspace::", "file::")):
        return written
    address = written.removeprefix("git::")
    if address.startswith("["):  # an IPv6 host, whose colons separate nothing
        address = f"https://{address}"
    if not written.startswith("git::") and not re.match(r"\w+://|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)+[:/]", written):
        return written
    return remote_name(address) or remote_name(f"https://{address}") or written


class Projects:
    """Finds the project of a folder, for one home. Only `keep` writes."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._mutex = threading.RLock()
        self._checkouts: Checkouts | None = None
        self._stamp: object = None
        self._renamed: set[Path] = set()  # workspaces whose move or new remote may not be in the file yet
        self._found_empty: set[str] = set()
        self._kept: set[Project] = set()

    def find(self, workspace: Path, settings: Settings, saved: str | None = None) -> Project:
        """`settings` are the global ones. `saved` is the project that the conversation was in so far."""
        with self._mutex:
            checkouts = self._current()
            root, repository = _locate(workspace)
            checkout = _visit(checkouts, workspace, repository)
            if checkout.moved_from or checkout.name in checkouts.inherited:
                self._renamed.add(workspace)
            places = [workspace, *workspace.parents]
            if repository:
                places += [repository.top, *repository.top.parents]
            found = _of_checkout(checkouts, checkout, repository)
            other = _from_setting(places, settings.folders)
            if other is None and settings.repo_files and root and os.path.isdir(workspace):  # noqa: PTH112
                other = _from_repository_file(root)
            if other is None and not os.path.isdir(workspace):  # noqa: PTH112
                other = _from_missing_folder(checkouts, workspace, saved)
            if other is None and saved:
                other = _from_conversation(checkouts, found, workspace, saved)
            around = [*found.around, *_around(checkouts, places, checkout)]
            if other:
                found = self.named(other.name)._replace(why=other.why)
                around += found.around
            replaced = [one.folder_name for one in checkouts.at(Path(checkout.path)) if one is not checkout]
            return found._replace(
                folder=checkout.folder_name,
                around=tuple(around),
                replaced=tuple(replaced),
                workspace=workspace,
                top=Path(checkout.path),
            )

    def named(self, name: str) -> Project:
        """Return the project with this name, where there is no folder to go by."""
        with self._mutex:
            checkouts = self._current()
            owner = checkouts.owner(name)
            former = checkouts.former([name, *owner.local_names] if owner else [name])[1:]
            return Project(name, "", tuple(former), around=tuple(checkouts.heirs(name)))

    def is_in_use(self, name: str) -> bool:
        """Say whether a known folder is still in the project of this name, as a fork's upstream may be."""
        with self._mutex:
            return self._current().is_in_use(name)

    def is_only_a_missing_folder(self, project: Project) -> bool:
        """Say whether the project was made up for a folder that memlab has never seen."""
        if project.name != project.folder or os.path.isdir(project.workspace or ""):  # noqa: PTH112
            return False
        with self._mutex:
            return self._current().owner(project.name) is None

    def of_removed_worktree(
        self, folder: Path, branches: Collection[str], repository: str | None, settings: Settings
    ) -> str | None:
        """Name the project of a missing folder, if only one has a claim to it.

        `repository` is the remote's address or the main folder, where the host's log gives one.
        """
        with self._mutex:
            checkouts = self._current()
            remote = remote_name(repository or "")
            if remote:
                return checkouts.present_name(remote)
            named = self.find(Path(repository), settings) if repository and Path(repository).is_absolute() else None
            if named and not self.is_only_a_missing_folder(named):
                return named.name
            known = [Path(one.path) for one in checkouts.all if one.is_repository]
            names = {self.find(top, settings).name for top in worktrees.repositories_of(folder, branches, known)}
        return names.pop() if len(names) == 1 else None

    def keep(self, project: Project | None, add: bool = True) -> None:
        """Note the project's folder, so that it is known after a move or a new remote.

        Call it after every write for the project. A repeated call costs one `stat`, and the next call makes up for one
        that fails. Without `add`, only a folder that is known already is brought up to date.
        """
        if project is None or project.workspace is None:
            return
        with self._mutex, suppress(OSError, MemlabError):
            checkouts = self._current()
            if project in self._kept:
                return
            repository = _locate(project.workspace)[1]
            checkout = _visit(checkouts, project.workspace, repository)
            if not (add or checkout.is_saved) or not self._home.is_dir():
                return
            if self._content(checkouts) != self._read():  # a process's first lock costs it 20 ms of imports
                with Lock(self._home / "projects.lock").held(_LOCK_TIMEOUT):
                    saved = self._read()
                    checkouts = self._load(saved)
                    _visit(checkouts, project.workspace, repository)
                    if self._content(checkouts) != saved:
                        self._write(self._content(checkouts))
                self._current()
            self._kept.add(project)

    def damaged_copies(self) -> list[Path]:
        """List the copies of the file that are unreadable, or missing beside the other."""
        paths = [self._home / name for name in COPIES]
        if not any(map(stat, paths)):
            return []
        return [path for path in paths if self._read_copy(path) is None]

    def restore_copies(self) -> bool:
        """Write both copies again. Say whether either could be read."""
        with self._mutex, Lock(self._home / "projects.lock").held():
            saved = self._read()
            self._write(self._content(self._load(saved)))
        return saved is not None

    def _current(self) -> Checkouts:
        """Return what the file says, together with the renames that this process has seen."""
        stamp = None
        with suppress(OSError):
            status = (self._home / COPIES[0]).stat()
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
        if self._checkouts is None or stamp != self._stamp:
            self._checkouts, self._stamp = self._load(self._read()), stamp
            self._kept.clear()
            for workspace in self._renamed:
                _visit(self._checkouts, workspace, _locate(workspace)[1])
        return self._checkouts

    def _read(self) -> dict[str, Any] | None:
        copies = (self._read_copy(self._home / name) for name in COPIES)
        return next(filter(None, copies), None)

    def _read_copy(self, path: Path) -> dict[str, Any] | None:
        try:
            content = json.loads(read_file(path))
            return {"home": content["home"], **Checkouts(content, self._has_data).to_json()}
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return None

    def _content(self, checkouts: Checkouts) -> dict[str, Any]:
        return {"home": Fingerprint.of(self._home).born, **checkouts.to_json()}

    def _write(self, content: dict[str, Any]) -> None:
        for name in reversed(COPIES):
            replace_file(self._home / name, json.dumps(content) + "\n")

    def _load(self, saved: dict[str, Any] | None) -> Checkouts:
        checkouts = Checkouts(saved or {}, self._has_data)
        if saved is None:
            self._learn_from_conversations(checkouts)
        elif saved["home"] != Fingerprint.of(self._home).born:
            # The data folder was restored or copied to another machine, and probably the projects with it.
            for checkout in checkouts.all:
                if not checkout.is_in_place():
                    checkout.fingerprint = Fingerprint()
        return checkouts

    def _learn_from_conversations(self, checkouts: Checkouts) -> None:
        """Fill in the checkouts of a home that has no projects.json, such as one that 0.1.0 wrote."""
        manifests = sorted(self._manifests(), key=lambda manifest: -manifest.get("created", 0))
        home_since = Fingerprint.of(self._home).since
        seen = set()
        for manifest in manifests:
            workspace, name = Path(manifest["workspace"]), manifest["project"]
            if workspace in seen or not name.startswith(("git::", "repo::", "workspace::")):
                continue
            seen.add(workspace)
            repository = _locate(workspace)[1]
            checkout = checkouts.identify(repository.top if repository else workspace, repository)
            if checkout.name:
                continue
            created = manifest.get("created", 0)
            if checkout.fingerprint.since <= created:
                checkout.name = name
            elif repository and home_since <= created and name == checkout.local_names[0]:
                checkout.name = name
                checkout.fingerprint = Fingerprint(born=1, initialized=1)  # an earlier repository, which matches none
            else:
                _visit(checkouts, workspace, repository)

    def _manifests(self) -> list[dict[str, Any]]:
        manifests = map(read_manifest, self._home.glob("sessions/*"))
        return [manifest for manifest in manifests if manifest.get("workspace") and manifest.get("project")]

    def _has_data(self, name: str) -> bool:
        """Say whether a project had conversations or notes when this process first found a folder renamed to it."""
        if name in self._found_empty:
            return False
        if any(manifest["project"] == name for manifest in self._manifests()) or self._has_notes(name):
            return True
        self._found_empty.add(name)
        return False

    def _has_notes(self, name: str) -> bool:
        path = self._home / "notes/notes.db"
        if not path.is_file():
            return False
        mode = "mode=ro" if stat(f"{path}-wal") else "immutable=1"  # neither leaves a file behind
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
                return bool(db.execute("SELECT 1 FROM notes WHERE place = ?", (f"project {name}",)).fetchone())
        except sqlite3.Error:
            return True  # in doubt, nothing is merged


def _locate(workspace: Path) -> tuple[Path | None, git.Repository | None]:
    root = git.find_root(workspace)
    if root is None:
        return None, None
    return root, git.Repository.at(root)


def _visit(checkouts: Checkouts, workspace: Path, repository: git.Repository | None) -> Checkout:
    return checkouts.visit(repository.top if repository else workspace, repository)


def _of_checkout(checkouts: Checkouts, checkout: Checkout, repository: git.Repository | None) -> Project:
    names = [checkout.name, *checkout.local_names]
    around = checkouts.heirs(checkout.name)  # a clone that still has the old address is off with the renamed one
    if repository is None:
        why = Deferred("{folder} is in no repository", folder=checkout.path)
    else:
        origin = repository.origin()
        why = _reason(checkout.path, origin.url)
        if remote_name(origin.written) != remote_name(origin.url):  # a new `insteadOf` renames every clone at once
            names += filter(None, [remote_name(origin.written)])
        around += filter(None, [remote_name(origin.url)])  # in case another port is the same server after all
        # Nothing is written while a project is off, so a clone that was never used has only this to tell of it.
        source = remote_name(repository.cloned_from())
        if source and not checkout.is_saved:
            around.append(source)
    former = checkouts.former(names)[1:]
    if checkout.left:
        why = Deferred(
            "{reason}. Until that changed, this folder was in {left}, which keeps its own notes, rules and "
            "conversations. The setting `folders` takes the folder back there",
            reason=why,
            left=checkout.left,
        )
    return Project(checkout.name, why, tuple(former), around=tuple(around), left=checkout.left)


def _reason(folder: str, url: str) -> Deferred:
    if not url:
        return Deferred("the repository {folder} has no remote origin", folder=folder)
    if remote_name(url):
        return Deferred("the remote origin of {folder}", folder=folder)
    return Deferred("{folder} is a clone of {source}", folder=folder, source=Path(folder, git.local_path(url)))


def _from_setting(places: list[Path], folders: Mapping[str, object]) -> Project | None:
    chosen = {}
    for written, name in folders.items():
        with suppress(OSError, RuntimeError, ValueError):  # no such path can exist here, so no workspace is in it
            chosen[Path(written).expanduser().resolve()] = name
    for place in places:
        if place in chosen:
            return Project(str(chosen[place]), Deferred("your setting `folders` names it for {folder}", folder=place))
    return None


def _from_repository_file(root: Path) -> Project | None:
    import tomllib

    path = root / ".memlab.toml"
    try:
        name = tomllib.loads(git.read_text(path)).get("bank")
    except (tomllib.TOMLDecodeError, RecursionError):
        return None
    if not isinstance(name, str) or not name.strip():
        return None
    # The prefix keeps a repository from naming a project that it was not given.
    return Project(f"file::{' '.join(name.split())[:100]}", Deferred("{file} names it", file=path))


def _from_missing_folder(checkouts: Checkouts, workspace: Path, saved: str | None) -> Project | None:
    """Find the project of a folder that was moved or deleted, as an old transcript may name one."""
    names = [local_name("workspace", workspace), *(local_name("repo", one) for one in (workspace, *workspace.parents))]
    name = saved or next(filter(checkouts.owner, names), None)
    if name is None:
        return None
    return Project(checkouts.present_name(name), Deferred("{folder} belonged to it, and is gone", folder=workspace))


def _from_conversation(checkouts: Checkouts, found: Project, workspace: Path, saved: str) -> Project | None:
    """Keep a conversation in its project when its folder holds another project now."""
    if saved == found.name or saved in found.former:
        return None
    owner = checkouts.owner(saved)
    # A plain folder that is still here goes along when a repository is made around it.
    absorbed = owner is None or (not owner.is_repository and owner.path == str(workspace) and owner.is_in_place())
    if saved.startswith("git::") or not absorbed:
        why = Deferred("{folder} belonged to it when this conversation began", folder=workspace)
        return Project(checkouts.present_name(saved), why)
    return None


def _around(checkouts: Checkouts, places: list[Path], checkout: Checkout) -> list[str]:
    """Name the folders that a workspace lies in, short of the user's home, by their present and earlier paths."""
    home = git.user_home()
    names = []
    for place in dict.fromkeys(places):
        if home.is_relative_to(place) or str(place) == checkout.path:
            continue
        names.append(local_name("workspace", place))
        names += [one.folder_name for one in checkouts.at(place)]
        known = checkouts.recognize(place, Fingerprint.of(place), is_repository=False)
        if known is None and os.path.isdir(place / ".git"):  # noqa: PTH112
            known = checkouts.recognize(place, Fingerprint.of(place / ".git", git=True), is_repository=True)
        if known:
            names += known.local_names
    return names
