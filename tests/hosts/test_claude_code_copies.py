"""Rows that Claude Code writes again after a mod's compaction, and results that it replaces or clears."""

import json
import uuid

import pytest
from rigs.claude_records import facts, imported_facts
from rigs.claude_script import Script

from host_adapters.common import skipped

OUTPUT = "ledger_v7 migration failed: column settled_at already exists\n" * 20


@pytest.fixture
def claude(lab, tmp_path):
    claude = Script(lab.host("claude-code"), tmp_path)
    for number, prompt in enumerate(["Run it", "yes", "yes"]):
        claude.row("user", prompt, promptId=f"turn {number}", promptSource="typed")
        claude.tool_rows(f"{number} {OUTPUT}", call=f"toolu_{number}")
        claude.answer_row(f"Answer {number}.")
    claude.hook("Stop")
    return claude


def compact(claude, change=lambda row: row):
    """Write what version 2.1.287 does when a mod has answered: no summary, and no mark on a copy."""
    rows = [json.loads(line) for line in claude.path.read_text().splitlines()]
    boundaries = [number for number, row in enumerate(rows) if row.get("subtype")]
    kept = list(filter(None, map(change, rows[max(boundaries, default=-1) + 1 :])))
    claude.hook("SessionStart", source="compact", memlab_rewritten="yes")
    claude.row("system", subtype="compact_boundary")
    for row in kept:
        claude.row(**row | {"uuid": str(uuid.uuid4()), "promptId": "the latest"})


def out_of_context(claude):
    claude.hook("Stop")
    return {text[:9]: state for *_, state, text in facts(claude.host.lab.path, claude.session) if state != "shown"}


def with_result(call, text):
    def change(row):
        content = row["message"]["content"]
        if isinstance(content, list) and content[0].get("tool_use_id") == call:
            content[0]["content"] = text
        return row

    return change


def test_copies_are_stored_once_and_what_a_mod_dropped_or_replaced_is_out_of_context(claude, home, tmp_path):
    before = claude.records
    compact(claude, with_result("toolu_0", "[pruned]"))
    assert out_of_context(claude) == {"0 ledger_": "gone"}
    compact(claude, lambda row: None if "Answer 1." in str(row) else row)
    claude.row("user", "yes", promptId="turn 3", promptSource="typed")
    assert out_of_context(claude) == {"0 ledger_": "gone", "Answer 1.": "gone"}
    assert claude.records == [*before, ("user", "yes")]
    assert facts(home, claude.session) == imported_facts(claude.path, tmp_path / "alone")
    assert "settled_at" in claude.prompt("Which column broke the ledger_v7 migration?")


def test_a_reading_may_end_among_the_copies(claude):
    before = claude.records
    compact(claude)
    lines = claude.path.read_text().splitlines(keepends=True)
    for end in (13, 17, len(lines)):
        claude.path.write_text("".join(lines[:end]))
        claude.hook("Stop")
    assert not out_of_context(claude)
    assert claude.records == before


def test_a_copy_does_not_bring_back_what_was_purged(claude, lab):
    session = lab.session(claude.session)
    answer = session.conversation.store.latest()
    for line in (f"forget preview {answer.ref}", "forget apply", "forget purge all"):
        assert session.command(line).ok
    compact(claude)
    claude.hook("Stop")
    assert ("assistant", "Answer 2.") not in claude.records


def test_rows_that_a_mod_rebuilt_are_copies_and_its_own_text_is_not_the_users(claude):
    before = claude.records
    at = json.loads(claude.path.read_text().splitlines()[-1])["timestamp"]
    claude.row("system", subtype="compact_boundary")
    for text in ("Run it", "The mod's own digest."):
        claude.row("user", text, rowSource="hook", timestamp=at)
    assert claude.host.import_transcript(claude.path).skipped[skipped.COPY] == 1
    assert claude.records == [*before, ("tool_result", "The mod's own digest.")]
    assert "Run it" not in out_of_context(claude)


def test_an_import_follows_receipts_and_their_restore(claude):
    compact(claude, with_result("toolu_0", "[memlab receipt abcde] Bash make"))
    assert out_of_context(claude) == {"0 ledger_": "archived"}
    compact(claude, with_result("toolu_0", f"0 {OUTPUT}"))
    assert not out_of_context(claude)


@pytest.mark.parametrize(
    "row",
    [
        {
            "type": "system",
            "subtype": "microcompact_boundary",
            "microcompactMetadata": {"compactedToolIds": ["toolu_9"]},
        },
        {"type": "content-replacement", "replacements": [{"kind": "tool-result", "toolUseId": "toolu_9"}]},
    ],
)
def test_a_result_that_the_host_cleared_is_out_of_context(claude, row):
    claude.boundary_row()
    claude.tool_rows("cleared", call="toolu_9")
    claude.tool_rows("kept", call="toolu_10")
    claude.row(**row)
    gone = out_of_context(claude)
    assert "cleared" in gone
    assert "kept" not in gone


def test_so_is_one_that_only_the_mod_sees_cleared(claude):
    claude.hook("MemlabMod", results=[{"id": "toolu_1", "size": 33, "start": "[Old tool result content cleared]"}])
    assert out_of_context(claude) == {"1 ledger_": "gone"}
