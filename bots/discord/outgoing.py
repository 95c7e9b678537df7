"""Posting, finding and editing Moim's messages, and showing that it is typing."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta

import discord
from discord.http import handle_message_parameters

from agent.chat.cards import Answer, Content
from agent.chat.events import Place
from agent.chat.platform import Sent
from agent.errors import PlatformRefusal, Temporary
from bots.discord import render
from bots.discord.destinations import Destinations
from bots.discord.errors import THREAD_ARCHIVED, require, translated
from bots.discord.servers import Servers

NONCE_LIMIT = 25
NONCE_LIFE = timedelta(minutes=1)  # on the safe side of Discord's "a few minutes"
SEARCHED_MESSAGES = 50
TYPING_SECONDS = 8  # the indicator lapses after ten
TYPING_RENEWALS = 15


class Outgoing:
    def __init__(self, client: discord.Client, servers: Servers) -> None:
        self._client = client
        self._servers = servers
        self._destinations = Destinations(client, servers)
        self._typing: dict[str, asyncio.Task[None]] = {}

    async def post(self, place: Place, content: Content, key: str, is_preview: bool = False) -> Sent:
        self._stop_typing(place)
        destination = await self._destinations.opened(place)
        channel, starter = destination.channel, destination.starter
        rendered = render.message(content)
        sending = "send_messages_in_threads" if isinstance(channel, discord.Thread) else "send_messages"
        require(channel, sending, *_permissions_for(rendered))
        if starter and starter.guild and channel.permissions_for(starter.guild.me).read_message_history:
            message = await starter.reply(**rendered, nonce=key)
        else:
            message = await channel.send(**rendered, nonce=key)
        sent = Sent(str(channel.id), str(message.id))
        if not _shows(message, rendered):  # the nonce brought back an earlier attempt, such as a preview
            if is_preview:
                raise PlatformRefusal("another server has posted this answer already")
            await self._replace(sent, content)
        return sent

    async def find(self, place: Place, content: Content) -> Sent | None:
        """Discord keeps no nonce with a message, so once it has forgotten one only the content can tell."""
        channel = (await self._destinations.existing(place)).channel
        rendered = render.message(content)
        async for message in channel.history(limit=SEARCHED_MESSAGES):
            if message.author == self._client.user and (_shows(message, rendered) or _previews(message, content)):
                age = discord.utils.utcnow() - message.created_at
                return None if abs(age) < NONCE_LIFE else Sent(str(channel.id), str(message.id))
            if not rendered["view"].children:
                break  # with no ids to tell them apart, the same words further up may answer an earlier question
        return None

    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        self._stop_typing(place)
        require(self._client.get_channel(int(sent.channel)), *_permissions_for(render.message(content)))
        try:
            await self._replace(sent, content)
        except discord.NotFound:
            # The old nonce could bring back the message that is gone.
            return await self.post(
                place, content, hashlib.sha256(f"{key}/{sent.id}".encode()).hexdigest()[:NONCE_LIMIT]
            )
        except discord.HTTPException as error:
            thread = (
                await self._servers.thread(place.workspace, sent.channel) if error.code == THREAD_ARCHIVED else None
            )
            if thread is None:
                raise
            await thread.edit(archived=False)
            await self._replace(sent, content)
        return sent

    async def _replace(self, sent: Sent, content: Content) -> None:
        """`PartialMessage.edit` cannot set flags, and the one that stopped a preview's links would hide a card."""
        rendered = render.message(content)
        with handle_message_parameters(
            content=rendered["content"],
            embeds=rendered["embeds"],
            attachments=rendered["files"],
            view=rendered["view"],
            allowed_mentions=rendered["allowed_mentions"],
            flags=discord.MessageFlags(suppress_embeds=rendered["suppress_embeds"]),
        ) as parameters:
            await self._client.http.edit_message(sent.channel, sent.id, params=parameters)

    async def show_typing(self, place: Place, is_typing: bool) -> None:
        if not is_typing:
            self._stop_typing(place)
        elif place.key not in self._typing:
            self._typing[place.key] = asyncio.create_task(self._keep_typing(place))
            await self._type(place)

    async def _type(self, place: Place) -> None:
        await (await self._destinations.existing(place)).channel.typing()

    async def _keep_typing(self, place: Place) -> None:
        with suppress(Temporary, PlatformRefusal):
            for _ in range(TYPING_RENEWALS):
                await asyncio.sleep(TYPING_SECONDS)
                async with translated():
                    await self._type(place)
        del self._typing[place.key]

    def _stop_typing(self, place: Place) -> None:
        if task := self._typing.pop(place.key, None):
            task.cancel()

    def close(self) -> None:
        while self._typing:
            self._typing.popitem()[1].cancel()


def _permissions_for(rendered: render.Rendered) -> list[str]:
    needed = {"embed_links": rendered["embeds"], "attach_files": rendered["files"]}
    return [permission for permission, parts in needed.items() if parts]


def _words(embed: discord.Embed) -> tuple[str | None, ...]:
    return embed.title, embed.description, embed.footer.text


def _previews(message: discord.Message, content: Content) -> bool:
    is_bare_text = bool(message.content) and not (message.embeds or message.components or message.attachments)
    return is_bare_text and isinstance(content, Answer) and content.text.startswith(message.content)


def _shows(message: discord.Message, rendered: render.Rendered) -> bool:
    rows = (row for row in message.components if isinstance(row, discord.ActionRow))
    return (
        message.content == rendered["content"]
        and list(map(_words, message.embeds)) == list(map(_words, rendered["embeds"]))
        and [control.custom_id for row in rows for control in row.children]
        == [getattr(control, "custom_id", None) for control in rendered["view"].children]
        and len(message.attachments) == len(rendered["files"])
    )
