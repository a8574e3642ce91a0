"""Reading dates as people and spreadsheets write them. An ambiguous date is an error."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from solid_memory.errors import InvalidInputError

_LONGEST = 64
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?$"
)
_EPOCH = re.compile(r"(\d{10}(?:\.\d+)?)|(\d{13})")
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)|[^\s,./-]")
_NO_DATE = re.compile(r"(date )?(unknown|undated|n/?a|none|no date|(not |un)available).*|[?\s-]*")
_PREFIX = re.compile(
    r"\**\[([^\]]{0,64})\](?![(\[])\**\s*(?:[-–—:.](?:\s+|$))?"
    r"|(\d{4}-\d\d-\d\d|(?i:unknown))(?: [-–—]|:)\s+"
)


def read_date(spelling: str, day_first: bool | None) -> datetime | None:
    """Parse a date or time and return it in UTC, or return None if the text is not one.

    As on the command line, it is taken as local time unless it names a time zone.
    """
    text = " ".join(spelling.lower().split())
    if len(text) > _LONGEST:
        return None
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(epoch[1]) if epoch[1] else int(epoch[2]) / 1000, UTC)
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    clock = ""
    if found := _CLOCK.search(text):
        hour, rest, half, utc, offset = found.groups()
        hour = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        text, clock = text[: found.start()], f"T{hour:02}{rest}{offset or ('Z' if utc else '')}"
    if day := _parse_day(_WEEKDAY.sub("", text), day_first):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromisoformat("{:04}-{:02}-{:02}".format(*day) + clock).astimezone(UTC)
    return None


def _parse_day(text: str, day_first: bool | None) -> tuple[int, int, int] | None:
    """Return the year, month and day. A month or a year alone stands for its first day."""
    numbers, months = [], []
    for part in _PART.finditer(text):
        if part[1]:
            numbers.append(part[1])
        else:
            named = (at for at, name in enumerate(_MONTHS, 1) if name.startswith(part[0]))
            months.append(next(named, 0) if len(part[0]) >= 3 else 0)
    if not numbers or 0 in months or len(months) > 1 or len(numbers) + len(months) > 3:
        return None
    if len(numbers[0]) == 4:
        year, month, day, *_ = (int(numbers[0]), *months, *map(int, numbers[1:]), 1, 1)
        return year, month, day
    *others, year = map(int, numbers)
    if len(numbers[-1]) == 2 and len(numbers) + len(months) == 3:
        if not months and day_first is None and "-" in text:
            return None  # The year could be at either end.
        year += 2000 if year < 69 else 1900
    elif len(numbers[-1]) != 4:
        return None
    if months or len(others) == 1:
        month, day, *_ = (*months, *others, 1)
        return year, month, day
    one, other = others
    if day_first is None and one != other and max(one, other) <= 12 and "." not in text:
        raise InvalidInputError(
            f"{text} could be day first or month first; give --day-first or --month-first"
        )
    day_first = other <= 12 if day_first is None else day_first
    return (year, other, one) if day_first else (year, one, other)


def means_no_date(spelling: str) -> bool:
    """Return whether a text says that there is no date, as "unknown" and "n/a" do."""
    return _NO_DATE.fullmatch(spelling.strip().lower()) is not None


def is_dated(line: str) -> bool:
    """Return whether a line starts with a date, as in "[2027-01-31] - text"."""
    try:
        return split_date(line, None)[1] != line
    except InvalidInputError:
        return True


def split_date(line: str, day_first: bool | None) -> tuple[datetime | None, str]:
    """Return a line's leading date, if any, and its remaining text.

    Words in brackets that are not a date stay in the text.
    """
    found = _PREFIX.match(line)
    spelling = found and (found[1] or found[2] or "").strip()
    # A Unix time could be a phone number.
    if not found or not spelling or _EPOCH.fullmatch(spelling):
        return None, line
    moment = read_date(spelling, day_first)
    if moment is None and not means_no_date(spelling):
        if re.fullmatch(r"\d+([-/.]\d+){2}", spelling) and re.search(r"\d{4}", spelling):
            raise InvalidInputError(f"{spelling} is not a date")
        return None, line
    return moment, line[found.end() :]
