"""A wider `off` stops all that it covers, and only an `on` said afterwards lets something in."""

import subprocess
import time
from datetime import UTC, datetime
from itertools import count

import pytest
from rigs.events import assistant, files_holding, texts, user

from memlab import Lab

IDS = count()


def said_now(text="some words", **more):
    return user(f"e{next(IDS)}", text, at=datetime.now(UTC), **more)


def records(session):
    return session.ingest([said_now()]).stored == 1


@pytest.fixture
def chat(lab, tmp_path):
    (tmp_path / "shop").mkdir()
    return lab.session("chat", tmp_path / "shop", host="dsh")


@pytest.fixture(params=["command", "editor", "form"])
def switch_all(request, lab, chat, home):
    def switch(on):
        if request.param == "command":
            assert lab.session("other").command(f"config set enabled {'on' if on else 'off'}").ok
        elif request.param == "editor":
            home.mkdir(exist_ok=True)
            time.sleep(0.02)  # a file's time is coarser than an event's
            (home / "config.toml").write_text(f"enabled = {str(on).lower()}")
        else:
            lab.session("other", host="dsh", form={"enabled": on})
            lab.session("chat", form={"enabled": on} if not on else None)
        lab.session("other").ingest([said_now()])

    return switch


def test_off_and_on_leave_no_exception_behind(chat, switch_all):
    assert chat.command("off").ok and chat.command("on").ok
    assert records(chat)
    switch_all(False)
    assert not records(chat) and not chat.settings.enabled


def test_an_on_counts_only_against_the_off_that_it_followed(lab, chat, switch_all):
    switch_all(False)
    while_off = said_now("before the exception")
    assert chat.command("on").ok
    assert records(chat) and not records(lab.session("other"))
    switch_all(True)
    switch_all(False)
    assert not records(chat)
    assert chat.command("set limit 3").ok and not records(chat)
    assert chat.command("on").ok and records(chat)
    if "form" not in chat.facts:  # a form's `off` is known only from the hooks that carry it
        assert chat.ingest([while_off]).refused == 1


def test_what_is_said_after_an_exception_is_taken_back_stays_out(chat):
    for line in ("config set enabled off", "on", "reset"):
        assert chat.command(line).ok
    unseen = said_now()
    assert chat.command("config set enabled on").ok
    assert chat.ingest([unseen]).refused == 1 and records(chat)


def test_a_fork_inherits_a_present_exception(lab, chat):
    assert chat.command("config set enabled off").ok and chat.command("on").ok and records(chat)
    assert (fork := lab.session("fork")).fork_from("chat")
    assert records(fork) and len(texts(fork)) == 2


def test_a_project_is_let_in_until_memory_is_switched_off_again(chat):
    assert chat.command("config set enabled off").ok
    while_off = said_now()
    assert chat.command("project on").ok
    assert records(chat) and chat.ingest([while_off]).refused == 1
    assert chat.command("config set enabled off").ok
    assert not records(chat)


def test_a_file_written_by_hand_can_let_a_project_in(chat, home):
    home.mkdir()
    (home / "config.toml").write_text(f'enabled = false\n[projects."{chat.project}"]\nenabled = true')
    assert records(chat)


def test_a_form_overrides_no_other_off(lab, chat):
    chat.command("config set enabled off")
    assert not records(lab.session("chat", form={"enabled": True}))


def test_nothing_said_while_everything_was_off_is_caught_up_in_a_conversation_that_no_hook_saw(lab, chat):
    before = said_now("before")
    chat.command("config set enabled off")
    during = said_now("during")
    chat.command("config set enabled on")
    (later := lab.session("imported")).ingest([before, during, said_now("after")])
    assert texts(later) == ["before", "after"]


