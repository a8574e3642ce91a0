"""Creating a `Repository`, with the functions that must run after every edit."""

from solid_memory.backends.protocol import Backend
from solid_memory.repository.derived import follow_sources
from solid_memory.repository.lifetimes import note_expires_last
from solid_memory.repository.policies import WritePolicies
from solid_memory.repository.repository import Actor, Repository


def open_repository(backend: Backend, policies: WritePolicies, agent: str | None) -> Repository:
    """Return the owner's repository on a backend. The backend is closed if that fails."""
    try:
        after_edit = (note_expires_last, follow_sources)
        return Repository(backend, policies, Actor(agent=agent), after_edit)
    except BaseException:
        backend.close()
        raise
