"""The folders that memlab has worked in, and the names that their projects had: the content of projects.json."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from memlab.runtime import git
from memlab.runtime.fingerprint import Fingerprint
from memlab.store.files import digest

_MOST_CLONE_HOPS = 3


def local_name(prefix: str, folder: Path, generation: int = 0) -> str:
    """Name a project after its folder. Each later folder at the same path is another generation."""
    unique = f"{folder}\0{generation}" if generation else str(folder)
    return f"{prefix}::{folder.name}@{digest(unique, 8)}"


def remote_name(url: str) -> str | None:
    address = git.address(url)
    return f"git::{address}" if address else None


@dataclass(eq=False)
class Checkout:
    """A repository with all its worktrees, or a plain folder."""

    path: str
    is_repository: bool
    fingerprint: Fingerprint
    generation: int = 0
    name: str = ""  # its project when it was last seen
    moved_from: list[str] = field(default_factory=list)  # its local names at earlier paths
    left: str = ""  # the project that it was in before its remote was pointed at another one that had data
    protocol: str = ""  # of its remote
    port: str = ""
    is_saved: bool = False  # whether it is in the file, or only this process has seen it

    @property
    def folder_name(self) -> str:
        return local_name("workspace", Path(self.path), self.generation)

    @property
    def local_names(self) -> list[str]:
        """The names that no other checkout has, the present one first."""
        names = [self.folder_name, *self.moved_from]
        if self.is_repository:
            names.insert(0, local_name("repo", Path(self.path), self.generation))
        return names

    def is_in_place(self) -> bool:
        if self.is_repository:
            found = Fingerprint.of(git.Repository.at(Path(self.path)).git_dir, git=True)
        else:
            found = Fingerprint.of(Path(self.path))
        return any(found) and found.may_be(self.fingerprint)


class Checkouts:
    """Follows moves and renamed remotes. It changes only itself; `Projects` saves it."""

    def __init__(self, saved: dict[str, Any], has_data: Callable[[str], bool]) -> None:
        self.all = [
            Checkout(**{**one, "fingerprint": Fingerprint(*one["fingerprint"])}) for one in saved.get("checkouts", [])
        ]
        self.inherited = {name: list(earlier) for name, earlier in saved.get("inherited", {}).items()}
        self._has_data = has_data

    def to_json(self) -> dict[str, Any]:
        checkouts = [{**vars(one), "fingerprint": list(one.fingerprint), "is_saved": True} for one in self.all]
        return {"checkouts": checkouts, "inherited": self.inherited}

    def visit(self, folder: Path, repository: git.Repository | None, hops: int = _MOST_CLONE_HOPS) -> Checkout:
        """Return the checkout at this top folder, with the name that its project has now."""
        checkout = self.identify(folder, repository)
        name = checkout.local_names[0]
        url = repository.origin().url if repository else ""
        remote = remote_name(url)
        if remote:
            checkout.protocol, checkout.port = git.endpoint(url)
            name = self._name_with_port(checkout, remote)
        elif url:
            name = self._name_of_source(folder / git.local_path(url), hops) or name
        if checkout.name and checkout.name != name:
            self._rename(checkout, name)
        checkout.name = name
        return checkout

    def identify(self, folder: Path, repository: git.Repository | None) -> Checkout:
        """Find the checkout that is at this folder now, or add it."""
        is_repository = repository is not None
        fingerprint = Fingerprint.of(repository.git_dir, git=True) if repository else Fingerprint.of(folder)
        checkout = self.recognize(folder, fingerprint, is_repository)
        if checkout is None and repository:  # a plain folder may have become a repository
            checkout = self.recognize(folder, Fingerprint.of(folder), is_repository=False)
        if checkout is None:
            checkout = Checkout(str(folder), is_repository, fingerprint, self._free_generation(folder))
            if any(fingerprint):
                self.all.append(checkout)
        elif checkout.path != str(folder):
            self._move(checkout, folder)
        checkout.is_repository = is_repository
        if any(fingerprint):
            checkout.fingerprint = fingerprint
        return checkout

    def recognize(self, folder: Path, fingerprint: Fingerprint, is_repository: bool) -> Checkout | None:
        path, inode, initialized = str(folder), fingerprint.inode, fingerprint.initialized or None
        known = [
            one
            for one in reversed(self.all)
            if one.is_repository == is_repository
            and (one.path == path or one.fingerprint.inode == inode or one.fingerprint.initialized == initialized)
        ]
        for one in known:
            if one.path == path and fingerprint.may_be(one.fingerprint):
                return one
        for one in known:
            alike = fingerprint.is_same_folder(one.fingerprint) or fingerprint.is_copy_of(one.fingerprint)
            if alike and not one.is_in_place():
                return one
        return None

    def at(self, folder: Path) -> list[Checkout]:
        """List all that were last seen at this path, including those that another has replaced since."""
        path = str(folder)
        return [one for one in self.all if one.path == path]

    def former(self, names: Iterable[str]) -> list[str]:
        """List these names and all that they have inherited from, the most recent first."""
        found = list(dict.fromkeys(names))
        for name in found:
            found += [earlier for earlier in self.inherited.get(name, ()) if earlier not in found]
        return found

    def heirs(self, name: str) -> list[str]:
        return [heir for heir in self.inherited if heir != name and name in self.former([heir])]

    def present_name(self, name: str) -> str:
        """Return what a project is called today: its own name for as long as any checkout has it."""
        owner = self.owner(name)
        if owner:
            return owner.name
        heirs = self.heirs(name)
        if not heirs:
            return name
        in_use = (one for one in [name, *heirs] if self.is_in_use(one))
        return next(in_use, heirs[-1])

    def owner(self, name: str) -> Checkout | None:
        """Find the checkout that has or had this local name."""
        if name.startswith("git::"):
            return None
        folder = name.partition("::")[2].rpartition("@")[0]  # spares most of the hashing
        likely = (one for one in self.all if one.moved_from or one.path.endswith(folder))
        return next((one for one in likely if name in one.local_names), None)

    def is_in_use(self, name: str) -> bool:
        return any(one.name == name and one.is_in_place() for one in self.all)

    def _name_with_port(self, checkout: Checkout, name: str) -> str:
        """Tell apart two servers on one host. A name has no port otherwise, since ssh and https use different ones."""
        ports = {one.port for one in self.all if one.is_saved and (one.name, one.protocol) == (name, checkout.protocol)}
        if checkout.name == name or not ports or checkout.port in ports:
            return name
        return f"{name}@{checkout.port or checkout.protocol}"

    def _name_of_source(self, folder: Path, hops: int) -> str | None:
        """Name the project of the local repository that another was cloned from."""
        if not hops:
            return None
        source = git.Repository.at(folder)
        if not any(Fingerprint.of(source.git_dir)):
            return self.present_name(local_name("repo", source.top))
        return self.visit(source.top, source, hops - 1).name

    def _free_generation(self, folder: Path, mover: Checkout | None = None) -> int:
        def is_free(generation: int) -> bool:
            owners = {self.owner(local_name(prefix, folder, generation)) for prefix in ("repo", "workspace")}
            return owners <= {None, mover}

        return next(filter(is_free, count()))

    def _move(self, checkout: Checkout, folder: Path) -> None:
        checkout.moved_from = list(dict.fromkeys(checkout.local_names))
        checkout.generation = self._free_generation(folder, checkout)
        checkout.path = str(folder)

    def _rename(self, checkout: Checkout, new: str) -> None:
        """Let the new name inherit from the old, unless that would merge two projects that both have data.

        The old name never sees what is saved under the new one, so a fork's notes do not reach its upstream.
        """
        old = checkout.name
        checkout.left = ""
        if old in self.former([new]):
            return
        renamed_back = new in self.former([old]) and not self.is_in_use(new)
        if renamed_back or not (new in self.inherited or self._has_data(new)):
            self.inherited.setdefault(new, []).insert(0, old)
        elif old not in checkout.local_names:
            checkout.left = old
