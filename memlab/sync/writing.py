"""Writes this machine's packs and heads, and removes what has been forgotten from this person's packs.

The order is always: new packs, then the head that names them, then the ledger, then deletions. A sync that is killed
in between leaves either a head that the next one reads like any other, or packs that no head names, which it deletes.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cache

from memlab.sync import format, packs
from memlab.sync.format import ConversationPart, Head, NotePart, Pack, PackEntry
from memlab.sync.ledger import Log, within
from memlab.sync.objects import BadObject, Objects, new_name
from memlab.sync.reading import places
from memlab.sync.replica import Replica

_PACK_SIZE = 4 * 2**20  # characters: a purge rewrites one pack, and a first sync fetches each


class Writer:
    """Collects the changes for this machine's next head."""

    def __init__(self, replica: Replica, objects: Objects) -> None:
        self._replica = replica
        self._ledger = replica.ledger
        self._objects = objects
        self._machine = replica.machine
        self._marks_of = cache(replica.own_marks)
        self._head = self._next_head()
        self._holdings: list[tuple[PackEntry, Pack]] = []  # of this machine's new packs
        self._obsolete: list[str] = []  # paths
        self._pack = format.empty_pack()
        self._size = 0
        self.lost_a_pack = False

    def sweep(self, listed: Iterable[str]) -> None:
        """Delete what a sync that did not finish has left."""
        if not self._ledger.meta("unfinished"):
            return
        objects, own = self._objects, self._replica.logs.get(self._machine)
        if max(listed, default="") > (own.name if own else ""):  # its latest head could not be read
            return
        paths = self._unnamed_packs(self._machine, self._head)
        paths += [objects.head_path(self._machine, name) for name in listed if own and name != own.name]
        objects.remote.delete(paths)
        objects.remote.delete_drafts(objects.pack_path(self._machine))
        objects.remote.delete_drafts(objects.head_path(self._machine))
        self._ledger.set_meta(unfinished=False, heads=[own.name] if own else [])

    def repair(self) -> None:
        """Check the objects that another machine cannot read. What a damaged one held is sent again."""
        reports = {f"{log.name} {name}": name for log in self._replica.others for name in log.head["damaged"]}
        suspects = {reports[report] for report in reports.keys() - set(self._ledger.meta("checked") or ())}
        own = self._replica.logs.get(self._machine)
        if own:
            for entry in list(self._head["packs"]):
                if entry["name"] in suspects and not self._is_whole(entry):
                    self._rewrite_own(own, entry)
            if own.name in suspects or self._has_changed():
                self._commit()
        self._ledger.set_meta(checked=sorted(reports))

    def send_forgetting(self) -> None:
        """Send the new marks, and leave none of what they name in any pack of this person's."""
        replica = self._replica
        self._marks_of.cache_clear()
        cleaned_elsewhere = []
        for log, entry in self._obsolete_packs():
            if log.machine == self._machine:
                self._rewrite_own(log, entry)
            else:
                with replica.guard():
                    cleaned_elsewhere.append((log.machine, entry, self._copy_other(log, entry)))
        self._pack["marks"] = self._ledger.unsent_marks(replica.me)
        if self._pack["marks"] or cleaned_elsewhere:
            self._ledger.set_meta(strays=True)
        self._drop_needless_copies()
        if self._pack["marks"] or self._has_changed():
            self._commit()
        for machine, entry, pack in cleaned_elsewhere:
            self._ledger.set_holdings(machine, entry, pack)
        if self._ledger.meta("strays"):
            self._delete_strays()
            self._ledger.set_meta(strays=False)

    def add_conversation(self, part: ConversationPart) -> None:
        self._pack["conversations"].append(part)
        self._replica.counts["records_sent"] += len(part["items"])
        self._size += sum(len(item["text"]) + 200 for item in part["items"])
        if self._size >= _PACK_SIZE:
            self._commit()

    def add_note(self, part: NotePart) -> None:
        self._pack["notes"].append(part)
        self._replica.counts["revisions_sent"] += len(part["items"])

    def finish(self) -> None:
        """Send the rest, and tell the others what this machine has carried out and what it cannot read."""
        self._head["damaged"] = sorted(self._replica.unreadable)
        if not packs.is_empty(self._pack):
            self._merge_small_packs()
        if not packs.is_empty(self._pack) or self._has_changed() or self._confirms() != self._head["confirms"]:
            self._commit()

    def _is_whole(self, entry: PackEntry) -> bool:
        with suppress(BadObject):
            self._objects.get_pack(self._machine, entry)
            return True
        return False

    def _delete_strays(self) -> None:
        """Another of this person's machines may have been killed while it synced, and may never sync again."""
        objects = self._objects
        for log in self._replica.others:
            if log.head["member"] == self._replica.me:
                for path in self._unnamed_packs(log.machine, log.head):
                    with suppress(BadObject):
                        if packs.is_obsolete(objects.get_stray_pack(path), self._marks_of):
                            objects.remote.delete([path])

    def _unnamed_packs(self, machine: str, head: Head) -> list[str]:
        objects = self._objects
        named = {objects.pack_path(machine, entry["name"]) for entry in [*head["packs"], *head["copies"].values()]}
        return [path for path in objects.remote.names(objects.pack_path(machine)) if path not in named]

    def _obsolete_packs(self) -> list[tuple[Log, PackEntry]]:
        replica = self._replica
        spans: dict[str, list[list[int]]] = {}
        for key in self._ledger.marked_keys(replica.me):
            for holding in self._ledger.holdings(key):
                if format.is_obsolete(holding.marks, self._marks_of(key)):
                    spans.setdefault(holding.machine, []).append([holding.first, holding.first])
        logs = (replica.logs[machine] for machine in spans)
        return [(log, entry) for log in logs for entry in within(log.head["packs"], spans[log.machine])]

    def _rewrite_own(self, log: Log, entry: PackEntry) -> None:
        try:
            pack = packs.cleaned(self._objects.first_readable(places(self._replica, log, entry)), self._marks_of)
        except BadObject:  # whatever it held that is still wanted goes out again
            pack = format.empty_pack()
            self._ledger.set_marks_sent(self._replica.me, False)
            self._ledger.drop_stamps()
            self.lost_a_pack = True
        self._replace([entry], pack)

    def _copy_other(self, log: Log, entry: PackEntry) -> Pack:
        """Stand in for another of this person's machines, which may be gone for good."""
        found = []
        for machine, place in places(self._replica, log, entry):
            with suppress(BadObject):
                found.append((machine, place, self._objects.get_pack(machine, place)))
        if not found:
            found = [(log.machine, entry, self._objects.get_pack(log.machine, entry))]  # which raises, and says why
        pack = packs.cleaned(found[0][2], self._marks_of)
        obsolete = [(machine, place) for machine, place, held in found if packs.is_obsolete(held, self._marks_of)]
        if obsolete:
            self._drop_copy(entry["name"])
            self._head["copies"][entry["name"]] = self._put(pack, entry["first"], entry["last"])
            self._obsolete += [self._objects.pack_path(machine, place["name"]) for machine, place in obsolete]
        return pack

    def _drop_needless_copies(self) -> None:
        """A copy is needed until the machine that it stands in for has replaced the original."""
        in_use = {entry["name"] for log in self._replica.others for entry in log.head["packs"]}
        for name in self._head["copies"].keys() - in_use:
            self._drop_copy(name)

    def _drop_copy(self, name: str) -> None:
        copy = self._head["copies"].pop(name, None)
        if copy:
            self._obsolete.append(self._objects.pack_path(self._machine, copy["name"]))

    def _merge_small_packs(self) -> None:
        """The newest pack is not among them, so a machine that has kept up fetches nothing twice."""
        entries = packs.due_for_merging(self._head["packs"])
        if entries:
            with suppress(BadObject):  # another machine's report of it leads to its repair
                small = [self._objects.get_pack(self._machine, entry) for entry in entries]
                self._replace(entries, packs.merged(packs.cleaned(pack, self._marks_of) for pack in small))

    def _replace(self, entries: list[PackEntry], pack: Pack) -> None:
        """Put one pack in the place of neighbouring ones of this machine's."""
        replacement = []
        if not packs.is_empty(pack):
            replacement.append(self._put(pack, entries[0]["first"], entries[-1]["last"]))
            self._holdings.append((replacement[0], pack))
        start = self._head["packs"].index(entries[0])
        self._head["packs"][start : start + len(entries)] = replacement
        own = self._replica.logs[self._machine]
        for entry in entries:
            copies = places(self._replica, own, entry)
            self._obsolete += [self._objects.pack_path(machine, place["name"]) for machine, place in copies]

    def _put(self, pack: Pack, first: int, last: int) -> PackEntry:
        self._ledger.set_meta(unfinished=True)
        return self._objects.put_pack(self._machine, self._head["generation"], pack, first, last)

    def _commit(self) -> None:
        replica, head, generation = self._replica, self._head, self._head["generation"]
        if not packs.is_empty(self._pack):
            head["packs"].append(self._put(self._pack, generation, generation))
            self._holdings.append((head["packs"][-1], self._pack))
        if self._pack["marks"]:
            head["forgot"] = generation
        head["confirms"], head["at"] = self._confirms(), time.time()
        log, old = Log(self._machine, new_name(generation), head), replica.logs.get(self._machine)
        self._ledger.set_meta(unfinished=True, heads=[*self._ledger.meta("heads"), log.name])
        self._objects.put_head(self._machine, log.name, head)
        if old:
            log.unread, log.skipped = old.unread, old.skipped
            self._obsolete.append(self._objects.head_path(self._machine, old.name))
        with self._ledger.db.write():
            self._ledger.save_log(log)
            self._ledger.keep_holdings(self._machine, head["packs"])
            for entry, pack in self._holdings:
                self._ledger.set_holdings(self._machine, entry, pack)
            if self._pack["marks"]:
                self._ledger.set_marks_sent(replica.me, True)
        replica.logs[self._machine] = log
        replica.counts["marks_sent"] += len(self._pack["marks"])
        self._objects.remote.delete(list(dict.fromkeys(self._obsolete)))
        self._ledger.set_meta(unfinished=False, heads=[log.name])
        self._obsolete = []
        self._head, self._holdings, self._pack, self._size = self._next_head(), [], format.empty_pack(), 0

    def _next_head(self) -> Head:
        setup, own = self._replica.setup, self._replica.logs.get(self._machine)
        head: Head = {
            "member": setup.member,
            "author": setup.author,
            "machine": setup.machine_name,
            "project": self._replica.link.name,
            "at": 0.0,
            "generation": 1,
            "packs": [],
            "copies": {},
            "forgot": 0,
            "confirms": {},
            "damaged": [],
        }
        if own:
            head = deepcopy(own.head)
            head["generation"] += 1
            head["machine"] = setup.machine_name
        return head

    def _has_changed(self) -> bool:
        own = self._replica.logs.get(self._machine)
        if own is None:
            return True
        return any(self._head.get(key) != own.head.get(key) for key in ("packs", "copies", "damaged"))

    def _confirms(self) -> dict[str, int]:
        confirms = dict(self._head["confirms"])
        unfollowed = {member for member, _ in self._ledger.unfollowed()}
        for log in self._replica.others:
            if log.head["forgot"] and not log.unread and log.head["member"] not in unfollowed:
                confirms[log.machine] = log.head["forgot"]
        return confirms
