"""What a booking reaches: the team's calendar service, mailboxes, and a server's events."""

import asyncio
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.behaviour.calendar_steps import HOUR, LOCAL, ics, links, links_account, published, receipt, said, tomorrow
from tests.behaviour.meeting_steps import asks, books, changes, held, saying, with_button
from tests.fakes.google import FakeGoogle
from tests.fakes.graph import FakeGraph
from tests.fakes.mail import FakeMail
from tests.fakes.radicale import Radicale
from tests.world import eventually

ALEX, MINJI, JONAS, SEOJUN = (f"{who}@example.com" for who in ("alex", "minji", "jonas", "seojun"))


@pytest.fixture
async def mail():
    async with FakeMail() as mail:
        yield mail


@pytest.fixture(params=[lambda: FakeGoogle(delegated=True), FakeGraph], ids=["google", "microsoft"])
async def service(request, slack, mail, tmp_path):
    async with request.param() as service:
        for address in (ALEX, MINJI):
            service.add_person(address)
        await slack.restart(**service.settings(tmp_path), **mail.settings(), **LOCAL)
        yield service


@pytest.fixture
async def mailing(slack, mail):
    await slack.restart(**mail.settings())
    return slack


def kinds(service, address):
    return [one.kind for one in service.invitations(address)]


def itip(mail, address):
    return [(str(one.calendar["METHOD"]), one.calendar.events[0]["SEQUENCE"]) for one in mail.to(address)]


async def test_three_kinds_of_calendar_give_one_time_one_event_and_one_invitation_each(slack, service, mail, tmp_path):
    service.add_event(ALEX, "Private", tomorrow(9), tomorrow(11))
    service.add_event(MINJI, "Private", tomorrow(11), tomorrow(13))
    with Radicale(tmp_path / "radicale") as server:
        (account := server.account()).put(ics(("Private", 13, 14)))
        await links_account(slack, "seojun", account)
        async with published(("Private", 14, 15)) as feed:
            await links(slack, "samlee", url=feed.url)
            # Slack's form closes after two seconds, and on a busy machine the linking goes on behind it.
            await eventually(lambda: len(slack.rows("select 1 from links")) == 2, 30)
            people = ["Minji", "이서준", "Sam Lee"]
            thread, card = await asks(slack, "find a time tomorrow", when="tomorrow", attendees=people)
            assert ("Everyone is free" in card.text, "unknown" in card.text, "Private" in card.text) == (
                True,
                False,
                False,
            )
            await slack.click("alex", card, "Confirm")
            (event,) = [one for one in service.events() if one.title == "Review"]
            assert event.start == tomorrow(15)
            assert with_button(slack.thread(thread), "Going").links == {"Join the call": event.video}
            assert "has told Minji Park, Sam Lee, 이서준" in receipt(slack, thread).text

            await changes(slack, thread, "move it to Thursday", when="Thursday")
            assert [one.id for one in service.events() if one.start == tomorrow(63)] == [event.id]
            await changes(slack, thread, "cancel it", "cancel_meeting")
    for address in (MINJI, SEOJUN, "samlee@example.com"):
        assert kinds(service, address) == ["invitation", "update", "cancellation"]
    assert mail.received == []


@pytest.mark.parametrize("crashes", [False, True])
async def test_an_event_that_was_made_though_its_answer_never_came_is_not_made_again(slack, service, mail, crashes):
    service.time_out(hang=crashes)
    thread, card = await asks(slack, "tomorrow 3pm", when="tomorrow 3pm", attendees=["Minji"])
    await slack.team.click("alex", card, "Confirm")
    await eventually(service.events)
    await (slack.restart() if crashes else slack.settle())
    assert (len(service.events()), kinds(service, MINJI), mail.received) == (1, ["invitation"], [])
    assert "has told Minji Park" in receipt(slack, thread).text


async def test_an_address_that_another_organisation_gave_its_member_opens_no_calendar(slack, service):
    service.add_event(ALEX, "Pay review", tomorrow(9), tomorrow(11))
    slack.fake.users["UOLGA"]["profile"]["email"] = ALEX
    await slack.restart()
    own, theirs = [await slack.command(who, "/moim agenda") for who in ("alex", "olga")]
    assert ("Pay review" in own.text, "Pay review" in theirs.text) == (True, False)


