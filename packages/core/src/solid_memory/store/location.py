"""Where the store is: the argument, the environment, the configuration, or the data folder."""

import os
import re
from pathlib import Path

import platformdirs

from solid_memory.errors import InvalidInputError, StorageError

Location = str | os.PathLike[str]

ENVIRONMENT_VARIABLE = "SOLID_MEMORY_STORE"
IN_MEMORY = ":memory:"
FOLDER = "folder"
_URL = re.compile(r"\s*(?:([A-Za-z][A-Za-z0-9+.-]+)://|(https?):)", re.IGNORECASE)
_HOST = re.compile(r"[\w.-]+:\d+(/|$)|(localhost|[\w-]+(\.[\w-]+)+)/.")


def _default_file() -> Path:
    return platformdirs.user_config_path("solid-memory") / "default-store"


def _checked(location: str) -> str:
    if _HOST.match(location) and not Path(location.partition("/")[0]).exists():
        raise InvalidInputError(
            f"start {location!r} with https:// if it is a pod, or with ./ if it is a folder"
        )
    return location


def resolve_location(location: Location | None) -> str:
    if location is not None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
            raise InvalidInputError("a store's location must be a folder or a container's URL")
        return _checked(location) if isinstance(location, str) else os.fspath(location)
    if from_environment := os.environ.get(ENVIRONMENT_VARIABLE):
        return _checked(from_environment)
    try:
        configured = _default_file().read_text("utf-8-sig").strip()
    except FileNotFoundError:
        configured = ""
    except (OSError, UnicodeDecodeError) as error:
        raise StorageError(f"can't read {_default_file()}: {error}") from error
    return configured or str(platformdirs.user_data_path("solid-memory"))


def scheme_of(location: str) -> str:
    """The name of the backend that opens a location."""
    if location == IN_MEMORY:
        return IN_MEMORY
    found = _URL.match(location)
    return (found[1] or found[2]).lower() if found else FOLDER


def set_default_location(location: str) -> None:
    if scheme_of(location) == FOLDER:
        location = str(Path(location).expanduser().absolute())
    file = _default_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(location + "\n", "utf-8")
    draft.replace(file)
