"""A laptop with every feature in use, which syncs with its owner's desktop through a folder."""

import json
import os
import shutil
from contextlib import contextmanager
from itertools import count

from rigs.code import SHOP, write
from rigs.machines import Machine, Team

from memlab import Event, Lab
from memlab.cli.checkup import examine
from memlab.runtime.policy import Runtime

NAME = "Okonkwo"  # is said everywhere
PURGED, HIDDEN, DELETED, PRIVATE = "purgedword", "hiddenword", "deletedword", "privateword"
UNWANTED = "unwantedword"  # is in two conversations that are still to be deleted
GUIDE = "# Refunds\n\nA refund takes eleven days, and needs the voucher's serial number.\n"


class Chat:
    """Drives a conversation as a host does. The same calls make the same events."""

    def __init__(self, machine, id, workspace=None):
        self.session = machine.lab.session(id, workspace or machine.workspace)
        self.ids = (f"{id}-{number}" for number in count())

    def say(self, prompt, answer="Done.", branch=None):
        """Returns the prompt's packet."""
        packet = self.session.pre_step([Event(next(self.ids), "user", prompt, branch=branch)]).packet
        self.session.ingest([Event(next(self.ids), "assistant", answer)])
        return packet.text if packet else ""

    def call(self, tool, output="Done.", failed=False, **arguments):
        id = next(self.ids)
        call = Event(f"{id}-call", "tool_call", json.dumps(arguments), tool=tool, call_id=id)
        self.session.pre_step([call, Event(id, "tool_result", output, tool=tool, call_id=id, is_error=failed)])

    def edit(self, name, old, new):
        path = self.session.conversation.workspace / name
        path.write_text(path.read_text().replace(old, new))
        self.call("Edit", file_path=str(path), old_string=old, new_string=new)

    def propose(self, text, **more):
        result = self.session.tool("memory_note", {"text": text, **more})
        assert result.ok, result.text


