"""Moim's own messages: posting, streaming, editing, and finding one again."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from agent.chat.cards import Answer, Card, Content, File, Notice, note
from agent.chat.events import Place
from agent.chat.platform import Sent
from agent.errors import Temporary
from bots.slack import render
from bots.slack.api import Api, Json, Refused
from bots.slack.directory import Directory
from bots.slack.incoming import is_own, neutral_text, written_text
from bots.slack.recent import Recent

POST, PREVIEW = "moim_post", "moim_preview"  # metadata event types
NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
STREAM_SECONDS = 600  # Slack has closed it long before
SEARCH_DEPTH = 100
STREAM_OVER = ("message_not_in_streaming_state", "stopped_by_user", "message_not_found")

URL = re.compile(r"://|\]\(")
DOMAIN = re.compile(r"[a-z0-9]\.[a-z]{2}", re.IGNORECASE)
CODE = re.compile(r"`[^`]+`")


@dataclass(slots=True)
class Stream:
    shown: str | None  # None once a call has failed in a way that leaves it unknown


class Posts:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._streams: Recent[Stream] = Recent(STREAM_SECONDS)
        self._channels_without_streams: set[str] = set()

    def streams_in(self, place: Place) -> bool:
        return bool(place.thread) and place.channel not in self._channels_without_streams

    async def post(self, place: Place, content: Content, key: str, kind: str = POST) -> Sent:
        channel, thread = await self._directory.channel(place), place.thread or None
        if isinstance(content, File):
            # An upload takes no metadata, so a block's id holds the key. Slack tells the file's id, not the message's.
            file = await self._api.upload(
                channel=channel,
                thread_ts=thread,
                filename=content.name,
                content=content.body,
                blocks=[render.caption(content, block_id=key)],
            )
            return Sent(channel, file)
        where = {"channel": channel, "thread_ts": thread}
        posted = await write(self._api.chat_postMessage, content, metadata=_tag(kind, key), **where, **NO_PREVIEWS)
        return Sent(channel, posted["ts"])

    async def preview(self, place: Place, sent: Sent | None, text: str, key: str, reader: str) -> Sent:
        if sent is None:
            return await self._start_preview(place, text, key, reader)
        if await self._extend(self._api.chat_appendStream, sent, text):
            return sent
        return await self._update(place, sent, Answer(text), key, PREVIEW)

    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        # Only a new post can carry a file, or forbid link previews.
        if isinstance(content, File) or (isinstance(content, Answer) and _has_link(content.text)):
            return await self._repost(place, sent, content, key)
        stop = self._api.chat_stopStream
        if isinstance(content, Answer) and await self._extend(stop, sent, content.text, metadata=_tag(POST, key)):
            self._streams.forget(_name(sent))
            return sent
        return await self._update(place, sent, content, key, POST)

    async def find(self, place: Place, content: Content, key: str) -> Sent | None:
        """If all that got through was a preview, it is completed, so that half an answer never passes for the whole."""
        channel = await self._directory.channel(place)
        own = await self._own_messages(channel, place.thread)
        if sent := _tagged(own, channel, POST, key):
            return sent
        if unfinished := _tagged(own, channel, PREVIEW, key) or self._lost_stream(own, channel, content):
            return await self.edit(place, unfinished, content, key)
        await self._clear_orphan(own, channel)
        return None

    async def _start_preview(self, place: Place, text: str, key: str, reader: str) -> Sent:
        if not self.streams_in(place):
            return await self.post(place, Answer(text), key, PREVIEW)
        channel = await self._directory.channel(place)
        try:
            started = await self._api.chat_startStream(
                channel=channel,
                thread_ts=place.thread,
                markdown_text=text,
                recipient_user_id=reader,
                recipient_team_id=self._api.team,
            )
        except Refused:
            sent = await self.post(place, Answer(text), key, PREVIEW)
            self._channels_without_streams.add(channel)  # a post went through, so the objection was to streaming
            return sent
        sent = Sent(channel, started["ts"])
        self._streams.put(_name(sent), Stream(text))
        return sent

    async def _extend(self, method: Callable[..., Awaitable[object]], sent: Sent, text: str, **arguments: Any) -> bool:
        """Send a stream the part of `text` that it lacks. False if that is not the way to show `text`."""
        stream = self._streams.get(_name(sent))
        if stream is None or stream.shown is None or not text.startswith(stream.shown):
            return False
        shown, stream.shown = stream.shown, None
        try:
            if text != shown or arguments:
                await method(channel=sent.channel, ts=sent.id, markdown_text=text[len(shown) :] or None, **arguments)
        except Refused:
            return False
        except Temporary as failure:
            if failure.retry_after is not None:  # turned away at the door, so nothing changed
                stream.shown = shown
            raise
        stream.shown = text
        return True

    async def _update(self, place: Place, sent: Sent, content: Card | Answer | Notice, key: str, kind: str) -> Sent:
        arguments = {"channel": sent.channel, "ts": sent.id, "metadata": _tag(kind, key)}
        if self._streams.get(_name(sent)):
            await self._stop_stream(sent)
        try:
            await write(self._api.chat_update, content, **arguments)
        except Refused as refusal:
            if refusal.code == "streaming_state_conflict":  # a stream from before a restart
                await self._stop_stream(sent)
                await write(self._api.chat_update, content, **arguments)
            elif refusal.code in ("message_not_found", "edit_window_closed"):
                return await self._post_once(place, content, key, kind)
            else:
                raise
        return sent

    async def _repost(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        try:
            await self._api.chat_delete(channel=sent.channel, ts=sent.id)
        except Refused as refusal:
            if refusal.code == "message_not_found":
                return await self._post_once(place, content, key, POST)
            await self._stop_stream(sent)
            await self._api.chat_delete(channel=sent.channel, ts=sent.id)
        self._streams.forget(_name(sent))
        return await self.post(place, content, key)

    async def _post_once(self, place: Place, content: Content, key: str, kind: str) -> Sent:
        """Stand in for a message that is gone, unless an interrupted attempt already has."""
        channel = await self._directory.channel(place)
        earlier = _tagged(await self._own_messages(channel, place.thread), channel, kind, key)
        return earlier or await self.post(place, content, key, kind)

    async def _stop_stream(self, sent: Sent) -> None:
        try:
            await self._api.chat_stopStream(channel=sent.channel, ts=sent.id)
        except Refused as refusal:
            if refusal.code not in STREAM_OVER:
                raise
        self._streams.forget(_name(sent))

    async def _own_messages(self, channel: str, thread: str) -> list[Json]:
        """Newest first. Where Moim may post but not read, it finds nothing: a repeat is better than a loss."""
        arguments: Json = {"channel": channel, "include_all_metadata": True}
        try:
            if thread:
                pages = self._api.pages("conversations.replies", ts=thread, **arguments)
                messages = [message async for page in pages for message in page["messages"]][::-1]
            else:
                messages = (await self._api.conversations_history(limit=SEARCH_DEPTH, **arguments))["messages"]
        except Refused as refusal:
            # A reply to a message that has been deleted lands in the channel.
            return await self._own_messages(channel, "") if thread and refusal.code == "thread_not_found" else []
        return [message for message in messages if is_own(message, self._api)]

    def _lost_stream(self, own: list[Json], channel: str, content: Content) -> Sent | None:
        """A stream takes metadata only when it stops. Until then it is known by its words."""
        if isinstance(content, Answer):
            for message in own:
                shown = neutral_text(written_text(message, self._api))
                if _is_untagged(message) and shown and _letters(content.text).startswith(_letters(shown)):
                    return Sent(channel, message["ts"])
        return None

    async def _clear_orphan(self, own: list[Json], channel: str) -> None:
        """Remove a stream that a crash left open in other words. That it can be stopped proves it is one."""
        orphan = next((Sent(channel, message["ts"]) for message in own if _is_untagged(message)), None)
        if orphan and not self._streams.get(_name(orphan)):
            with suppress(Refused):
                await self._api.chat_stopStream(channel=channel, ts=orphan.id)
                await self._api.chat_delete(channel=channel, ts=orphan.id)


async def write(
    method: Callable[..., Awaitable[AsyncSlackResponse]], content: Card | Answer | Notice, **arguments: Any
) -> AsyncSlackResponse:
    """Call a method that takes a message. `parse` keeps Slack from making links in the notification text."""
    try:
        return await method(**render.message(content), parse="none", **arguments)
    except Refused as refusal:
        if not isinstance(content, Answer) or refusal.code not in ("invalid_blocks", "msg_blocks_too_long"):
            raise
        # Slack turns each heading and table into a block, and can then refuse its own result as too large.
        return await write(method, note(content.text), **arguments)


def _tag(kind: str, key: str) -> Json:
    return {"event_type": kind, "event_payload": {"key": key}}


def _tagged(own: list[Json], channel: str, kind: str, key: str) -> Sent | None:
    for message in own:
        if message.get("metadata") == _tag(kind, key):
            return Sent(channel, message["ts"])
        if message.get("files") and any(block.get("block_id") == key for block in message.get("blocks", ())):
            return Sent(channel, message["files"][0]["id"])
    return None


def _is_untagged(message: Json) -> bool:
    return "metadata" not in message and "files" not in message


def _has_link(markdown: str) -> bool:
    return bool(URL.search(markdown) or DOMAIN.search(CODE.sub("", markdown)))


def _letters(text: str) -> str:
    """Slack gives Markdown back in its own markup, so only the letters can be compared."""
    return "".join(filter(str.isalnum, text))


def _name(sent: Sent) -> str:
    return f"{sent.channel}/{sent.id}"
