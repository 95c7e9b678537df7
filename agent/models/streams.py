"""Server-sent events, read from the raw response. The SDKs' own reader would be a sixth of a turn's CPU."""

import asyncio
import json
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any

import httpx2

from agent.errors import ModelFailure

# Counted on the wire, where a token takes about 250 bytes, so it bounds text, reasoning and calls alike.
MAX_REPLY_BYTES = 16 * 2**20
_LAST_BYTES = 0.5  # seconds


async def read_events(response: httpx2.Response, on_event: Callable[[Any], None]) -> None:
    """Pass on the JSON of each whole event."""
    unended: list[bytes] = []  # the pieces of a line
    data: list[bytes] = []  # the lines of an event
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            if response.num_bytes_downloaded > MAX_REPLY_BYTES:
                raise ModelFailure("cut_off", f"The reply ran past {MAX_REPLY_BYTES:,} bytes.")
            end = chunk.rfind(b"\n") + 1
            if not end:
                unended.append(chunk)
                continue
            lines, unended = b"".join([*unended, chunk[:end]]).splitlines(), [chunk[end:]]
            for line in lines:
                if line.startswith(b"data:"):
                    data.append(line[5:])
                elif data and not line:
                    text, data = b"\n".join(data).decode().strip(), []
                    if text == "[DONE]":
                        # Only a response that is read to its end leaves the connection fit for the next.
                        with suppress(TimeoutError, httpx2.HTTPError):
                            async with asyncio.timeout(_LAST_BYTES):
                                await anext(chunks, None)
                        return
                    if text:
                        on_event(json.loads(text))
