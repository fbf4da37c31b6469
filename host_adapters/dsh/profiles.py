"""Puts the plugin into DSH's profiles, in the layout that `dsh plugin add` leaves, without needing pnpm."""

import json
import os
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from host_adapters.common.installing import hook_files, read_json, remove, serve_command, write_json
from host_adapters.common.probing import check_server
from host_adapters.dsh.panels import FORM_KEYS, field
from memlab import Check, Host, MemlabError, replace_file, tr

PACKAGE = "dsh-memlab"
_INSTALL = "memlab install dsh"
_SAVED_FORM = re.compile(r"^- id: memlab\r?$\n?(?:(?:\r?\n)*[ \t].*\n?)*", re.MULTILINE)


def dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def existing() -> list[Path]:
    return sorted(manifest.parent for manifest in dsh_home().glob("profiles/*/package.json"))


def install(host: Host) -> list[str]:
    manifests = {profile: _manifest(profile) for profile in existing()}  # a mistake in one stops all, before any write
    if not manifests:
        message = tr(
            "There is no DSH profile in {folder}. Start DSH once and quit it, or set DSH_HOME; then try again.",
            folder=dsh_home(),
        )
        raise MemlabError("host_not_found", message)
    # The next `dsh plugin add` has pnpm fetch every dependency again, so ours must point at a whole package.
    source = dsh_home() / PACKAGE
    _write_package(source, host)
    for profile, manifest in manifests.items():
        _write_package(profile / "node_modules" / PACKAGE, host)
        manifest.setdefault("dependencies", {})[PACKAGE] = f"file:../../{PACKAGE}"
        if PACKAGE not in _bundles(manifest):
            _bundles(manifest).append(PACKAGE)
        write_json(profile / "package.json", manifest)
    names = ", ".join(profile.name for profile in manifests)
    return [
        tr("Added the plugin to these profiles in {folder}: {names}.", folder=dsh_home(), names=names),
        tr("Once it runs, the composer has a Memory chip, and `/memory-lab help` lists the commands."),
        tr("Run `memlab install dsh` again when DSH has made a new profile, and after upgrading memlab."),
    ]


def uninstall() -> list[str]:
    removed = []
    manifests = {profile: _manifest(profile) for profile in existing()}
    for profile, manifest in manifests.items():
        if manifest.get("dependencies", {}).pop(PACKAGE, None) or PACKAGE in _bundles(manifest):
            _bundles(manifest)[:] = [bundle for bundle in _bundles(manifest) if bundle != PACKAGE]
            write_json(profile / "package.json", manifest)
            removed.append(profile.name)
        remove(profile / "node_modules" / PACKAGE, profile)
        _remove_form(profile / "cordis.patch.yml")
    remove(dsh_home() / PACKAGE, dsh_home())
    if not removed:
        return [tr("memlab is in no profile of {folder}.", folder=dsh_home())]
    return [tr("Removed the plugin from these profiles: {names}.", names=", ".join(removed))]


def doctor(host: Host) -> list[Check]:
    source = dsh_home() / PACKAGE
    if not source.is_dir():
        return []
    checks = [_check_profile(host, profile) for profile in existing()]
    header = {"id": "doctor"}
    message = {"id": "m", "role": "user", "content": [{"type": "text", "text": "check"}], "source": {"kind": "user"}}
    payload = {"event": "step", "header": header, "root": header, "form": {}, "surface": [], "incoming": [message]}
    command = read_json(source / "installed.json").get("command") or serve_command(host)
    return [*checks, check_server(host, command, payload)]


def _remove_form(patch: Path) -> None:
    """DSH saves our settings form there, and warns of an entry whose plugin is gone. Every other byte stays."""
    if not patch.is_file():
        return
    text, found = _SAVED_FORM.subn("", patch.read_bytes().decode())
    if not found:
        return
    if not re.search("^-", text, re.MULTILINE):
        text += "[]\n"
    replace_file(patch, text)


def _check_profile(host: Host, profile: Path) -> Check:
    name = tr("{host}, profile {profile}", host=host.title, profile=profile.name)
    folder = profile / "node_modules" / PACKAGE
    try:
        if PACKAGE not in _bundles(_manifest(profile)):
            return Check(False, tr("{name}: the plugin is not installed, or is switched off", name=name), _INSTALL)
    except MemlabError as error:
        return Check(False, f"{name}: {error}", tr("correct that file, then {command}", command=_INSTALL))
    for file, content in _package(host).items():
        if not (folder / file).is_file() or (folder / file).read_bytes() != content:
            text = tr("{name}: the plugin is out of date or damaged ({file})", name=name, file=file)
            return Check(False, text, _INSTALL)
    return Check(True, tr("{name}: the plugin is installed and up to date", name=name))


def _manifest(profile: Path) -> dict[str, Any]:
    path = profile / "package.json"
    manifest = read_json(path)
    with suppress(KeyError, TypeError):
        if isinstance(_bundles(manifest), list) and isinstance(manifest.get("dependencies", {}), dict):
            return manifest
    message = tr(
        "{path} needs a list at dsh.profile.bundles, and an object or nothing at dependencies. It was left as it is.",
        path=path,
    )
    raise MemlabError("bad_host_file", message)


def _bundles(manifest: dict[str, Any]) -> list[str]:
    bundles: list[str] = manifest["dsh"]["profile"]["bundles"]
    return bundles


def _package(host: Host) -> dict[str, bytes]:
    """Return the plugin's files, by their paths inside it."""
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for folder in map(hook_files, ("dsh", "shared"))
        for path in folder.rglob("*")
        if path.is_file()
    }
    generated = {
        "package.json": {**json.loads(files["package.json"]), "version": version("memlab")},
        "installed.json": {"command": serve_command(host), "fields": [field(key) for key in FORM_KEYS]},
    }
    return files | {name: json.dumps(value, indent=2).encode() for name, value in generated.items()}


def _write_package(folder: Path, host: Host) -> None:
    remove(folder, folder.parent)  # pnpm's copies are hard links, which must not be written through
    for name, content in _package(host).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
