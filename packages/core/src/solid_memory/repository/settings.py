"""The settings that are kept in a store: which user labels mean its owner."""

from collections.abc import Iterable

from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import Change, Changed, Resources
from solid_memory.backends.resource import Resource, make_resource
from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import LABEL
from solid_memory.model.jsontext import from_json, to_json

OWNERS = SETTINGS + "owners"


class Settings:
    """The store's settings, kept up to date from the changes that the index sees."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self.owners = read_owners(resources.get(OWNERS))

    def observe(self, change: Changed) -> None:
        """Read the settings again if this change is to them."""
        if change.name == OWNERS:
            self.owners = read_owners(self._resources.get(OWNERS))


def read_owners(resource: Resource | None) -> tuple[str, ...]:
    """Return the owner's labels. A damaged resource gives none, so it never widens sharing."""
    try:
        labels = from_json(resource.body.decode("utf-8-sig")) if resource else []
        return tuple(LABEL.clean("owner", each) for each in labels) if type(labels) is list else ()
    except (InvalidInputError, UnicodeDecodeError):
        return ()


def owners_change(base: str, labels: Iterable[str]) -> Change:
    """Return the change that replaces the owner's labels."""
    if isinstance(labels, str):
        raise InvalidInputError("the owner's labels must be a list of strings")
    body = to_json(list(dict.fromkeys(LABEL.clean("an owner's label", each) for each in labels)))
    resource = make_resource(base, OWNERS, body.encode(), "application/json")
    return Change(OWNERS, resource)
