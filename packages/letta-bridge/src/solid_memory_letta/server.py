"""Calls to a Letta server, and the translation of its errors into ours.

Responses are read as plain JSON, because the client's models would validate every number of every
vector.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, cast

import httpx
import letta_client
from letta_client import Letta, omit

from solid_memory import InvalidInputError, NotFoundError, SolidMemoryError
from solid_memory_letta.mapping import Json

# No server is known to cap its page size below this.
_PAGE = 50
# Each passage comes with its vector, so a page is several megabytes.
_PASSAGES_PER_PAGE = 250
_LISTING_TRIES = 3
# A server that crashed goes on listing its runs as active.
_LONGEST_RUN = timedelta(hours=1)
_AGENT_PARTS = ["agent.tools", "agent.tags"]
_FATAL_STATUS_HINTS = {401: "; check the API key", 402: "", 403: "; check the API key", 429: ""}


class LettaError(SolidMemoryError):
    """The Letta server can't be reached, or refused a request."""


class RefusedError(LettaError):
    """Letta refused one request, but may accept others."""


class Server:
    """The requests that the bridge makes through a Letta client."""

    def __init__(self, client: Letta) -> None:
        if not isinstance(client, Letta):
            raise InvalidInputError(f"client must be a Letta, not {type(client).__name__}")
        self.client = client
        # Retrying a write could store it twice, or overwrite what an agent wrote meanwhile.
        # After a 500 the server drops the connection without notice, so connections are not reused.
        self.no_retry = client.with_options(max_retries=0, default_headers={"Connection": "close"})

    @contextmanager
    def request(self, doing: str, harmless: Container[int] = ()) -> Iterator[None]:
        """Translate the client's errors in a `with` block into `LettaError` or `RefusedError`.

        `doing` names the request for the message. Letta's own messages are left out, because they
        can quote the text that was sent. A `harmless` status ends the block without an error.
        """
        url = self.client.base_url.copy_with(userinfo=b"")
        try:
            yield
        except letta_client.APIStatusError as error:
            status = error.status_code
            if status in harmless:
                return
            if status < 400 or status in _FATAL_STATUS_HINTS:
                hint = _FATAL_STATUS_HINTS.get(status, "; a redirect is not followed")
                raise LettaError(f"Letta at {url} answered {status}{hint}") from None
            raise RefusedError(f"Letta answered {status} when asked to {doing}") from None
        except letta_client.APIError:
            raise LettaError(f"Letta at {url} can't be reached, or did not answer") from None
        except (ValueError, LookupError, TypeError):
            raise LettaError(f"{url} did not answer as a Letta server does") from None

    def agent(self, agent_id: str) -> Json:
        call = self.client.agents.with_raw_response.retrieve
        found = self._retrieve("read the agent", call, agent_id, include=_AGENT_PARTS)
        if found is None:
            raise NotFoundError(
                f"Letta has no agent {agent_id}; give its id, not its name, or restore it"
            )
        return found

    def blocks(self, agent_id: str) -> list[Json]:
        call = self.client.agents.blocks.with_raw_response.list
        return self._all("list blocks", call, agent_id)

    def block(self, block_id: str) -> Json | None:
        call = self.client.blocks.with_raw_response.retrieve
        return self._retrieve("read the block", call, block_id)

    def update_block(self, block_id: str, changes: Json) -> None:
        with self.request("update the block"):
            self.no_retry.blocks.with_raw_response.update(block_id, **changes)

    def block_agents(self, block_id: str) -> list[str]:
        """Return the ids of the agents that have a block."""
        call = self.client.blocks.agents.with_raw_response.list
        return [agent["id"] for agent in self._all("list the block's agents", call, block_id)]

    def active_runs(self, agent_ids: Sequence[str]) -> set[str]:
        """Return the ids of the agents' active runs, ignoring any that began over an hour ago."""
        call = self.client.runs.with_raw_response.list
        found = (self._all("list runs", call, agent_id=each, active=True) for each in agent_ids)
        since = datetime.now(UTC) - _LONGEST_RUN
        return {run["id"] for runs in found for run in runs if _started_at(run) > since}

    def conversations(self, agent_id: str) -> list[Json]:
        call = self.client.conversations.with_raw_response.list
        return self._all("list conversations", call, agent_id=agent_id, archive_status="all")

    def recompile(self, agent_id: str) -> None:
        """Recompile an agent's system prompt, and the separate one of each of its conversations."""
        call = self.client.agents.with_raw_response.recompile
        if not self._try_recompile(call, agent_id):
            return
        for conversation in self.conversations(agent_id):
            self._try_recompile(
                self.client.conversations.with_raw_response.recompile, conversation["id"]
            )

    def archives(self, agent_id: str) -> list[str]:
        with self.request("list archives"):
            call = self.client.archives.with_raw_response.list
            return [each["id"] for each in cast(Any, call(agent_id=agent_id, order="asc").json())]

    def archive_agents(self, archive_id: str) -> list[str]:
        def call(after: Any, limit: int) -> Any:
            # The client has no method for this route.
            query = {"limit": limit} | ({"after": after} if after else {})
            path = f"/v1/archives/{archive_id}/agents"
            return self.client.get(path, cast_to=httpx.Response, options={"params": query})

        return [agent["id"] for agent in self._all("list the archive's agents", call)]

    def new_archive(self, agent: Json) -> str:
        """Create an archive, attach it to an agent, and return its id."""
        archives = self.no_retry.agents.archives
        with self.request("create an archive"):
            made = self.no_retry.archives.create(
                name=f"{agent['name']}'s Archive",
                embedding_config=agent.get("embedding_config") or omit,
            )
            archives.attach(made.id, agent_id=agent["id"])
        # Letta takes a second archive without complaint, and the agent's search then fails.
        if self.archives(agent["id"]) != [made.id]:
            with self.request("remove a spare archive"):
                archives.detach(made.id, agent_id=agent["id"])
                self.no_retry.archives.delete(made.id)
            raise RefusedError("the agent had an archive that Letta did not list")
        return made.id

    def passages(self, agent_id: str) -> tuple[list[Json], bool]:
        """Return an agent's passages, and whether the listing is known to be complete."""
        for _ in range(_LISTING_TRIES):
            with self.request("list passages"):
                found, complete = self._listing(agent_id)
            if complete:
                break
        return found, complete

    def add_passages(self, archive_id: str, passages: Sequence[Json]) -> None:
        calls = self.no_retry.archives.passages.with_raw_response
        with self.request("store the passage"):
            if len(passages) == 1:
                # Only this route takes a passage for an archive that has no embedding model.
                calls.create(archive_id, **passages[0])
            else:
                calls.create_many(archive_id, passages=cast(Any, passages))

    def delete_passage(self, passage: Json) -> None:
        call = self.client.archives.passages.with_raw_response.delete
        with self.request("delete the passage", harmless=[404]):
            call(passage["id"], archive_id=passage["archive_id"])

    def _try_recompile(self, call: Callable[[str], Any], target: str) -> bool:
        # It may have been deleted, or have no prompt yet.
        with self.request("recompile a system prompt", harmless=[400, 404]):
            call(target)
            return True
        return False

    def _listing(self, agent_id: str) -> tuple[list[Json], bool]:
        """List an agent's passages once, and also return whether the listing is complete.

        The page after a passage that was just deleted is empty, exactly like the page after the
        last passage. So pages overlap by one passage, and a listing is complete when its final page
        holds only the last passage.
        """

        def page_after(cursor: list[str]) -> list[Json]:
            call = self.client.agents.passages.with_raw_response.list
            after = cursor[0] if cursor else omit
            page = call(agent_id, after=after, ascending=True, limit=_PASSAGES_PER_PAGE)
            return cast(list[Json], page.json())

        found: dict[str, Json] = {}
        last, overlaps = list[str](), False
        while _add(found, page := page_after(last if overlaps else last[-1:])):
            # Overlap only if a page holds several passages, or the listing would never advance.
            last, overlaps = [*islice(reversed(found), 2)][::-1], overlaps or len(page) > 1
        if not found:
            search = self.client.passages.with_raw_response.search
            return [], not search(agent_id=agent_id, limit=1).json()
        if not overlaps:
            page = page_after(last[:-1])
        return list(found.values()), [each["id"] for each in page] == last[-1:]

    def _retrieve(
        self, doing: str, call: Callable[..., Any], *ids: str, **query: Any
    ) -> Json | None:
        """Return the object that a call retrieves, or None if Letta does not have it."""
        # An id of the wrong form gives 422.
        with self.request(doing, harmless=[404, 422]):
            found = call(*ids, **query).json()
            return {**found, "id": found["id"]}
        return None

    def _all(self, doing: str, call: Callable[..., Any], *ids: str, **query: Any) -> list[Json]:
        """Return the items from all the pages of a listing."""
        found: dict[str, Json] = {}
        with self.request(doing):
            while True:
                page = call(*ids, after=next(reversed(found), omit), limit=_PAGE, **query).json()
                if not _add(found, page) or len(page) < _PAGE:
                    return list(found.values())


def _add(found: dict[str, Json], page: list[Json]) -> bool:
    """Add a page's items to `found`, and return whether any was new. A server may repeat items."""
    before = len(found)
    for item in page:
        item.pop("embedding", None)
        found.setdefault(item["id"], item)
    return len(found) > before


def _started_at(run: Json) -> datetime:
    moment = datetime.fromisoformat(run["created_at"])
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
