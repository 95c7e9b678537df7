"""Slack as a `Platform`."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack

from agent.chat.cards import Content
from agent.chat.events import Attachment, Message, Person, Place
from agent.chat.platform import Desk, Operation, Platform, Rate, Sent
from agent.errors import StartupError, Temporary
from bots.slack.api import TOKENS, Api, Refused
from bots.slack.connection import Connection
from bots.slack.directory import Directory
from bots.slack.incoming import is_spoken, to_message
from bots.slack.interactions import Interactions
from bots.slack.posts import Posts
from bots.slack.render import TEXT_LIMIT

START_SECONDS = 15

POST_BURST = 5
PER_MINUTE = {
    "chat.update": 50,
    "chat.startStream": 20,
    "chat.appendStream": 100,
    "chat.stopStream": 20,
    "assistant.threads.setStatus": 100,
}
METHODS: dict[Operation, tuple[str, str]] = {  # with native streaming, and without
    "post": ("chat.postMessage", "chat.postMessage"),
    "edit": ("chat.update", "chat.update"),
    "status": ("assistant.threads.setStatus", "assistant.threads.setStatus"),
    "preview_start": ("chat.startStream", "chat.postMessage"),
    "preview_more": ("chat.appendStream", "chat.update"),
    "preview_end": ("chat.stopStream", "chat.update"),
}


class Slack(Platform):
    name = "slack"
    text_limit = TEXT_LIMIT

    def __init__(self, bot_token: str, app_token: str, api_url: str | None = None) -> None:
        self._tokens = {"SLACK_BOT_TOKEN": bot_token.strip(), "SLACK_APP_TOKEN": app_token.strip()}
        self._api = Api(bot_token, api_url)
        self._directory = Directory(self._api)
        self._posts = Posts(self._api, self._directory)
        self._running = AsyncExitStack()
        self._connection: Connection | None = None

    async def start(self, desk: Desk) -> None:
        self._check_token_shapes()
        self._api.open()
        self._running.push_async_callback(self._api.close)
        self._running.callback(self._directory.roster.close)
        interactions = Interactions(self._api, self._directory, desk)
        self._running.push_async_callback(interactions.close)
        connection = Connection(self._tokens["SLACK_APP_TOKEN"], self._api, self._directory, desk, interactions)
        self._connection = connection
        self._running.push_async_callback(connection.close)
        try:
            async with asyncio.timeout(START_SECONDS):
                # Both tokens are tried, so that both can be reported.
                identity, url = await asyncio.gather(
                    self._api.identify(), connection.issue_new_wss_url(), return_exceptions=True
                )
                self._check_rejections()
                if isinstance(identity, BaseException):
                    raise identity
                if isinstance(url, Refused):
                    raise StartupError(_token_problem("SLACK_APP_TOKEN", f"was rejected by Slack ({url.code})"))
                if isinstance(url, BaseException):
                    raise url
                connection.wss_uri = url
                await connection.connect()
        except (Temporary, Refused, TimeoutError) as failure:
            reason = str(failure) or "timed out"
            raise StartupError(f"Slack cannot be reached ({reason}). Check the network and SLACK_API_URL.") from None

    async def wait(self) -> None:
        await self._api.ended.wait()
        self._check_rejections()

    async def stop(self) -> None:
        await self._running.aclose()

    async def is_connected(self) -> bool:
        return self._connection is not None and await self._connection.is_connected()

    async def catch_up(self, since: float, dms: Collection[str]) -> None:
        if self._connection:
            await self._connection.catch_up(since, dms)

    def rate(self, operation: Operation, place: Place) -> Rate | None:
        if operation == "status" and not place.thread:
            return None
        streaming, plain = METHODS[operation]
        method = streaming if self._posts.streams_in(place) else plain
        if method == "chat.postMessage":
            return Rate(f"{place.workspace}/{method}/{place.person or place.channel}", 60, POST_BURST)
        return Rate(f"{place.workspace}/{method}", PER_MINUTE[method], PER_MINUTE[method] // 4)

    async def post(self, place: Place, content: Content, key: str) -> Sent:
        return await self._posts.post(place, content, key)

    async def find(self, place: Place, content: Content, key: str) -> Sent | None:
        return await self._posts.find(place, content, key)

    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        return await self._posts.edit(place, sent, content, key)

    async def remove(self, sent: Sent) -> None:
        await self._api.chat_delete(channel=sent.channel, ts=sent.id)

    async def preview(self, place: Place, sent: Sent | None, text: str, key: str, reader: str) -> Sent:
        return await self._posts.preview(place, sent, text, key, reader)

    async def show_status(self, place: Place, text: str) -> None:
        if place.thread:
            channel = await self._directory.channel(place)
            await self._api.assistant_threads_setStatus(channel_id=channel, thread_ts=place.thread, status=text)

    async def history(self, message: Message, limit: int) -> Sequence[Message]:
        place = message.place
        if place.thread == message.id or limit < 1:
            return []
        if place.thread:
            pages = self._api.pages("conversations.replies", channel=place.channel, ts=place.thread, latest=message.id)
            # Slack repeats the first message on every page.
            events = list({event["ts"]: event async for page in pages for event in page["messages"]}.values())
        else:
            page = await self._api.conversations_history(channel=place.channel, latest=message.id, limit=limit)
            events = page["messages"][::-1]
        spoken = [event for event in events if is_spoken(event) and event["ts"] < message.id]
        del spoken[1 : max(1, len(spoken) - limit + 1)]
        return [to_message(event, place, self._api) for event in spoken]

    async def download(self, attachment: Attachment, most: int) -> bytes:
        return await self._api.download(attachment.source, most)

    async def person(self, workspace: str, person: str, fresh: bool = False) -> Person | None:
        return await self._directory.person(person, fresh)

    async def search(self, workspace: str, name: str) -> Sequence[Person]:
        return await self._directory.roster.search(name)

    async def members(self, workspace: str, group: str) -> Sequence[Person]:
        return await self._directory.members(group)

    async def groups_of(self, workspace: str, person: str, among: Collection[str]) -> Collection[str]:
        verdicts = await asyncio.gather(*(self._directory.belongs(person, group) for group in among))
        return {group for group, belongs in zip(among, verdicts, strict=True) if belongs}

    async def audience(self, place: Place, among: Collection[str]) -> Collection[str]:
        return await self._directory.audience(place, among)

    def _check_token_shapes(self) -> None:
        """Slack's own answer is no test of this: `auth.test` accepts an app token, and a person's too."""
        problems = [
            _token_problem(variable, f"is not a token that starts with {prefix}")
            for variable, (prefix, _) in TOKENS.items()
            if not re.fullmatch(rf"(xoxe\.)?{prefix}[!-~]+", self._tokens[variable])
        ]
        if problems:
            raise StartupError(*problems)

    def _check_rejections(self) -> None:
        if rejections := sorted(self._api.rejections.items()):
            raise StartupError(*(_token_problem(name, f"was rejected by Slack ({code})") for name, code in rejections))


def _token_problem(variable: str, problem: str) -> str:
    return f"{variable} {problem}. Use {TOKENS[variable][1]} in the Slack app's settings."
