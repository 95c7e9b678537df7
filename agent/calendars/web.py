"""One HTTP request with limits, and its failures sorted by what happens next."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from agent.calendars.ics_limits import MAX_BYTES
from agent.calendars.protocol import CalendarFailure, Problem
from agent.errors import Temporary
from agent.retry import wait_asked_for

SECONDS = 30.0  # for all of a request, so that a server cannot hold it open by dripping bytes

_PROBLEMS: dict[int, Problem] = {
    401: "password", 403: "forbidden", 404: "not_found", 410: "not_found", 412: "changed", 413: "too_big",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes
    url: URL  # after redirects

    def require_success(self, detail: str = "") -> None:
        if self.status >= 300:
            raise CalendarFailure(_PROBLEMS.get(self.status, "refused"), f"HTTP {self.status} {detail}".strip())


async def request(session: aiohttp.ClientSession, method: str, url: URL, **options: Any) -> Response:
    """aiohttp's errors quote the URL, which may be a secret, so none of them is passed on."""
    try:
        async with session.request(method, url, timeout=aiohttp.ClientTimeout(SECONDS), **options) as response:
            if response.status in (408, 423, 429) or (response.status >= 500 and response.status not in (501, 507)):
                raise Temporary(f"HTTP {response.status}", wait_asked_for(response.headers))
            body = bytearray()
            async for piece in response.content.iter_chunked(2**16):  # as they are after decompression
                body += piece
                if len(body) > MAX_BYTES:
                    raise CalendarFailure("too_big", f"The answer is larger than {MAX_BYTES // 2**20} MB.")
            return Response(response.status, response.headers, bytes(body), response.url)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        failure = _sorted(error)
    raise failure


def _sorted(error: Exception) -> Exception:
    if isinstance(error, aiohttp.ClientSSLError):
        return CalendarFailure("insecure", "The server has no certificate that can be trusted.")
    if isinstance(error, aiohttp.ClientConnectorDNSError) and error.os_error.errno == socket.EAI_NONAME:
        return CalendarFailure("address", "No host has this name.")
    if isinstance(error, aiohttp.TooManyRedirects | aiohttp.RedirectClientError | ValueError):
        return CalendarFailure("address", "The address, or a redirect from it, leads nowhere.")
    return Temporary(f"The server did not answer ({type(error).__name__}).")
