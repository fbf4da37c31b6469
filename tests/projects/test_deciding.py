"""Only the same text is a repeat, and a decision reaches one card in one project."""

from datetime import datetime, timedelta

import pytest

PORT = "Which port does the staging database use?"
NEARLY_THE_SAME = [
    ("Always deploy the worker to stage", "Always deploy the worker to staging"),
    ("Always set DEBUG_MODE in the tests", "Always set debug_mode in the tests"),
    ("Always list the owner of each file", "Always list the owners of each file"),
]


def cards(chat):
    return chat.run("inbox").data["items"]


def ports(chat):
    return {port for port in ("5431", "5432", "5433") if port in chat.recall(PORT)}


def note(chat, port, scope=""):
    return chat.note(f"{scope} The staging database is on port {port}")


@pytest.mark.parametrize("texts", NEARLY_THE_SAME)
@pytest.mark.parametrize(("save", "show"), [("remember", "notes"), ("rule", "rules")])
def test_another_ending_or_case_is_another_note(a, texts, save, show):
    for text in texts * 2:
        a.run(f"{save} {text}")
    assert sorted(one["text"] for one in a.run(show).data[show]) == sorted(texts)


@pytest.mark.parametrize("texts", NEARLY_THE_SAME)
@pytest.mark.parametrize("action", ["accept", "dismiss"])
def test_each_frequent_wording_is_a_candidate_of_its_own(a, texts, action):
    for day in range(3):
        for text in texts:
            a.say(text, datetime(2026, 3, 2, 10) + timedelta(days=day))
    first, second = cards(a)
    assert {first["text"], second["text"]} == set(texts)
    a.run(f"inbox {action} {first['id']}")
    assert a.inbox() == [("candidate", second["text"])]


def test_a_candidate_that_has_new_words_is_not_accepted_unread(a):
    for day in range(3):
        a.say("timeout = 30", datetime(2026, 3, 2 + day))
    (card,) = cards(a)
    a.say("timeout = 60", datetime(2026, 3, 9))
    a.run(f"inbox accept {card['ref']}", "stale_revision")


@pytest.mark.parametrize("undo", ["rollback {everywhere}", "remember The staging database is on port 5431"])
def test_a_projects_note_overrules_a_global_one_only_there(a, b, stranger, undo):
    everywhere, here = note(a, 5431, "--global"), note(a, 5432)
    note(stranger, 5433)
    assert f"{everywhere} still holds" in a.run(f"inbox resolve {here}").text
    assert (ports(b), b.inbox()) == ({"5432"}, [])
    assert (ports(stranger), len(stranger.inbox())) == ({"5431", "5433"}, 1)
    stranger.run(f"inbox dismiss {everywhere}")
    assert ports(b) == {"5432"}
    a.run(undo.format(everywhere=everywhere))
    assert (ports(b), len(b.inbox()), stranger.inbox()) == ({"5431", "5432"}, 1, [])


def test_a_global_note_is_back_when_the_one_that_overruled_it_goes(a):
    note(a, 5431, "--global")
    a.run(f"inbox resolve {note(a, 5432)}")
    a.run(f"notes delete {a.run('notes').data['notes'][0]['id']}")
    assert ports(a) == {"5431"}


def test_a_global_note_that_wins_retires_only_this_projects(a, stranger):
    everywhere = note(a, 5431, "--global")
    note(a, 5432), note(stranger, 5433)
    a.run(f"inbox resolve {everywhere}")
    assert (ports(a), ports(stranger)) == ({"5431"}, {"5431", "5433"})


@pytest.mark.parametrize("name", ["id", "ref"])
def test_keeping_both_clears_one_conflict(a, name):
    ids = [note(a, port) for port in (5431, 5432, 5433)]
    assert "several conflicts" in a.run(f"inbox dismiss {ids[2]}", "usage").text
    while before := cards(a):
        a.run(f"inbox dismiss {before[-1][name]}")
        assert [card["ref"] for card in cards(a)] == [card["ref"] for card in before[:-1]]
        a.run(f"inbox dismiss {before[-1]['ref']}", "not_found")
    assert len(ports(a)) == 3


def test_resolving_one_pair_leaves_the_third_note(a):
    first, second, third = (note(a, port) for port in (5431, 5432, 5433))
    a.run(f"inbox resolve {first}+{third}")
    assert ports(a) == {"5431", "5432"}
    a.run(f"inbox resolve {second} {first}")
    assert ports(a) == {"5432"}


def test_a_proposal_and_its_conflict_are_separate_cards(a):
    note(a, 5431)
    proposal = a.propose("The staging database is on port 5432").data["id"]
    a.run(f"inbox dismiss {proposal}")
    assert len(a.run("notes").data["notes"]) == 1

    proposal = a.propose("The staging database is on port 5433").data["id"]
    a.run(f"inbox dismiss {next(card['id'] for card in cards(a) if card['kind'] == 'conflict')}")
    assert [kind for kind, _ in a.inbox()] == ["proposal"]
    a.run(f"inbox accept {proposal}")
    assert (a.inbox(), ports(a)) == ([], {"5431", "5433"})
