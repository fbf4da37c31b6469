"""Writes lists, outlines, hits and sections as lines of text."""

from collections.abc import Iterable, Iterator, Sequence

from memlab.finding.listing import Summary
from memlab.finding.outline import Outline, TurnLine
from memlab.finding.search import Group, Match
from memlab.finding.sections import Section
from memlab.history.overview import one_line
from memlab.i18n import tr, trn
from memlab.runtime.clock import local
from memlab.wording import moment, size, speaker

_MATCHING = "  > "  # begins the line of a hit that has the words
_LINE, _CONTEXT = 220, 140  # characters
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
    project = summary.project_label if with_project else None
    return joined(project, summary.branch, summary.host, summary.machine, summary.author)


def conversation(summary: Summary, stored_bytes: int, with_project: bool) -> list[str]:
    """Write an entry of the list. The id is never cut, so that it can be copied."""
    records = None
    if summary.records is not None:
        records = trn("{n} record", "{n} records", summary.records)
    lines = [
        f"{moment(summary.ended)}  {title(summary)}",
        f"    {joined(whereabouts(summary, with_project), work(summary))}",
        f"    {summary.id} · {joined(records, size(stored_bytes))}",
    ]
    return [line for line in lines if line.strip()]


def work(summary: Summary) -> str:
    names = [path.rpartition("/")[2] for path in summary.changed]
    commits = trn("{n} commit", "{n} commits", summary.commits) if summary.commits else None
    return joined(_changed(names, summary.files), commits)


def _changed(paths: Sequence[str], total: int, most: int = _MOST_PATHS) -> str:
    listed = ", ".join(paths[:most])
    if total > most:
        return tr("changed {files} and {number:,} more", files=listed, number=total - most)
    return tr("changed {files}", files=listed) if paths else ""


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
    branch = line.branch if line.branch != branch_before else None
    lines = [f"{line.number}. {joined(moment(line.at), branch)}"]
    if line.request:
        lines.append(f"   [{line.request_id}] > {line.request}")
    commands = trn("{n} command", "{n} commands", line.commands) if line.commands else None
    failures = tr("{number:,} failed", number=line.failures) if line.failures else None
    work = joined(_changed(line.changed, len(line.changed), most=6), commands, failures)
    if work:
        lines.append(f"   {work}")
    lines += [f"   {tr('made {commit}', commit=result)}" for result in line.results]
    if line.answer:
        lines.append(f"   [{line.answer_id}] {line.answer}")
    return lines


def groups(found: Sequence[Group], with_project: bool, whole: bool) -> Iterator[str]:
    """Write the hits under their conversations."""
    after_exact = False
    for summary, matches in found:
        if after_exact and not matches[0].exact:
            yield from ["", tr("Without the exact words:")]
        after_exact = matches[0].exact
        heading = tr("Notes")
        if summary:
            heading = f"{summary.tag}  {joined(title(summary), whereabouts(summary, with_project))}"
        yield from ["", heading]
        yield from (f"  {line}" for one in matches for line in match(one, whole))


def match(one: Match, whole: bool) -> Iterator[str]:
    """Write a hit. `whole` keeps all that was found of it, and else a line on either side of the matching one."""
    hit, found = one.hit, one.excerpt
    remarks = [note for note in hit.notes if note not in one.provenance]
    call = one.call
    if hit.record.kind == "tool_call" and not found.before:
        call = ""  # the line below is the call
    yield joined(hit.ref, moment(hit.record.at), speaker(hit.record), call, *remarks)
    before, after = found.before, found.after
    if not whole:
        before = [one_line(line, _CONTEXT) for line in before[-1:]]
        after = [one_line(line, _CONTEXT) for line in after[:1]]
    if before[:1] and call.startswith(before[0].strip()[:_CONTEXT].rstrip("…")):
        before = before[1:]
    line = found.narrowed(4 * _LINE if whole else _LINE).line
    yield from _indented(before)
    yield from [_MATCHING + line] if found.marks else _indented([line])
    yield from _indented(after)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"{' ' * len(_MATCHING)}{line[: 4 * _LINE]}" for line in lines if line.strip()]


def section(one: Section) -> list[str]:
    lines = [one.title]
    for entry in one.entries:
        day = None if entry.kind else f"{local(entry.at):%Y-%m-%d}"
        lines.append(f"  [{entry.source}] {joined(day, entry.text, entry.detail)}")
        lines += [f"      {quote.label}: {quote.text} [{quote.source}]" for quote in entry.quotes]
    if one.more:
        lines.append(f"  {tr('… and at least {number:,} more', number=one.more)}")
    return lines
