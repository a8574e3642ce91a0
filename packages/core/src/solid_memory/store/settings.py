"""What a store remembers about itself: which user labels mean its owner."""

from collections.abc import Iterable

from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import Backend, Change
from solid_memory.backends.resource import make_resource
from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import LABEL
from solid_memory.model.jsontext import from_json, to_json

OWNERS = SETTINGS + "owners"


def read_owners(backend: Backend) -> tuple[str, ...]:
    """None at all if the resource is damaged, which shares less rather than more."""
    resource = backend.replica.get(OWNERS)
    try:
        labels = from_json(resource.body.decode("utf-8-sig")) if resource else []
        return tuple(LABEL.clean("owner", each) for each in labels) if type(labels) is list else ()
    except (InvalidInputError, UnicodeDecodeError):
        return ()


def write_owners(backend: Backend, labels: Iterable[str]) -> None:
    if isinstance(labels, str):
        raise InvalidInputError("the owner's labels must be a list of strings")
    body = to_json(list(dict.fromkeys(LABEL.clean("an owner's label", each) for each in labels)))
    resource = make_resource(backend.base, OWNERS, body.encode(), "application/json")
    backend.commit([Change(OWNERS, resource)])
