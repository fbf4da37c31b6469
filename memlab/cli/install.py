"""Defines `memlab install`. Nothing is shared or imported unless the user says so, with an answer or a flag."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from memlab.changing import change_setting
from memlab.cli.checkup.hosts import check_version
from memlab.cli.completion import complete_host
from memlab.cli.importing import summary, with_progress
from memlab.cli.terminal import at_terminal, say
from memlab.errors import MemlabError
from memlab.finding.commands import TERMINAL
from memlab.host import Host
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.runtime.home import IMPORT_ANSWERED, Home
from memlab.runtime.policy import Runtime, Write
from memlab.store.files import replace_file


@click.command()
@click.argument("host", required=False, shell_complete=complete_host)
@click.option("--share/--no-share", default=None, help="Let the conversations of each project recall each other.")
@click.option("--import/--no-import", "import_", default=None, help="Read the host's past transcripts.")
def install(host: str | None, share: bool | None, import_: bool | None) -> None:
    """Put memlab into HOST, or offer the hosts that are found.

    HOST is a name such as claude-code or codex; a wrong one lists them all. At a terminal, it asks once whether to
    share and whether to import. Elsewhere it does neither, unless a flag says so.
    """
    with Lab(runtime=Runtime.TERMINAL) as lab:
        _check_flags(lab.home, share, import_)
        hosts = [lab.host(host)] if host else _choose_hosts(lab)
        if not hosts:
            return
        for one in hosts:
            _install_in(one)
        _set_up_sharing(lab, share)
        imported_all = _set_up_import(lab, hosts, import_)
        say(_what_to_expect(lab.home))
    if not imported_all:
        sys.exit(1)


def _install_in(host: Host) -> None:
    """Install also into a host that is too old: the user may run another copy than the one on PATH."""
    lines = host.install()
    versions = check_version(host)
    lines += [f"{check.text}." for check in versions if check.warning or not check.ok]
    if all(check.ok for check in versions):
        lines.append(tr("memlab is installed in {host}. Restart it to begin.", host=host.title))
    else:
        lines.append(tr("memlab is installed in {host}. Upgrade {host} to begin.", host=host.title))
    say("\n".join([*lines, ""]))


def _check_flags(home: Home, share: bool | None, import_: bool | None) -> None:
    """Refuse a flag that cannot be obeyed, before any host is changed."""
    if share is not None and share != home.config.layer.values.get("share"):
        home.policy.require(Write.CONTROL)
        home.config.require_readable()
    if import_:
        home.policy.require(Write.CONTENT)


def _choose_hosts(lab: Lab) -> list[Host]:
    found = [host for host in map(lab.host, lab.hosts()) if host.present()]
    if not found or not at_terminal():
        message = tr(
            "Name a host, as in `memlab install claude-code`. Found on this machine: {hosts}.",
            hosts=", ".join(host.name for host in found) or tr("none"),
        )
        raise MemlabError("usage", message)
    return [host for host in found if click.confirm(tr("Install memlab in {host}?", host=host.title), default=True)]


def _may_ask(home: Home) -> bool:
    return at_terminal() and home.policy.allows(Write.CONTENT) and not home.config.layer.all_problems


def _set_up_sharing(lab: Lab, share: bool | None) -> None:
    """Either answer is saved, so that the question is asked once."""
    saved = lab.home.config.layer.values.get("share")
    if share is None and saved is None and _may_ask(lab.home):
        explanation = tr(
            "Recommended: with sharing, a new conversation picks up from the earlier ones of its project.\n"
            "Excerpts of those, whichever host they were held in, then go to the new conversation's model provider."
        )
        say(explanation)
        share = click.confirm(tr("Share memory within each project?"), default=True)
        say("")
    if share is not None and share != saved:
        change_setting(lab.session(TERMINAL).conversation, "global", "share", share)


def _set_up_import(lab: Lab, hosts: Sequence[Host], wanted: bool | None) -> bool:
    """Import if the flag or the user says so. Return False if a transcript failed."""
    home = lab.home
    if wanted is None:
        hosts = _undecided(home, hosts)
    folders = [folder for host in hosts for folder in _transcript_folders(host)]
    if not folders:
        if wanted:
            say(tr("No past transcripts were found that memlab can import.") + "\n")
        return True
    if wanted is None and _may_ask(home):
        wanted = _ask_to_import(home, folders)
    failed = False
    if wanted:
        report = with_progress(lab, folders)
        say(summary(report) + "\n")
        failed = bool(report.failed)
    else:
        say(tr("`memlab import {paths}` reads your past transcripts.", paths=shlex.join(map(str, folders))) + "\n")
    if wanted is not None and home.policy.allows(Write.CONTROL):
        answered = _answered(home) | {host.name for host in hosts if _transcript_folders(host)}
        replace_file(home.path / IMPORT_ANSWERED, "".join(f"{name}\n" for name in sorted(answered)))
    return not failed


def _ask_to_import(home: Home, folders: Sequence[Path]) -> bool:
    if home.settings.share:
        effect = tr("Excerpts can then go to a model provider, like those of any shared conversation.")
    else:
        effect = tr("Without sharing, none of it goes to another conversation or its model provider.")
    explanation = tr(
        "Recommended: an import gives memlab your past work, from {folders}.\n"
        "It is copied on this machine, with secrets masked. {effect}",
        folders=", ".join(map(str, folders)),
        effect=effect,
    )
    say(explanation)
    return click.confirm(tr("Import past transcripts?"), default=True)


def _transcript_folders(host: Host) -> list[Path]:
    return [folder for folder in host.transcripts() if folder.is_file() or any(folder.glob("*"))]


def _undecided(home: Home, hosts: Sequence[Host]) -> list[Host]:
    """Leave out the hosts that the user has answered for, and those that memlab has been recording in."""
    decided = _answered(home) | {manifest.get("host") for _, manifest in home.manifests()}
    return [host for host in hosts if host.name not in decided]


def _answered(home: Home) -> set[str]:
    path = home.path / IMPORT_ANSWERED
    if not path.is_file():
        return set()
    return set(path.read_text("utf-8", errors="replace").splitlines())


def _what_to_expect(home: Home) -> str:
    if home.settings.share:
        expect = tr(
            "Sharing is on: a new conversation is told of the work that it continues, and can recall the others.\n"
            "`memlab share off` in a project keeps its conversations apart."
        )
    elif any(project.values.get("share") for project in home.config.layer.projects.values()):
        expect = tr(
            "Sharing is on only in the projects where you have said `share on`.\n"
            "`memlab config set share on` turns it on for the others."
        )
    else:
        expect = tr(
            "Sharing is off: a conversation recalls only its own past, so memlab is silent until a compaction.\n"
            "`memlab config set share on` lets a project's conversations pick up from each other."
        )
    if not home.settings.enabled:
        expect = tr("Memory is off, so nothing is recorded or recalled. `memlab config` shows why.")
    return expect + "\n" + tr("Data stays in {home}. `memlab doctor` checks the whole chain.", home=home.path)
