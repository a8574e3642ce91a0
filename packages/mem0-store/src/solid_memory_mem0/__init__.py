"""A mem0 vector store on memory that its user owns."""

from typing import TYPE_CHECKING

from solid_memory import lazy_exports

if TYPE_CHECKING:
    from solid_memory_mem0.registration import register
    from solid_memory_mem0.vector_store import SolidVectorStore
else:
    __getattr__ = lazy_exports(
        __name__, {"registration": ["register"], "vector_store": ["SolidVectorStore"]}
    )

__all__ = ["SolidVectorStore", "register"]
