"""CPU time of each feature through each way in, in a small and in a large installation, on both databases. Linux only.

A figure covers this process, stand-ins included, the commands that it runs, and PostgreSQL's own processes.
"""

import argparse
import asyncio
import gc
import logging
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from tabulate import tabulate

from agent.actions.lifecycle import EXPIRIES, Job
from agent.chat.cards import note
from agent.chat.events import Place
from agent.chat.outbox import Post, send
from agent.chat.words import Words
from bots.cli import logs
from storage import messages, transcripts
from tests.behaviour.meeting_steps import asks, books, saying, with_button
from tests.benchmarks import crowd
from tests.benchmarks.crowd import LARGE, SMALL, WORKSPACES, handle
from tests.databases import new_postgres
from tests.fakes.model import FakeModel, call
from tests.fakes.weather import FakeWeather
from tests.installed import MOIM
from tests.storage.cluster import Cluster
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam
from tests.teams.terminal import TerminalTeam
from tests.world import ControlledClock, World

YES = Words("en")("invitation.yes")
ROUNDS = range(3)  # the least counts
DATABASES = ("sqlite", "postgresql")
COMMANDS = {
    "/moim help, me, agenda": ("/moim help", "/moim me", "/moim me language en", "/moim agenda"),
    "Admin menu, show, set": ("/moim-admin", "/moim-admin show", "/moim-admin set length 45"),
    "Admin tool": ("/moim-admin tool", "/moim-admin tool order_0", "/moim-admin tool order_0 on"),
    "Admin role": ("/moim-admin role", "/moim-admin role add support {who}"),
    "Admin budget, usage, status": ("/moim-admin budget", "/moim-admin usage", "/moim-admin status"),
    "Admin audit": tuple(
        f"/moim-admin audit {what}"
        for what in ("", "stock", "refund", "role", "{who}", "{who} refund", "{nobody} stock", "100000000000")
    ),
}


class Meter:
    def __init__(self, cluster):
        self.figures = defaultdict(lambda: defaultdict(dict))  # by row, column and size
        self.cell = None
        self._postmaster = cluster and (cluster.folder / "data" / "postmaster.pid").read_text().split()[0]

    @contextmanager
    def __call__(self, row, each=1):
        before = self._seconds()
        yield
        (column, size), took = self.cell, (self._seconds() - before) * 1000 / each
        self.figures[row][column][size] = min(took, self.figures[row][column].get(size, took))

    def _seconds(self):
        total = time.process_time() + sum(os.times()[2:4])
        if pid := self._postmaster:
            ended = Path(f"/proc/{pid}/stat").read_text().split()[15:17]
            total += sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                with suppress(OSError):
                    total += time.clock_gettime(~int(child) << 3 | 2)  # the id of that process's CPU clock
        return total


async def turns(world, size, timed):
    async def turn(row, *steps):
        world.model.script(*steps, "Done.")
        with timed(row):
            thread = await world.say("alex", "please")
        assert (world.last(thread).text, any(world.error_codes())) == ("Done.", False)
        return thread

    for number in ROUNDS:
        thread = await turn("A turn with a tool", call("stock", item="tea"))
        await turn("A turn with an SQL tool", call("order_0", id=7))
        await turn("A turn with a weather card", call("get_weather", city="Busan"))
        if world.name != "terminal":
            with timed("A message is deleted"):
                await world.delete(thread)
        with timed("A write, from request to receipt"):
            thread, card = await asks(world, "ticket", "open_ticket", title=f"Printer {number}")
            await world.click("alex", card, "Confirm")
        assert "Undo" in world.again(card, thread).buttons


async def names(world, size, timed):
    async def card(row, attendees, expected):
        with timed(row):
            _, shown = await asks(world, "tomorrow 3pm", when="tomorrow 3pm", attendees=attendees)
        assert expected in shown.text, shown.text

    await card("The first look-up of a name", [crowd.name(1)], crowd.name(1))
    for _ in ROUNDS:
        await card("A meeting card for three names", [crowd.name(2), "민지님", "Jonas"], "Minji Park")
        await card("A name that a fifth of people share", ["Lee"], "Lee")
        await card("A name that nobody has", ["Zaphod"], "Zaphod")
        if world.name != "terminal":
            await world.command("dana", f"/moim-admin role add support {world.mention('minji')}")
            world.model.script(call("refund", order=len(world.model.requests)))
            before = len(world.dms("dana"))
            with timed("A card for the admins to approve"):
                await world.dm("minji", "refund")
            assert len(world.dms("dana")) > before


