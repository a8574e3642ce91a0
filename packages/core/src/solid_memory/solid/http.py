"""`Http.send`, through which every request goes, with its retries, limits and errors."""

import base64
import json
import os
import random
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from solid_memory.errors import (
    AccessError,
    DeniedError,
    IndeterminateError,
    InvalidInputError,
    LimitError,
    RedirectError,
    StorageError,
)
from solid_memory.model.iri import safe_iri
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.solid.links import link_targets
from solid_memory.solid.scope import check_path, is_loopback

PAUSES = (0.2, 0.5, 1.0)
"""The seconds to wait before each retry, unless the server asks for longer."""
_TIMEOUT_SECONDS = 30
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_ANSWERS = (404, 410, 412)
_BUSY = (408, 429, 502, 503, 504)
_READS = ("GET", "HEAD")


class UnreachableError(StorageError):
    """The server is down or busy."""


class RequestRefusedError(StorageError):
    """The server is up, but will not serve this one resource."""


class ServerError(StorageError):
    """The server is up, but failed on this one resource."""


class Reply(NamedTuple):
    """A server's response, with its body already read."""

    status: int
    headers: httpx.Headers
    body: bytes
    seconds: float
    """How long the exchange took."""
    repeated: bool = False
    """Whether this is a retry of a write whose earlier attempt may have been stored."""

    @property
    def missing(self) -> bool:
        """Whether the status says that the resource does not exist."""
        return self.status in (404, 410)

    def links(self, relation: str) -> list[str]:
        """Return the targets of the `Link` headers with this relation, without resolving them."""
        return link_targets(self.headers.get("Link", ""), relation)


def new_client(url: str) -> httpx.Client:
    """Return the HTTP client to use for a URL when the caller supplies none."""
    return httpx.Client(
        timeout=httpx.Timeout(60, connect=10),
        # Node closes idle connections after 5 s, and a write must not race that.
        limits=httpx.Limits(keepalive_expiry=2),
        # HTTP_PROXY would capture a pod on this machine too.
        trust_env=not is_loopback(url),
    )


