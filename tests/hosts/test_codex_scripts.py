"""Code mode: what a script prints is stored only as far as its tools' own records lack it."""

import json

import pytest
from rigs.rollouts import rollout, row
from rigs.scratch import ERROR

OUTPUT = f'compiling "ledger"\n{ERROR}\ndone\n'
RELAY = 'text(await tools.exec_command({cmd: "make"}))'


def chunk(output, **fields):
    return json.dumps({"chunk_id": "a1", "wall_time_seconds": 0.1, **fields, "output": output}, separators=(",", ":"))


def script(source=RELAY, id="s"):
    return row("response_item", type="custom_tool_call", name="exec", call_id=id, input=source)


def command(output=OUTPUT, **fields):
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["make"], "status": "completed", **fields}
    return row("event_msg", type="item_completed", item=item | {"aggregated_output": output})


def printed(*texts, id="s", status="Script completed"):
    parts = [{"text": text} for text in (f"{status}\nWall time 0.1 seconds\nOutput:\n", *texts)]
    return row("response_item", type="custom_tool_call_output", call_id=id, output=parts)


@pytest.fixture
def results(lab, tmp_path):
    """Send a hook after each row, as Codex does while a script runs, and return the stored results."""

    def follow(*rows):
        codex = lab.host("codex")
        for count in range(len(rows)):
            path = rollout(tmp_path, "1", "t", rows[: count + 1], cwd=str(tmp_path))
            codex.hook(
                {"hook_event_name": "Stop", "session_id": "t", "transcript_path": str(path), "cwd": str(tmp_path)}
            )
        assert ERROR not in json.dumps(lab.session("t").cursor)
        store = lab.session("t").conversation.store
        return [store.text(record.seq) for record in store.after(0) if record.kind == "tool_result"]

    return follow


@pytest.mark.parametrize(
    "text",
    [
        OUTPUT,
        OUTPUT[5:40],
        chunk(OUTPUT, exit_code=0),
        chunk(f"Warning: truncated output (original token count: 9)\n{OUTPUT[:30]}…4 tokens truncated…{OUTPUT[50:]}"),
        json.dumps([{"status": "fulfilled", "value": json.loads(chunk(OUTPUT))}], indent=2),
        json.dumps({"log": OUTPUT, "code": 0}),
        json.dumps(OUTPUT.splitlines()),
    ],
)
def test_an_output_is_stored_once_however_the_script_prints_it(results, text):
    assert results(script(), command(), printed(text)) == [OUTPUT]


def test_what_a_script_adds_is_kept(results):
    stored = results(script(), command(), printed(f"worst: {ERROR}", "3 of 41 checks fail", "42"))
    assert stored == [OUTPUT, "worst: \n3 of 41 checks fail\n42"]


def test_a_script_that_yields_is_followed_through_its_wait(results):
    wait = row("response_item", type="function_call", name="wait", call_id="w", arguments='{"cell_id": "7"}')
    yielded = printed("begun", status="Script running with cell ID 7")
    assert results(script(), yielded, wait, command(), printed(OUTPUT, id="w")) == ["begun", OUTPUT]


def test_the_output_of_a_process_that_outlasts_its_script_is_stored_once(results):
    rows = [script(), printed(chunk(f"{ERROR}\n", session_id=5)), script("tools.write_stdin({})", "p")]
    rows += [command(f"{ERROR}\nlast words\n", process_id="5"), printed(chunk("last words\n", exit_code=0), id="p")]
    assert results(*rows) == [ERROR, "last words\n", "Script completed"]


@pytest.mark.parametrize(("server", "tool", "kept"), [("memlab", "memory_read", []), ("docs", "fetch", [OUTPUT])])
def test_an_mcp_result_is_stored_once_and_memlabs_own_never(results, server, tool, kept):
    result = {"content": [{"type": "text", "text": OUTPUT}]}
    item = {"type": "McpToolCall", "id": "exec-1", "server": server, "tool": tool, "status": "completed"}
    called = row("event_msg", type="item_completed", item=item | {"arguments": {}, "result": result})
    assert (
        results(script(f"text(await tools.mcp__{server}__{tool}({{}}))"), called, printed(json.dumps(result))) == kept
    )


def test_a_command_in_a_project_that_is_off_is_not_stored(results, lab, tmp_path):
    private = tmp_path / "a private one"
    (private / ".git").mkdir(parents=True)
    assert lab.session("there", private).command("project off").ok
    source = f"text((await tools.exec_command({{cmd: 'make', workdir: '{private.as_posix()}'}})).output.toUpperCase())"
    assert results(script(source), command(cwd=private.as_uri()), printed(OUTPUT.upper())) == []
