"""A LangGraph store on memory that its user owns."""

from typing import TYPE_CHECKING

from solid_memory import lazy_exports

if TYPE_CHECKING:
    from solid_memory_langchain.store import SolidStore
else:
    __getattr__ = lazy_exports(__name__, {"store": ["SolidStore"]})

__all__ = ["SolidStore"]