class Http:
    """Sends requests with size limits and retries. It follows no redirect, whatever the client."""

    def __init__(self, url: str, auth: httpx.Auth | None, client: httpx.Client | None) -> None:
        if auth is not None and not isinstance(auth, httpx.Auth):
            raise InvalidInputError(f"auth must be an httpx.Auth, not {type(auth).__name__}")
        if client is not None and not isinstance(client, httpx.Client):
            raise InvalidInputError(
                f"client must be an httpx.Client, in async code too, not {type(client).__name__}"
            )
        self.url = url
        self.is_anonymous = auth is None and client is None
        self._auth = auth
        self._owns_client = client is None
        self._closed = False
        self._client = client or new_client(url)
        self._authorization = ""
        self._used_by: int | None = None

    @property
    def webid(self) -> str | None:
        """The WebID that requests are made as, from `auth` or the last request's token."""
        given = getattr(self._auth, "webid", None)
        claimed = given or token_claims(self._authorization.rpartition(" ")[2]).get("webid")
        return safe_iri(claimed) if isinstance(claimed, str) else None

    def send(
        self,
        method: str,
        url: str,
        headers: dict[str, str] | None = None,
        body: bytes | None = None,
        *,
        limit: int = DOCUMENT_BYTES,
        anonymous: bool = False,
        answers: tuple[int, ...] = _ANSWERS,
        only_reads: bool = False,
    ) -> Reply:
        """Send a request, with retries, and return a reply that is a success or one of `answers`.

        Any other outcome is raised as one of this library's errors. `anonymous` sends no
        credentials. `only_reads` says that the request changes nothing, whatever its method.
        """
        writes = not only_reads and method not in _READS
        headers = {"Accept-Encoding": "identity", "Cache-Control": "no-cache", **(headers or {})}
        deadline, pauses, repeated = time.monotonic() + _TIMEOUT_SECONDS, iter(PAUSES), False
        while True:
            asked, failure = 0.0, None
            try:
                reply = self._exchange(method, url, headers, body, limit, anonymous, answers)
                if reply.status < 300 or reply.status in answers:
                    return reply._replace(repeated=repeated)
                asked, cause = _retry_after(reply), f"{method} {url} answered {reply.status}"
                if reply.status not in _BUSY and (not writes or reply.status != 500):
                    refusal = _refusal(cause, reply.status, self.is_anonymous or anonymous)
                    raise _indeterminate(cause) if repeated else refusal
                repeated |= writes and reply.status >= 500
            except httpx.RequestError as error:
                # The messages of other errors can quote a header, and so reveal a credential.
                why = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
                failure, cause = error, f"can't reach {url} ({why})"
                repeated |= writes and not isinstance(error, _NEVER_SENT)
            except (AccessError, UnreachableError) as error:  # The login raised this.
                if repeated:
                    raise _indeterminate(str(error)) from error
                raise
            pause = next(pauses, None)
            if pause is None or time.monotonic() + asked > deadline:
                cause += f", and asks for a wait of {asked:.0f} s" if asked > 1 else ""
                raise (_indeterminate(cause) if repeated else UnreachableError(cause)) from failure
            time.sleep(max(asked, pause * random.uniform(0.5, 1)))

    def close(self) -> None:
        """Refuse further requests, and close the client unless the caller supplied it."""
        self._closed = True
        if self._owns_client and self._used_by in (None, os.getpid()):
            self._client.close()

    def _reconnect_after_fork(self) -> None:
        """Replace the client after a fork, or parent and child would get each other's replies."""
        if self._used_by not in (None, process := os.getpid()):
            if not self._owns_client:
                raise StorageError(
                    "the store's HTTP client was used before this process was forked; "
                    "open the store here, with a new client"
                )
            self._client = new_client(self.url)
        self._used_by = process

    def _exchange(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        limit: int,
        anonymous: bool,
        answers: tuple[int, ...],
    ) -> Reply:
        if self._closed or self._client.is_closed:
            raise StorageError("the store, or its HTTP client, is closed")
        self._reconnect_after_fork()
        auth: Any = httpx.USE_CLIENT_DEFAULT if self._auth is None else self._auth
        if anonymous:
            # A bare Request carries none of the client's own headers or cookies.
            timeouts = {"timeout": self._client.timeout.as_dict()}
            request = httpx.Request(method, url, headers=headers, content=body, extensions=timeouts)
        else:
            request = self._client.build_request(method, url, headers=headers, content=body)
        began = time.monotonic()
        response = self._client.send(
            request, auth=None if anonymous else auth, follow_redirects=False, stream=True
        )
        try:
            status = response.status_code
            content = _read(response, url, limit) if status < 300 or status in answers else b""
        finally:
            response.close()
        if not anonymous:
            self._authorization = response.request.headers.get("Authorization", "")
        return Reply(status, response.headers, content, time.monotonic() - began)


class Container(Http):
    """An `Http` for the paths under one container."""

    def request(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None = None,
        body: bytes | None = None,
        *,
        limit: int = DOCUMENT_BYTES,
        anonymous: bool = False,
    ) -> Reply:
        """Send a request for a relative path, and return a success, a 404, a 410 or a 412."""
        check_path(self.url, path)
        return self.send(method, self.url + path, headers, body, limit=limit, anonymous=anonymous)


def token_claims(token: str) -> dict[str, Any]:
    """Return the claims in one of our own JWTs without verifying it, or {} if it is not a JWT."""
    with suppress(ValueError, IndexError):
        if isinstance(
            claims := json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")), dict
        ):
            return claims
    return {}


def _indeterminate(cause: str) -> IndeterminateError:
    return IndeterminateError(f"{cause}: the write may or may not have been stored")


def _refusal(what: str, status: int, is_anonymous: bool) -> Exception:
    """Return the error for a status that is not retried."""
    if status < 400:
        return RedirectError(f"{what}, a redirect; if the pod has moved, open it at its new URL")
    if status == 401 and is_anonymous:
        return DeniedError(f"{what}: there is no login for this pod; see solid-memory login --help")
    if status == 401:
        return AccessError(f"{what}: no valid login")
    if status == 403:
        return DeniedError(f"{what}: access is denied")
    return (ServerError if status >= 500 else RequestRefusedError)(what)


def _retry_after(reply: Reply) -> float:
    given = reply.headers.get("Retry-After", "").strip()
    with suppress(ValueError, TypeError, OverflowError):
        if given.isdecimal():
            return float(given)
        return max(0.0, (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds())
    return 0


def _read(response: httpx.Response, url: str, limit: int) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > limit:
            raise LimitError(f"{url} is over the limit of {limit:,} bytes")
    return bytes(content)
