"""Where this machine keeps its mirrors of a pod: one for each identity."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import platformdirs

from solid_memory.backends.pod.mirror import drop_memory
from solid_memory.backends.replica import FORMAT_VERSION, Replica


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _folder(base: str) -> Path:
    return platformdirs.user_cache_path("solid-memory") / _hashed(f"{FORMAT_VERSION} {base}")


def mirror_path(base: str, identity: str) -> Path:
    return _folder(base) / f"{_hashed(identity)}.sqlite"


def erase_from_mirrors(base: str, names: Collection[str]) -> None:
    """The other identities' mirrors may not be opened again for a long time."""
    for path in _folder(base).glob("*.sqlite") if names else ():
        replica = Replica(path)
        try:
            with replica.transaction():
                for name in names:
                    drop_memory(replica, name)
        finally:
            replica.close()
