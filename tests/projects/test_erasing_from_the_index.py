"""A purge or a deletion leaves no term in the project's index, and takes no other conversation's recall away."""

import errno
import json
import os
import shutil
import sqlite3

import pytest
import tantivy
from rigs.server import memlab

from memlab import Lab
from memlab.index import shards
from memlab.index.index import Index
from memlab.sharing import upkeep
from memlab.sharing.pending import Pending
from memlab.sharing.project_index import Bank

pytestmark = pytest.mark.slow

ANIMALS = ["okapi", "quokka", "tapir", "wombat", "dugong", "gecko", "ibex", "kudu", "lemur"]


@pytest.fixture
def lab(home):
    with Lab(home, background=False) as lab:
        yield lab


@pytest.fixture
def herd(chat, a, monkeypatch):
    """Nine shared conversations in three shards."""
    monkeypatch.setattr(shards, "SHARD_SIZE", 170)
    herd = {animal: chat(f"c{number}") for number, animal in enumerate(ANIMALS)}
    a.run("share on")
    for animal, one in herd.items():
        one.say(f"Feed the {animal} exporter")
        one.say(f"The password hint is secret{animal}.")
        a.run("recall exporter")
    return herd


@pytest.fixture
def bank(a, herd):
    bank = Bank.of(a.session.conversation.home, a.session.conversation.project.name)
    assert len(list(bank.index.folder.glob("shard-*"))) == 3
    return bank


def terms_on_disk(bank):
    """Read every term dictionary, which keeps the terms of deleted passages too. None may lie outside an index."""
    found = set()
    for folder in {path.parent for path in bank.folder.rglob("*.term")}:
        meta = json.loads((folder / "meta.json").read_text())
        listed = {segment["segment_id"].replace("-", "") for segment in meta["segments"]}
        assert {path.stem for path in folder.glob("*.term")} == listed
        searcher = tantivy.Index.open(str(folder)).searcher()
        for field in meta["schema"]:
            if field["type"] == "text":
                found.update(term for term, _ in searcher.terms_with_prefix(field["name"], ""))
    return found


def searchable(bank):
    """What the index answers as it is, with no catching up."""
    snapshot = bank.index.snapshot()
    return {animal for animal in ANIMALS if snapshot and snapshot.frequency(animal)}


def segments(bank):
    return {path.name for path in bank.index.folder.glob("*.term")}


def purge_hint(one):
    one.run(f"forget purge {one.session.conversation.store.get(2).ref}")


def test_a_purge_makes_one_shard_again_and_leaves_no_term(bank, herd):
    others = {path.name for name in ("shard-1", "shard-3") for path in (bank.index.folder / name).glob("*.term")}
    assert "secretwombat" in terms_on_disk(bank)
    purge_hint(herd["wombat"])
    assert "secretwombat" not in terms_on_disk(bank) and "secretdugong" in terms_on_disk(bank)
    assert searchable(bank) == set(ANIMALS) and others < segments(bank)
    assert bank.pending.since() == {}


@pytest.mark.parametrize("before", ["hidden", "private"])
def test_a_purge_reaches_the_terms_of_passages_that_were_dropped_before(bank, herd, a, before):
    one = herd["wombat"]
    one.say("Feed it twice")
    ref = one.session.conversation.store.get(2).ref
    one.forget(ref) if before == "hidden" else one.run("share here off")
    assert "secretwombat" not in a.run("recall secretwombat").text
    one.run(f"forget purge {ref}")
    assert "secretwombat" not in terms_on_disk(bank)
    assert ("wombat" in searchable(bank)) == (before == "hidden")


def test_a_deletion_leaves_the_others_searchable_at_once(bank):
    memlab("sessions", "delete", "c3", "--yes").check_returncode()
    assert searchable(bank) == set(ANIMALS) - {"wombat"}
    assert not {"wombat", "secretwombat"} & terms_on_disk(bank)
    assert "c3" not in bank.index.sources().values() and bank.pending.since() == {}


def test_searches_are_answered_while_the_shard_is_made_again(bank, herd, home, monkeypatch):
    seen = []
    update = Index.update

    def watched(index, *arguments):
        if index.folder.name.startswith("shard-"):
            with Lab(home, background=False) as other:
                seen.append(searchable(Bank.at(other.home, bank.folder)))
        return update(index, *arguments)

    monkeypatch.setattr(Index, "update", watched)
    purge_hint(herd["wombat"])
    assert seen and all(animals >= set(ANIMALS) - {"wombat"} for animals in seen)


def test_an_erasure_that_was_killed_is_finished_by_the_next(bank, herd, a, monkeypatch):
    class Killed(BaseException):
        pass

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(shards.ShardedIndex, "write", die)
        bank.erase(["c3"], None)
    assert "wombat" in terms_on_disk(bank)
    bank.erase(["c3"], None)
    assert "wombat" not in terms_on_disk(bank)
    assert "dugong" in a.run("recall dugong exporter").text


@pytest.mark.parametrize("even_empty_files", [False, True])
def test_a_full_disk_costs_only_the_shard_and_only_until_there_is_room(bank, a, monkeypatch, even_empty_files):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(shards, "replace_file", full)
        patch.setattr(Index, "update", full)
        if even_empty_files:
            patch.setattr(Pending, "add", full)
        bank.erase(["c3"], None)
    assert "wombat" not in terms_on_disk(bank)
    assert searchable(bank) == set(ANIMALS[:3] + ANIMALS[6:])
    assert "dugong" in a.run("recall dugong exporter").text


def test_conversations_that_a_full_disk_keeps_closed_come_back_later(bank, a, monkeypatch):
    def cannot_open(*_):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMSIZE"
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Bank, "read", cannot_open)
        bank.erase(["c3"], None)
    assert "wombat" not in terms_on_disk(bank)
    assert "dugong" in a.run("recall dugong exporter").text


def test_erasing_many_together_spares_their_own_purges_the_work(bank, herd, lab):
    upkeep.erase(lab.home, ["c0", "c1", "c3"])
    made = segments(bank)
    for animal in ("okapi", "quokka", "wombat"):
        purge_hint(herd[animal])
    assert made < segments(bank) and searchable(bank) == set(ANIMALS)
    assert not {"secretokapi", "secretquokka", "secretwombat"} & terms_on_disk(bank)


def test_a_purge_builds_no_index_for_a_project_that_stopped_sharing(bank, herd, a):
    a.run("share off")
    herd["wombat"].say("One more thing.")
    purge_hint(herd["wombat"])
    assert terms_on_disk(bank) == set()


def test_an_index_without_shards_is_deleted_by_a_purge_and_made_again(bank, herd, a):
    bank.close()
    shutil.rmtree(bank.index.folder)
    Index(bank.index.folder).update({1: herd["wombat"].session.conversation.store})
    purge_hint(herd["wombat"])
    assert "secretwombat" not in terms_on_disk(bank)
    assert "dugong" in a.run("recall dugong exporter").text


def test_a_file_system_without_hard_links_gets_copies(a, chat, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", refuse)
    a.run("share on")
    chat("other").say("Feed the okapi exporter")
    assert "okapi" in a.run("recall okapi exporter").text
