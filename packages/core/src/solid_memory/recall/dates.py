"""Finding the date that a query names, in English or in digits."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, len(name))
} | {"sept": 9}
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_IN = r"(?:in|of|during|last|early|late|mid)[ -]"
# The first pattern that matches is used. A lone "May" or "2000" is a date only after a word such as
# "in".
_PATTERNS = [
    re.compile(rf"\b{form}", re.IGNORECASE | re.ASCII)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?!\d)",
        rf"(?P<day>\d\d?)[./](?P<month>\d\d?)[./]{_YEAR}",
        rf"(?P<month>\d\d?)/(?P<day>\d\d?)/{_YEAR}",
        rf"{_DAY} (?:of )?{_MONTH}(?:, ?| )?(?:{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:, ?| )?(?:{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"{_IN}{_MONTH}",
        rf"(?:{_IN}|(?:spring|summer|autumn|fall|winter) ){_YEAR}",
    )
]
_RELATIVE = re.compile(
    r"\b(?:yesterday|today|(?:last|this) (week|month)|(\d{1,3}) (day|week)s? ago)\b", re.I | re.A
)
_PAST = re.compile(r"\b(?:did|was|were|had|\w{3,30}ed)\b", re.I)
_DAYS = {"day": 1, "week": 7, "month": 31}
_RECENT_YEARS = 20
Span = tuple[float, float]
"""The start and the end of a period, as Unix timestamps."""


class NamedDate(NamedTuple):
    """The words of a query that name a date, and the periods that they could mean."""

    words: str
    spans: list[Span]
    is_exact: bool
    """Whether the same words in a memory would mean the same date."""
    narrows_a_topic: bool
    """Whether to favour memories from that time. It is false for plans, as in "book in May"."""


def named_date(query: str) -> NamedDate | None:
    """Return the date that a query names, or None. One with no year matches any recent year."""
    now = datetime.now(UTC)
    is_past = _PAST.search(query) is not None
    for pattern in _PATTERNS:
        if found := pattern.search(query):
            parts = found.groupdict()
            recent = range(now.year - _RECENT_YEARS, now.year + 1)
            years = [int(parts["year"])] if parts.get("year") else recent
            spans = [span for year in years if (span := _span(year, parts))]
            if spans:
                is_exact = any(map(str.isdigit, found[0]))
                return NamedDate(found[0], spans, is_exact, is_exact or is_past)
    if found := _RELATIVE.search(query):
        unit = _DAYS[(found[1] or found[3] or "day").lower()] * 86400
        if found[0].lower().startswith("t"):
            return NamedDate(
                found[0], [(now.timestamp() - unit, now.timestamp() + 60)], False, False
            )
        middle = now.timestamp() - unit * int(found[2] or 1)
        return NamedDate(found[0], [(middle - unit / 2, middle + unit / 2)], False, True)
    return None


def _span(year: int, parts: dict[str, str | None]) -> Span | None:
    """Return the day, month or year that a pattern matched, or None if there is no such date."""
    name, day = parts.get("month"), parts.get("day")
    month = 1 if name is None else int(name) if name.isdecimal() else _MONTH_NUMBERS[name.lower()]
    with suppress(ValueError, OverflowError):
        start = datetime(year, month, int(day or 1), tzinfo=UTC)
        end = start + timedelta(days=1 if day else 31 if name else 366)
        return start.timestamp(), (end if day else end.replace(day=1)).timestamp()
    return None
