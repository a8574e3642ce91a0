"""Access control for the web view.

A request must have this run's secret token, and must not come from another site. The token is the
first segment of each path, because a cookie would also be sent to every other server on 127.0.0.1.
"""

import secrets
from typing import Self

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Erased text must not remain in the browser's cache.
    "Cache-Control": "no-store",
    # With no-referrer, browsers would hide the Origin of our own forms too.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """ASGI middleware that checks each request's host, origin and token, and sets safe headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._hosts: tuple[str, ...] = ()
        self._token = secrets.token_urlsafe(24)
        self._ticket: str | None = None

    def at(self, port: int) -> Self:
        """Set the port, and return the guard. Until this is called, it refuses every request."""
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")
        return self

    @property
    def address(self) -> str:
        """The URL of the first page, which contains the token."""
        return f"http://{self._hosts[0]}/{self._token}/"

    def ticket(self) -> str:
        """Return a single-use URL that redirects to `address`.

        Open the browser with this one, because other users can read a browser's command line.
        """
        self._ticket = secrets.token_urlsafe(24)
        return f"http://{self._hosts[0]}/{self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._handler_for(scope)(
            {**scope, "root_path": f"/{self._token}"}, receive, with_headers
        )

    def _handler_for(self, scope: Scope) -> ASGIApp:
        """Return the app if the request is allowed, or else a refusal or a redirect."""
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return PlainTextResponse("This page is served only as 127.0.0.1 or localhost.", 421)
        own = f"http://{host}"
        if headers.get("origin", own if scope["method"] in ("GET", "HEAD") else None) != own:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        first, slash, _ = scope["path"][1:].partition("/")
        if self._ticket and secrets.compare_digest(first.encode(), self._ticket.encode()):
            self._ticket = None
        elif not secrets.compare_digest(first.encode(), self._token.encode()):
            return PlainTextResponse("Open the address that `solid-memory view` printed.", 403)
        elif slash:
            return self._app
        return RedirectResponse(f"/{self._token}/", 303)
