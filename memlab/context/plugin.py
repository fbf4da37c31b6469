"""Old tool results become receipts, and come back on request. Pinned records come back by themselves."""

import json
from collections.abc import Sequence

from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section, hookimpl
from memlab.store.changes import EACH
from memlab.store.record import Record
from memlab.types import Hit, Step


@hookimpl(tryfirst=True)
def memlab_step(conversation: Conversation, step: Step) -> None:
    if conversation.manifest["archives"]:
        from memlab.context.archive import run

        run(conversation, step)


@hookimpl
def memlab_preface(conversation: Conversation) -> list[Hit]:
    store = conversation.store
    away = [record for record in store.select("pinned ORDER BY seq DESC") if record.state in ("gone", "archived")]
    texts = [store.text(record.seq, 0, conversation.budget.cap) for record in away]
    return [
        Hit(record, ((0, len(text)),), (text,), 1.0, notes=("pinned",))
        for record, text in zip(away, texts, strict=True)
    ]


def reissue(conversation: Conversation, records: Sequence[Record]) -> None:
    """Have the host replace the live receipts that quote these records: a result's own, and its call's."""
    seqs = json.dumps([record.seq for record in records])
    with conversation.store.write() as db:
        db.execute(
            f"""UPDATE records SET state = 'archiving' WHERE state != 'gone' AND state = 'archived'
                AND (seq IN {EACH} OR call_id IN (SELECT call_id FROM records WHERE seq IN {EACH}))""",
            (seqs, seqs),
        )


@hookimpl
def memlab_status(conversation: Conversation) -> Section:
    from memlab.context.report import section

    return section(conversation)
