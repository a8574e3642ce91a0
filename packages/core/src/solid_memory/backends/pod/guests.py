"""Giving other people access to a store on a pod."""

from solid_memory.errors import DeniedError, InvalidInputError
from solid_memory.solid.access.rules import AccessRules
from solid_memory.solid.http import Container


def rules_of(container: Container) -> AccessRules:
    """Return a container's access rules, which only its owner may read."""
    try:
        return AccessRules(container, container.url)
    except DeniedError as error:
        raise DeniedError(f"only the owner of {container.url} can do this ({error})") from error


def grant(container: Container, webid: str, *, read: bool, write: bool) -> None:
    """Replace the access of someone who does not control the container."""
    rules = rules_of(container)
    if "Control" in rules.grants().get(webid, ()):
        raise InvalidInputError(f"{webid} controls this store, and that is not changed from here")
    modes = (["Read"] if read else []) + (["Write", "Append"] if write else [])
    rules.grant(webid, frozenset(modes))


def describe(modes: set[str]) -> str:
    """Return a set of access modes in words, such as "read, write"."""
    words = {"Read": "read", "Write": "write", "Control": "control"}
    return ", ".join(word for mode, word in words.items() if mode in modes) or "add"
