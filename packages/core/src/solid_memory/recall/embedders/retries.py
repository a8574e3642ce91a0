"""Repeating a failed request by the rules of OpenAI's own client."""

import math
import random
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from time import sleep, time

import httpx

from solid_memory.model.limits import LISTING_BYTES
from solid_memory.solid.http import Http, Reply, UnreachableError

_RETRIES = 2
_FIRST_PAUSE = 0.5
# If the service asks for a wait of more than this many seconds, the request fails at once.
_MAX_WAIT = 120


class RetryingHttp(Http):
    """An `Http` for one endpoint of a service with OpenAI's API."""

    def post(self, headers: dict[str, str], body: bytes) -> Reply:
        """Send a request, with retries, and return the last reply whatever its status.

        Raises:
            UnreachableError: If the last attempt got no reply.
        """
        headers = {"Accept-Encoding": "identity", **headers}
        for attempt in count():
            wait = 0.0
            try:
                reply = self._exchange("POST", self.url, headers, body, LISTING_BYTES, False, ())
            except httpx.RequestError as error:
                if attempt == _RETRIES:
                    # The messages of other errors can quote a header, and so reveal the key.
                    why = error if isinstance(error, httpx.ConnectError) else type(error).__name__
                    raise UnreachableError(f"can't reach {self.url} ({why})") from None
            else:
                wait = _requested_wait(reply.headers)
                if attempt == _RETRIES or wait > _MAX_WAIT or not _should_retry(reply):
                    break
            sleep(wait or _FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1))
        return reply


def _should_retry(reply: Reply) -> bool:
    if reply.status < 400:
        return False
    if (advice := reply.headers.get("x-should-retry")) in ("true", "false"):
        return bool(advice == "true")
    return reply.status in (408, 409, 429) or reply.status >= 500


def _requested_wait(headers: httpx.Headers) -> float:
    """Return how many seconds a reply asks the client to wait, or 0 if it does not say."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 <= (wait := float(headers.get(name, "")) / per_second) < math.inf:
                return wait
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time(), 0)
    return 0
