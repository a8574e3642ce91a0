"""Timestamps, which are always in UTC, and in order within a process."""

from datetime import UTC, datetime, timedelta

from solid_memory.forks import freed_lock

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_CLOCK_RESET = timedelta(seconds=1)
_lock = freed_lock()
_last = EPOCH


def now() -> datetime:
    """Return the current time, but never the same twice, so that a batch keeps its order."""
    global _last
    with _lock:
        moment = datetime.now(UTC)
        _last = _last + _TICK if _last - _CLOCK_RESET < moment <= _last else moment
        return _last


def format_time(moment: datetime) -> str:
    """Return a time in ISO 8601, with milliseconds as in JavaScript unless it needs more digits."""
    precision = "microseconds" if moment.microsecond % 1000 else "milliseconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


def parse_time(text: str) -> datetime | None:
    """Parse an ISO 8601 time into UTC, or return None. A time with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def in_local_time(moment: datetime) -> datetime:
    """Convert a time to the local zone, unless its year is one that some systems can't convert."""
    return moment.astimezone() if 1970 < moment.year < 3000 else moment
