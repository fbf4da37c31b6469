"""Reads a repository's files, as git-config(1) and gitrepository-layout(5) describe them. Git is never run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

_MOST_BYTES = 2**20
_MOST_NESTED_INCLUDES = 10  # as in git, where it ends a circle

_STATEMENT = re.compile(
    r"""\[ [ \t]* (?P<section>[\w.-]+) (?:[ \t]+ "(?P<subsection>(?:[^"\\\n]|\\.)*)")? [ \t]* \]
      | (?P<key>[\w-]+) [ \t]* = (?P<value>(?: "(?:[^"\\\n]|\\[\s\S])*" | \\[\s\S] | [^"\\#;\n] )*)
      | [#;].* | [\w-]+""",
    re.VERBOSE,
)
_QUOTING = re.compile(r'\\([\s\S])|"')
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "\n": ""}
_WILDCARD = re.compile(r"(?<![^/])\*\*(?:/|$)|\[[!^]?\]?[^\]]*\]|\\?.")

_URL = re.compile(r"(?!file:)(?:\w[\w+.-]*://(?:.*@)?([^/@]+?)(?::\d*)?/|(?:[^/]*@)?([^/\\:@]{2,}):(?!//))([^?#]+)")
# Where a service's ssh and https addresses differ by more than their scheme.
_SPELLINGS = [
    (re.compile(r"^(?:www|ssh|altssh)\."), ""),
    (re.compile(r"^(dev\.azure\.com)/v3/"), r"\1/"),
    (re.compile(r"^(dev\.azure\.com/.*)/_git/"), r"\1/"),
    (re.compile(r"^([^/]+)/scm/(?=[^/]+/[^/]+$)"), r"\1/"),
]


class Entry(NamedTuple):
    section: str
    subsection: str
    key: str
    value: str


class Origin(NamedTuple):
    url: str  # what git fetches from; empty if there is no remote `origin`
    written: str  # the same before `insteadOf`


class Repository(NamedTuple):
    git_dir: Path  # the one that all its worktrees share

    @classmethod
    def at(cls, root: Path) -> "Repository":
        """Follow a worktree's .git file, and then its `commondir`, to the main repository."""
        git_dir = root if root.name == ".git" else root / ".git"
        link = read_text(git_dir)
        if link:
            git_dir = root / link.removeprefix("gitdir:").strip()
        elif not os.path.exists(git_dir) and os.path.isfile(root / "HEAD"):  # noqa: PTH110, PTH113
            git_dir = root  # a bare repository
        return cls((git_dir / read_text(git_dir / "commondir")).resolve())

    @property
    def top(self) -> Path:
        return self.git_dir.parent if self.git_dir.name == ".git" else self.git_dir

    def origin(self) -> Origin:
        entries = self._config(remote_urls=[])
        if any(entry.subsection.startswith("hasconfig:") for entry in entries):
            entries = self._config([one.value for one in entries if (one.section, one.key) == ("remote", "url")])
        written = next((entry.value for entry in entries if entry[:3] == ("remote", "origin", "url")), "")
        rewrites = [entry for entry in entries if (entry.section, entry.key) == ("url", "insteadof")]
        matching = [entry for entry in rewrites if written.startswith(entry.value)]
        if not written or not matching:
            return Origin(written, written)
        longest = max(matching, key=lambda entry: len(entry.value))
        return Origin(longest.subsection + written.removeprefix(longest.value), written)

    def exists(self) -> bool:
        return os.path.isfile(self.git_dir / "HEAD")  # noqa: PTH113

    def exclude_files(self) -> list[Path]:
        """List the files of ignore rules that lie outside the work tree, the weaker first."""
        named = [entry.value for entry in self._config([]) if (entry.section, entry.key) == ("core", "excludesfile")]
        usual = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
        return [self.top / _expand([usual, *named][-1]), self.git_dir / "info/exclude"]

    def worktrees(self) -> list[Path]:
        """List its linked worktrees, with those that were deleted and not yet pruned."""
        links = {folder: read_text(folder / "gitdir") for folder in self.git_dir.glob("worktrees/*")}
        return [Path(os.path.normpath(folder / link)).parent for folder, link in links.items() if link]

    def has_branch(self, name: str) -> bool:
        return self._has_ref(f"refs/heads/{name}")

    def has_checked_out(self, branch: str) -> bool:
        """Whether the main folder is on the branch, or has been for as long as the reflog tells."""
        is_on_it = read_text(self.git_dir / "HEAD") == f"ref: refs/heads/{branch}"
        return is_on_it or f"checkout: moving from {branch} to " in read_text(self.git_dir / "logs/HEAD")

    def knows_branch(self, name: str) -> bool:
        """Whether it has the branch, has fetched it, or remembers having merged it or been on it."""
        if self.has_branch(name) or self._has_ref(f"refs/remotes/origin/{name}"):
            return True
        return self.has_checked_out(name) or f"\tmerge {name}: " in read_text(self.git_dir / "logs/HEAD")

    def _has_ref(self, ref: str) -> bool:
        if ".." in ref:  # no ref has it, and the name comes from a transcript
            return False
        return bool(read_text(self.git_dir / ref)) or f" {ref}\n" in f"{read_text(self.git_dir / 'packed-refs')}\n"

    def cloned_from(self) -> str:
        """Return the address that it was cloned from, for as long as the reflog tells."""
        first_entry = read_text(self.git_dir / "logs/HEAD").partition("\n")[0]
        return first_entry.partition("\tclone: from ")[2]

    def _config(self, remote_urls: list[str]) -> list[Entry]:
        entries: list[Entry] = []
        for path in [*_user_config_files(), self.git_dir / "config"]:
            entries += self._with_includes(path, remote_urls, _MOST_NESTED_INCLUDES)
        return entries

    def _with_includes(self, path: Path, remote_urls: list[str], depth: int) -> Iterator[Entry]:
        for entry in _parse(read_text(path)):
            yield entry
            if entry.key != "path" or not depth:
                continue
            always = entry.section == "include" and not entry.subsection
            if always or (entry.section == "includeif" and self._holds(entry.subsection, path, remote_urls)):
                yield from self._with_includes(path.parent / _expand(entry.value), remote_urls, depth - 1)

    def _holds(self, condition: str, config_file: Path, remote_urls: list[str]) -> bool:
        """Say whether the condition of an `includeIf` is met."""
        keyword, _, pattern = condition.partition(":")
        if keyword == "hasconfig" and pattern.startswith("remote.*.url:"):
            return any(_matches(pattern.removeprefix("remote.*.url:"), url) for url in remote_urls)
        if pattern.endswith("/"):
            pattern += "**"
        if keyword == "onbranch":
            branch = read_text(self.git_dir / "HEAD").partition("ref: refs/heads/")[2]
            return bool(branch) and _matches(pattern, branch)
        if keyword not in ("gitdir", "gitdir/i"):
            return False
        if pattern.startswith("./"):
            pattern = config_file.resolve().parent.as_posix() + pattern[1:]
        pattern = Path(_expand(pattern)).as_posix()
        pattern = _resolve_links(pattern) if Path(pattern).is_absolute() else f"**/{pattern}"
        return _matches(pattern, self.git_dir.as_posix(), ignore_case=keyword == "gitdir/i")


