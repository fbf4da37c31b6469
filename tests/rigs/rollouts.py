"""A Codex rollout that a test writes."""

import json
from datetime import UTC, datetime


def row(kind, **payload):
    return {"timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload}


def rollout(folder, name, id, rows, **header):
    path = folder / "sessions" / f"rollout-{name}-{id}.jsonl"
    path.parent.mkdir(exist_ok=True)
    rows = [{"type": "session_meta", "timestamp": "2025-01-01", "payload": {"id": id, **header}}, *rows]
    path.write_text("".join(json.dumps(one | {"ordinal": number}) + "\n" for number, one in enumerate(rows)))
    return path
