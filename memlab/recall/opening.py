"""The answer to "what did I ask first?", which shares no word with its question."""

import re

from memlab.store.records import Store
from memlab.types import Hit

_LONGEST_QUESTION, _QUOTED = 80, 1200  # characters
_ASKS = (  # left to the cache of `re`, since few prompts get that far
    r"\b(?:first|original|initial) (?:message|prompt|request|question|task|ask|instructions?|thing i \w+)\b\W*"
    r"(?:(?:to you|here|again|was|you)\W*)*$"
    r"|\bi (?:(?:first|originally|initially) (?:ask|say|want|request)\w*(?: (?:you|for|to|do))*"
    r"|(?:ask|say|want|request)\w*(?: (?:you|for|to|do))* (?:first|originally|at the (?:start|beginning)))\W*$"
    r"|(?:最开始|一开始|最初|第一[个条句]).{0,4}(?:问题|消息|话|要求|需求|任务|问|说)了?的?是?(?:什么|啥)"
)
_HINTS = ("first", "origin", "initial", "at the", "开始", "最初", "第一")


def opening(store: Store, text: str) -> list[Hit]:
    """The user's first message, if this asks for it and the model no longer sees it."""
    text = text.lower() if len(text) <= _LONGEST_QUESTION else ""
    if not (any(map(text.__contains__, _HINTS)) and re.search(_ASKS, text)):
        return []
    first = store.first("kind = 'user' AND agent IS NULL ORDER BY seq")
    if first is None or first.visible:
        return []
    quoted = store.text(first.seq, 0, _QUOTED)
    return [Hit(first, ((0, len(quoted)),), (quoted,), 1.0, notes=("first message",))]
