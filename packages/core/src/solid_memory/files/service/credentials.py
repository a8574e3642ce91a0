"""The server's named credentials. Tokens are long and random, so an unsalted hash is safe."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec import Struct

from solid_memory.errors import InvalidInputError, NotFoundError, StorageError
from solid_memory.files.wire import check_iri, decode, encode, sha256
from solid_memory.private import write_private


class Credential(Struct, frozen=True, forbid_unknown_fields=True):
    """A token's hash, and the crew that the token acts for."""

    sha256: str
    crew: str | None
    """The crew's IRI, or None for a shared token, which can only read and export."""


class Credentials:
    """The credentials file. It is read for each request, so a change takes effect at once."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def all(self) -> dict[str, Credential]:
        """Return all the credentials, by name."""
        try:
            return decode(dict[str, Credential], self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, InvalidInputError) as error:
            raise StorageError(f"can't read the credentials in {self._path}: {error}") from None

    def find(self, token: str) -> Credential | None:
        """Return the credential for a token, or None if the token is unknown."""
        digest = sha256(token)
        same = (c for c in self.all().values() if secrets.compare_digest(c.sha256, digest))
        return next(same, None)

    def add(self, name: str, crew: str | None) -> str:
        """Create a credential and return its token. Only the token's hash is stored."""
        if crew is not None:
            check_iri("crew", crew)
        token = "smf_" + secrets.token_urlsafe(32)
        with self._editing() as known:
            if name in known:
                raise InvalidInputError(f"there is a credential {name!r} already; remove it first")
            known[name] = Credential(sha256(token), crew)
        return token

    def remove(self, name: str) -> None:
        """Revoke a credential."""
        with self._editing() as known:
            if known.pop(name, None) is None:
                raise NotFoundError(f"there is no credential {name!r}")

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Credential]]:
        """Lock the file, yield its credentials to be changed, and then save them."""
        try:
            lock = FileLock(f"{self._path}.lock", mode=0o600).acquire()
        except OSError as error:
            raise StorageError(f"can't write {self._path}: {error.strerror}") from error
        with lock:
            yield (known := self.all())
            write_private(self._path, encode(known))
