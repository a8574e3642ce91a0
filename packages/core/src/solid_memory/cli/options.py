"""Options that several commands share."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class _Time(click.ParamType[datetime]):
    """ISO 8601, in local time unless it names a zone. A bare date means `of_day` on that date."""

    name = "time"

    def __init__(self, of_day: time = time.min) -> None:
        self._of_day = of_day

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        text = str(value).strip().upper()
        try:
            if len(text) <= len("2027-01-31"):
                return datetime.combine(date.fromisoformat(text), self._of_day).astimezone()
            return datetime.fromisoformat(text).astimezone()
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a time such as 2027-01-31 or 2027-01-31T09:30", param, ctx)


class _Iri(click.ParamType[str]):
    """The library drops an unsafe IRI. Someone who typed one wants to be told."""

    name = "iri"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from solid_memory.model.iri import safe_iri

        return safe_iri(value) or self.fail(f"{value!r} is not an http(s) IRI", param, ctx)


class _Label(click.ParamType[str]):
    name = "label"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).strip()


LABEL = _Label()
TIME = _Time()
_IRI = _Iri()

as_json = click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
tenant = click.option("--tenant", type=LABEL, help="The tenant that the user is in.")


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def fields(function: F) -> F:
    """The options that are named after a memory's fields."""
    return _together(
        click.option("--user", "-u", type=LABEL, help="Whom it is about."),
        click.option("--keyword", "-k", "keywords", multiple=True, help="A tag. Repeatable."),
        click.option("--category", "categories", type=_IRI, multiple=True, help="Repeatable."),
        click.option("--about", type=_IRI, help="Its topic."),
        click.option("--attributed-to", type=_IRI, help="The agent that wrote it."),
        click.option("--generated-by", type=_IRI, help="The conversation that it came from."),
    )(function)


def filters(function: F) -> F:
    return _together(
        fields,
        click.option("--since", type=TIME, help="Created at or after this time."),
        click.option("--until", type=_Time(time.max), help="Created at or before this time."),
        click.option("--include-forgotten", is_flag=True, help="Show forgotten memories too."),
    )(function)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
