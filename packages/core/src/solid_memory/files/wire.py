"""The values of the file memory protocol. Their JSON has the same fields, in the same order."""

import hashlib
import re
import uuid
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct
from pyoxigraph import NamedNode

from solid_memory.errors import DocumentError, InvalidInputError, LimitError
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.model.profile import RECORDS

T = TypeVar("T")
SNAPSHOT = RECORDS + "snapshot:"
REVISION = RECORDS + "revision:"
COVERAGE: Literal["this_repository_owner_records"] = "this_repository_owner_records"
FORMAT: Literal["quipu.memory-files/v1"] = "quipu.memory-files/v1"
# This header is the only addition to Quipu's protocol. A request to /memory/read can put a
# snapshot's IRI and time in it, and the reply says "true" if that snapshot is in the history.
ANCESTOR_HEADER = "Memory-Ancestor"
REQUEST_BYTES = 1024 * 1024
_IRI_BYTES = 2048
_BAD_SEGMENT = re.compile(r"\.{0,2}|.*[\\\0].*", re.DOTALL)


def sha256(text: str | None) -> str:
    """Return the hex SHA-256 of a text in UTF-8. None is hashed as the empty text."""
    return hashlib.sha256((text or "").encode()).hexdigest()


def encode(value: object) -> str:
    """Return a value as compact JSON."""
    return to_json(msgspec.to_builtins(value))


def decode(kind: type[T], text: str | bytes) -> T:
    """Parse JSON as the given type, or raise `InvalidInputError`."""
    return convert(kind, from_json(text, unique_keys=True))


def convert(kind: type[T], value: Any) -> T:
    """Convert parsed JSON or TOML to the given type, or raise `InvalidInputError`."""
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        if isinstance(error.__cause__, InvalidInputError):
            raise error.__cause__ from None
        name = re.sub(r"\B(?=[A-Z])", " ", kind.__name__).lower()
        raise InvalidInputError(f"not a valid {name}: {error}") from None


def _check_size(name: str, value: object, least: int, most: float) -> None:
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be a string, not {type(value).__name__}")
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise InvalidInputError(f"{name} is not valid UTF-8") from None
    if not least <= size <= most:
        raise InvalidInputError(f"{name} must have {least} to {most:,} bytes")


def check_iri(name: str, value: str) -> None:
    """Raise `InvalidInputError` unless the value is an absolute IRI. `name` is for the message."""
    _check_size(name, value, 1, _IRI_BYTES)
    try:
        NamedNode(value)
    except ValueError:
        raise InvalidInputError(f"{name} must be an absolute IRI") from None


def check_path(path: str) -> None:
    """Raise `InvalidInputError` unless the protocol allows a file to have this path."""
    _check_size("a path", path, 1, 1024)
    segments = path.split("/")
    if len(segments) > 8:
        raise InvalidInputError(f"the path {path!r} has more than 8 segments")
    if any(map(_BAD_SEGMENT.fullmatch, segments)):
        raise InvalidInputError(
            f"the path {path!r} must be relative, with no empty, . or .. segment, backslash or NUL"
        )


class Owner(Struct, frozen=True, forbid_unknown_fields=True):
    """The three IRIs that identify one set of files. This is not the owner of a store.

    Raises:
        InvalidInputError: If a field is not an absolute IRI of at most 2,048 bytes.
    """

    deployment: str
    """The IRI of the deployment that the project is in."""
    project: str
    """The IRI of the project."""
    crew: str
    """The IRI of the agent or person to whom the files belong."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            check_iri(name, getattr(self, name))


class FileHead(Struct, frozen=True):
    """A description of a file's latest revision, without its text."""

    revision: str
    """The revision's IRI."""
    sha256: str
    """The hex SHA-256 of the text."""
    bytes: int
    """The size of the text in UTF-8."""
    tombstone: bool
    """Whether the revision deleted the file."""

    @classmethod
    def of(cls, revision: str, text: str | None) -> Self:
        """Return the head of a revision with this text, which is None for a deletion."""
        return cls(revision, sha256(text), len((text or "").encode()), text is None)


class Snapshot(Struct, frozen=True):
    """The list of an owner's files at one moment."""

    owner: Owner
    """The owner of the files."""
    revision: str
    """The snapshot's IRI."""
    parent: str | None
    """The previous snapshot's IRI. It is None for the first snapshot, and for an erasure."""
    committed_at: str
    """When the snapshot was made, in ISO 8601 and UTC."""
    files: dict[str, FileHead]
    """Each file's latest revision, by path. Deleted files are included as tombstones."""


class Receipt(Struct, frozen=True):
    """The proof that an intent was committed."""

    owner: Owner
    """The owner of the files."""
    snapshot: str
    """The IRI of the snapshot that the commit made."""
    path: str
    """The path of the file that the commit changed."""
    file: FileHead
    """The file's new revision, with its hash and size."""
    request_hash: str
    """The hex SHA-256 of the intent's JSON."""
    committed_at: str
    """When the commit was made, in ISO 8601 and UTC."""