async def test_a_service_that_is_down_is_unknown_and_gets_the_event_later(slack, service, mail):
    service.fail(503, times=1000)
    thread, card = await asks(slack, "find a time tomorrow", when="tomorrow", attendees=["Minji"])
    assert "Calendar unknown: for everyone" in card.text
    await slack.click("alex", card, "Confirm")
    assert "still trying" in receipt(slack, thread).text
    service._failures.clear()
    await slack.later(60)
    assert (kinds(service, MINJI), mail.received) == (["invitation"], [])


async def test_an_expired_grant_alerts_the_admins_and_mail_takes_over(slack, service, mail):
    await slack.command("dana", "/moim-admin set alerts here", channel="leads")
    service.revoked = True
    thread = await books(slack)
    assert len(saying(slack.channel("leads"), "connect it again")) == 1
    assert ("failed" in receipt(slack, thread).text, itip(mail, MINJI)) == (True, [("REQUEST", 0)])


async def test_replies_and_a_move_in_the_calendar_are_taken_over_and_nobody_is_reminded_twice(slack, service):
    await slack.command("alex", "/moim me reminders 10 min")
    thread = await books(slack)
    (event,) = service.events()
    service.reply(event.id, MINJI, "maybe")
    await slack.later(HOUR)
    assert "Maybe (1): Minji Park" in with_button(slack.thread(thread), "Going").text

    _, card = await asks(slack, "make it 5pm", "change_meeting", thread=thread, when="5pm")
    service.edit(event.id, start=tomorrow(11), end=tomorrow(12))
    await slack.click("alex", card, "Confirm")
    assert (held(slack), "has changed since" in slack.again(card, thread).text) == (["03-02 11:00"], True)
    await slack.later(24 * HOUR - 9 * 60)
    assert [one.pinged for one in saying(slack.thread(thread), "coming up")] == [{"alex"}]


async def test_a_series_follows_its_calendar_until_that_gives_it_another_rule(slack, service):
    thread = await books(slack, "every Tuesday 3pm, 3 times")
    (event,) = service.events()
    _, second, third = event.occurrences()
    service.delete(second.id)
    service.edit(third.id, start=third.start + 90 * 24 * HOUR, end=third.end + 90 * 24 * HOUR)
    await slack.later(HOUR)
    assert held(slack) == ["03-02 15:00", "06-14 15:00"]
    service.edit(event.id, start=tomorrow(39), end=tomorrow(40), rule="FREQ=WEEKLY;BYDAY=WE;COUNT=3")
    await slack.later(HOUR)
    assert held(slack) == ["03-03 15:00", "03-10 15:00", "03-17 15:00"]
    service.edit(event.id, rule="FREQ=DAILY;COUNT=3")
    await slack.later(HOUR)
    assert (held(slack), len(service.events()), "cannot follow" in slack.last(thread).text) == ([], 1, True)


async def test_what_was_written_during_an_outage_is_not_taken_for_someones_edit(slack, service):
    thread = await books(slack)
    (event,) = service.events()
    service.fail(503, times=1000)
    await changes(slack, thread, "make it 4pm", when="4pm")
    service.edit(event.id, start=tomorrow(16), end=tomorrow(16.5))  # it went through after all
    await changes(slack, thread, "make it 5pm", when="5pm")
    service._failures.clear()
    for _ in range(2):
        await slack.later(HOUR)
    assert (held(slack), service.events()[0].start) == (["03-02 17:00"], tomorrow(17))


async def test_what_was_cancelled_during_an_outage_is_never_sent(slack, service, mail):
    service.fail(503, times=1000)
    await changes(slack, await books(slack), "cancel it", "cancel_meeting")
    service._failures.clear()
    await slack.later(HOUR)
    assert (service.invitations(MINJI), mail.received) == ([], [])


