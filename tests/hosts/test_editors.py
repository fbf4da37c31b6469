"""Cursor and TRAE, which cannot be run here: their hooks in the shape that their makers document."""

import json
import uuid

import pytest
from rigs.events import texts
from rigs.moments import ENDING, FAILURE, REMEDY
from rigs.scratch import ERROR, QUESTION

from memlab import Lab, MemlabError


class Chat:
    def __init__(self, lab, project, id):
        self.host = lab.host(self.name)
        self.project, self.id = project, id
        self.session = lab.session(id)
        self.sent = []

    def hook(self, event, **fields):
        payload = {"hook_event_name": event, "workspace_roots": [str(self.project)], **self.common(), **fields}
        self.sent.append(payload)
        return json.loads(self.host.hook(payload) or "{}")


class CursorChat(Chat):
    name = "cursor"
    generation = "none"

    def common(self):
        ids = {"conversation_id": self.id, "session_id": self.id, "generation_id": self.generation}
        return {**ids, "cursor_version": "3.20.17", "user_email": "ada@example.com", "transcript_path": None}

    def prompt(self, text):
        self.generation = str(uuid.uuid4())
        answer = self.hook("beforeSubmitPrompt", prompt=text, attachments=[])
        assert answer["continue"] is True
        return answer.get("additional_context", "")

    def command(self, line):
        answer = self.hook("beforeSubmitPrompt", prompt=f"$memory-lab {line}", attachments=[])
        assert answer["continue"] is False
        return answer["user_message"]

    def shell(self, command, output, code=0):
        call = {"tool_name": "Shell", "tool_input": {"command": command}, "tool_use_id": str(uuid.uuid4())}
        answer = self.hook("postToolUse", **call, tool_output=json.dumps({"exitCode": code, "stdout": output}))
        return answer.get("additional_context", "")

    def announce(self, tool, arguments):
        assert self.hook("preToolUse", tool_name=f"MCP:{tool}", tool_input=arguments) == {}

    def answer(self, text):
        self.hook("afterAgentResponse", text=text)


class TraeChat(Chat):
    name = "trae"

    def common(self):
        return {"session_id": self.id, "cwd": str(self.project)}

    def context(self, event, **fields):
        specific = self.hook(event, **fields).get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event
        return specific.get("additionalContext", "")

    def prompt(self, text):
        return self.context("UserPromptSubmit", prompt=text)

    def command(self, line):
        answer = self.hook("UserPromptSubmit", prompt=f"$memory-lab {line}")
        assert answer["decision"] == "block"
        return answer["reason"]

    def shell(self, command, output, code=0):
        call = {"tool_name": "RunCommand", "tool_input": {"command": command}, "tool_use_id": str(uuid.uuid4())}
        return self.context("PostToolUse", **call, tool_response={"exit_code": code, "output": output})

    def announce(self, tool, arguments):
        assert self.hook("PreToolUse", tool_name=f"mcp__memlab__{tool}", tool_input=arguments) == {}

    def answer(self, text):
        self.hook("Stop", last_assistant_message=text, stop_hook_active=False, loop_count=0)


@pytest.fixture
def lab(home):
    """Without a background thread, each index is up to date when it is asked."""
    home.mkdir()
    (home / "config.toml").write_text("share = true")
    with Lab(home, background=False) as lab:
        yield lab


@pytest.fixture(params=[CursorChat, TraeChat], ids=["cursor", "trae"])
def chat(request, lab, tmp_path):
    return lambda id: request.param(lab, tmp_path, id)


def migrate(chat):
    chat.prompt("Apply the ledger migration to the invoices database")
    chat.shell("sh migrate.sh", FAILURE, code=3)
    chat.shell(REMEDY, "")
    chat.shell("sh migrate.sh", "migrated")
    chat.answer(ENDING)


def test_the_four_moments(chat):
    migrate(chat("first"))
    assert "The ledger migration is applied" in chat("second").prompt("Where did we leave off")
    third = chat("third")
    assert third.prompt("Commit this") == ""
    assert REMEDY in third.shell("sh migrate.sh", FAILURE, code=3)
    assert third.shell("echo looking", "looking") == ""
    assert "time out on the replica" in third.prompt("Why did we keep the batch size of the ledger migration")


