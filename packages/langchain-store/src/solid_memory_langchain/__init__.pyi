from .migration import migrate as migrate
from .namespaces import from_label as from_label, to_label as to_label
from .store import AsyncSolidStore as AsyncSolidStore, SolidStore as SolidStore
from .tools import memory_tools as memory_tools
from .vector_store import SolidVectorStore as SolidVectorStore