def find_root(folder: Path) -> Path | None:
    """Find the top of the work tree. A home folder that is kept in git does not count for what lies below it."""
    for candidate in (folder, *folder.parents):
        if os.path.exists(candidate / ".git"):  # noqa: PTH110 (`Path.exists` raises where it may not look)
            return None if candidate == user_home() != folder else candidate
    return None


def user_home() -> Path:
    return Path(_expand("~")).resolve()


def user_email() -> str:
    """Return `user.email` as the user has set it for all repositories, or an empty string."""
    reader = Repository(user_home() / "no repository")
    emails = [entry.value for entry in reader._config([]) if (entry.section, entry.key) == ("user", "email")]
    return emails[-1] if emails else ""


def address(url: str) -> str | None:
    """Return a remote's host and path in one spelling, without credentials or port. A local path gives None."""
    found = _URL.match(url)
    if not found:
        return None
    host, path = found[1] or found[2], unquote(found[3]).strip("/")
    plain = " ".join(f"{host}/{path}".lower().split())
    for spelling, replacement in _SPELLINGS:
        plain = spelling.sub(replacement, plain)
    return plain.removesuffix(".git")


def endpoint(url: str) -> tuple[str, str]:
    """Return a remote's protocol, `http` or `ssh`, and its port. The port is empty if it is a usual one."""
    protocol = "http" if url.lower().startswith("http") else "ssh"
    found = re.match(r"[\w+.-]+://(?:.*@)?[^/@]+:(\d+)/", url)
    if not found or found[1] in ("22", "80", "443"):
        return protocol, ""
    return protocol, found[1]


def local_path(url: str) -> str:
    if url.startswith("file:"):
        return re.sub(r"^file://(/(?=\w:))?", "", unquote(url))
    return url


def read_text(path: Path) -> str:
    """Read a small regular file. Anything else reads as empty, since a repository may hold a link to a device."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size < _MOST_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    return ""


def _expand(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (`Path.expanduser` raises where there is no home)


def _user_config_files() -> list[Path]:
    files = []
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() not in ("1", "true", "yes", "on"):
        files.append(os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
    if "GIT_CONFIG_GLOBAL" in os.environ:
        files.append(os.environ["GIT_CONFIG_GLOBAL"])
    else:
        files += [f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"]
    return [Path(_expand(file)) for file in files]


def _parse(text: str) -> Iterator[Entry]:
    """List a config file's entries. `configparser` would read git's indentation as continued lines."""
    section = subsection = ""
    for found in _STATEMENT.finditer(text):
        if found["section"]:
            section, _, subsection = found["section"].lower().partition(".")
            if found["subsection"] is not None:
                subsection = re.sub(r"\\(.)", r"\1", found["subsection"])
        elif found["key"]:
            value = _QUOTING.sub(lambda quoted: _ESCAPES.get(quoted[1], quoted[1] or ""), found["value"].strip())
            yield Entry(section, subsection, found["key"].lower(), value)


def _resolve_links(pattern: str) -> str:
    """Resolve the part before the first wildcard, because the folder to match is resolved too."""
    fixed = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    if not fixed or ".." in fixed.split("/"):
        return pattern
    return Path(os.path.realpath(fixed)).as_posix() + pattern.removeprefix(fixed)


def _matches(pattern: str, text: str, ignore_case: bool = False) -> bool:
    """Match as gitignore(5) does: only `**` crosses a slash, which `fnmatch` cannot express."""
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    expression = "(?i)" if ignore_case else ""
    for part in _WILDCARD.findall(pattern):
        if part in wildcards:
            expression += wildcards[part]
        elif len(part) > 2:
            expression += "(?!/)" + re.sub(r"^\[!", "[^", part)
        else:
            expression += re.escape(part[-1])
    try:
        return re.fullmatch(expression, text) is not None
    except re.error:
        return False
