"""A backend as a third party might write one: files in a bucket, and a mirror for each handle."""

import threading
from urllib.parse import quote, unquote

import pytest

from solid_memory import ABSENT, Replica, hookimpl, make_resource


class Bucket:
    def __init__(self, folder):
        self.folder, self.lock = folder, threading.RLock()

    def names(self):
        return [unquote(path.name) for path in self.folder.iterdir()]

    def get(self, name):
        path = self.folder / quote(name, safe="")
        if not path.exists():
            return None
        media_type, _, body = path.read_bytes().partition(b"\n")
        return make_resource(BucketBackend.base, name, body, media_type.decode())

    def set(self, name, resource):
        path = self.folder / quote(name, safe="")
        if resource is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(resource.media_type.encode() + b"\n" + resource.body)


class BucketBackend:
    base = "https://bucket.invalid/memories/"

    def __init__(self, bucket):
        self.bucket, self.resources = bucket, Replica(None)
        self.cache = self.resources.cache

    def refresh(self, *, full=False):
        with self.bucket.lock:
            for name in {*self.bucket.names(), *self.resources.names("")}:
                self.learn(name, self.bucket.get(name))

    def read(self, name):
        with self.bucket.lock:
            self.learn(name, resource := self.bucket.get(name))
        return resource

    def commit(self, changes):
        return [self.make(change) for change in changes]

    def close(self):
        self.resources.close()

    def make(self, change):
        with self.bucket.lock:
            if holds := self.holds(change):
                self.apply(change)
            else:
                self.read(change.name)
            return holds

    def holds(self, change):
        found = self.bucket.get(change.name)
        if change.expect and change.expect != (found.etag if found else ABSENT):
            return False
        return not (change.unless and self.bucket.get(change.unless))

    def apply(self, change):
        for resource in change.attach:
            self.set(resource.name, resource)
        self.set(change.name, change.resource)
        for resource in change.then:
            self.set(resource.name, resource)
        swept = [name for name in self.bucket.names() if name.startswith(change.sweep)]
        for name in (*change.remove, *swept):
            self.set(name, None)

    def set(self, name, resource):
        self.bucket.set(name, resource)
        self.learn(name, resource)

    def learn(self, name, resource):
        if resource is None:
            self.resources.remove(name)
        elif resource != self.resources.get(name):
            self.resources.put(resource)


class InBucket:
    """The fixtures that put a `BackendSuite` on the backend that the fixture `kind` gives."""

    @pytest.fixture
    def location(self, kind, plugin, tmp_path):
        self.bucket = bucket = Bucket(tmp_path)

        class Plugin:
            @hookimpl
            def solid_memory_backends(self):
                return {"bucket": lambda location, options: kind(bucket)}

        plugin(Plugin())
        return "bucket://memories"

    @pytest.fixture
    def folders(self, tmp_path):
        return [tmp_path]

    def write_from_outside(self, location, resource):
        self.bucket.set(resource.name, resource)
