"""Runs one sync: it lists the heads, and then reads, forgets and sends for each project."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import Home
from memlab.runtime.policy import Write
from memlab.store.repair import discard, is_damaged
from memlab.sync import following, note_outgoing, outgoing, reading
from memlab.sync.identity import claim_machine
from memlab.sync.keys import Keys
from memlab.sync.last_run import LastRun, Problem
from memlab.sync.objects import Listing, Objects
from memlab.sync.remote import Remote
from memlab.sync.replica import Replica
from memlab.sync.setup import Link, Setup, lock
from memlab.sync.writing import Writer

Progress = Callable[[int, int], None]


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    grown: list[Link] = field(default_factory=list)  # the projects that have received records


def read_keys(setup: Setup) -> Keys:
    keys = Keys.read(Path(setup.key_file), setup.author)
    if keys.file_token != setup.key_token:
        message = tr("{path} no longer holds the key that sync was set up with.", path=setup.key_file)
        raise MemlabError("wrong_key", message)
    return keys


def sync(home: Home, timeout: float, progress: Progress | None = None) -> Outcome:
    """What fails is in the outcome, and is kept for `status`. `timeout` is how long to wait for another sync."""
    home.policy.require(Write.CONTROL)
    outcome = Outcome()
    with lock(home).held(timeout):
        setup = Setup.require(home)
        try:
            _sync_all(home, setup, outcome, progress)
        except MemlabError as error:
            outcome.problems.insert(0, Problem(error.code, str(error)))
        outcome.problems = list(dict.fromkeys(outcome.problems))
        LastRun.note(home, time.time(), outcome.problems)
    return outcome


def _sync_all(home: Home, setup: Setup, outcome: Outcome, progress: Progress | None) -> None:
    keys, remote = read_keys(setup), Remote(setup.url)
    try:
        listing = Listing.of(remote)
        listing.require_key(setup.url, keys, setup.key_file)
        for link in setup.links:
            with closing(Replica(home, setup, link)) as replica:
                try:
                    _sync_repairing(replica, Objects(remote, keys, link.token), listing, progress)
                finally:
                    outcome.counts += replica.counts
                    outcome.problems += replica.problems
                if replica.counts["records_received"]:
                    outcome.grown.append(link)
    finally:
        outcome.counts.update(remote.traffic)


def _sync_repairing(replica: Replica, objects: Objects, listing: Listing, progress: Progress | None) -> None:
    """A damaged ledger is deleted and made again. With only some of its rows, it would miss packs to be cleaned."""
    with replica.guard():
        _sync_one(replica, objects, listing, progress)
    if replica.problems and is_damaged(replica.ledger.db):
        discard(replica.ledger.db)
        replica.start_again()
        with replica.guard():
            _sync_one(replica, objects, Listing.of(objects.remote), progress)


def _sync_one(replica: Replica, objects: Objects, listing: Listing, progress: Progress | None) -> None:
    """Reading comes first, so that a machine that was away knows what is forgotten before it sends anything."""
    if not (replica.machine or replica.has_lost_ledger or replica.exchanges_content):
        return  # it was turned off again before its first sync
    listed = listing.heads.get(replica.link.token, {})
    claim_machine(replica, objects, listed)
    following.finish_removals(replica)
    following.take_in_deletions(replica)
    reading.read_heads(replica, objects, listed)
    if any(log.unread or log.skipped for log in replica.logs.values()):
        note_outgoing.save_forgetting(replica)  # a change to a note that was erased here must not bring it back
    reading.PackReader(replica, objects, progress).read()
    if any(problem.code == "missing_object" for problem in replica.problems):
        _read_again(replica, objects, progress)
    following.follow(replica)
    following.finish_deletions(replica)
    writer = Writer(replica, objects)
    writer.sweep(listed.get(replica.machine, []))
    writer.repair()

    survey = outgoing.Survey(replica)
    conversations = list(survey)
    for one in conversations:
        replica.ledger.save_known(one.known)
        one.forgetting.save(replica)
        if one.behind:
            replica.ledger.set_followed(replica.me, one.known.key, False)
    notes = []
    with replica.guard():
        stamp, problems = note_outgoing.stamp(replica), len(replica.problems)
        notes = list(note_outgoing.survey(replica))
        if len(replica.problems) == problems:
            survey.stamps |= stamp
    for note in notes:
        note.save(replica)
    following.follow(replica)

    writer.send_forgetting()
    _send(replica, writer, survey, [one for one in conversations if one.records], progress)
    for note in notes:
        for part in note.parts:
            writer.add_note(part)
    writer.finish()
    if not writer.lost_a_pack:
        replica.ledger.save_stamps(dict(survey.stamps.items() - replica.ledger.stamps().items()))


def _read_again(replica: Replica, objects: Objects, progress: Progress | None) -> None:
    """An object may be missing only because its machine has replaced it since the listing."""
    replica.problems.clear()
    replica.unreadable.clear()
    reading.read_heads(replica, objects, Listing.of(objects.remote).heads.get(replica.link.token, {}))
    reading.PackReader(replica, objects, progress).read()


def _send(
    replica: Replica,
    writer: Writer,
    survey: outgoing.Survey,
    conversations: list[outgoing.Outgoing],
    progress: Progress | None,
) -> None:
    for done, one in enumerate(conversations):
        if progress and len(conversations) > 1:
            progress(done, len(conversations))
        stamp = survey.stamps.pop(one.known.folder)
        with replica.guard():
            for part in outgoing.parts(replica, one):
                writer.add_conversation(part)
            survey.stamps[one.known.folder] = stamp