@pytest.mark.parametrize("off", ["off", "project off", "config set enabled off"])
@pytest.mark.parametrize("wrong_at", ["off", "on"])
def test_a_clock_that_was_fast_neither_stops_recording_nor_lets_anything_in(chat, monkeypatch, off, wrong_at):
    def run(line, when):
        with monkeypatch.context() as patch:
            if when == wrong_at:
                patch.setattr(time, "time", lambda real=time.time: real() + 8 * 3600)
            assert chat.command(line).ok

    run(off, "off")
    assert not records(chat)
    unseen = assistant("unseen", "said while off", at=datetime.now(UTC))
    run(off.replace("off", "on"), "on")
    chat.ingest([unseen, said_now("said while on")])
    assert texts(chat) == ["said while on"]


def test_a_run_that_was_killed_is_not_caught_up_by_an_older_process(home, chat, monkeypatch):
    with monkeypatch.context() as run:
        run.setenv("MEMLAB", "off")
        with Lab(home) as other:
            other.session("chat").ingest([said_now("a question")])
    chat.ingest([assistant("answer", "its answer", at=datetime.now(UTC)), said_now("the next run")])
    assert texts(chat) == ["the next run"]


@pytest.mark.parametrize("answered", [True, False])
def test_a_resent_history_loses_only_what_was_said_while_the_project_was_off(chat, home, answered):
    chat.command("project off")
    history = [user("1", "about zebra-4471"), assistant("2", "zebra noted")][: 1 + answered]
    chat.ingest(history)
    chat.command("project on")
    history += [user("3", "first"), assistant("4", "second"), user("5", "third")]
    chat.pre_step(history, visible=[event.id for event in history])
    assert texts(chat) == ["first", "second", "third"] and files_holding(home, "zebra") == []


def test_memory_is_off_while_the_agent_is_in_a_project_that_is_off(lab, tmp_path):
    (payroll := tmp_path / "src" / "payroll").mkdir(parents=True)
    lab.session("there", payroll).command("project off")
    assert records(lab.session("chat", payroll.parent))
    assert not records(lab.session("chat", payroll))
    unseen = assistant("unseen", "said in payroll", at=datetime.now(UTC))
    lab.session("chat", payroll.parent).ingest([unseen, said_now("back")])
    assert texts(lab.session("chat")) == ["some words", "back"]

    events = [said_now("outside", cwd=str(payroll.parent)), said_now("inside", cwd=str(payroll / "docs"))]
    lab.session("there").command("project on")
    lab.session("imported", payroll.parent).ingest(events)
    assert texts(lab.session("imported")) == ["outside"]


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b.test", *words], cwd=folder, check=True)


def test_a_removed_worktree_of_a_project_that_was_off_stays_out(home, chat, tmp_path):
    for line in ("init -q", "commit -q --allow-empty -m start", "worktree add -q ../feature"):
        git(tmp_path / "shop", *line.split())
    with Lab(home) as lab:
        assert lab.session("main", tmp_path / "shop").command("project off").ok
        unseen = assistant("unseen", "said while off", at=datetime.now(UTC))
        assert not records(lab.session("work", tmp_path / "feature"))
    git(tmp_path / "shop", "worktree", "remove", "../feature")
    with Lab(home) as lab:
        assert lab.session("work", tmp_path / "feature").ingest([unseen]).refused == 1


@pytest.mark.parametrize(
    "name", ["git::a.test/Acme/Payroll", "git@a.test:Acme/Payroll.git", "https://a.test/acme/payroll/"]
)
def test_a_project_may_be_spelled_as_its_remote_is(lab, home, tmp_path, name):
    (tmp_path / "work/.git").mkdir(parents=True)
    (tmp_path / "work/.git/config").write_text('[remote "origin"]\nurl = git@a.test:Acme/Payroll.git')
    home.mkdir()
    (home / "config.toml").write_text(f'[projects."{name}"]\nenabled = false\n')
    assert not records(session := lab.session("chat", tmp_path / "work"))
    assert session.command("project on").ok and records(session)
