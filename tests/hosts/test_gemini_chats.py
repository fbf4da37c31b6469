"""Chat files and payloads that a quick run of the real host does not give, and the extension's files."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from rigs.scratch import ERROR, QUESTION

from host_adapters.common import skipped
from host_adapters.common.processes import Process
from host_adapters.gemini import commands
from host_adapters.gemini.run import Run
from memlab import Event, MemlabError, digest
from memlab.history.titles import host_title


class Chat:
    def __init__(self, lab, folder):
        self.host = lab.host("gemini")
        self.path = folder / "chat.jsonl"
        self.write({"sessionId": "s", "projectHash": "0"})

    def write(self, *rows):
        with self.path.open("a") as file:
            file.writelines(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **row}) + "\n" for row in rows)

    def hook(self, event, **fields):
        return self.host.hook({"hook_event_name": event, "session_id": "s", "transcript_path": str(self.path)} | fields)

    def turn(self, id, prompt, output="fine"):
        answer = self.hook("BeforeAgent", prompt=prompt)
        call = {"id": id, "name": "tool", "args": {}, "status": "success", "timestamp": datetime.now(UTC).isoformat()}
        self.write(
            {"id": f"{id}u", "type": "user", "content": [{"text": prompt}]},
            {"id": f"{id}g", "type": "gemini", "model": "m", "content": "", "toolCalls": [call | result(id, output)]},
        )
        self.hook("AfterAgent")
        return answer

    @property
    def prompts(self):
        store = self.host.session("s").conversation.store
        return [store.text(record.seq) for record in store.after(0) if record.kind == "user"]


def result(id, output):
    return {"result": [{"functionResponse": {"id": id, "response": {"output": output}}}]}


@pytest.fixture
def chat(lab, tmp_path):
    return Chat(lab, tmp_path)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    (tmp_path / ".gemini").mkdir()
    return tmp_path / ".gemini"


def test_a_result_that_the_host_has_masked_is_recalled(chat):
    chat.turn("1", "Build", ERROR)
    chat.write({"$patch": {"updates": [{"id": "r", "content": result("1", "<tool_output_masked>…")["result"]}]}})
    assert ERROR in chat.turn("2", QUESTION)


def test_a_prompt_sent_again_after_a_rewind_gets_its_packet_again(chat):
    chat.turn("1", "Build", ERROR)
    chat.write({"$patch": {"removeIds": ["1u", "1g"]}})
    assert ERROR in chat.turn("2", QUESTION)
    chat.write({"$rewindTo": "2u"})
    assert ERROR in chat.turn("3", QUESTION)


def test_removing_the_hosts_own_notices_is_no_compression(chat):
    chat.turn("1", "Build", ERROR)
    chat.write({"id": "i", "type": "info", "content": "Hello"}, {"$patch": {"removeIds": ["i"]}})
    assert chat.turn("2", QUESTION) == ""


def test_only_the_humans_own_words_are_prompts(chat):
    chat.turn("1", "<hook_context>from another hook</hook_context>\n\nyes")
    chat.turn("2", "yes")
    chat.write({"id": "ide", "type": "user", "content": [{"text": "Here is the user's editor context as JSON"}]})
    chat.turn("3", "Read @a.txt\n--- Content from referenced files ---\nthe file")
    copies = [{"id": "c1", "type": "user", "content": "yes"}, {"id": "c2", "type": "gemini", "content": "ok"}]
    chat.write(*copies, {"$patch": {"removeIds": ["1u"]}})
    chat.turn("4", "System: Potential loop detected.")
    assert chat.prompts == ["yes", "yes", "Read @a.txt"]


def test_a_tool_call_is_bound_only_by_the_hooks_ticket(chat, monkeypatch):
    monkeypatch.setenv("MEMLAB_SEAL", "seal")
    answer = chat.hook("BeforeTool", tool_name="mcp_memlab_memory_search", tool_input={"query": "x"})
    arguments = json.loads(answer)["hookSpecificOutput"]["tool_input"]
    assert chat.host.bind("memory_search", arguments, {}).id == "s"
    for forged in ({}, {"conversation": "s"}, {"conversation": "t" + arguments["conversation"][1:]}):
        with pytest.raises(MemlabError, match="refused"):
            chat.host.bind("memory_search", forged, {})


def test_install_is_idempotent_and_uninstall_leaves_the_folder_as_it_was(lab, folder):
    gemini = lab.host("gemini")
    gemini.install()
    first = {path: path.read_bytes() for path in folder.rglob("*.*")}
    gemini.install()
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == first
    (folder / "settings.json").write_text('{\n  // Mine.\n  "hooksConfig": {"enabled": false}\n}')
    assert [check.ok for check in gemini.doctor()] == [True, True, False]
    gemini.uninstall()
    assert [path.name for path in folder.iterdir()] == ["settings.json"]


def test_a_hook_whose_python_is_gone_does_not_block_the_prompt(lab, folder):
    lab.host("gemini").install()
    hooks = json.loads((folder / "extensions/memlab/hooks/hooks.json").read_text())["hooks"]
    command = hooks["BeforeAgent"][0]["hooks"][0]["command"].replace(sys.executable, "/no/such/python")
    done = subprocess.run(["bash", "-c", command], capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, b"/no/such/python" in done.stderr) == (0, True)


def test_a_shell_command_is_stored_once_in_each_chat_and_under_the_id_of_an_earlier_release(lab, tmp_path):
    text = "I ran the following shell command:\nls"
    chat = Chat(lab, tmp_path)
    chat.host.session("s").ingest([Event(f"shell-{digest(text, 12)}", "tool_result", text, tool="shell")])
    chat.write({"id": "1", "type": "user", "content": text})
    assert chat.host.import_transcript(chat.path).stored == 0

    lab.session("s").command("forget preview shell command")
    assert lab.session("s").command("forget apply").ok
    chat.path = tmp_path / "another.jsonl"
    copies = [{"id": id, "type": "user", "content": text} for id in ("2", "copied by a compression")]
    chat.write({"sessionId": "another", "projectHash": "0"}, *copies)
    assert chat.host.import_transcript(chat.path).stored == 1


def said(number, type, content, **fields):
    at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    return {"id": f"m{number}", "timestamp": at.isoformat(), "type": type, "content": content, **fields}


def test_a_history_that_is_written_whole_shows_what_has_left(chat):
    """As version 0.61 writes a resume, and then a compression."""
    chat.turn("1", "Build", ERROR)
    context = said(0, "user", "<session_context>…")
    copies = [said(1, "user", "Build") | {"id": "1u"}, said(2, "gemini", "") | {"id": "1g"}]
    chat.write({"$set": {"messages": [context]}}, {"$set": {"messages": [context, *copies]}})
    assert chat.turn("2", QUESTION) == ""
    chat.write({"$set": {"messages": [context, said(3, "user", "A summary."), said(4, "gemini", "Got it.")]}})
    assert ERROR in chat.turn("3", QUESTION)
    assert chat.prompts == ["Build", QUESTION, QUESTION]


def test_messages_that_only_a_whole_history_has_are_imported_once(chat):
    rows = [said(1, "user", "Go"), said(2, "gemini", "Done.", model="m")]
    later = [said(3, "user", "Go on"), said(4, "gemini", "All done.", model="m")]
    chat.write(*rows, {"$set": {"messages": rows + later}}, {"$set": {"messages": later}})
    assert chat.host.import_transcript(chat.path).stored == 4
    assert chat.prompts == ["Go", "Go on"]


def test_a_prompt_without_an_answer_is_imported_and_a_copy_is_counted(chat):
    chat.write(said(1, "user", "Cancelled"), said(2, "info", "Request cancelled."), said(3, "user", "Killed"))
    chat.write(said(4, "user", "Rolled back"), {"$patch": {"removeIds": ["m4"]}})
    copies = [said(5, "user", "A summary."), said(6, "gemini", "Got it."), said(7, "user", "A copy")]
    chat.write(*copies, {"$patch": {"removeIds": ["m1"]}}, said(8, "user", "The last"))
    assert chat.host.import_transcript(chat.path).skipped == {skipped.HOST_TEXT: 1, skipped.COPY: 3}
    assert chat.prompts == ["Cancelled", "Killed", "Rolled back", "The last"]


def test_an_older_chat_is_imported_with_its_project_and_title_and_not_again_as_a_journal(chat, lab, tmp_path):
    lab.session("known", tmp_path).ingest([Event("1", "user", "Hello")])
    call = {"id": "c", "name": "tool", "args": {}, "status": "success"} | result("c", ERROR)
    rows = [said(1, "user", "Build"), said(2, "gemini", "It fails.", toolCalls=[call])]
    header = {"sessionId": "s", "projectHash": digest(str(tmp_path), 64), "summary": "The build"}
    path = tmp_path / "session.json"
    path.write_text(json.dumps(header | {"messages": rows}, indent=2))
    assert [chat.host.import_transcript(path).stored for _ in range(2)] == [4, 0]
    assert lab.session("s").facts["workspace"] == str(tmp_path)
    assert host_title(lab.session("s").conversation.store) == "The build"
    chat.write(rows[0], rows[1] | {"model": "m"})
    assert chat.host.import_transcript(chat.path).stored == 0


@pytest.mark.parametrize(
    ("arguments", "prompt", "passes"),
    [
        ("-m flash -p x", "/memory-lab ", True),
        ("--model=flash -p x", "/memory-lab recall the ledger error", True),
        ("-m flash -p x", "/memory-lab forget okapi", False),
        ("-m flash -p x", "/memory-lab set redact_patterns okapi", False),
        ("-m flash -p x", "$memory-lab status", False),
        ("-m flash -i x", "/memory-lab status", False),
        ("-m auto -p x", "/memory-lab status", False),
        ("-p x", "/memory-lab status", False),
    ],
)
def test_a_command_waits_for_the_models_hook_only_where_no_model_can_see_it(monkeypatch, arguments, prompt, passes):
    monkeypatch.delenv("GEMINI_MODEL", raising=False)
    assert commands.may_pass(prompt, Run(Process(0, 0, arguments.split(), {}), [])) == passes
