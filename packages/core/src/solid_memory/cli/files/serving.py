"""The commands for the file memory server: `files serve` and `files credential`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from solid_memory.cli.output import print_table, printable
from solid_memory.cli.session import open_store
from solid_memory.errors import InvalidInputError, PluginError

if TYPE_CHECKING:
    from solid_memory.files.service.credentials import Credentials

_config_option = click.option(
    "--config", "path", required=True, metavar="FILE", type=click.Path(path_type=Path)
)


@click.command()
@_config_option
def serve(path: Path) -> None:
    """Serve one project's file memory over HTTP."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise PluginError(
            'to serve, install the "server" extra: pip install "./packages/core[server]"'
        )
    from solid_memory.cli.serving import serve_app
    from solid_memory.files.memory import FileMemory
    from solid_memory.files.service.config import read_config
    from solid_memory.files.service.routes import create_app

    config = read_config(path)
    graph, server = config.served()[0], config.server
    files = FileMemory(open_store(server.store, shapes=server.shapes), graph)
    app = create_app(files, config)
    serve_app(
        lambda _: app,
        server.port,
        lambda url: click.echo(f"Serving on {url}"),
        _checked_address(server.host, is_encrypted=bool(server.certificate)),
        ssl_certfile=server.certificate,
        ssl_keyfile=server.key,
        limit_concurrency=256,
        timeout_graceful_shutdown=10,
    )


def _checked_address(host: str, *, is_encrypted: bool) -> str:
    """Return the address to listen on. Without TLS, it must be a loopback address."""
    import ipaddress
    import socket

    try:
        address = host if ":" in host else socket.gethostbyname(host)
        is_loopback = ipaddress.ip_address(address).is_loopback
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"can't serve on {host}: {error}") from None
    if not (is_encrypted or is_loopback):
        raise InvalidInputError(
            f"on {host}, tokens and files would cross the network unencrypted; "
            "set certificate and key, or listen on loopback behind a proxy that has them"
        )
    # A certificate is issued for the host's name, so the URL must use the name.
    return host if is_encrypted else address


@click.group()
def credential() -> None:
    """Create, list and revoke the server's tokens."""


def _credentials(path: Path) -> Credentials:
    from solid_memory.files.service.config import read_config
    from solid_memory.files.service.credentials import Credentials

    return Credentials(read_config(path).server.credentials)


@credential.command()
@click.argument("name")
@_config_option
@click.option("--crew", metavar="IRI", help="The token's crew. Default: that of synced folders.")
@click.option("--shared", is_flag=True, help="Create a read-only token that has no crew.")
def add(name: str, path: Path, crew: str | None, shared: bool) -> None:
    """Create a token and print it. Only its hash is stored."""
    from solid_memory.files.projects import CREW

    if shared and crew:
        raise click.UsageError("give either --crew or --shared")
    click.echo(_credentials(path).add(name, None if shared else crew or CREW))


@credential.command()
@click.argument("name")
@_config_option
def remove(name: str, path: Path) -> None:
    """Revoke a token immediately."""
    _credentials(path).remove(name)
    click.echo(printable(f"Revoked {name}"))


@credential.command("list")
@_config_option
def list_(path: Path) -> None:
    """List the credentials."""
    found = _credentials(path).all()
    print_table(("NAME", "CREW"), [(name, each.crew or "(shared)") for name, each in found.items()])


COMMANDS = (serve, credential)
