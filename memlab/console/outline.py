"""Gathers one page of a conversation's outline."""

from typing import Any

from memlab.console.overview import paged, reaching
from memlab.console.visit import Visit
from memlab.finding.outline import outline_of, part_of_outline
from memlab.history.turns import turn_starts
from memlab.sharing.members import project_of

READ_WHOLE = 4000  # records, which take about 100 ms. Of a longer conversation only the page's turns are read
_TURNS = 40


def gather(visit: Visit) -> dict[str, Any]:
    conversation = visit.session.conversation
    store = conversation.store
    starts = turn_starts(store)
    numbers, paging = paged(visit, range(1, len(starts) + 1), _TURNS)
    with reaching(visit, project_of(conversation)) as reach:
        if store.position <= READ_WHOLE or not starts:
            outline = outline_of(reach, visit.id)
            turns = [turn for turn in outline.turns if turn.number in numbers]
        else:
            end = [*starts, store.position + 1][numbers[-1]]
            outline = part_of_outline(reach, visit.id, range(starts[numbers[0] - 1], end), numbers)
            turns = outline.turns
    return {"outline": outline, "turns": turns, "total": len(starts), **paging}
