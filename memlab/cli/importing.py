"""Defines `memlab import`."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from memlab.cli.terminal import progress_bar, say
from memlab.i18n import tr, trn
from memlab.lab import Lab
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime
from memlab.sharing import upkeep
from memlab.sharing.members import Projects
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


def with_progress(lab: Lab, paths: Sequence[Path]) -> Report:
    """Import, and then bring the indexes of each project that shares up to date."""
    with progress_bar(tr("Importing")) as progress:
        report = import_paths(lab, paths, progress if sys.stderr.isatty() else None)
        projects = Projects(lab.home)
        by_project = {projects.of(Conversation.of(lab.home, id).manifest): id for id in report.stored}
        for id in by_project.values():
            _index_project(Conversation.of(lab.home, id))
    return report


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
