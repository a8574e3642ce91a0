"""The package's plugin entry point, which supplies the `mcp` command and the record mapping."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import solid_memory
from solid_memory_mcp.mapping import FRAMEWORK, McpMapping

if TYPE_CHECKING:
    from solid_memory import RecordMapping

_PORT = 8377


@click.command()
@click.option("--user", "-u", metavar="LABEL", help="The user to act for. Default: the owner.")
@click.option("--tenant", metavar="NAME", help="The tenant that the user is in.")
@click.option("--read-only", is_flag=True, help="Offer only recall and get.")
@click.option("--app", metavar="NAME", help="The app name to write as. Default: the client's.")
@click.option("--agent", metavar="IRI", help="The author of new memories, such as a WebID.")
@click.option("--http", is_flag=True, help="Serve on 127.0.0.1, with a token, rather than stdio.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"The HTTP port. Default: {_PORT}.")
def mcp(
    user: str | None,
    tenant: str | None,
    read_only: bool,
    app: str | None,
    agent: str | None,
    http: bool,
    port: int | None,
) -> None:
    """Run an MCP server that gives an assistant tools to remember and recall."""
    from solid_memory_mcp.server import MemoryServer
    from solid_memory_mcp.transports import serve_http, serve_stdio

    if port is not None and not http:
        raise click.UsageError("--port needs --http")
    store = solid_memory.open_store(agent=agent)
    user, tenant = user and user.strip(), tenant and tenant.strip()
    server = MemoryServer(store, user=user, tenant=tenant, read_only=read_only, app=app)
    labels = store.owners()
    whom = user or "the owner" + (f" ({', '.join(labels)})" if labels else "")
    whom = solid_memory.in_tenant(whom, tenant)
    click.echo(solid_memory.printable(f"Acting for {whom} on {store.location}."), err=True)
    if http:
        serve_http(server, _PORT if port is None else port)
    else:
        serve_stdio(server)


@solid_memory.hookimpl
def solid_memory_commands() -> dict[str, click.Command]:
    return {"mcp": mcp}


@solid_memory.hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: McpMapping()}
