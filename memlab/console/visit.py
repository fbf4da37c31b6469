"""Describes one request as the pages see it: the conversation that it is about, and what it asks for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from memlab.console.health import is_conversation
from memlab.console.searches import Searches
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.session import Session
from memlab.transfer.sessions import folder_of, open_conversation

_STAND_IN = "(console)"  # for commands that need only the home, or the project of the folder we were started in
_MOST_DIGITS = 15


@dataclass(frozen=True)
class Visit:
    lab: Lab
    query: Mapping[str, str]
    searches: Searches

    @property
    def id(self) -> str:
        """The chosen conversation; empty if there is none."""
        return self.query.get("c", "")

    @cached_property
    def typed(self) -> str:
        """What the search box holds: `q` gives the text itself, and `s` the key of an earlier one."""
        return self.query.get("q", self.searches.words(self.query.get("s", "")))

    @property
    def words(self) -> str:
        return self.typed.strip()

    @cached_property
    def search(self) -> str:
        """The key that carries the search over to another address."""
        return self.searches.key(self.typed)

    @property
    def outsider(self) -> Session:
        """Stands for the user, who is in no conversation."""
        return self.lab.session(_STAND_IN, Path.cwd())

    @cached_property
    def session(self) -> Session:
        if not self.id:
            return self.outsider
        if not is_conversation(folder_of(self.lab.home, self.id)):
            raise MemlabError("unknown_session", tr("There is no such conversation. It may have been deleted."))
        conversation = open_conversation(self.lab.home, self.id)
        conversation.writer.flush()
        return Session(conversation)

    def data(self, line: str) -> Mapping[str, Any]:
        """Run a command that only reads, and return its data."""
        result = self.session.command(line)
        if not result.ok and not result.data:
            raise MemlabError(result.code, result.text)
        return result.data

    def number(self, name: str) -> int | None:
        word = self.query.get(name, "")
        if not word:
            return None
        if not word.isdecimal() or len(word) > _MOST_DIGITS:
            raise MemlabError("usage", tr("`{name}` in the address must be a whole number.", name=name))
        return int(word)

    def link(self, page: str, /, **values: object) -> str:
        """Return a page's address, for the same conversation unless `c` names another."""
        values = {"c": self.id, **values}
        query = urlencode({key: value for key, value in values.items() if value or value == 0}, errors="replace")
        return f"./{page}?{query}".removesuffix("?")
