"""What a search can be narrowed to, and how a person writes a time."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.recall.periods import period_in
from memlab.runtime import clock

KINDS = ("user", "assistant", "call", "result", "error")
_OTHER_NAMES = {"tool_call": "call", "tool_result": "result", "prompt": "user", "answer": "assistant"}
_AGO = re.compile(r"([0-9]{1,5}) ?(min(?:ute)?|h|hour|d|day|w|week|m|mo|month|y|year)s?(?: ago)?")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400, "m": 30 * 86400, "y": 365 * 86400}


class Filters(NamedTuple):
    since: float | None = None
    until: float | None = None
    branch: str = ""
    kind: str = ""  # one of KINDS
    file: str = ""  # only the turns that name it

    @classmethod
    def read(cls, since: str = "", until: str = "", branch: str = "", kind: str = "", file: str = "") -> "Filters":
        """Read the values as a person or the model wrote them."""
        kind = _OTHER_NAMES.get(kind.lower(), kind.lower())
        if kind and kind not in KINDS:
            message = tr("The kinds are {kinds}, not {value}.", kinds=", ".join(KINDS), value=f"{kind!r:.40}")
            raise MemlabError("bad_value", message)
        start = end = None
        if since:
            start, _ = period(since)
        if until:
            _, end = period(until)
        return cls(start, end, branch, kind, file)

    def overlaps(self, start: float, end: float) -> bool:
        return (self.since is None or self.since <= end) and (self.until is None or start < self.until)


def period(text: str) -> tuple[float, float]:
    """Return the start and the end of a time such as "3d", "yesterday", "last week" or "2026-03-01"."""
    plain = " ".join(text.lower().split())
    ago = _AGO.fullmatch(plain)
    if ago:
        unit = _SECONDS[ago[2][0]]
        if ago[2].startswith("min"):
            unit = 60
        moment = time.time() - int(ago[1]) * unit
        return moment, moment
    with suppress(ValueError, OverflowError):
        if ":" in plain:
            moment = clock.seconds(datetime.fromisoformat(plain.upper()))
            return moment, moment
        first, last = _days(plain)
        return _midnight(first), _midnight(last + timedelta(1))
    message = tr("{value} is no time. Write 3d, 2w, yesterday, monday or 2026-03-01.", value=f"{text!r:.40}")
    raise MemlabError("bad_value", message)


def _days(text: str) -> tuple[date, date]:
    today = date.today()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text), date.fromisoformat(text)
    if re.fullmatch(r"\d{4}-\d\d", text):
        text = f"{date.fromisoformat(f'{text}-01'):%B %Y}"
    if text == "this week":
        return today - timedelta(today.weekday()), today
    if text == "this month":
        return today.replace(day=1), today
    found = period_in(text, today) or period_in(f"last {text}", today)
    if found is None:
        raise ValueError(text)
    return found


def _midnight(day: date) -> float:
    return clock.seconds(datetime(day.year, day.month, day.day))
