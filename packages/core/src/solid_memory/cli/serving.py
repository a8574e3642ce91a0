"""Running a command's web server."""

from __future__ import annotations

import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from solid_memory.errors import InvalidInputError

if TYPE_CHECKING:
    from starlette.types import ASGIApp


def serve_app(
    app_at: Callable[[int], ASGIApp],
    port: int,
    started: Callable[[str], None],
    host: str = "127.0.0.1",
    **options: Any,
) -> None:
    """Serve an ASGI app with uvicorn until the process is told to stop.

    On Ctrl+C, SIGTERM or SIGHUP this returns normally, so that the command can close its store and
    scrub what was erased. Call it from the main thread. It needs the `server` extra.

    Args:
        app_at: A function that takes the port that was opened, and returns the app.
        port: The port to listen on, or 0 for any free port.
        started: A function that is called with the server's URL once the port is open.
        host: The address to listen on.
        **options: More arguments for `uvicorn.Config`.

    Raises:
        InvalidInputError: If the port can't be opened, or the TLS certificate can't be loaded.
    """
    import uvicorn

    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise InvalidInputError(f"can't use {name}:{port} ({cause}); try another port") from None
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        # The access log is off because it would record tokens and search queries.
        quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "ws": "none"}
        config = uvicorn.Config(app_at(port), **quiet | options)
        try:
            config.load()
        except OSError as error:
            raise InvalidInputError(f"can't use the certificate and key: {error}") from None
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has shut down.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
        started(f"{'https' if config.is_ssl else 'http'}://{name}:{port}")
        server.run([listener])
