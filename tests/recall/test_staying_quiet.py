"""Recall says nothing that the model sees already, and nothing when nothing was asked."""

import pytest

from memlab import Event
from memlab.recall import Query, find, task_query

FACT = "We decided on Postgres for the ledger, and I will write the first migration."
QUESTION = "what did we decide on for the ledger?"


@pytest.mark.parametrize("padding", [0, 400])
@pytest.mark.parametrize(
    "prompt",
    [
        *("thanks", "continue", "ok, go ahead!", "好的，继续", "👍", "", "?"),
        *("What is the boiling point of mercury?", "Write a limerick about my first bicycle", "推荐一部喜剧电影"),
        *("Thanks, that was really helpful!", "What time is it?", "Vielen Dank", "ありがとうございます"),
    ],
)
def test_no_packet(say, chatter, recalled, prompt, padding):
    say(*chatter(padding), FACT, "thanks", "continue", "ok, go ahead!", "好的，继续")
    say("A helpful time. Vielen Dank. ありがとうございます")
    assert recalled(prompt) == ""


@pytest.mark.parametrize(
    ("said", "about_it", "about_else"),
    [
        ("Die Frist für das Angebot ist der 14. März.", "Wann ist die Frist?", "Was ist die Hauptstadt von Peru?"),
        ("El puerto de la base es el 8443.", "¿Cuál es el puerto?", "¿Cuál es la capital de Perú?"),
        ("Стейджинг работает на порту 8443.", "Какой порт у стейджинга?", "Что на обед у тебя?"),
        ("締め切りは3月14日です。確認してください。", "締め切りはいつですか？", "秋の俳句を書いてください"),
    ],
)
def test_grammar_alone_is_no_match_in_other_languages(say, chatter, recalled, said, about_it, about_else):
    say(*chatter(5), said)
    assert said in recalled(about_it) and recalled(about_else) == ""


def test_one_decision_among_300_continues(session, say):
    say(*["continue"] * 150)
    (decision,) = say(FACT)
    say(*["continue"] * 150)
    packet = session.recall(QUESTION)
    assert packet.hits[0].id == decision
    assert packet.text.count("continue") <= 1


def test_a_small_store_is_not_sent_whole(say, recalled):
    say("Lunch is at noon.", "Which pier does the ferry use?", ("assistant", "Number seven."), "Now paint the fence.")
    text = recalled("remind me of the ferry's pier")
    assert "Number seven" in text and "Lunch" not in text and "fence" not in text


def test_what_is_in_context_is_left_to_explicit_search(session, say, recalled):
    say("Lunch is at noon.")
    say(FACT, hidden=False)
    assert recalled(QUESTION) == ""
    assert [hit.text for hit in find(session.conversation, Query("ledger", explicit=True))][:1] == [FACT]


def test_many_visible_matches_do_not_bury_a_hidden_one(say, recalled):
    say(FACT)
    say(*[f"ledger decided {number}" for number in range(300)], hidden=False)
    text = recalled(QUESTION)
    assert FACT in text and "ledger decided" not in text


def test_a_passage_is_sent_once_while_its_packet_lasts(session, say):
    say(FACT)
    first, second = (session.pre_step([Event(id, "user", QUESTION)]).packet for id in "ab")
    session.compacted()
    third = session.pre_step([Event("c", "user", QUESTION)]).packet
    assert FACT in first.text and second is None and FACT in third.text


def test_an_order_in_the_midst_of_work_gets_less_than_a_question(say, chatter, recalled):
    notes = [
        ("assistant", f"Exporter quota note: tenant{c}{c} prefers format{c}{c} in zone{c}{c}.")
        for c in "abcdefghijklmnopqrstuvwxyz"
    ]
    say(*chatter(400), *notes)
    say(("assistant", "The button is blue."), hidden=False)
    assert (
        0 < len(recalled("raise the exporter quota")) <= 1250 < len(recalled("what did we say on the exporter quota?"))
    )


def test_an_order_whose_best_match_is_in_context_gets_nothing(say, chatter, recalled):
    say("The exporter quota was once discussed at length, among many other things.", *chatter(40))
    say(*chatter(8), hidden=False)
    assert "exporter" in recalled("raise the exporter quota")
    say(("tool_result", "exporter quota: 50"), *chatter(8), hidden=False)
    assert recalled("raise the exporter quota") == ""
    assert "exporter" in recalled("what is the exporter quota?")


def test_the_same_prompt_gives_the_same_bytes(say, chatter, recalled):
    say(*chatter(50), FACT)
    say(*chatter(50), hidden=False)
    assert recalled(QUESTION) == recalled(QUESTION) != ""


def test_the_task_in_hand_skips_small_talk(session, say):
    assert task_query(session.conversation) is None
    say("Port the importer", ("assistant", "Halfway there"), "continue")
    say(("tool_result", "KeyError: sku"), is_error=True)
    assert task_query(session.conversation).text == "Port the importer\nHalfway there\nKeyError: sku"
