"""`memlab import`."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memlab.cli.terminal import progress_bar, say
from memlab.commands.wording import count, listing
from memlab.lab import Lab
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime

if TYPE_CHECKING:
    from memlab.transfer.transcripts import Report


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
    say(json.dumps({"ok": ok, **asdict(report)}, indent=2) if as_json else summary(report))
    sys.exit(0 if ok else 1)


def with_progress(lab: Lab, paths: Sequence[Path]) -> "Report":
    from memlab.sharing import upkeep
    from memlab.transfer.transcripts import import_paths

    with progress_bar("Importing") as progress:
        report = import_paths(lab, paths, progress if sys.stderr.isatty() else None)
        by_project = {Conversation.of(lab.home, id).manifest.get("project"): id for id in report.stored}
        for conversation in (Conversation.of(lab.home, id) for id in by_project.values()):
            with conversation.faults.guard("bank"):
                upkeep.catch_up(conversation)
    return report


def summary(report: "Report") -> str:
    read = count(report.transcripts, "transcript")
    if report.stored:
        records, conversations = count(sum(report.stored.values()), "record"), count(len(report.stored), "conversation")
        lines = [f"Imported {records} into {conversations}, from {read}. `memlab sessions` lists them."]
    else:
        lines = [f"Nothing new in {read}." if report.transcripts else "No transcript was imported."]
    if report.unreadable:
        lines.append(f"{count(sum(report.unreadable.values()), 'line')} could not be read:")
        lines += listing([f"  {number:,} in {path}" for path, number in report.unreadable.items()], 10)
    if report.off:
        lines.append(f"Left out, because memory is off there: {count(len(report.off), 'conversation')}.")
    if report.other_files:
        lines.append(f"Passed over, as no transcript: {count(report.other_files, 'file')}.")
    return "\n".join(lines + listing([f"Failed: {path}: {why}" for path, why in report.failed.items()]))
