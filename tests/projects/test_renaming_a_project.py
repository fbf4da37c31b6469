"""A project keeps what it has through a new remote or a move, and nothing else gets it."""

import shutil
import time

import pytest

from memlab import Event, Lab

SHOP, STORE = "git@example.test:acme/shop.git", "git@example.test:acme/store.git"
EVERYTHING = {"rule", "note", "conversation"}


@pytest.fixture
def run(home):
    """Each call is a process of its own, as at a terminal."""

    def run(folder, *lines, id="terminal"):
        with Lab(home, background=False) as lab:
            results = [lab.session(f"{id} {time.time_ns()}", folder).command(line) for line in lines]
        assert all(result.ok for result in results), results
        return results[-1]

    return run


@pytest.fixture
def say(home):
    def say(folder, text):
        with Lab(home, background=False) as lab:
            return lab.session(f"chat {time.time_ns()}", folder).ingest([Event(id="1", kind="user", text=text)]).stored

    return say


@pytest.fixture
def fill(run, say):
    def fill(folder, word="alpha"):
        say(folder, f"The invoice queue is called conversation-{word}.")
        run(folder, f"rule Obey rule-{word}.", f"remember The invoice queue needs note-{word}", "share on")
        return folder

    return fill


@pytest.fixture
def known(home):
    """What a new conversation in the folder is told of the things that `fill` saved."""

    def known(folder, word="alpha"):
        with Lab(home, background=False) as lab:
            packet = lab.session(f"new {time.time_ns()}", folder).recall("invoice queue")
        return {kind for kind in EVERYTHING if packet and f"{kind}-{word}" in packet.text}

    return known


@pytest.fixture
def make(repository, tmp_path):
    def make(kind, name="shop"):
        if kind == "plain":
            (tmp_path / name).mkdir(parents=True)
            return tmp_path / name
        return repository(name, SHOP if kind == "remote" else None)

    return make


def test_everything_follows_a_renamed_remote_twice_and_back(make, git, fill, known, run, repository):
    folder = fill(make("remote"))
    for url in (STORE, "https://other.test/team/store"):
        git(folder, "remote", "set-url", "origin", url)
        assert known(folder) == EVERYTHING
        fill(folder, "beta")
    assert run(folder, "bank").data["name"] == "git::other.test/team/store"
    assert known(repository("fresh clone", url)) == EVERYTHING
    git(folder, "remote", "set-url", "origin", SHOP)
    assert known(folder) == known(folder, "beta") == EVERYTHING


@pytest.mark.parametrize("kind", ["plain", "local", "remote"])
def test_everything_follows_a_moved_folder_and_its_old_path_gets_nothing(make, fill, known, repository, run, kind):
    old = fill(make(kind))
    new = old.rename(old.with_name("renamed"))
    unrelated = repository("shop", None)
    run(unrelated, "share on")
    assert known(unrelated) == set()
    fill(unrelated, "beta")
    assert (known(new), known(new, "beta")) == (EVERYTHING, set())
    run(new, "remember Something else")
    assert (known(unrelated), known(unrelated, "beta")) == (set(), EVERYTHING)
    assert known(new.rename(old.with_name("again"))) == EVERYTHING


def test_a_repository_is_known_on_another_disk_but_a_copy_is_another_project(make, fill, known, tmp_path):
    old = fill(make("local"))
    copy = shutil.copytree(old, tmp_path / "disk")
    assert known(copy) == set()
    shutil.rmtree(old)
    assert known(copy) == EVERYTHING


@pytest.mark.parametrize("before", ["plain", "local"])
@pytest.mark.parametrize("after", ["plain", "local", "remote"])
def test_a_new_folder_at_a_deleted_ones_path_inherits_nothing(make, fill, known, run, before, after):
    shutil.rmtree(fill(make(before)))
    folder = make(after)
    assert not run(folder, "share").data["share"]
    run(folder, "share on")
    assert known(folder) == set()


def test_a_folder_keeps_everything_as_it_becomes_a_repository_with_a_remote(make, fill, known, git, repository):
    folder = fill(make("plain"))
    git(folder, "init")
    assert known(folder) == EVERYTHING
    git(folder, "remote", "add", "origin", SHOP)
    assert known(folder) == EVERYTHING
    fill(folder, "beta")
    assert known(repository("clone", SHOP)) == EVERYTHING


