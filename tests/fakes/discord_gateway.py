"""The stand-in's gateway: IDENTIFY, RESUME, intents and member chunks."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web
from discord import Intents

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, REQUEST_MEMBERS, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 8, 9, 10, 11
RESUMABLE = 4  # sessions without a connection


@dataclass(eq=False)
class Session:
    intents: Intents
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    events: list = field(default_factory=list)  # all of them, so that RESUME can replay
    link: "Link | None" = None

    def dispatch(self, name, data, intent=None):
        if intent is None or getattr(self.intents, intent):
            self.events.append({"op": DISPATCH, "t": name, "s": len(self.events) + 1, "d": data})
            if self.link:
                self.link.outbox.put_nowait(self.events[-1])


@dataclass
class Link:
    socket: web.WebSocketResponse
    outbox: asyncio.Queue = field(default_factory=asyncio.Queue)  # frames, and the bytes of pings
    pings: dict = field(default_factory=dict)
    is_silent: bool = False  # it stays open, and nothing comes out of it

    async def write(self):
        with suppress(ConnectionError):
            while True:
                frame = await self.outbox.get()
                if not self.is_silent:
                    await (self.socket.ping(frame) if isinstance(frame, bytes) else self.socket.send_json(frame))

    async def flush(self):
        """A ping, since discord.py rations heartbeats to 110 a minute."""
        mark = secrets.token_bytes(8)
        self.pings[mark] = answer = asyncio.get_running_loop().create_future()
        self.outbox.put_nowait(mark)
        return await asyncio.wait_for(answer, 30)


class Gateway:
    def __init__(self, world, token, approved):
        self.world, self.token, self.approved = world, token, approved
        self.url = ""
        self.sessions = []  # each is sent every event, and a new one nothing from before
        self.heartbeat_seconds = 41.25
        self.identifies = self.resumes = 0
        self.arrivals = asyncio.Event()  # clear it to hold back the servers that follow READY
        self.arrivals.set()
        self._live = asyncio.Event()
        self._sockets = set()

    @property
    def session(self):
        return self.sessions[-1] if self.sessions else None

    @property
    def links(self):
        return [session.link for session in self.sessions if session.link]

    @property
    def reads_content(self):
        return bool(self.session and self.session.intents.message_content)

    def dispatch(self, name, data, intent=None):
        for session in self.sessions:
            session.dispatch(name, data, intent)

    async def connected(self):
        """A killed bot's socket can look open for a moment, so it has to answer."""
        async with asyncio.timeout(30):
            await self._live.wait()
            while not await self.flush():
                await self._live.wait()

    async def flush(self):
        """Whether a bot has read every event so far."""
        answers = [await session.link.flush() for session in list(self.sessions) if session.link]
        return any(answers)

    async def disconnect(self, code=4000):
        """4000 can be resumed; 4004 is a token that was reset."""
        self._live.clear()
        for session in self.sessions:
            session.link = None
        for socket in list(self._sockets):
            await socket.close(code=code)

    async def serve(self, request):
        link = Link(web.WebSocketResponse(autoping=False, timeout=1))
        await link.socket.prepare(request)
        self._sockets.add(link.socket)
        writer = asyncio.create_task(link.write())
        link.outbox.put_nowait({"op": HELLO, "d": {"heartbeat_interval": int(1000 * self.heartbeat_seconds)}})
        try:
            async for frame in link.socket:
                if frame.type is WSMsgType.PONG:
                    link.pings.pop(bytes(frame.data)).set_result(True)
                elif frame.type is WSMsgType.TEXT:
                    await self._read(link, **json.loads(frame.data))
        finally:
            writer.cancel()
            self._sockets.discard(link.socket)
            if session := self._session_of(link):
                session.link = None
            if not self.links:
                self._live.clear()
            for answer in link.pings.values():
                if not answer.done():
                    answer.set_result(False)
        return link.socket

    def _session_of(self, link):
        return next((session for session in self.sessions if session.link is link), None)

    async def _read(self, link, op, d):
        if op == HEARTBEAT:
            link.outbox.put_nowait({"op": HEARTBEAT_ACK})
        elif op in (IDENTIFY, RESUME) and d["token"] != self.token:
            await link.socket.close(code=4004)
        elif op == IDENTIFY:
            await self._identify(link, Intents._from_value(d["intents"]))
        elif op == RESUME:
            self._resume(link, d["session_id"], d["seq"])
        elif op == REQUEST_MEMBERS and (session := self._session_of(link)) and session.intents.members:
            guild = self.world.guilds[str(d["guild_id"])]
            members = [guild.member_payload(user) for user in guild.members]
            chunk = {"guild_id": guild.id, "members": members, "chunk_index": 0, "chunk_count": 1}
            session.dispatch("GUILD_MEMBERS_CHUNK", {**chunk, "nonce": d.get("nonce")})
        else:
            await link.socket.close(code=4001)

    async def _identify(self, link, intents):
        self.identifies += 1
        if any(getattr(intents, name) for name in {"message_content", "members", "presences"} - self.approved):
            await link.socket.close(code=4014)
            return
        for ended in [session for session in self.sessions if not session.link][:-RESUMABLE]:
            self.sessions.remove(ended)
        self.sessions.append(session := Session(intents, link=link))
        guilds = list(self.world.guilds.values())
        ready = {"user": self.world.bot.payload(), "session_id": session.id, "resume_gateway_url": self.url}
        session.dispatch("READY", {**ready, "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds]})
        await self.arrivals.wait()
        for guild in guilds:
            session.dispatch("GUILD_CREATE", {**self.world.guild_payload(guild), "unavailable": False}, "guilds")
        self._live.set()

    def _resume(self, link, session_id, seen):
        if not (session := next((one for one in self.sessions if one.id == session_id), None)):
            link.outbox.put_nowait({"op": INVALID_SESSION, "d": False})
            return
        self.resumes += 1
        session.link = link
        for event in session.events[seen:]:
            link.outbox.put_nowait(event)
        session.dispatch("RESUMED", {})
        self._live.set()
