"""The client of one running server, which is tested once and then written to, searched and deleted from."""

import os
import re
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.semantic.connection import Connection
from memlab.semantic.mirror_state import Passage, Place
from memlab.semantic.server_spec import Call, ServerSpec, fields, fill
from memlab.store.files import make_private

TIMEOUT = 60.0  # seconds for a start, a write or a deletion. No hook waits for these
_LIMIT = 200  # so that most passages that match by words get the server's opinion too
_PROJECT_LIMIT = 100
_WORDS = 4  # of a query, for a server that is asked word by word
_TRUSTED = 0.5  # the relevance from which another server's hit may be sent alone
_PROBE = "lighthouse"


class Found(NamedTuple):
    relevance: float
    nearness: float  # how alike passage and query are by themselves, from 0 to 1
    sure: bool  # whether it may be sent on the server's word alone


Results = dict[Place, Found]  # best first


class Client:
    def __init__(self, spec: ServerSpec, shared: Path, folder: Path, patterns: Callable[[], Sequence[str]]) -> None:
        """`folder` counts only for a server that has to be told it at the start."""
        self.spec = spec
        self.misses = 0  # searches in a row that failed
        self._shared, self._folder = shared, folder
        places = {"folder": str(folder), "shared": str(shared)}
        program, *arguments = fill(list(spec.command), places)
        env = fill(spec.env, places)
        found = shutil.which(os.path.expanduser(program), path=env.get("PATH"))  # noqa: PTH111
        if not found:
            raise MemlabError("t2_absent", tr("The program {name} was not found.", name=spec.name))
        command = [str(Path(found).absolute()), *arguments]
        if not spec.model:
            command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py")), *command]
        make_private(shared)
        self._connection = Connection(command, env, shared, patterns)

    def smoke_test(self) -> None:
        """Initialize, list the tools, write, read back, and delete."""
        offered = self._connection.tools(TIMEOUT)
        for call in (self.spec.write, self.spec.search, self.spec.delete):
            if call.tool not in offered:
                message = tr(
                    "The server has no tool {tool}, only {tools}.", tool=call.tool, tools=", ".join(offered)[:200]
                )
                raise MemlabError("t2_smoke", message)
        owner, place = os.urandom(8).hex(), Place(0, 0, len(_PROBE))
        with TemporaryDirectory(dir=self._shared) as scratch:
            folder = self._folder if self.spec.process_per_folder else Path(scratch)
            self.write(folder, owner, {place: Passage(_PROBE, is_message=True)})
            found = self.search(folder, owner, _PROBE, (), TIMEOUT)
            self.delete(folder, owner, [place])
            if place not in found:
                raise MemlabError("t2_smoke", tr("A search did not return the id of what had just been written."))
            if place in self.search(folder, owner, _PROBE, (), TIMEOUT):
                raise MemlabError("t2_smoke", tr("A search still returned what had just been deleted."))
        self._connection.stop_quoting()

    def write(self, folder: Path, owner: str, passages: Mapping[Place, Passage]) -> None:
        items = [
            {"id": _id(owner, place), "text": text, "record": place.seq, "start": place.start, "is_message": is_message}
            for place, (text, is_message) in passages.items()
        ]
        self._send(self.spec.write, {"folder": str(folder)}, items)

    def delete(self, folder: Path, owner: str, places: Sequence[Place]) -> None:
        self._send(self.spec.delete, {"folder": str(folder)}, [{"id": _id(owner, place)} for place in places])

    def search(self, folder: Path, owner: str, text: str, skip: Collection[int], timeout: float) -> Results:
        """Find passages outside the records to skip. Only ids are taken from a reply, and only this owner's."""
        call = self.spec.search
        end = time.monotonic() + timeout
        values = {"folder": str(folder), "query": text, "limit": _LIMIT, "skip": list(skip)}
        items: list[dict[str, str]] = [{}]
        if "word" in fields(call.arguments):
            longest_first = sorted(dict.fromkeys(re.findall(r"\w{2,}", text)), key=len, reverse=True)
            items = [{"word": word} for word in longest_first[:_WORDS]]
        replies = [self._connection.call(call.tool, one, end - time.monotonic()) for one in call.filled(values, items)]
        if self.spec.model:
            return _by_owner(replies[0]).get(owner.lower(), {})
        return self._by_rank([_places(owner, reply) for reply in replies], skip)

    def search_messages(self, folders: Sequence[Path], text: str, timeout: float) -> dict[str, Results]:
        """Search the messages in many folders of the shipped server. The results are by owner, in lower case."""
        arguments = {"folders": list(map(str, folders)), "query": text, "limit": _PROJECT_LIMIT}
        return _by_owner(self._connection.call("search_messages", arguments, timeout))

    def _by_rank(self, rankings: Sequence[list[Place]], skip: Collection[int]) -> Results:
        """Score the passages of a server that gives only their order."""
        scores: dict[Place, float] = defaultdict(float)
        for places in rankings:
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


def _by_owner(reply: str) -> dict[str, Results]:
    """Read a reply of the shipped server."""
    found: dict[str, Results] = defaultdict(dict)
    for hit in orjson.loads(reply):
        owner, *numbers = hit["id"].removeprefix("m").rsplit("-", 3)
        found[owner][Place(*map(int, numbers))] = Found(hit["relevance"], hit["nearness"], hit["sure"])
    return found


def _places(owner: str, reply: str) -> list[Place]:
    found = re.findall(rf"m{owner.lower()}-(\d{{1,12}})-(\d{{1,12}})-(\d{{1,12}})", reply)
    return [Place(*map(int, numbers)) for numbers in dict.fromkeys(found)]
