"""The web application and its routes.

All pages are at the same path depth, so links can be relative and no page contains the token.
"""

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
from solid_memory_web.request import PageRequest

# This fits the longest memory, with each byte percent-encoded and each line break doubled.
_MAX_FORM_BYTES = 64 * 1024 * 1024
_MAX_FORM_FIELDS = 100_000
# A long field is decoded in chunks, because decoding it at once takes 50 times its size in memory.
# Each chunk ends before a percent escape, so that none is split.
_CHUNK = re.compile(rb".{1,65536}[^%]*", re.DOTALL)


def _decode(part: bytes) -> str:
    chunks = (unquote_to_bytes(chunk[0].replace(b"+", b" ")) for chunk in _CHUNK.finditer(part))
    return b"".join(chunks).decode(errors="replace")


async def _read_form(raw: Request) -> QueryParams:
    """Read a URL-encoded form, and raise `LimitError` if it is too large."""
    body = bytearray()
    async for chunk in raw.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            raise LimitError(f"a form is limited to {_MAX_FORM_BYTES:,} bytes")
    if body.count(b"&") >= _MAX_FORM_FIELDS:
        raise LimitError(f"a form is limited to {_MAX_FORM_FIELDS:,} fields")
    fields = (field.partition(b"=") for field in bytes(body).split(b"&") if field)
    return QueryParams([(_decode(name), _decode(value)) for name, _, value in fields])


def application(store: MemoryStore) -> Starlette:
    """Return the web application for a store. Wrap it in a `Guard` before serving it."""
    # The Windows registry often gives these files wrong media types, which browsers then refuse.
    for kind, ending in (
        ("text/javascript", ".js"),
        ("text/css", ".css"),
        ("image/svg+xml", ".svg"),
    ):
        mimetypes.add_type(kind, ending)

    def route(method: str, path: str, handler: Callable[[PageRequest], Response]) -> Route:
        def answer(request: PageRequest) -> Response:
            try:
                return handler(request)
            except SolidMemoryError as error:
                return request.failure(error)

        async def endpoint(raw: Request) -> Response:
            try:
                request = PageRequest(store, raw.query_params, await _read_form(raw))
            except LimitError as error:
                return PageRequest(store, QueryParams(), QueryParams()).failure(error)
            return await run_in_threadpool(answer, request)

        return Route(path, endpoint, methods=[method])

    return Starlette(
        routes=[
            route("GET", "/", listing.show),
            route("GET", "/memory", editing.show),
            route("POST", "/memory", editing.save),
            route("POST", "/unhide", editing.unhide),
            route("GET", "/new", editing.show_new),
            route("POST", "/new", editing.add),
            route("POST", "/forget", bulk.forget),
            route("POST", "/restore", bulk.restore),
            route("POST", "/erase", bulk.erase),
            route("POST", "/erase-user", bulk.erase_user),
            route("GET", "/files", history.show),
            Mount("/static", StaticFiles(packages=[("solid_memory_web", "static")])),
        ],
    )
