"""The graphs that hold file memory, and the owners that have files in each."""

from msgspec import Struct

from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.files.chain import Chain
from solid_memory.files.records import Record, read_one, write_records
from solid_memory.files.wire import FileLimits, Owner, sha256
from solid_memory.model.profile import FILES
from solid_memory.repository.repository import Repository

_GRAPHS = FILES + "graph-"
_CHAINS = FILES + "chain-"


class Graph(Struct, frozen=True):
    graph: str
    limits: FileLimits


class Listed(Struct, frozen=True):
    graph: str
    owner: Owner


def find_graph(repository: Repository, graph: str) -> Graph | None:
    resource = repository.fetch(_GRAPHS + sha256(graph)[:32])
    return read_one(resource, "graph", Graph) if resource else None


def save_graph(repository: Repository, graph: Graph, *, replace: bool) -> None:
    digest = sha256(graph.graph)[:32]
    resource = write_records(_GRAPHS + digest, None, [Record("graph", digest, graph)])
    repository.commit([Change(resource.name, resource, None if replace else ABSENT)])


def list_chain(chain: Chain) -> None:
    record = Record("chain", chain.id, Listed(chain.graph, chain.owner))
    resource = write_records(_CHAINS + chain.id, chain.owner, [record])
    chain.repository.commit([Change(resource.name, resource)])


def graphs(repository: Repository) -> list[Graph]:
    found = map(repository.resources.get, repository.resources.names(_GRAPHS))
    return [read_one(resource, "graph", Graph) for resource in found if resource]


def chains(repository: Repository) -> list[Listed]:
    found = map(repository.resources.get, repository.resources.names(_CHAINS))
    return [read_one(resource, "chain", Listed) for resource in found if resource]
