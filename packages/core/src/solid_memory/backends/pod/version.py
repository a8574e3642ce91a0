"""Checking and recording the version of the format in which a store on a pod is written."""

from contextlib import suppress

from solid_memory.backends.layout import FORMAT
from solid_memory.backends.pod.documents import Documents
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import DeniedError, InvalidInputError, StorageError
from solid_memory.model.jsontext import from_json, to_json

VERSION = 1
_BODY = to_json({"version": VERSION}).encode()
_MARKER = Resource(FORMAT, _BODY, "application/json", content_hash(_BODY))


class FormatVersion:
    """The format version of one store, which is kept in the resource `settings/format`.

    No mirror holds that resource, so no copy or export carries one store's version into another.
    """

    def __init__(self, base: str, documents: Documents) -> None:
        self._base = base
        self._documents = documents
        self._is_accepted = False
        self._is_unmarked = False

    def check(self) -> None:
        """Raise `StorageError` if the format is unknown. Once accepted, this costs no request."""
        if not self._is_accepted:
            self.recheck()

    def recheck(self) -> None:
        """Read the version from the pod, and raise `StorageError` if it is unknown or too new."""
        self._is_accepted = self._is_unmarked = False
        with suppress(DeniedError):  # A write-only agent can't read the version.
            if (marker := self._documents.get(FORMAT)) is None:
                self._is_unmarked = True
            elif marker.fault is None and _MARKER.body.startswith(marker.body):
                pass  # It is our own version, even if its upload was cut short.
            elif (found := _version_in(marker.body)) is None:
                raise StorageError(
                    f"{self._base}{FORMAT} names no format that this solid-memory knows; "
                    "upgrade solid-memory or, if that file is damaged, delete it"
                )
            elif found > VERSION:
                raise StorageError(
                    f"{self._base} has format {found}, and this solid-memory reads {VERSION}; "
                    "upgrade solid-memory"
                )
        self._is_accepted = True

    def record(self) -> None:
        """Write the version to a store that has none yet."""
        if self._is_unmarked:
            with suppress(DeniedError):
                if not self._documents.put(_MARKER, ABSENT):
                    self.recheck()
            self._is_unmarked = False


def _version_in(body: bytes) -> int | None:
    with suppress(InvalidInputError):
        match from_json(body):
            case {"version": int(version)} if version > 0:
                return version
    return None
