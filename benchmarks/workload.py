"""Seeded memories of 16 words, their vectors, and the clock."""

import time
import uuid
from statistics import median

import numpy as np

TOPICS = 10


class Workload:
    """`size` memories to load, then spare ones to write and to ask with."""

    def __init__(self, size, *, users=1, dimensions=384, seed=0, clustered=False, spare=1000):
        rng, total = np.random.default_rng(seed), size + spare
        words = rng.zipf(1.2, (total, 15)) % 20_000
        self.size, self.users, self.dimensions = size, users, dimensions
        self.texts = [" ".join([f"n{n}", *(f"w{w}" for w in row)]) for n, row in enumerate(words)]
        self.matrix = rng.standard_normal((total, dimensions), np.float32)
        if clustered:  # More like a model's: a common direction, and a few hundred subjects.
            subjects = rng.standard_normal((301, dimensions), np.float32)
            self.matrix += subjects[-1] + subjects[rng.integers(300, size=total)]
        self.matrix /= np.linalg.norm(self.matrix, axis=1, keepdims=True)
        self.ids = [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(total)]
        self._rows = {text: n for n, text in enumerate(self.texts)}
        self._ready = {}

    def user(self, n):
        return f"user{n % self.users:04}"

    def topic(self, n):
        return n // self.users % TOPICS

    def prepare(self, rows):
        """Make these vectors the lists that a model's client gives, off the clock."""
        self._ready = {n: self.matrix[n].tolist() for n in rows}

    def vector(self, n):
        return self._ready.get(n) or self.matrix[n].tolist()

    def embed(self, texts):
        return [self.vector(self._rows.get(text, 0)) for text in texts]

    def check(self, n, topic, found):
        """Each is a whole memory of the right user and topic, and there are at most ten."""
        rows = [self._rows[text] for _, text in found]
        assert [key for key, _ in found] == [self.ids[at] for at in rows]
        assert len(set(rows)) == len(rows) <= 10
        assert all(self.user(at) == self.user(n) and topic in (None, self.topic(at)) for at in rows)
        return {key for key, _ in found}

    def own(self, n, topic=None):
        """The loaded memories of one's user."""
        rows = np.arange(n % self.users, self.size, self.users)
        return rows if topic is None else rows[self.topic(rows) == topic]

    def nearest(self, n, topic=None):
        rows = self.own(n, topic)
        cosines = np.vecdot(self.matrix, self.matrix[n])[rows]
        return [self.ids[at] for at in rows[np.argsort(-cosines)[:10]]]


def clocked(call, *arguments):
    """Milliseconds, and the result."""
    began = time.perf_counter()
    result = call(*arguments)
    return 1000 * (time.perf_counter() - began), result


def timed(call, rounds):
    return median(clocked(call, n)[0] for n in range(rounds))
