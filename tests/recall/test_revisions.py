"""A statement that was withdrawn, reverted or amended comes with what replaced it, or not at all."""

import pytest

from memlab.recall import Query, find

DECISION, QUESTION = "Thumbnails are rendered by Vips.", "What renders the thumbnails?"


@pytest.mark.parametrize(
    "later",
    [
        "We backed Vips out again.",
        "vips was a mistake",
        "Wir haben Vips wieder ausgebaut, es hat alles nur langsamer gemacht.",
        "Vipsはやめてください。",
        ("assistant", "I reverted the move to Vips, as it leaked memory."),
    ],
)
def test_a_later_word_on_its_value_comes_along(say, chatter, recalled, later):
    say(DECISION, *chatter(30), later, *chatter(30))
    assert (later if isinstance(later, str) else later[1]) in recalled(QUESTION)


@pytest.mark.parametrize("later", [("assistant", "Vips is installed."), "Is Vips installed?"])
def test_a_mere_mention_does_not(say, chatter, recalled, later):
    say(DECISION, *chatter(30), later, *chatter(30))
    text = recalled(QUESTION)
    assert DECISION in text and "installed" not in text


def test_a_rejection_that_names_nothing_comes_along(say, chatter, recalled):
    say(("assistant", DECISION), *chatter(30), "No, undo that.", *chatter(30))
    assert "No, undo that." in recalled(QUESTION)


def test_the_answer_to_a_question_about_an_amendment_comes_along(say, chatter, recalled):
    say(DECISION, *chatter(30))
    say("The thumbnails need another renderer.", ("assistant", "Which one?"), "Pillow.", *chatter(30), day=1)
    assert "Pillow." in recalled(QUESTION)


def test_a_statement_stays_out_if_its_revision_does_not_fit(session, say, chatter):
    revision = "Drop Vips. " + "It crashed on every third upload that we tried. " * 4
    say(DECISION, *chatter(30), revision)
    for room, expected in ((600, 2), (300, 0)):
        texts = [hit.text for hit in find(session.conversation, Query(QUESTION, task=True, room=room))]
        assert texts.count(DECISION) + texts.count(revision) == expected
