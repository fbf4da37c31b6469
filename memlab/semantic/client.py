"""One running T2 server, as memlab uses it: tested once, then written to, searched and deleted from."""

import json
import os
import re
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from memlab.errors import MemlabError
from memlab.semantic.connection import Connection
from memlab.semantic.mirror_state import Place
from memlab.semantic.server_spec import Call, ServerSpec, fields, fill
from memlab.store.files import make_private

TIMEOUT = 60.0  # seconds for a start, a write or a deletion. No hook waits for these
_LIMIT = 200  # so that most of T1's candidates get T2's opinion
_WORDS = 4
_TRUSTED = 0.5
_PROBE = "lighthouse"


class Found(NamedTuple):
    relevance: float
    nearness: float  # how alike passage and query are by themselves, from 0 to 1
    sure: bool  # whether it may be sent on T2's word alone


class Client:
    def __init__(self, spec: ServerSpec, shared: Path, folder: Path) -> None:
        """`folder` counts only for a server that has to be told it at the start."""
        self.spec = spec
        self.misses = 0  # searches in a row that failed
        self._shared, self._folder = shared, folder
        places = {"folder": str(folder), "shared": str(shared)}
        program, *arguments = fill(list(spec.command), places)
        env = fill(spec.env, places)
        if not (found := shutil.which(os.path.expanduser(program), path=env.get("PATH"))):  # noqa: PTH111
            raise MemlabError("t2_absent", f"The program {spec.name} was not found.")
        tether = [] if spec.model else [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py"))]
        make_private(shared)
        self._connection = Connection([*tether, str(Path(found).absolute()), *arguments], env, shared)

    def smoke_test(self) -> None:
        """Initialize, list the tools, write, read back, and delete."""
        offered = self._connection.tools(TIMEOUT)
        for call in (self.spec.write, self.spec.search, self.spec.delete):
            if call.tool not in offered:
                raise MemlabError("t2_smoke", f"The server has no tool {call.tool}, only {', '.join(offered):.200}.")
        owner, place = os.urandom(8).hex(), Place(0, 0, len(_PROBE))
        with TemporaryDirectory(dir=self._shared) as scratch:
            folder = self._folder if self.spec.process_per_folder else Path(scratch)
            self.write(folder, owner, {place: _PROBE})
            found = self.search(folder, owner, _PROBE, (), TIMEOUT)
            self.delete(folder, owner, [place])
            if place not in found:
                raise MemlabError("t2_smoke", "A search did not return the id of what had just been written.")
            if place in self.search(folder, owner, _PROBE, (), TIMEOUT):
                raise MemlabError("t2_smoke", "A search still returned what had just been deleted.")
        self._connection.stop_quoting()

    def write(self, folder: Path, owner: str, passages: Mapping[Place, str]) -> None:
        items = [
            {"id": _id(owner, place), "text": text, "record": place.seq, "start": place.start}
            for place, text in passages.items()
        ]
        self._send(self.spec.write, {"folder": str(folder)}, items)

    def delete(self, folder: Path, owner: str, places: Sequence[Place]) -> None:
        self._send(self.spec.delete, {"folder": str(folder)}, [{"id": _id(owner, place)} for place in places])

    def search(self, folder: Path, owner: str, text: str, skip: Collection[int], timeout: float) -> dict[Place, Found]:
        """Passages with their relevance, best first. Only ids are taken from a reply, and only this owner's."""
        call, end = self.spec.search, time.monotonic() + timeout
        values = {"folder": str(folder), "query": text, "limit": _LIMIT, "skip": list(skip)}
        words = sorted(dict.fromkeys(re.findall(r"\w{2,}", text)), key=len, reverse=True)[:_WORDS]
        items = [{"word": word} for word in words] if "word" in fields(call.arguments) else [{}]
        replies = [self._connection.call(call.tool, one, end - time.monotonic()) for one in call.filled(values, items)]
        if self.spec.model:
            hits = json.loads(replies[0])
            return {
                at: Found(hit["relevance"], hit["nearness"], hit["sure"])
                for hit in hits
                for at in _places(owner, hit["id"])
            }
        scores: dict[Place, float] = defaultdict(float)
        for places in (_places(owner, reply) for reply in replies):
            for rank, place in enumerate(places):
                scores[place] += 1 / (5 + len(places) + rank)  # a word that finds little says more
        best = sorted((place for place in scores if place.seq not in skip), key=scores.__getitem__, reverse=True)
        relevances = {place: self.spec.relevance * scores[place] / scores[best[0]] for place in best[:_LIMIT]}
        return {place: Found(relevance, relevance, relevance >= _TRUSTED) for place, relevance in relevances.items()}

    def close(self, wait: bool = True) -> None:
        self._connection.close(wait)

    def _send(self, call: Call, values: Mapping[str, Any], items: Sequence[Mapping[str, Any]]) -> None:
        for arguments in call.filled(values, items):
            self._connection.call(call.tool, arguments, TIMEOUT)


def _id(owner: str, place: Place) -> str:
    return f"m{owner.lower()}-{place.seq}-{place.start}-{place.end}"


def _places(owner: str, reply: str) -> list[Place]:
    found = re.findall(rf"m{owner.lower()}-(\d{{1,12}})-(\d{{1,12}})-(\d{{1,12}})", reply)
    return [Place(*map(int, numbers)) for numbers in dict.fromkeys(found)]
