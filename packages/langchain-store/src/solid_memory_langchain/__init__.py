"""LangGraph and LangChain stores on memory that its user owns."""

from typing import TYPE_CHECKING

from solid_memory import lazy_exports

if TYPE_CHECKING:
    from solid_memory_langchain.migration import migrate
    from solid_memory_langchain.namespaces import from_label, to_label
    from solid_memory_langchain.store import AsyncSolidStore, SolidStore
    from solid_memory_langchain.tools import memory_tools
    from solid_memory_langchain.vector_store import SolidVectorStore
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "migration": ["migrate"],
            "namespaces": ["from_label", "to_label"],
            "store": ["AsyncSolidStore", "SolidStore"],
            "tools": ["memory_tools"],
            "vector_store": ["SolidVectorStore"],
        },
    )

__all__ = [
    "AsyncSolidStore",
    "SolidStore",
    "SolidVectorStore",
    "from_label",
    "memory_tools",
    "migrate",
    "to_label",
]
