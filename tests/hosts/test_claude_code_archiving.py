"""Receipts in place of a summary, in the real Claude Code."""

import base64
import re

from rigs.claude import FIRST_WITH_MODS, installed
from rigs.claude_records import facts, imported_facts, records
from rigs.model import Call, Reply
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from memlab import RECEIPT_MARK

ONE = "11111111-1111-4111-8111-111111111111"
FULL = 990_000  # tokens
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def printing(name):
    """A call whose output has 20,000 characters, and the word `<name>-middle` only halfway."""
    return Call("Bash", {"command": f"seq 10000 11600; echo {name}-$(echo middle); seq 20000 21700"})


def echo(tokens=None):
    return Reply(calls=[Call("Bash", {"command": "echo fine"})], tokens=tokens)


def receipts(request):
    return re.findall(rf"{re.escape(RECEIPT_MARK)} (\w+)\]", request.text)


def summaries(claude):
    return sum(path.read_text().count('"isCompactSummary":true') for path in claude.config.glob("projects/*/*.jsonl"))


def test_receipts_take_the_place_of_a_summary_and_last(tmp_path):
    with installed(tmp_path / "machine") as claude:
        model, data = claude.model, claude.memlab_home
        (claude.project / "a.png").write_bytes(base64.b64decode(PIXEL))
        image = Call("Read", {"file_path": str(claude.project / "a.png")})
        spilled = Call("Bash", {"command": "seq 60000"})
        calls = [printing(name) for name in ("pinned", "one", "two", "three")]
        model.script(Reply("Looking.", [*calls, image, spilled]), claude.build(), echo(), "Seen it all.")
        session = claude.ask("Look around")["session_id"]
        claude.memlab("pin", f"result:{calls[0].id}", "--session", session)
        assert not [tool for tool in model.last.tools if tool.endswith("__hook")]

        model.script(echo(), echo(), echo(FULL), "Went on.")
        requests = len(model.requests)
        claude.ask("Go on", "--resume", session)
        assert len(model.requests) == requests + 4, "no summary was asked for"
        assert len(receipts(model.last)) == 4
        for kept in ("Look around", "Looking.", "Seen it all.", "pinned-middle", PIXEL, "<persisted-output>"):
            assert model.last.text.count(kept) == 1
        assert "one-middle" not in model.last.text
        assert ERROR not in model.last.text

        fork = claude.ask(QUESTION, "--resume", session, "--fork-session")["session_id"]
        assert len(receipts(model.last)) == 4
        assert model.last.text.count("pinned-middle") == 1
        assert ERROR in "".join(packets(model.last))
        claude.memlab("restore", "all", "--session", fork)
        assert claude.ask("And now", "--resume", fork)["result"] == "ok"
        assert not receipts(model.last)
        assert model.last.text.count("one-middle") == 1

        assert "Archive: 4 receipts" in claude.ask("/memory-lab status", "--resume", session)["result"]
        said = [text for kind, text in records(data, fork) if kind in ("user", "assistant")]
        first_turn = ["Look around", "Looking.", "Running the build.", "Seen it all."]
        assert said == [*first_turn, "Go on", "Went on.", QUESTION, "ok", "And now", "ok"]
        assert facts(data, session) == imported_facts(claude.transcript(session), tmp_path / "alone")
        assert not summaries(claude)


def test_recall_only_leaves_the_summary_alone(tmp_path):
    with installed(tmp_path) as claude:
        claude.configure('mode = "recall-only"')
        claude.model.script(*map(printing, ("one", "two", "three")), echo(FULL))
        claude.ask("Look around")
        assert summaries(claude) == 1
        assert not receipts(claude.model.last)


def test_the_first_version_with_mods_has_the_command_and_forks_but_keeps_its_summary(tmp_path):
    with installed(tmp_path, FIRST_WITH_MODS) as claude:
        claude.model.script(*map(printing, ("one", "two", "three")), echo(FULL))
        session = claude.ask("Look around")["session_id"]
        assert summaries(claude) == 1, "it would resume with every message twice after a pass"
        assert "recall-only" in claude.ask("/memory-lab mode", "--resume", session)["result"]

        fork = claude.ask("Go on", "--resume", session, "--fork-session")["session_id"]
        claude.memlab("import", claude.transcript(fork))
        assert claude.records(fork) == [*claude.records(session), ("user", "Go on"), ("assistant", "ok")]


def test_commands_and_a_mode_start_passes_in_the_terminal(tmp_path):
    with installed(tmp_path) as claude, claude.terminal("--session-id", ONE) as terminal:

        def turn(prompt, *replies):
            end = f"End of turn {len(claude.model.requests)}."
            claude.model.script(*replies, end)
            terminal.submit(prompt)
            wait_until(lambda: ("assistant", end) in records(claude.memlab_home, ONE), lambda: terminal.screen)
            return claude.model.last

        def wait_for_passes(number):
            transcript = claude.transcript(ONE)
            wait_until(lambda: transcript.read_text().count('"compact_boundary"') == number)

        terminal.wait_for("memlab on")
        turn("Look around", printing("one"), printing("two"), echo(), echo(), echo(), echo())
        assert not receipts(turn("Thanks")), "without a mode, only a compaction starts a pass"

        terminal.submit("/memory-lab now")
        terminal.wait_for("memlab on · saves 3")
        wait_for_passes(1)
        first, _ = receipts(turn("Thanks"))
        claude.memlab("restore", first, "--session", ONE)
        terminal.press("x")  # the start of a prompt
        wait_for_passes(2)
        terminal.press("BSpace")
        terminal.submit("/memory-lab mode turn")
        terminal.wait_for("has mode turn.")
        request = turn("Look again", printing("three"), printing("four"), echo(), echo(), echo(), echo())
        assert "one-middle" in request.text
        assert "two-middle" not in request.text
        wait_for_passes(3)
        assert len(receipts(turn("Thanks"))) == 3
        assert not summaries(claude)
        assert "Not compacted" not in terminal.screen

        terminal.submit("/compact archive")
        wait_until(lambda: summaries(claude))
        wait_until(lambda: "· saves" not in terminal.screen, lambda: terminal.screen)
        prompts = [text for kind, text in records(claude.memlab_home, ONE) if kind == "user"]
        assert prompts == ["Look around", "Thanks", "Thanks", "Look again", "Thanks"]
