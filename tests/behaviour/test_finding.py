"""Finding a time: the search card, rooms, and the questions that change nothing."""

import asyncio
import json

import pytest

from tests.behaviour.meeting_steps import asks, books, changes, held, saying, with_button, with_zones


async def test_four_people_in_three_zones_settle_a_meeting_in_the_thread(chat):
    await with_zones(chat)
    thread = await chat.say("minji", "we should talk about the launch", mention=False)
    for who in ("jonas", "dana"):
        await chat.say(who, "yes", thread=thread, mention=False)
    text = "find 45 min for us next week, afternoons, not Friday"
    _, card = await asks(chat, text, thread=thread, when="next week")  # the model drops the rest
    assert len(chat.model.requests) == 1
    told = ("45 min", "Dana Ortiz, Jonas Weber, Minji Park", "No time suits everyone", "Far outside hours: Dana Ortiz")
    told += ("Suits Alex Kim", "Calendar unknown", "Times of day are Alex Kim's, in Asia/Seoul", "🟨")
    assert [part for part in told if part not in card.text] == []
    assert (card.text.count("○"), card.text.count("●"), "Fri" in card.text) == (2, 1, False)

    await chat.click("alex", card, "Try any time of day")
    card = chat.last(thread)
    await chat.click("alex", card, list(card.buttons)[3])
    await chat.click("alex", chat.last(thread), "Confirm")
    assert held(chat) == ["03-09 20:00"]
    assert "🟨" not in chat.again(card, thread).text
    assert with_button(chat.thread(thread), "Going").pinged == {"minji", "jonas", "dana"}

    await changes(chat, thread, "move it to Thursday", when="Thursday")
    assert held(chat) == ["03-11 20:00"]
    await chat.later((10 * 24 + 10) * 3600 - 9 * 60)
    assert [shown.pinged for shown in saying(chat.thread(thread), "is coming up")] == [
        {"alex", "minji", "jonas", "dana"}
    ]


async def test_a_search_keeps_clear_of_bookings_hours_buffers_and_holidays(world):
    await books(world, "tomorrow 10-11am", ["Jonas"], who="minji")
    for line in ("hours 10-12", "buffer 15 min"):
        await world.command("minji", f"/moim me {line}")
    thread, card = await asks(world, "find a time today or tomorrow", when="today or tomorrow", attendees=["Minji"])
    assert "Mar 2, 2027, 11:30 AM" in card.text  # today is 삼일절
    await world.click("alex", card, "Confirm")
    assert held(world) == ["03-02 10:00", "03-02 11:30"]
    assert list(world.again(card, thread).buttons) == ["Undo"]


async def test_picking_a_time_keeps_the_three_on_the_card(slack):
    thread, first = await asks(slack, "find a time next week", when="next week", attendees=["Minji"])
    assert list(first.buttons) == [
        "Confirm",
        "Edit",
        "Cancel",
        "Tue Mar 9 11:00 AM instead",
        "Wed Mar 10 1:00 PM instead",
        "Ask attendees",
    ]
    assert ("Fri Mar 12" in first.text, "Sat Mar 13" in first.text) == (True, False)
    await slack.later(24 * 3600)
    await slack.click("alex", first, "Wed Mar 10 1:00 PM instead")
    assert "● Wed Mar 10" in slack.last(thread).text
    await slack.submit("alex", await slack.click("alex", slack.last(thread), "Edit"), title="Retro")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert slack.booked() == [("Retro", "03-10 13:00")]


async def test_an_optional_person_is_no_obstacle_and_a_required_one_is_named(slack):
    await books(slack, "tomorrow 6am-11pm", [], who="minji", title="Offsite")
    _, card = await asks(slack, "tomorrow", when="tomorrow", attendees=["이서준"], optional=["Minji"])
    assert ("No time suits" in card.text, "Optional: Minji Park" in card.text) == (False, True)
    _, card = await asks(slack, "tomorrow", when="tomorrow", attendees=["Minji"])
    assert ("No time suits" in card.text, "Busy: Minji Park" in card.text, "Offsite" in card.text) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("when", "attendees", "shown"),
    [
        ("tomorrow 10am her time", ["Dana"], "Wed, Mar 3, 2027, 12:00 AM"),
        ("tomorrow 10am Jonas's time", ["Dana", "Jonas"], "Tue, Mar 2, 2027, 6:00 PM"),
        ("tomorrow 3pm", ["Dana"], "Far outside hours: Dana Ortiz 1:00 AM"),
        ("today 3pm", ["Minji"], "Public holiday: Minji Park"),
        ("Tue 3pm or Wed 10am", ["Minji"], "○ Wed Mar 3 10:00 AM"),
        ("Saturday", ["Minji"], "Sat, Mar 6"),
    ],
)
async def test_what_the_card_makes_of_a_phrase(slack, when, attendees, shown):
    assert shown in (await asks(slack, f"book {when}", when=when, attendees=attendees))[1].text


async def test_her_time_is_refused_when_it_could_be_two_zones(slack):
    await asks(slack, "book 10am their time", when="10am their time", attendees=["Dana", "Jonas"])
    assert "whose time zone" in slack.model.requests[-1].results[0]


async def test_an_outside_address_is_invited_only_if_a_person_wrote_it(slack):
    thread, card = await asks(
        slack, "book Pat@example.org tomorrow 3pm", when="tomorrow 3pm", attendees=["pat@example.org"]
    )
    assert "Alex Kim, pat@example.org" in card.text
    await slack.click("alex", card, "Confirm")
    assert all(b"example.org" not in body for shown in slack.thread(thread) for body in shown.files.values())


