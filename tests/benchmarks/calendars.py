"""What real calendars cost: a card for 20 people at 200 ms a request, and others' turns while a huge feed is read."""

import asyncio
import logging
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

from tabulate import tabulate

from agent.calendars import web
from bots.cli import logs
from tests.behaviour.calendar_steps import LOCAL, ics, links, links_account, published
from tests.behaviour.meeting_steps import asks
from tests.fakes.google import FakeGoogle
from tests.fakes.graph import FakeGraph
from tests.fakes.model import FakeModel
from tests.fakes.radicale import Radicale
from tests.fakes.weather import FakeWeather
from tests.teams.slack import SlackTeam
from tests.world import ControlledClock, World, eventually

PEOPLE = [f"p{number}" for number in range(19)]
SERVICES = {"no calendar": None, "Google": FakeGoogle, "Microsoft 365": FakeGraph}


@asynccontextmanager
async def opened(service=None):
    clock = ControlledClock()
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        team, model = await stack.enter_async_context(SlackTeam(clock)), await stack.enter_async_context(FakeModel())
        world = World(team, model, await stack.enter_async_context(FakeWeather(clock)), clock, folder)
        world.environment |= LOCAL
        if service:
            await stack.enter_async_context(service)
            world.environment |= service.settings(folder)
            for who in ("alex", *PEOPLE):
                service.add_person(f"{who}@example.com")
        for who in PEOPLE:
            team.fake.add_user(f"U{who.upper()}", who, who, f"{who}@example.com", tz="Asia/Seoul")
        await world.start()
        stack.push_async_callback(world.stop)
        yield world


async def timed(world, step):
    world.clock.time += 10  # so that no rate limit is met
    began = time.perf_counter()
    result = await step
    return (time.perf_counter() - began) * 1000, result


async def cards(world, name):
    times, people = [], [f"<@U{who.upper()}>" for who in PEOPLE]
    for _ in range(8):
        took, (_, shown) = await timed(world, asks(world, "next week", when="next week", attendees=people))
        assert ("Everyone is free" in shown.text) == (name != "no calendar"), shown.text
        times.append(took)
    return f"A card for 20 people, {name}", median(times[1:]), max(times)


async def card(name, service):
    async with opened(service) as world:
        if service:
            service.delay = 0.2
        return await cards(world, name)


async def card_from_accounts():
    """After a restart, so that the first card has to find each account's calendars."""

    async def far_away(*arguments, request=web.request, **options):
        await asyncio.sleep(0.2)
        return await request(*arguments, **options)

    async with opened() as world:
        with Radicale(world.database.with_name("radicale")) as server:
            for who in ("alex", *PEOPLE):
                await links_account(world, who, server.account())
            await world.restart()
            with patch.object(web, "request", far_away):
                return await cards(world, "CalDAV")


async def turns_beside_a_feed():
    async with opened() as world, published() as feed:
        world.model.default = lambda request: "Hello"

        async def turn():
            thread = await world.team.say("alex", "hello")
            await eventually(lambda: world.thread(thread))

        await links(world, "minji", url=feed.url)
        alone = [(await timed(world, turn()))[0] for _ in range(30)][5:]
        feed.body = ics(*((f"E{number} meeting", number / 2, number / 2 + 0.4) for number in range(5000)))
        reading, beside = asyncio.ensure_future(world.later(15 * 60)), []
        while not reading.done() and len(beside) < 200:
            beside.append((await timed(world, turn()))[0])
            await asyncio.sleep(0.05)
        await reading
        assert len(world.stored("links")) > 500_000
    return [("A turn", median(alone), max(alone)), ("A turn while 5,000 events are read", median(beside), max(beside))]


async def main():
    logs.configure(logging.ERROR)
    rows = [await card(name, service and service()) for name, service in SERVICES.items()]
    rows.append(await card_from_accounts())
    print(tabulate(rows + await turns_beside_a_feed(), ["", "Median ms", "Slowest ms"], "github", floatfmt=".0f"))


if __name__ == "__main__":
    asyncio.run(main())
