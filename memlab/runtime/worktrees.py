"""Finds the repository of a worktree that is gone. A name alone is never enough: `api-old` need not be `api`."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memlab.runtime import git

# Tools keep worktrees as in `api.worktrees/x`, `.codex/worktrees/1f2e/api` and `conductor/workspaces/api/x`.
_WORKTREES = re.compile(r"[._-]?(?:work)?trees$|^workspaces$", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\W_]+")


def repositories_of(folder: Path, branches: Collection[str], known: Iterable[Path]) -> list[Path]:
    """List the repositories with the best claim to a missing folder, among the known ones and its neighbours.

    `branches` are those that were checked out in it, other than a trunk.
    """
    missing = [place for place in (folder, *folder.parents) if not os.path.exists(place)]  # noqa: PTH110
    if not missing:
        return []
    tops = dict.fromkeys([*known, *_neighbours(missing[-1])])
    repositories = [repository for repository in map(git.Repository.at, tops) if repository.exists()]
    registered = [one for one in repositories if not set(one.worktrees()).isdisjoint(missing)]
    on_branch = [one for one in repositories if any(_lent_branch(one, branch, missing) for branch in branches)]
    by_layout = [one for one in repositories if _is_kept_for(one, folder)]
    both = [one for one in on_branch if _is_named_after(one, missing) or one in by_layout]
    return [one.top for one in registered or both or on_branch or by_layout]


def _neighbours(top: Path) -> Iterator[Path]:
    """List the repositories beside a folder, and beside its parent if that is a folder of worktrees."""
    parents = [top.parent]
    if _WORKTREES.search(top.parent.name):
        parents.append(top.parent.parent)
    for parent in parents:
        with suppress(OSError):
            for other in parent.iterdir():
                if os.path.isdir(other / ".git"):  # noqa: PTH112
                    yield other


def _lent_branch(repository: git.Repository, branch: str, missing: list[Path]) -> bool:
    """Whether it knows the branch, and something else speaks for a worktree. Many repositories have a `fix`."""
    if not repository.knows_branch(branch):
        return False
    if repository.has_branch(branch) and not repository.has_checked_out(branch):
        return True
    subject = _words(branch.rpartition("/")[2])
    return _is_named_after(repository, missing) or any(subject in _words(place.name) for place in missing)


def _is_named_after(repository: git.Repository, missing: list[Path]) -> bool:
    return any(_words(repository.top.stem) in _words(place.name) for place in missing)


def _is_kept_for(repository: git.Repository, folder: Path) -> bool:
    """Whether the folder lies where a tool keeps the worktrees of a repository with this name."""
    name = repository.top.name.removesuffix(".git")
    for number, part in enumerate(folder.parts):
        if _WORKTREES.search(part) and name in (_WORKTREES.sub("", part), *folder.parts[number + 1 : number + 3]):
            return True
    return False


def _words(name: str) -> str:
    return f" {_SEPARATORS.sub(' ', name.lower()).strip()} "
