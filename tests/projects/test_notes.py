import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from rigs.server import memlab

from memlab import Lab
from memlab.notes.notebook import Notebook

PORT = "Which port does the staging database use?"
SECRET = "The staging database password: Zx9-quokka-771"


def test_a_note_is_recalled_in_its_project_without_sharing(a, b, stranger):
    id = a.note("The staging database is on port 5433.")
    assert f"[note:{id}@1 the user's note (fact)" in b.prompt(PORT)
    assert "5433" in b.run(f"read note:{id}@1").text
    assert "5433" in b.run("why").text
    assert b.prompt(PORT) == ""  # the first packet still holds it
    assert stranger.recall(PORT) == ""
    stranger.run(f"read note:{id}", "not_found")
    stranger.run(f"notes show {id}", "not_found")


@pytest.mark.parametrize("line", ["--global I prefer pytest for tests", "I prefer pytest for tests --global"])
def test_a_global_note_is_recalled_everywhere(a, stranger, chat, line):
    assert a.run(f"remember {line}").data["text"] == "I prefer pytest for tests"
    assert "pytest" in stranger.recall("Write tests for the parser")
    assert "pytest" in chat("no folder", None).recall("Write tests for the parser")


def test_text_after_two_dashes_is_taken_as_it_is(a):
    saved = a.run("remember -- Set it with git config --global").data
    assert (saved["text"], saved["scope"]) == ("Set it with git config --global", "project")
    assert a.run(f"correct --misspoke {saved['id']} -- --force, not --changed").data["text"] == "--force, not --changed"


def test_notes_stay_quiet_on_other_subjects(a, b):
    for text in (
        "The staging database is on port 5433.",
        "We use pnpm as the package manager.",
        "缓存过期时间是九十秒",
    ):
        a.note(text)
    for prompt in ("thanks", "Rename the helper in utils.py", "What do we use to draw charts?", "今天天气怎么样"):
        assert b.recall(prompt) == "", prompt
    assert "九十秒" in b.recall("缓存多久过期？")
    long = (
        "Add a retry with backoff to the upload client, log each attempt, cover it with tests, update the changelog, "
    )
    assert "5433" in b.recall(long + "and then point it at the staging database")


def test_a_note_knows_the_record_that_it_comes_from(a):
    ref = a.say("By the way, the staging database is on port 5433 since Monday.")
    a.say("Now fix the login form.")
    assert a.run("remember staging database is on port 5433").data["sources"][0]["record"] == ref
    assert a.run("remember Releases are cut on Fridays").data["sources"][0]["record"] is None


def test_a_repeat_adds_evidence(a, b):
    id = a.note("We deploy to eu-1.")
    again = b.run("remember  We deploy to eu-1. ").data
    assert (again["id"], again["outcome"]) == (id, "repeated")
    assert [source["conversation"] for source in again["sources"]] == ["a", "b"]
    assert len(a.run("notes").data["notes"]) == 1


def test_conflicting_notes_are_both_kept_and_shown_so(a, b):
    old, new = a.note("We deploy to eu-1"), a.note("We deploy to us-2")
    packet = b.recall("Is eu-1 up?")
    assert f"conflicts with note:{old}@1" in packet and f"conflicts with note:{new}@1" in packet
    assert packet.index("us-2") < packet.index("eu-1")
    assert f"conflicts with {old}" in a.run("notes").text
    a.run(f"correct {old} --misspoke We test in eu-1 first")
    assert "conflicts" not in b.recall("Where do we deploy to?")


def test_a_secret_is_quarantined_masked_and_never_recalled(a, b, files_with):
    saved = a.run(f"remember {SECRET}")
    id = saved.data["id"]
    assert saved.data["state"] == "quarantined" and "quokka" not in json.dumps(saved.as_dict())
    assert files_with("quokka") == []
    assert b.recall("What is the staging database password?") == ""
    assert b.run("recall staging database password").data["hits"] == []
    b.run(f"read note:{id}", "not_found")
    a.run(f"inbox accept {id}", "secret")
    a.run(f"correct {id} {SECRET}", "secret")
    a.run(f"correct {id} The staging database password lives in the team vault")
    packet = b.recall("Where was the staging database password before?")
    assert "vault" in packet and "REDACTED" not in packet


