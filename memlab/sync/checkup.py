"""Checks the files of sync for `memlab doctor`. It asks nothing of the remote."""

from collections.abc import Iterator
from contextlib import closing

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.home import SYNC, Home
from memlab.runtime.policy import Write
from memlab.store.holders import remove
from memlab.store.locks import TIMEOUT
from memlab.store.repair import discard, is_damaged
from memlab.sync.ledger import Ledger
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
