"""The stored lists of the graphs that hold file memory, and of the owners in each graph."""

from msgspec import Struct

from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.files.chain import Chain
from solid_memory.files.records import RdfRecord, read_one, write_records
from solid_memory.files.wire import FileLimits, Owner, sha256
from solid_memory.model.profile import FILES
from solid_memory.repository.repository import Repository

_GRAPHS = FILES + "graph-"
_CHAINS = FILES + "chain-"


class Graph(Struct, frozen=True):
    """A registered graph and its limits."""

    graph: str
    limits: FileLimits


class ChainListing(Struct, frozen=True):
    """The record that an owner has a chain in a graph."""

    graph: str
    owner: Owner


def find_graph(repository: Repository, graph: str) -> Graph | None:
    """Return a graph's registration, or None if it is not registered."""
    resource = repository.fetch(_GRAPHS + sha256(graph)[:32])
    return read_one(resource, "graph", Graph) if resource else None


def save_graph(repository: Repository, graph: Graph, *, replace: bool) -> None:
    """Register a graph. An existing registration is kept unless `replace` is true."""
    digest = sha256(graph.graph)[:32]
    resource = write_records(_GRAPHS + digest, None, [RdfRecord("graph", digest, graph)])
    repository.commit([Change(resource.name, resource, None if replace else ABSENT)])


def register_chain(chain: Chain) -> None:
    """Record that a chain exists, so that `chains` finds it."""
    record = RdfRecord("chain", chain.id, ChainListing(chain.graph, chain.owner))
    resource = write_records(_CHAINS + chain.id, chain.owner, [record])
    chain.repository.commit([Change(resource.name, resource)])


def graphs(repository: Repository) -> list[Graph]:
    """Return all the registered graphs."""
    found = map(repository.resources.get, repository.resources.names(_GRAPHS))
    return [read_one(resource, "graph", Graph) for resource in found if resource]


def chains(repository: Repository) -> list[ChainListing]:
    """Return the graph and the owner of every chain in the store."""
    found = map(repository.resources.get, repository.resources.names(_CHAINS))
    return [read_one(resource, "chain", ChainListing) for resource in found if resource]
