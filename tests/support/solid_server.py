"""A real Community Solid Server on loopback."""

import json
import os
import signal
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx


class WebId(httpx.Auth):
    """The server is set to believe this header, which leaves its access control real."""

    def __init__(self, name):
        self.iri = f"https://{name}.example/#me"

    def auth_flow(self, request):
        request.headers["Authorization"] = f"WebID {self.iri}"
        yield request


class SolidServer:
    def __init__(self, url, data):
        self.url = url
        self.data = data
        self.http = httpx.Client(trust_env=False, timeout=60)

    def container(self, **modes):
        """A new container's URL. It is open to all, unless `modes` grants access by name."""
        url = f"{self.url}{uuid.uuid4().hex}/"
        if modes:
            self.put(url, "")
            self.grant(url, **modes)
        return url

    def grant(self, url, **modes):
        rules = ["@prefix acl: <http://www.w3.org/ns/auth/acl#>."]
        for name, granted in {**modes, "admin": "Read Write Control"}.items():
            who = f"acl:agent <{WebId(name).iri}>"
            if name == "public":
                who = "acl:agentClass <http://xmlns.com/foaf/0.1/Agent>"
            listed = ", ".join(f"acl:{mode}" for mode in granted.split())
            rules.append(
                f"<#{name}> a acl:Authorization; {who}; acl:mode {listed}; "
                f"acl:accessTo <{url}>; acl:default <{url}>."
            )
        self.put(url + ".acl", "\n".join(rules))

    def put(self, url, body, media_type="text/turtle"):
        """Write as another app would."""
        headers = {"Content-Type": media_type}
        self.http.put(url, content=body, headers=headers, auth=WebId("admin")).raise_for_status()

    def folder(self, container):
        return self.data / container.removeprefix(self.url)


def open_config(package):
    """Open to all, and takes a WebID from a header on trust."""
    stock = (package / "config/file-root.json").read_text()
    return json.loads(stock.replace("dpop-bearer.json", "debug-auth-header.json"))


@contextmanager
def running(package, folder, config=None, *arguments, kind=None):
    """Run the server that is installed at `package`, with its data under `folder`."""
    (folder / "config.json").write_text(json.dumps(config or open_config(package)))
    # The server takes a WebID over plain http only from "localhost".
    host, port = "localhost" if kind else "127.0.0.1", free_port()
    server = (kind or SolidServer)(f"http://{host}:{port}/", folder / "data")
    command = [
        *("node", "-r", Path(__file__).with_name("loopback.cjs"), package / "bin/server.js"),
        *("-c", folder / "config.json", "-f", server.data),
        *("-p", str(port), "-b", server.url, "-l", "warn", *arguments),
    ]
    log = folder / "server.log"
    with log.open("wb") as output, server.http:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        try:
            wait_for(server.http, server.url, process, log)
            yield server
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # With its workers.
            process.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(http, url, process, log):
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if http.get(url).is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.2)
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")
