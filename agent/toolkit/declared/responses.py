"""What an HTTP response says about the call, and which part of it the model sees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from pydantic_core import from_json

from agent.chat.text import shortened
from agent.errors import Temporary, ToolError
from agent.retry import wait_asked_for
from agent.toolkit.variables import Secrets
from agent.tools.contract import Access
from agent.tools.executor import as_text

_REASON_LIMIT = 300
_REASONS = ("message", "error", "errors", "detail", "title")


@dataclass(frozen=True, slots=True)
class Reader:
    access: Access
    pick: Sequence[str]
    max_bytes: int
    secrets: Secrets  # a service may repeat what it was sent

    async def result(self, response: aiohttp.ClientResponse) -> Any:
        status = response.status
        if not 200 <= status < 300:
            raise await self._failure(response)
        try:
            content = await self._content(response)
            if content == "":
                return {"status": status}
            return picked(content, self.pick) if self.pick else content
        except ToolError:
            if self.access == "read":
                raise
            return {"status": status}  # the write has happened, whatever became of the answer

    async def _failure(self, response: aiohttp.ClientResponse) -> Exception:
        status, retry_after = response.status, wait_asked_for(response.headers)
        answered = f"the service answered {status}"
        if status == 429 or (self.access == "read" and (status == 408 or status >= 500)):
            return ToolError(answered, temporary=True, retry_after=retry_after)
        if status >= 500:
            return Temporary(answered, retry_after)  # perhaps after the change was made
        if self.access == "write" and status in (302, 303):
            return RuntimeError(answered)  # the way to a result, or to a log-in page
        if status < 400:
            return ToolError(f"The service answered {status}, and Moim follows no redirect. Its url needs updating.")
        if status == 401:
            return ToolError("The service rejected Moim's credentials (401). Tell whoever runs Moim.", code="rejected")
        reason: Any = ""
        with suppress(ToolError):
            reason = await self._content(response)
        if isinstance(reason, dict):  # only its message, since `pick` may be there to hide the rest
            reason = next((reason[key] for key in _REASONS if reason.get(key)), "")
        words = "" if response.content_type == "text/html" else shortened(as_text(reason), _REASON_LIMIT)
        return ToolError(f"The service answered {status}. {words}".strip(), code=f"http_{status}")

    async def _content(self, response: aiohttp.ClientResponse) -> Any:
        body = bytearray()
        try:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > self.max_bytes:
                    raise ToolError(f"The answer has over {self.max_bytes:,} bytes. Ask for less.", code="too_large")
        except aiohttp.ClientError:
            raise ToolError("the answer broke off", temporary=True) from None
        try:
            text = body.decode(response.charset or "utf-8-sig")
        except (UnicodeError, LookupError):
            raise ToolError(f"The answer ({response.content_type}) is not text in the encoding it names.") from None
        try:
            return self.secrets.blanked(from_json(text, allow_inf_nan=False))
        except ValueError:
            return self.secrets.blanked(text)


def picked(content: Any, paths: Sequence[str]) -> Any:
    """Only these dotted paths. A path passes through lists, so "items.name" is the name of each item."""
    if not isinstance(content, dict | list):
        raise ToolError("The answer is not the JSON that this tool expects.")
    kept = _picked(content, [path.split(".") for path in paths])
    if content and not kept:
        raise ToolError(f"The answer has none of the fields that this tool picks: {', '.join(paths)}.")
    return kept


def _picked(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    if not all(paths):  # one of them ends here
        return value
    if isinstance(value, list):
        return [_picked(inner, paths) for inner in value]
    if not isinstance(value, dict):
        return None
    keys = dict.fromkeys(path[0] for path in paths if path[0] in value)
    return {key: _picked(value[key], [path[1:] for path in paths if path[0] == key]) for key in keys}
