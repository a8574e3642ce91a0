"""From an intent to the next place in its owner's chain, or to the reason that it has none."""

import os
from datetime import timedelta

from solid_memory.errors import ConflictError, InvalidInputError, LimitError
from solid_memory.files.chain import Head
from solid_memory.files.records import Entry, Manifest, StoredRevision
from solid_memory.files.wire import SNAPSHOT, FileLimits, Intent, Owner
from solid_memory.model.times import EPOCH, now, parse_time

_TO_RAISE = "; `solid-memory files limits` raises it"


def check_fresh(head: Head | None, intent: Intent) -> None:
    placed = head.files.get(intent.path) if head else None
    found = (head.manifest.revision if head else None, placed[1].revision if placed else None)
    if found != (intent.expected_snapshot, intent.expected_file):
        raise ConflictError(f"the files have changed since the intent for {intent.path!r} was made")
    if intent.text is None and placed is None:
        raise InvalidInputError(f"there is no file {intent.path!r} to delete")


def check_limits(head: Head | None, intent: Intent, limits: FileLimits) -> None:
    """What is past a limit may always shrink."""
    files, path = head.files if head else {}, intent.path
    size = len((intent.text or "").encode())
    if path not in files and len(files) >= limits.files:
        raise LimitError(
            f"{path!r} would pass the limit of {limits.files:,} files, which counts deleted ones"
            + _TO_RAISE
        )
    if (growth := size - (files[path][1].bytes if path in files else 0)) <= 0:
        return
    if size > limits.file_bytes:
        raise LimitError(f"{path!r} is over the limit of {limits.file_bytes:,} bytes{_TO_RAISE}")
    if growth + sum(each.bytes for _, each in files.values()) > limits.total_bytes:
        raise LimitError(
            f"{path!r} would pass the limit of {limits.total_bytes:,} bytes in all{_TO_RAISE}"
        )


def committed(head: Head | None, intent: Intent) -> Head:
    receipt = intent.receipt(_time_after(head))
    number, floor = (head.manifest.number + 1, head.manifest.floor) if head else (1, 0)
    placed, files = (number, receipt.file), head.files if head else {}
    checkpoint, stored = (
        head.files_after(intent.path, placed) if head else (1, {intent.path: placed})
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
    return Head(Entry(manifest, file, receipt), files | {intent.path: placed})


def erased(owner: Owner, number: int, head: Head | None) -> Head:
    """An empty snapshot that no intent made so far can expect."""
    revision = SNAPSHOT + os.urandom(32).hex()
    manifest = Manifest(owner, revision, None, _time_after(head), number, number, number, {})
    return Head(Entry(manifest), {})


def _time_after(head: Head | None) -> str:
    """Never before its parent's, whatever this machine's clock says."""
    last = (parse_time(head.manifest.committed_at) if head else None) or EPOCH
    moment = max(now(), last + timedelta(microseconds=1))
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
