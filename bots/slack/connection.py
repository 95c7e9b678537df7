"""The Socket Mode connection, and the way from an envelope to its listener."""

import asyncio
import json
import re
from collections.abc import Collection

from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from agent.chat.events import Arrival, Message, Place
from agent.chat.platform import Desk
from agent.errors import Temporary
from agent.retry import set_aside_if_broken
from bots.slack.api import Api, Json, sdk_log
from bots.slack.directory import Directory
from bots.slack.incoming import deleted_id, is_own, is_spoken, place_of, to_message
from bots.slack.interactions import Interactions
from bots.slack.missed import missed
from bots.slack.render import FORM_CALLBACK

CONNECT_SECONDS = 10
PING_SECONDS = 5
ANY = re.compile("")


class Connection(SocketModeClient):
    def __init__(self, app_token: str, api: Api, directory: Directory, desk: Desk, interactions: Interactions) -> None:
        super().__init__(app_token, logger=sdk_log, web_client=api, ping_interval=PING_SECONDS)
        self._api = api
        self._directory = directory
        self._desk = desk
        self._interactions = interactions

        async def authorize() -> AuthorizeResult:
            """Spares Bolt an `auth.test` of its own, which would count against the first click's three seconds."""
            return AuthorizeResult(enterprise_id=None, team_id=api.team, bot_user_id=api.user, bot_id=api.bot)

        # With `process_before_response`, the acknowledgement follows the listener, and an exception withholds it.
        self._app = AsyncApp(
            name="moim",
            logger=sdk_log,
            authorize=authorize,
            process_before_response=True,
            request_verification_enabled=False,
        )
        self._app.command(ANY)(interactions.on_command)
        self._app.message_shortcut(ANY)(interactions.on_shortcut)
        self._app.block_action(ANY)(interactions.on_click)
        self._app.view_submission(FORM_CALLBACK)(interactions.on_submission)
        self.socket_mode_request_listeners.append(self._on_envelope)

    async def connect(self) -> None:
        """The SDK would try one URL for ever, though it soon expires. After a time-out it asks for another."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await super().connect()  # type: ignore[no-untyped-call]
        finally:
            self.auto_reconnect_enabled = not self.closed

    async def issue_new_wss_url(self) -> str:
        """The SDK heeds Retry-After only in an error of its own, and would ask again with every ping."""
        try:
            return await super().issue_new_wss_url()
        except Temporary as failure:
            if self.current_session:  # at start-up the operator hears of it instead
                await asyncio.sleep(failure.retry_after or 0)
            raise

    async def _on_envelope(self, _: object, envelope: SocketModeRequest) -> None:
        ack: Json = {"envelope_id": envelope.envelope_id}
        if envelope.type == "events_api":
            # A turn brings three events or more. They need no routing, so they are spared the cost of Bolt's.
            await self._on_event(envelope.payload["event"])
        else:
            response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=envelope.payload))
            if response.status != 200:
                return
            if response.body:
                ack["payload"] = json.loads(response.body)
        await self.send_socket_mode_response(ack)

    async def _on_event(self, event: Json) -> None:
        """An exception withholds the acknowledgement, and Slack sends the event again."""
        if deleted := deleted_id(event):
            await self._desk.retract([deleted])
        elif message := await self._message(event):
            await self._desk.receive(message)
        elif event["type"] == "app_home_opened" and event.get("tab") == "home":
            self._interactions.on_home_opened(event["user"])
        elif event["type"] == "member_joined_channel" and event["user"] == self._api.user:
            is_group_dm = await self._directory.is_group_dm(event["channel"])
            place = Place(self._api.workspace, event["channel"], is_group_dm=is_group_dm)
            await self._desk.arrive(Arrival(place, float(event["event_ts"]), event.get("inviter", "")))

    async def catch_up(self, since: float, dms: Collection[str]) -> None:
        async for event in missed(self._api, since, dms):
            with set_aside_if_broken():
                if (message := await self._message(event)) and message.addressed:
                    await self._desk.receive(message)

    async def _message(self, event: Json) -> Message | None:
        if event["type"] not in ("message", "app_mention") or not is_spoken(event) or is_own(event, self._api):
            return None
        is_group_dm = await self._directory.is_group_dm(event["channel"], event.get("channel_type", ""))
        return to_message(event, place_of(event, self._api.workspace, is_group_dm), self._api)
