"""The five routes, and who may use each."""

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
    Answer,
    FileLimits,
    Intent,
    Owner,
    Reading,
    decode,
    encode,
)

_log = logging.getLogger("solid_memory")
_SHARED = ("read", "export")
_OWN = ("projection", "receipt", "commit")
# A policy's refusal is no 403, which clients take for a refusal of their identity.
_STATUSES = (
    (ConflictError, 409),
    (PolicyError, 422),
    (LimitError, 413),
    (DocumentError, 500),
    (InvalidInputError, 400),
)
_HEADERS = {"Cache-Control": "no-store"}


def create_app(files: FileMemory, config: Config) -> Starlette:
    service = _Service(files, config)
    routes = [
        Route(f"/memory/{name}", service.endpoint(name), methods=["POST"])
        for name in (*_SHARED, *_OWN)
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


class _Service:
    def __init__(self, files: FileMemory, config: Config) -> None:
        self._files = files
        self._server = config.server
        self._served = config.served()[1:]
        self._credentials = Credentials(config.server.credentials)
        files.limits()

    def endpoint(self, name: str) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            try:
                crew = self._crew(request, name)
                body = await self._body(request)
                reply = await run_in_threadpool(self._answer, name, crew, body)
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

    def _crew(self, request: Request, name: str) -> str | None:
        given = request.headers.getlist("Authorization")
        # Browsers send an Origin, and no web page may read files through this machine's address.
        is_open = self._server.anonymous_reads and "Origin" not in request.headers
        if not given and is_open and name in _SHARED:
            return None
        scheme, _, token = (given[0] if len(given) == 1 else "").partition(" ")
        credential = self._credentials.find(token.strip()) if scheme.lower() == "bearer" else None
        if credential is None:
            raise HTTPException(401, "no valid credential", {"WWW-Authenticate": "Bearer"})
        if name in _OWN and credential.crew is None:
            raise HTTPException(403, "a shared credential can only read and export")
        if name == "commit" and self._server.read_only:
            raise HTTPException(403, "the server is read-only")
        return credential.crew

    async def _body(self, request: Request) -> bytes:
        body, limit = bytearray(), REQUEST_BYTES
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit == REQUEST_BYTES:  # It is raised with the limit on a file.
                    limits = await run_in_threadpool(self._files.limits)
                    limit = max(limit, limit * limits.file_bytes // FileLimits().file_bytes)
                if len(body) > limit:
                    raise LimitError(f"the request is over the limit of {limit:,} bytes")
        except ClientDisconnect:
            raise HTTPException(400, "the request was cut short") from None
        return bytes(body)

    def _answer(self, name: str, crew: str | None, body: bytes) -> str:
        intent = decode(Intent, body) if name in ("receipt", "commit") else None
        owner = intent.owner if intent else decode(Owner, body)
        if (owner.deployment, owner.project) != self._served:
            raise HTTPException(403, "this server does not serve that project or deployment")
        if name in _OWN and crew != owner.crew:
            raise HTTPException(403, "the credential is not that of the owner's crew")
        files = self._files
        if intent:
            return encode(Answer((files.commit if name == "commit" else files.receipt)(intent)))
        if name == "read":
            return encode(Reading(COVERAGE, files.read(owner)))
        return encode((files.export if name == "export" else files.projection)(owner))


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