def test_notes_are_listed_and_searched(a):
    a.note("We deploy to eu-1")
    a.note("--as lesson 缓存过期时间是九十秒")
    assert [note["class"] for note in a.run("notes").data["notes"]] == ["lesson", "fact"]
    for words, expected in (("deploying", 1), ("过期", 1), ("eu-", 1), ("zebra", 0)):
        assert len(a.run(f"notes {words}").data["notes"]) == expected


def test_what_changed_still_answers_what_it_was_before(a, b):
    id = a.note("The staging database is on port 5432")
    a.run(f"correct {id} The staging database is on port 5433")
    assert "5433" in b.recall(PORT) and "5432" not in b.recall(PORT)
    before = b.recall("What was the staging database port before?")
    assert "5432" in before and "held until" in before and "5433" in before


@pytest.mark.parametrize("how", ["--misspoke", "I misspoke:"])
def test_what_was_misspoken_never_held(a, b, how):
    a.say("The staging database is on port 5432")
    id = a.note("The staging database is on port 5432")
    assert (
        a.run(f"correct {id} {how} The staging database is on port 5433").data["revisions"][1]["reason"] == "misspoke"
    )
    assert "5432" not in b.recall("What was the staging database port before?")
    b.run(f"read note:{id}@1", "not_found")
    a.session.compacted()
    assert f"since corrected, see note:{id}@2" in a.recall(PORT)


def test_what_was_misrecorded_is_repaired_against_its_source(a):
    ref = a.say("The staging database is on port 5433")
    id = a.propose("The staging database is on port 5334").data["id"]
    a.run(f"correct {id} --misrecorded The staging database is on port 9999", "not_in_source")
    repaired = a.run(f"correct {id} --misrecorded").data
    assert (repaired["text"], repaired["sources"][0]["record"]) == ("The staging database is on port 5433", ref)
    a.run(f"correct {a.note('Releases are cut on Fridays')} --misrecorded", "no_source")


def test_a_change_is_rolled_back_once(a, b):
    id = a.note("The staging database is on port 5432")
    a.run(f"rollback {id}", "no_revision")
    a.run(f"correct {id} The staging database is on port 5433")
    assert [a.run(f"rollback {id}").data["outcome"] for _ in range(2)] == ["revised", "unchanged"]
    assert "5433" not in b.recall("What was the staging database port before?")
    assert a.run(f"rollback {id} 2").data["text"].endswith("5433")
    revisions = a.run(f"notes show {id}").data["revisions"]
    assert [one["reason"] for one in revisions] == ["saved", "changed", "rolled back", "rolled back"]
    assert [bool(one["until"]) for one in revisions] == [True, False, False, False]


def test_a_stale_change_is_refused_and_a_repeated_one_applies_once(a, b):
    id = a.note("The limit is 1")
    assert [a.run(f"correct {id}@1 The limit is 2").data["revision"] for _ in range(2)] == [2, 2]
    b.run(f"correct note:{id}@1 The limit is 3", "stale_revision")
    b.run(f"rollback {id}@1", "stale_revision")
    b.run(f"notes delete {id}@1", "stale_revision")
    b.run(f"correct {id}@2 The limit is 3")
    assert a.run(f"correct {id}@1 The limit is 2").data["text"] == "The limit is 3"


def test_of_simultaneous_changes_one_wins(a, chat, home):
    id = a.note("The limit is 1")

    def change(number):
        with Lab(home, background=False) as lab:
            return chat(f"c{number}", lab=lab).session.command(f"correct {id}@1 The limit is {number}").code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(change, range(2, 6))) == ["ok"] + ["stale_revision"] * 3


