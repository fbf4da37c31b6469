"""Saves a new version of the persona, within the limits that the model is under."""

import json
import time
from pathlib import Path

from memlab.errors import MemlabError
from memlab.notes import editing, persona, ratings
from memlab.notes.editing import Written
from memlab.notes.model import BECAUSE, PERSONA, Evidence, Note
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES
from memlab.store.files import replace_file
from memlab.wording import moment

LONGEST = 600  # characters
EDITS_A_DAY = 3
_DAY = 86400


def save_for_model(conversation: Conversation, text: str, reason: str) -> Written:
    """The limits are checked within the transaction, so that they hold across processes."""
    if conversation.settings.private:
        raise MemlabError("private", "This conversation is private, so it cannot write the persona.")
    conversation.manifest.save()  # a version lasts only as long as its conversation does
    evidence = [editing.evidence_for(conversation, text, "model")]
    if evidence[0].conversation != conversation.id:
        evidence.append(Evidence(0, "model", time.time(), conversation.id))
    # The times are kept apart from the versions, since erasing a version gives no edit back.
    log = conversation.home.path / NOTES / "persona-edits.json"
    with editing.transaction(conversation) as editor:
        note = persona.latest(conversation.home)
        if note and note.now.text == text and persona.is_sent(conversation, note):
            return Written(note, "unchanged")
        if ratings.are_poor(conversation):
            raise MemlabError("poor_ratings", "The user's recent ratings are poor, so the persona stays as it is.")
        edits = _recent_edits(log, note)
        if len(edits) >= EDITS_A_DAY:
            next_edit = moment(min(edits) + _DAY)
            message = f"The persona has had its {EDITS_A_DAY} edits of the day. The next is possible at {next_edit}."
            raise MemlabError("too_many", message)
        if note:
            note = editor.revise(note, BECAUSE + reason, text, "active", evidence)
        else:
            id = editor.add_note(PERSONA, PERSONA, "model", conversation.id)
            note = editor.append(id, 1, text, "active", BECAUSE + reason, evidence)
        replace_file(log, json.dumps([*edits, time.time()]))
        return Written(note, "saved")


def _recent_edits(log: Path, note: Note | None) -> list[float]:
    try:
        times = list(map(float, json.loads(log.read_bytes())))
    except (FileNotFoundError, ValueError, TypeError):  # the versions that are left still tell of some
        times = [one.at for one in note.revisions if one.reason.startswith(BECAUSE)] if note else []
    return [at for at in times if at > time.time() - _DAY]
