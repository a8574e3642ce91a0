"""Memory ids: dashed UUIDs, of version 8 when the memory has a user or an origin.

Other Solid apps drop triples that they don't know. The version lets us tell a memory that has
lost its labels from one that never had any, which would be the owner's.
"""

import hashlib
import os
import re
import uuid

import msgspec

from solid_memory.model.jsontext import to_json

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
UUID_LENGTH = 36
_encode = msgspec.json.Encoder().encode


def is_uuid(name: str) -> bool:
    """Return whether a name is a UUID, in lower case and with dashes."""
    return _UUID.fullmatch(name) is not None


def is_labelled(name: str) -> bool:
    """Return whether an id is that of a memory that was created with a user or an origin."""
    return name[14:15] == "8" and is_uuid(name)


def _version_8(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-8{digits[12:15]}-a{digits[15:18]}-{digits[18:30]}"


def new_id(*, labelled: bool) -> str:
    """Return a random id. Pass `labelled` for a memory that has a user or an origin."""
    return _version_8(os.urandom(15).hex()) if labelled else str(uuid.uuid4())


def key_stem(*parts: str) -> str:
    """Return the prefix that all the ids for one of an app's keys share.

    Each new record under the key gets the next generation number after this prefix, so one range
    scan finds the newest.
    """
    try:
        text = _encode(parts)
    except (TypeError, UnicodeEncodeError):
        # `to_json` accepts a subclass of str, and explains any real error.
        text = to_json(parts).encode()
    return _version_8(hashlib.sha256(text).hexdigest()[:22])


def keyed_id(stem: str, generation: int) -> str:
    """Return the id of one generation of a key, given the key's stem."""
    return f"{stem}{generation:08x}"


def generation_of(name: str) -> int:
    """Return the generation number in an id from `keyed_id`."""
    return int(name[-8:], 16)
