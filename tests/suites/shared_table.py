"""A backend shaped like a database server: all handles read one table, and none keeps a copy."""

import math
import threading

from solid_memory import ABSENT, Cache, Changed, CollectionInfo


class Table:
    """`Resources` in a dict of each name's latest change, with the oldest change first."""

    def __init__(self):
        self.rows, self.counter, self.lock = {}, 0, threading.RLock()

    def set(self, name, resource):
        if resource is not None or self.has(name):
            self.counter += 1
            self.rows.pop(name, None)
            self.rows[name] = self.counter, resource

    def head(self):
        with self.lock:
            return self.counter

    def row(self, name):
        with self.lock:
            return self.rows.get(name, (0, None))

    def stored(self, since=0):
        with self.lock:
            return [each for seq, each in self.rows.values() if each and seq > since]

    def get(self, name):
        return self.row(name)[1]

    def version(self, name):
        seq, resource = self.row(name)
        return seq, resource.etag if resource else None

    def has(self, name):
        return self.get(name) is not None

    def has_any(self, *prefixes):
        return bool(self.names(*prefixes))

    def names(self, *prefixes):
        names = sorted(each.name for each in self.stored())
        return [name for prefix in prefixes for name in names if name.startswith(prefix)]

    def members(self):
        return iter(sorted(each.name for each in self.stored() if each.partition))

    def last_generation(self, stem, after=-1):
        endings = (name.removeprefix(stem) for name in self.names(stem))
        numbers = [int(each, 16) for each in endings if len(each) == 8]
        return max((number for number in numbers if number > after), default=None)

    def load(self, partition, since=0):
        return (each for each in self.stored(since) if each.partition == partition)

    def changes(self, since, held=()):
        with self.lock:
            rows = [(seq, name, each) for name, (seq, each) in self.rows.items() if seq > since]
        return [
            Changed(seq, name, each.etag, each.partition, each.collection_key, each.expires)
            if each
            else Changed(seq, name, None, None, None, None)
            for seq, name, each in rows
        ]

    def collections(self):
        ends = {}
        for each in self.stored():
            key = each.partition, each.collection_key
            ends[key] = max(ends.get(key, 0), each.expires or math.inf)
        return [CollectionInfo(*key, end) for key, end in ends.items() if key[0]]

    def derived(self, source):
        return [each.name for each in self.stored() if each.source == source]

    def lost_sources(self):
        sources = {each.source for each in self.stored() if each.source}
        return [source for source in sources if not self.has(source)]

    def expired(self, moment):
        return [each for each in self.changes(0) if each.expires and each.expires <= moment]


class TableBackend:
    base = "https://table.invalid/memories/"

    def __init__(self, table):
        self.resources, self.cache = table, Cache()

    def commit(self, changes):
        with self.resources.lock:
            return [self.make(change) for change in changes]

    def close(self):
        pass

    def make(self, change):
        table = self.resources
        if change.expect not in (None, table.version(change.name)[1] or ABSENT):
            return False
        if change.unless and table.has(change.unless):
            return False
        table.set(change.name, change.resource)
        for resource in change.attach + change.then:
            table.set(resource.name, resource)
        for name in (*change.remove, *table.names(*change.sweep)):
            table.set(name, None)
        return True
