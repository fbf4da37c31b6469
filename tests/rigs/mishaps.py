"""Everything that writes to the household's laptop, and a program that runs it until a kill or on a full disk.

The program answers each line of JSON with another. It forks for each, since a new process would cost more than the job.
"""

import json
import os
import pkgutil
import shutil
import signal
import sqlite3
import subprocess
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from rigs.household import NAME, Chat, Household, mirror

import memlab
from memlab.runtime.faults import explain
from memlab.sync.remote import Remote


def _commands(*lines):
    def write(household):
        with household.terminal() as run:
            return [run(line).code for line in lines]

    return write


def _hooks(household):
    """The folder is new to memlab, and so is its code."""
    chat = Chat(household.laptop, "later", household.add_worktree("later"))
    chat.say("Which port was it, and how long does a refund take?")
    chat.edit("shop/stats.py", "total(rows)", "total(rows, start)")
    return []


def _persona(household):
    arguments = {"text": "Prefers lists.", "kind": "persona", "reason": "They said so."}
    return [household.laptop.session("work").tool("memory_note", arguments).code]


def _book(household):
    lines = "library remove laptop-checkout", "library purge laptop-checkout"
    return _commands(*lines, f"library add {household.laptop.workspace}")(household)


def delete(household):
    """Delete a conversation of each machine's."""
    try:
        for id in household.laptop.ids():
            if id.startswith(("errand", "chore")):
                household.laptop.delete(id.partition("@")[0])
    except Exception as error:  # noqa: BLE001 (as the command line does)
        return [explain(error).code]
    return []


purge = _commands(f"forget preview --all {NAME}", "forget apply", "forget purge all")


def _purge_here(household):
    household.laptop.sync()
    purge(household)
    delete(household)


def _purge_there(household):
    household.sync(1)
    with household.terminal(household.desktop) as run:
        for line in (f"forget preview --all {NAME}", "forget apply", "forget purge all", "remember Tea is at four."):
            assert run(line).ok
    Chat(household.desktop, "news").say("The printer is mended.")
    household.desktop.sync()


def _damage(household):
    household.close()
    for pattern in ("projects.json", "tombstones.db", "sync/setup.json", "sync/*/ledger.db", "banks/*/roster.db"):
        for path in household.laptop.home.glob(pattern):
            path.write_bytes(b"garbage" * 1000)


def _doctor(household):
    household.doctor()
    return []


# Each writer returns the codes of its commands. Beside it is what has to happen before.
WRITERS = {
    "hooks": (_hooks, None),
    "indexes": (_commands("share off", "share on", "sessions"), None),
    "notes": (_commands("remember Tea is at four.", "notes export"), None),
    "persona": (_persona, None),
    "book": (_book, None),
    "purge": (purge, None),
    "delete": (delete, None),
    "switching sync": (_commands("sync off", "sync on"), None),
    "sending": (_commands("sync"), _purge_here),
    "receiving": (_commands("sync"), _purge_there),
    "doctor": (_doctor, _damage),
}


def _until_killed(household, write, last):
    """Die before this step. A step is a change to a file, a commit or a request to the remote."""
    steps = 0

    def step():
        nonlocal steps
        steps += 1
        if steps == last:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_event(name, arguments):
        if name in ("os.rename", "os.remove", "os.link", "os.rmdir") or (name == "open" and arguments[2] & os.O_WRONLY):
            step()

    def connecting(*arguments, **named):
        db = connect(*arguments, **named)
        db.set_trace_callback(lambda sql: sql.startswith(("COMMIT", "VACUUM")) and step())
        return db

    def requesting(remote):
        step()
        return request(remote)

    connect, sqlite3.connect = sqlite3.connect, connecting
    request, Remote._request = Remote._request, requesting
    sys.addaudithook(on_event)
    write(household)
    return steps


def _on_a_full_disk(household, write, before, folder, room):
    """Put a small file system over the folder, with its files and this many free bytes. The caller has unshared."""
    folder, aside = household.folder / folder, household.folder.with_name("aside")
    shutil.copytree(folder, aside)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder], check=True)
    try:
        shutil.copytree(aside, folder, dirs_exist_ok=True)
        before(household)
        household.restart()
        with suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(2**16)):
                pass
        os.truncate(folder / "filler", (folder / "filler").stat().st_size - room)
        codes = write(household)
        household.close()
        (folder / "filler").unlink()
        shutil.rmtree(aside)
        shutil.copytree(folder, aside)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
    mirror(aside, folder)
    shutil.rmtree(aside)
    return codes


def _run(folder, writer, kill_at=None, full=None, room=0):
    household = Household(Path(folder))
    write, before = WRITERS[writer]
    before = before or (lambda household: None)
    if full:
        return _on_a_full_disk(household, write, before, full, room)
    before(household)
    household.restart()
    return _until_killed(household, write, kill_at)


def main():
    for module in pkgutil.walk_packages(memlab.__path__, "memlab."):
        if not module.name.startswith(("memlab.console", "memlab.se", "memlab.store.scan", "memlab.library.formats")):
            import_module(module.name)
    for line in sys.stdin:
        child = os.fork()
        if not child:
            try:
                print(json.dumps(_run(**json.loads(line))), flush=True)
                os._exit(0)
            except BaseException:  # noqa: BLE001
                traceback.print_exc()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code:
            print(json.dumps("killed" if code == -signal.SIGKILL else "crashed"), flush=True)


if __name__ == "__main__":
    main()
