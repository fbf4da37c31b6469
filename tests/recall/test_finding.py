"""What is stored can be found: in every script, by parts, and in stores too small for statistics."""

import json
from datetime import UTC, datetime

import pytest

from memlab.recall import Query, explain, find, highlights


@pytest.mark.parametrize("padding", [0, 400])
@pytest.mark.parametrize(
    ("stored", "prompt"),
    [
        ("缓存过期时间改成九十秒", "缓存多久过期？"),
        ("缓存过期时间改成九十秒", "过期"),
        ("把JWT密钥放在D盘", "密钥"),
        ("把JWT密钥放在D盘", "jwt"),
        ("把JWT密钥放在D盘里", "D盘"),
        ("我家的猫叫豆豆", "猫"),
        ("The cache lasts 90 seconds.", "之前缓存是多久？"),
        ("Сервер перезапускается ночью", "сервер"),
        ("テストは金曜日です", "テスト"),
        ("서버는 밤에 재시작됩니다", "서버"),
        ("सर्वर रात में बंद होता है", "सर्वर"),
        ("Meet at the café on Friday", "cafe"),
        ("The ＧＰＵ is rented", "gpu"),
        ("getHTTPResponse returns null", "getHTTPResponse"),
        ("getHTTPResponse returns null", "http response"),
        ("set MAX_RETRY_COUNT to 4", "what is the retry count?"),
        ("The lock lives in src/store/lock_file.py", "lock_file.py"),
        ("Reverted 9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb02"),
        ("src/a-b.py only runs on Linux", "why isn't src/a-b.py \"NOT (ok*"),
        ("We chose Postgres for the ledger", "which database did we choose for the ledgers?"),
        ("The attribution is recomputed on commit", "when is the atribution recomputed?"),
        ("The work tree is dirty", "why is the worktree dirty?"),
        ("Our road trip starts in May", "roadtrip"),
        ("The mascot is a heron", "what is the mascot of our sailing club?"),
    ],
)
def test_a_record_is_found(say, chatter, recalled, stored, prompt, padding):
    say(*chatter(padding), "Lunch is at noon.", stored, ("assistant", "Noted."))
    assert stored in recalled(prompt)


def test_the_last_line_of_a_long_result_is_found(say, recalled):
    log = "".join(f"step {number} of the import went well\n" for number in range(9000))
    say(("tool_result", log + "fatal: shard quokka is read-only"))
    text = recalled("what was wrong with shard quokka?")
    assert "fatal: shard quokka is read-only" in text
    assert text.count("went well") < 20


def test_a_result_is_found_by_the_words_of_its_call(say, chatter, recalled):
    say(*chatter(200))
    say(
        ("tool_call", json.dumps({"command": "git rev-parse HEAD", "description": "Show the release commit"})),
        call_id="a",
    )
    say(*chatter(2))
    say(("tool_result", "4be81c07"), call_id="a")
    assert "4be81c07" in recalled("what was the release commit?")


def test_an_answer_is_found_by_the_words_of_its_question(say, chatter, recalled):
    say(*chatter(400), "Which region hosts the billing service?", ("assistant", "Frankfurt, since March."))
    assert "Frankfurt" in recalled("remind me of the billing service's region")


def test_a_bare_report_of_success_ranks_below_the_change(session, say):
    (call,) = say(("tool_call", json.dumps({"file": "ledger.py", "new": "ROUNDING = 'half-even'"})), call_id="a")
    say(("tool_result", "ledger.py has been updated successfully."), call_id="a")
    assert session.recall("which rounding did we put in ledger.py?").hits[0].id == call


def test_escapes_in_a_call_hide_no_word(say, recalled):
    say(("tool_call", json.dumps({"content": 'first\nzebra = "条纹"'})))
    assert 'zebra = "条纹"' in recalled("zebra")
    assert "zebra" in recalled("条纹")


def test_a_long_paste_keeps_its_tail(say, chatter, recalled):
    say(*chatter(50), ("assistant", "E4471_STALE_LEASE goes away once the lease file is removed."))
    paste = "".join(f"  at frame{number} (lib{number}.js)\n" for number in range(3000))
    assert "lease file" in recalled(f"{paste}Error: E4471_STALE_LEASE")


def test_a_follow_up_borrows_from_the_turn_before(say, chatter, recalled):
    say(("tool_result", "ledger migration: column amount_cents overflows"), *chatter(400))
    say(("assistant", "The ledger migration stopped again."), hidden=False)
    assert "amount_cents" in recalled("why did that happen?")


def test_a_correction_comes_before_what_it_corrects(say, recalled):
    say("Deploy to eu-1")
    say("we deploy to us-2 now", day=7)
    text = recalled("where do we deploy?")
    assert text.index("2026-03-09") < text.index("us-2") < text.index("2026-03-02") < text.index("eu-1")


def test_a_changed_number_is_not_a_repeat(say, recalled):
    said = [f"The upload timeout is {seconds} seconds" for seconds in range(10, 70, 10)]
    say(*said)
    text = recalled("what is the upload timeout?")
    assert all(line in text for line in said)


def test_a_negation_is_not_a_repeat(say, recalled):
    say("Do squash the commits", "Don't squash the commits")
    text = recalled("should we squash commits?")
    assert "Do squash" in text and "Don't squash" in text


def test_a_decision_taken_again_is_the_newest(say, recalled):
    say("Deploy to eu-1", ("assistant", "The deploy is running"))
    say("Deploy to us-2", day=1)
    say("Deploy to eu-1", day=2)
    text = recalled("where do we deploy?")
    assert text.count("eu-1") == 1 and text.index("eu-1") < text.index("us-2")


@pytest.mark.parametrize(("prompt", "day"), [("yesterday", 19), ("on March 2", 0), ("last week", 10), ("昨天", 19)])
def test_a_named_time_decides_between_equals(session, say, prompt, day):
    ids = {day: say(f"Benchmarked the parser on host{day}", day=day)[0] for day in (0, 10, 19)}
    now = session.conversation.store.by_ref(ids[19]).at + 86_400
    assert session.recall(f"parser benchmark {prompt}", datetime.fromtimestamp(now, UTC)).hits[0].id == ids[day]


def test_a_named_speaker_decides_between_equals(session, say):
    (mine,), (yours,) = say("Tabs suit the makefile"), say(("assistant", "Spaces suit the makefile"), day=1)
    for who, expected in ("I", mine), ("you", yours):
        assert session.recall(f"what did {who} say about the makefile?").hits[0].id == expected
    (hers,) = say(("assistant", "Nothing suits the makefile"), author="Ingrid", day=-1)
    assert session.recall("what did Ingrid say about the makefile?").hits[0].id == hers


def test_a_word_that_is_still_being_typed(session, say):
    say("The certificate expired")
    assert find(session.conversation, Query("certi", explicit=True, typing=True))
    assert highlights("a certificate", "certi", typing=True) == [(2, 13)]


def test_why_names_the_words_that_matched(session, say):
    say("Deployed the 缓存 service")
    prompt = "what did we deploy, 缓存?"
    assert "has Deployed, 缓存" in explain(session.recall(prompt).hits[0], prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "What did I ask you first?",
        "what did I originally ask for",
        "What was my first message?",
        "我最开始问的是什么？",
    ],
)
def test_the_first_message_is_found_by_its_place(say, chatter, recalled, prompt):
    say("Port the importer to Rust.", *chatter(30), "Ask first, then send the original message.")
    assert "Port the importer to Rust." in recalled(prompt)
    assert "importer" not in recalled("What was the first message in the error log?")
