"""The server's five routes, and the checks on who may use each."""

import logging
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from solid_memory.errors import (
    ConflictError,
    DocumentError,
    InvalidInputError,
    LimitError,
    PolicyError,
    SolidMemoryError,
)
from solid_memory.files.memory import FileMemory
from solid_memory.files.service.config import Config
from solid_memory.files.service.credentials import Credentials
from solid_memory.files.wire import (
    ANCESTOR_HEADER,
    COVERAGE,
    REQUEST_BYTES,
    FileLimits,
    Intent,
    Owner,
    ReadReply,
    ReceiptReply,
    decode,
    encode,
)

_log = logging.getLogger("solid_memory")
_ANY_TOKEN = ("read", "export")
_CREW_ONLY = ("projection", "receipt", "commit")
# A policy's refusal is 422, because clients take a 403 to mean that their token was refused.
_STATUSES = (
    (ConflictError, 409),
    (PolicyError, 422),
    (LimitError, 413),
    (DocumentError, 500),
    (InvalidInputError, 400),
)
_HEADERS = {"Cache-Control": "no-store"}


def create_app(files: FileMemory, config: Config) -> Starlette:
    """Return the ASGI app that serves the project named in the configuration."""
    service = _Service(files, config)
    routes = [
        Route(f"/memory/{name}", service.endpoint(name), methods=["POST"])
        for name in (*_ANY_TOKEN, *_CREW_ONLY)
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _error_response})


class _Service:
    """Authenticates requests and runs them on a `FileMemory`."""

    def __init__(self, files: FileMemory, config: Config) -> None:
        self._files = files
        self._server = config.server
        self._served = config.served()[1:]
        self._credentials = Credentials(config.server.credentials)
        files.limits()  # Fail at start-up if the graph is not registered.

    def endpoint(self, name: str) -> Callable[[Request], Awaitable[Response]]:
        """Return the handler for one of the five operations."""

        async def handle(request: Request) -> Response:
            try:
                crew = self._authenticate(request, name)
                body = await self._read_body(request)
                reply = await run_in_threadpool(self._run_operation, name, crew, body)
                headers = dict(_HEADERS)
                if name == "read" and (asked := request.headers.get(ANCESTOR_HEADER)):
                    owner, (revision, _, when) = decode(Owner, body), asked.partition(" ")
                    found = await run_in_threadpool(self._files.has_had, owner, revision, when)
                    headers[ANCESTOR_HEADER] = encode(found)
            except SolidMemoryError as error:
                status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 503)
                if status >= 500:
                    _log.warning("%s failed: %s", name, error)
                cause = "the server's store is not working" if status == 503 else str(error)
                raise HTTPException(status, cause) from None
            return Response(reply, media_type="application/json", headers=headers)

        return handle

    def _authenticate(self, request: Request, name: str) -> str | None:
        """Return the caller's crew, or None for a shared token or an anonymous reader."""
        given = request.headers.getlist("Authorization")
        # Browsers send an Origin. A web page must not read files through this machine's address.
        is_open = self._server.anonymous_reads and "Origin" not in request.headers
        if not given and is_open and name in _ANY_TOKEN:
            return None
        scheme, _, token = (given[0] if len(given) == 1 else "").partition(" ")
        credential = self._credentials.find(token.strip()) if scheme.lower() == "bearer" else None
        if credential is None:
            raise HTTPException(401, "no valid credential", {"WWW-Authenticate": "Bearer"})
        if name in _CREW_ONLY and credential.crew is None:
            raise HTTPException(403, "a shared credential can only read and export")
        if name == "commit" and self._server.read_only:
            raise HTTPException(403, "the server is read-only")
        return credential.crew

    async def _read_body(self, request: Request) -> bytes:
        body, limit = bytearray(), REQUEST_BYTES
        try:
            async for chunk in request.stream():
                body += chunk
                # The request limit grows in proportion to the limit on one file.
                if len(body) > limit == REQUEST_BYTES:
                    limits = await run_in_threadpool(self._files.limits)
                    limit = max(limit, limit * limits.file_bytes // FileLimits().file_bytes)
                if len(body) > limit:
                    raise LimitError(f"the request is over the limit of {limit:,} bytes")
        except ClientDisconnect:
            raise HTTPException(400, "the request was cut short") from None
        return bytes(body)

    def _run_operation(self, name: str, crew: str | None, body: bytes) -> str:
        intent = decode(Intent, body) if name in ("receipt", "commit") else None
        owner = intent.owner if intent else decode(Owner, body)
        if (owner.deployment, owner.project) != self._served:
            raise HTTPException(403, "this server does not serve that project or deployment")
        if name in _CREW_ONLY and crew != owner.crew:
            raise HTTPException(403, "the credential is not that of the owner's crew")
        files = self._files
        if intent:
            receipt = files.commit(intent) if name == "commit" else files.receipt(intent)
            return encode(ReceiptReply(receipt))
        if name == "read":
            return encode(ReadReply(COVERAGE, files.read(owner)))
        return encode((files.export if name == "export" else files.projection)(owner))


def _error_response(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
