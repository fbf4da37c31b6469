"""Whichever file is damaged, work goes on, nothing is lost or revived, a purge reaches everything, and it is mended."""

import os
import random

import pytest
from rigs.recovery import FAULTS, recover

from memlab.transfer.registry import Registry

pytestmark = [pytest.mark.slow, pytest.mark.faults(*FAULTS)]


def zero_a_page(content):
    """Of a file that is smaller than two pages, a piece in the middle."""
    size = 4096 if len(content) > 8192 else len(content) // 3
    start = size * (len(content) // size // 2) if size else 0
    return content[:start] + bytes(size) + content[start + size :]


DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: random.Random(0).randbytes(len(content) + 100),
    "zeroed": zero_a_page,
    "deleted": None,
}
SEGMENT = "?" * 32 + ".*"
# The files of a group are damaged together. No repair of one of them deletes another, or depends on it.
GROUPS = {
    "originals": ["projects.json", "tombstones.db", "sync/setup.json", "banks/*/roster.db", "library/*/passages.db"],
    "copies": ["projects.copy.json", "tombstones-copy.db", "sync/setup.copy.json", "banks/*/index/meta.json"],
    "ledgers": ["sync/*/ledger.db", "banks/*/index/shard-*/meta.json", "library/*/code.db", "sync/last-run.json"],
    "lists": [
        *("sync/*/machine.json", "banks/*/index/shard-*/sources.json", "library/*/book.json", "forgetting.json"),
        *("notes/persona-edits.json", "notes/exports.json", "sessions/work/exports.json", "disk-reserve"),
        *("sessions/*/exports-taken-out.json", "sessions/*/index/meta.json"),
    ],
    "packs": [
        *("../../remote/packs/*/*/*", f"banks/*/index/**/{SEGMENT}", f"sessions/*/index/{SEGMENT}"),
        *("banks/*/history/*.db", "library/*/code-*.db"),
    ],
    "heads": [
        *("../../remote/heads/*/*/*", "**/.managed.json", "banks/**/pending/*", "banks/**/*surveyed", "**/*.lock"),
        "sessions/_*/manifest.json",  # of the conversations that have arrived
    ],
}
# These have tests of their own, in tests/engine and tests/test_export_and_adopt.py.
ELSEWHERE = [
    *("config.toml", "notes/notes.db", "notes/*/MEMORY.md", "sessions/*/exports/*", "sessions/*/exports.json"),
    *("sessions/*/records.db", "sessions/*/manifest.json", "sessions/*/control.json"),
]
if os.environ.get("MEMLAB_TEST_EVERY_CASE"):
    GROUPS = {pattern: [pattern] for patterns in GROUPS.values() for pattern in patterns}


def damage(household, patterns, how):
    household.close()
    for pattern in patterns:
        paths = list(household.laptop.home.glob(pattern))
        assert paths, f"The household has no {pattern}"
        for path in paths:
            if DAMAGES[how]:
                path.write_bytes(DAMAGES[how](path.read_bytes()))
            else:
                path.unlink()
    household.restart()


def follow_advice(household):
    """Only the user knows which book it was, and where the exports are."""
    if not household.laptop.run("library").data["books"]:
        household.laptop.run(f"library add {household.laptop.workspace}")
    export = household.folder / "MEMORY.md"
    if export not in Registry(household.laptop.home / "notes").paths():
        export.unlink()


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("group", GROUPS)
def test_damage_costs_nothing(household, group, how):
    damage(household, GROUPS[group], how)
    forget_first = (list(GROUPS).index(group) + list(DAMAGES).index(how)) % 2
    lost = recover(household, forget_first, follow_advice)
    assert [text for text in lost if "which book it was" not in text and "list of exports" not in text] == []


@pytest.mark.parametrize("how", ["garbage", "deleted"])
def test_what_arrived_is_fetched_again(household, how):
    laptop = household.laptop
    damage(household, [f"sessions/{laptop.lab.home.folder_of(laptop.id_of('abroad')).name}/records.db"], how)
    assert len(recover(household, forget_first=False)) == 1


@pytest.mark.parametrize("how", ["empty", "garbage"])
def test_a_private_conversation_stays_here_without_its_settings(household, how):
    damage(household, ["sessions/diary/control.json"], how)
    assert len(recover(household, forget_first=False)) == 1


@pytest.mark.parametrize("how", ["garbage", "deleted"])
def test_damage_gives_the_model_no_edit_of_the_persona_back(household, how):
    damage(household, ["notes/persona-edits.json"], how)
    edits = ({"text": f"Prefers {what}.", "kind": "persona", "reason": "They said so."} for what in ("lists", "prose"))
    assert [household.laptop.session("work").tool("memory_note", edit).code for edit in edits] == ["ok", "too_many"]


def test_every_kind_of_file_is_damaged_by_some_test(household):
    home = household.laptop.home
    patterns = [*ELSEWHERE, *(pattern for patterns in GROUPS.values() for pattern in patterns)]
    covered = {path for pattern in patterns for path in home.glob(pattern)}
    assert {path for path in home.rglob("*") if path.is_file()} - covered == set()
