"""The root command, which takes its subcommands from the plugins."""

import io
import logging
import sys
from typing import Any

import click

from solid_memory.cli.output import printable
from solid_memory.errors import SolidMemoryError
from solid_memory.plugins.registry import get_plugins


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"Warning: {printable(record.getMessage())}", err=True)


_WARNINGS = _Warnings(logging.WARNING)


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(get_plugins().supplied("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return get_plugins().supplied("commands").get(cmd_name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # A pipe on Windows has a legacy code page.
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
            ours = {name for parameter in self.params for name in parameter.opts}
            if isinstance(error, click.NoSuchOption) and error.option_name in ours:
                raise click.UsageError(f"{error.option_name} goes before the command") from None
            error.ctx = None  # One line, without the usage text.
            raise


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--store",
    metavar="LOCATION",
    help="A folder or a pod container's URL. Default: $SOLID_MEMORY_STORE, then the store "
    "that init set, then your data folder.",
)
@click.option("--allow-public", is_flag=True, help="Write even to a pod that anyone can read.")
@click.option("--offline", is_flag=True, help="If the pod is out of reach, read its mirror.")
@click.version_option(package_name="solid-memory")
def main(store: str | None, allow_public: bool, offline: bool) -> None:
    """See, correct, forget and erase what your agents remember."""
