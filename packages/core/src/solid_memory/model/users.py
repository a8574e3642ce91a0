"""User labels: the strings that say whom a memory is about.

Most labels are an app's own user ids. Two kinds are reserved: the store's owner, and a user within
a tenant. An app's users choose their own ids, so a plain string that looks like a reserved label
names no one. A reserved label only counts if this module made it.
"""

import re
from urllib.parse import unquote

from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import LABEL


class _Owner(str):
    """The type of `OWNER`, which tells it apart from an equal plain string."""

    __slots__ = ()

    def __reduce__(self) -> str:
        """Keep this very object when a configuration is copied or pickled."""
        return "OWNER"


class _TenantUser(str):
    """The type of a label from `in_tenant`, which tells it apart from an equal plain string."""

    __slots__ = ()


OWNER: str = _Owner("(owner)")
"""Pass `user=OWNER` to act as the store's owner. This works before any owner label is set."""

Person = tuple[str | None, ...]
"""All the labels of one person's memories. The owner's include None, for those with no user."""

_IN_A_TENANT = re.compile(r"(.*) \(tenant ([^()]+)\)", re.DOTALL)
_ESCAPES = str.maketrans({"%": "%25", "(": "%28", ")": "%29"})


def in_tenant(user: str, tenant: str | None) -> str:
    """Return the label of a user within a tenant, such as `alice (tenant acme)`.

    Args:
        user: The id by which the tenant's apps know the user.
        tenant: The tenant's name. With None, the user's id is returned as it is.

    Returns:
        The label, which you can pass as `user` to a store or an adapter.

    Raises:
        InvalidInputError: If the tenant is blank or too long, or `user` does not name exactly one
            user.
    """
    if tenant is None:
        return user
    if user is OWNER or isinstance(user, _TenantUser) or literal_user(user) is None:
        raise InvalidInputError("a tenant needs the id of one of its users; give the user too")
    return _TenantUser(tenant_name(user, tenant))


def tenant_name(name: str, tenant: str | None) -> str:
    """Return the name of a user or an app with its tenant appended, if it has one."""
    if tenant is None:
        return name
    return f"{name} (tenant {LABEL.clean('tenant', tenant).translate(_ESCAPES)})"


def split_tenant(name: str) -> tuple[str, str | None]:
    """Split a label into its user id and its tenant. This reverses `in_tenant`.

    Args:
        name: The label, such as `alice (tenant acme)`.

    Returns:
        The user id and the tenant. The tenant is None if the label has none.
    """
    found = _IN_A_TENANT.fullmatch(name) if name.endswith(")") else None
    return (found[1], unquote(found[2])) if found else (name, None)


def literal_user(user: object) -> str | None:
    """Return the one user that a value names.

    Args:
        user: Any value that an app gave as a user id.

    Returns:
        The value itself, or None for a wildcard, a blank, a value that is not a string, or a plain
        string that imitates a reserved label.
    """
    if isinstance(user, _Owner | _TenantUser):
        return user
    if not isinstance(user, str) or user.strip() in ("", "*", OWNER):
        return None
    return user if split_tenant(user)[1] is None else None


def stored_user(label: str | None) -> str | None:
    """Return the `user` to pass to an adapter for a label that was read from a store.

    Use it only on labels that you trust, because it turns a string that looks like a reserved label
    into the real one.

    Args:
        label: A stored memory's `user`.

    Returns:
        `OWNER` for the owner's reserved label, the result of `in_tenant` for a label with a tenant,
        and otherwise the label as it is.
    """
    if label == OWNER:
        return OWNER
    return _TenantUser(label) if label and split_tenant(label)[1] is not None else label


def label_of(user: object, tenant: str | None) -> str | None:
    """Return the label under which an app in a tenant, or in none, stores a user's memories."""
    label = literal_user(user)
    if tenant is None or label is None:
        return label
    if isinstance(label, _Owner | _TenantUser):
        return label if split_tenant(label)[1] == tenant else None
    return in_tenant(label, tenant)


def person(user: str | None, owners: tuple[str, ...]) -> Person:
    """Return all the labels of the person whom `user` names, or () if it names no one."""
    if literal_user(user) is None:
        return ()
    return (None, OWNER, *owners) if user is OWNER or user in owners else (user,)


def about_whom(user: str | None, origin: str | None, owners: tuple[str, ...]) -> Person:
    """Return all the labels of the person whom a stored memory is about."""
    return person(OWNER if user is None and origin is None else stored_user(user), owners)
