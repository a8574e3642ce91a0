"""Clients of a file memory server. They verify every reply as far as they can."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import httpx
import platformdirs

from solid_memory.errors import (
    AccessError,
    ConflictError,
    DeniedError,
    DocumentError,
    IndeterminateError,
    InvalidInputError,
    LimitError,
    PolicyError,
    SolidMemoryError,
    StorageError,
)
from solid_memory.files.projects import owner_of
from solid_memory.files.wire import (
    ANCESTOR_HEADER,
    Export,
    Intent,
    Owner,
    Projection,
    ReadReply,
    Receipt,
    ReceiptReply,
    Snapshot,
    decode,
    encode,
    sha256,
)
from solid_memory.model.limits import LISTING_BYTES
from solid_memory.private import write_private
from solid_memory.solid.http import Http, Reply
from solid_memory.solid.scope import container_url, is_loopback

T = TypeVar("T")
_ERROR_FOR_STATUS: dict[int, type[SolidMemoryError]] = {
    400: InvalidInputError,
    401: AccessError,
    403: DeniedError,
    404: StorageError,
    409: ConflictError,
    413: LimitError,
    422: PolicyError,
}


class Connection:
    """A client with the protocol's five operations, and no outbox.

    The caller of `commit` must keep the intent until it has a receipt, in order to repeat it.
    """

    def __init__(
        self, url: str, token: str | None = None, *, client: httpx.Client | None = None
    ) -> None:
        self.url = container_url(url)
        if not (self.url.startswith("https:") or is_loopback(self.url)):
            raise InvalidInputError(f"{self.url} is not on this machine, and so must be https")
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            if not (token.isascii() and token.isprintable() and token.split() == [token]):
                raise InvalidInputError("the token must be one word of plain characters")
            self._headers["Authorization"] = "Bearer " + token
        self._http = Http(self.url, None, client)

    def read(self, owner: str | Owner) -> Snapshot | None:
        """List a project's files, without their texts.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            The current snapshot, or None if nothing has been committed.
        """
        snapshot = self._request("read", owner_of(owner), ReadReply).snapshot
        if snapshot and snapshot.owner != owner_of(owner):
            raise DocumentError("the snapshot is another owner's")
        return snapshot

    def export(self, owner: str | Owner) -> Export:
        """Read a project's files, and verify their texts against the snapshot.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            The current `snapshot`, and in `files` the latest revision of each file. Call
                `texts(owner)` on the result to get the texts by path.
        """
        export = self._request("export", owner_of(owner), Export)
        export.texts(owner_of(owner))
        return export

    def projection(self, owner: str | Owner) -> Projection:
        """Read and verify a project's files, using a token that belongs to their own crew.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            The project's `export`, with the token's crew as `authenticated_owner`.
        """
        projection = self._request("projection", owner_of(owner), Projection)
        projection.texts(owner_of(owner))
        return projection

    def has_had(self, owner: str | Owner, revision: str, committed_at: str) -> bool:
        """Ask the server whether a snapshot is in a project's history.

        Args:
            owner: The project's name or `Owner`.
            revision: The snapshot's `revision`.
            committed_at: The snapshot's `committed_at`.

        Returns:
            False only if the server says that it is not. Only solid-memory's own server can tell,
                so with any other the result is True.
        """
        reply = self._post("read", owner_of(owner), {ANCESTOR_HEADER: f"{revision} {committed_at}"})
        return bool(reply.headers.get(ANCESTOR_HEADER) != "false")

    def receipt(self, intent: Intent) -> Receipt | None:
        """Find out whether an intent has been committed, without writing anything.

        Args:
            intent: The intent, exactly as it was passed to `commit`.

        Returns:
            The verified receipt of its commit, or None if it was not committed.

        Raises:
            InvalidInputError: If a different intent has used the same idempotency key.
        """
        receipt = self._request("receipt", intent, ReceiptReply).receipt
        if receipt and receipt != intent.receipt(receipt.committed_at):
            raise DocumentError("the server gave a receipt for something else")
        return receipt

    def commit(self, intent: Intent) -> Receipt:
        """Commit an intent. After an `IndeterminateError`, repeat this with the same intent."""
        with suppress(DocumentError):
            receipt = self._request("commit", intent, ReceiptReply).receipt
            if receipt and receipt == intent.receipt(receipt.committed_at):
                return receipt
        raise IndeterminateError(
            "the server gave no valid receipt: the commit may be stored or not"
        )

    def close(self) -> None:
        """Close the connection. An `httpx.Client` that you passed in stays open."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _request(self, operation: str, body: Owner | Intent, kind: type[T]) -> T:
        reply = self._post(operation, body, {})
        try:
            return decode(kind, reply.body)
        except InvalidInputError as error:
            raise DocumentError(f"the reply of {self.url} is {error}") from None

    def _post(self, operation: str, body: Owner | Intent, headers: dict[str, str]) -> Reply:
        url, writes = f"{self.url}memory/{operation}", operation == "commit"
        try:
            reply = self._http.send(
                *("POST", url, self._headers | headers, encode(body).encode()),
                limit=LISTING_BYTES,
                answers=(*_ERROR_FOR_STATUS, *(() if writes else (500,))),
                only_reads=not writes,
            )
        except LimitError as error:
            raise DocumentError(str(error)) from None
        if reply.status < 300:
            return reply
        cause = f"{url} answered {reply.status}"
        with suppress(InvalidInputError, KeyError):
            cause += ": " + decode(dict[str, str], reply.body)["error"][:500]
        # The server checks for a repeated intent before it reports a conflict, so a 409 proves that
        # no earlier try was stored.
        if reply.repeated and reply.status != 409:
            raise IndeterminateError(f"{cause}; an earlier try may or may not have been stored")
        raise _ERROR_FOR_STATUS.get(reply.status, DocumentError)(cause)


