"""Downtime, silence and refusals, and the rivals that a replica has."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager
from functools import partial
from unittest.mock import AsyncMock, Mock

import pytest

from agent.actions.committing import Committer
from agent.loop import listening, signs
from agent.loop.erasing import forget
from agent.runtime import desk, workers
from bots.cli import catching_up
from bots.cli.settings import Settings
from bots.cli.wiring import platforms_for, running
from bots.slack import connection
from storage import presence, transcripts, work
from storage.database import CannotOpen, connect
from tests.behaviour import rig
from tests.behaviour.test_writes import propose
from tests.databases import new_postgres
from tests.fakes.model import call, held
from tests.fakes.slack_workspace import MOIM
from tests.world import eventually


@asynccontextmanager
async def keeping_up(world):
    """Enters once the connection is on record, which follows any catching up."""
    services, began = world.moim.agent.services, world.clock.time
    task = asyncio.create_task(catching_up.keep_up(services, services.platforms[world.name]))
    try:
        await eventually(lambda: world.rows(f"select 1 from presence where connected_at >= {began}"), 30)
        await world.settle()
        yield
    finally:
        task.cancel()


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(catching_up, "LOOK_EVERY", 0.01)


def unheard(world, monkeypatch):
    """Slack's stand-in would keep each event for the next socket."""
    if world.name == "slack":
        monkeypatch.setattr(world.fake, "announce", lambda *_: [])


def locked_once(body):
    failures = [sqlite3.OperationalError("database is locked")]

    def locked(*arguments):
        if failures:
            raise failures.pop()
        return body(*arguments)

    return locked


async def test_mentions_of_the_last_hour_are_answered_once_after_downtime(chat, monkeypatch):
    chat.model.default = "Hello."
    async with keeping_up(chat):
        old = await chat.say("alex", "hi")
        await chat.dm("alex", "hi")
    await chat.stop()
    with monkeypatch.context() as away:
        unheard(chat, away)
        chat.clock.time += 60
        stale = await chat.team.say("alex", "too long ago")
        chat.clock.time += 2 * 3600
        new = await chat.team.say("minji", "anyone there?")
        idle = await chat.team.say("minji", "not for Moim", mention=False)
        await chat.team.say("jonas", "and this?", thread=old)
        await chat.team.dm("alex", "still there?")
    for _ in range(2):
        chat.clock.time += 60
        await chat.restart()
        async with keeping_up(chat):
            assert [len(chat.thread(one)) for one in (old, stale, new, idle)] == [2, 0, 1, 0]
            assert len(chat.dms("alex")) == 2


async def test_a_turn_that_cannot_be_stored_asks_the_model_ever_more_seldom(terminal, monkeypatch):
    terminal.model.default = "Hello."
    with monkeypatch.context() as full:
        full.setattr(transcripts, "append", Mock(side_effect=sqlite3.OperationalError("database or disk is full")))
        await terminal.dm("alex", "hi")
        for _ in range(12):
            await terminal.later(0.5)
    assert len(terminal.model.requests) <= 5
    await terminal.later(60)
    assert terminal.dms("alex")[-1].text == "Hello."


async def test_an_erasure_that_keeps_failing_lets_its_thread_go_on_and_is_still_done(slack, monkeypatch):
    slack.model.default = "Hello."
    thread = await slack.say("alex", "my secret")
    with monkeypatch.context() as broken:
        broken.setattr(transcripts, "blank", Mock(side_effect=ValueError))
        await slack.moim.desk.retract([thread])
        await slack.say("minji", "anyone there?", thread=thread)
        for _ in range(10):
            await slack.later(300)
        assert len(slack.thread(thread)) == 2
    await slack.later(24 * 3600)
    assert "my secret" not in slack.stored("entries", "audit")


async def test_a_round_that_is_given_up_is_followed_by_the_next(slack):
    await slack.command("dana", "/moim-admin set zone Asia/Seoul")
    slack.model.script(call("schedule_meeting", title="Review", when="Friday 3pm"), "NO_REPLY")
    await slack.click("alex", slack.last(await slack.say("alex", "Review on Friday 3pm")), "Confirm")
    db, rounds = slack.moim.agent.services.db, "kind in ('housekeeping', 'remind')"
    await db.run(lambda tx: tx.change(f"update work set failures = 300, due_at = 0 where {rounds}"))
    await slack.later(1)
    assert [row["failures"] for row in slack.rows(f"select failures from work where {rounds}")] == [0, 0]


