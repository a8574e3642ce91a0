"""Stand-ins for what can't be had for real: other software's writes, and a small embedder."""

import re
import zlib

import httpx

from solid_memory import Change, Draft, make_resource

MEMORY = "<#it> a <https://w3id.org/jeswr/memory#MemoryItem>"


def turtle(text, more=""):
    return f'{MEMORY}; <http://schema.org/text> "{text}" {more}.'


def write_as_other_software(store, name, body, media_type="text/turtle"):
    """Put bytes in the container with none of the store's checks, and let the store see them."""
    body = body.encode() if isinstance(body, str) else body
    if store.location.startswith("http"):
        headers = {"Content-Type": media_type}
        url = store.container + name
        httpx.put(url, content=body, headers=headers, trust_env=False).raise_for_status()
    else:
        resource = make_resource(store.container, name, body, media_type)
        store.repository.commit([Change(name, resource)])
    store.sync()


def stored_bytes(store, name):
    resource = store.repository.fetch(name)
    return resource and resource.body


def files_holding(needle, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if needle in path.read_bytes()]


class WordEmbedder:
    """Counts hashed words, and remembers what it was asked."""

    def __init__(self, seed=0, dimensions=256):
        self.seed, self.dimensions, self.texts = seed, dimensions, []

    def __call__(self, texts):
        self.texts += texts
        vectors = [[0.0] * self.dimensions for _ in texts]
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(word.encode(), self.seed) % self.dimensions] += 1
        return vectors


class NoteMapping:
    """A framework whose records are `{"note": text, ...}`."""

    def to_draft(self, value):
        rest = {key: item for key, item in value.items() if key != "note"}
        text = value.get("note", str(rest))
        return Draft(text, rest, rendered="note" not in value, private="private" in value)

    def to_value(self, memory, native):
        return native if memory.rendered else {"note": memory.text, **native}

    def show_foreign(self, memory, user):
        return {"note": memory.text, "for": user}

    def edited_text(self, value, memory):
        return value["note"]


class Wire(httpx.HTTPTransport):
    """Real HTTP that records each request, and lets a test step in around it."""

    def __init__(self, around=None):
        super().__init__()
        self.around, self.requests = around, []

    def handle_request(self, request):
        self.requests.append(request)
        send = super().handle_request
        return self.around(request, send) if self.around else send(request)

    def client(self, **options):
        return httpx.Client(transport=self, trust_env=False, **options)
