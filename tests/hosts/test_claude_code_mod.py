"""What memlab answers Claude Code's mod, without the program."""

import threading

import pytest
from rigs.claude_script import Script
from rigs.server import Server

from memlab import Lab, hookimpl
from memlab.server.hook_run import HookRun

SIZE = 10_000
RUN = {"memlab_tools": "yes", "memlab_version": "2.1.358"}


@pytest.fixture
def claude(lab, tmp_path):
    """A conversation with eight results."""
    claude = Script(lab.host("claude-code"), tmp_path)
    claude.user_row("Look around")
    for number in range(8):
        claude.tool_rows(f"line {number}   \n" * (SIZE // 10), call=f"toolu_{number}")
    claude.answer_row("Seen.")
    return claude


def ask(claude, sizes=None, **fields):
    results = [{"id": f"toolu_{number}", "size": (sizes or {}).get(number, SIZE), "start": ""} for number in range(8)]
    return claude.hook("MemlabMod", **RUN, results=results, **fields)


@pytest.mark.parametrize(
    ("characters", "usage", "receipts"),
    [
        (90_000, {}, 4),  # the latest four can stay
        (160_000, {}, 7),
        (180_000, {}, 0),
        (160_000, {"tokens": 50_000, "fixed": 10_000}, 0),  # the system prompt and the tools are context too
    ],
)
def test_a_pass_takes_the_place_of_a_summary_only_if_it_frees_two_fifths(claude, characters, usage, receipts):
    fields = {"characters": characters, "usage": usage}
    assert ask(claude, compaction="precompute", **fields)["due"] == bool(receipts)
    assert ask(claude)["chip"] == "memlab on"
    answer = ask(claude, compaction="auto", **fields)
    assert list(answer.get("replacements", ())) == [f"toolu_{number}" for number in range(receipts)]
    assert ("saves" in answer["chip"]) == bool(receipts)


@pytest.mark.parametrize("switch", ["mode recall-only", "off", "planfirst on"])
def test_a_switch_leaves_the_summary_alone(claude, switch):
    assert ask(claude, command=switch)["ok"]
    assert "replacements" not in ask(claude, compaction="auto", characters=90_000)


def test_a_result_that_the_model_saw_only_in_part_is_never_chosen(claude):
    answer = ask(claude, {0: 2000}, command="now")
    assert answer["due"]
    assert "1 not replaceable in this host" in answer["text"]
    assert list(ask(claude, {0: 2000}, compaction="manual")["replacements"]) == ["toolu_1", "toolu_2", "toolu_3"]


def test_without_the_mod_the_mode_is_recall_only(claude, lab):
    assert "in place of its summary" in ask(claude, command="status")["text"]
    claude.prompt("A run in which mods are not allowed")
    assert lab.session(claude.session).command("now").code == "not_archiving"


def test_a_restored_result_whose_place_was_summarised_comes_as_a_message(claude):
    ask(claude, compaction="auto", characters=90_000)
    claude.boundary_row()
    assert claude.hook("MemlabMod", **RUN, results=[], command="restore 1")["due"]
    (message,) = claude.hook("MemlabMod", **RUN, results=[], compaction="manual")["messages"]
    assert "line 3" in message


def test_a_failed_request_of_the_mod_is_no_record(claude):
    ask(claude)
    before = claude.records
    call = {"tool_name": "mcp__plugin_memlab_memlab__hook", "tool_input": {"command": "forget preview zebra"}}
    claude.hook("PostToolUseFailure", **call, tool_use_id="toolu_plugin_1", error="Interrupted")
    assert claude.records == before


def test_a_command_is_kept_from_the_model_while_it_runs(home):
    started, release = threading.Event(), threading.Event()

    class Slow:
        @hookimpl
        def memlab_status(self):
            started.set()
            release.wait(60)

    with Lab(home, plugins=[Slow()]) as lab:
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "$memory-lab status"}
        run = HookRun(lab.host("claude-code"), payload)
        worker = threading.Thread(target=run)
        worker.start()
        assert started.wait(60)
        meanwhile = run.answer
        release.set()
        worker.join()
    assert '"decision":"block"' in meanwhile
    assert "no answer in time" in meanwhile
    assert "no answer in time" not in run.answer


@pytest.mark.parametrize(
    ("client", "version", "listed"),
    [("claude-code", "2.1.358", True), ("claude-code", "2.1.200", False), ("cursor", "3.0.0", False)],
)
def test_the_hook_is_listed_only_for_a_client_that_hides_it_from_the_model(lab, client, version, listed):
    assert lab.host("claude-code").lists_hook(client, version) == listed


@pytest.mark.slow
def test_another_client_of_the_server_is_not_offered_it(home):
    with Server() as server:
        assert "hook" not in str([tool["name"] for tool in server.request("tools/list")["tools"]])
