import time
from datetime import datetime, timedelta

import pytest

from memlab import Event
from memlab.recall import Query, find

MONDAY = datetime(2026, 3, 2, 10)
DAYS = [MONDAY, MONDAY + timedelta(hours=2), MONDAY + timedelta(days=1)]


def say_all(chat, texts, times=DAYS):
    return [chat(f"day {number}").say(text, at) for number, (text, at) in enumerate(zip(texts, times, strict=False))]


@pytest.mark.parametrize(
    "texts",
    [
        ["Always use pnpm here.", "Fix the build. Please use pnpm!", "use pnpm"],
        ["Commit messages go in English", "commit messages go in plain English", "Commit messages go in English."],
        ["commit and update changelog", "commit this and update changelog", "Commit, and update the changelog"],
        ["timeout = 30", "The timeout is 45 seconds", "timeout: 60"],
        ["提交信息一律用中文写。", "提交信息一律用中文写", "请提交信息一律用中文写"],
    ],
)
def test_what_was_said_three_times_over_two_days_is_a_candidate(chat, a, b, stranger, texts):
    say_all(chat, texts)
    (item,) = a.run("inbox").data["items"]
    assert (item["kind"], item["text"], len(item["sources"])) == ("candidate", texts[-1], 3)
    assert stranger.inbox() == [] and b.recall(texts[0]) == ""
    assert len(a.run(f"inbox accept {item['id']}").data["note"]["sources"]) == 3
    assert texts[-1] in b.recall(texts[0]) and a.inbox() == []


@pytest.mark.parametrize(
    ("texts", "times"),
    [
        (["The timeout is 45 seconds"] * 2, DAYS[1:]),
        (["The timeout is 45 seconds"] * 3, [MONDAY + timedelta(hours=hours) for hours in (0, 4, 8)]),
        (["The timeout is 45 seconds"] * 3, [MONDAY + timedelta(hours=13.9, minutes=step) for step in (0, 9, 18)]),
        (["Always use pnpm", "Always use pnpm", "Never use pnpm"], DAYS),
        (["Use pnpm instead of npm", "Use npm instead of pnpm"], DAYS),
        (["let's do 1", "Let's do 1.", "let's do 1"], DAYS),
        (["commit, push and open a PR"] * 3, DAYS),
        (["respond to the PR comments"] * 3, DAYS),
        (["The nightly build is broken"] * 3, DAYS),
        (["Don't commit this yet", "Use option 2. Don't commit this yet.", "use option 2"], DAYS),
        ([f"Implement the plan:\n\n# {name}\n\n### 2. Tests\nAlways run the linter." for name in "ABC"], DAYS),
        ([f"I get:\nreview {number}\nSeverity: medium\nThe handler is slow" for number in range(3)], DAYS),
        (["Port the parser. Use the old grammar. Then report back."] * 2, DAYS),
        (["Please continue. Run the tests. Thanks!"] * 3, DAYS),
        (["That's super helpful, thank you! It is still failing on the second step."] * 3, DAYS),
        (["Why does the nightly build keep failing?"] * 3, DAYS),
        ([f"Fix the failing {name} unit test" for name in ("login", "cart", "mail")], DAYS),
        (["The database password: Zx9-quokka-771"] * 3, DAYS),
        (["```\nlevel = debug\n```"] * 3, DAYS),
    ],
)
def test_the_rest_is_no_candidate(chat, a, texts, times):
    say_all(chat, texts, times)
    assert a.inbox() == []


@pytest.mark.parametrize(
    ("first", "second", "offered"),
    [
        ("Use pnpm, not npm.", "No, don't use npm, use pnpm instead", "No, don't use npm, use pnpm instead"),
        ("Add a flag. Never push to main.", "I told you: never push to main!", "I told you: never push to main!"),
        ("use a draft PR for reviews", "can you open a draft PR for review?", "use a draft PR for reviews"),
        ("不要直接推送到主分支", "改一下标题。不要直接推送到主分支。", "不要直接推送到主分支。"),
    ],
)
def test_an_instruction_that_came_up_in_two_conversations_is_a_candidate(chat, a, first, second, offered):
    chat("first").say(first)
    assert a.inbox() == []
    chat("second").say(second)
    assert a.inbox() == [("candidate", offered)]


