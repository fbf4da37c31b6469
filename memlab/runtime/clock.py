"""Seconds since the epoch as dates, and back. Windows knows no local time before 1970, so such a time counts as UTC."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def utc(at: float) -> datetime:
    return _EPOCH + timedelta(seconds=at)


def local(at: float) -> datetime:
    moment = utc(at)
    return moment.astimezone() if moment.year > 1970 else moment


def seconds(moment: datetime) -> float:
    """A time without a zone is local."""
    return (moment if moment.tzinfo or moment.year > 1970 else moment.replace(tzinfo=UTC)).timestamp()
