"""A Claude Code transcript that a test writes row by row, and the hooks that go with it."""

import json
from datetime import UTC, datetime
from uuid import uuid4

from rigs.server import memlab


class Transcript:
    def __init__(self, folder, workspace, id=None):
        self.id = id or str(uuid4())
        self.workspace = workspace
        self.path = folder / f"{self.id}.jsonl"
        self._last = self._prompt_id = None
        for one in (folder, workspace):
            one.mkdir(parents=True, exist_ok=True)

    def row(self, role, content, at=None):
        row = {
            "parentUuid": self._last,
            "isSidechain": False,
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": str(uuid4()),
            "timestamp": (at or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "cwd": str(self.workspace),
            "sessionId": self.id,
        }
        self._last = row["uuid"]
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row | ({"promptId": self._prompt_id} if role == "user" else {})) + "\n")

    def turn(self, prompt, answer, at=None):
        self._prompt_id = str(uuid4())
        self.row("user", prompt, at)
        self.row("assistant", [{"type": "text", "text": answer}], at)
        return self

    def tool(self, name, arguments, output, at=None):
        id = f"toolu_{uuid4().hex}"
        self.row("assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}], at)
        self.row("user", [{"type": "tool_result", "tool_use_id": id, "content": output}], at)

    def hook(self, event, env=None, **fields):
        payload = {"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.workspace)}
        payload |= {"hook_event_name": event, "prompt_id": self._prompt_id or "", **fields}
        done = memlab("hook", "claude-code", input=json.dumps(payload), env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def live_turn(self, prompt, answer, env=None):
        """As the host does it: the prompt's row is dated before its hook, and the last row follows the last hook."""
        self._prompt_id, typed = str(uuid4()), datetime.now(UTC)
        reply = self.hook("UserPromptSubmit", env, prompt=prompt)
        self.row("user", prompt, typed)
        self.tool("Bash", {"command": "true"}, f"tool output on {prompt}")
        self.hook("Stop", env, last_assistant_message=answer)
        self.row("assistant", [{"type": "text", "text": answer}])
        return reply
