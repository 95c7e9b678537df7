"""Slack's Web API: one try a call, with failures sorted by what happens next."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from agent.errors import PlatformRefusal, Temporary
from agent.retry import wait_asked_for

Json = dict[str, Any]

TIMEOUT_SECONDS = 30
PAGE_SIZE = 999
FILE_ORIGINS = ("https://files.slack.com", "https://files.slack-gov.com")
PASSING_ERRORS = {
    "fatal_error",
    "internal_error",
    "org_login_required",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
}
TOKENS = {  # each one's prefix, and where the app's settings show it
    "SLACK_BOT_TOKEN": ("xoxb-", "the Bot User OAuth Token under OAuth & Permissions"),
    "SLACK_APP_TOKEN": ("xapp-", "an App-Level Token with connections:write under Basic Information"),
}
TOKEN_ERRORS = {"account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"}

# Below this level the SDKs log whole payloads: people's words, and URLs that act as credentials.
sdk_log = logging.getLogger("bots.slack.sdk")
sdk_log.setLevel(logging.ERROR)
# The successor that this warning suggests is only for apps declared as agents.
warnings.filterwarnings("ignore", message="assistant.threads.setStatus is deprecated")


class Refused(PlatformRefusal):
    """A refusal that keeps Slack's own error code."""

    def __init__(self, method: str, code: str, missing: str = "") -> None:
        super().__init__(f"{method}: {code}", missing)
        self.code = code


class Api(AsyncWebClient):
    """The SDK's client, whose every method raises `Temporary` or `Refused`."""

    session: aiohttp.ClientSession

    def __init__(self, token: str, url: str | None) -> None:
        # The SDK's default handler resends after a dropped connection, which can post twice.
        super().__init__(token, base_url=url or self.BASE_URL, retry_handlers=[], logger=sdk_log)
        self.team = self.user = self.bot = ""
        self.rejections: dict[str, str] = {}  # a token's variable → Slack's error code
        self.ended = asyncio.Event()

    @property
    def workspace(self) -> str:
        return f"slack:{self.team}"

    def open(self) -> None:
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        self.session = aiohttp.ClientSession(timeout=timeout, cookie_jar=aiohttp.DummyCookieJar())

    async def close(self) -> None:
        self.ended.set()
        if self.session:
            await self.session.close()

    async def identify(self) -> None:
        identity = await self.auth_test()
        self.team, self.user, self.bot = identity["team_id"], identity["user_id"], identity.get("bot_id", "")

    async def api_call(self, api_method: str, **request: Any) -> AsyncSlackResponse:
        with self._sorting_failures(api_method):
            return await super().api_call(api_method, **request)

    async def pages(self, method: str, cursor: str = "", **arguments: Any) -> AsyncIterator[AsyncSlackResponse]:
        while True:
            params = {"limit": PAGE_SIZE, "cursor": cursor or None, **arguments}
            page = await self.api_call(method, http_verb="GET", params=params)
            yield page
            if not (cursor := next_cursor(page)):
                return

    async def upload(self, **arguments: Any) -> str:
        """Share a file and return its id."""
        with self._sorting_failures("upload"):  # the bytes themselves do not pass through `api_call`
            return str((await self.files_upload_v2(**arguments))["files"][0]["id"])

    async def download(self, file_id: str, most: int) -> bytes:
        url = URL((await self.files_info(file=file_id))["file"].get("url_private") or "")
        if not self._is_slacks(url):  # a file from another service has that service's address, and must get no token
            raise Refused("download", "external_file")
        headers, data = {"Authorization": f"Bearer {self.token}"}, bytearray()
        with self._sorting_failures("download"):
            async with self.session.get(url, headers=headers, allow_redirects=False, proxy=self.proxy) as response:
                if response.status != 200:  # a redirect leads to the sign-in page
                    raise _failure("download", response.status, {}, response.headers)
                while len(data) < most and (chunk := await response.content.readany()):
                    data += chunk
        return bytes(data)

    def _is_slacks(self, url: URL) -> bool:
        return bool(url.host) and str(url.origin()) in (*FILE_ORIGINS, str(URL(self.base_url).origin()))

    async def respond(self, response_url: str, message: Json) -> None:
        with self._sorting_failures("response_url"):
            async with self.session.post(response_url, json=message, proxy=self.proxy) as response:
                if not response.ok:
                    raise _failure("response_url", response.status, {}, response.headers)

    @contextmanager
    def _sorting_failures(self, method: str) -> Iterator[None]:
        # Causes are dropped, since they hold the request and so its token.
        try:
            yield
        except (aiohttp.ClientError, OSError, SlackRequestError) as error:
            raise Temporary(f"{method}: {type(error).__name__}") from None
        except SlackApiError as error:
            response = error.response
            if not isinstance(response, AsyncSlackResponse):
                raise Temporary(f"{method}: unreadable response") from None
            body = response.data if isinstance(response.data, dict) else {}
            if body.get("error") in TOKEN_ERRORS:
                variable = "SLACK_APP_TOKEN" if method == "apps.connections.open" else "SLACK_BOT_TOKEN"
                self.rejections[variable] = body["error"]
                self.ended.set()
            raise _failure(method, response.status_code, body, response.headers) from None


def next_cursor(page: AsyncSlackResponse) -> str:
    return str((page.get("response_metadata") or {}).get("next_cursor") or "")


def _failure(method: str, status: int, body: Json, headers: Mapping[str, str]) -> Temporary | Refused:
    code = body.get("error", f"HTTP {status}")
    # A dead token stops Moim. What it was sending is still worth sending with the next one.
    if status in (408, 429) or status >= 500 or code in PASSING_ERRORS or code in TOKEN_ERRORS:
        return Temporary(f"{method}: {code}", wait_asked_for(headers))
    return Refused(method, code, body.get("needed", ""))
