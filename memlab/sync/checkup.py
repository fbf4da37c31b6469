"""Checks the files of sync for `memlab doctor`. It asks nothing of the remote."""

from collections.abc import Iterator
from contextlib import closing

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import SYNC, Home
from memlab.runtime.manifest import MANIFEST, Manifest, read_manifest
from memlab.runtime.policy import Write
from memlab.store.holders import remove
from memlab.store.locks import TIMEOUT
from memlab.store.repair import discard, is_damaged
from memlab.sync import waiting
from memlab.sync.ledger import Ledger, span
from memlab.sync.replica import Replica
from memlab.sync.setup import Setup, lock
from memlab.types import Check


def examine(home: Home) -> Iterator[Check]:
    yield from _repair_setup(home)
    for path in home.path.glob(f"{SYNC}/*/ledger.db"):
        with closing(Ledger(path.parent).db) as database:
            if is_damaged(database, thorough=True):
                home.policy.require(Write.CONTROL)
                with lock(home).held(TIMEOUT):
                    discard(database)
                yield Check(True, tr("{path} was damaged. The next `sync` makes it again from the remote", path=path))
    for replica in _replicas(home):
        yield from _repair_manifests(replica)


def fetch_again(home: Home) -> None:
    """Have the next sync read the other machines' packs again. It stores only what is missing here."""
    with lock(home).held(TIMEOUT):
        for replica in _replicas(home):
            for log in replica.others:
                log.skipped = list(map(span, log.head["packs"]))
                replica.ledger.save_log(log)


def _replicas(home: Home) -> Iterator[Replica]:
    setup = Setup.read(home)
    if setup:
        yield from waiting.replicas(home, setup, setup.projects)


def _repair_manifests(replica: Replica) -> Iterator[Check]:
    """No host can resume a conversation that arrived, and so write its manifest again."""
    for known in replica.ledger.copies():
        folder = replica.home.sessions / known.folder
        sender = next((log.head for log in replica.logs.values() if log.head["member"] == known.member), None)
        if sender and (folder / "records.db").exists() and "id" not in read_manifest(folder):
            replica.home.policy.require(Write.CONTROL)
            manifest = Manifest(known.id, folder)
            replica.describe_copy(manifest, sender, known.key)
            manifest.save()
            yield Check(True, tr("Repaired {path}.", path=folder / MANIFEST))


def _repair_setup(home: Home) -> Iterator[Check]:
    damaged = Setup.damaged_copies(home)
    if not damaged:
        return
    home.policy.require(Write.CONTROL)
    try:
        with Setup.edit(home):  # which writes both
            pass
    except MemlabError as error:
        if error.code != "bad_settings_file":
            raise
        for path in damaged:
            remove(path)
        loss = tr("{path} and its copy could not be read, so nothing is synced any more", path=damaged[0])
        yield Check(False, loss, tr("run `memlab sync setup` as before, and `memlab sync on` in each project"))
    else:
        yield Check(True, tr("Restored {path} from its copy", path=damaged[0]))
