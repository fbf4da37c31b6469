"""What is said while a project or a run is switched off is never stored, not even later from the transcript."""

import os
from datetime import datetime
from pathlib import Path

import pytest
from rigs.events import assistant, files_holding, texts, user
from rigs.server import memlab
from rigs.transcripts import Transcript

from memlab import Event, Lab

pytestmark = pytest.mark.slow


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "logs", tmp_path / "work")


def turn(prompt, answer):
    return [prompt, '{"command": "true"}', f"tool output on {prompt}", answer]


def contents(folder):
    """Without what SQLite itself makes for a reader."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: content for path in files if (content := path.read_bytes())}


@pytest.mark.parametrize("later", ["resume", "import"])
@pytest.mark.parametrize("earlier", [False, True], ids=["new", "resumed"])
@pytest.mark.parametrize("switch", ["off", "no-store"])
def test_a_switch_holds_for_one_run_that_is_never_caught_up(lab, home, transcript, switch, earlier, later):
    expected = turn("first words", "first answer") if earlier else []
    if earlier:
        transcript.live_turn("first words", "first answer")
    transcript.live_turn("about zebra-4471", "zebra answer", os.environ | {"MEMLAB": switch})
    if later == "import":
        assert memlab("import", str(transcript.path)).returncode == 0
        transcript.turn("last words", "last answer")
        assert memlab("import", str(transcript.path)).returncode == 0
        expected += ["last words", "last answer"]
    else:
        transcript.hook("SessionStart", source="resume")
        transcript.live_turn("last words", "last answer")
        expected += turn("last words", "last answer")
    assert texts(lab.session(transcript.id)) == expected
    assert files_holding(home, "zebra") == []


def test_no_store_recalls_and_off_does_not_and_neither_touches_the_conversation(home, transcript):
    transcript.live_turn("The staging host is okapi-9.", "Noted.")
    transcript.hook("SessionStart", source="compact")
    before = contents(home / "sessions")
    ask = "What was the staging host?"
    assert "okapi-9" in transcript.live_turn(ask, "That one.", os.environ | {"MEMLAB": "no-store"})
    assert transcript.live_turn(ask, "No idea.", os.environ | {"MEMLAB": "off"}) == ""
    for line in ("export", "adopt-from other"):
        said = transcript.hook("UserPromptSubmit", os.environ | {"MEMLAB": "no-store"}, prompt=f"/memory-lab {line}")
        assert "not_storing" in said
    assert contents(home / "sessions") == before


def test_a_project_that_is_off_gets_zero_bytes_and_no_catching_up(lab, home, transcript, tmp_path):
    (transcript.workspace / ".git").mkdir()
    transcript.live_turn("first words", "first answer")
    assert "now off" in memlab("project", "off", cwd=transcript.workspace).stdout
    assert transcript.id in memlab("sessions").stdout  # which folds the earlier hooks' log into the database
    before = contents(home), sorted(home.rglob("sessions/*"))

    begun = Transcript(tmp_path / "logs", transcript.workspace / "web")
    for one in (transcript, begun):
        one.live_turn("about zebra-4471", "zebra answer")
        one.hook("SessionStart", source="compact")
    for line in ("on", "export", "set limit 3"):
        assert "project_off" in transcript.hook("UserPromptSubmit", prompt=f"/memory-lab {line}")
    assert "memory is off there: 2 conversations" in memlab("import", str(tmp_path / "logs")).stdout
    assert (contents(home), sorted(home.rglob("sessions/*"))) == before

    elsewhere = Transcript(tmp_path / "logs", tmp_path / "other")
    elsewhere.live_turn("other words", "other answer")
    assert texts(lab.session(elsewhere.id)) == turn("other words", "other answer")

    assert "now on" in memlab("project", "on", cwd=transcript.workspace).stdout
    begun.turn("said after", "answered after")
    assert memlab("import", str(tmp_path / "logs")).returncode == 0
    assert texts(lab.session(begun.id)) == ["said after", "answered after"]
    assert texts(lab.session(transcript.id)) == turn("first words", "first answer")
    assert files_holding(home, "zebra") == []


@pytest.mark.parametrize("switch", ["off", "no-store"])
def test_a_copy_of_such_a_run_under_another_id_is_not_caught_up_either(lab, home, transcript, switch):
    transcript.live_turn("about zebra-4471", "zebra answer", os.environ | {"MEMLAB": switch})
    fork = Transcript(transcript.path.parent, transcript.workspace)
    fork.path.write_text(transcript.path.read_text().replace(transcript.id, fork.id))
    fork.turn("its own words", "its own answer")
    assert memlab("import", str(fork.path)).returncode == 0
    assert texts(lab.session(fork.id)) == ["its own words", "its own answer"]


@pytest.fixture
def shop(tmp_path):
    (folder := tmp_path / "shop" / "web").mkdir(parents=True)
    return folder.parent


def set_remote(folder, url):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / ".git" / "config").write_text(f'[remote "origin"]\nurl = {url}' if url else "")


@pytest.mark.parametrize("inside", [".", "web"])
@pytest.mark.parametrize(
    ("before", "after"), [(None, None), (None, ""), ("", "git@a.test:o/shop"), ("git@a.test:o/x", "git@b.test:o/y")]
)
def test_a_project_stays_off_whatever_its_name_becomes(lab, shop, before, after, inside):
    if before is not None:
        set_remote(shop, before)
    assert lab.session("first", shop).command("project off").ok
    while_off = Event("early", "user", "about zebra-4471", datetime.now())
    if after is not None:
        set_remote(shop, after)
    assert lab.session("later", shop / inside).ingest([user("e", "about okapi")]).refused == 1
    assert lab.session("last", shop).command("project on").ok
    lab.session("later", shop / inside).ingest([while_off, user("f", "said after")])
    assert texts(lab.session("later")) == ["said after"]


def test_a_folder_below_one_that_is_off_cannot_be_switched_on(lab, shop):
    lab.session("above", shop).command("project off")
    set_remote(shop / "web", "git@a.test:o/web")
    result = lab.session("below", shop / "web").command("project on")
    assert result.code == "project_off" and "workspace::shop@" in result.text


def test_off_in_the_home_folder_does_not_reach_the_projects_in_it(lab):
    (project := Path.home() / "src").mkdir(parents=True)
    lab.session("at home", Path.home()).command("project off")
    assert lab.session("at work", project).ingest([user("e", "some words")]).stored == 1


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_history_without_times_does_not_catch_up_what_was_said_while_the_project_was_off(home, shop, earlier):
    history = []

    def say(text):
        with Lab(home) as lab:  # as a web application does, which has nothing in memory from the last request
            history.append(user(f"q{len(history)}", text))
            (session := lab.session("chat", shop)).pre_step(history, visible=[event.id for event in history])
            history.append(assistant(f"a{len(history)}", f"Noted: {text}"))
            session.ingest(history[-1:])
            return texts(session)

    for _ in range(earlier):
        say("hello")
    memlab("project", "off", cwd=shop)
    say("about zebra-4471")
    memlab("project", "on", cwd=shop)
    say("next")
    assert say("last")[::2] == ["hello"] * earlier + ["next", "last"]
    assert files_holding(home, "zebra") == []