class FileClient(Connection):
    """A client of a file memory server that can recover from a crash or a lost reply.

    It saves each intent in an outbox before sending it, and keeps it until the receipt is verified.
    Use the client as a context manager, or call `close`.

    Any request can raise `AccessError` if the server refuses the token, `StorageError` if the
    server can't be reached, and `DocumentError` if its reply fails verification.

    Args:
        url: The server's URL. It must be https, unless the server is on this machine.
        token: The bearer token. Without one, only anonymous reads are possible.
        outbox: The folder for saved intents. The default is in the user's data folder.
        client: The `httpx.Client` to send requests with. By default a new one is made.

    Raises:
        InvalidInputError: If the URL or the token is not valid.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        outbox: str | os.PathLike[str] | None = None,
        client: httpx.Client | None = None,
    ) -> None:
        super().__init__(url, token, client=client)
        default = platformdirs.user_data_path("solid-memory-outbox") / sha256(self.url)[:32]
        self.outbox = default if outbox is None else Path(outbox).expanduser()

    def commit(self, intent: Intent) -> Receipt:
        """Change or delete one file. It is safe to repeat this with the same intent.

        The intent leaves the outbox once its receipt is verified, or if the server refuses the
        first attempt.

        Args:
            intent: The change, which is usually made with `Intent.after`.

        Returns:
            The commit's verified receipt.

        Raises:
            IndeterminateError: If the commit may or may not have been stored. Commit the same
                intent again, and never make a new one for the same change.
            ConflictError: If the project's files have changed since the intent was made.
            InvalidInputError: If the intent deletes an unknown path, or reuses another intent's
                idempotency key.
            LimitError: If the commit would exceed one of the limits.
            PolicyError: If a write policy or the store's shapes refuse the commit.
        """
        path = self._path(intent)
        if is_first_try := not path.exists():
            write_private(path, encode(intent))
        try:
            receipt = super().commit(intent)
        except (AccessError, ConflictError, InvalidInputError):
            if is_first_try:  # The caller still has the intent, and learns that it was refused.
                self.discard(intent)
            raise
        self.discard(intent)
        return receipt

    def pending(self) -> list[Intent]:
        """Return the intents in the outbox, oldest first. Pass each to `commit` or `discard`.

        Raises:
            InvalidInputError: If a file in the outbox is damaged.
        """
        found = []
        for path in self.outbox.glob("*.json"):
            with suppress(FileNotFoundError):
                found.append((path.stat().st_mtime_ns, decode(Intent, path.read_bytes())))
        return [intent for _, intent in sorted(found, key=lambda each: each[0])]

    def discard(self, intent: Intent) -> None:
        """Remove an intent from the outbox, if it is there.

        Args:
            intent: The intent to remove. If the server has stored it, the commit is not undone.
        """
        self._path(intent).unlink(missing_ok=True)

    def _path(self, intent: Intent) -> Path:
        return self.outbox / f"{sha256(encode(intent))}.json"