def test_what_was_typed_into_refusals_counts(chat, a):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    for name in ("first", "second"):
        events = [
            Event(f"{name}-1", "tool_result", f"{refusal}never amend pushed commits", tool="Bash", is_error=True),
            Event(f"{name}-2", "tool_result", "error: always name a user", tool="Bash", is_error=True),
        ]
        chat(name).session.ingest(events)
    assert a.inbox() == [("candidate", "never amend pushed commits")]
    a.run(f"inbox accept {a.run('inbox').data['items'][0]['id']}")
    assert "never amend pushed commits" in a.recall("May I amend pushed commits?")


def test_a_fork_does_not_say_it_again(chat, a):
    for at in DAYS[1:]:
        a.say("Always use pnpm", at)
    chat("fork").session.fork_from("a")
    assert a.inbox() == []


def test_a_dismissed_candidate_does_not_come_back(chat, a, files_with):
    say_all(chat, ["Always use zebrafinch"] * 3)
    a.run(f"inbox dismiss {a.run('inbox').data['items'][0]['id']}")
    a.say("Always use zebrafinch")
    assert a.inbox() == []
    assert not [name for name in files_with("zebrafinch") if name.startswith("notes")]


@pytest.mark.parametrize("line", ["share here off", "off", "forget purge {}"])
def test_what_is_private_off_or_forgotten_does_not_count(chat, a, line):
    refs = say_all(chat, ["Always use pnpm"] * 2)
    chat("day 0").run(line.format(refs[0]))
    assert a.inbox() == []


def test_a_conflict_is_resolved_and_that_can_be_rolled_back(a, b):
    old, new = a.note("We deploy to eu-1"), a.note("We deploy to us-2")
    assert a.inbox() == [("conflict", "We deploy to us-2")]
    a.run(f"inbox accept {new}", "usage")
    a.run(f"inbox resolve {new}")
    assert a.inbox() == [] and "eu-1" not in b.recall("Where do we deploy?")
    a.run(f"rollback {old}")
    assert a.inbox() == [("conflict", "We deploy to eu-1")]
    a.run(f"inbox dismiss {old}")
    packet = b.recall("Where do we deploy?")
    assert a.inbox() == [] and "eu-1" in packet and "us-2" in packet and "conflicts" not in packet


def test_resolving_for_the_models_note_accepts_it(a, b):
    a.note("We deploy to eu-1")
    id = a.propose("We deploy to us-2").data["id"]
    assert id not in b.recall("Where do we deploy?")
    a.run(f"inbox resolve {id}")
    assert a.inbox() == [] and "us-2" in b.recall("Where do we deploy?")


def test_a_watched_note_that_changed_is_listed(a, b):
    watched, other = a.note("The limit is 10"), a.note("Releases are cut on Fridays")
    a.run(f"watch {watched}")
    assert a.inbox() == []
    b.run(f"correct {watched} The limit is 20")
    b.run(f"correct {other} Releases are cut on Mondays")
    assert "was: The limit is 10" in a.run("inbox").text and a.inbox() == [("changed", "The limit is 20")]
    a.run(f"inbox accept {watched}")
    assert a.inbox() == []
    a.run(f"unwatch {watched}")
    b.run(f"correct {watched} The limit is 30")
    assert a.inbox() == []


def test_a_quarantined_note_is_listed_and_dismissed(a):
    id = a.note("password: Zx9-quokka-771")
    assert a.inbox() == [("quarantined", "password: [REDACTED]")]
    assert a.run("status").data["bank"]["inbox"] == 1
    a.run(f"inbox dismiss {id}")
    assert a.run("notes").data["notes"] == []


def test_a_rating_shifts_rank_in_other_conversations_too_and_fades(a, b, monkeypatch):
    a.run("share on")
    for text in ("The invoice exporter writes parquet.", *["Unrelated."] * 15, "The invoice exporter writes hourly."):
        a.say(text)
    a.session.compacted()

    question = "What does the invoice exporter write?"

    def best(chat):
        return find(chat.session.conversation, Query(question, explicit=True))

    first, second = (hit.text for hit in best(a)[:2])
    a.run("project set limit 1")
    assert first in a.prompt(question)
    for _ in range(2):
        a.run("rate down")
    assert [hit.text for hit in b.session.recall(question).hits] == [second]
    assert {hit.text: hit.why["rating"] for hit in best(b) if "rating" in hit.why} == {first: -1}
    a.run("rate up")
    assert [hit.text for hit in b.session.recall(question).hits] == [first]
    assert (best(b)[0].text, best(b)[0].why["rating"]) == (first, 1)
    later = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert best(b)[0].why["rating"] == 0.5
