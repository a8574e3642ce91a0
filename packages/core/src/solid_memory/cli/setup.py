"""`init` and `plugins`."""

import sys

import click

from solid_memory.cli import options
from solid_memory.cli.output import print_json, print_table, printable
from solid_memory.cli.session import open_store
from solid_memory.plugins.registry import get_plugins


@click.command()
@click.argument("location", required=False)
@click.option(
    "--owner",
    "owners",
    type=options.LABEL,
    multiple=True,
    help="A user label by which agents know you. Repeatable; replaces the saved labels.",
)
def init(location: str | None, owners: tuple[str, ...]) -> None:
    """Set up a store, and say which user labels mean you.

    A LOCATION, which is a folder or a pod container's URL, becomes your default store.
    """
    from solid_memory.store.location import set_default_location

    store = open_store(location, create=True)
    labels = list(owners or store.owners())
    if not owners and sys.stdin.isatty():
        answer = click.prompt(
            "By which user labels do your agents know you? (comma-separated, or none)",
            default=", ".join(labels),
            show_default=bool(labels),
        )
        labels = [label.strip() for label in answer.split(",") if label.strip()]
    store.set_owners(labels)
    click.echo(f"The store is at {printable(store.location)}.")
    if location is not None:
        set_default_location(location)
        click.echo("It is now your default store.")
    if labels:
        who = printable(" or ".join(labels))
        click.echo(f"Agents that act for {who} also see the memories that have no user.")
    else:
        click.echo(
            "No agent sees the memories that have no user. To change that: init --owner LABEL"
        )


@click.command()
@options.as_json
def plugins(as_json: bool) -> None:
    """Show the installed plugins and what they supply."""
    found = get_plugins().describe()
    if as_json:
        print_json(plugin._asdict() for plugin in found)
        return
    rows = []
    for plugin in found:
        lines = [
            f"{kind.replace('_', ' ')}: {', '.join(names)}"
            for kind, names in plugin.supplies.items()
        ]
        lines += [f"BROKEN: {plugin.error}"] if plugin.error else []
        rows.append((plugin.name, plugin.package or "", "; ".join(lines)))
    print_table(("PLUGIN", "PACKAGE", "SUPPLIES"), rows)


COMMANDS = (init, plugins)
