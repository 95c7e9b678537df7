"""Calls to a JSON API with OAuth tokens, which a vendor's blocking library fetches."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from agent.calendars import web
from agent.calendars.protocol import CalendarFailure

Json = dict[str, Any]

_MARGIN = 120  # seconds before its end at which a token is renewed
_THREADS = 20  # of its own, since a token may be needed for each person at once and the loop has few


@dataclass(frozen=True, slots=True, repr=False)
class Token:
    text: str
    expires_at: float


class JsonApi:
    """`sign_in` fetches a new token for a subject.

    `judge` gives the code of an error for the log, or raises if the status alone would misdescribe it.
    """

    def __init__(self, url: str, sign_in: Callable[[str], Token], judge: Callable[[Json], str]) -> None:
        self.url, self._sign_in, self._judge = url.rstrip("/"), sign_in, judge
        self._tokens: dict[str, asyncio.Future[Token]] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "calendar-sign-in")
        self._session: aiohttp.ClientSession | None = None

    def at(self, *path: str, query: Mapping[str, str] | None = None) -> URL:
        asked = "&".join(f"{name}={quote(value, safe='')}" for name, value in (query or {}).items())
        return URL(
            f"{self.url}/{'/'.join(quote(part, safe='@') for part in path)}{'?' * bool(asked)}{asked}", encoded=True
        )

    async def call(
        self, subject: str, method: str, url: URL, body: Json | None = None, headers: Mapping[str, str] | None = None
    ) -> Json:
        self._session = self._session or aiohttp.ClientSession(trust_env=True, cookie_jar=aiohttp.DummyCookieJar())
        rejected = None
        for _ in range(2):  # a token can be withdrawn early, and a request that it failed did nothing
            rejected = token = await self._token(subject, rejected)
            sent = {**(headers or {}), "Authorization": f"Bearer {token.text}"}
            response = await web.request(self._session, method, url, json=body, headers=sent, allow_redirects=False)
            if response.status != 401:
                return self._answer(response)
        raise CalendarFailure("grant", "The service rejects a token that was just issued.")

    async def sign_in(self, subject: str) -> None:
        await self._token(subject, None)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._session:
            await self._session.close()

    def _answer(self, response: web.Response) -> Json:
        answer = None
        with suppress(ValueError):
            answer = json.loads(response.body or "{}")
        error = answer.get("error") if isinstance(answer, dict) else None
        response.require_success(self._judge(error) if isinstance(error, dict) else "")
        if not isinstance(answer, dict):
            raise CalendarFailure("unreadable", "The answer is not JSON.")
        return answer

    async def _token(self, subject: str, rejected: Token | None) -> Token:
        """Calls that need one at the same time share one attempt."""
        known = self._tokens.get(subject)
        if known is None or (known.done() and not _is_good(known, rejected)):
            known = self._tokens[subject] = asyncio.wrap_future(self._threads.submit(self._sign_in, subject))
        return await asyncio.shield(known)


def in_utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _is_good(attempt: asyncio.Future[Token], rejected: Token | None) -> bool:
    if attempt.cancelled() or attempt.exception():
        return False
    return attempt.result() is not rejected and attempt.result().expires_at - _MARGIN > time.time()
