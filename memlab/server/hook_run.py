"""Runs a host's hook so that it can neither fail nor hold the host up."""

import json
from collections.abc import Mapping
from typing import Any

from memlab.errors import MemlabError
from memlab.host import Host
from memlab.i18n import language, tr
from memlab.runtime import deadline, host_calls
from memlab.runtime.config import one_look
from memlab.runtime.deadline import Deadline
from memlab.runtime.faults import Faults


def parse_payload(sent: bytes) -> dict[str, Any]:
    """Not with orjson, which refuses a byte-order mark and the half surrogate pairs that JavaScript hosts send."""
    try:
        payload = json.loads(sent)
    except (ValueError, RecursionError) as error:
        raise MemlabError("bad_payload", tr("The hook's input is not JSON ({error}).", error=error)) from None
    if not isinstance(payload, dict):
        raise MemlabError("bad_payload", tr("The hook's input must be a JSON object."))
    return payload


class HookRun:
    """Call it on a worker thread, and wait while `deadline.left` is positive: the work may extend it."""

    def __init__(self, host: Host, payload: Mapping[str, Any], at_least: float = 0.0) -> None:
        self._host = host
        self._payload = payload
        self.deadline = Deadline(max(at_least, host.lab.home.settings.deadline_ms / 1000))
        self.answer = ""

    def __call__(self) -> None:
        deadline.current.set(self.deadline)
        host = self._host
        home, where = host.lab.home, f"{host.name} hook"
        with home.background.foreground(), one_look():
            tag = None
            with self._faults.guard(where):
                tag = host.language(self._payload)
            guard = self._faults.guard(where)
            with language(tag), home.config.users_language(), guard, host_calls.noting_call(host.name):
                self.answer = host.fallback_answer(self._payload)
                self.answer = host.hook(self._payload)

    def give_up(self) -> None:
        fault = MemlabError("deadline", tr("A hook missed its deadline, and the host went on without its answer."))
        self._faults.record(f"{self._host.name} hook", fault)

    @property
    def _faults(self) -> Faults:
        return self._host.lab.home.faults