class Intent(Struct, frozen=True, forbid_unknown_fields=True):
    """A request to change one file, provided that the files are still as it expects.

    `Intent.after` makes one from a snapshot.

    Raises:
        InvalidInputError: If a field has the wrong type or size, or the path is not allowed.
    """

    owner: Owner
    """The owner of the files."""
    path: str
    """The file's relative path, with "/" between at most 8 segments, and at most 1,024 bytes."""
    text: str | None
    """The file's new text, or None to delete the file."""
    expected_snapshot: str | None
    """The IRI of the current snapshot, or None if nothing has been committed."""
    expected_file: str | None
    """The IRI of the file's current revision, or None if the file has never existed."""
    idempotency_key: str
    """A unique string of 1 to 128 bytes, by which a repeated commit is recognised."""
    harness: str
    """The name of the program that makes the change, in 1 to 128 bytes."""
    account: str
    """A label for the account that makes the change, in at most 256 bytes."""

    def __post_init__(self) -> None:
        if not isinstance(self.owner, Owner):
            raise InvalidInputError("an intent's owner must be an Owner")
        check_path(self.path)
        if self.text is not None:
            _check_size(f"the text of {self.path!r}", self.text, 0, float("inf"))
        for name in ("expected_snapshot", "expected_file"):
            if (value := getattr(self, name)) is not None:
                _check_size(name, value, 0, _IRI_BYTES)
        _check_size("idempotency_key", self.idempotency_key, 1, 128)
        _check_size("harness", self.harness, 1, 128)
        _check_size("account", self.account, 0, 256)

    @classmethod
    def after(
        cls,
        snapshot: Snapshot | None,
        owner: Owner,
        path: str,
        text: str | None,
        harness: str = "solid-memory",
        account: str = "",
    ) -> Self:
        """Make an intent to change one file of a snapshot.

        Args:
            snapshot: The current snapshot, as `read` returns it.
            owner: The owner of the files.
            path: The file's relative path.
            text: The file's new text, or None to delete the file.
            harness: The name of the program that makes the change.
            account: A label for the account that makes the change.

        Returns:
            An intent that expects this snapshot, with a new random idempotency key.

        Raises:
            InvalidInputError: If an argument is not valid for the field of the same name.
        """
        head = snapshot.files.get(path) if snapshot else None
        expected = (snapshot.revision if snapshot else None, head.revision if head else None)
        return cls(owner, path, text, *expected, str(uuid.uuid4()), harness, account)

    def receipt(self, committed_at: str) -> Receipt:
        """Work out the receipt for this intent, for example to verify a server's reply.

        Args:
            committed_at: The time of the commit.

        Returns:
            The only receipt that a commit of this intent at that time can have.
        """
        digest = sha256(encode(self))
        head = FileHead.of(REVISION + digest, self.text)
        return Receipt(self.owner, SNAPSHOT + digest, self.path, head, digest, committed_at)


class Revision(Struct, frozen=True):
    """One version of a file, with its text."""

    revision: str
    """The revision's IRI."""
    owner: Owner
    """The owner of the file."""
    path: str
    """The file's relative path."""
    parent: str | None
    """The IRI of the file's previous revision, or None if this is the first."""
    text: str | None
    """The file's text, or None if this revision deleted the file."""
    harness: str
    """The name of the program that made the change."""
    account: str
    """The label of the account that made the change."""
    committed_at: str
    """When the change was committed, in ISO 8601 and UTC."""


class Export(Struct, frozen=True):
    """An owner's current snapshot, with the latest revision of each of its files."""

    format: Literal["quipu.memory-files/v1"]
    coverage: Literal["this_repository_owner_records"]
    snapshot: Snapshot | None
    files: list[Revision]

    def texts(self, owner: Owner) -> dict[str, str]:
        """Return the texts by path, leaving out deleted files.

        Raises:
            DocumentError: If the files are not this owner's, or do not match the snapshot.
        """
        heads = self.snapshot.files if self.snapshot else {}
        if self.snapshot and self.snapshot.owner != owner:
            raise DocumentError("the snapshot is another owner's")
        if sorted(file.path for file in self.files) != sorted(heads):
            raise DocumentError("the export does not hold each file of its manifest exactly once")
        for file in self.files:
            check_path(file.path)
            _check_size(f"the text of {file.path!r}", file.text or "", 0, float("inf"))
            if file.owner != owner or heads[file.path] != FileHead.of(file.revision, file.text):
                raise DocumentError(
                    f"{file.path!r} has another owner, revision, size or hash than its manifest"
                )
        return {file.path: file.text for file in self.files if file.text is not None}


class Projection(Struct, frozen=True):
    """A project's files, with the IRI of the crew (the agent or person) that asked for them."""

    authenticated_owner: str
    export: Export

    def texts(self, owner: Owner) -> dict[str, str]:
        """Return the export's texts by path, after checking that they were given to this owner."""
        if self.authenticated_owner != owner.crew:
            raise DocumentError("the files were given for another identity than their owner's")
        return self.export.texts(owner)


class ReadReply(Struct, frozen=True):
    """The body of the reply to a `read` request."""

    coverage: Literal["this_repository_owner_records"]
    snapshot: Snapshot | None


class ReceiptReply(Struct, frozen=True):
    """The body of the reply to a `commit` or `receipt` request."""

    receipt: Receipt | None


class FileLimits(Struct, frozen=True, forbid_unknown_fields=True):
    """The limits on each project in a graph.

    Raises:
        LimitError: If a limit is not a whole number from 1 to its maximum.
    """

    files: int = 128
    """The most files that a project can have, counting deleted ones. The maximum is 10,000."""
    file_bytes: int = 256 * 1024
    """The largest size of one file. The maximum is 1 MiB."""
    total_bytes: int = 4 * 1024 * 1024
    """The largest total size of a project's current files. The maximum is 64 MiB."""

    def __post_init__(self) -> None:
        for name, most in CEILINGS.items():
            if type(value := getattr(self, name)) is not int or not 1 <= value <= most:
                raise LimitError(f"the limit on {name} must be from 1 to {most:,}")


CEILINGS = {"files": 10_000, "file_bytes": 1024 * 1024, "total_bytes": 64 * 1024 * 1024}
"""The highest value to which each field of `FileLimits` can be set."""
