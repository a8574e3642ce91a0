"""Writing small files that only their user may read."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from solid_memory.errors import StorageError


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically and durably, with permissions for its user alone."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with open(handle, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(handle)
            # On Windows, a reader blocks the rename.
            for _ in range(100 if os.name == "nt" else 0):
                with suppress(PermissionError):
                    return os.replace(draft, path)
                time.sleep(0.01)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"can't write {path}: {error.strerror}") from error