async def test_a_newcomer_is_checked_and_whom_the_organiser_took_off_there_stays_off(slack, service):
    service.add_person(JONAS)
    service.add_event(JONAS, "Private", tomorrow(15), tomorrow(16))
    await slack.command("alex", "/moim me reminders 10 min")
    thread = await books(slack)
    assert "another meeting then: Jonas Weber." in (await changes(slack, thread, "add Jonas", add=["Jonas"])).text
    await slack.later(29 * HOUR - 14 * 60)
    (event,) = service.events(MINJI)
    service.edit(event.id, guests={address: one for address, one in event.guests.items() if address != JONAS})
    await slack.later(5 * 60)
    assert "Jonas" not in with_button(slack.thread(thread), "Going").text
    assert len(saying(slack.thread(thread), "coming up")) == 1


async def test_a_room_is_held_against_its_own_calendar_and_invited(slack, service):
    service.add_person(room := "halla@resource.example.com")
    service.add_event(room, "Taken", tomorrow(9), tomorrow(14))
    await slack.command("dana", f"/moim-admin room add Hallasan 8 {room}")
    await books(slack, "tomorrow", where="Hallasan")
    assert [(one.start, one.guests[room].is_room) for one in service.events(ALEX)] == [(tomorrow(14), True)]


async def test_an_address_that_an_admin_set_opens_nobodys_events_and_organises_for_nobody(slack, service):
    service.add_event(MINJI, "Interview elsewhere", tomorrow(9), tomorrow(10))
    assert "Interview" in (await slack.command("minji", "/moim agenda")).text
    await slack.command("dana", f"/moim-admin address {slack.mention('dana')} {MINJI}")
    assert "Interview" not in (await slack.command("dana", "/moim agenda")).text
    await books(slack, "Friday 3pm", ["Jonas"], who="dana")
    assert [one.title for one in service.events()] == ["Interview elsewhere"]


async def test_mail_has_one_uid_and_a_rising_sequence(mailing, mail):
    text = "book pat@example.org tomorrow 3pm"
    thread, card = await asks(mailing, text, when="tomorrow 3pm", attendees=["Minji", "pat@example.org"])
    await mailing.click("alex", card, "Confirm")
    assert "Mail to Alex Kim, Minji Park, pat@example.org: done" in receipt(mailing, thread).text
    await changes(mailing, thread, "4pm, without Minji", when="4pm", remove=["Minji"])
    await changes(mailing, thread, "cancel it", "cancel_meeting")
    assert itip(mail, "pat@example.org") == itip(mail, ALEX) == [("REQUEST", 0), ("REQUEST", 1), ("CANCEL", 2)]
    assert itip(mail, MINJI) == [("REQUEST", 0), ("CANCEL", 1)]
    assert len({str(one.calendar.events[0]["UID"]) for one in mail.received}) == 1


async def test_a_mailbox_that_is_no_longer_theirs_is_told_to_drop_it(mailing, mail):
    thread = await books(mailing)
    await mailing.command("dana", f"/moim-admin address {mailing.mention('minji')} new@example.com")
    await changes(mailing, thread, "make it 4pm", when="4pm")
    assert (itip(mail, MINJI), itip(mail, "new@example.com")) == ([("REQUEST", 0), ("CANCEL", 1)], [("REQUEST", 1)])


async def test_each_mail_has_its_own_outcome_and_none_goes_twice(mailing, mail):
    mail.refused = {JONAS: "550 No such user", SEOJUN: "451 Try later"}
    thread = await books(mailing, attendees=["Minji", "Jonas", "이서준"])
    assert all(part in receipt(mailing, thread).text for part in ("Jonas Weber: failed", "이서준: still trying"))
    del mail.refused[SEOJUN]
    mail.drops = 1
    await mailing.later(60)
    await mailing.later(HOUR)
    assert [len(mail.to(one)) for one in (ALEX, MINJI, JONAS, SEOJUN)] == [1, 1, 0, 1]
    assert "이서준: it may or may not" in receipt(mailing, thread).text
    assert ["Jonas Weber: failed" in one.text for one in mailing.dms("alex")] == [True]