async def test_a_deletion_outlasts_a_locked_database(slack, monkeypatch):
    slack.model.default = "Hello."
    thread = await slack.say("alex", "my secret")
    monkeypatch.setattr(desk, "retract", locked_once(desk.retract))
    await slack.moim.desk.retract([thread])
    await slack.settle()
    assert "my secret" not in slack.stored("entries", "audit")


async def test_a_socket_that_goes_silent_is_replaced_and_nothing_is_missed(slack, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.2)
    slack.model.default = "Hello."
    await slack.restart()
    async with keeping_up(slack):
        for silent in slack.fake.sockets.open:
            silent._req.transport.pause_reading()  # so that no ping is answered
        slack.fake.sockets.refusing = True
        with monkeypatch.context() as away:
            unheard(slack, away)
            thread = await slack.team.say("alex", "anyone there?")
        async with asyncio.timeout(30):
            while await slack.moim.agent.services.platforms["slack"].is_connected():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        await asyncio.sleep(5 * catching_up.LOOK_EVERY)
        slack.fake.sockets.refusing = False
        assert [shown.text for shown in await eventually(lambda: slack.thread(thread), 60)] == ["Hello."]


async def test_catching_up_outlasts_a_locked_database_and_a_message_that_cannot_be_taken_in(chat, monkeypatch):
    chat.model.default = "Hello."
    async with keeping_up(chat):
        await chat.stop()
    with monkeypatch.context() as away:
        unheard(chat, away)
        threads = [await chat.team.say("alex", text) for text in ("poison", "hi")]
    chat.clock.time += 60
    await chat.restart()
    accept = desk.accept
    monkeypatch.setattr(desk, "accept", lambda tx, message: 1 / 0 if message.text == "poison" else accept(tx, message))
    monkeypatch.setattr(presence, "connected_at", locked_once(presence.connected_at))
    async with keeping_up(chat):
        assert [len(chat.thread(one)) for one in threads] == [0, 1]


async def test_an_edit_that_adds_the_mention_is_answered_at_once_and_not_again(chat):
    chat.model.default = "Hello."
    async with keeping_up(chat):
        thread = await chat.say("alex", "hi", mention=False)
        for text in ("hi", "hi there"):
            if chat.name == "slack":
                await asyncio.gather(*(one.wait() for one in chat.fake.edit(thread, f"<@{MOIM}> {text}")))
            else:
                chat.fake.edit(chat.find_channel("general").messages[thread], f"<@{chat.world.bot.id}> {text}")
            await chat.settle()
            assert len(chat.thread(thread)) == 1
    chat.clock.time += 60
    await chat.restart()
    async with keeping_up(chat):
        assert len(chat.thread(thread)) == 1


@pytest.mark.parametrize("leftover", ["preview", "sign"])
async def test_a_turn_that_is_given_up_leaves_only_its_apology(chat, leftover, monkeypatch):
    monkeypatch.setattr(signs, "SLOW", 0)
    if leftover == "sign":
        rig.scripted.append(asyncio.Event().wait)
    chat.model.script(call("stock", item="tea") if leftover == "sign" else held("It is surely", asyncio.Event(), 2))
    thread = await chat.team.say("alex", "tea?")
    await eventually(lambda: chat.rows("select 1 from posts"))
    await chat.stop()
    monkeypatch.setattr(listening, "on_message", AsyncMock(side_effect=ValueError))
    await chat.restart()
    for _ in range(4):
        await chat.later(60)
    assert ["Something went wrong" in shown.text for shown in chat.thread(thread)] == [True]


async def test_two_replicas_take_each_discord_event_once(open_world, cluster):
    async with open_world("discord") as world:
        await world.restart(MOIM_DATABASE=new_postgres(cluster))
        settings = Settings.read(world.team.environment | world.environment)
        (platform,) = platforms_for(settings)
        async with running(settings, [platform], world.clock, stop_grace=0) as other:
            world.model.default = "Hello."
            await world.command("dana", "/moim-admin set length 45")
            thread = await world.say("alex", "hi")
            await eventually(lambda: world.thread(thread))
            await asyncio.gather(platform.settle(), world.moim.agent.services.platforms["discord"].settle())
            await asyncio.gather(other.workers.idle(), world.settle())
            assert len(world.fake.gateway.links) == 2
        assert (len(world.thread(thread)), len(world.rows("select 1 from audit where subject = 'length'"))) == (1, 1)