class Household(Team):
    def __init__(self, folder):
        super().__init__(folder / "now")
        self._saved = folder / "saved"
        self.laptop, self.desktop = (Machine(self.folder, name, "ada") for name in ("laptop", "desktop"))
        self.machines = [self.laptop, self.desktop]

    def build(self):
        laptop = self.laptop
        for machine in self.machines:
            machine.join(self.url, self.folder / "ada.key")
        laptop.run("config set persona on")
        self._add_book()
        self._work()
        self._say_the_name()
        Chat(laptop, "diary").say(f"My diagnosis is {PRIVATE}.")
        laptop.run("share here off", "diary")
        self._say_what_is_forgotten()
        laptop.run("export", "work")
        laptop.run("export", "regrets")
        laptop.run(f"export {self.folder / 'named.md'}", "named")
        laptop.run("notes export")
        laptop.run(f"notes export {self.folder / 'MEMORY.md'}")
        self.sync()
        laptop.purge("regrets", PURGED)
        laptop.hide("regrets", HIDDEN)
        laptop.delete("mistake")
        laptop.sync()  # the desktop has not heard of that yet, and still has it all
        for machine in self.machines:
            with self.terminal(machine) as run:
                for line in ("sessions", "recall invoices", f"about {NAME}", "inbox"):
                    assert run(line).ok
            machine.session("work").compacted()
        Chat(laptop, "unsent").say("The courier collects at noon.")
        self.close()
        mirror(self.folder, self._saved)
        return self

    def reset(self):
        """Put every file back. The folders stay, since sync and projects know a copied folder from the original."""
        self.close()
        mirror(self._saved, self.folder)
        self.restart()

    def restart(self):
        for machine in self.machines:
            machine.restart()

    @contextmanager
    def terminal(self, machine=None):
        """Yield a function that runs a command as the user at a terminal does."""
        machine = machine or self.laptop
        with Lab(machine.home, runtime=Runtime.TERMINAL) as lab:
            yield lab.session("(terminal)", machine.workspace).command

    def doctor(self):
        self.laptop.restart()
        with Lab(self.laptop.home, runtime=Runtime.TERMINAL) as lab:
            return examine(lab.home)

    def add_worktree(self, name):
        folder, git = self.folder / name, self.laptop.workspace / ".git/worktrees" / name
        write(git, {"HEAD": f"ref: refs/heads/{name}\n", "commondir": "../..\n", "gitdir": f"{folder}/.git\n"})
        write(folder, {**SHOP, "guide.md": GUIDE, ".git": f"gitdir: {git}\n"})
        return folder

    def _add_book(self):
        laptop = self.laptop
        write(laptop.workspace, {**SHOP, "guide.md": GUIDE})
        laptop.run(f"library add {laptop.workspace}")
        aside = Chat(laptop, "aside", self.add_worktree("aside"))
        aside.say("Give the total a currency.")
        aside.edit("shop/prices.py", "total(items)", "total(items, currency)")

    def _work(self):
        laptop, work = self.laptop, Chat(self.laptop, "work")
        work.say("Which port does the staging database use?", "The staging database listens on port 5433.")
        work.session.set_title("Staging database")
        work.propose("Prefers terse answers.", kind="persona", reason="They said so.")
        laptop.run("remember Invoices are numbered by the fiscal year.")
        laptop.run("rule Never force-push.")
        laptop.run("rule --global Explain each step.")
        Chat(self.desktop, "abroad").say("Where is the warehouse?", "The warehouse is in Rotterdam.")
        Chat(laptop, "errand").say(f"Fetch the {UNWANTED}.")
        Chat(self.desktop, "chore").say(f"Wash the {UNWANTED}.")

    def _say_the_name(self):
        laptop, chat, file = self.laptop, Chat(self.laptop, "named"), f"clients/{NAME.lower()}.csv"
        write(laptop.workspace, {file: "due,12\n"})
        chat.say(f"Bill {NAME} for March.", f"I will bill {NAME}'s firm.", branch=f"bill-{NAME.lower()}")
        chat.call("Read", "1\tdue,12\n", file_path=str(laptop.workspace / file))
        chat.call("Bash", f"KeyError: no such client {NAME.upper()}", failed=True, command=f"bill --to {NAME}")
        chat.edit(file, "12", "13")
        chat.call("Bash", "Billed.", command=f"bill --to {NAME}")
        chat.say(f"Never email {NAME} directly.")
        chat.session.set_title(f"Billing {NAME}")
        chat.propose(f"{NAME} pays late.")
        chat.propose(f"Copy {NAME} on each bill.", kind="rule", reason="They asked twice.")
        chat.propose("limit 5", kind="setting", reason=f"The {NAME} work needs more.")
        chat.propose("Prefers terse answers, and tables.", kind="persona", reason=f"As in the {NAME} bill.")
        laptop.run(f"remember {NAME} has the account 4471.", "named")
        laptop.run(f"remember {NAME} has the account 4472.", "named")
        laptop.run(f"rule --global Address {NAME} formally.")
        assert laptop.session("fork").fork_from("named")
        titled = Chat(laptop, "titled")
        titled.say("Draft the letter.")
        titled.session.set_title(f"Letter to {NAME}")
        Chat(laptop, "branched").say("Tidy the imports.", branch=f"{NAME.lower()}-cleanup")
        away = Chat(self.desktop, "away")
        away.say(f"Never email {NAME} directly.", branch=f"call-{NAME.lower()}")
        away.session.set_title(f"Calling {NAME}")
        self.desktop.run(f"remember {NAME} lives in Enugu.")
        self.desktop.run("export", "away")

    def _say_what_is_forgotten(self):
        regrets = Chat(self.laptop, "regrets")
        for word in (PURGED, HIDDEN):
            regrets.say(f"The safe opens with {word}.")
            self.laptop.run(f"remember Say {word} at the door.", "regrets")
        Chat(self.laptop, "mistake").say(f"This is about {DELETED}.")


def mirror(source, target):
    """Make the target like the source, hard links included. A file that is as it was is left alone."""
    for path in sorted(target.rglob("*"), reverse=True):
        original = source / path.relative_to(target)
        if path.is_dir():
            if not original.is_dir():
                path.rmdir()
        elif not original.exists() or _state(original) != _state(path):
            path.unlink()
    copied = {}
    for path in [source, *source.rglob("*")]:
        copy = target / path.relative_to(source)
        if path.is_dir():
            copy.mkdir(exist_ok=True)
            continue
        first = copied.setdefault(path.stat().st_ino, copy)
        if first != copy:
            copy.unlink(missing_ok=True)
            os.link(first, copy)
        elif not copy.exists():
            shutil.copy2(path, copy)


def _state(path):
    return path.stat().st_mtime_ns, path.stat().st_size
