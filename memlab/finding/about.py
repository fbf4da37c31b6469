"""Answers "why is this like this?" for a file, a symbol or a name, in sections whose entries each have a source."""

from collections import Counter
from collections.abc import Iterator, Sequence

from memlab.finding import about_failures, about_notes, about_related
from memlab.finding.excerpts import excerpt, phrase_pattern
from memlab.finding.listing import Summary, on_branches, summaries_of
from memlab.finding.outline import gist
from memlab.finding.passages import Found
from memlab.finding.paths import relative
from memlab.finding.reach import Reach
from memlab.finding.recorded import Recorded
from memlab.finding.subject import Subject
from memlab.history.overview import one_line
from memlab.history.turns import Outline, Place
from memlab.i18n import tr
from memlab.ingest.clean import redacted
from memlab.runtime.about_sections import Entry, Quote, Section

_MOST = 4  # conversations in a section
_WIDTH = 200  # characters of a quote


def about(reach: Reach, name: str, for_model: bool = False) -> list[Section]:
    """Return the sections that have something to say."""
    subject = Subject(reach, redacted(reach.asker, name.strip().strip("`\"'").removesuffix("()")))
    project = None if reach.everything else reach.project
    added = reach.asker.hooks.collect("memlab_about", Section, name=subject.name, project=project, for_model=for_model)
    sections = [
        *added.results,
        *about_notes.sections(subject, for_model),
        *_conversations(subject),
        about_failures.section(subject),
        about_related.section(subject),
    ]
    return [section for section in sections if section.entries]


def _conversations(subject: Subject) -> Iterator[Section]:
    changed = sorted(subject.changes, key=lambda one: -subject.changes[one][-1].at)
    shown_changed = changed[:_MOST]
    if subject.is_file:  # the first change often has the reason
        shown_changed += changed[_MOST:][-1:]
    on_branch = [one for one in _on_its_branch(subject) if one not in shown_changed]
    others = [one for one in subject.mentions if one not in subject.changes and one not in on_branch[:_MOST]]
    most_said = sorted(others, key=lambda one: -sum(1 + (said.record.kind == "user") for said in subject.mentions[one]))
    shown_others = [one for one in others if one in most_said[:_MOST]]

    summaries = summaries_of(subject.reach, [*shown_changed, *on_branch[:_MOST], *shown_others])
    for name, title, everything, shown in (
        ("changed", tr("Changed in"), changed, shown_changed),
        ("branch", tr("On its branch"), on_branch, on_branch[:_MOST]),
        ("discussed", tr("Discussed in"), others, shown_others),
    ):
        entries = [entry for one in shown for entry in _entry(subject, one, summaries[one.id])]
        yield Section(name, title, entries, len(everything) - len(shown))


def _on_its_branch(subject: Subject) -> list[Recorded]:
    """List the conversations on a branch of this name or, for a ticket, on one that is named after it."""
    if " " in subject.name or (subject.is_file and subject.changes):
        return []
    pattern, is_plain_word = phrase_pattern(subject.name), subject.name.isalpha()

    def is_meant(branch: str) -> bool:
        return branch == subject.name or bool(not is_plain_word and pattern.search(branch))

    return on_branches(subject.reach, is_meant)


def _entry(subject: Subject, conversation: Recorded, summary: Summary) -> Iterator[Entry]:
    """Tell what was asked in the turn that concerns it most, what was said of it, and how the conversation ended."""
    outlines = subject.outlines_of(conversation)
    changes, mentions = subject.changes.get(conversation, []), subject.mentions.get(conversation, [])
    if not outlines:
        return
    opening = next((one for one in outlines if one.title), outlines[0])
    seqs = [change.seq for change in changes] or [said.record.seq for said in mentions] or [opening.seq]
    position = Counter(subject.turn_of(conversation, seq) for seq in seqs).most_common(1)[0][0]
    turn = outlines[position]
    requests = [_request(one) for one in outlines[: position + 1] if one.title] or [turn.request]
    endings = [one.answer or one.report for one in outlines if one.answer or one.report]
    quotes = [
        *_quoted(conversation, tr("Asked"), requests[-1], is_answer=False),
        *_said(subject, mentions, turn, outlines[position + 1 :]),
    ]
    if not mentions:
        quotes += _quoted(conversation, tr("Answered"), turn.report or turn.answer)
    if endings:
        quotes += _quoted(conversation, tr("Ended"), endings[-1])
    record = conversation.store.get(max(seqs)) or conversation.store.first_prompt()
    if record is None:
        return
    paths = dict.fromkeys(relative(change.path, conversation.workspace) for change in changes)
    place = None
    if subject.reach.everything:
        place = summary.project_label
    facts = [place, summary.branch, summary.host, summary.machine, summary.author, ", ".join(list(paths)[:3])]
    detail = " · ".join(filter(None, facts))
    yield Entry(summary.title, detail, conversation.ref(record.ref), conversation.id, record.at, _once(quotes))


def _request(turn: Outline) -> Place | None:
    """Find a request from its title on, which leaves out a line such as "Implement the following plan:"."""
    if turn.title and turn.request:
        return turn.request._replace(start=turn.title.start)
    return turn.request


def _said(subject: Subject, mentions: Sequence[Found], turn: Outline, later: Sequence[Outline]) -> Iterator[Quote]:
    """Quote the line that names it: of the turn's own messages if one does, and of an answer rather than a prompt."""
    end = None
    if later:
        end = later[0].seq
    closing = {place.seq for place in (turn.answer, turn.report) if place}

    def rank(said: Found) -> tuple[bool, bool, bool]:
        in_turn = turn.seq <= said.record.seq and (end is None or said.record.seq < end)
        return in_turn, said.record.seq in closing, said.record.kind == "assistant"

    if mentions:
        said = max(mentions, key=rank)
        onwards = said.conversation.store.text(said.record.seq, said.start, said.start + len(said.text) + _WIDTH)
        found = excerpt(onwards, subject.wording.text).narrowed(_WIDTH)
        text = found.line
        if len(text) < _WIDTH // 2:
            text = gist("\n".join([text, *found.after]), _WIDTH)
        yield Quote(tr("Said"), text.replace("**", ""), said.conversation.ref(said.record.ref))


def _quoted(conversation: Recorded, label: str, place: Place | None, is_answer: bool = True) -> Iterator[Quote]:
    record = None
    if place:
        record = conversation.store.get(place.seq)
    if place and record:
        text = conversation.store.text(place.seq, place.start, min(place.end, place.start + 5 * _WIDTH))
        shorten = gist if is_answer else one_line
        yield Quote(label, shorten(text, _WIDTH), conversation.ref(record.ref))


def _once(quotes: Sequence[Quote]) -> list[Quote]:
    """Leave out a quote in the middle that the first or the last has too."""
    ends = [*quotes[:1], *quotes[1:][-1:]]
    return [one for one in quotes if one in ends or not any(one.text.strip("…") in end.text for end in ends)]
