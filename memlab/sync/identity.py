"""Decides under which id this data folder writes a project's objects, and keeps that id beside the ledger too."""

import json
from collections.abc import Mapping
from contextlib import suppress

from memlab.runtime.fingerprint import Fingerprint
from memlab.store.files import read_file, replace_file
from memlab.sync import arrivals
from memlab.sync.ledger import Log
from memlab.sync.objects import BadObject, Objects
from memlab.sync.replica import MACHINE_FILE, Replica


def claim_machine(replica: Replica, objects: Objects, listed: Mapping[str, list[str]]) -> None:
    """Take a new id unless this data folder is the only one that has written under its present one.

    A copy of the folder is noticed by its place. A clone of the whole disk, a restored folder and a restored remote are
    noticed by their heads. The old id is then just another of the person's machines.
    """
    place = [*Fingerprint.of(replica.folder.parent)[:2], replica.me]
    if not replica.machine:
        _take_back_id(replica, objects, listed, place)
    ledger, machine = replica.ledger, replica.machine
    heads, own = listed.get(machine, []), replica.logs.get(machine)
    same_place = place == ledger.meta("place")
    if same_place and own and not heads and _put_back_head(objects, own):
        heads = [own.name]
    strangers = set(heads) - set(ledger.meta("heads") or ())
    lost = own is not None and max(heads, default="") < own.name
    if strangers or lost or not (machine and same_place):
        forked = ledger.meta("forked") or []
        if strangers and own and own.name in heads:
            forked.append(machine)
        with ledger.db.write():
            ledger.forget_remote(replica.me)
            if not machine:
                arrivals.find_copies(replica)
            ledger.set_meta(machine=objects.keys.new_machine(), place=place, heads=[], forked=forked, unfinished=False)
        replica.logs.clear()
    if _saved(replica) != (replica.machine, place):
        path = replica.folder / MACHINE_FILE
        replace_file(path, json.dumps([replica.machine, place]), path.with_suffix(".draft"))


def _take_back_id(replica: Replica, objects: Objects, listed: Mapping[str, list[str]], place: object) -> None:
    """After the loss of the ledger, go on as the same machine. Reading its own head and packs fills the new one."""
    machine, saved_place = _saved(replica)
    heads = listed.get(machine)
    if heads and saved_place == place:
        with suppress(BadObject):
            objects.get_head(machine, heads[0])
            with replica.ledger.db.write():
                arrivals.find_copies(replica)
                replica.ledger.set_meta(machine=machine, place=place, heads=heads, unfinished=True)


def _put_back_head(objects: Objects, own: Log) -> bool:
    """Write a head again that was deleted while its packs stayed. Without it, no purge would reach those."""
    if not objects.remote.names(objects.pack_path(own.machine)):
        return False
    objects.put_head(own.machine, own.name, own.head)
    return True


def _saved(replica: Replica) -> tuple[str, object]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        machine, place = json.loads(read_file(replica.folder / MACHINE_FILE))
        return str(machine), place
    return "", None
