"""The package's plugin entry point, which supplies the `view` command."""

import click

import solid_memory


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def view(port: int, no_browser: bool) -> None:
    """See, correct, forget and erase memories in your browser."""
    import threading
    import webbrowser

    from solid_memory_web.app import application
    from solid_memory_web.guard import Guard

    guard = Guard(application(solid_memory.open_store()))

    def started(_: str) -> None:
        click.echo(guard.address)
        click.echo("Keep this address to yourself. Press Ctrl+C to stop.", err=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(guard.ticket(),), daemon=True).start()

    solid_memory.serve_app(guard.at, port, started, lifespan="off")


@solid_memory.hookimpl
def solid_memory_commands() -> dict[str, click.Command]:
    return {"view": view}
