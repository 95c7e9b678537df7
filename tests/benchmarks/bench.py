"""A real `moim` process between stand-ins for Slack, Discord and the model, and its meters. Linux only."""

import asyncio
import itertools
import json
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from agent.clock import Clock
from tests.fakes.model import FakeModel, call
from tests.installed import Server
from tests.teams import Member
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam

REQUEST = "Please calc six times seven"
ANSWER = "".join(f"word{number:02} " for number in range(40))
PEOPLE = [f"p{number}" for number in range(100)]


def reply_to(request):
    """A turn is one streamed tool call, its result and a 40-chunk answer."""
    if request.shape:
        return json.dumps({"topic": "Sums", "decisions": [], "facts": ["Six times seven is 42."], "open_tasks": []})
    if request.results:
        return ANSWER
    return call("multiply", a=6, b=7) if "multiply" in request.tools else call("calculate", expression="6 * 7")


class Bench:
    def __init__(self, team, model, server):
        self.team, self.model, self.server = team, model, server
        self._channels, self.speakers = itertools.count(), itertools.cycle(PEOPLE[:5])
        for handle in PEOPLE:
            team.add_member(Member(handle, f"Person {handle}"))
        team.add_channel("busy", PEOPLE)
        model.piece_size, model.default = len("word00 "), reply_to

    def cpu_ms(self):
        return time.clock_gettime(~self.server.process.pid << 3 | 2) * 1000  # the id of that process's CPU clock

    def peak_mib(self):
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def bring_everyone(self):
        """Five people would soon meet their rate limit."""
        self.speakers = itertools.cycle(PEOPLE)

    def someone(self):
        """The next person, and a new channel of theirs."""
        who, channel = next(self.speakers), f"c{next(self._channels)}"
        self.team.add_channel(channel, [who])
        return who, channel

    async def turn(self, thread=None, where=None):
        (who, channel), fake = where or (next(self.speakers), "busy"), self.team.fake
        since = fake.stamp()
        thread = await self.team.say(who, REQUEST, thread=thread, channel=channel)
        posts = fake.channels[fake.posts[thread].channel].posts

        def is_answered():
            last = next(reversed(posts.values()))
            return last.ts > since and last.versions and not last.streaming and last.text.strip() == ANSWER.strip()

        await fake.until(is_answered, 60)
        return thread

    async def timed(self, turns, thread=None):
        """CPU milliseconds a turn."""
        before = self.cpu_ms()
        for _ in range(turns):
            await self.turn(thread)
        await asyncio.sleep(0.05)  # the last post is still being recorded
        return (self.cpu_ms() - before) / turns

    async def keep_only_small_tools(self):
        await self.turn()
        for name in self.model.requests[-1].tools:
            if name not in ("multiply", "add_note") and not name.startswith("search_"):
                await self.team.command("dana", f"/moim-admin tool {name} off")
        await self.turn()
        assert len(self.model.requests[-1].tools) == 10


@asynccontextmanager
async def bench(small_tools=True, model_name="compatible:mock-model"):
    with tempfile.TemporaryDirectory() as folder:
        async with SlackTeam(Clock()) as team, DiscordTeam(Clock()) as discord, FakeModel() as model:
            variables = {**team.environment, **discord.environment, "MOIM_MODEL": model_name}
            for provider in ("COMPATIBLE", "OPENAI"):
                variables |= {f"{provider}_BASE_URL": model.url, f"{provider}_API_KEY": model.key}
            if small_tools:
                variables["MOIM_TOOLS"] = str(Path(__file__).with_name("tools.toml"))
            async with Server(Path(folder), variables) as server:
                yield Bench(team, model, server)
            assert not model.violations, model.violations
