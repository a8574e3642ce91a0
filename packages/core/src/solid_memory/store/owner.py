"""The label of the store's owner."""

from solid_memory.model.users import OWNER

__all__ = ["OWNER"]