async def test_a_post_that_lands_after_its_lease_was_taken_over_is_removed(slack, monkeypatch):
    services, thaw = slack.moim.agent.services, asyncio.Event()
    post, posts = services.platforms["slack"].post, []

    async def freeze_the_first(*arguments):
        posts.append(arguments)
        if len(posts) == 1:
            await thaw.wait()
        return await post(*arguments)

    monkeypatch.setattr(services.platforms["slack"], "post", freeze_the_first)
    thread = await slack.team.say("alex", "")  # its fixed reply has no preview
    await eventually(lambda: posts)
    await services.db.run(work.take_back)
    slack.moim.workers.wake_all()
    await eventually(lambda: not slack.rows("select 1 from work where queue = 'outbox'"))
    (kept,) = slack.thread(thread)
    thaw.set()
    await slack.settle()
    assert (len(slack.fake.called("chat.postMessage")), slack.thread(thread)) == (2, [kept])


@pytest.mark.parametrize("late", ["preview", "sign"])
async def test_a_turn_that_was_taken_over_leaves_nothing_behind_when_it_wakes(slack, late, monkeypatch):
    services, frozen, thaw = slack.moim.agent.services, asyncio.Event(), asyncio.Event()
    preview, run = services.platforms["slack"].preview, services.db.run
    await slack.settle()

    async def freeze(call, *arguments, **options):
        if call is preview or arguments[0] is signs._send_if_held:
            frozen.set()
            await thaw.wait()
        return await call(*arguments, **options)

    monkeypatch.setattr(signs, "SLOW", 0)
    monkeypatch.setattr(services.platforms["slack"], "preview", partial(freeze, preview))
    monkeypatch.setattr(services.db, "run", partial(freeze, run))
    rig.scripted.append(asyncio.Event().wait)
    slack.model.script(call("stock", item="tea") if late == "sign" else held("It is surely", asyncio.Event(), 2))
    slack.model.default = "Seven."
    thread = await slack.team.say("alex", "tea?")
    await frozen.wait()
    (woken,) = slack.moim.workers._tasks()
    await run(work.take_back)
    slack.moim.workers.wake_all()
    await eventually(lambda: slack.thread(thread) and not slack.rows("select 1 from work where queue <> 'jobs'"))
    thaw.set()
    await asyncio.sleep(0)
    await run(lambda tx: None)
    woken.cancel()  # as its server does, on finding the lease gone
    await slack.settle()
    assert [shown.text for shown in slack.thread(thread)] == ["Seven."]


@pytest.mark.parametrize("mishap", ["deleted thread", "missing permission", "closed DM"])
async def test_an_answer_that_has_nowhere_to_go_holds_nothing_up(slack, mishap):
    slack.model.script(held("First.", go_on := asyncio.Event()), "Second.")
    thread = await (slack.team.dm if mishap == "closed DM" else slack.team.say)("alex", "hi")
    await eventually(lambda: slack.model.requests)
    room = slack.fake.channels["CGENERAL" if thread else slack.fake.dm("UALEX")]
    if mishap == "deleted thread":
        await slack.team.delete(thread)
    else:
        room.closed = True
    go_on.set()
    await slack.settle()
    assert slack.rows("select kind from work where queue <> 'jobs'") == []
    assert bool(slack.dms("alex")) == (mishap == "missing permission")
    room.closed = False
    await slack.dm("alex", "hi")
    assert slack.dms("alex")[-1].text == "Second."


async def test_what_was_ignored_on_purpose_is_not_caught_up_on(slack):
    async with keeping_up(slack):
        await slack.command("dana", "/moim-admin set answer off")
        thread = await slack.say("alex", "hi")
        await slack.command("dana", "/moim-admin set answer on")
    slack.clock.time += 60
    await slack.restart()
    async with keeping_up(slack):
        assert slack.thread(thread) == []


