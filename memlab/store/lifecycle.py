"""The states of a record, and the only ways from one to another.

A record has two states. `state` says where it is in the model's context, and `forgotten` says how far it is erased.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import Literal, NamedTuple

from memlab.store.database import EACH

State = Literal[
    "shown",  # the model sees the original
    "archiving",  # its receipt goes to the host at the next step
    "archived",  # the model sees a receipt
    "restoring",  # archived, and the user has asked for the original
    "gone",  # left the context
    "returning",  # gone, and due to come back once as a labelled message
    "agent",  # belongs to a subagent that is still running
]
Forgotten = Literal[
    "hidden",  # no query returns it, but its text is kept
    "purging",  # its text is deleted, and the files have not been checked yet
    "purged",  # its text is in no file
]

# SQLite uses the partial index on `state` only for a query that repeats this condition.
NOT_GONE = "state != 'gone'"


class Transition(StrEnum):
    ARCHIVE = auto()  # a pass has chosen the result
    CANCEL_ARCHIVE = auto()  # the user changed their mind before the host was given the receipt
    SEND_RECEIPT = auto()  # the host has been given the receipt
    REISSUE_RECEIPT = auto()  # what the receipt quotes was forgotten, or brought back
    REQUEST_RESTORE = auto()
    RETRY_RESTORE = auto()  # the host still shows the receipt of a restored result
    CANCEL_RESTORE = auto()
    REFUSE_RESTORE = auto()  # the record was forgotten while its restore waited
    RESTORE = auto()  # the host has been given the original
    LEAVE = auto()  # the host has compacted it away
    REAPPEAR = auto()  # the host shows it after all
    REAPPEAR_AS_RECEIPT = auto()
    END_AGENT = auto()
    HIDE = auto()
    UNHIDE = auto()
    START_PURGE = auto()
    FINISH_PURGE = auto()


class Rule(NamedTuple):
    column: Literal["state", "forgotten"]
    moves: Mapping[State | Forgotten | None, State | Forgotten | None]  # a record in any other state stays as it is


TRANSITIONS = {
    Transition.ARCHIVE: Rule("state", {"shown": "archiving"}),
    Transition.CANCEL_ARCHIVE: Rule("state", {"archiving": "shown"}),
    Transition.SEND_RECEIPT: Rule("state", {"archiving": "archived"}),
    Transition.REISSUE_RECEIPT: Rule("state", {"archived": "archiving"}),
    Transition.REQUEST_RESTORE: Rule("state", {"archiving": "restoring", "archived": "restoring", "gone": "returning"}),
    Transition.RETRY_RESTORE: Rule("state", {"shown": "restoring"}),
    Transition.CANCEL_RESTORE: Rule("state", {"restoring": "archiving", "returning": "gone"}),
    Transition.REFUSE_RESTORE: Rule("state", {"restoring": "archived"}),
    Transition.RESTORE: Rule("state", {"restoring": "shown", "returning": "gone"}),
    Transition.LEAVE: Rule(
        "state", {"shown": "gone", "archiving": "gone", "archived": "gone", "agent": "gone", "restoring": "returning"}
    ),
    Transition.REAPPEAR: Rule("state", {"gone": "shown"}),
    Transition.REAPPEAR_AS_RECEIPT: Rule("state", {"gone": "archived"}),
    Transition.END_AGENT: Rule("state", {"agent": "gone"}),
    Transition.HIDE: Rule("forgotten", {None: "hidden"}),
    Transition.UNHIDE: Rule("forgotten", {"hidden": None}),
    Transition.START_PURGE: Rule("forgotten", {"hidden": "purging"}),
    Transition.FINISH_PURGE: Rule("forgotten", {"purging": "purged"}),
}


def move(db: sqlite3.Connection, transition: Transition, seqs: Iterable[int]) -> list[int]:
    """Move those of the records that the transition applies to, and return their seqs in order."""
    return move_where(db, transition, f"seq IN {EACH}", json.dumps(list(seqs)))


def move_where(db: sqlite3.Connection, transition: Transition, where: str, *parameters: object) -> list[int]:
    """Do the same for the records that meet a SQL condition."""
    column, moves = TRANSITIONS[transition]
    by_state: dict[State | Forgotten | None, list[int]] = {}
    for seq, state in db.execute(f"SELECT seq, {column} FROM records WHERE {where}", parameters).fetchall():
        if state in moves:
            by_state.setdefault(moves[state], []).append(seq)
    for state, seqs in by_state.items():
        db.execute(f"UPDATE records SET {column} = ? WHERE seq IN {EACH}", (state, json.dumps(seqs)))
    return sorted(seq for seqs in by_state.values() for seq in seqs)
