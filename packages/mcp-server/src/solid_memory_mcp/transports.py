"""Serving over stdio or over HTTP on the loopback address.

Both functions return when the process gets a signal to stop, so that the store is then closed.
"""

import os
import re
import secrets
import signal
import threading
from concurrent.futures import Future, wait
from contextlib import suppress

import click
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from solid_memory import InvalidInputError, serve_app
from solid_memory_mcp.server import MemoryServer

TOKEN_VARIABLE = "SOLID_MEMORY_MCP_TOKEN"
_REQUEST_BYTES = 4 * 1024 * 1024


def serve_stdio(server: MemoryServer) -> None:
    """Serve on the standard input and output until the input ends or a signal arrives."""
    ended = Future[None]()

    def run() -> None:
        try:
            ended.set_result(server.run("stdio"))
        except BaseException as error:
            ended.set_exception(error)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        # The SDK's read of stdin can't be cancelled, so run it in a daemon thread.
        threading.Thread(target=run, daemon=True).start()
        while not wait([ended], 0.5).done:  # On Windows, an endless wait ignores Ctrl+C.
            pass
        ended.result()


def serve_http(server: MemoryServer, port: int) -> None:
    """Serve on 127.0.0.1 until a signal arrives, and print the URL and the header to send.

    The bearer token comes from the environment, or else is generated.
    """
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    if given and not re.fullmatch("[!-~]{20,}", given):
        raise InvalidInputError(f"{TOKEN_VARIABLE} must be 20 or more ASCII characters, unspaced")
    token = given or secrets.token_urlsafe(32)

    def app_at(port: int) -> ASGIApp:
        hosts = [f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        checks = TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
        )
        app = server.streamable_http_app(
            json_response=True, transport_security=checks, max_request_body_size=_REQUEST_BYTES
        )
        return _with_token(app, token)

    def started(url: str) -> None:
        click.echo(f"{url}/mcp\nAuthorization: Bearer {f'${TOKEN_VARIABLE}' if given else token}")

    serve_app(app_at, port, started, timeout_graceful_shutdown=3)


def _with_token(app: ASGIApp, token: str) -> ASGIApp:
    """Wrap an app so that it answers 401 to any HTTP request without the bearer token."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(given.strip().encode(), token.encode())
            if scheme.lower() != "bearer" or not is_right:
                refusal = "Send the server's token as: Authorization: Bearer TOKEN"
                challenge = {"WWW-Authenticate": "Bearer"}
                return await PlainTextResponse(refusal, 401, challenge)(scope, receive, send)
        return await app(scope, receive, send)

    return guarded
