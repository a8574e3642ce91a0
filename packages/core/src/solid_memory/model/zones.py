"""The user's time zone, which decides where a day such as "yesterday" starts and ends."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from solid_memory.errors import InvalidInputError

_ZONE: ContextVar[tzinfo | None] = ContextVar("user_zone", default=None)
_OFFSET = r"(?:UTC|GMT)?([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?"
_EXAMPLES = 'Give a name such as "Europe/Berlin", or an offset from UTC such as "+02:00".'


@contextmanager
def in_timezone(zone: str | tzinfo | None) -> Iterator[None]:
    """Read the dates in queries in a time zone, instead of this machine's, until the block ends.

    The zone applies to the current thread or task, and to the async calls that it makes. A server
    can therefore set it for each request.

    Args:
        zone: An IANA name such as "Europe/Berlin", an offset from UTC such as "+02:00", or a
            `tzinfo`. None leaves the zone as it is.

    Raises:
        InvalidInputError: If there is no such zone.
    """
    token = _ZONE.set(_ZONE.get() if zone is None else _parse_zone(zone))
    try:
        yield
    finally:
        _ZONE.reset(token)


def user_zone() -> tzinfo | None:
    """Return the zone that `in_timezone` set, or None, which `datetime` takes as the local zone."""
    return _ZONE.get()


def in_user_zone(moment: datetime) -> datetime:
    """Convert a time to the user's zone, unless its year is one that some systems can't convert."""
    return moment.astimezone(_ZONE.get()) if 1970 < moment.year < 3000 else moment


def _parse_zone(zone: object) -> tzinfo:
    if isinstance(zone, tzinfo):
        return zone
    if not isinstance(zone, str):
        raise InvalidInputError(f"A time zone can't be of type {type(zone).__name__}. {_EXAMPLES}")
    if zone.upper() in ("UTC", "Z"):
        return UTC
    if found := re.fullmatch(_OFFSET, zone):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    return _named_zone(zone)


def _named_zone(name: str) -> tzinfo:
    import zoneinfo

    # A name is a path in the database, so anything that no zone could be called is not looked up.
    if re.fullmatch(r"[\w+-]{1,40}(?:/[\w+-]{1,40}){0,2}", name, re.ASCII):
        try:
            return zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            pass
        try:
            zoneinfo.ZoneInfo("Etc/UTC")
        except zoneinfo.ZoneInfoNotFoundError:
            raise InvalidInputError(
                f"The time zone {name!r} can't be looked up, because this system has no time zone "
                'database. Run `pip install tzdata`, or give an offset from UTC such as "+02:00".'
            ) from None
    raise InvalidInputError(f"There is no time zone called {name[:80]!r}. {_EXAMPLES}")
