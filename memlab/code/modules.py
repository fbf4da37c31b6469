"""Finds the module that an import names. A module is a file or, in Go and Java, a package."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping

from memlab.code.languages import language_of

_OWN_FILES = {"python": ("__init__",), "script": ("index",), "rust": ("mod", "lib", "main")}  # stand for their folder
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_SCRIPT_ALIAS = re.compile(r"^[@~#$]/?")


class Modules:
    """The modules of one family of languages. Each is named by its path, which begins with the root folder's name."""

    def __init__(self, family: str, packages: Mapping[str, str], root: str) -> None:
        self.family = family
        self._root = root or "root"
        self._packages = packages
        self.files: dict[str, list[str]] = defaultdict(list)
        self._declared: dict[str, str] = {}  # folders, by the name that a go.mod or a Cargo.toml gives them
        for name, package in packages.items():
            if self.covers(name):
                self.files[self.of(name)].append(name)
            elif package and language_of(name) is None:
                self._declared[package] = posixpath.dirname(f"{self._root}/{name}")
        self._by_last_name = defaultdict(list)
        self._known = set(self.files)  # and the folders above them
        for module in self.files:
            while "/" in module:
                module = posixpath.dirname(module)
                self._known.add(module)
        for module in self._known:
            self._by_last_name[posixpath.basename(module)].append(module)

    def covers(self, file: str) -> bool:
        language = language_of(file)
        return language is not None and language.family == self.family

    def of(self, file: str) -> str:
        if self.family == "java":
            return self._packages[file].replace(".", "/")
        folder, name = posixpath.split(f"{self._root}/{file}")
        stem = posixpath.splitext(name)[0].removesuffix(".d")
        if self.family == "go" or stem in _OWN_FILES[self.family]:
            return folder
        return f"{folder}/{stem}"

    def below(self, module: str, name: str) -> str | None:
        """Find a submodule."""
        if self.family in ("go", "script"):
            return None
        return self._existing(f"{module}/{name}")

    def imported(self, file: str, written: str) -> str | None:
        """Find the module that a file imports. None if it is not in the book."""
        folder = posixpath.dirname(f"{self._root}/{file}")
        if self.family == "python":
            return self._python(folder, written)
        if self.family == "go":
            return self._go(written)
        return self._script(folder, written)

    def top(self, file: str, name: str) -> str | None:
        """Find the module that the first name of a path in Rust or Java stands for."""
        if self.family == "java":
            return self._existing(name)
        if self.family != "rust":
            return None
        module = self.of(file)
        if name == "crate":
            return self._crate(module)
        if name in self._declared:
            return self._existing(f"{self._declared[name]}/src")
        return {"self": module, "super": posixpath.dirname(module)}.get(name)

    def _existing(self, module: str) -> str | None:
        return module if module in self._known else None

    def _ending_in(self, path: str, near: str) -> list[str]:
        """List the modules whose path ends so, the nearest to a folder first."""
        found = [one for one in self._by_last_name[posixpath.basename(path)] if f"/{one}".endswith(f"/{path}")]
        return sorted(found, key=lambda one: (-len(posixpath.commonpath([one, near])), len(one), one))

    def _python(self, folder: str, written: str) -> str | None:
        path = written.lstrip(".").replace(".", "/")
        dots = len(written) - len(written.lstrip("."))
        if dots:
            return self._existing(posixpath.normpath(posixpath.join(folder, "../" * (dots - 1), path)))
        for module in self._ending_in(path, folder):
            above = module.removesuffix(path).rstrip("/")
            if above not in self.files and (module in self.files or module != self._root):  # it is in no package
                return module
        return None

    def _go(self, written: str) -> str | None:
        for name in sorted(self._declared, key=len, reverse=True):
            if f"{written}/".startswith(f"{name}/"):
                return self._existing(self._declared[name] + written.removeprefix(name))
        if self._root in self._declared.values() or "/" not in written:
            return None
        parts = written.split("/")  # the go.mod lies above the book
        endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
        return next((ending for ending in endings if ending in self._known), None)

    def _script(self, folder: str, written: str) -> str | None:
        path = _SCRIPT_SUFFIX.sub("", written).removesuffix("/index")
        if written.startswith("."):
            return self._existing(posixpath.normpath(posixpath.join(folder, path)))
        if "/" not in path:
            return None
        found = self._ending_in(_SCRIPT_ALIAS.sub("", path), folder)  # a path from an alias, such as `@/lib/cart`
        return next((module for module in found if module in self.files), None)

    def _crate(self, module: str) -> str:
        while "/" in module:
            if any(posixpath.basename(name) in ("lib.rs", "main.rs") for name in self.files.get(module, ())):
                break
            module = posixpath.dirname(module)
        return module
