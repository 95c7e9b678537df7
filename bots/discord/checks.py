"""Inviting the bot, and checking it. No gateway session is started, so a running server is not disturbed."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import discord

from agent.errors import StartupError
from agent.findings import Finding, failure, note, ok
from bots.discord import connection
from bots.discord.errors import PERMISSIONS
from bots.discord.servers import workspace_of

_MOST_SERVERS = 200  # one page of them
_PORTAL = "in the Developer Portal"

Admit = Callable[[Collection[str]], Collection[str]]  # from the workspaces that the bot is in, those that Moim serves


@dataclass(frozen=True, slots=True)
class Server:
    id: str
    name: str
    lacks: tuple[str, ...]  # permissions, by the names that Discord shows


@dataclass(frozen=True, slots=True)
class Application:
    id: int
    name: str
    intents: discord.Intents
    has_endpoint: bool
    needs_code_grant: bool
    servers: tuple[Server, ...]

    @property
    def invite_link(self) -> str:
        return discord.utils.oauth_url(self.id, permissions=discord.Permissions(**dict.fromkeys(PERMISSIONS, True)))

    def check_portal(self) -> Iterator[Finding]:
        yield ok(f"The token is that of {self.name}, and the gateway answers.")
        if self.has_endpoint:
            fix = f"Clear Interactions Endpoint URL, under General Information {_PORTAL}."
            yield failure("Clicks and commands go to another address, and never reach Moim.", fix)
        if self.needs_code_grant:
            fix = f"Turn off Requires OAuth2 Code Grant, on the Bot page {_PORTAL}."
            yield failure("No invite link works for this bot.", fix)
        for name, is_on, loss in (
            ("Message Content", self.intents.message_content, "every follow-up needs a mention"),
            ("Server Members", self.intents.members, "a role stands only for the members whom Moim has seen"),
        ):
            fix = f"Turn it on under Privileged Gateway Intents, on the Bot page {_PORTAL}."
            yield ok(f"The {name} intent is on.") if is_on else note(f"The {name} intent is off, so {loss}.", fix)

    def check_servers(self, admit: Admit) -> Iterator[Finding]:
        present = {workspace_of(server.id): server for server in self.servers}
        if not present:
            yield failure("The bot is in no server.", f"Invite it: {self.invite_link}")
            return
        try:
            served = admit(present)
        except StartupError as error:
            yield failure(str(error), "Or choose among them with `moim setup`.")
            return
        for workspace in sorted({*served} - {*present}):
            fix = f"Correct DISCORD_GUILD_IDS, or invite it: {self.invite_link}"
            yield failure(f"The bot is not in the server {workspace.partition(':')[2]}, which Moim is to serve.", fix)
        for workspace, server in present.items():
            if workspace not in served:
                yield note(f"{server.name} gets no answers.", f"To serve it, add {server.id} to DISCORD_GUILD_IDS.")
            elif server.lacks:
                fix = f"Give them to the bot's role, or invite it again: {self.invite_link}"
                yield failure(f"In {server.name} the bot lacks {', '.join(server.lacks)}.", fix)
            else:
                yield ok(f"In {server.name} the bot has all {len(PERMISSIONS)} permissions.")


async def look_up(token: str, api_url: str | None, gateway_url: str | None) -> Application:
    """Raises `StartupError`, as start-up would."""
    with connection.addresses(api_url, gateway_url):
        async with connection.probing(token) as probe, connection.reaching("DISCORD_API_URL"):
            guilds = await probe.http.get_guilds(_MOST_SERVERS, with_counts=False)
            about = probe.application
            assert about is not None
            return Application(
                about.id,
                about.name,
                connection.intents_of(probe),
                bool(about.interactions_endpoint_url),
                about.bot_require_code_grant,
                tuple(Server(str(one["id"]), one["name"], _lacking(int(one.get("permissions", 0)))) for one in guilds),
            )


def _lacking(bits: int) -> tuple[str, ...]:
    granted = discord.Permissions(bits)
    return tuple(name for key, name in PERMISSIONS.items() if not (granted.administrator or getattr(granted, key)))
