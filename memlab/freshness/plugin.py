"""Knows which version of a file each read saw, and marks recalled content whose file has moved on."""

from collections.abc import Sequence

from memlab.freshness.tools import may_hold_file
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import hookimpl
from memlab.store.changes import DropFileVersions
from memlab.store.record import Record
from memlab.types import Hit


@hookimpl
def memlab_stored(conversation: Conversation, records: Sequence[Record]) -> None:
    reads = [record for record in records if may_hold_file(record)]
    if reads and conversation.workspace and "machine" not in conversation.manifest:  # else it saw other files
        from memlab.freshness.versions import note_versions

        note_versions(conversation, reads)


@hookimpl(trylast=True)
def memlab_review(conversation: Conversation, hits: list[Hit]) -> None:
    if any(may_hold_file(hit.record) for hit in hits) and conversation.workspace:
        from memlab.freshness.review import review

        review(conversation, hits)


@hookimpl
def memlab_forgotten(conversation: Conversation, records: Sequence[Record], deleted: bool) -> None:
    """A path is a part of the call that named it, so it goes when the call does."""
    calls = [record.call_id for record in records if record.kind == "tool_call" and record.call_id]
    if calls and not deleted:
        conversation.store.apply([DropFileVersions(calls)])
