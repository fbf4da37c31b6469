"""Plays Claude Code's part without the program: writes transcript rows and sends hook payloads."""

import json
import uuid
from datetime import UTC, datetime

from rigs.claude_records import records


class Script:
    def __init__(self, host, folder, session=None):
        self.host = host
        self.session = session or str(uuid.uuid4())
        self.folder = folder
        self.path = folder / f"{self.session}.jsonl"
        self.turn = ""

    @property
    def records(self):
        return records(self.host.lab.home.path, self.session)

    def payload(self, event, **fields):
        common = {"session_id": self.session, "cwd": str(self.folder), "transcript_path": str(self.path)}
        return {"hook_event_name": event, **common, "prompt_id": self.turn, **fields}

    def hook(self, event, **fields):
        answer = self.host.hook(self.payload(event, **fields))
        return json.loads(answer) if answer else {}

    def context(self, event, **fields):
        """What the model would get."""
        specific = self.hook(event, **fields).get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event
        return specific.get("additionalContext", "")

    def prompt(self, text, **fields):
        self.turn = str(uuid.uuid4())
        return self.context("UserPromptSubmit", prompt=text, **fields)

    def bash(self, output, call="toolu_1", **fields):
        response = {"stdout": output, "stderr": "", "interrupted": False}
        tool = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": call}
        return self.context("PostToolUse", **tool, tool_response=response, **fields)

    def row(self, type, body=None, **fields):
        """Returns its uuid."""
        row = {"type": type, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.folder)}
        row |= {"timestamp": datetime.now(UTC).isoformat(), **fields}
        if body is not None:
            row["message"] = {"role": type, "content": body}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row, separators=(",", ":")) + "\n")
        return row["uuid"]

    def user_row(self, text, **fields):
        return self.row("user", text, promptId=self.turn, turnPromptId=self.turn, **fields)

    def answer_row(self, text, **fields):
        return self.row("assistant", [{"type": "text", "text": text}], **fields)

    def tool_rows(self, output, call="toolu_1", **fields):
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make"}}
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        return [self.row("assistant", [use]), self.row("user", [result], **fields)]

    def boundary_row(self, kept=()):
        self.row("system", subtype="compact_boundary", compactMetadata={"preservedMessages": {"uuids": list(kept)}})
        self.row("user", "This session is being continued. The summary.", isCompactSummary=True)
