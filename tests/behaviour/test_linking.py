"""Members link their own calendars: feeds, and accounts on a real CalDAV server."""

import pytest

from tests.behaviour.calendar_steps import HOUR, LOCAL, ics, links, links_account, published, receipt, said
from tests.behaviour.meeting_steps import asks, books, changes, held, saying, with_button
from tests.fakes.model import call
from tests.fakes.radicale import Radicale


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Radicale(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture
async def feed(slack):
    await slack.restart(**LOCAL)
    async with published(("Therapy", 9, 12)) as feed:
        await links(slack, "minji", url=feed.url)
        yield feed


@pytest.fixture
async def account(slack, server):
    await slack.restart(**LOCAL)
    await links_account(slack, "alex", account := server.account())
    return account


async def search(world):
    return await asks(world, "find a time tomorrow", when="tomorrow", attendees=["Minji"])


async def test_a_feed_is_linked_in_private_kept_sealed_and_used_without_its_titles(world, capsys):
    await world.restart(**LOCAL)
    async with published(("Therapy", 9, 12)) as feed:
        assert "is linked" in (await links(world, "minji", url=f" <{feed.url}> ")).text
        _, card = await search(world)
        assert ("Mar 2, 2027, 12:00 PM" in card.text, "Therapy" in card.text, feed.answers) == (True, False, [200])
    assert "Therapy" in (await world.command("minji", "/moim agenda tomorrow")).text
    assert "Therapy" not in (await world.command("alex", "/moim agenda tomorrow")).text
    kept = world.stored("links", "audit", "held", "work", "entries", "actions") + capsys.readouterr().out
    assert ("s3cr3t" in kept, "Therapy" in kept) == (False, False)
    assert (
        "None is linked"
        in (await world.click("minji", await world.command("minji", "/moim calendar"), "Unlink 1")).text
    )


async def test_confirm_asks_the_feed_again(slack, feed):
    thread, card = await search(slack)
    feed.body = ics(("Therapy", 9, 13))
    await slack.click("alex", card, "Confirm")
    assert (slack.booked(), "taken for Minji Park" in slack.again(card, thread).text) == ([], True)


@pytest.mark.parametrize(
    ("status", "hours", "told"), [(404, 0.3, "no calendar at that address"), (503, 4, "not answering")]
)
async def test_a_feed_that_breaks_or_goes_stale_is_unknown_and_its_owner_is_told_once(slack, feed, status, hours, told):
    await slack.later(15 * 60)
    assert feed.answers == [200, 304]
    feed.status = status
    for _ in range(3):
        await slack.later(hours * HOUR)
    assert [told in shown.text for shown in slack.dms("minji")] == [True]
    assert "Calendar unknown: for everyone" in (await search(slack))[1].text
    feed.status = 200
    await slack.later(15 * 60)
    assert "Calendar unknown: Alex Kim" in (await search(slack))[1].text


@pytest.mark.parametrize(
    ("body", "told"),
    [("<!doctype html><title>Sign in</title>", "a web page"), ("x" * 11 * 2**20, "larger than 10 MB"), ("", "damaged")],
    ids=["page", "huge", "empty"],
)
async def test_what_is_no_calendar_is_refused_with_the_cause(slack, feed, body, told):
    feed.body = body
    assert told in said(await links(slack, "alex", url=feed.url))
    assert (len(slack.rows("select id from links")), "s3cr3t" in slack.stored("held")) == (1, False)


async def test_a_private_address_is_not_fetched_unless_the_operator_allows_it(slack):
    async with published() as feed:
        assert "MOIM_ALLOWED_HOSTS" in said(await links(slack, "alex", url=feed.url.replace("http:", "https:")))
        assert "Copy the whole link" in said(await links(slack, "alex", url="my calendar"))
        assert feed.answers == []


async def test_forgetting_unlinks_and_another_key_opens_nothing(slack, feed):
    await slack.restart(MOIM_SECRET_KEY="another key of thirty-two letters")
    assert "could not read" in (await slack.command("minji", "/moim agenda")).text
    await slack.click("minji", await slack.command("minji", "/moim forget"), "Confirm")
    await slack.later(HOUR)
    assert (slack.rows("select id from links"), feed.answers) == ([], [200])


async def test_a_wrong_password_is_named_and_not_kept(slack, server):
    await slack.restart(**LOCAL)
    account = server.account()
    reply = await links(slack, "alex", "caldav", url=account.url(), user=account.user, password="tr0ub4dor")
    assert ("password is wrong" in said(reply), "tr0ub4dor" in slack.stored("held", "links")) == (True, False)


async def test_a_booking_is_one_event_in_the_organisers_account_for_all_its_life(slack, account):
    def starts():
        return [f"{one.events[0].start:%d %H}" for one in account.events().values()]

    thread = await books(slack)
    assert (starts(), "In 127.0.0.1." in receipt(slack, thread).text) == (["02 06"], True)
    await changes(slack, thread, "push it back 15 minutes")  # onto its own time, which is no clash
    await changes(slack, thread, "move it to Thursday", when="Thursday")
    assert starts() == ["04 06"]
    card = await changes(slack, thread, "cancel it", "cancel_meeting")
    assert starts() == []
    await slack.click("alex", slack.again(card, thread), "Undo")
    assert starts() == ["04 06"]
    assert (await slack.command("alex", "/moim agenda")).text.count("Review") == 1


async def test_a_meeting_deleted_in_the_calendar_is_not_reminded_of(slack, account):
    thread = await books(slack)
    account.delete(*account.events())
    await slack.later(29 * HOUR - 9 * 60)
    assert (slack.booked(), saying(slack.thread(thread), "coming up")) == ([], [])
    assert slack.thread(thread)[-2].pinged | slack.last(thread).pinged == {"alex", "minji"}


async def test_an_event_is_followed_to_another_calendar_and_through_a_new_link(slack, account):
    thread = await books(slack, "every Tuesday 3pm, 3 times")
    assert "No calendar invitation went to Minji Park" in receipt(slack, thread).text
    account.add_calendar("work")
    ((uid, stored),) = account.events().items()
    account.put(stored.to_ical().decode(), "work")
    account.delete(uid)
    await slack.command("alex", "/moim calendar unlink 1")
    await links_account(slack, "alex", account)
    await slack.later(HOUR)
    assert len(held(slack)) == 3
    await changes(slack, thread, "cancel the series", "cancel_meeting")
    assert account.events("work") == {}


async def test_ones_own_event_is_moved_in_a_dm_and_moved_back(slack, account):
    account.put(ics(("1:1 with Jonas on salary", 10, 11)))
    _, note = await asks(slack, "move my 1:1 with Jonas to 4pm", "change_meeting", meeting="1:1 with Jonas", when="4pm")
    assert "Jonas" not in note.text
    await slack.click("alex", slack.dms("alex")[-1], "Confirm")
    assert account.events()["11"].events[0].start.hour == 7
    await slack.click("alex", with_button(slack.dms("alex"), "Undo"), "Undo")
    assert (account.events()["11"].events[0].start.hour, "salary" in slack.stored("audit")) == (1, False)


async def test_only_its_organiser_cancels_an_event_and_a_feed_is_not_written(slack, account):
    account.put(ics(("Standup", 9, 10, "ORGANIZER:mailto:boss@example.com")))
    account.put(ics(("Dentist", 14, 15)))
    async with published(("Choir", 19, 20)) as feed:
        await links(slack, "alex", url=feed.url)
    for name, told in (("standup", "Someone else organises"), ("choir", "only read"), ("dentist", "cannot be undone")):
        slack.model.default = lambda request: request.results[-1]
        slack.model.script(call("cancel_meeting", meeting=name))
        await slack.dm("alex", f"cancel {name}")
        assert told in slack.dms("alex")[-1].text
    slack.model.default = lambda request: "NO_REPLY"
    await slack.click("alex", slack.dms("alex")[-1], "Confirm")
    assert (list(account.events()), slack.dms("alex")[-1].buttons) == (["Standup"], {})