async def test_a_mail_under_way_at_a_crash_is_reported_not_repeated(mailing, mail):
    keep = mail.handle_DATA

    async def never_answer(*arguments):
        await keep(*arguments)
        await asyncio.Event().wait()

    mail.handle_DATA = never_answer
    thread, card = await asks(mailing, "tomorrow 3pm", when="tomorrow 3pm")
    await mailing.team.click("alex", card, "Confirm")
    await eventually(lambda: mail.received)
    await mailing.restart()
    assert (len(mail.received), "may or may not" in receipt(mailing, thread).text) == (1, True)


async def test_free_form_mail_is_off_until_an_admin_turns_it_on_and_shows_all_that_it_sends(mailing, mail):
    letter = {"to": ["Minji", "pat@example.org"], "subject": "Hi\r\nBcc: x@example.org", "text": "See you"}
    await asks(mailing, "mail pat@example.org", "send_email", **letter)
    assert mailing.error_codes() == ["forbidden"]
    await mailing.command("dana", "/moim-admin tool send_email on")
    await asks(mailing, "mail pat@example.org", "send_email", **letter)
    card = mailing.dms("alex")[-1]
    assert all(part in card.text for part in (f"Minji Park ({MINJI}), pat@example.org", "See you", "Sent by Alex Kim"))
    await mailing.click("alex", card, "Confirm")
    (sent,) = mail.received
    assert (sent.to, sent.message["Reply-To"], sent.message["Bcc"]) == ([MINJI, "pat@example.org"], ALEX, None)


@pytest.fixture
async def discord(open_world):
    async with open_world("discord") as world:
        await world.command("dana", "/moim-admin set zone Asia/Seoul")
        yield world


async def test_a_discord_member_proves_an_address_with_a_code(discord, mail):
    await discord.restart(**mail.settings())

    async def enters(sent, code):
        return said(await discord.submit("minji", await discord.click("minji", sent, "Enter the code"), value=code))

    sent = await discord.command("minji", "/moim address Minji@Example.com")
    assert ["wrong" in await enters(sent, "x") for _ in range(5)] == [True] * 5
    assert "wrong" in await enters(sent, mail.received[-1].text[:6])  # its tries are spent
    sent = await discord.command("minji", f"/moim address {MINJI}")
    assert f"Your address is {MINJI}" in await enters(sent, re.sub("(...)", r"\1 ", mail.received[-1].text[:6]))
    thread = await books(discord, attendees=["Minji", "Jonas"])
    assert "chat only, for want of an address: Jonas Weber" in receipt(discord, thread).text
    assert [one.subject for one in mail.received[2:]] == ["Invitation: Review"]
    await discord.command("minji", f"/moim address {MINJI}")
    assert "too many" in (await discord.command("jonas", f"/moim address {MINJI}")).text


async def test_a_server_event_waits_for_confirm_and_follows_the_series(discord):
    def listed():
        return [(one["name"], one["scheduled_start_time"][5:13]) for one in discord.fake.events.stored.values()]

    thread, label = await books(discord, "every Tuesday 3pm, 3 times"), "Make it a server event"
    assert "Only Alex Kim" in (await discord.click("minji", with_button(discord.thread(thread), label), label)).text
    await discord.click("alex", with_button(discord.thread(thread), label), label)
    assert listed() == []
    await discord.click("alex", discord.last(thread), "Confirm")
    assert listed() == [("Review", "03-02T06")]
    (made,) = (stored := discord.fake.events.stored).values()
    stored["1"] = made | {"id": "1"}  # as when the SDK repeats a request that did get through
    await discord.later(30 * HOUR)
    assert listed() == [("Review", "03-09T06")]
    await changes(discord, thread, "cancel the series", "cancel_meeting")
    assert listed() == []


async def test_with_nothing_connected_the_receipt_has_links_to_add_it(chat):
    thread = await books(chat, title="R&D (주간)")
    google, outlook = (parse_qs(urlsplit(url).query) for url in receipt(chat, thread).links.values())
    assert (google["text"], google["dates"]) == (["R&D (주간)"], ["20270302T060000Z/20270302T063000Z"])
    assert (outlook["subject"], outlook["startdt"]) == (["R&D (주간)"], ["2027-03-02T06:00:00Z"])
