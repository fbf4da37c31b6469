"""Drives each real host in the same words, for the suite that they all pass. A driver adds only a host's spelling."""

import json
import os
import shutil
from pathlib import Path

import pytest
from rigs import claude, codex, copilot, dsh, gemini, opencode, pi, qwen
from rigs.model import Call, Reply
from rigs.terminal import wait_until


class Driver:
    name: str  # for `memlab install`
    title: str  # of its row in docs/hosts.md
    rig_class: type
    version: str
    full: int  # a token count that makes it compact
    shell_tool = "bash"
    search_tool = "memory_search"
    command_word = "/memory-lab"
    resume_option = "--resume"
    fork_options = None  # follow those that resume
    doctor_finds = ()  # what is rightly wrong with the rig's way of running the host

    def __init__(self, root, model):
        self.model = model
        self.rig = self.rig_class(root, model)

    def install(self):
        self.rig.memlab("install", self.name)

    def stop(self):
        """End whatever still runs."""

    def shell(self, command):
        return Call(self.shell_tool, {"command": command, "description": "Run it"})

    def delegate(self, task):
        """Return the replies by which the model starts a subagent and waits for it. None if the host has none."""

    def ask(self, prompt, session=None, **env):
        """Run one turn, in a new process where the host allows. Return the conversation's id."""
        options = [self.resume_option, session] if session else []
        return self.run(prompt, *options, **env)

    def run(self, prompt, *options, **env):
        return self.rig.ask(prompt, *options, **env)

    def command(self, line, session):
        self.ask(f"{self.command_word} {line}", session)

    def finish_compaction(self, session):
        """Make sure of the compaction that `full` has set off."""

    def fork(self, prompt, parent):
        """Run the first turn of a fork, and return its id."""
        return self.run(prompt, self.resume_option, parent, *self.fork_options)

    def transcript(self, session):
        return self.rig.transcript(session)


class Claude(Driver):
    name, title, rig_class, version, full = "claude-code", "Claude Code", claude.Claude, claude.VERSION, 990_000
    shell_tool = "Bash"
    search_tool = claude.SEARCH
    fork_options = ("--fork-session",)

    def run(self, prompt, *options, **env):
        return self.rig.ask(prompt, *options, **env)["session_id"]

    def delegate(self, task):
        return [Call("Agent", {"description": "A task", "prompt": task})]


class Codex(Driver):
    name, title, rig_class, version, full = "codex", "Codex", codex.Codex, codex.VERSION, codex.FULL
    search_tool = "mcp__memlab.memory_search"
    command_word = "$memory-lab"
    resume_option = "resume"
    doctor_finds = ("Codex: memlab's hooks are not trusted",)  # each run bypasses the question

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def delegate(self, task):
        spawn = Call("collaboration.spawn_agent", {"task_name": "reader", "message": task, "fork_turns": "none"})
        return [spawn, Reply(calls=[Call("collaboration.wait_agent", {"timeout_ms": 120_000})], unless="NEW_TASK")]

    def fork(self, prompt, parent):
        return self.run(prompt, "fork", parent)

    def transcript(self, session):
        return self.rig.rollout(session)


class Gemini(Driver):
    name, title, rig_class, version, full = "gemini", "Gemini CLI", gemini.Gemini, gemini.VERSION, gemini.FULL
    shell_tool = "run_shell_command"
    search_tool = "mcp_memlab_memory_search"

    def delegate(self, task):
        done = Reply(calls=[Call("complete_task", {"result": {"response": "Done."}})], when="walrus quota is")
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task}), done]

    def fork(self, prompt, parent):
        return self.run(prompt, "--session-file", self.transcript(parent))


class OpenCode(Driver):
    name, title, rig_class, version, full = "opencode", "OpenCode 1", opencode.OpenCode, opencode.VERSION, opencode.FULL
    resume_option = "--session"
    fork_options = ("--fork",)

    def delegate(self, task):
        return [Call("task", {"description": "A task", "prompt": task, "subagent_type": "general"})]

    def command(self, line, session):
        self.rig.run(
            *self.rig.command, "run", "--session", session, "--command", "memory-lab", *line.split(), check=False
        )


class OpenCode2(OpenCode):
    title, rig_class, version = "OpenCode 2", opencode.OpenCode2, opencode.VERSION_2
    shell_tool = "shell"

    def delegate(self, task):
        return [Call("subagent", {"agent": "general", "description": "A task", "prompt": task})]

    def command(self, line, session):
        self.rig.run(*self.rig.command, "run", "--standalone", "--session", session, f"/memory-lab {line}", check=False)


