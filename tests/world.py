"""A whole Moim in this process: a team on one platform, a scripted model, a real database and a controlled clock."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path

from agent.clock import Clock
from bots.cli.settings import Settings
from bots.cli.wiring import platforms_for, running
from tests.databases import query

MONDAY_MORNING = datetime.fromisoformat("2027-03-01T10:00+09:00").timestamp()
TOOLS = Path(__file__).parent / "behaviour" / "tools.toml"

ACTS = ("say", "dm", "command", "act_on", "click", "pick", "submit", "delete")


class ControlledClock(Clock):
    """Stands still, except that a sleep passes at once."""

    def __init__(self):
        self.time = MONDAY_MORNING
        self.sleeps = []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.time += seconds
        await asyncio.sleep(0)


async def eventually(condition, seconds=10):
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    return value


class World:
    """Has the team's methods too. Here an act returns only when Moim has done all that follows from it."""

    def __init__(self, team, model, weather, clock, folder):
        self.team, self.model, self.weather, self.clock = team, model, weather, clock
        self.database = folder / "moim.db"
        self.environment = {
            "OPENAI_API_KEY": model.key,
            "OPENAI_BASE_URL": model.url,
            "OPEN_METEO_URL": weather.url,
            "OPEN_METEO_GEOCODING_URL": weather.url,
            "MOIM_DATABASE": str(self.database),
            "MOIM_TOOLS": str(TOOLS),
        }
        self._stack = AsyncExitStack()

    def __getattr__(self, name):
        attribute = getattr(self.team, name)
        if name not in ACTS:
            return attribute

        async def act(*arguments, **options):
            reply = await attribute(*arguments, **options)
            await self.settle()
            return reply

        return act

    async def start(self):
        settings = Settings.read(self.team.environment | self.environment)
        platforms = platforms_for(settings) or [self.team.platform]
        self.moim = await self._stack.enter_async_context(running(settings, platforms, self.clock, stop_grace=0))
        await self.team.connected()

    async def stop(self):
        """Abandons whatever is under way, as a crash would."""
        await self._stack.aclose()

    async def restart(self, **environment):
        await self.stop()
        self.environment |= environment
        await self.start()
        await self.settle()

    async def settle(self):
        async with asyncio.timeout(20):
            if self.team.name == "discord":
                await self.team.quiet()
                await self.moim.agent.services.platforms["discord"].settle()  # it acknowledges no message
            await self.moim.agent.services.db.run(lambda tx: None)  # behind any message that is being stored
            await self.moim.workers.idle()

    async def later(self, seconds):
        self.clock.time += seconds
        self.moim.workers.wake_all()
        await self.settle()

    def last(self, thread):
        return self.thread(thread)[-1]

    def again(self, shown, thread):
        """The same message as it stands now."""
        return next(one for one in self.thread(thread) if one.id == shown.id)

    def rows(self, sql):
        return query(self.environment["MOIM_DATABASE"], sql)

    def stored(self, *tables):
        """All that these tables hold, as one text."""
        return "\n".join(
            str(value) for table in tables for row in self.rows(f"select * from {table}") for value in row.values()
        )

    def booked(self):
        """The title and the start in Seoul of each meeting that stands."""
        sql = "select title, strftime('%m-%d %H:%M', starts_at, 'unixepoch', '+9 hours') as start from meetings"
        return [(row["title"], row["start"]) for row in self.rows(f"{sql} where not cancelled")]

    def error_codes(self):
        """Of the tool results that the model was last sent; None for a success."""
        results = self.model.requests[-1].results
        return [json.loads(one)["error"]["code"] if one.startswith('{"error"') else None for one in results]
