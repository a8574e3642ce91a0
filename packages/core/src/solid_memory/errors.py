"""Every error that solid-memory raises. No message holds a secret or a memory's text.

SolidMemoryError
├── InvalidInputError
│   ├── LimitError
│   ├── ScopeError
│   └── DocumentError
├── NotFoundError
├── ConflictError
├── AccessError
│   ├── DeniedError
│   └── PolicyError
├── StorageError
│   ├── RedirectError
│   └── IndeterminateError
├── UnclaimedError (defined beside the receipt that it carries)
└── PluginError
"""


class SolidMemoryError(Exception):
    """The base class of every error that solid-memory raises."""


class InvalidInputError(SolidMemoryError, ValueError):
    """A value can't be used as given."""


class LimitError(InvalidInputError):
    """The input exceeds a documented limit."""


class ScopeError(InvalidInputError):
    """An id or URL names something other than a memory of this store. No request was sent."""


class DocumentError(InvalidInputError):
    """A stored or supplied document can't be read."""


class NotFoundError(SolidMemoryError, LookupError):
    """There is no such memory."""


class ConflictError(SolidMemoryError):
    """The memory changed since it was read. Nothing was written."""


class AccessError(SolidMemoryError):
    """The pod refused the request, or is not safe to write to."""


class DeniedError(AccessError):
    """Access was denied. Unlike with an expired login, trying again will not help."""


class PolicyError(AccessError):
    """A write policy refused the write."""


class StorageError(SolidMemoryError):
    """The folder or pod is unreachable or not working."""


class RedirectError(StorageError):
    """The pod answered with a redirect, which is never followed."""


class IndeterminateError(StorageError):
    """A write was sent, and may or may not have been stored."""


class PluginError(SolidMemoryError):
    """A plugin that is needed is missing or broken."""
