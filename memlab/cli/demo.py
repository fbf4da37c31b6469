"""Defines `memlab demo`, which runs the real engine on a short story in a scratch folder."""

import json
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import click

from memlab.cli.terminal import say
from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.lab import Lab
from memlab.session import Session
from memlab.types import Event, Kind

_BRANCH = "night-crossings"
_DEPLOY_LOG = "\n".join(
    [
        *(f"[{step:>2}/40] copying tiles/zoom-{step}.mbtiles ... done" for step in range(1, 38)),
        "[38/40] uploading with FERRY_API_KEY=c0ffee12ab34cd56ef78ab90cd12ef34",
        "ERROR: upload to ferry-tiles-eu failed: certificate for tiles.ferry.test expired (code TLS-4471)",
    ]
)
_NO_DATABASE = "OperationalError: could not connect to the database ferry_test: connection refused"
_CONCLUSION = "Fixed: departures use the harbour's time zone now. Still to do: the PDF export has the same bug."


class _Script:
    """Writes the events of a conversation, a minute apart."""

    def __init__(self, name: str, start: datetime) -> None:
        self._name = name
        self._start = start
        self._count = 0

    def message(self, kind: Kind, text: str) -> Event:
        id, at = self._next()
        return Event(id, kind, text, at, branch=_BRANCH)

    def tool(self, tool: str, arguments: dict[str, str], output: str, failed: bool = False) -> list[Event]:
        id, at = self._next()
        return [
            Event(id, "tool_call", json.dumps(arguments), at, tool=tool, call_id=id),
            Event(f"{id}-result", "tool_result", output, at, tool=tool, call_id=id, is_error=failed),
        ]

    def shell(self, command: str, output: str, failed: bool = False) -> list[Event]:
        return self.tool("Bash", {"command": command}, output, failed)

    def _next(self) -> tuple[str, datetime]:
        self._count += 1
        return f"{self._name}-{self._count}", self._start + timedelta(minutes=self._count)


@click.command()
def demo() -> None:
    """Show a second conversation picking up from the first. It needs no host, and keeps nothing."""
    with tempfile.TemporaryDirectory() as scratch, Lab(Path(scratch, "home")) as lab:
        workspace = _make_checkout(Path(scratch, "ferry"))
        first = lab.session("yesterday", workspace, host="claude-code")
        second = lab.session("today", workspace, host="codex")
        sharing = first.command("share on")
        if not sharing.ok:
            raise MemlabError(sharing.code, sharing.text)
        _record_first(first)
        _pick_up(second)
        _recall_after_compaction(first)
        for session in (first, second):
            status = session.command("status")
            if status.data["faults"]["total"]:
                raise click.ClickException(status.text)
    say("\n" + tr("Nothing was kept. To use it for real, run `memlab install` and say yes to sharing."))


def _make_checkout(folder: Path) -> Path:
    """Write just enough of a repository for memlab to read its branch."""
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_text(f"ref: refs/heads/{_BRANCH}\n", "utf-8")
    return folder


def _record_first(session: Session) -> None:
    script = _Script("yesterday", datetime.now() - timedelta(days=1))
    edit = {"file_path": "ferry/timetable.py", "old_string": "UTC", "new_string": "harbour.zone"}
    events = [
        script.message("user", "Night crossings show on the wrong day. 另外，时刻表缓存改成九十秒。"),
        *script.tool("Edit", edit, "Edited ferry/timetable.py"),
        *script.shell("pytest", _NO_DATABASE, failed=True),
        script.message("assistant", "The tests need their database running."),
        *script.shell("docker compose up -d test-db", "Container test-db started"),
        *script.shell("pytest", "8 passed in 0.31s"),
        *script.shell("./deploy.sh staging", _DEPLOY_LOG, failed=True),
        script.message("assistant", _CONCLUSION),
    ]
    _heading(tr("1. Yesterday, in Claude Code: an agent works, and memlab records it."), first=True)
    session.ingest(events)
    for event in events:
        _show(event)


def _pick_up(session: Session) -> None:
    script = _Script("today", datetime.now() - timedelta(minutes=10))
    _heading(tr("2. Today, in Codex: a new conversation. memlab adds the marked lines to the model's request."))
    _step(session, [script.message("user", "Carry on.")])
    _heading(tr("3. A command fails as it did yesterday, and the model is told what worked."))
    _step(session, script.shell("pytest", _NO_DATABASE, failed=True))
    _heading(tr("4. Most prompts need no memory, and get none."))
    _step(session, [script.message("user", "Commit this.")])
    _step(session, [script.message("user", "Thanks!")])


def _recall_after_compaction(session: Session) -> None:
    script = _Script("later", datetime.now() - timedelta(minutes=5))
    _heading(tr("5. Back in the first conversation, the host has compacted it. Details return when you ask."))
    session.compacted()
    _step(session, [script.message("user", "Which certificate stopped the deploy?")])
    _step(session, [script.message("user", "时刻表的缓存是多久？")])


def _heading(text: str, first: bool = False) -> None:
    if not first:
        click.echo()
    click.secho(text, bold=True)


def _step(session: Session, events: list[Event]) -> None:
    packet = session.pre_step(events).packet
    for event in events:
        _show(event)
    if packet is None:
        say(tr("(no packet: nothing to add)"))
        return
    for line in packet.text.splitlines():
        say(f"│ {line}")


def _show(event: Event) -> None:
    """Print an event on one line, as a host would."""
    *skipped, last = event.text.splitlines()
    if event.kind == "user":
        say(f"> {last}")
    elif event.kind == "assistant":
        say(f"  {last}")
    elif event.kind == "tool_call":
        subject, *_ = json.loads(event.text).values()
        say(f"  {event.tool}: {subject}")
    elif skipped:
        say(f"    {trn('({n} line)', '({n} lines)', len(skipped))} {last}")
    else:
        say(f"    {last}")
