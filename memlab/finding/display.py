"""Writes conversations, turns and sections as lines of text, for people and for the model."""

from collections.abc import Sequence

from memlab.finding.listing import Summary
from memlab.finding.outline import Outline, TurnLine
from memlab.i18n import tr, trn
from memlab.runtime.about_sections import Section
from memlab.runtime.clock import local
from memlab.wording import moment, size

_MOST_PATHS = 3


def joined(*parts: str | None) -> str:
    return " · ".join(" ".join(part.split()) for part in parts if part)


def title(summary: Summary) -> str:
    if summary.title:
        return summary.title
    if summary.damage:
        return tr("(damaged: see `memlab doctor`)")
    if summary.kept_out:
        return tr("(kept out)")
    return tr("(no title)")


def whereabouts(summary: Summary, with_project: bool) -> str:
    project = None
    if with_project:
        project = summary.project_label
    return joined(project, summary.branch, summary.host, summary.machine, summary.author)


def conversation(summary: Summary, stored_bytes: int, is_foreign: bool) -> list[str]:
    """Write an entry of the list. Its id and the name of another project are whole, so that they can be copied."""
    project = None
    if is_foreign:
        project = summary.project
    records = None
    if summary.records is not None:
        records = trn("{n} record", "{n} records", summary.records)
    lines = [
        f"{moment(summary.ended)}  {title(summary)}",
        f"    {joined(whereabouts(summary, is_foreign), work(summary))}",
        f"    {summary.id} · {joined(records, size(stored_bytes), project)}",
    ]
    return [line for line in lines if line.strip()]


def work(summary: Summary) -> str:
    names = [path.rpartition("/")[2] for path in summary.changed]
    commits = None
    if summary.commits:
        commits = trn("{n} commit", "{n} commits", summary.commits)
    return joined(_changed(names, summary.files), commits)


def _changed(paths: Sequence[str], total: int, most: int = _MOST_PATHS) -> str:
    listed = ", ".join(paths[:most])
    if total > most:
        return tr("changed {files} and {number:,} more", files=listed, number=total - most)
    if paths:
        return tr("changed {files}", files=listed)
    return ""


def outline_heading(outline: Outline) -> list[str]:
    summary = outline.summary
    times = tr("{start} to {end}", start=moment(summary.started), end=moment(summary.ended))
    turns = trn("{n} turn", "{n} turns", summary.turns)
    return [
        title(summary._replace(kept_out=False)),
        joined(times, whereabouts(summary, with_project=True), turns),
        tr("Conversation {id}, tag {tag}", id=summary.id, tag=summary.tag),
    ]


def turn(line: TurnLine, branch_before: str | None) -> list[str]:
    branch = None
    if line.branch != branch_before:
        branch = line.branch
    lines = [f"{line.number}. {joined(moment(line.at), branch)}"]
    if line.request:
        lines.append(f"   [{line.request_id}] > {line.request}")
    done = [_changed(line.changed, len(line.changed), most=6)]
    if line.commands:
        done.append(trn("{n} command", "{n} commands", line.commands))
    if line.failures:
        done.append(tr("{number:,} failed", number=line.failures))
    if any(done):
        lines.append(f"   {joined(*done)}")
    lines += [f"   {tr('made {commit}', commit=result)}" for result in line.results]
    if line.answer:
        lines.append(f"   [{line.answer_id}] {line.answer}")
    return lines


def section(one: Section) -> list[str]:
    lines = [one.title]
    for entry in one.entries:
        day = None if entry.kind else f"{local(entry.at):%Y-%m-%d}"
        source = f"[{entry.source}] " if entry.source else ""
        lines.append(f"  {source}{joined(day, entry.text, entry.detail)}")
        lines += [f"      {quote.label}: {quote.text} [{quote.source}]" for quote in entry.quotes]
    if one.more:
        lines.append(f"  {tr('… and at least {number:,} more', number=one.more)}")
    return lines
