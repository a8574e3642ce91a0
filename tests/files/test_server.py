"""The server, over real HTTP, and its client."""

import json

import httpx
import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from solid_memory import (
    ConflictError,
    DocumentError,
    FileClient,
    IndeterminateError,
    Intent,
    InvalidInputError,
    SyncedFolder,
)
from tests.support.cli import Cli
from tests.support.doubles import Wire
from tests.support.files import AWKWARD, CONFIG, OWNER, held, put, serving, stored, write


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path) as running:
        yield running


def post(served, route, body, token=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    content = body if isinstance(body, bytes) else json.dumps(to_builtins(body))
    url = f"{served.url}/memory/{route}"
    return httpx.post(url, content=content, headers=headers, trust_env=False)


def statuses(served, token, owner=OWNER):
    intent = Intent(owner, "a.md", "text", None, None, "key", "test", "")
    bodies = {
        "read": owner,
        "export": owner,
        "projection": owner,
        "receipt": intent,
        "commit": intent,
    }
    return [post(served, route, body, token).status_code for route, body in bodies.items()]


def test_only_the_crews_own_credential_projects_and_commits(served):
    shared, stranger = served.credential("s", "--shared"), served.credential("t", "--crew", "urn:x")
    assert statuses(served, None) == statuses(served, "wrong") == [401] * 5
    assert statuses(served, shared) == statuses(served, stranger) == [200, 200, 403, 403, 403]
    assert statuses(served, served.token, replace(OWNER, project="urn:other")) == [403] * 5
    assert statuses(served, served.token) == [200] * 5
    saved = served.config.with_name("credentials.json")
    assert served.token not in saved.read_text()
    assert saved.stat().st_mode & 0o077 == 0
    Cli()("files", "credential", "remove", "own", "--config", str(served.config))
    assert statuses(served, served.token) == [401] * 5


def test_anonymous_reads_and_read_only_are_opt_ins(tmp_path):
    with serving(tmp_path, "anonymous_reads = true\nread_only = true") as served:
        assert statuses(served, None) == [200, 200, 401, 401, 401]
        assert statuses(served, served.token) == [200, 200, 200, 200, 403]
        assert post(served, "read", OWNER, Origin="http://page.example").status_code == 401


def test_replies_have_the_protocols_shape_and_bad_requests_are_named(served):
    def ask(route, body):
        return post(served, route, body, served.token)

    intent = to_builtins(Intent.after(None, OWNER, "a.md", "λ"))
    assert ask("read", OWNER).json() == {
        "coverage": "this_repository_owner_records",
        "snapshot": None,
    }
    assert ask("receipt", intent).json() == {"receipt": None}
    receipt = ask("commit", intent).json()["receipt"]
    assert [*receipt] == ["owner", "snapshot", "path", "file", "request_hash", "committed_at"]
    projection = ask("projection", OWNER).json()
    export = ask("export", OWNER).json()
    assert projection == {"authenticated_owner": OWNER.crew, "export": export}
    assert export["format"] == "quipu.memory-files/v1"
    assert [*export["snapshot"]] == ["owner", "revision", "parent", "committed_at", "files"]
    fields = "revision owner path parent text harness account committed_at"
    assert " ".join(export["files"][0]) == fields
    missing = {name: value for name, value in intent.items() if name != "text"}
    for body, status, cause in [
        (intent | {"idempotency_key": "new"}, 409, "changed"),
        (intent | {"actor": "me"}, 400, "actor"),
        (missing, 400, "text"),
        (intent | {"text": "\ud800"}, 400, "UTF-8"),
        (intent | {"path": "../a"}, 400, "path"),
        (json.dumps(intent).encode().replace(b"{", b'{"text":"",', 1), 400, "twice"),
        (b'"\xff"', 400, "UTF-8"),
        (b"[" * 100_000, 413, "nested"),
        (b" " * (2**20 + 1), 413, "1,048,576"),
    ]:
        reply = ask("commit", body)
        assert (reply.status_code, cause in reply.json()["error"]) == (status, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("enabled = true", "", "is off"),
        ('graph = "urn:solid-memory:files"', "", "names no graph"),
        ("urn:solid-memory:files", "urn:other", "not registered"),
        ("port = 0", "prot = 0", "prot"),
        ("port = 0", 'port = 0\nhost = "0.0.0.0"', "unencrypted"),
    ],
)
def test_it_does_not_start_unless_it_is_set_up(home, old, new, cause):
    (home / "served").mkdir()
    (home / "files.toml").write_text(CONFIG.replace(old, new))
    assert cause in Cli().error("files", "serve", "--config", "files.toml")


