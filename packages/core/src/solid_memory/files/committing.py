"""Checking an intent, and building the chain entry that commits it."""

import os
from datetime import timedelta

from solid_memory.errors import ConflictError, InvalidInputError, LimitError
from solid_memory.files.chain import Head
from solid_memory.files.records import ChainEntry, Manifest, StoredRevision
from solid_memory.files.wire import SNAPSHOT, FileLimits, Intent, Owner
from solid_memory.model.times import EPOCH, now, parse_time

_LIMIT_HINT = "; `solid-memory files limits` raises it"


def check_fresh(head: Head | None, intent: Intent) -> None:
    """Raise if the intent expects an outdated snapshot or revision, or deletes an unknown file."""
    numbered = head.files.get(intent.path) if head else None
    found = (head.manifest.revision if head else None, numbered[1].revision if numbered else None)
    if found != (intent.expected_snapshot, intent.expected_file):
        raise ConflictError(f"the files have changed since the intent for {intent.path!r} was made")
    if intent.text is None and numbered is None:
        raise InvalidInputError(f"there is no file {intent.path!r} to delete")


def check_limits(head: Head | None, intent: Intent, limits: FileLimits) -> None:
    """Raise `LimitError` if the intent would exceed a limit. A file may always shrink."""
    files, path = head.files if head else {}, intent.path
    size = len((intent.text or "").encode())
    if path not in files and len(files) >= limits.files:
        raise LimitError(
            f"{path!r} would pass the limit of {limits.files:,} files, which counts deleted ones"
            + _LIMIT_HINT
        )
    if (growth := size - (files[path][1].bytes if path in files else 0)) <= 0:
        return
    if size > limits.file_bytes:
        raise LimitError(f"{path!r} is over the limit of {limits.file_bytes:,} bytes{_LIMIT_HINT}")
    if growth + sum(each.bytes for _, each in files.values()) > limits.total_bytes:
        raise LimitError(
            f"{path!r} would pass the limit of {limits.total_bytes:,} bytes in all{_LIMIT_HINT}"
        )


def head_after_commit(head: Head | None, intent: Intent) -> Head:
    """Return the head that results from committing an intent."""
    receipt = intent.receipt(_time_after(head))
    number, floor = (head.manifest.number + 1, head.manifest.floor) if head else (1, 0)
    numbered, files = (number, receipt.file), head.files if head else {}
    checkpoint, stored = (
        head.files_after(intent.path, numbered) if head else (1, {intent.path: numbered})
    )
    manifest = Manifest(
        *(intent.owner, receipt.snapshot, intent.expected_snapshot, receipt.committed_at),
        *(number, floor, checkpoint, stored),
    )
    file = StoredRevision(
        *(receipt.file.revision, intent.owner, intent.path, intent.expected_file, intent.text),
        *(intent.harness, intent.account, receipt.committed_at, intent.idempotency_key),
        previous=files[intent.path][0] if intent.path in files else 0,
    )
    return Head(ChainEntry(manifest, file, receipt), files | {intent.path: numbered})


def head_after_erasure(owner: Owner, number: int, head: Head | None) -> Head:
    """Return an empty head with a random revision, which no existing intent can expect."""
    revision = SNAPSHOT + os.urandom(32).hex()
    manifest = Manifest(owner, revision, None, _time_after(head), number, number, number, {})
    return Head(ChainEntry(manifest), {})


def _time_after(head: Head | None) -> str:
    """Return the time for the next commit. It is later than the last, even if the clock is not."""
    last = (parse_time(head.manifest.committed_at) if head else None) or EPOCH
    moment = max(now(), last + timedelta(microseconds=1))
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
