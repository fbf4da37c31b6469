"""What the user took back does not come back alone, though the correction names only the old value."""

import pytest

PORT, QUESTION = "The staging server is on port 8443.", "What port is the staging server on?"
CORRECTION = "Correction: it's 9443, not 8443."


@pytest.mark.parametrize(
    ("stale", "correction", "question"),
    [
        (PORT, CORRECTION, QUESTION),
        ("The retry limit is 5.", "Make it 8, not 5.", "What is the retry limit?"),
        ("Use the bucket inv-eu1 for PDFs.", "Sorry, I meant `inv-us2`, not `inv-eu1`.", "Which bucket has the PDFs?"),
        ("We use Redis for the job queue.", "Drop Redis, switch to RabbitMQ.", "What do we use for the job queue?"),
        ("测试环境的端口是8443。", "不是8443，是9443。", "测试环境的端口是多少？"),
    ],
)
def test_a_correction_comes_before_what_it_corrects(say, chatter, recalled, stale, correction, question):
    say(stale, *chatter(30), correction, *chatter(30))
    text = recalled(question)
    assert 0 < text.find(correction) < text.find(stale)


def test_a_correction_of_the_correction_comes_too(say, chatter, recalled):
    say(PORT, *chatter(30), CORRECTION, *chatter(30), "Make that 7001 instead of 9443.")
    assert "7001" in recalled(QUESTION)


def test_an_earlier_rejection_is_no_correction(say, chatter, recalled):
    say("Take 80, not 8443.", *chatter(30), PORT)
    assert PORT in (text := recalled(QUESTION)) and "Take 80" not in text


@pytest.mark.parametrize("how", ["in context", "forgotten"])
def test_a_correction_that_must_not_be_sent_is_not(session, say, chatter, recalled, how):
    say(PORT, *chatter(30))
    (id,) = say(CORRECTION, hidden=how == "forgotten")
    if how == "forgotten":
        assert session.command(f"forget preview {id}").ok and session.command("forget apply").ok
    assert PORT in (text := recalled(QUESTION)) and "9443" not in text
