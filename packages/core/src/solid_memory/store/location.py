"""Finding a store's location: from the argument, the environment, the settings or the default."""

import os
import re
from pathlib import Path

import platformdirs

from solid_memory.errors import InvalidInputError, StorageError
from solid_memory.private import write_private

Location = str | os.PathLike[str]

ENVIRONMENT_VARIABLE = "SOLID_MEMORY_STORE"
IN_MEMORY = ":memory:"
FOLDER = "folder"
_URL = re.compile(r"\s*(?:([A-Za-z][A-Za-z0-9+.-]+)://|(https?):)", re.IGNORECASE)
_HOST = re.compile(r"[\w.-]+:\d+(/|$)|(localhost|[\w-]+(\.[\w-]+)+)/.")


def _default_file() -> Path:
    return platformdirs.user_config_path("solid-memory") / "default-store"


def _checked(location: str) -> str:
    """Return a location, unless it looks like a URL whose scheme was left out."""
    if _HOST.match(location) and not Path(location.partition("/")[0]).exists():
        raise InvalidInputError(
            f"start {location!r} with https:// if it is a pod, or with ./ if it is a folder"
        )
    return location


def resolve_location(location: Location | None) -> str:
    """Return a location as a string, or that of the default store if it is None."""
    if location is not None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
            raise InvalidInputError("a store's location must be a folder or a container's URL")
        return _checked(location) if isinstance(location, str) else os.fspath(location)
    data = platformdirs.user_data_path("solid-memory")
    # On macOS and Windows the data folder also holds the settings and the login, so use a
    # subfolder.
    return chosen_location() or str(data / "store" if data == _default_file().parent else data)


def chosen_location() -> str | None:
    """Return the location that the environment or `init` has made the default, or None."""
    if from_environment := os.environ.get(ENVIRONMENT_VARIABLE):
        return _checked(from_environment)
    try:
        return _default_file().read_text("utf-8-sig").strip() or None
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError) as error:
        raise StorageError(f"can't read {_default_file()}: {error}") from error


def scheme_of(location: str) -> str:
    """Return the name of the backend that opens a location."""
    if location == IN_MEMORY:
        return IN_MEMORY
    found = _URL.match(location)
    return (found[1] or found[2]).lower() if found else FOLDER


def set_default_location(location: str) -> None:
    """Save a location in the user's settings as the default store."""
    if scheme_of(location) == FOLDER:
        location = str(Path(location).expanduser().absolute())
    write_private(_default_file(), location + "\n")


def is_same_place(one: str, other: str) -> bool:
    """Return whether two locations name one store. Two ":memory:" stores are never the same."""
    if scheme_of(one) == scheme_of(other) == FOLDER:
        return Path(one).expanduser().resolve() == Path(other).expanduser().resolve()
    return one != IN_MEMORY and one.rstrip("/") == other.rstrip("/")
