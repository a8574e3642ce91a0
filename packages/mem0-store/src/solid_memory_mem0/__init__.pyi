from .async_memory import AsyncSolidMemory as AsyncSolidMemory
from .graph import SolidGraphStore as SolidGraphStore
from .memory import SolidMemory as SolidMemory
from .migration import migrate as migrate
from .registration import register as register
from .vector_store import SolidVectorStore as SolidVectorStore
