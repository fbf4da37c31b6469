"""Finds transcripts and offers each to the hosts, which know their formats."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.host import Host, Imported
from memlab.i18n import tr, trn
from memlab.index.upkeep import follow_import
from memlab.lab import Lab
from memlab.runtime.conversation import Conversation
from memlab.runtime.faults import explain
from memlab.runtime.policy import Write
from memlab.transfer import assigning, formats
from memlab.transfer.sessions import discard_if_empty


@dataclass
class Report:
    """What an import did."""

    transcripts: int = 0
    stored: dict[str, int] = field(default_factory=dict)  # new records, by conversation
    unreadable: dict[str, int] = field(default_factory=dict)  # lines, by file
    skipped: dict[str, int] = field(default_factory=dict)  # messages left out, by kind
    off: list[str] = field(default_factory=list)  # conversations for which memory is off
    joined: list[str] = field(default_factory=list)  # conversations whose project was found only after they were stored
    unplaced: dict[str, str] = field(default_factory=dict)  # each one's missing folder, or "" if it names none
    other_files: int = 0  # in the folders, and no host's transcript
    failed: dict[str, str] = field(default_factory=dict)  # why, by path


def import_paths(lab: Lab, paths: Sequence[Path], progress: Callable[[int, int], object] | None = None) -> Report:
    """Import files and whole folders. `progress` gets the bytes done and their total. One bad file stops no other."""
    _check_on(lab)
    report = Report()
    files = _find(paths, report)
    named = {path.resolve() for path in paths}
    hosts = []
    for name in lab.hosts():
        with lab.home.faults.guard(f"host {name}"):  # a plugin that is broken keeps no other host's files out
            hosts.append(lab.host(name))
    met: dict[str, None] = {}
    done, total = 0, sum(files.values())
    for path, size in files.items():
        if progress:
            progress(done, total)
        try:
            imported = _offer(path, hosts)
            if imported is not None:
                report.transcripts += 1
                for one in imported:
                    _count(lab, path, one, report)
                    met[one.session] = None
            elif path in named:
                report.failed[str(path)] = _what_it_is(path)
            else:
                report.other_files += 1
        except Exception as error:  # noqa: BLE001
            report.failed[str(path)] = str(explain(error))
        done += size
    report.joined, unplaced = assigning.place(lab.home, [id for id in met if id not in report.off])
    report.unplaced = {id: Conversation.of(lab.home, id).manifest.get("workspace", "") for id in unplaced}
    return report


def _check_on(lab: Lab) -> None:
    try:
        lab.home.policy.require(Write.CONTENT)
    except MemlabError as refusal:
        message = tr("Nothing was imported. {cause}", cause=refusal)
        if refusal.code == "off":
            message = tr("Memory is off, so nothing was imported. `memlab config set enabled on` turns it on.")
        raise MemlabError(refusal.code, message) from None


def _offer(path: Path, hosts: Iterable[Host]) -> list[Imported] | None:
    """Have the first host that knows the file's format import it."""
    for host in hosts:
        imported = host.import_transcript(path)
        if isinstance(imported, Imported):
            return [imported]
        if imported is not None:
            return imported
    return None


def _find(paths: Iterable[Path], report: Report) -> dict[Path, int]:
    """Map each regular file to its size. The oldest come first, as a parent does before its forks."""

    def unlisted(error: OSError) -> None:
        report.failed[str(error.filename)] = str(explain(error))

    found = {}
    for given in paths:
        if given.is_dir():
            files = [Path(folder, name) for folder, _, names in os.walk(given, onerror=unlisted) for name in names]
        elif given.is_file():
            files = [given]
        else:
            raise MemlabError("no_file", tr("There is no file or folder {path}.", path=given))
        for path in files:
            try:
                if path.is_file():
                    found[path.resolve()] = path.stat()
            except OSError as error:
                unlisted(error)
    return {path: found[path].st_size for path in sorted(found, key=lambda path: (found[path].st_mtime, path))}


def _count(lab: Lab, path: Path, imported: Imported, report: Report) -> None:
    conversation = Conversation.of(lab.home, imported.session)
    if imported.stored:
        report.stored[imported.session] = report.stored.get(imported.session, 0) + imported.stored
    if imported.unreadable:
        report.unreadable[str(path)] = report.unreadable.get(str(path), 0) + imported.unreadable
    for kind, number in imported.skipped.items():
        if number:
            report.skipped[kind] = report.skipped.get(kind, 0) + number
    if imported.lost:
        fault = conversation.faults.latest
        report.failed[str(path)] = trn(
            "{n} of its events could not be stored. {cause}",
            "{n} of its events could not be stored. {cause}",
            imported.lost,
            cause=fault.text if fault else tr("`status` says why."),
        )
    elif not conversation.settings.records:
        if imported.session not in report.off:
            report.off.append(imported.session)
    elif conversation.store.position:
        follow_import(conversation)
    else:  # it was deleted, or all of it was said while off: the host's cursor alone makes no conversation
        discard_if_empty(conversation)


def _what_it_is(path: Path) -> str:
    if formats.header_of(path):
        return tr("It is a memlab export, which `memlab adopt FILE --session ID` reads.")
    return tr("It is not a transcript of any host that memlab can import.")
