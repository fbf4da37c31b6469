"""Defines `memlab import` and `memlab assign`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import click

from memlab.cli.choosing import named
from memlab.cli.terminal import progress_bar, say
from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.lab import Lab
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime
from memlab.sharing import upkeep
from memlab.sharing.members import Projects
from memlab.transfer import assigning
from memlab.transfer.transcripts import Report, import_paths
from memlab.wording import listing


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the result for programs.")
def import_(paths: tuple[Path, ...], as_json: bool) -> None:
    """Read past transcripts, such as ~/.claude/projects.

    PATHS are files or whole folders, plain or compressed. Run it again to go on or to catch up.
    """
    # Windows' shells leave `~` as it is. Path's own method raises for a name such as `~old.jsonl`.
    with Lab(runtime=Runtime.TERMINAL) as lab:
        report = with_progress(lab, [Path(os.path.expanduser(path)) for path in paths])  # noqa: PTH111
    ok = bool(report.transcripts) and not report.failed
    if as_json:
        say(json.dumps({"ok": ok, **asdict(report)}, indent=2))
    else:
        say(summary(report))
    if not ok:
        sys.exit(1)


@click.command()
@click.argument("sources", metavar="FOLDER_OR_ID...", nargs=-1, required=True)
@click.argument("project")
def assign(sources: tuple[str, ...], project: str) -> None:
    """Put conversations whose folder is gone into a project.

    Name them by that folder, as `memlab import` lists it, or by their ids. PROJECT is a folder or a project's name.
    """
    with Lab(runtime=Runtime.TERMINAL) as lab:
        target = assigning.project_named(lab.home, project)
        ids = list(dict.fromkeys(id for source in sources for id in _conversations_of(lab, source)))
        assigning.assign(lab.home, ids, target)
        _index_projects(lab, ids)
    say(trn("{n} conversation is now in {name}.", "{n} conversations are now in {name}.", len(ids), name=target.name))


def _conversations_of(lab: Lab, source: str) -> list[str]:
    folder = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111
    manifests = [manifest for _, manifest in lab.home.manifests() if manifest.get("workspace")]
    ids = [manifest["id"] for manifest in manifests if Path(manifest["workspace"]).is_relative_to(folder)]
    if ids:
        return ids
    if Path(source).name != source and not lab.home.folder_of(source).is_dir():
        raise MemlabError("no_session", tr("No conversation ran in {folder}.", folder=folder))
    return [named(lab.home, source)]


def with_progress(lab: Lab, paths: Sequence[Path]) -> Report:
    """Import, and then bring the indexes of each project that shares up to date."""
    with progress_bar(tr("Importing")) as progress:
        report = import_paths(lab, paths, progress if sys.stderr.isatty() else None)
        _index_projects(lab, [*report.stored, *report.joined])
    return report


def _index_projects(lab: Lab, ids: Iterable[str]) -> None:
    projects = Projects(lab.home)
    by_project = {projects.of(Conversation.of(lab.home, id).manifest): id for id in ids}
    for id in by_project.values():
        _index_project(Conversation.of(lab.home, id))


def _index_project(conversation: Conversation) -> None:
    from memlab.history.upkeep import ProjectHistory

    with conversation.faults.guard("bank"):
        upkeep.catch_up(conversation)
    if conversation.project and conversation.settings.share:
        with conversation.faults.guard("history"):
            ProjectHistory(conversation).catch_up(None)


def summary(report: Report) -> str:
    lines = [_headline(report)]
    if report.unreadable:
        total = sum(report.unreadable.values())
        lines.append(trn("{n} line could not be read:", "{n} lines could not be read:", total))
        places = [tr("{number:,} in {path}", number=number, path=path) for path, number in report.unreadable.items()]
        lines += listing([f"  {place}" for place in places], 10)
    if report.skipped:
        lines.append(trn("{n} message was left out:", "{n} messages were left out:", sum(report.skipped.values())))
        for kind, number in sorted(report.skipped.items(), key=lambda entry: -entry[1]):
            lines.append("  " + tr("{kind}: {number:,}", kind=tr(kind), number=number))
    if report.off:
        lines.append(
            trn(
                "Left out, because memory is off there: {n} conversation.",
                "Left out, because memory is off there: {n} conversations.",
                len(report.off),
            )
        )
    if report.joined:
        lines.append(
            trn(
                "{n} conversation from a removed worktree has joined its repository's project.",
                "{n} conversations from removed worktrees have joined their repositories' projects.",
                len(report.joined),
            )
        )
    if report.unplaced:
        lines += _unplaced(report)
    if report.other_files:
        lines.append(
            trn(
                "Passed over, as no transcript: {n} file.",
                "Passed over, as no transcript: {n} files.",
                report.other_files,
            )
        )
    lines += listing([tr("Failed: {path}: {cause}", path=path, cause=cause) for path, cause in report.failed.items()])
    return "\n".join(lines)


def _unplaced(report: Report) -> list[str]:
    heading = trn(
        "{n} conversation is in no known project, because its folder is gone or was never named:",
        "{n} conversations are in no known project, because their folders are gone or were never named:",
        len(report.unplaced),
    )
    folders = Counter(filter(None, report.unplaced.values()))
    places = [
        trn("{folder}: {n} conversation", "{folder}: {n} conversations", number, folder=folder)
        for folder, number in folders.most_common()
    ]
    places += [id for id, folder in report.unplaced.items() if not folder]
    advice = tr("`memlab assign FOLDER_OR_ID PROJECT_FOLDER` puts them into one.")
    return [heading, *(f"  {place}" for place in places), advice]


def _headline(report: Report) -> str:
    transcripts = trn("{n} transcript", "{n} transcripts", report.transcripts)
    if report.stored:
        return tr(
            "Imported {records} into {conversations}, from {transcripts}. `memlab sessions` lists them.",
            records=trn("{n} record", "{n} records", sum(report.stored.values())),
            conversations=trn("{n} conversation", "{n} conversations", len(report.stored)),
            transcripts=transcripts,
        )
    if report.transcripts:
        return tr("Nothing new in {transcripts}.", transcripts=transcripts)
    return tr("No transcript was imported.")