def test_a_turn_is_stored_once_also_when_claude_codes_hooks_run_too(chat, lab):
    one = chat("one")
    one.prompt("Run the build")
    one.shell("make", ERROR, code=2)
    one.answer("It fails.")
    claude_names = {"beforeSubmitPrompt": "UserPromptSubmit", "postToolUse": "PostToolUse"}
    for payload in one.sent:
        event = claude_names.get(payload["hook_event_name"], payload["hook_event_name"])
        assert lab.host("claude-code").hook({**payload, "hook_event_name": event}) == ""
    assert texts(one.session) == ["Run the build", '{"command": "make"}', f"{ERROR}\nExit code: 2", "It fails."]
    assert one.session.facts["host"] == one.name


def test_the_command_is_kept_from_the_model_and_off_means_off(chat):
    one = chat("one")
    one.prompt("Hello")
    assert "off" in one.command("off")
    one.prompt("The okapi is secret")
    one.shell("echo okapi", "okapi")
    one.command("on")
    one.prompt("Hello")
    assert texts(one.session) == ["Hello", "Hello"]


def test_a_tool_call_belongs_to_the_one_conversation_that_announced_it(chat, home):
    def caller(arguments):
        with Lab(home, background=False) as server:  # which is another process
            return server.host(one.name).bind("memory_search", arguments, {}).id

    one, two = chat("one"), chat("two")
    one.prompt("Hello")
    two.prompt("Hello")
    one.announce("memory_search", {"query": "ledger", "limit": 3})
    assert caller({"limit": 3, "query": "ledger"}) == "one"
    with pytest.raises(MemlabError, match="cannot tell"):
        caller({"query": "something else"})

    two.announce("memory_search", {"query": "ledger", "limit": 3})
    with pytest.raises(MemlabError, match="cannot tell"):
        caller({"query": "ledger", "limit": 3})
    one.answer("Done.")
    assert caller({"query": "ledger", "limit": 3}) == "two"


def test_cursor_gets_back_what_a_compaction_took(lab, tmp_path):
    one = CursorChat(lab, tmp_path, "one")
    one.prompt("Run the build")
    one.shell("make", ERROR)
    assert one.prompt(QUESTION) == ""
    one.hook("preCompact", trigger="auto", context_usage_percent=85, message_count=45, messages_to_compact=30)
    assert ERROR in one.prompt(QUESTION)


def test_cursors_failure_hook_takes_no_context_so_the_next_result_carries_the_remedy(lab, tmp_path):
    migrate(TraeChat(lab, tmp_path, "first"))
    second = CursorChat(lab, tmp_path, "second")
    second.prompt("Commit this")
    call = {"tool_name": "Shell", "tool_input": {"command": "sh migrate.sh"}, "tool_use_id": "abc123"}
    assert second.hook("postToolUseFailure", **call, error_message=FAILURE, failure_type="error") == {}
    assert REMEDY in second.shell("ls", "migrate.sh")


def test_in_trae_only_a_search_brings_back_the_conversations_own_past(lab, tmp_path):
    one = TraeChat(lab, tmp_path, "one")
    one.prompt("Run the build")
    one.shell("make", ERROR)
    assert one.prompt(QUESTION) == ""
    assert ERROR in one.session.tool("memory_search", {"query": "ledger_v7 migration"}).text


@pytest.mark.parametrize(
    ("name", "held_back"),
    [("cursor", '"continue":false'), ("trae", '"block"'), ("qwen", '"block"'), ("copilot", '"handled":true')],
)
def test_a_command_that_fails_or_is_late_is_still_kept_from_the_model(name, held_back, lab):
    assert held_back in lab.host(name).fallback_answer({"prompt": "$memory-lab forget preview okapi"})
    assert lab.host(name).fallback_answer({"prompt": "Hello"}) == ""
