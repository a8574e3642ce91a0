"""A Community Solid Server with its real login, and accounts on it."""

import json
import uuid
from typing import NamedTuple

import httpx

from solid_memory import SolidAuth
from tests.support.solid_server import SolidServer, running

PASSWORD = "only for this test"


class Account(NamedTuple):
    issuer: str
    email: str
    webid: str
    pod: str
    client_id: str
    secret: str

    def auth(self):
        return SolidAuth(self.issuer, self.client_id, self.secret)

    def http(self):
        """Plain HTTP as another app of this person."""
        headers = {"Content-Type": "text/turtle"}
        return httpx.Client(auth=self.auth(), headers=headers, trust_env=False, timeout=60)

    def environment(self):
        names = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
        values = (self.issuer, self.client_id, self.secret)
        return {f"SOLID_MEMORY_{name}": value for name, value in zip(names, values, strict=True)}


class AccountServer(SolidServer):
    def account(self):
        name = uuid.uuid4().hex[:12]
        email = f"{name}@example.org"
        with httpx.Client(trust_env=False, timeout=60) as http:

            def post(url, **body):
                return http.post(url, json=body).raise_for_status().json()

            post(self.url + ".account/account/")
            controls = http.get(self.url + ".account/").json()["controls"]
            post(controls["password"]["create"], email=email, password=PASSWORD)
            pod = post(controls["account"]["pod"], name=name)
            made = post(controls["account"]["clientCredentials"], name="test", webId=pod["webId"])
        return Account(self.url, email, pod["webId"], pod["pod"], made["id"], made["secret"])


def running_with_login(package, folder, system="wac", *arguments, swaps=()):
    config = (package / f"config/{'file-acp' if system == 'acp' else 'file'}.json").read_text()
    for old, new in swaps:
        config = config.replace(old, new)
    return running(package, folder, json.loads(config), *arguments, kind=AccountServer)
