"""The commands that manage the Solid login: `login`, `logout` and `whoami`."""

import os
import sys
from contextlib import suppress
from typing import Any

import click

from solid_memory.cli.output import printable
from solid_memory.errors import AccessError, SolidMemoryError

_OVERRIDDEN = "Note: the client credentials in the environment are used in place of a saved login."


@click.command()
@click.argument("provider", required=False)
@click.option("--client-id", help="Use client credentials. Type the secret, or pipe it in.")
@click.option(
    "--origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="Another server to send the login to, as for a store that is shared with you. Repeatable. "
    "Without PROVIDER, it is added to the saved login.",
)
@click.option("--no-browser", is_flag=True, help="Print the login URL without opening a browser.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The redirect's local port.")
def login(
    provider: str | None,
    client_id: str | None,
    origins: tuple[str, ...],
    no_browser: bool,
    port: int,
) -> None:
    """Log in to Solid, for every agent on this machine.

    PROVIDER is your WebID, or your login provider's address.
    """
    from solid_memory.backends.mirror.files import wipe_mirrors
    from solid_memory.solid.login import saved
    from solid_memory.solid.login.browser import browser_login
    from solid_memory.solid.login.dpop import ProofSigner
    from solid_memory.solid.login.provider import Client, provider_for, require_https
    from solid_memory.solid.scope import origin_of

    origins = tuple(require_https(origin_of(url)) for url in origins)
    if provider is None and origins and (current := saved.saved_login()):
        current.add_origins(origins)
        click.echo(printable(f"The login is sent to {', '.join(sorted(current.origins))}."))
        return
    old = None
    with suppress(AccessError):
        old = saved.saved_login()
    if provider is None and old:
        provider = old.provider.url
    if provider is None and not sys.stdin.isatty():
        raise click.UsageError("give your WebID, or your login provider's address")
    prover, issuer = ProofSigner(), provider_for(provider or click.prompt("Your WebID or provider"))

    def show(url: str) -> None:
        import webbrowser

        click.echo(f"To log in, open this in a browser on this machine:\n{url}", err=True)
        if not no_browser:
            webbrowser.open(url)

    if client_id is None:
        client, tokens = browser_login(issuer, prover, show, port)
    else:
        client = Client(client_id.strip(), _read_secret())
        tokens = issuer.tokens(client, prover, grant_type="client_credentials", scope="webid")
    kept = old.origins if old and old.webid == tokens.webid else ()
    made, replaced = saved.save_login(issuer, client, prover, tokens, (*origins, *kept))
    click.echo(printable(f"Logged in as {made.webid}. Next: solid-memory init --pod"))
    _note_environment_credentials()
    try:
        if old and old.webid != made.webid:
            click.echo(printable(f"Logged {old.webid} out."))
            wipe_mirrors(old.webid)
    finally:
        if replaced:
            _revoke(replaced)


def _note_environment_credentials() -> None:
    if os.environ.get("SOLID_MEMORY_CLIENT_ID"):
        click.echo(_OVERRIDDEN, err=True)


def _read_secret() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Client secret", hide_input=True)).strip()
    if secret := sys.stdin.buffer.readline(4096).decode("utf-8-sig", "replace").strip():
        return secret
    raise click.UsageError("pipe in the client's secret")


@click.command()
def logout() -> None:
    """Remove the saved login, and this machine's mirrors of the pods that it read."""
    from solid_memory.backends.mirror.files import wipe_mirrors
    from solid_memory.solid.login.saved import remove_login

    saved = remove_login()
    _note_environment_credentials()
    if saved is None:
        click.echo("No login is saved.")
        return
    click.echo(printable(f"Logged {saved['webid']} out."))
    try:
        wipe_mirrors(saved["webid"])
    finally:
        _revoke(saved)


def _revoke(saved: dict[str, Any]) -> None:
    from solid_memory.solid.login.saved import revoke_login

    try:
        revoke_login(saved)
    except SolidMemoryError as error:
        note = f"Note: the provider was not told that the old login has ended: {error}"
        click.echo(printable(note), err=True)


@click.command()
def whoami() -> None:
    """Check that your login works, and show your WebID."""
    from solid_memory.solid.login.saved import required_login

    current = required_login()
    current.tokens()
    click.echo(printable(str(current.webid)))
    click.echo(printable(f"The login is sent to {', '.join(sorted(current.origins))}."), err=True)


COMMANDS = (login, logout, whoami)
