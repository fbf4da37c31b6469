"""After an edit: parses the file again, and finds the changed definitions and their untouched users."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

from memlab.code.checkout import Checkout
from memlab.code.edits import Edit, code_edits_after, name_in
from memlab.code.facts import Symbol
from memlab.code.findings import Finding, Findings
from memlab.code.graph import Change, differs, file_id
from memlab.code.users import is_still_there, users_of
from memlab.history import tools
from memlab.library import shelf
from memlab.runtime.conversation import Conversation
from memlab.runtime.writer import HOOK_TIMEOUT
from memlab.store.locks import TIMEOUT

_EARLIER = 60  # seconds by which a host may report an edit late, after a scan has met it
_MOST_BYTES_IN_HOOK = 100_000
_MOST_FILES_IN_HOOK = 5
_MOST_SEARCHED = 40  # changed definitions


def follow_edits(conversation: Conversation, in_hook: bool = False) -> None:
    """Look at the edits that are new. In a hook, only a few small files are parsed, and no folder is walked."""
    store = conversation.store
    through = store.position
    kept = Findings(conversation)
    fresh = code_edits_after(conversation, kept.through)
    if not fresh:
        return
    prompt = next(iter(store.prompts(1, through=fresh[0].result)), None)
    edits = code_edits_after(conversation, prompt.seq if prompt else 0)
    findings: list[Finding] = []
    for book in shelf.books(conversation):
        with closing(Checkout(conversation, book, wait=HOOK_TIMEOUT if in_hook else TIMEOUT)) as checkout:
            if checkout.has_code:
                search = _Search(conversation, checkout, edits, prompt.at if prompt else 0, in_hook)
                findings += checkout.repairing(search.run)
    if not conversation.settings.inject and findings:
        kept.settle(findings)
    kept.save(through, findings)


def follow_worktree(conversation: Conversation) -> None:
    """Bring the graphs of the conversation's own worktree up to date. The library scans only a book's own folder."""
    for book in shelf.books(conversation):
        with closing(Checkout(conversation, book)) as checkout:
            if checkout.has_code and checkout.is_copy:
                checkout.repairing(checkout.update)


class _Search:
    def __init__(
        self, conversation: Conversation, checkout: Checkout, edits: Sequence[Edit], began: float, in_hook: bool
    ) -> None:
        """`edits` are those of the turn, and `began` is the time of its prompt."""
        self._checkout = checkout
        self._graph = checkout.graph
        self._root = checkout.book.root
        self._began = began
        self._in_hook = in_hook
        self._told = Findings(conversation).told
        self._edits: dict[str, list[Edit]] = defaultdict(list)
        for edit in reversed(edits):  # the latest first
            if name_in(self._root, edit):
                self._edits[name_in(self._root, edit)].append(edit)

    def run(self) -> list[Finding]:
        if not self._edits:
            return []
        if self._in_hook:
            self._checkout.update_files(list(self._edits)[:_MOST_FILES_IN_HOOK], _MOST_BYTES_IN_HOOK)
        else:
            self._checkout.update_files(self._edits)
        changes = [pair for name in self._edits for pair in self._untold(name)]
        if changes and not self._in_hook:
            self._checkout.update()  # a user may be new, or have been changed by other means
        return [self._finding(change, edit) for change, edit in changes[:_MOST_SEARCHED]]

    def _untold(self, file: str) -> Iterator[tuple[Change, Edit]]:
        """Find the definitions that are not as the edits found them, and of which this turn has not been told."""
        edits = self._edits[file]
        by_symbol: dict[Symbol, list[Change]] = defaultdict(list)
        for change in self._graph.changes_in(file, edits[-1].call.at - _EARLIER):
            if change.at > min(self._told, self._began):
                by_symbol[change.symbol].append(change)
        now = self._graph.signatures_in(file)
        for symbol, changes in by_symbol.items():
            last = changes[-1]
            was_told = any(one.at <= self._told and bool(one.after) == bool(last.after) for one in changes)
            current = now.get((symbol.owner, symbol.name), "")
            if was_told or last.at <= self._told or not differs(changes[0].before, current):
                continue
            owner, _, name = symbol.owner.rpartition(".")
            if (owner, name) not in now and symbol._replace(owner=owner, name=name) in by_symbol:
                continue  # it went with its class
            edit = next((edit for edit in edits if self._accounts_for(edit, last)), None)
            if edit:
                yield last, edit

    def _accounts_for(self, edit: Edit, change: Change) -> bool:
        """Tell an edit's own change from one that came before it, such as the difference between two branches."""
        if (change.at >= edit.call.at and not self._checkout.is_copy) or not tools.edits_a_part(edit.text):
            return True
        if not change.after:
            return change.symbol.name in edit.text
        before, after = (set(re.findall(r"\w+", signature)) for signature in (change.before, change.after))
        return any(word in edit.text for word in (before ^ after) or before)

    def _finding(self, change: Change, edit: Edit) -> Finding:
        symbol = change.symbol
        users = []
        if change.after or not is_still_there(self._graph, self._root.name, symbol):
            changed_at = self._modified(symbol.file) or change.at
            for user in users_of(self._graph, self._root.name, symbol):
                if user.file not in self._edits and 0 < self._modified(user.file) <= changed_at:
                    users.append((int(user.sureness), file_id(user.file)))
        return Finding(self._checkout.book.key, change.id, change.at, edit.call.seq, file_id(symbol.file), users)

    def _modified(self, name: str) -> float:
        try:
            return os.path.getmtime(self._root / name)  # noqa: PTH204
        except OSError:
            return 0
