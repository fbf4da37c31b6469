"""What is read straight from a store, with no index: a conversation's own past, and that of one it continues."""

from collections.abc import Callable, Sequence

from memlab.history import brief
from memlab.history.failures import error_lines, find_fixes, overlap
from memlab.history.layout import Layout
from memlab.history.past import Source
from memlab.history.remedies import Known
from memlab.history.turns import read_turns, run_of
from memlab.runtime.conversation import Conversation
from memlab.types import Hit

_MOST_RECORDS = 1000  # the latest of a long conversation
_MOST_FAILURES = 100
_MOST_ALIKE = 3
_AFTER_FAILURE = 80  # records within which the way past it is looked for


def brief_of(other: Conversation, prompt: str, is_new: Callable[[Hit], bool], layout: Layout, room: int) -> list[Hit]:
    """Describe the conversation that the user has continued, unless a packet in context does."""
    store = other.store
    source = Source.of(other.tag, other.manifest, store)
    turns = [turn.outline() for turn in read_turns(store, max(0, store.position - _MOST_RECORDS))]
    title = next((turn.title for turn in turns if turn.title), None)
    work = brief.Work(source, turns, title, "continued here")
    if not turns or not brief.is_new(work, is_new):
        return []
    return brief.compose([work], brief.changed_files([work], [], prompt), layout, room)


def fixes(conversation: Conversation, lines: Sequence[int]) -> list[Known]:
    """Find the ways past these error lines that have left the context, or lie in a continued conversation."""
    sources = [Source.of(other.tag, other.manifest, other.store) for other in conversation.continued()]
    if conversation.store.context.newest_unseen():
        sources.append(Source("", (), conversation.store))
    known = []
    for source in sources:
        store = source.store
        alike = 0
        for result in store.failures(_MOST_FAILURES):
            if alike == _MOST_ALIKE:
                break
            if result.visible and not source.origin:
                continue
            run = run_of(store, result)
            if run and overlap(lines, error_lines(run.output)):
                alike += 1
                call = run.call.record
                turns = list(read_turns(store, call.seq - 1, _AFTER_FAILURE))
                found = [fix for fix in find_fixes(turns) if fix.failed.seq == call.seq]
                known += [Known(source, result.at, fix) for fix in found]
    return [one for one in known if one.source.origin or not _is_visible(one)]


def _is_visible(known: Known) -> bool:
    places = [*known.fix.steps, *known.fix.edits]
    return all(record.visible for record in known.source.store.many(place.seq for place in places).values())
