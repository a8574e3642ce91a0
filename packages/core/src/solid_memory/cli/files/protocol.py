"""The `files` commands that run the protocol directly on a store.

They need no token, so whoever can open the store can act for any owner.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import click

from solid_memory.cli import options
from solid_memory.cli.output import printable
from solid_memory.cli.session import open_store
from solid_memory.errors import AccessError, InvalidInputError, LimitError

if TYPE_CHECKING:
    from solid_memory.files.memory import FileMemory
    from solid_memory.files.wire import Receipt

T = TypeVar("T")
_request_argument = click.argument("request", metavar="FILE", type=click.File("rb"))


def _graph_options(command: options.F) -> options.F:
    db = click.option("--db", required=True, metavar="PATH", help="The store's folder.")
    return db(click.option("--graph", required=True, metavar="IRI")(command))


def _open(db: str, graph: str, *, create: bool = False, shapes: str | None = None) -> FileMemory:
    from solid_memory.backends.sqlite.backend import FILE_NAME
    from solid_memory.files.memory import FileMemory
    from solid_memory.files.wire import check_iri

    check_iri("graph", graph)
    folder = str(Path(db).parent) if Path(db).name == FILE_NAME else db
    return FileMemory(open_store(folder, create=create, shapes=shapes), graph)


def _read_request(kind: type[T], request: BinaryIO) -> T:
    from solid_memory.files.wire import decode
    from solid_memory.model.limits import DOCUMENT_BYTES

    if len(body := request.read(DOCUMENT_BYTES + 1)) > DOCUMENT_BYTES:
        raise LimitError(f"{request.name} is over the limit of {DOCUMENT_BYTES:,} bytes")
    try:
        return decode(kind, body)
    except InvalidInputError as error:
        raise InvalidInputError(f"{request.name}: {error}") from None


def _print(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def _print_receipt(found: Receipt | None) -> None:
    _print({"authority": "local_filesystem", "receipt": found})


@click.command()
@_graph_options
def register(db: str, graph: str) -> None:
    """Register a graph, so that it can hold file memory."""
    _open(db, graph, create=True).register()
    click.echo(printable(f"Registered {graph}"))


@click.command()
@_request_argument
@_graph_options
def read(request: BinaryIO, db: str, graph: str) -> None:
    """Print the snapshot of the owner in FILE, as JSON."""
    from solid_memory.files.wire import COVERAGE, Owner, ReadReply

    owner = _read_request(Owner, request)
    _print(ReadReply(COVERAGE, _open(db, graph).read(owner)))


@click.command()
@_request_argument
@_graph_options
def export(request: BinaryIO, db: str, graph: str) -> None:
    """Print the snapshot and files of the owner in FILE, as JSON."""
    from solid_memory.files.wire import Owner

    owner = _read_request(Owner, request)
    _print(_open(db, graph).export(owner))


@click.command()
@_request_argument
@_graph_options
def receipt(request: BinaryIO, db: str, graph: str) -> None:
    """Print the receipt of the intent in FILE, if it was committed."""
    from solid_memory.files.wire import Intent

    intent = _read_request(Intent, request)
    _print_receipt(_open(db, graph).receipt(intent))


@click.command()
@_request_argument
@_graph_options
@click.option("--local-authority", is_flag=True, help="Act for the owner with no credential.")
@click.option("--shapes", metavar="FILE", help="A Turtle file of SHACL shapes to check against.")
def commit(
    request: BinaryIO, db: str, graph: str, local_authority: bool, shapes: str | None
) -> None:
    """Commit the intent in FILE. It is safe to repeat this."""
    from solid_memory.files.wire import Intent

    if not local_authority:
        raise AccessError("nothing here proves who the owner is; --local-authority accepts that")
    intent = _read_request(Intent, request)
    _print_receipt(_open(db, graph, shapes=shapes).commit(intent))


COMMANDS = (register, read, export, receipt, commit)