async def test_a_forgotten_dm_from_a_member_of_two_servers_is_not_fetched_back(open_world):
    async with open_world("discord") as world:
        other = world.add_guild("Other")
        await world.restart(DISCORD_GUILD_IDS=f"{world.guild.id}, {other.id}")
        world.model.default = "Hello."
        async with keeping_up(world):
            await world.dm("alex", "zebra")
            await world.pick("alex", world.dms("alex")[0], f"discord:{other.id}")
            await world.moim.agent.services.db.run(forget, f"discord:{other.id}", world.id("alex"))
            await world.settle()
        world.clock.time += 60
        await world.restart()
        async with keeping_up(world):
            assert ("zebra" in world.stored("held", "entries", "audit"), len(world.model.requests)) == (False, 1)


async def test_a_discord_message_waits_for_the_database(open_world, monkeypatch):
    async with open_world("discord") as world:
        monkeypatch.setattr(desk, "accept", locked_once(desk.accept))
        world.model.default = "Hello."
        thread = await world.team.say("alex", "hi")
        assert [one.text for one in await eventually(lambda: world.thread(thread), 30)] == ["Hello."]


async def test_a_machine_that_slept_catches_up_though_its_socket_looks_open(slack, monkeypatch):
    slack.model.default = "Hello."
    async with keeping_up(slack):
        with monkeypatch.context() as away:
            unheard(slack, away)
            thread = await slack.team.say("alex", "hi")
        slack.clock.time += 600
        assert [one.text for one in await eventually(lambda: slack.thread(thread), 30)] == ["Hello."]


async def test_a_write_that_was_taken_over_still_reports_how_it_ended(slack, monkeypatch):
    thread, card = await propose(slack)
    perform, began, go_on = Committer._perform, asyncio.Event(), asyncio.Event()

    async def frozen(*arguments, **options):
        began.set()
        await go_on.wait()
        return await perform(*arguments, **options)

    monkeypatch.setattr(Committer, "_perform", frozen)
    await slack.team.click("alex", card, "Confirm")
    await began.wait()
    await slack.moim.agent.services.db.run(lambda tx: tx.change("update work set leased = 0 where kind = 'commit'"))
    slack.moim.workers.wake_all()
    await eventually(lambda: "unknown" in slack.again(card, thread).text, 30)
    go_on.set()
    await eventually(lambda: "Done" in slack.again(card, thread).text, 30)
    assert len(rig.effects) == 1


async def test_a_post_that_always_crashes_and_unreadable_work_are_set_aside(slack, monkeypatch):
    platform, keys = slack.moim.agent.services.platforms["slack"], []
    post = platform.post

    async def crashing(place, content, key):
        keys.append(key)
        if key == keys[0]:
            raise ValueError
        return await post(place, content, key)

    monkeypatch.setattr(platform, "post", crashing)
    slack.model.default = "Hello."
    await slack.moim.agent.services.db.run(work.add, "slack:T", "inbox", "lane", "message", "{}")
    thread = await slack.say("alex", "")
    await slack.say("alex", "hi", thread=thread)
    for _ in range(workers.UNREADABLE_ATTEMPTS):
        await slack.later(60)
    assert (slack.last(thread).text, slack.rows("select kind from work where queue <> 'jobs'")) == ("Hello.", [])


@pytest.mark.parametrize("password", ["p@s3cr3t", "s3cr3t/part"])
def test_a_password_that_breaks_its_url_is_not_printed(password):
    with pytest.raises(CannotOpen, match="%40") as refusal:
        connect(f"postgresql://moim:{password}@127.0.0.1/moim")
    assert "s3cr3t" not in str(refusal.value)


async def test_an_answer_to_a_deleted_message_comes_once_though_the_connection_drops(slack):
    slack.model.script(held("Hello.", go_on := asyncio.Event()))
    thread = await slack.team.say("alex", "hi")
    await eventually(lambda: slack.model.requests)
    await slack.team.delete(thread)
    slack.fake.drop_after_next("chat.postMessage")
    go_on.set()
    await slack.settle()
    await slack.later(5)
    assert [shown.text for shown in slack.channel()] == ["Hello."]
    assert slack.rows("select kind from work where queue <> 'jobs'") == []
