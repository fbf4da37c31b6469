"""A small repository, and an agent that edits it."""

import json
import threading
from itertools import count

from memlab import Event

SHOP = {
    "shop/__init__.py": "from .prices import total\n",
    "shop/prices.py": "def total(items):\n    return sum(items)  # adds them up\n\n\ndef rounded(n):\n    return n\n",
    "shop/cart.py": "from shop.prices import total\n\n\nclass Cart:\n    def due(self):\n        return total([])\n",
    "shop/bill.py": "import shop\nfrom shop.cart import Cart\n\n\ndef bill(cart: Cart):\n    shop.total(cart.due())\n",
    "shop/stats.py": "def total(rows):\n    return len(rows)\n\n\ntotal([])\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def users(session, name):
    """Map each file that `about` lists as a user to how sure that is."""
    sections = session.command(f"about {name}").data["sections"]
    entries = [entry for section in sections if section["name"] == "users" for entry in section["entries"]]
    return {entry["text"].rpartition(":")[0]: entry["kind"] for entry in entries}


class Agent:
    """Each method is one step, and returns the text of its packet. The background thread has caught up by then."""

    def __init__(self, session, folder):
        self.session, self.folder = session, folder
        self.ids = map("e{}".format, count())

    def step(self, *events, **options):
        self.packet = self.session.pre_step(events, **options).packet
        background, done = self.session.conversation.home.background, threading.Event()
        if background.enabled:
            background.later(done, done.set)
            assert done.wait(60)
        return self.packet.text if self.packet else ""

    def prompt(self):
        return self.step(Event(next(self.ids), "user", "go on"))

    def call(self, tool, arguments):
        id = next(self.ids)
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = Event(f"{id}-call", "tool_call", text, tool=tool, call_id=id)
        return self.step(call, Event(id, "tool_result", "done", call_id=id))

    def edit(self, name, old, new):
        path = self.folder / name
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new), encoding="utf-8")
        return self.call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def change_total(self):
        """Change a signature, and return what that step and the next were told."""
        return self.edit("shop/prices.py", "total(items)", "total(items, currency)") + self.step()
