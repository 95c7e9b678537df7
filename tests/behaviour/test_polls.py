"""Asking attendees which time suits them."""

import pytest

from tests.behaviour.meeting_steps import asks, held, saying, with_button
from tests.teams import Member

HOUR = 3600


@pytest.fixture
async def thread(world):
    """With a poll on Monday, Tuesday and Wednesday of next week, at nine."""
    thread, card = await asks(world, "find a time next week", when="next week", attendees=["Minji", "이서준"])
    assert "Only Alex Kim" in (await world.click("minji", card, "Ask attendees")).text
    await world.click("alex", card, "Ask attendees")
    return thread


def poll(world, thread):
    return saying(world.thread(thread), "When for")[0]


async def test_votes_are_tallied_live_and_the_winner_waits_for_confirm(world, thread):
    assert (world.thread(thread)[0].buttons, poll(world, thread).pinged) == ({}, {"minji", "seojun"})
    for who, presses in (("minji", "1233"), ("seojun", "2223")):
        for number in presses:
            await world.click(who, poll(world, thread), number)
    assert all(
        tally in poll(world, thread).text for tally in ("✅ 1 Minji Park  ❌ 1 이서준", "✅ 1 이서준  🟡 1 Minji Park")
    )
    assert "not among" in (await world.click("jonas", old := poll(world, thread), "1")).text

    await world.restart()
    await world.later(120)
    assert ([shown.pinged for shown in saying(world.thread(thread), "for you to confirm")], held(world)) == (
        [{"alex"}],
        [],
    )
    assert "has closed" in (await world.click("minji", old, "1")).text
    await world.click("alex", with_button(world.thread(thread), "Confirm"), "Confirm")
    assert held(world) == ["03-10 13:00"]


async def test_the_silent_are_nudged_once_and_the_deadline_closes_it(world, thread):
    await world.click("minji", poll(world, thread), "2")
    for _ in range(3):
        await world.later(7 * HOUR)
    assert [shown.pinged for shown in saying(world.thread(thread), "still waiting")] == [{"seojun"}]
    assert poll(world, thread).buttons
    await world.later(3 * HOUR)
    assert (poll(world, thread).buttons, "Tue, Mar 9" in with_button(world.thread(thread), "Confirm").text) == (
        {},
        True,
    )


async def test_only_the_requester_closes_it_early(world, thread):
    assert "Only Alex Kim" in (await world.click("minji", poll(world, thread), "Close now")).text
    await world.click("minji", poll(world, thread), "2")
    await world.click("alex", poll(world, thread), "Close now")
    assert "✅ 1 Minji Park" in with_button(world.thread(thread), "Confirm").text


async def test_availability_in_words_answers_the_options_and_feeds_the_search(world, thread):
    await world.submit(
        "minji", await world.click("minji", poll(world, thread), "My times"), when="평일 2시 이후, 월욜 빼고"
    )
    await world.submit(
        "seojun", await world.click("seojun", poll(world, thread), "My times"), when="Thursday or Friday after 3pm"
    )
    assert list(poll(world, thread).buttons)[:5] == ["1", "2", "3", "4", "5"]
    await world.later(120)
    await world.click("alex", with_button(world.thread(thread), "Confirm"), "Confirm")
    assert held(world) == ["03-11 15:00"]


async def test_words_that_cannot_be_read_are_named(world, thread):
    reply = await world.submit("minji", await world.click("minji", poll(world, thread), "My times"), when="blursdays")
    assert "blursdays" in getattr(reply, "error", "") + getattr(reply, "text", "")


async def test_someone_who_cannot_see_the_thread_votes_by_dm(chat):
    thread, card = await asks(chat, "next week", channel="leads", when="next week", attendees=["Minji"])
    await chat.click("alex", card, "Ask attendees")
    await chat.click("minji", chat.dms("minji")[0], "3")
    assert all("✅ 1 Minji Park" in shown.text for shown in (poll(chat, thread), *chat.dms("minji")))


async def test_a_poll_is_no_way_round_a_pause_or_an_approval(slack):
    _, card = await asks(slack, "next week", when="next week", attendees=["Minji"])
    await slack.command("dana", "/moim-admin pause")
    assert "paused" in (await slack.click("alex", card, "Ask attendees")).text
    await slack.command("dana", "/moim-admin resume")
    for number in range(26):
        slack.add_member(Member(f"p{number}", f"Person {number}", groups=("crowd",)))
    _, card = await asks(slack, "next week", when="next week", attendees=[f"<@&{slack.id('crowd')}>"])
    assert ("Approve" in card.buttons, "Ask attendees" in card.buttons) == (True, False)
