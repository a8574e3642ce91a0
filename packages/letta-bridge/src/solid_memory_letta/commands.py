"""The `solid-memory letta` commands. Each imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import json
from collections.abc import Callable
from time import sleep
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import click

import solid_memory

if TYPE_CHECKING:
    from letta_client import Letta

    from solid_memory_letta.code.bridge import Missing
    from solid_memory_letta.report import Report

F = TypeVar("F", bound=Callable[..., Any])
_LISTED = ("block", "file")

url_option = click.option(
    "--url",
    envvar="LETTA_BASE_URL",
    required=True,
    help="The Letta server, or $LETTA_BASE_URL. Its key is read from $LETTA_API_KEY.",
)
user_option = click.option(
    "--user",
    "-u",
    required=True,
    callback=lambda context, parameter, value: value.strip(),
    help="The user that the agent's memory is about.",
)
tenant_option = click.option(
    "--tenant",
    callback=lambda context, parameter, value: value and value.strip(),
    help="The tenant that the user is in.",
)
app_option = click.option(
    "--app", default="default", help="The app's name. Agents in one app do not share memories."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")


def sync_options(function: F) -> F:
    """Add the options that both sync commands have."""
    for option in (
        json_option,
        click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing."),
        click.option(
            "--interval",
            type=click.FloatRange(0.1, 86400),
            default=10,
            show_default=True,
            help="Seconds between syncs, with --watch.",
        ),
        click.option("--watch", is_flag=True, help="Keep syncing until interrupted."),
    ):
        function = option(function)
    return function


@click.group()
def letta() -> None:
    """Sync and restore Letta agents."""


@letta.command()
@click.argument("agent_id")
@user_option
@tenant_option
@url_option
@click.option(
    "--share",
    "patterns",
    metavar="LABEL",
    multiple=True,
    help="Share the blocks with this label; * matches anything. It can be repeated, and applies to "
    "later syncs too. Default: human and user.",
)
@click.option("--was", metavar="LABEL", help="The user's previous label, if you are correcting it.")
@click.option("--no-share", is_flag=True, help="Turn all sharing off, for later syncs too.")
@app_option
@sync_options
def sync(
    agent_id: str,
    user: str,
    tenant: str | None,
    url: str,
    patterns: tuple[str, ...],
    was: str | None,
    no_share: bool,
    app: str,
    dry_run: bool,
    **options: Any,
) -> None:
    """Sync an agent's blocks and passages with the store, both ways."""
    from solid_memory_letta.bridge import LettaBridge

    if patterns and no_share:
        raise click.UsageError("give --share or --no-share, not both")
    bridge = LettaBridge(
        _client(url),
        solid_memory.open_store(create=not dry_run),
        agent_id=agent_id.strip(),
        user=user,
        tenant=tenant,
        shared=False if no_share else patterns or None,
        app=app,
    )
    _repeat(lambda: bridge.sync(dry_run=dry_run, was=was), **options)


@letta.command()
@click.argument("agent")
@user_option
@tenant_option
@url_option
@click.option("--name", help="The new agent's name. Default: the old agent's.")
@click.option("--model", metavar="HANDLE", help="The LLM to use. Default: the old agent's.")
@click.option(
    "--embedding", metavar="HANDLE", help="The embedder to use. Default: the old agent's."
)
@app_option
def restore(url: str, **options: Any) -> None:
    """Create a new agent from the stored copy of AGENT, which is an id or a name."""
    from solid_memory_letta.restoring import restore

    restored = restore(_client(url), solid_memory.open_store(), **options)
    click.echo(restored.agent_id)
    for tool in restored.missing_tools:
        _echo(f"Warning: this server has no tool {tool}", err=True)
    _print(restored.report, as_json=False, err=True)
    if restored.report.refused:
        raise SystemExit(1)


@letta.command()
@app_option
@json_option
def agents(app: str, as_json: bool) -> None:
    """List the agents that the store can restore."""
    from solid_memory_letta.mapping import AGENTS, FRAMEWORK

    view = solid_memory.View(solid_memory.open_store(), FRAMEWORK, app)
    rows = [
        {"id": each.key, "user": each.value["user"], "name": each.value["settings"].get("name")}
        for each in view.list(solid_memory.Scope(AGENTS))
    ]
    if as_json:
        click.echo(json.dumps(rows))
        return
    for row in rows:
        _echo("  ".join(map(str, row.values())))


@letta.command()
@click.argument("folder", type=click.Path())
@click.option("--name", required=True, help="The project's name. Use the same on each machine.")
@click.option("--user", "-u", help="Keep the sections as this user's memories from now on.")
@tenant_option
@click.option(
    "--missing",
    type=click.Choice(["upload", "drop"]),
    help="What to do with synced files that the store lacks, as after an erasure.",
)
@sync_options
def code(
    folder: str,
    name: str,
    user: str | None,
    tenant: str | None,
    missing: Missing | None,
    dry_run: bool,
    **options: Any,
) -> None:
    """Sync Letta Code's memory FOLDER with file memory, using git commits."""
    from solid_memory_letta.code.bridge import LettaCodeBridge

    store = solid_memory.open_store(create=not dry_run)
    bridge = LettaCodeBridge(store, folder, name=name, user=user and user.strip(), tenant=tenant)
    # Apply --missing only to the first sync, so that --watch does not undo a later erasure.
    choices = iter([missing])
    _repeat(lambda: bridge.sync(dry_run=dry_run, missing=next(choices, None)), **options)


def _client(url: str) -> Letta:
    from letta_client import DefaultHttpxClient, Letta

    try:
        parts = urlsplit(url := url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise click.BadParameter("it must be like http://localhost:8283", param_hint="--url")
    # A redirect would take memories to an address that nobody chose.
    client = Letta(base_url=url, http_client=DefaultHttpxClient(follow_redirects=False))
    return click.get_current_context().with_resource(client)


def _repeat(once: Callable[[], Report], *, watch: bool, interval: float, as_json: bool) -> None:
    """Sync once or, with `watch`, until interrupted.

    An error in the first sync ends the command, as it is probably a mistake in the arguments. Later
    errors are only printed.
    """
    first = once()
    _print(first, as_json=as_json)
    if not watch:
        raise SystemExit(1 if first.refused else 0)
    last: Report | str = first
    try:
        while True:
            sleep(interval)
            before = last
            try:
                last = once()
            except solid_memory.SolidMemoryError as error:
                if (last := f"Warning: {error}") != before:
                    _echo(last, err=True)
                continue
            if last.events and (last != before or last.refused != last.events):
                _print(last, as_json=as_json)
    except KeyboardInterrupt:
        return


def _print(report: Report, *, as_json: bool, err: bool = False) -> None:
    if as_json:
        click.echo(json.dumps([event._asdict() for event in report.events]))
        return
    for event in report.events:
        if event.kind in _LISTED or event.reason or report.dry_run:
            reason = f": {event.reason}" if event.reason else ""
            _echo(f"{event.action:<10}{event.kind} {event.name}{reason}", err=err)
    _echo(str(report), err=err)


def _echo(line: str, *, err: bool = False) -> None:
    click.echo(solid_memory.printable(line), err=err)