async def meetings(world, size, timed):
    for hour in ROUNDS:
        with timed("A meeting is booked"):
            thread = await books(world, f"tomorrow {hour + 1}pm", [world.mention("minji")])
        with timed("An invitation is accepted"):
            await world.click("minji", with_button(world.thread(thread), YES), YES)
        with timed("A meeting is moved"):
            _, card = await asks(world, "move it to Friday", "change_meeting", thread=thread, when="Friday")
            await world.click("alex", card, "Confirm")
    thread = await books(world, "Thursday 5pm", [], title="Party, 1000 places")
    await run(world, crowd.fill_event, WORKSPACES[world.name][0], size.joiners)
    for number in ROUNDS:
        with timed(f"Joining an event of {SMALL.joiners} or {LARGE.joiners:,}"):
            await world.click(handle(number), with_button(world.thread(thread), "Join"), "Join")
    assert f"{size.joiners + len(ROUNDS)}/" in with_button(world.thread(thread), "Join").text


async def polls(world, size, timed):
    voters = [handle(number + 1) for number in range(size.voters)]
    invited = [f"<@{who}>" for who in voters] if world.name == "terminal" else [f"<@&{world.id('crew')}>"]
    with timed("A search for a time, each person", size.voters):
        thread, card = await asks(world, "next week", who="dana", when="next week", attendees=invited)
    await world.click("dana", card, "Ask attendees")
    poll = saying(world.thread(thread), "When for")[0]
    with timed("A vote", size.voters):
        for who in voters:
            await world.click(who, poll, "2")
    assert f"✅ {size.voters} " in world.again(poll, thread).text
    with timed("A poll closes and is booked, each person", size.voters):
        await world.later(120)
        await world.click("dana", with_button(world.thread(thread), "Confirm"), "Confirm")
    assert with_button(world.thread(thread), "Undo")


async def commands(world, size, timed):
    people = {"who": world.mention(handle(0)), "nobody": world.mention("jonas")}
    for row, lines in COMMANDS.items():
        for _ in ROUNDS:
            with timed(row, len(lines)):
                replies = [await world.command("dana", line.format(**people).strip()) for line in lines]
            assert not saying(replies, "went wrong")
    for _ in ROUNDS:
        with timed("/moim meet"):
            await world.command("alex", f"/moim meet review with {world.mention('minji')} tomorrow 3pm")
        if world.name == "discord":
            with timed("Completing a tool's name"):
                assert await world.suggestions("dana", "/moim-admin tool order")


async def erasing(world, size, timed):
    workspace, prefix = WORKSPACES[world.name]

    async def stored(number, most):
        return len(await run(world, transcripts.of_person, workspace, f"{prefix}{crowd.FIRST + number}", "", most))

    for number in (11, 12, 0):
        count = await stored(number, size.messages)
        assert count
        card = await world.command(handle(number), "/moim forget")
        with timed("/moim forget") if number else timed("The same for the most active, each 100 messages", count / 100):
            await world.click(handle(number), card, "Confirm")
            while await stored(number, 1):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            await world.settle()


