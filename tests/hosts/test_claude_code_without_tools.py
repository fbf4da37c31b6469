"""Runs of the real Claude Code in which the model lacks memlab's tools."""

from rigs.claude import installed
from rigs.claude_records import facts, imported_facts
from rigs.scratch import ERROR, QUESTION, packets

STRICT = "--strict-mcp-config"


def test_it_records_without_its_server_and_packets_name_only_tools_that_the_run_has(tmp_path):
    with installed(tmp_path / "machine") as claude:
        model, data = claude.model, claude.memlab_home
        model.script(claude.build(), "It has finished.")
        session = claude.ask("Run the build", STRICT)["session_id"]
        assert ("assistant", "It has finished.") in claude.records(session)

        denied = ["--disallowedTools", "mcp__plugin_memlab_memlab"]
        for options, named in (([STRICT], False), (denied, False), ([], True)):
            claude.ask("/compact", "--resume", session, *options)
            claude.ask(QUESTION, "--resume", session, *options)
            (packet,) = packets(model.last)
            assert ERROR in packet
            assert ("memory_read" in model.last.text) == named
        claude.ask("/memory-lab status", "--resume", session, STRICT)
        assert facts(data, session) == imported_facts(claude.transcript(session), tmp_path / "alone")
