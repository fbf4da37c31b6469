"""Reads the stretch of time that a prompt names: "on May 3", "last week", "3 days ago", "7月下旬", "上周"."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from memlab.index.english import STOP_WORDS

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?<![.:/#-])(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d)\b)?"
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_ENGLISH_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_CHINESE_NUMBERS = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"]
_NUMBERS = {
    **{word: number for number, word in enumerate(_ENGLISH_NUMBERS, 1)},
    **{word: number for number, word in enumerate(_CHINESE_NUMBERS, 1)},
    "a": 1,
    "两": 2,
    "a couple of": 2,
    "a few": 3,
    "几": 3,
}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})"
_UNIT_DAYS = {"day": 1, "天": 1, "week": 7, "周": 7, "星期": 7, "month": 30, "月": 30}
_PARTS = {"early": 0, "初": 0, "上旬": 0, "mid": 1, "中旬": 1, "late": 2, "下旬": 2, "底": 2, "末": 2}
_DAYS_BACK = {
    "today": 0,
    "this morning": 0,
    "今天": 0,
    "yesterday": 1,
    "last night": 1,
    "昨天": 1,
    "昨晚": 1,
    "前天": 2,
}
_MONTHS_OF_YEAR = {
    "年初": (1, 2),
    "年中": (6, 7),
    "年底": (11, 12),
    "年末": (11, 12),
    "上半年": (1, 6),
    "下半年": (7, 12),
    "一季度": (1, 3),
    "二季度": (4, 6),
    "三季度": (7, 9),
    "四季度": (10, 12),
}

_NO_ORDINAL = r"(?<!\d(?:st|nd|rd|th) )(?<!\d(?:st|nd|rd|th) of )"
_VERB_OR_MONTH = re.compile(rf"{_NO_ORDINAL}\b(?:may|march|mar)(?= (?P<next>[a-z]+))")
_AFTER_A_MONTH = (STOP_WORDS | {"last"}) - {"be", "have", "do", "also", "just", "again", "then", "or", "all", "both"}


class Period(NamedTuple):
    first: date
    last: date


def _number(text: str) -> int:
    """Read a count or a month, in digits or in words."""
    if text.isdigit():
        return int(text)
    return _NUMBERS.get(text) or _MONTHS.index(text[:3]) + 1


def _months(year: int, first: int, last: int) -> Period:
    return Period(date(year, first, 1), date(year + last // 12, last % 12 + 1, 1) - timedelta(1))


def _year(found: dict[str, str], month: int, today: date) -> int:
    """A month named without its year is the latest such month."""
    year = found.get("year")
    if year:
        return {"今": today.year, "去": today.year - 1}.get(year) or int(year)
    if month > today.month:
        return today.year - 1
    return today.year


def _calendar(found: dict[str, str], today: date) -> Period:
    month = _number(found["month"])
    whole = _months(_year(found, month, today), month, month)
    if found.get("day"):
        day = whole.first.replace(day=int(found["day"]))
        return Period(day, day)
    if found.get("part"):
        first = whole.first + timedelta(10 * _PARTS[found["part"]])
        return Period(first, first + timedelta(10))
    return whole


def _part_of_year(found: dict[str, str], today: date) -> Period:
    first, last = _MONTHS_OF_YEAR[found["part"]]
    return _months(_year(found, first, today), first, last)


def _ago(found: dict[str, str], today: date) -> Period:
    unit = _UNIT_DAYS[found["unit"]]
    day = today - timedelta(unit * _number(found["count"]))
    return Period(day - timedelta(unit // 2), day + timedelta(unit // 2))


def _past(found: dict[str, str], today: date) -> Period:
    return Period(today - timedelta(_UNIT_DAYS[found["unit"]] * _number(found["count"] or "1")), today)


def _previous(found: dict[str, str], today: date) -> Period:
    if _UNIT_DAYS[found["unit"]] == 7:
        return Period(today - timedelta(today.weekday() + 7), today - timedelta(today.weekday() + 1))
    day = today.replace(day=1) - timedelta(1)
    return _months(day.year, day.month, day.month)


def _weekday(found: dict[str, str], today: date) -> Period:
    day = today - timedelta((today.weekday() - _WEEKDAYS.index(found["day"]) - 1) % 7 + 1)
    return Period(day, day)


def _named_day(found: dict[str, str], today: date) -> Period:
    day = today - timedelta(_DAYS_BACK[found["day"]])
    return Period(day, day)


# The most exact forms come first. Each has a cheap test, as most prompts name no time and compiling costs more.
_HAS_MONTH = "|".join(_MONTHS)
_FORMS: list[tuple[str, str, Callable[[dict[str, str], date], Period]]] = [
    ("-", r"(?<![\w-])(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)(?![\w:.-]\w)", _calendar),
    (_HAS_MONTH, rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}", _calendar),
    (_HAS_MONTH, rf"\b{_MONTH} {_DAY}{_YEAR}", _calendar),
    (_HAS_MONTH, rf"\b(?:in|of|during|last|since|(?P<part>early|mid|late))[ -]{_MONTH}{_YEAR}", _calendar),
    (_HAS_MONTH, rf"\b{_MONTH},? (?P<year>(?:19|20)\d\d)\b", _calendar),
    (
        "月",
        r"(?:(?P<year>\d{4}|今|去)年的?)?(?P<month>\d\d?|十[一二]|[一二三四五六七八九十]) ?月份?"
        r"(?: ?(?P<day>\d\d?) ?[日号]|(?P<part>初|上旬|中旬|下旬|底|末))?",
        _calendar,
    ),
    ("年|季度", rf"(?:(?P<year>\d{{4}}|今|去)年?第?)?(?P<part>{'|'.join(_MONTHS_OF_YEAR)})", _part_of_year),
    ("ago", rf"\b{_COUNT} (?P<unit>day|week|month)s? ago\b", _ago),
    ("前", rf"{_COUNT}个?(?P<unit>天|周|星期|月)[以之]?前", _ago),
    ("last|past", rf"\bthe (?:last|past) (?:{_COUNT} )?(?P<unit>day|week|month)s?\b", _past),
    ("last", r"\blast (?P<unit>week|month)(?:end)?\b", _previous),
    ("上", r"上个?(?P<unit>周|星期|月)", _previous),
    ("day", rf"\b(?:last|on) (?P<day>{'|'.join(_WEEKDAYS)})\b", _weekday),
    ("day|morning|night|天|晚", rf"(?<![a-z])(?P<day>{'|'.join(_DAYS_BACK)})(?![a-z])", _named_day),
]


def _without_verb(found: re.Match[str]) -> str:
    """Blank out "may" and "march" where they are verbs: in lower case, and before a word that could go on from one."""
    if found["next"] in _AFTER_A_MONTH:
        return found[0]
    return ""


def period_in(text: str, today: date) -> Period | None:
    """Find the time that a text names. Several named in the same way, as in "3月到5月", give all that lies between."""
    text = _VERB_OR_MONTH.sub(_without_verb, text).lower()
    for hint, form, read in _FORMS:
        if not any(word in text for word in hint.split("|")):
            continue
        try:
            periods = [read(match.groupdict(), today) for match in re.finditer(form, text)]
        except (ValueError, OverflowError):  # no such date: "May 45"
            continue
        if periods:
            return Period(min(period.first for period in periods), max(period.last for period in periods))
    return None