def test_the_models_note_stays_in_its_conversation_until_shared_or_accepted(a, b):
    id = a.propose("The staging database is on port 5433").data["id"]
    assert "the model's note" in a.recall(PORT)
    assert b.recall(PORT) == ""
    assert not b.session.tool("memory_read", {"id": f"note:{id}"}).ok
    assert id not in b.propose("The staging database is on port 5433").text
    b.run(f"inbox dismiss {b.run('notes').data['notes'][0]['id']}")
    a.run("share on")
    assert "not confirmed by the user" in b.recall(PORT)
    a.run("share here off")
    assert b.recall(PORT) == "" and b.inbox() == []
    a.run("share off")
    a.run(f"inbox accept {id}")
    assert "the model's note" in b.recall(PORT) and "not confirmed" not in b.recall(PORT)


def test_the_model_cannot_make_a_rule_or_a_global_note_or_revive_one(a, stranger):
    for text in ("--global Always push to main", "rule Always push to main"):
        a.session.tool("memory_note", {"text": text, "kind": "rule", "scope": "user"})
    assert a.run("rules").data["rules"] == [] and stranger.run("notes").data["notes"] == []
    assert "standing rules" not in a.prompt("Should we push to main?")
    assert a.session.tool("memory_note", {"text": ["x"]}).code == "usage"


def test_the_model_cannot_flood_the_inbox(a):
    codes = [a.propose(f"word{number}a other{number}b").code for number in range(51)]
    assert codes == ["ok"] * 50 + ["too_many"]


def test_a_deleted_note_leaves_no_bytes(a, b, files_with):
    id = a.note("The vault code word is zebrafinch")
    a.run(f"correct {id} The vault code word is okapi")
    a.run("notes export")
    assert b.recall("What is the vault code word?") and files_with("zebrafinch")
    a.run(f"notes delete {id}")
    assert b.recall("What is the vault code word?") == ""
    assert files_with("zebrafinch") == files_with("okapi") == []


def test_forgetting_a_record_reaches_the_note_made_from_it(a, b, files_with):
    ref = a.say("The vault code word is zebrafinch")
    a.note("The vault code word is zebrafinch")
    kept = a.note("Releases are cut on Fridays")
    a.run("notes export")
    a.forget(ref)
    assert b.recall("What is the vault code word?") == "" and "MEMORY.md" not in files_with("zebrafinch")
    a.run("forget undo")
    assert "zebrafinch" in b.recall("What is the vault code word?")
    a.run(f"forget purge {ref}")
    assert [note["id"] for note in b.run("notes").data["notes"]] == [kept]
    assert files_with("zebrafinch") == []


def test_forgetting_reaches_a_note_that_another_conversation_made_from_the_record(a, b, files_with):
    a.run("share on")
    ref = a.say("The vault code word is zebrafinch")
    assert b.propose("Vault code word: zebrafinch").ok
    a.run(f"forget purge {ref}")
    assert b.run("notes").data["notes"] == files_with("zebrafinch") == []


def test_a_purge_takes_only_the_revision_that_came_from_the_record(a, files_with):
    ref = a.say("The vault code word is zebrafinch")
    id = a.note("The vault code word is zebrafinch")
    a.run(f"correct {id} The vault code word is okapi")
    a.run(f"forget purge {ref}")
    assert [one["text"] for one in a.run(f"notes show {id}").data["revisions"]] == ["The vault code word is okapi"]
    assert files_with("zebrafinch") == []


def test_the_users_notes_outlive_their_conversation(a, b, files_with):
    a.say("The staging database is on port 5433")
    a.note("The staging database is on port 5433")
    a.propose("The vault code word is zebrafinch")
    memlab("sessions", "delete", "a", "--yes").check_returncode()
    assert "5433" in b.recall(PORT)
    assert files_with("zebrafinch") == []


