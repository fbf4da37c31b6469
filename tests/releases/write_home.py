"""Writes the data folder that test_releases.py opens. Run it once with each release, by that release's own Python:

python tests/releases/write_home.py tests/releases/0.1.0.tar.xz

Never write an archive again with a later version: its point is that the release wrote it.
"""

import json
import os
import shutil
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from memlab import Event, Lab
from memlab.cli import cli

ROOT = Path("/tmp/memlab-release")  # the manifests keep this path, so it names no user
REMOTE = "git@example.test:acme/ferry.git"
SHOWN = ["pins", "history", "forget status", "notes", "rules", "inbox", "why"]
sent = {}  # every event, by conversation, to be sent again


def say(session, kind, text, id=None, dated=True, **more):
    event = Event(id or uuid4().hex, kind, text, datetime.now(UTC) if dated else None, **more)
    fields = {"id": event.id, "kind": kind, "text": text, "at": event.at and event.at.isoformat(), **more}
    sent.setdefault(session.id, []).append(fields)
    session.pre_step([event])
    return event.id


def run(session, line):
    result = session.command(line)
    assert result.ok, result.text
    return result.data


def write_voyage(session):
    say(session, "user", "Deploy the ferry timetable to staging, please.")
    say(session, "tool_call", '{"command": "make deploy"}', tool="Bash", call_id="c1")
    output = "uploading tile\n" * 900 + "ERROR: certificate for tiles.ferry.test expired (code TLS-4471)"
    say(session, "tool_result", output, id="deploy-log", tool="Bash", call_id="c1")
    say(session, "tool_call", '{"command": "date"}', tool="Bash", call_id="c2")
    say(session, "tool_result", "Friday", tool="Bash", call_id="c2")
    pinned = say(session, "assistant", "The plan: renew the certificate, then deploy again. 先续签证书。")
    hidden = say(session, "user", "The harbour master is hiddenword-1.")
    purged = say(session, "user", "The customer's account is purgedword-2.")
    say(session, "user", "The gate code is purgedword-3.", id="7", dated=False)
    say(session, "user", "Now the tide table.")
    for line in ("compact", f"pin {pinned}", "set limit 5", "adopt-allow on"):
        run(session, line)
    say(session, "assistant", "The tide table comes from the harbour office.")
    run(session, f"export jsonl {ROOT / 'before-forgetting.jsonl'}")
    (ROOT / "before-forgetting.jsonl").rename(ROOT / "export.jsonl")  # out of the reach of forgetting
    for line in (f"forget preview {hidden}", "forget apply", f"forget purge {purged} 7", "export", "off"):
        run(session, line)
    say(session, "user", "This is offword-4.", dated=False)
    unseen = {"id": "unseen", "kind": "assistant", "text": "offword-5", "at": datetime.now(UTC).isoformat()}
    sent[session.id].append(unseen)
    run(session, "on")
    session.compacted()
    say(session, "user", "Who supplies the tide table?")


def write_notes(session):
    note = run(session, "remember The staging database listens on port 5433")["id"]
    run(session, f"correct {note} --changed The staging database listens on port 6544")
    run(session, "remember --global I prefer metric units")
    rule = run(session, "rule Never force-push.")["id"]
    run(session, f"rules edit {rule} Never force-push to main.")
    session.tool("memory_note", {"text": "Tiles are uploaded by the deploy script."})


def write(lab):
    ferry, payroll = ROOT / "ferry", ROOT / "payroll"
    for folder in (ferry, payroll):
        (folder / ".git").mkdir(parents=True)
        (folder / ".git/config").write_text(f'[remote "origin"]\nurl = {REMOTE.replace("ferry", folder.name)}\n')
    voyage = lab.session("voyage", ferry, host="dsh")
    run(voyage, "share on")
    write_voyage(voyage)
    write_notes(voyage)
    lab.session("Fork/1", ferry).fork_from("voyage")
    say(lab.session("harbour", ferry), "user", "The release codename for the spring timetable is heron-9.")
    run(lab.session("private", ferry), "share here off")
    say(lab.session("private"), "user", "The release codename for the winter timetable is privateword-6.")
    say(lab.session("deleted", ferry), "user", "This is deletedword-7.")
    cli(["sessions", "delete", "deleted", "--yes"], standalone_mode=False)
    run(lab.session("payroll", payroll), "project off")
    say(lab.session("payroll"), "user", "Ann's salary is offword-8.")
    run(lab.session("harbour"), "recall codename")  # which builds the project's index

    stores = {id: lab.session(id).conversation.store for id in ("voyage", "Fork/1", "harbour", "private")}
    return {
        "records": {
            id: [{**record._asdict(), "text": store.text(record.seq)} for record in store.after(0)]
            for id, store in stores.items()
        },
        "commands": {line: run(voyage, line) for line in SHOWN},
        "sent": sent,
    }


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    ROOT.mkdir()
    os.environ["MEMLAB_HOME"] = str(ROOT / "home")
    with Lab() as lab:
        (ROOT / "expected.json").write_text(json.dumps(write(lab)))
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        for name in ("home", "export.jsonl", "expected.json"):
            archive.add(ROOT / name, name, filter=without_owner)
    shutil.rmtree(ROOT)
