"""Adds our tables to config.toml and takes them out, as text: every other byte of the file stays as it was."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memlab import MemlabError, replace_file

MARKETPLACE = "memlab-local"
PLUGIN = f"memlab@{MARKETPLACE}"
_BEFORE = r"(?:(?:\r?\n){1,2}|(?<![^\ufeff]))"  # a table goes with the line end and the blank line before it
_GAP = r"(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*"  # a key after a comment or a blank line is still the table's
_KEYS = rf"(?:{_GAP}\r?\n[ \t]*[\w\"'][^\r\n]*)*"
_OURS = re.compile(
    rf"{_BEFORE}\[(?:marketplaces|plugins|hooks\.state)\.\"?(?:memlab@)?{MARKETPLACE}[\]\".:][^\r\n]*{_KEYS}"
)
_NO_STATE = re.compile(rf"{_BEFORE}\[hooks\.state\]")


def read(path: Path) -> dict[str, Any]:
    return _parse(path, _text(path))


def with_plugin(path: Path, marketplace: Path) -> str:
    """The file's text with the plugin enabled. Hook trust that is there already stays."""
    text = _text(path)
    settings = _parse(path, text)
    tables: dict[str, dict[str, object]] = {
        f"marketplaces.{MARKETPLACE}": {"source_type": "local", "source": str(marketplace)},
        f'plugins."{PLUGIN}"': {"enabled": True},
    }
    known = settings.get("marketplaces", {}).get(MARKETPLACE, {})
    if known.get("source") == str(marketplace) and settings.get("plugins", {}).get(PLUGIN, {}).get("enabled"):
        return text
    text = _without(text)
    end = "\r\n" if "\r\n" in text else "\n"
    body = text.removesuffix(end)
    added = [end.join([f"[{name}]", *_lines(values)]) for name, values in tables.items()]
    text = (end * 2).join([body, *added] if text else added) + (text[len(body) :] if text else end)
    _parse(path, text, "cannot take memlab's tables")
    return text


def remove_plugin(path: Path) -> None:
    before = _text(path)
    _parse(path, before)
    if (text := _without(before)) == before:
        return
    if _parse(path, text, "cannot be freed of memlab's tables").get("hooks", {}).get("state") == {}:
        text = _NO_STATE.sub("", text)  # Codex wrote it to hold our trust
    if text.strip() or path.is_symlink():
        replace_file(path, text)
    else:
        path.unlink()


def _without(text: str) -> str:
    return _OURS.sub("", text)


def _lines(values: Mapping[str, object]) -> list[str]:
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise MemlabError("bad_host_file", f"{path} is not UTF-8, as TOML must be. It was left as it is.") from None


def _parse(path: Path, text: str, problem: str = "is not valid TOML") -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise MemlabError("bad_host_file", f"{path} {problem} ({error}). It was left as it is.") from None