class Pi(Driver):
    name, title, rig_class, version, full = "pi", "pi", pi.Pi, pi.VERSION, pi.FULL
    resume_option = "--session"

    def fork(self, prompt, parent):
        return self.run(prompt, "--fork", parent)


class Copilot(Driver):
    name, title, rig_class, version, full = "copilot", "GitHub Copilot CLI", copilot.Copilot, copilot.VERSION, None
    search_tool = "memlab-memory_search"

    def delegate(self, task):
        arguments = {"agent_type": "general-purpose", "name": "helper", "description": "A task", "mode": "sync"}
        return [Call("task", {**arguments, "prompt": task})]

    def finish_compaction(self, session):
        """Its own compaction runs beside the turn, and a headless run may end first."""
        self.rig.run(*self.rig.command, "--resume", session, "-p", "/compact")

    def fork(self, prompt, parent):
        sessions = self.rig.folder / "session-state"
        before = set(sessions.iterdir())
        with self.rig.terminal("--resume", parent) as terminal:
            terminal.wait_for("Compaction completed")
            terminal.submit("/fork")
            terminal.wait_for("Forked from")
            (fork,) = {path.parent for path in sessions.glob("*/events.jsonl")} - before
            (answer,) = self.model.waiting
            terminal.submit(prompt)
            wait_until(lambda: self.rig.holds(answer.text), lambda: terminal.screen)
        return fork.name


class Qwen(Driver):
    name, title, rig_class, version, full = "qwen", "Qwen Code", qwen.Qwen, qwen.VERSION, qwen.FULL
    shell_tool = "run_shell_command"
    search_tool = "mcp__memlab__memory_search"
    fork_options = ("--fork-session",)

    def delegate(self, task):
        arguments = {"subagent_type": "general-purpose", "description": "A task", "run_in_background": False}
        return [Call("agent", {**arguments, "prompt": task})]

    def command(self, line, session):
        self.rig.run(*self.rig.command, "--resume", session, "-p", f"/memory-lab {line}", check=False)


class Dsh(Driver):
    """One process holds all conversations, but for a turn with variables of its own."""

    name, title, version, full = "dsh", "DeepSeek Harness", "0.2.1rc2", dsh.FULL

    def __init__(self, root, model):
        bubblewrap = shutil.which("bwrap") or pytest.skip("DSH runs no command without a sandbox; install bubblewrap")
        self.model = model
        self.rig = dsh.Dsh(root, model, "sdk", "web")
        self.rig.env["PATH"] += f"{os.pathsep}{Path(bubblewrap).parent}"
        self._conversations = 0

    def install(self):
        """Its rig has installed memlab."""
        self.rig.start()

    def stop(self):
        self.rig.stop()

    def delegate(self, task):
        call = Call("subagent", {"description": "A task", "prompt": task})
        return [call, Reply("Waiting.", when=call.id), Reply("Settled.", when=call.id)]

    def ask(self, prompt, session=None, **env):
        if session is None:
            self._conversations += 1
            session = f"conversation-{self._conversations}"
        if env:
            self.rig.start(**env)
        self.rig.say(session, prompt)
        wait_until(lambda: not self.model.waiting)  # a subagent's end starts another turn
        self.command("status", session)  # it is answered once the turn is stored
        if env:
            self.rig.stop()  # only the fork follows, which starts it again
        return session

    def command(self, line, session):
        self.rig.command(session, f"/memory-lab {line}")

    def fork(self, prompt, parent):
        """Only its web app can fork."""
        self.rig.stop()
        id_file, patch = self.rig.root / "fork-id", self.rig.root / "fork.yml"
        plugin = {"id": "fork", "name": str(Path(__file__).with_name("dsh_fork.mjs"))}
        patch.write_text(json.dumps([{"insert": [{**plugin, "config": {"parent": parent, "idFile": str(id_file)}}]}]))
        with self.rig.web("--patch", patch):
            fork = wait_until(lambda: id_file.exists() and id_file.read_text())
        self.rig.start(resume=[fork])
        return self.ask(prompt, fork)

    def transcript(self, session):
        return self.rig.log(session)


DRIVERS = [Dsh, Claude, Codex, OpenCode, OpenCode2, Gemini, Copilot, Qwen, Pi]
