"""Reaching Discord: its addresses, the intents that it allows, and what to tell the operator when it refuses."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from agent.errors import PlatformRefusal, StartupError, Temporary
from bots.discord.errors import translated

_BAD_TOKEN_CLOSE = 4004
_BAD_TOKEN = "DISCORD_TOKEN: Discord rejected it. Reset the token on the Bot page of the Developer Portal."


@contextmanager
def addresses(api_url: str | None, gateway_url: str | None) -> Iterator[None]:
    """discord.py keeps both for the whole process."""
    before = Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY
    Route.BASE = api_url.rstrip("/") if api_url else before[0]
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway_url) if gateway_url else before[1]
    try:
        yield
    finally:
        Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = before


@asynccontextmanager
async def reaching(setting: str) -> AsyncIterator[None]:
    """One step of start-up, which depends on the address in `setting`."""
    try:
        async with translated():
            yield
    except discord.LoginFailure:
        raise StartupError(_BAD_TOKEN) from None
    except (Temporary, PlatformRefusal) as error:
        raise StartupError(f"{error}. Check the network, and {setting} if it is set.") from None


@asynccontextmanager
async def probing(token: str) -> AsyncIterator[discord.Client]:
    """A client that has logged in, and has reached the gateway without starting a session."""
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # Moim has no voice to warn about
    async with discord.Client(intents=discord.Intents(guilds=True)) as probe:
        async with reaching("DISCORD_API_URL"):
            await probe.login(token)
        async with reaching("DISCORD_GATEWAY_URL"):  # `connect` would retry this, and then fail obscurely
            await (await probe.http.ws_connect(str(DiscordWebSocket.DEFAULT_GATEWAY))).close()
        yield probe


def intents_of(probe: discord.Client) -> discord.Intents:
    """Asking for a privileged intent that is off closes the gateway, and a client's intents are fixed at its birth."""
    flags = probe.application_flags
    return discord.Intents(
        guilds=True,
        messages=True,
        message_content=flags.gateway_message_content or flags.gateway_message_content_limited,
        members=flags.gateway_guild_members or flags.gateway_guild_members_limited,
    )


async def stay_connected(client: discord.Client) -> None:
    """discord.py resumes and reconnects by itself, until Discord closes the gateway for good."""
    try:
        await client.connect()
    except discord.PrivilegedIntentsRequired:
        raise StartupError("DISCORD_TOKEN: an intent of this bot was turned off. Start Moim again.") from None
    except discord.ConnectionClosed as error:
        problem = _BAD_TOKEN if error.code == _BAD_TOKEN_CLOSE else f"Discord closed the gateway ({error.code})."
        raise StartupError(problem) from None