def test_two_projects_that_have_data_are_not_merged(make, fill, known, git, repository, run):
    folder, other = fill(make("remote")), fill(repository("store", STORE), "beta")
    git(folder, "remote", "set-url", "origin", STORE)
    run(folder, "remember Something else")
    assert known(folder) == known(other) == set()
    assert "git::example.test/acme/shop" in run(folder, "bank").text
    git(folder, "remote", "set-url", "origin", SHOP)
    assert (known(folder), known(folder, "beta")) == (EVERYTHING, set())


def test_forks_reach_neither_their_upstream_nor_each_other(make, fill, known, git, repository, say):
    upstream, forks = fill(make("remote")), [repository(name, SHOP) for name in ("one", "two")]
    for fork in forks:
        say(fork, "Hello.")
        git(fork, "remote", "set-url", "origin", f"git@example.test:{fork.name}/shop.git")
    fill(forks[0], "beta")
    assert known(upstream) == EVERYTHING and known(forks[1]) >= {"rule", "note"}
    assert known(upstream, "beta") == known(forks[1], "beta") == set()


def test_two_servers_on_one_host_are_two_projects(fill, known, repository, run):
    fill(repository("one", "http://localhost:3000/acme/shop"))
    other = fill(repository("other", "http://localhost:4000/acme/shop"), "beta")
    assert (known(other), known(other, "beta")) == (set(), EVERYTHING)
    assert known(repository("by ssh", "ssh://git@localhost:2222/acme/shop")) == EVERYTHING
    assert known(repository("again", "http://localhost:4000/acme/shop"), "beta") == EVERYTHING


def test_a_new_rewrite_of_the_address_keeps_the_notes(make, fill, known, git):
    folder = fill(make("remote"))
    git(folder, "config", "--global", "url.https://mirror.test/.insteadOf", "git@example.test:")
    assert known(folder) == EVERYTHING


@pytest.mark.parametrize("kind", ["plain", "local", "remote"])
def test_off_holds_through_a_move_and_a_new_remote_until_on_is_said(make, git, run, say, kind):
    run(folder := make(kind), "project off")
    folder = folder.rename(folder.with_name("renamed"))
    if kind == "remote":
        git(folder, "remote", "set-url", "origin", STORE)
    (folder / "below").mkdir()
    assert not say(folder, "Secret.") and not say(folder / "below", "Secret.")
    run(folder, "project on")
    assert say(folder, "Public.")


def test_off_holds_in_a_clone_that_still_has_the_old_address(make, git, run, say, repository):
    folder, stale = make("remote"), repository("stale", SHOP)
    say(folder, "Hello.")
    git(folder, "remote", "set-url", "origin", STORE)
    run(folder, "project off")
    assert not say(stale, "Secret.")


def test_off_holds_for_a_transcript_from_the_old_path(make, run, say):
    old = make("local")
    say(old, "Hello.")
    run(old.rename(old.with_name("renamed")), "project off")
    assert not say(old / "web", "Secret.")


def test_off_outlasts_damage_to_one_copy_of_the_file(make, run, say, home):
    run(folder := make("local"), "project off")
    (home / "projects.json").write_text("{")
    assert not say(folder.rename(folder.with_name("renamed")), "Secret.")


@pytest.mark.parametrize("switch", ["off", "no-store"])
def test_a_run_that_stores_nothing_notes_no_rename(make, fill, known, git, home, monkeypatch, say, switch):
    folder = fill(make("remote"))
    git(folder, "remote", "set-url", "origin", STORE)
    before = (home / "projects.json").read_bytes()
    monkeypatch.setenv("MEMLAB", switch)
    say(folder, "Hello.")
    assert ("rule" in known(folder)) == (switch == "no-store")
    assert (home / "projects.json").read_bytes() == before


@pytest.mark.parametrize("renamed", [False, True])
def test_a_home_without_the_file_keeps_its_projects(make, fill, known, git, home, renamed):
    folders = {"alpha": fill(make("remote")), "beta": fill(make("local", "local"), "beta")}
    for path in home.glob("projects.*"):
        path.unlink()
    if renamed:
        git(folders["alpha"], "remote", "set-url", "origin", STORE)
    assert [known(folder, word) for word, folder in folders.items()] == [EVERYTHING] * 2


def test_projects_that_are_restored_with_the_home_stay_theirs(make, fill, known, home, tmp_path):
    folder = fill(make("plain"))
    for restored in (folder, home):
        shutil.copytree(restored.rename(tmp_path / f"old {restored.name}"), restored)
    assert known(folder) == EVERYTHING