async def test_a_place_a_capacity_or_a_topic_that_nobody_wrote_is_dropped(slack):
    made_up = {"where": "Conference Room A", "capacity": 10, "agenda": "Budget\nHiring plans"}
    _, card = await asks(slack, "book tomorrow 3pm about hiring", when="tomorrow 3pm", **made_up)
    assert [word in card.text for word in ("Conference", "Open to all", "Budget", "Hiring")] == [
        False,
        False,
        False,
        True,
    ]


@pytest.fixture
async def office(world):
    for room in ("Hallasan 8", "“Phone Booth” 2"):
        await world.command("dana", f"/moim-admin room add {room}")
    return world


async def test_any_room_is_the_smallest_that_fits_and_is_free(office):
    rooms = []
    for who in ("alex", "seojun"):
        thread = await books(office, attendees=[], who=who, where="any room")
        rooms.append(next(name for name in ("Phone Booth", "Hallasan") if name in office.thread(thread)[0].text))
    assert rooms == ["Phone Booth", "Hallasan"]
    await asks(
        office, "book tomorrow 3pm in the hallasan room", when="tomorrow 3pm", where="hallasan room", who="minji"
    )
    assert office.error_codes() == ["room_taken"]


async def test_a_search_waits_for_the_room(office):
    await books(office, "tomorrow 9am-4pm", [], who="seojun", where="Hallasan")
    await office.command("alex", "/moim meet retro with Minji and Sam Lee tomorrow in a room")
    assert all(part in office.channel()[-1].text for part in ("4:00 PM – 4:30 PM", "Hallasan"))


@pytest.mark.parametrize(
    ("shared", "told"), [({"where": "Hallasan"}, "Already booked"), ({"attendees": ["Minji"]}, "taken for Minji")]
)
async def test_two_cards_confirmed_at_once_cannot_take_the_same_room_or_silently_the_same_person(office, shared, told):
    cards = {
        who: await asks(office, "book tomorrow 3pm in Hallasan", who=who, when="tomorrow 3pm", **shared)
        for who in ("alex", "seojun")
    }
    await asyncio.gather(*(office.team.click(who, card, "Confirm") for who, (_, card) in cards.items()))
    await office.settle()
    assert len(office.booked()) == 1
    ((who, thread, lost),) = [
        (who, at, office.again(card, at))
        for who, (at, card) in cards.items()
        if "Renew" in office.again(card, at).buttons
    ]
    assert told in lost.text
    if "attendees" in shared:
        await office.click(who, lost, "Renew")
        assert "Already in another meeting then: Minji Park" in office.again(lost, thread).text
        await office.click(who, office.again(lost, thread), "Confirm")
        assert len(office.booked()) == 2


async def test_undo_does_not_take_back_a_room_that_has_gone(office):
    thread = await books(office, attendees=[], where="Hallasan")
    card = await changes(office, thread, "cancel it", "cancel_meeting")
    await books(office, attendees=[], who="seojun", where="Hallasan")
    await office.click("alex", office.again(card, thread), "Undo")
    assert (len(office.booked()), "Already booked" in office.again(card, thread).text) == (1, True)


async def test_rooms_are_listed_resized_and_removed(office):
    assert "Hallasan: 10 seats" in (await office.command("dana", "/moim-admin room add hallasan 10")).text
    assert "Did you mean: Hallasan" in (await office.command("dana", "/moim-admin room remove Halasan")).text
    assert "Hallasan" not in (await office.command("dana", "/moim-admin room remove hallasan")).text


async def test_when_are_we_all_free_proposes_nothing(slack):
    thread, reply = await asks(
        slack, "when are Jonas and I free tomorrow?", "find_free_time", attendees=["Jonas"], when="tomorrow"
    )
    found = json.loads(reply.text)
    assert (found["times"][0]["when"][:26], found["times"][0]["fits"]) == ("Tue, Mar 2, 2027, 5:00 PM ", True)
    assert (found["calendar_unknown_so_not_surely_free"], slack.last(thread).buttons) == (
        ["Alex Kim", "Jonas Weber"],
        {},
    )


@pytest.mark.parametrize(
    ("text", "arguments", "result"),
    [
        ("what's the date in 45 days?", {"when": "45 days"}, {"date": "Thursday 2027-04-15", "days_from_today": 45}),
        ("days from March 3 to April 1?", {"when": "April 1", "since": "March 3"}, {"days_after": 29}),
        (
            "what is 3pm in Berlin?",
            {"when": "3pm", "places": ["Berlin"]},
            {"Berlin": "Monday 2027-03-01 07:00 Europe/Berlin"},
        ),
        ("time for Dana?", {"places": "Dana"}, {"Dana": "Sunday 2027-02-28 20:00 America/New_York"}),
    ],
)
async def test_dates_and_zones_are_worked_out_by_code(slack, text, arguments, result):
    _, reply = await asks(slack, text, "convert_time", **arguments)
    assert json.loads(reply.text).items() >= result.items()


async def test_the_agenda_is_private_and_leaves_out_what_was_declined(world):
    await books(world, title="Standup")
    thread = await books(world, "Friday 3pm", title="Retro")
    assert "Standup" not in (await world.command("minji", "/moim agenda Friday")).text
    await world.click("minji", with_button(world.thread(thread), "Going"), "Can't go")
    agenda = (await world.command("minji", "/moim agenda")).text
    assert ("Standup" in agenda, "Retro" in agenda) == (True, False)
    assert "Nothing is booked" in (await world.command("jonas", "/moim agenda")).text
