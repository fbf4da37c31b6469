"""The console keeps what has not changed between two searches, and still follows every change at once."""

import pytest

from memlab import Lab
from memlab.finding.listing import list_conversations
from memlab.finding.reach import Reach
from memlab.finding.search import search
from memlab.runtime.policy import Runtime

REQUEST = "Make vouchers expire at midnight"


@pytest.fixture
def look(home, tmp_path):
    """Returns the conversations and the hits that one long-lived console finds."""
    with Lab(home, runtime=Runtime.CONSOLE, background=False) as console:

        def look():
            with Reach.of_user(console.session("(console)", tmp_path).conversation, everything=True) as reach:
                return list_conversations(reach), search(reach, "midnight")

        yield look


@pytest.mark.parametrize("line", ["off", "share here off", "forget apply", "forget purge {id}"])
def test_what_is_withdrawn_leaves_the_next_search(chat, look, line):
    talk = chat().talk(REQUEST, "Done.")
    listed, hits = look()
    assert [one.title for one in listed] == [REQUEST] and hits
    id = hits[0].hit.record.ref
    talk.run(f"forget preview {id}")
    talk.run(line.format(id=id))
    listed, hits = look()
    assert REQUEST not in [one.title for one in listed] and not hits


def test_new_turns_and_a_changed_or_deleted_manifest_show_in_the_next_list(chat, look):
    talk = chat().talk(REQUEST, "Done.")
    assert [one.turns for one in look()[0]] == [1]
    talk.talk("Now send the reminder mail", "Sent.")
    manifest = talk.session.conversation.manifest
    manifest.describe(machine="laptop")
    manifest.save()
    assert [(one.turns, one.machine) for one in look()[0]] == [(2, "laptop")]
    (talk.session.conversation.folder / "manifest.json").unlink()
    assert [one.damage for one in look()[0]] == ["manifest"]
