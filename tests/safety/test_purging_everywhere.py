"""A name that was said everywhere is left nowhere, and no purge claims more than it has done."""

import fnmatch
import shutil
import sys

import pytest
from rigs import mishaps
from rigs.code import write
from rigs.household import HIDDEN, NAME
from rigs.traces import traces

from memlab.privacy.wipe import wipe
from memlab.sharing.project_index import Bank

pytestmark = pytest.mark.slow

# Where the name is at first. A `*` stands for a folder's or a file's random name.
PLACES = [
    *("decrypted remote", "bytes MEMORY.md", "bytes named.md", "bytes desktop/data/sessions/away/exports/*"),
    *(f"bytes laptop/data/sessions/{id}/records.db" for id in ("named", "fork", "titled", "branched", "_*")),
    *(f"bytes {machine}/data/notes/notes.db" for machine in ("laptop", "desktop")),
    *(f"terms {machine}/data/banks/*/index/shard-*" for machine in ("laptop", "desktop")),
    *(f"terms {machine}/data/banks/*/history/*" for machine in ("laptop", "desktop")),
    "terms laptop/data/sessions/named/index/*",
]


def missing(places, found):
    return [place for place in places if not fnmatch.filter(found, f"*: {place}")]


@pytest.mark.parametrize("where", ["laptop", "desktop"])
def test_a_name_is_erased_from_both_machines_and_the_remote(household, where):
    machine = getattr(household, where)
    household.laptop.session("named").compacted()
    assert missing(PLACES, traces(household, NAME)) == []
    with household.terminal(machine) as run:
        preview = run(f"forget preview --all {NAME}")
        assert "stays" not in preview.text and NAME not in preview.text
        assert run("forget apply").ok
        purged = run("forget purge all")
    assert purged.ok and not purged.data["for_good"] and purged.data["sync"]["unconfirmed"]
    assert [place for place in traces(household, NAME) if f" {where}/" in place] == []

    household.sync()
    if where == "desktop":  # the persona and the model's proposals were never sent
        assert traces(household, NAME) == [f"{NAME.lower()}: bytes laptop/data/notes/notes.db"]
        assert mishaps.purge(household) == ["ok"] * 3
    assert traces(household, NAME) == []
    assert "not confirmed" not in machine.run("sync status").text
    assert "Tidy the imports." in household.desktop.texts()


def test_a_preview_shows_the_lines_only_on_a_screen(household, monkeypatch):
    lines = [f"Bill {NAME} for March.", f"KeyError: no such client {NAME.upper()}", f"As in the {NAME} bill."]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with household.terminal() as run:
        text = run(f"forget preview --all {NAME}").text
        assert [line for line in lines if line not in text] == []
        assert HIDDEN not in run(f"forget preview --all {HIDDEN}").text
    assert NAME not in household.laptop.run(f"forget preview {NAME}", "named").text


def test_the_search_sees_terms_that_an_index_no_longer_shows(household, monkeypatch):
    monkeypatch.setattr(Bank, "erase", lambda *arguments, **named: None)  # hiding has dropped them from every result
    mishaps.purge(household)
    assert missing(["terms laptop/data/banks/*/index/shard-*"], traces(household, NAME)) == []


def test_a_book_that_has_the_name_is_pointed_out_and_can_be_erased(household):
    laptop = household.laptop
    write(laptop.workspace, {"people.md": f"Ask {NAME}.\n", "shop/people.py": f"def ask_{NAME.lower()}():\n    pass\n"})
    laptop.run(f"library add {laptop.workspace}")
    with household.terminal() as run:
        remarks = run(f"forget preview --all {NAME}").data["remarks"]
        assert sum("library purge" in remark for remark in remarks) == 2
        assert run("forget apply").ok
        assert run("forget purge all").text.count("library purge") == 2
        assert run("library remove laptop-checkout").ok and run("library purge laptop-checkout").ok
    household.sync()
    assert traces(household, NAME) == []


@pytest.mark.faults("bad_settings_file", "store_damaged")
@pytest.mark.parametrize("content", [b"garbage" * 100, None], ids=["damaged", "deleted"])
@pytest.mark.parametrize("pattern", ["sync/setup*.json", "sync/*/ledger.db"])
def test_a_purge_that_cannot_tell_what_was_sent_is_not_for_good(household, pattern, content):
    household.close()
    for path in household.laptop.home.glob(pattern):
        path.write_bytes(content) if content else path.unlink()
    with household.terminal() as run:
        purged = [run(line) for line in ("forget preview --all 5433", "forget apply", "forget purge all")][-1]
    assert purged.ok and not purged.data["for_good"]

    household.doctor()
    household.laptop.join(household.url, household.folder / "ada.key")
    household.sync()
    assert traces(household, "listens") == []
    assert "not confirmed" not in household.desktop.run("sync status").text


def test_what_was_hidden_before_the_ledger_was_lost_is_purged_everywhere(household):
    household.sync()
    household.close()
    for path in household.laptop.home.glob("sync/*/ledger.db"):
        path.unlink()
    household.laptop.run("forget purge all", "regrets")
    household.sync()
    assert traces(household, HIDDEN) == []


def test_uninstalling_knows_every_file(household, lab):
    household.close()
    shutil.copytree(household.laptop.home, lab.path, dirs_exist_ok=True)
    assert wipe(lab.home) == []
