"""Discord's failures, as the agent's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import discord

from agent.errors import PlatformRefusal, Temporary
from agent.retry import wait_asked_for

CALL_SECONDS = 30  # discord.py would wait five minutes for an answer

THREAD_ARCHIVED = 50083
THREAD_EXISTS = 160004

PERMISSIONS = {  # all that Moim uses, by the names that Discord shows
    "view_channel": "View Channel",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "create_public_threads": "Create Public Threads",
    "embed_links": "Embed Links",
    "attach_files": "Attach Files",
    "read_message_history": "Read Message History",
    "create_events": "Create Events",
}


@asynccontextmanager
async def translated() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            yield
    except discord.RateLimited as error:
        raise Temporary("Discord's rate limit was reached", error.retry_after) from None
    except discord.HTTPException as error:
        message = f"Discord answered {error.status} (code {error.code}): {error.text[:300]}"
        if error.status != 429 and error.status < 500:
            raise PlatformRefusal(message) from None
        raise Temporary(message, wait_asked_for(error.response.headers)) from None
    except (aiohttp.ClientError, OSError) as error:
        # Only the type: the text can hold an address, and an interaction's address holds its token.
        raise Temporary(f"Discord did not answer ({type(error).__name__})") from None


def require(channel: object, *permissions: str) -> None:
    """Ask the cache first, because Discord does not say which permission is missing, and at times not that one is."""
    if not isinstance(channel, discord.abc.GuildChannel | discord.Thread):
        return
    granted = channel.permissions_for(channel.guild.me)
    for permission in ("view_channel", *permissions):
        if not getattr(granted, permission):
            name = PERMISSIONS[permission]
            raise PlatformRefusal(f"Moim lacks {name} in channel {channel.id}", missing=name)
