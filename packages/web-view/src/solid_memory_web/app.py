"""The routes. All are at one depth, so that links are relative and no page holds the token."""

import mimetypes
import re
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from solid_memory import LimitError, MemoryStore, SolidMemoryError
from solid_memory_web import bulk, editing, history, listing
from solid_memory_web.visit import Visit

# The longest memory, with each of its bytes percent-encoded and its line breaks doubled.
_FORM_BYTES = 64 * 1024 * 1024
_FORM_FIELDS = 100_000
# Each ends before an escape. To decode a long text at once takes 50 times its size.
_PIECE = re.compile(rb".{1,65536}[^%]*", re.DOTALL)


def _decoded(part: bytes) -> str:
    pieces = (unquote_to_bytes(piece[0].replace(b"+", b" ")) for piece in _PIECE.finditer(part))
    return b"".join(pieces).decode(errors="replace")


async def _form(request: Request) -> QueryParams:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _FORM_BYTES:
            raise LimitError(f"a form is limited to {_FORM_BYTES:,} bytes")
    if body.count(b"&") >= _FORM_FIELDS:
        raise LimitError(f"a form is limited to {_FORM_FIELDS:,} fields")
    fields = (field.partition(b"=") for field in bytes(body).split(b"&") if field)
    return QueryParams([(_decoded(name), _decoded(value)) for name, _, value in fields])


def application(store: MemoryStore) -> Starlette:
    # Windows's registry often has other types for these, which browsers then refuse.
    for kind, ending in (
        ("text/javascript", ".js"),
        ("text/css", ".css"),
        ("image/svg+xml", ".svg"),
    ):
        mimetypes.add_type(kind, ending)

    def route(method: str, path: str, handler: Callable[[Visit], Response]) -> Route:
        def answer(visit: Visit) -> Response:
            try:
                return handler(visit)
            except SolidMemoryError as error:
                return visit.failure(error)

        async def endpoint(request: Request) -> Response:
            try:
                visit = Visit(store, request.query_params, await _form(request))
            except LimitError as error:
                return Visit(store, QueryParams(), QueryParams()).failure(error)
            return await run_in_threadpool(answer, visit)

        return Route(path, endpoint, methods=[method])

    return Starlette(
        routes=[
            route("GET", "/", listing.show),
            route("GET", "/memory", editing.show),
            route("POST", "/memory", editing.save),
            route("POST", "/unhide", editing.unhide),
            route("GET", "/new", editing.blank),
            route("POST", "/new", editing.add),
            route("POST", "/forget", bulk.forget),
            route("POST", "/restore", bulk.restore),
            route("POST", "/erase", bulk.erase),
            route("POST", "/erase-user", bulk.erase_user),
            route("GET", "/files", history.show),
            Mount("/static", StaticFiles(packages=[("solid_memory_web", "static")])),
        ],
    )
