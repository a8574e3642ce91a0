"""The periods that phrases mean. All times here are on the user's clock, and have no zone."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from solid_memory.recall.time_phrases.language import COUPLE, FEW

Period = tuple[datetime, datetime]
Values = Mapping[str, int]
"""The number that fills each slot of a template."""

DAY, WEEK, MONTH, YEAR = range(4)
_ONE_DAY = timedelta(1)
_SATURDAY = 5
_RECENT_DAYS = 30
_RECENT_YEARS = 20
_COUNTS = {FEW: (2, 5), COUPLE: (2, 3)}
# "Two weeks ago" is rough, so it reaches this many days to either side. There is one for each unit.
_ROUGHNESS = (0, 3, 15, 182)
# The hours, counted from the start of today, at which these begin and end.
_HOURS = {
    "today": (0, 24),
    "this morning": (0, 12),
    "this afternoon": (12, 18),
    "this evening": (17, 24),
    "last night": (-7, 6),
    "yesterday": (-24, 0),
    "yesterday and today": (-24, 24),
    "day before yesterday": (-48, -24),
    "recently": (-24 * _RECENT_DAYS, 24),
}
_UNITS_BACK = {"this": 0, "last": 1, "before last": 2}

MAY_BE_AHEAD = {"date", "this", "today", "this morning", "this afternoon", "this evening"}
"""The meanings that a plan can have as well as a memory."""


def periods_of(meaning: str, values: Values, day: date, first_weekday: int = 0) -> list[Period]:
    """Return the periods, in order, that a phrase could mean on a day. There may be none."""
    today = datetime.combine(day, time())
    if meaning in _HOURS:
        start, end = _HOURS[meaning]
        return [(today + timedelta(hours=start), today + timedelta(hours=end))]
    if meaning in _UNITS_BACK:
        return _calendar_unit(values, today, _UNITS_BACK[meaning], first_weekday)
    match meaning:
        case "date":
            return _dates(values, today)
        case "last date":
            return [period for period in _dates(values, today) if period[1] <= today][-1:]
        case "ago":
            return [_counted_from(today, values, -1)]
        case "past":
            unit, _, most = _amount(values)
            return [(_moved(today, unit, -most), today + _ONE_DAY)]
        case "last weekday":
            return [_days(_latest(values["weekday"], today - _ONE_DAY), 1)]
        case "last weekend":
            return [_days(_latest(_SATURDAY, today - 2 * _ONE_DAY), 2)]
        case "weekend":
            return [_days(_latest(_SATURDAY, today), 2)]
    raise LookupError(meaning)


def related_periods(
    relation: str, values: Values, periods: list[Period], day: date
) -> list[Period]:
    """Return the periods that words such as "since" or "the week before" make of a phrase's."""
    tomorrow = datetime.combine(day, time()) + _ONE_DAY
    start, end = next((each for each in reversed(periods) if each[0] < tomorrow), periods[0])
    match relation:
        case "on":
            return periods
        case "since":
            return [(start, tomorrow)]
        case "before":
            return [(_moved(start, YEAR, -_RECENT_YEARS), start)]
        case "after":
            return [(end, tomorrow)]
        case "unit before":
            return [(_moved(start, values["unit"], -1), start) for start, _ in periods]
        case "unit after":
            return [(end, _moved(end, values["unit"], 1)) for _, end in periods]
        case "count before":
            return [_counted_from(start, values, -1) for start, _ in periods]
        case "count after":
            return [_counted_from(end - _ONE_DAY, values, 1) for _, end in periods]
        case "weekday before" | "weekend before":
            meaning = "last weekday" if "weekday" in values else "last weekend"
            return [periods_of(meaning, values, start.date())[0] for start, _ in periods]
    raise LookupError(relation)


def _days(start: datetime, count: int) -> Period:
    return start, start + timedelta(count)


def _latest(weekday: int, until: datetime) -> datetime:
    return until - timedelta((until.weekday() - weekday) % 7)


def _moved(moment: datetime, unit: int, count: int) -> datetime:
    """Add a number of units to a time. A day that the new month lacks becomes its last day."""
    if unit < MONTH:
        return moment + timedelta(count * (7 if unit == WEEK else 1))
    years, month = divmod(moment.month - 1 + count * (12 if unit == YEAR else 1), 12)
    first = moment.replace(moment.year + years, month + 1, 1)
    last = (first + timedelta(31)).replace(day=1) - _ONE_DAY
    return first.replace(day=min(moment.day, last.day))


def _amount(values: Values) -> tuple[int, int, int]:
    """Return the unit of an amount of time, and the least and the most of it that may be meant."""
    count = values.get("count", 1)
    return values["unit"], *_COUNTS.get(count, (count, count))


def _counted_from(day: datetime, values: Values, direction: int) -> Period:
    unit, *counts = _amount(values)
    first, last = sorted(_moved(day, unit, direction * count) for count in counts)
    return first - timedelta(_ROUGHNESS[unit]), last + timedelta(_ROUGHNESS[unit] + 1)


def _calendar_unit(values: Values, today: datetime, back: int, first_weekday: int) -> list[Period]:
    """Return an earlier week, month or year of the calendar, or one day of such a week."""
    unit = values.get("unit", WEEK)
    if unit == DAY:
        return []
    if unit == WEEK:
        current = _latest(first_weekday, today)
    else:
        current = today.replace(month=today.month if unit == MONTH else 1, day=1)
    start = _moved(current, unit, -back)
    if "weekday" in values:
        return [_days(start + timedelta((values["weekday"] - first_weekday) % 7), 1)]
    return [(start, _moved(start, unit, 1))]


def _dates(values: Values, today: datetime) -> list[Period]:
    """Return a date in its year, or in every recent year if it has none."""
    years = range(today.year - _RECENT_YEARS, today.year + 1)
    if "year" in values:
        # Two winters touch each year.
        years = range(values["year"] - (values.get("season") == 3), values["year"] + 1)
    periods = []
    for year in years:
        with suppress(ValueError):  # There is no such date in this year.
            periods.append(_date(values, year))
    return periods


def _date(values: Values, year: int) -> Period:
    if "season" in values:
        start = datetime.combine(date(year, 3 + 3 * values["season"], 1), time())
        return start, _moved(start, MONTH, 3)
    month = values.get("month", values.get("end_month", 1))
    start = datetime.combine(date(year, month, values.get("day", 1)), time())
    if "end_day" in values or "end_month" in values:
        last = start.replace(month=values.get("end_month", month), day=values.get("end_day", 1))
        end = _moved(last, DAY if "end_day" in values else MONTH, 1)
        # In "from December to February 2023", the year is that of the end.
        return (_moved(start, YEAR, -1) if last.month < month else start), end
    end = _moved(start, DAY if "day" in values else MONTH if "month" in values else YEAR, 1)
    if "week" in values:
        return _days(min(start + timedelta(weeks=values["week"]), end - timedelta(weeks=1)), 7)
    if "third" in values:
        unit, length = (DAY, 10) if "month" in values else (MONTH, 4)
        start = _moved(start, unit, length * values["third"])
        return start, end if values["third"] == 2 else _moved(start, unit, length)
    return start, end
