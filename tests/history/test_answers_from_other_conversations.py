import pytest

from memlab.store.records import Records

CAUSE = "The export hung because the ledger lock was taken twice."


@pytest.fixture
def export(chat):
    earlier = chat(days_ago=3)
    earlier.prompt("The nightly export hangs")
    earlier.answer("Let me read the export code.")
    earlier.call("Read", {"file_path": "export.py"}, "1\t# nightly export hang: see the old wiki")
    earlier.shell("cat export.py", "# nightly export hang: see the old wiki")
    earlier.shell("make export", "nightly export stopped with status E4711")
    earlier.answer(CAUSE)
    return earlier


def test_a_conclusion_comes_under_its_title_without_dumps_or_narration(chat, export):
    export.talk("Rename the cron entry", "It is called nightly now.")
    packet = chat().prompt("Why did the export hang?")
    assert CAUSE in packet and "The nightly export hangs" in packet
    assert "old wiki" not in packet and "Let me read" not in packet and "E4711" not in packet


def test_output_comes_when_it_is_asked_for(chat, export):
    assert "E4711" in chat().prompt("Which error did the nightly export stop with?")


def test_a_later_question_is_answered_once_unless_its_subject_is_in_view(chat, export):
    now = chat().talk("Make the logo bigger", "It is twice the size.")
    assert CAUSE in now.prompt("Why did the export hang?")
    assert CAUSE not in now.prompt("Why did the export hang?")
    busy = chat().talk("Make the logo bigger", "The export would hang while the logo was drawn; it does not any more.")
    assert busy.prompt("Why did the export hang?") == "" and busy.outcome() == "in_view"


def test_no_record_is_read_for_a_question_that_none_can_answer(chat, export, monkeypatch):
    now = chat().talk("Make the logo bigger", "It is twice the size.")
    read = []
    text = Records.text
    monkeypatch.setattr(Records, "text", lambda store, *place: read.append(store.db.path) or text(store, *place))
    now.prompt("Why did the export hang?")
    assert export.session.conversation.store.db.path in read
    read.clear()
    assert now.prompt("Why did the invoice printer refuse the export?") == "" and now.outcome() == "no_match"
    assert export.session.conversation.store.db.path not in read


def test_the_same_question_asked_before_is_no_answer(chat):
    chat().prompt("Which port does the mail relay use?")
    assert chat().talk("Make the logo bigger", "Done.").prompt("Which port does the mail relay use?") == ""


def test_text_that_many_conversations_hold_says_nothing(chat):
    for subject in ("logo", "footer", "basket", "search box"):
        chat().talk(f"Remember the house style for the mail relay.\nTidy the {subject}", "Tidied.")
    chat().talk("Set up mail", "The mail relay listens on port 2525.")
    packet = chat().prompt("What did we say about the mail relay?")
    assert "2525" in packet and "house style" not in packet


@pytest.mark.parametrize(
    "refusal",
    [
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{}",
        "The user rejected permission to use this specific tool call with the following feedback: {}",
        "The user chose to keep planning; their feedback: {}",
    ],
)
def test_what_the_user_typed_on_refusing_is_quoted_without_the_hosts_words(chat, refusal):
    earlier = chat()
    earlier.prompt("Clean up")
    earlier.shell("rm -r fixtures", refusal.format("the fixtures belong to the audit team"), failed=True)
    packet = chat().prompt("What did I say about the fixtures?")
    assert "belong to the audit team" in packet and "The user" not in packet and "rm -r" not in packet


def test_a_claim_comes_with_the_reply_that_rejects_it(chat):
    chat().talk("Pick a queue for invoices", "Invoices go through Kestrel.", "No, use the plain table.", "Fine.")
    assert "plain table" in chat().prompt("Which queue do invoices go through?")


def test_a_claim_comes_with_its_withdrawal_in_another_conversation(chat):
    chat(days_ago=5).talk("Pick a queue for invoices", "Invoices go through Kestrel.")
    chat(days_ago=2).talk("We rolled back Kestrel, it lost messages.", "Noted.")
    assert "rolled back Kestrel" in chat().prompt("Which queue do invoices go through?")


def test_a_weak_match_gets_one_line(chat, export):
    now = chat().talk("Make the logo bigger", "It is twice the size.")
    packet = now.prompt("Last time, which ledger printer failed?")
    assert "may be related" in packet and "●" not in packet and len(packet) < 400


def test_a_plugin_can_drop_what_another_conversation_said(lab, chat, export):
    from memlab import hookimpl

    class Censor:
        @hookimpl
        def memlab_review(self, hits):
            hits[:] = [hit for hit in hits if "ledger" not in hit.text]

    assert CAUSE in chat().prompt("Where did we leave off?")
    lab.home.plugins.register(Censor())
    assert "ledger" not in chat().prompt("Why did the export hang?") + chat().prompt("Where did we leave off?")


def test_the_limit_on_hits_holds_across_conversations(chat, export):
    chat().talk("The export is slow", "The export would hang less with a smaller batch.")
    now = chat()
    assert len(now.session.recall("Why did the export hang?").hits) > 1
    now.run("set limit 1")
    assert [hit.text for hit in now.session.recall("Why did the export hang?").hits] == [CAUSE]
