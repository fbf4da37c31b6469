"""What the `t2` commands do."""

import shutil
import time
from collections.abc import Callable
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.semantic import erasing, mirror_state
from memlab.semantic.client_pool import ClientPool
from memlab.semantic.health import note
from memlab.semantic.mirror import BREATH, Mirror
from memlab.semantic.mirror_state import MirrorState
from memlab.semantic.plugin import in_use, wake
from memlab.semantic.server_spec import spec_for
from memlab.semantic.shipped import models

_REPORT_EVERY = 8  # batches. Counting what is left reads the whole state


class Cleaned(NamedTuple):
    passages: int
    abandoned: bool
    models: int


def try_out(conversation: Conversation) -> None:
    """Run the smoke test now. Inside a host, a download and the test after it are left to the background."""
    _check_writable(conversation)
    spec, servers = spec_for(conversation.home.path, conversation.settings), ClientPool.of(conversation.home)
    if deadline.current.get() is None:
        servers.prepare(spec, insist=True)
    ready = servers.ready(spec)
    conversation.manifest.save()
    conversation.store.apply([])  # a mirror belongs to one database, so that has to exist
    mirror_state.begin(conversation, conversation.store.position)
    if ready:
        with Mirror.locked(conversation) as held:
            held.server()
        note(conversation, None)


def backfill(conversation: Conversation, limit: int | None) -> int:
    """Queue earlier records. In a terminal, where no background thread would, also work the queue off."""
    if not in_use(conversation):
        raise MemlabError("t2_off", "T2 is off here. `t2 on` turns it on.")
    with MirrorState.of(conversation) as held:
        added = held.enrol_older(limit)
    if progress := conversation.home.progress:
        catch_up(conversation, progress)
    wake(conversation)
    return added


def catch_up(conversation: Conversation, progress: Callable[[int, int], None]) -> None:
    try_out(conversation)
    total, busy = 0, True
    while busy:
        for _ in range(_REPORT_EVERY):
            with Mirror.locked(conversation) as held:
                busy = held.step()
            time.sleep(BREATH)
            if not busy:
                break
        with MirrorState.of(conversation) as counted:
            left = counted.coverage().waiting
        total = max(total, left)
        progress(total - left, total)


def cleanup(conversation: Conversation) -> Cleaned:
    passages, abandoned = erasing.cleanup(conversation) if mirror_state.exists(conversation.folder) else (0, False)
    kept = models.converted(conversation.home.path, conversation.settings.t2_model.strip() or models.DEFAULT)
    unused = [path.parent for path in kept.parent.glob("*/about.json") if path.parent != kept]
    for folder in unused:
        shutil.rmtree(folder)
    return Cleaned(passages, abandoned, len(unused))


def _check_writable(conversation: Conversation) -> None:
    if not conversation.settings.records:
        raise MemlabError("not_storing", "Nothing is being stored in this conversation, so there is nothing to mirror.")
