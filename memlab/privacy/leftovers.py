"""Looks for what a purge leaves of the words or the text, so that "for good" is said only where it is true."""

from typing import NamedTuple

from memlab.i18n import tr
from memlab.privacy import wording
from memlab.privacy.purge import Purged
from memlab.privacy.search import Scope, quoted_words
from memlab.privacy.selection import Item, Items, Journal, is_stand_in
from memlab.privacy.words import Words
from memlab.runtime.conversation import Conversation


class Leftovers(NamedTuple):
    lines: list[str]  # tell the user what is left
    shared: bool  # other records or notes hold samples of the erased text
    for_good: bool


class Search:
    """Make it before the purge, which erases the only place where the words of a preview can be read."""

    def __init__(self, conversation: Conversation, items: Items) -> None:
        self._conversation = conversation
        self._requests: set[tuple[Words, bool]] = set()  # each with whether it had --all
        found_by_words: set[Item] = set()
        for selection in Journal.read(conversation.home).hidden_by(conversation):
            if selection.quote is None or selection.items.isdisjoint(items):
                continue
            words = quoted_words(conversation.home, selection.quote)
            if words:
                self._requests.add((words, selection.everywhere))
                found_by_words |= selection.items
        self._words_known = items <= found_by_words

    def run(self, done: Purged) -> Leftovers:
        lines = []
        for words, everywhere in self._requests:
            lines += _still_holding(Scope(self._conversation, everywhere), words)
        for_good = not lines
        shared = done.shared
        if not self._words_known:
            shared = shared or self._recalls_any(done.samples)
            for_good = for_good and done.sampled_all and not shared
        if shared:
            lines.append(tr("Other records hold some of the same text; `forget preview <words>` finds them."))
        return Leftovers(list(dict.fromkeys(lines)), shared, for_good)

    def _recalls_any(self, samples: set[str]) -> bool:
        scope = Scope(self._conversation, everywhere=is_stand_in(self._conversation))
        return bool(samples) and scope.can_recall(lambda text: any(sample in text for sample in samples))


def _still_holding(scope: Scope, words: Words) -> list[str]:
    """The words may have been said again after the preview, or in a conversation that it did not cover."""
    found = scope.holding(words)
    lines = []
    if found.items:
        amount = wording.amount(found.items)
        lines.append(tr("The words are still in {amount}; `forget preview <words>` finds them.", amount=amount))
    lines += map(wording.outside_note_remark, sorted(found.notes_outside))
    others = scope.others_holding(words, ignored=frozenset())
    if others:
        lines.append(wording.others_remark(others))
    return lines + scope.plugins_holding(words)
