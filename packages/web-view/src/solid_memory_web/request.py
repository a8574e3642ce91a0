"""`PageRequest`, which gives a handler a request's parameters and builds its response."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse, RedirectResponse, Response

from solid_memory import (
    AccessError,
    ConflictError,
    InvalidInputError,
    MemoryStore,
    NotFoundError,
    Page,
    SolidMemoryError,
)
from solid_memory_web.display import TEMPLATES

FILTERS = ("user", "framework", "tag", "conversation", "since", "until", "repeats")
_LIST_PARAMETERS = ("forgotten", "q", "exact", *FILTERS, "page")
"""The parameters that every link keeps, so that each page can lead back to the same list."""
_STATUSES = {NotFoundError: 404, ConflictError: 409, AccessError: 403, InvalidInputError: 400}


@dataclass(frozen=True)
class PageRequest:
    """One request's query and form, together with the store that it is for."""

    store: MemoryStore
    query: QueryParams
    form: QueryParams

    def list_query(self, **changes: Any) -> list[tuple[str, str]]:
        """Return the list's query parameters, with some of them changed.

        A change is a value, a list of values, or None to remove the parameter.
        """
        given = {name: self.query.getlist(name) for name in _LIST_PARAMETERS} | changes
        return [
            (name, str(each))
            for name, value in given.items()
            for each in (value if isinstance(value, list) else [value])
            # An empty user or framework selects the memories that have none. Any other empty
            # value is a field that was left blank.
            if each is not None and (each != "" or name in ("user", "framework"))
        ]

    def link(self, path: str = "./", /, **changes: Any) -> str:
        """Return a relative URL that keeps the list's parameters, with any changes."""
        return f"{path}?{urlencode(self.list_query(**changes))}".removesuffix("?")

    def refine(self, **changes: Any) -> str:
        """Return the URL of the list's first page, with some filters changed."""
        return self.link(page=None, **changes)

    def number(self, name: str, default: int) -> int:
        """Return a query parameter as a whole number, or the default if it is missing."""
        text = self.query.get(name, "").strip()
        if text and not (text.isdecimal() and len(text) < 16):
            raise InvalidInputError(f"{name} must be a whole number")
        return int(text) if text else default

    def browse(self, limit: int | None, offset: int = 0) -> Page:
        """Return a page of the memories that pass the query's filters."""
        words, is_exact = self.query.get("q", "").strip() or None, self.query.get("exact")
        return self.store.browse(
            None if is_exact else words,
            text=words if is_exact else None,
            user=self.query.get("user"),
            framework=self.query.get("framework"),
            keywords=self.query.getlist("tag"),
            generated_by=self.query.get("conversation") or None,
            since=self._moment("since", time.min),
            until=self._moment("until", time.max),
            forgotten=bool(self.query.get("forgotten")),
            repeats=bool(self.query.get("repeats")),
            limit=limit,
            offset=offset,
        )

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return HTMLResponse(TEMPLATES.get_template(template).render(request=self, **values), status)

    def redirect(self, path: str = "./", /, **changes: Any) -> Response:
        return RedirectResponse(self.link(path, **changes), 303)

    def failure(
        self, error: SolidMemoryError, template: str = "error.html", **values: Any
    ) -> Response:
        """Return a page that shows an error, with the HTTP status that suits it."""
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        return self.render(template, status, error=str(error), **values)

    def _moment(self, name: str, of_day: time) -> datetime | None:
        if not (text := self.query.get(name, "").strip()):
            return None
        try:
            return datetime.combine(date.fromisoformat(text), of_day).astimezone()
        except (OSError, OverflowError, ValueError):
            raise InvalidInputError(f"{name} must be a date such as 2027-01-31") from None
