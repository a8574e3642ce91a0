"""Our own backends, and one built only on public names, under the suite that third parties use."""

from pathlib import Path

import httpx
import pytest

from solid_memory import FileMemory, hookimpl
from solid_memory.testing import BackendSuite
from solid_memory_langchain import SolidStore
from tests.suites.bucket import BucketBackend, InBucket
from tests.suites.shared_table import Table, TableBackend
from tests.support.files import OWNER, put


class TestFolder(BackendSuite):
    @pytest.fixture
    def location(self, tmp_path):
        return str(tmp_path / "store")

    @pytest.fixture
    def folders(self, location):
        return [Path(location)]


class TestPod(BackendSuite):
    @pytest.fixture
    def location(self, server):
        self.server = server
        return server.container()

    @pytest.fixture
    def options(self):
        # With a client, each handle has a mirror of its own, as on another machine.
        with httpx.Client(trust_env=False, timeout=60) as client:
            yield {"client": client, "allow_public": True}

    @pytest.fixture
    def folders(self, server, location, home):
        return [server.folder(location), home]

    def write_from_outside(self, location, resource):
        self.server.put(location + resource.name, resource.body, resource.media_type)


class TestBucket(InBucket, BackendSuite):
    @pytest.fixture
    def kind(self):
        return BucketBackend


class TestTable(BackendSuite):
    @pytest.fixture
    def location(self, plugin):
        self.table = table = Table()

        class Plugin:
            @hookimpl
            def solid_memory_backends(self):
                return {"table": lambda location, options: TableBackend(table)}

        plugin(Plugin())
        return "table://memories"

    def write_from_outside(self, location, resource):
        self.table.set(resource.name, resource)

    def test_it_needs_no_sqlite(self, location, opened, monkeypatch):
        monkeypatch.delattr("sqlite3.connect")
        store = opened(location)
        SolidStore(store).put(("memories", "alice"), "diet", {"text": "Is allergic to peanuts"})
        assert [hit.memory.key for hit in store.recall("peanuts", user="alice")] == ["diet"]
        store.erase_user("alice")
        assert store.all() == []


class TestParallel(InBucket):
    @pytest.fixture
    def kind(self):
        self.batches = batches = []

        class Distant(BucketBackend):
            def in_parallel(self, function, items):
                batches.append(len(items))
                return [function(item) for item in items]

        return Distant

    def test_file_history_is_read_through_it(self, location, opened):
        files = FileMemory(opened(location))
        for text in "abc":
            put(files, "MEMORY.md", text)
        assert [each.file.text for each in files.log(OWNER)] == ["c", "b", "a"]
        assert self.batches == [3]
