"""The server's configuration file."""

import tomllib
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from solid_memory.errors import InvalidInputError
from solid_memory.files.wire import check_iri, convert
from solid_memory.store.location import FOLDER, scheme_of


class ServedProject(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[quipu.memory_files]` table, which names the project to serve."""

    enabled: bool = False
    graph: str | None = None
    deployment: str | None = None
    project: str | None = None


class Server(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[server]` table."""

    store: str | None = None
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    credentials: str = "credentials.json"
    anonymous_reads: bool = False
    read_only: bool = False
    shapes: str | None = None
    certificate: str | None = None
    key: str | None = None


class _Quipu(Struct, frozen=True):
    """The `[quipu]` table."""

    memory_files: ServedProject = field(default_factory=ServedProject)


class Config(Struct, frozen=True):
    """The whole configuration file."""

    quipu: _Quipu = field(default_factory=_Quipu)
    server: Server = field(default_factory=Server)

    def served(self) -> tuple[str, str, str]:
        """Return the IRIs of the graph, deployment and project, or raise if serving is off."""
        served = self.quipu.memory_files
        if not served.enabled:
            raise InvalidInputError(
                "file memory is off; set enabled = true in [quipu.memory_files]"
            )
        named = {name: getattr(served, name) for name in ("graph", "deployment", "project")}
        for name, iri in named.items():
            if iri is None:
                raise InvalidInputError(f"[quipu.memory_files] names no {name}")
            check_iri(name, iri)
        return named["graph"], named["deployment"], named["project"]


def read_config(path: Path) -> Config:
    """Read a configuration file, and resolve its relative paths from the file's own folder."""
    try:
        config = convert(Config, tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise InvalidInputError(f"can't read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    paths = {
        name: str(path.absolute().parent / Path(given).expanduser())
        for name in ("store", "credentials", "shapes", "certificate", "key")
        if (given := getattr(config.server, name)) and scheme_of(given) == FOLDER
    }
    return replace(config, server=replace(config.server, **paths))
