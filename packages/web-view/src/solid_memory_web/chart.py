"""The layout of the timeline as stacked bars. Positions and sizes are percentages of the chart."""

from datetime import date
from typing import NamedTuple

from solid_memory import Period
from solid_memory_web.display import colour, framework_name


class Segment(NamedTuple):
    """The part of a bar that counts one framework's memories."""

    framework: str
    top: float
    height: float


class Bar(NamedTuple):
    """The bar for one period of the timeline."""

    period: Period
    left: float
    pieces: list[Segment]
    title: str


class Chart(NamedTuple):
    """All that the template needs to draw the timeline."""

    bars: list[Bar]
    width: float
    """The width of the space for one bar."""
    peak: int
    unit: str
    frameworks: list[str]
    ticks: list[tuple[float, str]]


def chart_of(periods: list[Period]) -> Chart | None:
    """Return the chart for a timeline, or None if the timeline is empty."""
    if not periods:
        return None
    # If there are only a few bars, they stay on the left rather than stretch to fill the chart.
    width, peak = 100 / max(len(periods), 14), max(sum(p.counts.values()) for p in periods)
    frameworks = sorted({name for period in periods for name in period.counts}, key=colour)
    days = (periods[0].last - periods[0].first).days + 1
    unit = {1: "day", 7: "week"}.get(days, "month" if days < 32 else "year")
    bars = []
    for at, period in enumerate(periods):
        pieces, top = [], 100.0
        for name in filter(period.counts.get, frameworks):
            top -= (height := 100 * period.counts[name] / peak)
            pieces.append(Segment(name, round(top, 2), round(height, 2)))
        parts = ", ".join(f"{framework_name(n)} {count:,}" for n, count in period.counts.items())
        title = f"{period.first} to {period.last}" if days > 1 else str(period.first)
        bars.append(Bar(period, round(at * width, 2), pieces, f"{title}: {parts or 'none'}"))
    step = round(25 / width)
    ticks = [(b.left, _label(b.period.first, unit)) for b in bars[::step] if b.left < 82]
    return Chart(
        bars, width, peak, f"{days // 365} years" if days > 366 else unit, frameworks, ticks
    )


def _label(day: date, unit: str) -> str:
    return {"year": f"{day:%Y}", "month": f"{day:%b %Y}"}.get(unit, f"{day.day} {day:%b %Y}")
