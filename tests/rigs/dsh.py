"""Runs the real DeepSeek Harness against the mock model, in a scratch home with an empty environment."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

from deepseek_harness import DeepSeekHarness
from deepseek_harness_runtime import resolve_bundled_launch_args
from rigs.model import Call, MockModel, Reply
from rigs.scratch import bare_environment, run_in
from rigs.terminal import wait_until

from memlab import PACKET_MARK, Lab

KEY = "sk-dummy-key-of-the-host"
SUMMARY = "A summary that says nothing."
FULL = 900_000  # a reply that reports this many tokens makes DSH compact before its next request

# `dsh web` does not start as the 0.2.1rc2 wheel ships it: one package is nested where its importer cannot see it.
_PICKER = "@deepseek-ai/dsh-host-directory-picker"
_WEB_REPAIR = f"""
- id: workspace-controller
  disabled: !!js >-
    (globalThis.pickerHook ??= process.getBuiltinModule('node:module').registerHooks({{
    resolve: (name, context, next) => next(name, name === '{_PICKER}' ? {{ ...context, parentURL:
    'file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/{_PICKER}-browse/lib/index.js' }} : context)
    }}), false)
- id: office-to-pdf
  disabled: true
"""


class Dsh:
    """A DSH home with these profiles, and memlab installed in it by `memlab install dsh`."""

    def __init__(self, root, model, *profiles):
        self.root, self.model = root, model
        self._harness, self._sessions = None, set()
        self.home, self.memlab_home, self.project = root / "a b" / "项目", root / "memlab", root / "project"
        for folder in (self.home, self.memlab_home, self.project, root / "tmp"):
            folder.mkdir(parents=True)
        self.configure()
        self.env = bare_environment(root, root / "tmp") | {
            "DSH_HOME": str(self.home),
            "MEMLAB_HOME": str(self.memlab_home),
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_API_KEY": KEY,
            "DSH_TELEMETRY_DISABLED": "1",
        }
        for profile in profiles:
            self._run(*resolve_bundled_launch_args(), "--profile", profile, "--dump-default-config")
        self.memlab("install", "dsh")

    def configure(self, toml=""):
        """Write config.toml. The long deadline keeps a loaded machine from failing a test."""
        (self.memlab_home / "config.toml").write_text(f"deadline_ms = 25000\n{toml}")

    def memlab(self, *arguments, **env):
        return self._run(sys.executable, "-m", "memlab", *arguments, **env)

    def headless(self, prompt, **env):
        return self._run(*resolve_bundled_launch_args(), "headless", prompt, **env)

    def typed_into(self, command, text):
        """Run a `dsh ...` command line with this text on its input."""
        arguments = [*resolve_bundled_launch_args(), *command[1:]]
        subprocess.run(arguments, input=text.encode(), env=self.env, cwd=self.project, check=True, timeout=300)

    def read(self, name, text):
        """A call for the model's script that reads a new file with this text."""
        (self.project / name).write_text(text, encoding="utf-8")
        return Call("read", {"file_path": name})

    def log(self, session):
        return next(self.home.glob(f"sessions/*/{session}/session.v4.jsonl*"))

    def records(self, session, home=None):
        """What memlab has stored of a conversation, each as (record, text)."""
        with Lab(home or self.memlab_home, background=False) as lab:
            store = lab.session(session).conversation.store
            return [(record, store.text(record.seq)) for record in store.after(0)]

    def start(self, resume=(), **env):
        """Start the host through its SDK, or restart it, and resume every conversation that it has had."""
        self.stop()
        port_file, patch_file = self.root / "port", self.root / "patch.yml"
        port_file.unlink(missing_ok=True)
        driver = {"id": "driver", "name": str(Path(__file__).with_name("dsh_driver.mjs"))}
        rows = [
            {"insert": [{**driver, "config": {"portFile": str(port_file)}}]},
            {"id": "compaction-basic", "config": {"retainTokens": 200, "compactionRetries": 0}},
        ]
        patch_file.write_text(json.dumps(rows))
        self._harness = DeepSeekHarness(
            model="deepseek-flash",  # takes images
            cwd=str(self.project),
            env=self.env | env,
            patches=(str(patch_file),),
            initialize_timeout_seconds=120,
            request_timeout_seconds=120,
            shutdown_timeout_seconds=30,
        )
        with patch.dict(os.environ, clear=True):  # the SDK hands its own environment on
            self._harness.start()
        self._port = wait_until(lambda: port_file.exists() and port_file.read_text())
        for session in {*self._sessions, *resume}:
            self._harness.resume_session(session)

    def stop(self):
        if self._harness:
            self._harness.close()
        self._harness = None

    def say(self, session, prompt, *replies):
        """One turn, in which the model gives these replies. Returns its last request."""
        self._sessions.add(session)
        self.model.script(*replies)
        turn = self._harness.run(prompt, session_id=session)
        assert turn.finish_reason == "completed", turn.events[-3:]
        return [step for step in self.model.steps if step.headers["x-deepseek-harness-session-id"] == session][-1]

    def command(self, session, line, kind="success"):
        body = json.dumps({"session": session, "line": line}).encode()
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self._port}", body, timeout=120) as response:
            result = json.load(response)
        assert kind in (None, result["kind"]), result
        return result.get("text")

    def delegate(self, session, tool, task, *replies):
        """A turn that starts a subagent, which gives these replies. Returns once its parent has heard that it ended."""
        call = Call(tool, {"description": "A task", "prompt": task})
        waiting, settled = (Reply(text, when=call.id) for text in ("Waiting.", "Settled."))  # they run side by side
        self.say(session, "Delegate it.", call, waiting, *replies, settled)
        wait_until(lambda: "Settled." in [text for _, text in self.records(session)])

    def compact(self, session):
        self.say(session, "Carry on.")
        self.model.script(SUMMARY)
        self.command(session, "/compact")

    @contextmanager
    def web(self, *options):
        """One run of `dsh web`. Yields its address."""
        output, repair = self.root / "web.log", self.root / "web-repair.yml"
        repair.write_text(_WEB_REPAIR)
        command = [*resolve_bundled_launch_args(), "--profile", "web", "--patch", repair, *options]
        command += ["--no-open", "--port", "0"]
        with output.open("w") as log:
            host = subprocess.Popen(
                command, env=self.env, cwd=self.project, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.web_pid = host.pid
        try:
            yield wait_until(
                lambda: re.search(r"(http://127\.0\.0\.1:\S+)\s", output.read_text()), output.read_text, 120
            )[1]
        finally:
            host.terminate()
            host.wait(60)

    def _run(self, *command, **env):
        return run_in(self.project, command, self.env | env).stdout


@contextmanager
def installed(root, *profiles):
    with MockModel() as model:
        dsh = Dsh(root, model, *profiles)
        try:
            yield dsh
        finally:
            dsh.stop()


def blocks(request, kind):
    return [block for message in request.messages for block in message["content"] if block["type"] == kind]


def results(request):
    """The tool results that a request holds, exactly as they were sent, by call id."""
    return {block["tool_use_id"]: block["content"] for block in blocks(request, "tool_result")}


def packets(request):
    return [block["text"] for block in blocks(request, "text") if block["text"].startswith(PACKET_MARK)]
