"""The root command, which takes its subcommands from the plugins."""

import io
import logging
import sys
from typing import Any

import click

from solid_memory.cli.output import printable
from solid_memory.errors import SolidMemoryError
from solid_memory.plugins.registry import get_plugins


class _WarningHandler(logging.Handler):
    """Prints the library's warnings to the standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"Warning: {printable(record.getMessage())}", err=True)


_WARNINGS = _WarningHandler(logging.WARNING)


class _RootGroup(click.Group):
    """Finds subcommands among the plugins, and prints each error as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(get_plugins().supplied("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return get_plugins().supplied("commands").get(cmd_name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            # On Windows, a pipe does not use UTF-8 by default.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        logger = logging.getLogger("solid_memory")
        logger.addHandler(_WARNINGS)
        try:
            return super().main(*args, **kwargs)
        except SolidMemoryError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            raise SystemExit(1) from None
        finally:
            logger.removeHandler(_WARNINGS)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            root_options = {name for parameter in self.params for name in parameter.opts}
            if isinstance(error, click.NoSuchOption) and error.option_name in root_options:
                raise click.UsageError(f"{error.option_name} goes before the command") from None
            error.ctx = None  # Without a context, Click leaves out the usage text.
            raise


@click.group(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--store",
    metavar="LOCATION",
    help="The store's folder or pod URL. Default: $SOLID_MEMORY_STORE, then the store "
    "that init set, then your data folder.",
)
@click.option("--allow-public", is_flag=True, help="Allow writes to a pod that anyone can read.")
@click.option("--offline", is_flag=True, help="Read the local mirror if the pod is unreachable.")
@click.version_option(package_name="solid-memory")
def main(store: str | None, allow_public: bool, offline: bool) -> None:
    """See, correct, forget and erase what your agents remember."""
