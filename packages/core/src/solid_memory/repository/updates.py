"""The rules for which fields an update or a replacement may change."""

from solid_memory.backends.layout import ERASED, sidecar_name
from solid_memory.errors import (
    AccessError,
    DeniedError,
    DocumentError,
    InvalidInputError,
    StorageError,
)
from solid_memory.model.data import Memory, Values, has_lost_labels
from solid_memory.model.fields import DATA_FIELDS
from solid_memory.model.ids import is_labelled
from solid_memory.model.profile import FRAMEWORK
from solid_memory.model.times import now
from solid_memory.repository.edits import Edit, check_etag, not_found
from solid_memory.repository.repository import Repository

_NEVER_CLEARED = ("created", "invalidated_at", "user")


def checked_changes(memory: Memory, values: Values) -> Values:
    """Return the values that differ from a memory's own.

    Raises:
        InvalidInputError: If one of those fields may not be changed.
    """
    changes = {
        name: value
        for name, value in values.items()
        if value != getattr(memory, name) and (value is not None or name != "created")
    }
    if "invalidated_at" in changes and changes["invalidated_at"] is None:
        raise InvalidInputError(f"only unforget can clear the tombstone of {memory.id}")
    if "text" in changes and memory.framework == FRAMEWORK:
        raise InvalidInputError(
            f"{memory.id} comes from a file, which would overwrite the edit; change the file"
        )
    if "text" in changes and memory.rendered:
        raise InvalidInputError(
            f"the text of {memory.id} was rendered from a structured value of {memory.origin}, "
            "so it can't be edited as text; change it there, or forget it"
        )
    if changes.get("embedding_ref") and memory.origin:
        raise InvalidInputError(f"{memory.origin} supplies the vectors of {memory.id}")
    if "user" in changes:
        if memory.origin and not has_lost_labels(memory):
            raise InvalidInputError(
                f"{memory.origin} decides the user of {memory.id}; add a new memory, and forget it"
            )
        _check_user(memory.id, changes["user"])
    if changes and values.get("modified"):
        changes["modified"] = values["modified"]
    return changes


def try_replace(
    repository: Repository, name: str, values: Values, if_match: str | None, may_skip_read: bool
) -> Memory | None:
    """Replace a memory's fields and return it, or return None if another writer came first.

    With `may_skip_read`, a document that can't be read is overwritten blindly.
    """
    try:
        resource = repository.fetch(name)
        stored, blind = repository.stored(resource), False
        if stored is None and (resource or repository.fetch(ERASED + name)):
            raise not_found(name)
    except (AccessError, DocumentError, StorageError) as error:
        # A blind write drops a memory's user and origin, so a temporary fault does not justify one.
        lasting = isinstance(error, DeniedError | DocumentError)
        if not may_skip_read or (is_labelled(name) and not lasting):
            raise
        stored, blind = None, True
    check_etag(name, stored, if_match)
    changes = _replacement(name, stored.memory if stored else None, values)
    [memory] = repository.save([Edit(name, changes, stored, blind=blind)])
    if memory is None and blind:
        raise not_found(name)
    return memory


def _replacement(name: str, memory: Memory | None, values: Values) -> Values:
    """Return the changes that turn a memory, if there is one, into `values`."""
    modified = {"modified": now()}
    if memory is None:
        if "user" in values:
            _check_user(name, values["user"])
        return values | modified
    cleared = {key: field.empty for key, field in DATA_FIELDS.items() if key not in _NEVER_CLEARED}
    if sidecar_name(memory):
        del cleared["embedding_ref"]
    return checked_changes(memory, cleared | values) | modified


def _check_user(memory_id: str, user: str | None) -> None:
    # The id records whether a memory has a user. That keeps a user's memory from becoming the
    # owner's if other software drops its label.
    if user is None or not is_labelled(memory_id):
        raise InvalidInputError(
            f"a memory can't gain or lose a user; create a new one, and delete {memory_id}"
        )