def test_a_credential_that_cannot_be_saved_is_one_clear_error(home):
    (config := home / "files.toml").write_text(CONFIG + 'credentials = "files.toml/tokens.json"')
    assert "can't write" in Cli().error("files", "credential", "add", "a", "--config", str(config))


def test_the_client_keeps_an_intent_until_its_receipt_is_verified(served, home):
    def lose_reply(request, send):
        send(request).close()
        raise httpx.ReadTimeout("no reply")

    def forge(request, send):
        return httpx.Response(200, content=send(request).read().replace(b"a.md", b"b.md"))

    intent = Intent.after(None, OWNER, "a.md", "one")
    for fault in (lose_reply, forge):
        with Wire(fault).client() as http, pytest.raises(IndeterminateError):
            FileClient(served.url, served.token, client=http).commit(intent)
    with FileClient(served.url, served.token) as client:
        put(client, "a.md", "two")
        assert client.pending() == [intent]
        assert client.commit(intent) == client.receipt(intent)
        with pytest.raises(ConflictError):
            client.commit(replace(intent, idempotency_key="new"))
        assert (client.pending(), stored(client)) == ([], {"a.md": "two"})
    with pytest.raises(InvalidInputError, match="https"):
        FileClient("http://files.example", served.token)


def test_nothing_is_staged_from_a_projection_that_does_not_verify(served, home):
    with FileClient(served.url, served.token) as client:
        put(client, "a.md", "one")
    changes = [
        lambda p: p.update(authenticated_owner="urn:other"),
        lambda p: p["export"].update(coverage="partial"),
        lambda p: p["export"]["files"].clear(),
        lambda p: p["export"]["files"].extend(p["export"]["files"]),
        lambda p: p["export"]["files"][0].update(text="two"),
        lambda p: p["export"]["files"][0].update(revision="urn:other"),
        lambda p: p["export"]["files"][0]["owner"].update(crew="urn:other"),
        lambda p: p["export"]["snapshot"]["owner"].update(crew="urn:other"),
        lambda p: p["export"]["snapshot"]["files"]["a.md"].update(bytes=4),
        lambda p: p.update(json.loads(json.dumps(p).replace("a.md", "../a.md"))),
    ]
    for change in changes:

        def tamper(request, send, change=change):
            reply = json.loads(send(request).read())
            if request.url.path.endswith("projection"):
                change(reply)
            return httpx.Response(200, json=reply)

        with Wire(tamper).client() as http, pytest.raises((DocumentError, InvalidInputError)):
            SyncedFolder(FileClient(served.url, served.token, client=http), "a", OWNER).stage()
    assert list(home.rglob("a.md")) == []


def test_two_machines_round_trip_a_folder_through_the_server(served, home):
    (home / "token").write_text(served.token + "\r\n", "utf-8-sig")
    through = ("--name", "notes", "--server", served.url, "--token-file", "token")
    write(home / "one", AWKWARD)
    for folder in ("one", "two"):
        Cli()("files", "sync", folder, *through)
    assert held(home / "two") == AWKWARD
    write(home / "two", {"new.md": "back\r\n"})
    for folder in ("two", "one"):
        Cli()("files", "sync", folder)
    assert held(home / "one.synced") == AWKWARD | {"new.md": "back\r\n"}
    Cli("--store", str(served.config.with_name("served")))(
        "files", "erase", "--name", "notes", "-y"
    )
    Cli()("files", "sync", "one", "--missing", "upload")
    assert "--missing" in Cli().error("files", "sync", "two")
