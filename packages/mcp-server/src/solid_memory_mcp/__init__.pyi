from .server import MemoryServer as MemoryServer
