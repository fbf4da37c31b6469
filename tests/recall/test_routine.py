"""Chores and courtesies need no memory, and a question that is made of the same words does."""

import pytest

from memlab.index import cues


@pytest.mark.parametrize(
    "prompt",
    [
        "commit this",
        "Can you run the tests?",
        "push, then open a draft PR",
        "simplify it",
        "提交并推送",
        "sounds good?",
        "how are you today?",
        "<ide_context>cart.py is open</ide_context>\ncommit",
    ],
)
def test_a_chore_gets_no_packet(say, recalled, prompt):
    say(f"{prompt} once the cart totals add up")
    assert cues.is_routine(prompt)
    assert recalled(prompt) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "Where is the retry job?",
        "How does the retry job work?",
        "Is the retry job fixed?",
        "should we squash commits?",
        "commit it like we did",
        "commit the cart totals",
        "<error>no such table</error> fix this",
    ],
)
def test_a_prompt_with_a_subject_is_no_chore(prompt):
    assert not cues.is_routine(prompt)


def test_a_question_of_courtesy_words_is_answered(say, chatter, recalled):
    say("The retry job lives in workers/nightly.py", *chatter(30))
    assert "nightly.py" in recalled("Where is the retry job?")