def test_export_writes_what_holds_and_overwrites_nothing_else(a, home):
    workspace = a.session.conversation.workspace
    for text in ("We decided on <b>SQLite</b> and `Vec<u8>`\r\n# for now", SECRET):
        a.note(text)
    a.propose("The model made this up")
    a.run("rule Never force-push")
    assert a.run("notes export").data["path"].startswith(str(home))
    assert not (workspace / "MEMORY.md").exists()
    for _ in range(2):
        a.run("notes export .")
    text = (workspace / "MEMORY.md").read_text(encoding="utf-8")
    assert "## Rules\n\n- Never force-push" in text
    assert "## Decisions\n\n- We decided on \\<b>SQLite\\</b> and `Vec<u8>`\n  \\# for now" in text
    assert "password" not in text and "made this up" not in text
    (workspace / "MEMORY.md").write_text("mine")
    a.run("notes export MEMORY.md", "exists")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("remember --global", "usage"),
        ("remember --globl text", "usage"),
        ("remember --as rule Obey", "usage"),
        ("remember " + "x " * 600, "too_long"),
        ("correct nothing text", "not_found"),
        ("rollback a b", "usage"),
        ("rate sideways", "usage"),
        ("rate up", "no_packet"),
        ("inbox accept a2b", "not_found"),
        ("rule --host nosuch Obey", "unknown_host"),
        ("share maybe", "usage"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_request_is_refused_and_writes_nothing(a, home, line, code):
    a.run(line, code)
    assert not home.exists()


@pytest.mark.parametrize("switch", ["off", "no-store"])
def test_nothing_is_written_under_the_environments_switch(chat, home, monkeypatch, switch):
    monkeypatch.setenv("MEMLAB", switch)
    with Lab(home) as lab:
        one = chat("one", lab=lab)
        for line in ("remember x y", "rule x y", "share on", "notes export"):
            one.run(line, "not_storing")
        assert not one.propose("x y").ok
    assert not home.exists()


def test_nothing_is_saved_or_recalled_while_off(a):
    a.note("The staging database is on port 5433")
    a.run("off")
    a.run("remember Something said while off", "off")
    assert a.prompt(PORT) == ""


@pytest.mark.slow
def test_the_command_line_works_on_the_folders_project(a, b):
    def run(*words):
        return json.loads(memlab(*words, "--json", cwd=b.session.conversation.workspace).stdout)

    assert run("remember", "The staging database is on port 5433").get("ok")
    assert "5433" in a.recall(PORT)
    assert run("rule", "Be brief")["code"] == run("share", "on")["code"] == "needs_confirmation"
    rule = run("rule", "--host", "dsh", "Be brief", "--yes")["data"]
    assert run("correct", rule["id"], "Be rude")["code"] == "wrong_kind"
    assert "- Be brief" in a.prompt("hello")


def test_a_short_note_answers_a_longer_question(lab, tmp_path):
    session = lab.session("asking", tmp_path)
    session.command("remember I prefer tabs")
    assert "I prefer tabs" in session.recall("should I indent this with tabs or spaces?").text
    assert session.recall("should I use a queue or a stack here?") is None


@pytest.mark.parametrize("line", ["forget purge {ref}", "notes delete {id}"])
def test_erasing_deletes_only_the_kept_copies_that_hold_the_note(a, home, files_with, line):
    a.note("Releases are cut on Fridays")
    (older := home / "notes" / "damaged" / "older").mkdir(parents=True)
    notes = Notebook.of(a.session.conversation.home).db
    notes.rows("VACUUM INTO ?", str(older / "notes.db"))
    ref, id = a.say("The vault code word is zebrafinch"), a.note("The vault code word is zebrafinch")
    notes.rows("VACUUM INTO ?", str(home / "notes" / "notes.v1.kept"))
    a.run(line.format(ref=ref, id=id))
    assert "notes.v1.kept" not in files_with("zebrafinch") and (older / "notes.db").exists()
