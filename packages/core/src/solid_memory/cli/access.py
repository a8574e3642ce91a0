"""The commands that control who can access a pod's store: `share` and `unshare`."""

import click

from solid_memory.cli.output import printable
from solid_memory.cli.session import open_store


@click.command()
@click.argument("webid")
@click.option("--write", is_flag=True, help="Also let them add, change and erase memories.")
@click.option("--write-only", is_flag=True, help="Let them add, overwrite and erase, not read.")
def share(webid: str, write: bool, write_only: bool) -> None:
    """Let another WebID read the WHOLE store.

    That includes every user's memories, and the forgotten ones.
    """
    if write and write_only:
        raise click.UsageError("give either --write or --write-only")
    store = open_store()
    store.share(webid, read=not write_only, write=write or write_only)
    if "#" not in webid:
        click.echo("Note: most WebIDs end in #me. Without it, this names someone else.", err=True)
    what = "read, change and erase" if write else "overwrite and erase" if write_only else "read"
    click.echo(
        printable(
            f"{webid} can now {what} the whole store: every memory of every user and app, "
            f"private and forgotten ones too. It is at {store.container}"
        )
    )


@click.command()
@click.argument("webid")
def unshare(webid: str) -> None:
    """Remove another WebID's access to the store."""
    from solid_memory.solid.access.modes import open_to
    from solid_memory.solid.profile import checked_webid

    store = open_store()
    if checked_webid(webid) not in store.access():
        raise click.ClickException(printable(f"{webid} is not among those with access; see doctor"))
    grants = store.unshare(webid)
    click.echo(printable(f"{webid} has no access of their own now. They keep what they copied."))
    for who in (*open_to(grants), *(each for each in grants if each.startswith("the group"))):
        click.echo(printable(f"Note: {who} still has access."), err=True)


COMMANDS = (share, unshare)
