"""`memlab demo`: the real engine on a small story, in a scratch folder."""

import json
import tempfile
from datetime import datetime, timedelta

import click

from memlab.cli.terminal import say
from memlab.commands.wording import count
from memlab.lab import Lab
from memlab.types import Event, Kind

_BUILD_LOG = "\n".join(
    [
        *(f"[{step:>2}/40] copying tiles/zoom-{step}.mbtiles ... done" for step in range(1, 38)),
        "[38/40] uploading with FERRY_API_KEY=c0ffee12ab34cd56ef78ab90cd12ef34",
        "ERROR: upload to ferry-tiles-eu failed: certificate for tiles.ferry.test expired (code TLS-4471)",
        "deploy aborted after 212 s",
    ]
)
_STORY: list[tuple[Kind, str]] = [
    ("user", "Deploy the ferry timetable app to staging, please."),
    ("tool_call", json.dumps({"command": "./deploy.sh staging"})),
    ("tool_result", _BUILD_LOG),
    ("assistant", "The deploy stopped near the end. I'll leave it for now, as you wanted the timetable fixed first."),
    ("user", "Right. Night crossings show on the wrong day. 另外，时刻表缓存改成九十秒。"),
    ("tool_call", json.dumps({"command": "pytest tests/test_timetable.py"})),
    ("tool_result", "tests/test_timetable.py ........\n8 passed in 0.31s"),
    ("assistant", "Fixed: departures now use the harbour's time zone instead of UTC. The cache lasts 90 seconds."),
]
_PROMPTS = ["What was the error when the deploy failed?", "时刻表的缓存是多久？", "Thanks!"]


def story() -> list[Event]:
    start = datetime(2026, 11, 9, 9, 30)
    return [
        Event(
            f"story-{number}",
            kind,
            text,
            at=start + timedelta(minutes=3 * number),
            tool="Bash" if kind.startswith("tool") else None,
            call_id=f"call-{number - (kind == 'tool_result')}" if kind.startswith("tool") else None,
            is_error=text is _BUILD_LOG,
        )
        for number, (kind, text) in enumerate(_STORY)
    ]


@click.command()
def demo() -> None:
    """Show the main job, in a scratch folder and with no host."""
    with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
        session = lab.session("demo")
        session.ingest(story())
        click.secho("1. An agent works, and memlab records it.", bold=True)
        for kind, text in _STORY:
            first, *rest = text.splitlines()
            more = f" (+{count(len(rest), 'line')})" if rest else ""
            say(f"   {kind:<12}{first}{more}")
        click.secho("\n2. The host compacts: all of that leaves the model's context.", bold=True)
        session.compacted()
        click.secho("\n3. You ask, and memlab adds this to the model's request.", bold=True)
        for number, prompt in enumerate(_PROMPTS):
            packet = session.pre_step([Event(f"prompt-{number}", "user", prompt)]).packet
            click.echo()
            say(f"> {prompt}\n{packet.text if packet else '(no packet: nothing to add)'}")
        if session.command("status").data["faults"]["total"]:
            raise click.ClickException(session.command("status").text)
    say("\nNothing was kept. To use it for real: memlab install")
