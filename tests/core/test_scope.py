"""No request leaves the container."""

import httpx
import pytest
from hypothesis import given, strategies as st

from solid_memory import MemoryData, MemoryStore, RedirectError, ScopeError
from tests.support.doubles import turtle

BASE = "https://pod.example/alice/memories/"
FORMAT = "settings/format"
OUTSIDE = [
    "https://evil.example/alice/memories/x",
    "http://pod.example/alice/memories/x",
    "https://pod.example:8443/alice/memories/x",
    "https://pod.example/alice/memories-old/x",
    "https://pod.example@evil.example/alice/memories/x",
    "https://user:secret@pod.example/alice/memories/x",
    "file:///etc/hosts",
    "//evil.example/x",
    "/alice/x",
    "",
    BASE,
    *(
        prefix + name
        for prefix in ("", BASE)
        for name in (
            *("..", ".", "../x", "%2e%2e/x", "%2E%2E", ".%2e", "..%2fx", "..%2Fx", "..%5cx"),
            *("..\\x", "%252e%252e%252fx", "a%00b", "x?y=1", ".acl", "x.acl", "x.%61cl", "x.ACR"),
            *("x.meta", "vectors/x", "feed/1", "files/", "sub/", "erased", "feed", "x" * 5000),
        )
    ),
]


def mock_store(handler, **options):
    requests = []

    def record(request):
        requests.append(request)
        return handler(request)

    client = httpx.Client(transport=httpx.MockTransport(record), **options)
    return MemoryStore(BASE, client=client, allow_public=True), requests


@pytest.mark.parametrize("target", OUTSIDE, ids=lambda target: target[-50:])
def test_a_target_outside_is_refused_before_any_request(target):
    store, requests = mock_store(lambda request: httpx.Response(404))
    for call in (
        store.get,
        store.update,
        store.forget,
        store.unforget,
        store.delete,
        lambda id: store.replace(id, MemoryData("x"), assume_not_forgotten=True),
        lambda id: store.delete_many([id]),
    ):
        with pytest.raises(ScopeError) as caught:
            call(target)
        assert "secret" not in str(caught.value)
    assert requests == []


@given(st.lists(st.sampled_from([*"a./\\#?: \t@é%", "%2e", "%2f", "%25", "2e", BASE])).map("".join))
def test_any_target_is_refused_or_stays_directly_inside(target):
    store, requests = mock_store(lambda request: httpx.Response(404))
    try:
        store.get(target)
    except ScopeError:
        assert requests == []
    else:
        marker, request = requests
        assert marker.url == BASE + FORMAT
        assert str(request.url).startswith(BASE)
        folder, _, name = request.url.path.rpartition("/")
        assert folder == "/alice/memories"
        assert name.strip(".")


@pytest.mark.parametrize("url", ["https://a:b@pod.example/m/", BASE + "?x", BASE + "#x", "https:"])
def test_a_bad_container_url_is_refused(url):
    with pytest.raises(ScopeError):
        MemoryStore(url)


def test_a_container_url_gets_its_slash(opened):
    assert opened("HTTPS://Pod.Example:443/alice/memories").container == BASE


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_refused_even_if_the_client_follows_them(status):
    store, requests = mock_store(
        lambda request: httpx.Response(status, headers={"Location": "https://evil.example/"}),
        follow_redirects=True,
    )
    for call in (store.all, store.list, lambda: store.create("x"), lambda: store.get("x")):
        with pytest.raises(RedirectError):
            call()
    assert {request.url.host for request in requests} == {"pod.example"}


@pytest.mark.parametrize("end", ["a/../../../up", "a?b_c", "%2e%2e%2f_a", "a.acl"])
def test_a_reference_that_only_starts_like_a_sidecars_is_not_followed(end):
    id = "7d444840-9dc0-41d1-b245-5ffdce74fad2"
    body = turtle("tea", f"; <https://w3id.org/jeswr/memory#embeddingRef> <vectors/{id}_{end}>")
    store, requests = mock_store(
        lambda request: httpx.Response(
            200 if request.url == BASE + id else 404,
            content=body,
            headers={"Content-Type": "text/turtle"},
        )
    )
    assert store.get(id).text == "tea"
    assert [request.url for request in requests] == [
        BASE + each for each in (FORMAT, id, "erased/" + id)
    ]


def test_a_hostile_listing_feed_or_reference_leads_nowhere():
    members = "<good>, <https://evil.example/x>, <../up>, <%2e%2e%2fup>, <.acl>, <sub/>, <./a:b>"
    documents = {
        "": f"<> <http://www.w3.org/ns/ldp#contains> {members}.",
        "good": turtle("tea", "; <https://w3id.org/jeswr/memory#embeddingRef> <../up>"),
        "feed/1": '["../up", "https://evil.example/x", "vectors/../../up", "sub/x", ".acl", 7]',
    }

    def serve(request):
        body = documents.get(str(request.url).removeprefix(BASE))
        status = 404 if body is None else 200
        return httpx.Response(status, content=body, headers={"Content-Type": "text/turtle"})

    store, requests = mock_store(serve)
    assert store.list() == [BASE + "good"]
    assert [hit.memory.text for hit in store.recall("tea")] == ["tea"]
    assert {str(request.url).removeprefix(BASE) for request in requests} == {
        *(
            "",
            "good",
            "a:b",
            "feed/",
            "feed/1",
            FORMAT,
            "files/",
            "feed/2",
            "vectors/",
            "erased/",
            "settings/",
        ),
        "annexes/",
    }
