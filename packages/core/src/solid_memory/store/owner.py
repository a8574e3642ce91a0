"""The label by which an adapter acts for a store's owner, who need have no other."""


class _Owner(str):
    __slots__ = ()

    def __reduce__(self) -> str:
        """Copying or pickling a configuration keeps this very object."""
        return "OWNER"


OWNER: str = _Owner("(owner)")
"""Only this very object names the owner. An equal string, which anyone can type, names no one."""


def stored_user(label: str | None) -> str | None:
    """The user for whom to write again what a store holds under this label."""
    return OWNER if label == OWNER else label
