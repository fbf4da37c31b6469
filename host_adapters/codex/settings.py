"""Adds our tables to config.toml and takes them out, as text: every other byte of the file stays as it was."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from memlab import MemlabError, replace_file, tr, translatable

MARKETPLACE = "memlab-local"
PLUGIN = f"memlab@{MARKETPLACE}"
_BEFORE = r"(?:(?:\r?\n){1,2}|(?<![^\ufeff]))"  # a table goes with the line end and the blank line before it
_GAP = r"(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*"  # a key after a comment or a blank line is still the table's
_KEYS = rf"(?:{_GAP}\r?\n[ \t]*[\w\"'][^\r\n]*)*"
_OURS = re.compile(
    rf"{_BEFORE}\[(?:marketplaces|plugins|hooks\.state)\.\"?(?:memlab@)?{MARKETPLACE}[\]\".:][^\r\n]*{_KEYS}"
)
_NO_STATE = re.compile(rf"{_BEFORE}\[hooks\.state\]")

_INVALID = translatable("{path} is not valid TOML ({error}). It was left as it is.")
_CANNOT_ADD = translatable("{path} cannot take memlab's tables ({error}). It was left as it is.")
_CANNOT_REMOVE = translatable("{path} cannot be freed of memlab's tables ({error}). It was left as it is.")


def read(path: Path) -> dict[str, Any]:
    return _parse(path, _text(path))


def with_plugin(path: Path, marketplace: Path) -> str:
    """Return the file's text with the plugin enabled. Hook trust that is there already stays."""
    text = _text(path)
    settings = _parse(path, text)
    tables: dict[str, dict[str, object]] = {
        f"marketplaces.{MARKETPLACE}": {"source_type": "local", "source": str(marketplace)},
        f'plugins."{PLUGIN}"': {"enabled": True},
    }
    known = settings.get("marketplaces", {}).get(MARKETPLACE, {})
    if known.get("source") == str(marketplace) and settings.get("plugins", {}).get(PLUGIN, {}).get("enabled"):
        return text
    added = "\n".join(f"[{name}]\n{tomli_w.dumps(values)}" for name, values in tables.items())
    text = _appended(_without(text), added)
    _parse(path, text, _CANNOT_ADD)
    return text


def remove_plugin(path: Path) -> None:
    before = _text(path)
    _parse(path, before)
    text = _without(before)
    if text == before:
        return
    if _parse(path, text, _CANNOT_REMOVE).get("hooks", {}).get("state") == {}:
        text = _NO_STATE.sub("", text)  # Codex wrote it to hold our trust
    if text.strip() or path.is_symlink():
        replace_file(path, text)
    else:
        path.unlink()


def _without(text: str) -> str:
    return _OURS.sub("", text)


def _appended(text: str, tables: str) -> str:
    """Add the tables after a blank line. The file keeps its kind of line end, and its lack of a last one."""
    if not text:
        return tables
    end = "\r\n" if "\r\n" in text else "\n"
    tables = tables.replace("\n", end)
    if text.endswith(end):
        return text + end + tables
    return text + end + end + tables.removesuffix(end)


def _text(path: Path) -> str:
    try:
        if path.exists():
            return path.read_bytes().decode()
        return ""
    except UnicodeDecodeError:
        message = tr("{path} is not UTF-8, as TOML must be. It was left as it is.", path=path)
        raise MemlabError("bad_host_file", message) from None


def _parse(path: Path, text: str, problem: str = _INVALID) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise MemlabError("bad_host_file", tr(problem, path=path, error=error)) from None
