"""A person can see which tool is at work, and stop their own turn."""

import asyncio
from dataclasses import replace

import pytest

from agent.loop import signs
from agent.loop.brakes import Brakes
from agent.loop.progress import Progress
from tests.behaviour import rig
from tests.databases import cluster, new_postgres  # noqa: F401
from tests.fakes.model import call, held
from tests.world import eventually


@pytest.fixture
def slow_tool(monkeypatch):
    """Every tool counts as slow, and the next forecast waits for the event."""

    def slow(world):
        world.weather.before_forecast = (go_on := asyncio.Event()).wait
        world.model.script(call("get_weather", city="Seoul"))
        return go_on

    monkeypatch.setattr(signs, "SLOW", 0)
    return slow


async def sign_in(world, thread):
    return (await eventually(lambda: [shown for shown in world.thread(thread) if "Stop" in shown.buttons]))[0]


@pytest.mark.parametrize(("question", "word", "told"), [("why?", "Stop!", "Stopped."), ("왜요?", "그만", "멈췄어요.")])
async def test_saying_stop_ends_the_answer_and_the_thread_goes_on(world, question, word, told):
    world.model.script(held("It is a very long story, which began", asyncio.Event(), after=4), "Hello.")
    thread = await world.team.say("alex", question)
    await eventually(lambda: world.rows("select * from posts"))
    await world.say("alex", word, thread=thread)
    (stopped,) = world.thread(thread)
    assert (told in stopped.text, "long story" in stopped.text) == (True, False)
    assert world.rows("select * from spending where tokens > 0")

    await world.say("alex", "hi", thread=thread)
    assert (world.last(thread).text, "they stopped that" in world.model.requests[-1].text) == ("Hello.", True)


async def test_stop_reaches_a_turn_that_waits_behind_someone_elses(slack):
    go_on = asyncio.Event()
    slack.model.script(held("A long story.", go_on, after=4), "Hello.")
    thread = await slack.team.say("minji", "why?")
    await eventually(lambda: slack.model.requests)
    for words in ("book something", "stop", "hi"):
        await slack.team.say("alex", words, thread=thread)
    go_on.set()
    await slack.settle()
    assert [shown.text for shown in slack.thread(thread)] == ["A long story.", "Stopped.", "Hello."]


async def test_a_slow_tool_is_named_on_a_sign_whose_button_is_for_the_person_who_asked(world, slow_tool):
    slow_tool(world)
    thread = await world.team.say("alex", "weather?")
    sign = await sign_in(world, thread)
    assert "Using get_weather" in sign.text
    assert "Only the person who asked" in (await world.team.click("minji", sign, "Stop")).text
    await world.click("alex", sign, "Stop")
    assert ["Stopped." in shown.text for shown in world.thread(thread)] == [True]

    world.model.script("Hello.")
    await world.say("alex", "hi", thread=thread)
    assert (world.error_codes(), world.last(thread).text) == (["stopped"], "Hello.")


@pytest.mark.parametrize("crashes", [False, True])
async def test_the_sign_comes_down_when_the_tool_is_done(chat, slow_tool, crashes):
    go_on = slow_tool(chat)
    chat.model.default = "Cloudy."
    thread = await chat.team.say("alex", "weather?")
    await sign_in(chat, thread)
    if crashes:
        await chat.restart()
    go_on.set()
    await chat.settle()
    assert ([shown for shown in chat.thread(thread) if "Stop" in shown.buttons], chat.last(thread).text) == (
        [],
        "Cloudy.",
    )


async def test_stop_from_someone_else_or_somewhere_else_or_too_late_stops_nothing(chat):
    go_on = asyncio.Event()
    chat.model.script(held("The whole answer.", go_on))
    chat.model.default = "Stop what?"
    thread = await chat.team.say("alex", "why?")
    await eventually(lambda: chat.model.requests)
    await chat.team.say("minji", "stop", thread=thread, mention=False)
    other = await chat.team.say("alex", "stop")
    await eventually(lambda: chat.thread(other))
    go_on.set()
    await chat.settle()
    await chat.say("alex", "stop", thread=thread)
    assert [shown.text for shown in chat.thread(thread)] == ["The whole answer.", "Stop what?"]


async def test_a_turn_that_moved_to_a_dm_can_be_stopped_from_its_thread(slack):
    slack.model.script(call("list_my_meetings"), held("None today.", asyncio.Event()))
    thread = await slack.team.say("alex", "my meetings?")
    await eventually(lambda: slack.model.requests[1:])
    await slack.say("alex", "stop", thread=thread)
    assert [shown.text for shown in slack.dms("alex")] == ["Stopped."]


async def test_a_stop_that_comes_as_a_turn_is_about_to_move_is_not_lost(slack, monkeypatch):
    closing, go_on = asyncio.Event(), asyncio.Event()
    close = Progress.close

    async def slowly(self, **options):
        closing.set()
        await go_on.wait()
        await close(self, **options)

    monkeypatch.setattr(Progress, "close", slowly)
    slack.model.script(call("list_my_meetings"))
    thread = await slack.team.say("alex", "my meetings?")
    await closing.wait()
    await slack.team.say("alex", "stop", thread=thread)
    go_on.set()
    await slack.settle()
    assert ([shown.text for shown in slack.thread(thread)], slack.dms("alex")) == (["Stopped."], [])


async def test_a_write_that_was_confirmed_is_not_stopped(slack):
    go_on = asyncio.Event()
    rig.scripted.append(go_on.wait)
    slack.model.script(call("open_ticket", title="Tea"))
    slack.model.default = "NO_REPLY"
    thread = await slack.say("alex", "order tea")
    await slack.team.click("alex", slack.last(thread), "Confirm")
    await eventually(lambda: rig.effects)
    await slack.team.say("alex", "stop", thread=thread, mention=False)
    go_on.set()
    await slack.settle()
    assert "T-1" in slack.thread(thread)[0].text


@pytest.mark.parametrize("by", ["saying", "pressing"])
async def test_a_wish_that_reaches_another_server_stops_the_turn_too(slack, slow_tool, cluster, by):  # noqa: F811
    await slack.restart(MOIM_DATABASE=new_postgres(cluster))
    slack.moim.desk._agent = replace(slack.moim.agent, brakes=Brakes())  # the desk of a server that runs no turn
    slow_tool(slack)
    thread = await slack.team.say("alex", "weather?")
    sign = await sign_in(slack, thread)
    assert "Only the person who asked" in (await slack.team.click("minji", sign, "Stop")).text
    await (slack.say("alex", "stop", thread=thread) if by == "saying" else slack.click("alex", sign, "Stop"))
    slack.model.script("Hello.")
    await slack.say("alex", "hi", thread=thread)
    assert [shown.text for shown in slack.thread(thread)] == ["Stopped.", "Hello."]
