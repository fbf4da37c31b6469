"""Carries out the `t2` commands: testing the server, backfilling and cleaning up."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.runtime.settings import Scope
from memlab.semantic import erasing, mirror_state, shared_mirrors
from memlab.semantic.activation import in_use
from memlab.semantic.client_pool import ClientPool
from memlab.semantic.health import record_outcome
from memlab.semantic.mirror import PAUSE, Mirror
from memlab.semantic.mirror_state import MirrorState
from memlab.semantic.server_spec import ServerSpec, spec_for
from memlab.semantic.shipped import models
from memlab.store.files import make_private

_REPORT_EVERY = 8  # batches. Counting what is left reads the mirror's whole state


class Cleaned(NamedTuple):
    passages: int
    abandoned: bool
    models: int


def refusal_to_turn_on(conversation: Conversation, scope: Scope) -> MemlabError | None:
    """Run the smoke test, and return what went wrong."""
    try:
        if scope == "conversation":
            _test_in_conversation(conversation)
        else:
            _test_alone(conversation)
    except MemlabError as error:
        if conversation.settings.t2:
            return MemlabError(error.code, tr("Search by meaning is not working. {cause}", cause=error))
        return MemlabError(error.code, tr("Search by meaning stays off. {cause}", cause=error))
    return None


def _ready_spec(conversation: Conversation) -> ServerSpec | None:
    """Return the server's description once it can start. A host does not wait for a download, and gets None."""
    spec = spec_for(conversation.home.path, conversation.settings)
    pool = ClientPool.of(conversation.home)
    if not conversation.policy.runtime.in_host:
        pool.prepare(spec, force=True)
    return spec if pool.ready(spec) else None


def _test_in_conversation(conversation: Conversation) -> None:
    if not conversation.policy.allows(Write.CONTENT):
        message = tr("Nothing is being stored in this conversation, so there is nothing to mirror.")
        raise MemlabError("not_storing", message)
    spec = _ready_spec(conversation)
    conversation.manifest.save()
    conversation.store.apply([])  # a mirror belongs to one database, so that has to exist
    mirror_state.begin(conversation, conversation.store.position)
    if spec:
        with Mirror.locked(conversation) as mirror:
            mirror.client()
        record_outcome(conversation, None)


def _test_alone(conversation: Conversation) -> None:
    """Test the server in a scratch folder, as a wider setting may be changed where there is no conversation."""
    spec = _ready_spec(conversation)
    if spec is None:
        return
    pool = ClientPool.of(conversation.home)
    make_private(pool.folder)
    with TemporaryDirectory(dir=pool.folder) as scratch:
        pool.start(spec, Path(scratch), force=True)
        pool.stop_within(pool.folder)


def queue_backfill(conversation: Conversation, limit: int | None) -> int:
    """Queue earlier records, and return how many."""
    if not in_use(conversation):
        raise MemlabError("t2_off", tr("Search by meaning is off here. `t2 on` turns it on."))
    with MirrorState.of(conversation) as state:
        return state.queue_older(limit)


def catch_up(conversation: Conversation, with_project: bool) -> None:
    """Mirror all that is queued. `with_project` adds the messages of the conversations that this one can recall."""
    _test_in_conversation(conversation)
    if with_project:
        for id in shared_mirrors.to_backfill(conversation):
            other = shared_mirrors.queue_messages(conversation.home, id)
            if other:
                _work_off(other, messages_only=True)
    _work_off(conversation, messages_only=False)


def _work_off(conversation: Conversation, messages_only: bool) -> None:
    total = 0
    busy = True
    while busy:
        for _ in range(_REPORT_EVERY):
            with Mirror.locked(conversation) as mirror:
                busy = mirror.step(messages_only)
            time.sleep(PAUSE)
            if not busy:
                break
        with MirrorState.of(conversation) as state:
            left = state.coverage().waiting
        total = max(total, left)
        if conversation.home.progress:
            conversation.home.progress(total - left, total)


def cleanup(conversation: Conversation) -> Cleaned:
    passages, abandoned = 0, False
    if mirror_state.exists(conversation.folder):
        passages, abandoned = erasing.cleanup(conversation)
    kept = models.converted(conversation.home.path, conversation.settings.t2_model.strip() or models.DEFAULT)
    unused = [path.parent for path in kept.parent.glob("*/about.json") if path.parent != kept]
    for folder in unused:
        shutil.rmtree(folder)
    return Cleaned(passages, abandoned, len(unused))
