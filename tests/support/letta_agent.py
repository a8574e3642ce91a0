"""An agent on the real server, and a wire to that server on which faults can be staged."""

import threading
from contextlib import contextmanager

import httpx

from solid_memory_letta import LettaBridge
from tests.support.letta_server import MODELS

HUMAN = "Name: Alice\nLives in Oslo\nTakes green tea"
PERSONA = "I answer briefly."
_READS = ("/search",)


class Wire(httpx.HTTPTransport):
    def __init__(self):
        super().__init__()
        self.writes, self.requests = [], 0
        self.before = lambda request: None
        """May give a response, in place of the server's."""
        self.after = lambda request: None

    def handle_request(self, request):
        if (response := self.before(request)) is not None:
            return response
        self.requests += 1
        if request.method != "GET" and not request.url.path.endswith(_READS):
            self.writes.append(request.url.path)
        response = super().handle_request(request)
        response.read()
        self.after(request)
        return response


class Agent:
    def __init__(self, server, store, agent_id=None, user="alice", **fields):
        self.server, self.store, self.user = server, store, user
        self.client, self.wire = server.client(), Wire()
        blocks = [{"label": "human", "value": HUMAN}, {"label": "persona", "value": PERSONA}]
        fields = {"memory_blocks": blocks, "tools": ["archival_memory_search"], **MODELS, **fields}
        self.id = agent_id or self.client.agents.create(**fields).id

    def sync(self, store=None, dry_run=False, was=None, **options):
        """What was done, as sorted pairs of an action and a kind. Each sync starts from nothing."""
        options = {"agent_id": self.id, "user": self.user, **options}
        bridge = LettaBridge(self.server.client(self.wire), store or self.store, **options)
        self.report = bridge.sync(dry_run=dry_run, was=was)
        return sorted((event.action, event.kind) for event in self.report.events)

    def assert_idle(self):
        self.wire.writes.clear()
        before = self.store.repository.resources.head()
        assert self.sync() == []
        assert (self.wire.writes, self.store.repository.resources.head()) == ([], before)

    def erase_state(self, settings_too=False):
        kinds = [("sync",), ("agents",)] if settings_too else [("sync",)]
        self.store.delete_many([each.id for each in self.store.all() if each.collection in kinds])

    def block(self, label="human"):
        return {each.label: each for each in self.client.agents.blocks.list(self.id)}[label]

    def edit(self, label="human", **fields):
        self.client.blocks.update(self.block(label).id, **fields)

    def memory(self, label="human"):
        key = self.block(label).id
        [memory] = [each for each in self.store.search() if each.key == key]
        return memory

    def passages(self):
        listing = self.client.agents.passages.with_raw_response.list(self.id, limit=5000)
        return sorted(listing.json(), key=lambda each: each["text"])

    def texts(self):
        return [each["text"] for each in self.passages()]

    def note(self, text, **fields):
        return self.client.agents.passages.create(self.id, text=text, **fields)[0].id

    def delete(self, text):
        for passage in self.passages():
            if passage["text"] == text:
                self.client.agents.passages.delete(passage["id"], agent_id=self.id)

    def use(self, tool, **arguments):
        self.server.model.calls.append((tool, arguments))
        messages = self.client.agents.messages.create(self.id, input="Go on").messages
        [result] = [each for each in messages if each.message_type == "tool_return_message"]
        assert result.status == "success", result.tool_return
        return result.tool_return

    def prompt(self, conversation=None):
        """The system prompt, as the model is given it."""
        if conversation:
            list(self.client.conversations.messages.create(conversation, input="Hello"))
        else:
            self.client.agents.messages.create(self.id, input="Hello")
        return self.server.model.prompt

    @contextmanager
    def slowly(self, tool, **arguments):
        """The model is still thinking, until the block ends or the event that it gets is set."""
        began, done = threading.Event(), threading.Event()
        self.server.model.thinking = lambda: (began.set(), done.wait(60))
        thread = threading.Thread(target=self.use, args=[tool], kwargs=arguments)
        thread.start()
        try:
            assert began.wait(60)
            yield done
        finally:
            done.set()
            thread.join()
