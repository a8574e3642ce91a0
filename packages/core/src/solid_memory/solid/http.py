"""The one function through which every request goes, and its guards."""

import time
from typing import NamedTuple
from urllib.parse import urlsplit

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
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.solid.scope import check_path

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_ANSWERS = (404, 410, 412)
_BUSY = (408, 429, 502, 503, 504)


class RefusedError(StorageError):
    """The server is up, but will not serve this one resource."""


class FailedError(StorageError):
    """The server is up, but failed on this one resource."""


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes
    seconds: float
    """How long the exchange took."""

    @property
    def missing(self) -> bool:
        return self.status in (404, 410)


class Container:
    """Requests for paths under one container. Redirects are refused, whoever made the client."""

    def __init__(self, url: str, auth: httpx.Auth | None, client: httpx.Client | None) -> None:
        if auth is not None and not isinstance(auth, httpx.Auth):
            raise InvalidInputError(f"auth must be an httpx.Auth, not {type(auth).__name__}")
        if client is not None and not isinstance(client, httpx.Client):
            raise InvalidInputError(
                f"client must be an httpx.Client, in async code too, not {type(client).__name__}"
            )
        self.url = url
        self.is_anonymous = auth is None and client is None
        self._auth = httpx.USE_CLIENT_DEFAULT if auth is None else auth
        self._owns_client = client is None
        self._closed = False
        self._client = client or httpx.Client(
            timeout=httpx.Timeout(60, connect=10),
            # Node closes idle connections after 5 s, and a write must not race that.
            limits=httpx.Limits(keepalive_expiry=2),
            # HTTP_PROXY would capture a pod on this machine too.
            trust_env=urlsplit(url).hostname not in _LOOPBACK,
        )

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
        """A success, a 404, a 410 or a 412. Anything else is raised as one of our errors."""
        if self._closed or self._client.is_closed:
            raise StorageError("the store, or its HTTP client, is closed")
        check_path(self.url, path)
        url = self.url + path
        headers = {"Accept-Encoding": "identity", "Cache-Control": "no-cache", **(headers or {})}
        # A bare Request carries none of the client's own headers or cookies.
        build = httpx.Request if anonymous else self._client.build_request
        began = time.monotonic()
        try:
            response = self._client.send(
                build(method, url, headers=headers, content=body),
                auth=None if anonymous else self._auth,
                follow_redirects=False,
                stream=True,
            )
            try:
                _check_status(method, url, response.status_code, self.is_anonymous)
                content = _read(response, url, limit)
            finally:
                response.close()
        except httpx.RequestError as error:
            # Other errors can quote a header, and so a credential.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            if method in ("GET", "HEAD") or isinstance(error, _NEVER_SENT):
                raise StorageError(f"can't reach {url} ({cause})") from error
            raise IndeterminateError(
                f"no answer to {method} {url} ({cause}): it may or may not have been stored"
            ) from error
        return Reply(response.status_code, response.headers, content, time.monotonic() - began)

    def close(self) -> None:
        self._closed = True
        if self._owns_client:
            self._client.close()


def _check_status(method: str, url: str, status: int, is_anonymous: bool) -> None:
    if status < 300 or status in _ANSWERS:
        return
    what = f"{method} {url} answered {status}"
    if status < 400:
        raise RedirectError(f"{what}, a redirect; if the pod has moved, open it at its new URL")
    if status == 403:
        raise DeniedError(f"{what}: access is denied")
    if status == 401:
        raise (DeniedError if is_anonymous else AccessError)(f"{what}: no valid login")
    if status >= 500 and method not in ("GET", "HEAD"):
        raise IndeterminateError(f"{what}: it may or may not have been stored")
    if status in _BUSY:
        raise StorageError(what)
    raise (FailedError if status >= 500 else RefusedError)(what)


def _read(response: httpx.Response, url: str, limit: int) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > limit:
            raise LimitError(f"{url} is over the limit of {limit:,} bytes")
    return bytes(content)
