"""Runs the real Codex CLI against the mock model, in a scratch home with an empty environment."""

import json
import os
import subprocess
import time
import uuid
from contextlib import contextmanager

from rigs import npm
from rigs.model import DIALECTS, Call
from rigs.scratch import Scratch
from rigs.terminal import wait_until

VERSION = "0.177.4"
CODE_MODE = "gpt-6.3-astra"  # like all but one of Codex's models, it calls tools from a script
DIRECT = "gpt-5.5"
CONFIG = """\
# My own settings.
model = "{model}"
model_provider = "mock"   # on loopback
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"
mcp_optional_startup_grace_ms = 60000   # on a loaded machine, the first request would go without our tools

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
daemon_auto_start = false
daemon_updates = false
remote_plugin = false
apps = false

[projects.{project}]
trust_level = "trusted"
"""
FULL = 990_000  # a token count that makes Codex compact before its next request


def script(source):
    """A call of code mode's one tool."""
    return Call("exec", source)


def _call_item(call, code_mode):
    if code_mode and call.name == "exec_command":
        call = Call("exec", f"text(await tools.exec_command({json.dumps(call.input)}))", call.id)
    if isinstance(call.input, str):
        return {"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.input}
    namespace, _, name = call.name.rpartition(".")
    item = {"type": "function_call", "call_id": call.id, "name": name, "arguments": json.dumps(call.input)}
    return item | ({"namespace": namespace} if namespace else {})


def responses(request, reply, tokens):
    id = uuid.uuid4().hex[:20]
    yield {"type": "response.created", "response": {"id": id}}
    items = []
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        items.append({"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content})
    items += [_call_item(call, code_mode=request.body["model"] != DIRECT) for call in reply.calls]
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    yield {"type": "response.completed", "response": {"id": id, "status": "completed", "output": items, "usage": usage}}


DIALECTS["/responses"] = responses


def trust_hooks(terminal):
    """A key that comes just as the question is drawn is dropped."""
    terminal.wait_for("Hooks need review")
    wait_until(lambda: "› 2. Trust all" in terminal.screen or terminal.press("Down") or time.sleep(1))
    terminal.press("Enter")
    terminal.wait_for("Ask Codex")


class Codex(Scratch):
    def __init__(self, root, model, model_name=CODE_MODE, version=VERSION):
        super().__init__(root, model)
        packages = npm.install("@openai/codex", version) / "@openai"
        binary = next(path for path in packages.glob("codex-*/vendor/*/bin/codex*") if path.stem == "codex")
        self.command = [str(binary)]
        self.config = self.home / ".codex" / "config.toml"
        self.config.parent.mkdir()
        self.config.write_text(CONFIG.format(model=model_name, url=model.url, project=json.dumps(str(self.project))))
        self.env |= {"MOCK_KEY": "dummy", "PATH": os.pathsep.join([str(binary.parent), os.defpath])}

    def ask(self, prompt, *options, trusted=True, **env):
        """One headless run. Returns the conversation's id."""
        trust = ["--dangerously-bypass-hook-trust"] if trusted else []
        done = self.run(*self.command, "exec", "--json", "--skip-git-repo-check", *trust, *options, prompt, **env)
        return json.loads(done.stdout.splitlines()[0])["thread_id"]

    @contextmanager
    def background_server(self, **env):
        """The server that a first terminal would start, without the updater that comes with it."""
        command = [*self.command, "app-server", "--listen", "unix://", "--managed-daemon"]
        with subprocess.Popen(command, env=self.env | env, cwd=self.project, stderr=subprocess.DEVNULL) as server:
            try:
                wait_until((self.config.parent / "app-server-control" / "app-server-control.sock").exists)
                yield
            finally:
                server.kill()

    def rollout(self, thread):
        return next(self.config.parent.glob(f"sessions/**/*{thread}.jsonl"))