async def backlogs(world, size, timed):
    if world.name != "terminal":  # the queues are the same for all
        return
    workspace = WORKSPACES[world.name][0]
    dm = Place(workspace, person=world.id("seojun"))

    def jobs(tx):
        for number in range(size.backlog):
            EXPIRIES.put(tx, workspace, f"expire:{number}", Job(f"gone{number}", 1))

    def posts(tx):
        for number in range(size.backlog // 10):
            send(tx, Post(dm, f"{workspace}:{number}", note(f"Number {number}")))

    for row, queue, count in (("job", jobs, size.backlog), ("message to one person", posts, size.backlog // 10)):
        with timed(f"A backlog, each {row}", count):
            await run(world, queue)
            await world.moim.workers.idle()
    assert len(world.dms("seojun")) == size.backlog // 10


async def upkeep(world, size, timed):
    for _ in ROUNDS:
        await world.stop()
        with timed("Start-up"):
            await world.start()
            await run(world, messages.recent_dms, world.name, world.clock.now() - 30 * crowd.DAY, 100)
        with timed("The hourly retention, with nothing to delete"):
            await world.later(3600)


async def run(world, body, *arguments):
    return await world.moim.agent.services.db.run(body, *arguments)


def command_line(location, size, folder, timed, cluster):
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(Path.cwd()), "MOIM_TOOLS": str(folder / "tools.toml")}

    def moim(row, *arguments, database=location, each=1):
        with timed(row, each):
            environment = variables | {"MOIM_DATABASE": str(database)}
            subprocess.run([MOIM, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)

    empty = folder / "restored.db" if isinstance(location, Path) else new_postgres(cluster)
    moim("`moim tools`", "tools")
    moim("`moim audit`, the last hour", "audit", "--since", "2027-03-01T00:00:00")
    moim("`moim audit`, each 1,000 messages", "audit", each=size.messages / 1000)
    moim("`moim backup`, each 1,000 messages", "backup", "backup.db", each=size.messages / 1000)
    moim("`moim restore`, each 1,000 messages", "restore", "backup.db", database=empty, each=size.messages / 1000)


STORIES = {story.__name__: story for story in (turns, names, meetings, polls, commands, erasing, backlogs, upkeep)}


@asynccontextmanager
async def opened(platform, size, location, folder):
    clock = ControlledClock()
    teams = {
        "slack": SlackTeam,
        "discord": DiscordTeam,
        "terminal": lambda clock: TerminalTeam(clock, folder / "files"),
    }
    crowd.populate(team := teams[platform](clock), size)
    async with team, FakeModel() as model, FakeWeather(clock) as weather:
        world = World(team, model, weather, clock, folder)
        world.environment |= {"MOIM_DATABASE": str(location), "MOIM_TOOLS": str(folder / "tools.toml")}
        world.environment["MOIM_SECRET_KEY"] = "a-key-for-tests-0123456789abcdef0123456789"
        await world.start()
        try:
            for setting in ("zone Asia/Seoul", "rate off"):
                await world.command("dana", f"/moim-admin set {setting}")
            await world.command("dana", "/moim-admin budget person day off")
            gc.freeze()  # or the collector would walk the stand-in's people
            yield world
            await run(world, lambda tx: tx.change("delete from work"))  # which the next platform could not do
        finally:
            await world.stop()
            gc.unfreeze()
        assert not model.violations, model.violations


async def samples(folder):
    """A stored write and a stored meeting, as this version writes them."""
    crowd.write_tools(folder, SMALL)
    async with opened("terminal", SMALL, folder / "moim.db", folder) as world:
        await books(world)
        return [world.rows(f"select id, body from {table}")[0] for table in ("actions", "meetings")]


async def measure(stories, platforms, databases):
    async with AsyncExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if "postgresql" in databases else None
        root, timed = Path(stack.enter_context(tempfile.TemporaryDirectory())), Meter(cluster)
        rows = await samples(root)
        for database, size in ((database, size) for database in databases for size in (SMALL, LARGE)):
            (folder := root / f"{database}-{size.people}").mkdir()
            location = folder / "moim.db" if database == "sqlite" else new_postgres(cluster)
            crowd.write_tools(folder, size)
            crowd.fill(location, size, *rows)
            for platform in platforms if STORIES.keys() & stories else ():
                timed.cell = (database, platform), size
                async with opened(platform, size, location, folder) as world:
                    for story in filter(stories.__contains__, STORIES):
                        await STORIES[story](world, size, timed)
            if "cli" in stories:
                timed.cell = (database, "terminal"), size
                command_line(location, size, folder, timed, cluster)
    return timed.figures


def main():
    everything = [*STORIES, "cli"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join([*everything, *WORKSPACES, *DATABASES])}")
    only = parser.parse_args().only
    if unknown := set(only) - {*everything, *WORKSPACES, *DATABASES}:
        parser.error(f"unknown: {', '.join(unknown)}")
    chosen = [[one for one in kind if one in only] or [*kind] for kind in (everything, WORKSPACES, DATABASES)]
    logs.configure(logging.ERROR)
    figures = asyncio.run(measure(*chosen))
    columns = [(database, platform) for database in chosen[2] for platform in WORKSPACES]
    columns = [column for column in columns if any(column in cells for cells in figures.values())]

    def shown(cell):
        return " → ".join(f"{ms:,.{int(ms < 9.95)}f}" for ms in cell.values())

    table = [[row, *(shown(cells.get(column, {})) for column in columns)] for row, cells in figures.items()]
    names = {"sqlite": "", "postgresql": ", PostgreSQL"}
    headings = [platform.title() + names[database] for database, platform in columns]
    print(tabulate(table, ["CPU ms, small → large", *headings], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
