"""The `delete` command, which erases memories by id, or all of one person's."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from solid_memory.cli import options
from solid_memory.cli.output import confirm_erasing, memory_count, printable
from solid_memory.cli.session import full_id, open_store

if TYPE_CHECKING:
    from solid_memory.repository.user_erasure import ErasureReceipt


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--user", "-u", type=options.LABEL, help="Erase all of this user's data.")
@options.tenant
@click.option("--unclaimed", is_flag=True, help="With --user, also erase unclaimed records.")
@click.option("--yes", "-y", is_flag=True, help="With --user, don't ask for confirmation.")
@click.option("--json", "as_json", is_flag=True, help="With --user, print the receipt as JSON.")
def delete(
    ids: tuple[str, ...],
    user: str | None,
    tenant: str | None,
    unclaimed: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase memories permanently, by id or by user.

    With --user, the exit status is 1 if unclaimed records remain. Those are records that have no
    user, but whose key or collection names this user.
    """
    if bool(ids) == (user is not None):
        raise click.UsageError("give either ids or --user")
    if user is not None:
        _report(_erase_user(user, tenant, unclaimed=unclaimed, confirm=not yes), as_json=as_json)
        return
    if tenant is not None or unclaimed or as_json:
        raise click.UsageError("--tenant, --unclaimed and --json go with --user")
    store = open_store()
    targets = list(dict.fromkeys(full_id(store, each) for each in ids))
    store.delete_many(targets)
    store.scrub()
    click.echo(f"Erased {memory_count(len(targets))}.")


def _erase_user(user: str, tenant: str | None, *, unclaimed: bool, confirm: bool) -> ErasureReceipt:
    from solid_memory.repository.user_erasure import UnclaimedError
    from solid_memory.transfer.copying import sync_existing

    store = open_store()
    sync_existing(store)
    if confirm:
        found = store.find_user(user, tenant=tenant)
        unclaimed_records = found.unclaimed if unclaimed else []
        if found.memories or unclaimed_records:
            more = f" and {len(unclaimed_records):,} that may be" if unclaimed_records else ""
            what = f"{memory_count(len(found.memories))} about {found.user}{more}"
            confirm_erasing(printable(what))
    try:
        return store.erase_user(user, unclaimed=unclaimed, tenant=tenant)
    except UnclaimedError as error:
        return error.receipt


def _report(receipt: ErasureReceipt, *, as_json: bool) -> None:
    if as_json:
        unclaimed = [each._asdict() for each in receipt.unclaimed]
        click.echo(json.dumps(asdict(receipt) | {"unclaimed": unclaimed}, indent=2))
    else:
        click.echo(f"Erased {memory_count(len(receipt.erased))}.")
        for sentence in receipt.remains:
            click.echo(printable(f"Note: {sentence}"), err=True)
        for record in receipt.unclaimed:
            click.echo(printable(f"Unclaimed: {record}"), err=True)
    if receipt.unclaimed:
        raise click.ClickException(
            printable(
                f"the unclaimed records have no user, but may belong to {receipt.user}. Repeat "
                "with --unclaimed to erase them all, or erase some by id"
            )
        )


COMMANDS = (delete,)
