"""One streamed request through a provider's SDK, and what each way of failing means."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import aclosing
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
from pydantic_core import to_json

from agent.errors import ModelFailure, ModelProblem, Temporary
from agent.models.streams import read_events
from agent.retry import wait_asked_for

Json = dict[str, Any]

# A local model can read a long prompt for minutes before its first token.
TIMEOUT = httpx2.Timeout(600, connect=5)
# Seconds. Keep-alive bytes hold off that time-out for ever, so these count events.
FIRST_EVENT = 600.0
FIRST_EVENT_IF_HOSTED = 60.0  # OpenAI and Anthropic announce a reply before they think about it
WHOLE_REPLY = 1800.0
_HOSTED = ("api.openai.com", "api.anthropic.com")

# Compatible servers agree on neither codes nor statuses, so these are looked for in the whole error.
SIGNS: dict[ModelProblem, str] = {
    "quota": r"insufficient_quota|credit.balance|billing_error|(spend|usage)_limit_(exceeded|reached)|API usage limits",
    "too_long": r"context[ _](length|size|window)|prompt is too long|request too large|input token count.* exceeds",
    "key": r"invalid_api_key|api.key.(not.valid|invalid)|valid api key|authentication_error",
    "model": r"model_not_found|\bmodel\b.{0,120}(not found|does not exist)|(unknown|invalid|not a valid) model"
    r"|'model: [\w.-]+'",
    "refused": r"content_filter|content_policy|policy_violation|bio_policy|invalid_prompt",
    "pictures": r"image.(input|url|data|exceeds|dimensions|parse)|(process|invalid|unsupported).image|multi-?modal",
}
STATUSES: dict[int, ModelProblem] = {401: "key", 402: "quota", 403: "key", 413: "too_long"}


class Endpoint:
    """`sdk` is the module, openai or anthropic. They come from one generator, and so have the same names."""

    def __init__(self, sdk: ModuleType, client: type, base_url: str, path: str, api_key: str) -> None:
        self._sdk = sdk
        self._client = client(
            api_key=api_key or "unused",  # the SDK insists on one
            base_url=base_url,
            max_retries=0,
            timeout=TIMEOUT,
            http_client=sdk.DefaultAioHttpClient(),
        )
        self._url = f"{base_url.rstrip('/')}/{path}"
        self._patience = FIRST_EVENT_IF_HOSTED if urlsplit(base_url).hostname in _HOSTED else FIRST_EVENT
        self._key = api_key
        self._headers = {
            "Accept-Encoding": "identity",  # compression would hide a reply's size
            "Authorization": f"Bearer {api_key}" if api_key else sdk.omit,
        }

    async def stream(self, body: Json, on_event: Callable[[Json], None]) -> None:
        """Posts `body` and passes on each event. Whether the reply is complete is for the caller to judge."""
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelFailure("key", "The key holds a character that no key has.")
        try:
            async with asyncio.timeout(self._patience) as deadline:
                # Ready bytes in and plain dicts out: the SDK's typed layer would be most of a turn's CPU.
                response = await self._client.post(
                    self._url,
                    content=to_json(body),
                    options={"headers": self._headers},
                    cast_to=httpx2.Response,
                    stream=True,
                )
                async with aclosing(response):
                    await self._read(response, on_event, deadline)
        except (self._sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            cause = error.__cause__ or error
            raise Temporary(self._masked(f"The connection failed: {str(cause) or error}")) from None
        except TimeoutError:
            raise Temporary("The server took too long to reply.") from None
        except self._sdk.APIStatusError as error:
            # `from None`: the SDK's own message may quote the key.
            raise self.failure(error.body, error.status_code, error.response.headers) from None

    def failure(self, error: object, status: int = 0, headers: Mapping[str, str] = {}) -> Temporary | ModelFailure:
        """Sorts an error, sent with an HTTP status or in the middle of a stream, by whether to try again."""
        fields = error if isinstance(error, dict) else {}
        if isinstance(fields.get("error"), dict):  # Anthropic's SDK leaves the envelope on
            fields = fields["error"]
        if status < 400:
            status = _implied_status(fields)
        signs = (problem for problem, sign in SIGNS.items() if re.search(sign, str(error)[:4000], re.IGNORECASE))
        problem = "key" if status == 401 else next(signs, STATUSES.get(status))
        if problem == "key":
            return ModelFailure("key", f"{status}: The server rejected the key.")
        detail = self._masked(f"{status}: {fields.get('message') or error}")
        if problem:
            return ModelFailure(problem, detail)
        passing = status in (408, 409, 429) or status >= 500
        if headers.get("x-should-retry", "true" if passing else "false") == "true":
            return Temporary(detail, wait_asked_for(headers))
        return ModelFailure("down" if passing else "request", detail)

    async def close(self) -> None:
        await self._client.close()

    async def _read(
        self, response: httpx2.Response, on_event: Callable[[Json], None], deadline: asyncio.Timeout
    ) -> None:
        has_begun = False

        def take(event: Json) -> None:
            nonlocal has_begun
            if error := event.get("error"):
                raise self.failure(error)
            if not has_begun and event.get("type") != "ping" and not deadline.expired():
                has_begun = True
                deadline.reschedule(asyncio.get_running_loop().time() + WHOLE_REPLY)
            on_event(event)

        try:
            await read_events(response, take)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Temporary(f"The stream held a malformed event ({type(error).__name__}).") from error
        if not has_begun and "text/event-stream" not in (kind := response.headers.get("content-type", "no type")):
            raise ModelFailure("request", f"The server sent {kind} in place of a stream. Check the base URL.")

    def _masked(self, message: str) -> str:
        """Servers quote a key whole or by its two ends, so any word that holds either end goes."""
        ends = (self._key[:6], self._key[-4:]) if self._key else ()
        words = message[:2000].split()
        return " ".join("[key]" if any(end in word for end in ends) else word for word in words)[:500]


def _implied_status(error: Json) -> int:
    """The status that an error in the middle of a stream would have had at the start."""
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return 400 if error.get("type") == "invalid_request_error" else 500
