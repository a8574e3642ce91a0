"""Options that several commands share."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class _Time(click.ParamType[datetime]):
    """An ISO 8601 time, local unless it has a zone. A date alone is given `time_of_day`."""

    name = "time"

    def __init__(self, time_of_day: time = time.min) -> None:
        self._time_of_day = time_of_day

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        text = str(value).strip().upper()
        try:
            if len(text) <= len("2027-01-31"):
                return datetime.combine(date.fromisoformat(text), self._time_of_day).astimezone()
            return datetime.fromisoformat(text).astimezone()
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a time such as 2027-01-31 or 2027-01-31T09:30", param, ctx)


class _Iri(click.ParamType[str]):
    """An http(s) IRI. The library would drop any other silently, so this reports it instead."""

    name = "iri"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from solid_memory.model.iri import safe_iri

        return safe_iri(value) or self.fail(f"{value!r} is not an http(s) IRI", param, ctx)


class _Label(click.ParamType[str]):
    """A user or tenant label, with the surrounding white space removed."""

    name = "label"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).strip()


LABEL = _Label()
TIME = _Time()
_IRI = _Iri()

as_json = click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
tenant = click.option("--tenant", type=LABEL, help="The tenant that the user is in.")


def _combine(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def fields(function: F) -> F:
    """Add the options that are named after a memory's fields to a command."""
    return _combine(
        click.option("--user", "-u", type=LABEL, help="The user that the memory is about."),
        click.option("--keyword", "-k", "keywords", multiple=True, help="A tag. Repeatable."),
        click.option("--category", "categories", type=_IRI, multiple=True, help="Repeatable."),
        click.option("--about", type=_IRI, help="The memory's topic."),
        click.option("--attributed-to", type=_IRI, help="The agent that wrote it."),
        click.option("--generated-by", type=_IRI, help="The conversation that it came from."),
    )(function)


def filters(function: F) -> F:
    """Add the options that filter memories to a command."""
    return _combine(
        fields,
        click.option("--since", type=TIME, help="Created at or after this time."),
        click.option("--until", type=_Time(time.max), help="Created at or before this time."),
        click.option("--include-forgotten", is_flag=True, help="Show forgotten memories too."),
    )(function)


def only_given(options: dict[str, Any]) -> dict[str, Any]:
    """Return only the options that the user gave a value for."""
    return {name: value for name, value in options.items() if value not in (None, ())}
