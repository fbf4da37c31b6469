"""Short ways to write a conversation, and to look at what it left on disk."""

import json

from memlab import Event


def user(id, text, **more):
    return Event(id, "user", text, **more)


def assistant(id, text, **more):
    return Event(id, "assistant", text, **more)


def tool(id, output, command="make", **more):
    """A call with the id `<id>-call`, and its result."""
    return [
        Event(f"{id}-call", "tool_call", json.dumps({"command": command}), tool="Bash", call_id=id),
        Event(id, "tool_result", output, call_id=id, **more),
    ]


def log(name, size=6000):
    """Bulky output that ends in a line of its own."""
    return "".join(f"{name} step {n} finished\n" for n in range(size // 24)) + f"{name} is complete"


def texts(session):
    store = session.conversation.store
    return [store.text(record.seq) for record in store.after(0)]


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
