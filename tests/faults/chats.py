"""Slack and Discord as the fault suite meets them: rooms to talk in, and ways to fail."""

import asyncio
import random
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from agent.clock import Clock
from tests.fakes.discord_interactions import COMPONENT
from tests.fakes.discord_rules import BUTTON
from tests.fakes.discord_world import EPOCH_MS
from tests.fakes.slack_socket import ACK_SECONDS, Sockets
from tests.fakes.slack_workspace import MOIM
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam

SLACK_METHODS = ("chat.postMessage", "chat.update", "chat.startStream", "conversations.replies", "users.info")
DISCORD_ROUTES = (("POST", "/messages"), ("POST", "/threads"), ("GET", "/messages"), ("PATCH", ""))


@dataclass(frozen=True)
class Reply:
    text: str
    posted_at: float
    is_streaming: bool = False
    confirm: tuple | None = None  # its button


class SharedSockets(Sockets):
    """As Slack does, gives each envelope to any one connection, and an event again if it is not acknowledged."""

    def _attempt(self, envelope_id, envelope):
        random.shuffle(self.open)
        super()._attempt(envelope_id, envelope)

    async def keep_redelivering(self):
        while True:
            await asyncio.sleep(0.5)
            for envelope_id, envelope in list(self.unacked.items()):
                if time.monotonic() - envelope.sent_at > ACK_SECONDS * min(envelope.attempts, 10):
                    if envelope.type == "events_api":
                        self._attempt(envelope_id, envelope)
                    else:
                        del self.unacked[envelope_id]


class Slack(SlackTeam):
    def __init__(self):
        super().__init__(Clock())
        self.fake.sockets, self.fake.calls = SharedSockets(self.fake.changed), deque(maxlen=1)

    async def __aenter__(self):
        self._redelivering = asyncio.create_task(self.fake.sockets.keep_redelivering())
        return await super().__aenter__()

    async def __aexit__(self, *failure):
        self._redelivering.cancel()
        await super().__aexit__(*failure)

    def room(self, name, fate, rows):
        return SlackRoom(self, name, fate)

    def fail_next(self, chance, status):
        self.fake.fail_next(chance.choice(SLACK_METHODS), status=200 if status == 429 else status)

    async def close_sockets(self):
        with suppress(ConnectionError):  # its server has just died
            await self.fake.sockets.ask_to_reconnect()

    def silence_a_socket(self):
        for socket in self.fake.sockets.open[:1]:
            socket.send_str = socket.pong = lambda *_, **__: asyncio.sleep(0)


class SlackRoom:
    """Each has a person of its own, so that nobody meets their rate limit."""

    def __init__(self, team, name, fate):
        self._team, self._fake, self._root = team, team.fake, None
        self._person = team.fake.add_user(f"U{name}", f"Person {name}")
        self._is_dm = fate == "closed DM"
        self._channel = team.fake.dm(self._person) if self._is_dm else team.fake.add_channel(f"C{name}", [self._person])

    @property
    def lane(self):
        """The end of its session's name."""
        return self._person if self._is_dm else self._root

    def say(self, text):
        """Returns a test of whether Moim has acknowledged it."""
        sent, envelopes = self._fake.say(self._person, self._channel, f"<@{MOIM}> {text}", self._root)
        self._root = None if self._is_dm else self._root or sent
        return lambda: any(envelope.acked for envelope in envelopes)

    def replies(self):
        return [self._reply(post) for post in self._fake.from_moim(self._channel)]

    def dms(self):
        return [post.text for post in self._fake.from_moim(self._fake.dm(self._person))]

    def press(self, button):
        self._fake.click(self._person, *button)

    def delete_thread(self):
        self._fake.delete(self._root)

    def shut(self, is_shut):
        self._fake.channels[self._channel].closed = is_shut

    def leave(self):
        """The next message starts a thread."""
        self._root = None

    def _reply(self, post):
        return Reply(post.text, float(post.ts), post.streaming, self._team.shown(post).buttons.get("Confirm"))


class Discord(DiscordTeam):
    def __init__(self):
        super().__init__(Clock())
        self.fake.calls, self.fake.typing = deque(maxlen=1), deque(maxlen=1)
        self.fake.gateway.heartbeat_seconds = 1

    def room(self, name, fate, rows):
        return DiscordRoom(self, name, fate, rows)

    def fail_next(self, chance, status):
        method, path = chance.choice(DISCORD_ROUTES)
        self.fake.fail_next(status, method=method, path=path, via=chance.random() < 0.5)

    async def close_sockets(self):
        await self.fake.gateway.disconnect()

    def silence_a_socket(self):
        for link in self.fake.gateway.links[-1:]:
            link.is_silent = True

    @lru_cache(maxsize=4096)  # noqa: B019
    def reply(self, post, version):
        shown = self.shown(post)
        return Reply(shown.text, ((int(post.id) >> 22) + EPOCH_MS) / 1000, confirm=shown.buttons.get("Confirm"))


class DiscordRoom:
    def __init__(self, team, name, fate, rows):
        self._team, self._fake, self._world, self._rows = team, team.fake, team.world, rows
        self._person, self._root, self._starters = team.world.add_user(f"person{name}"), None, []
        self._is_dm, self._channel = fate == "closed DM", team.find_channel("general")
        team.guild.members[self._person] = []
        if self._is_dm:
            self._channel = team.world.dm(self._person)
        elif fate == "missing permission":
            self._channel = team.world.add_channel(team.guild, name)
            team.fake.gateway.dispatch("CHANNEL_CREATE", self._channel.payload(), "guilds")

    @property
    def lane(self):
        return self._person.id if self._is_dm else self._root.id

    def say(self, text):
        """Discord has no acknowledgement, so the test is whether Moim has stored it."""
        where = self._thread() if self._root else self._channel
        post = self._fake.post(self._person, where, {"content": f"<@{self._world.bot.id}> {text}"})
        if not (self._root or self._is_dm):
            self._root = post
            self._starters.append(post.id)
        return lambda: self._rows(f"select 1 from seen where message = '{post.id}'")

    def replies(self):
        places = [self._channel] if self._is_dm else filter(None, map(self._world.channels.get, self._starters))
        posts = (post for place in places for post in place.messages.values() if post.author is self._world.bot)
        return [self._team.reply(post, len(post.versions)) for post in posts]

    def dms(self):
        return [self._team.shown(post).text for post in self._world.dm(self._person).messages.values()]

    def press(self, button):
        post, control = button
        data = {"component_type": BUTTON, "custom_id": control}
        self._fake.interactions.begin(COMPONENT, self._person, post.channel, data, post)

    def delete_thread(self):
        self._fake.delete_thread(self._thread())
        self._fake.delete(self._root)

    def shut(self, is_shut):
        if self._is_dm:
            self._person.takes_dms = not is_shut
        else:
            self._channel.only = {self._person} if is_shut else None
            self._fake.gateway.dispatch("CHANNEL_UPDATE", self._channel.payload(), "guilds")

    def leave(self):
        """As Discord archives an idle thread."""
        if self._root and self._root.id in self._world.channels:
            self._fake.set_archived(self._thread(), True)
        self._root = None

    def _thread(self):
        known = self._world.channels.get(self._root.id)
        return known or self._fake.start_thread(self._channel, "A thread", starter_id=self._root.id)
