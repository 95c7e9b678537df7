"""From a request to a booked meeting."""

from datetime import datetime

import icalendar
import pytest

from tests.fakes.model import call
from tests.teams import Member, OpenForm


def meeting(**arguments):
    return call("schedule_meeting", **{"title": "Design review", "when": "tomorrow 3pm", **arguments})


async def ask(world, text="book a design review with Minji tomorrow 3pm", who="alex", thread=None, **arguments):
    """Returns the thread and its last message. Whatever the model is asked next, it has nothing to add."""
    world.model.default = "NO_REPLY"
    world.model.script(meeting(**{"attendees": ["Minji"], **arguments}))
    thread = await world.say(who, text, thread=thread)
    return thread, world.last(thread)


def card_id(card):
    return card.text.split("Card ")[1][:12]


async def test_a_meeting_is_booked_only_on_confirm_and_survives_a_restart(world):
    text = f"book a design review with {world.mention('minji')} tomorrow 3pm"
    thread, card = await ask(world, text, attendees=[f"<@{world.id('minji')}|Minji Park>"])
    assert list(card.buttons) == ["Confirm", "Edit", "Cancel"]
    for shown in ("Design review", "Tue, Mar 2, 2027, 3:00 PM – 3:30 PM", "Asia/Seoul", "Alex Kim", "Minji Park"):
        assert shown in card.text
    assert (card.pinged, world.booked(), len(world.model.requests)) == (set(), [], 1)

    await world.restart()
    assert await world.click("alex", card, "Confirm") is None
    assert world.booked() == [("Design review", "03-02 15:00")]
    receipt, *others = world.thread(thread)
    assert (receipt.id, list(receipt.buttons)) == (card.id, ["Undo"])
    assert [shown.pinged for shown in others if not shown.files] == [{"minji"}]
    ((name, body),) = [file for shown in others for file in shown.files.items()]
    (event,) = icalendar.Calendar.from_ical(body).events
    assert (name, event["summary"]) == ("Design-review.ics", "Design review")
    assert event.start == datetime.fromisoformat("2027-03-02T15:00+09:00")
    assert event.end == datetime.fromisoformat("2027-03-02T15:30+09:00")
    assert world.dms("minji") == []


async def test_the_same_in_korean(world):
    arguments = {"title": "회의", "when": "내일 오후 3시", "attendees": ["민지와", "서준님"]}
    thread, card = await ask(world, "내일 오후 3시에 민지와 서준님이랑 회의 잡아 줘", **arguments)
    assert list(card.buttons) == ["확인", "수정", "취소"]
    when = (
        "화요일 오후 3:00" if world.name == "discord" else "2027년 3월 2일 (화) 오후 3:00"
    )  # its client writes the date
    for shown in (when, "Minji Park", "이서준"):
        assert shown in card.text
    await world.click("alex", card, "확인")
    assert world.booked() == [("회의", "03-02 15:00")]
    assert list(world.again(card, thread).buttons) == ["되돌리기"]


async def test_undo_cancels_the_meeting_and_tells_its_attendees(world):
    thread, card = await ask(world)
    await world.click("alex", card, "Confirm")
    receipt = world.again(card, thread)
    assert "Only Alex Kim" in (await world.click("minji", receipt, "Undo")).text
    await world.click("alex", receipt, "Undo")
    assert (world.booked(), world.again(card, thread).buttons) == ([], {})
    assert [shown.pinged for shown in world.thread(thread) if "Alex Kim cancelled" in shown.text] == [{"minji"}]
    files = [
        icalendar.Calendar.from_ical(body).events[0] for one in world.thread(thread) for body in one.files.values()
    ]
    assert [(event["status"], event["sequence"]) for event in files] == [("CONFIRMED", 0), ("CANCELLED", 1)]
    assert files[0]["uid"] == files[1]["uid"]


async def test_undo_refuses_a_meeting_that_changed_since(slack):
    thread, card = await ask(slack)
    await slack.click("alex", card, "Confirm")
    slack.model.script(call("change_meeting", when="4pm"))
    await slack.say("alex", "move it to 4pm", thread=thread)
    await slack.click("alex", slack.last(thread), "Confirm")
    await slack.click("alex", slack.again(card, thread), "Undo")
    assert "has changed since" in slack.again(card, thread).text
    assert len(slack.booked()) == 1


async def test_a_failed_upload_does_not_fail_the_booking(world):
    world.refuse_uploads()
    thread, card = await ask(world)
    await world.click("alex", card, "Confirm")
    assert (len(world.booked()), list(world.again(card, thread).buttons)) == (1, ["Undo"])
    assert any("could not attach Design-review.ics" in shown.text for shown in world.thread(thread))


async def test_edit_prepares_again_and_the_old_buttons_run_nothing(world):
    thread, card = await ask(world)
    form = await world.click("alex", card, "Edit")
    assert form.values == {
        "title": "Design review",
        "when": "2027-03-02 15:00",
        "duration": "30 min",
        "attendees": ["minji"],
        "where": "",
    }
    await world.submit("alex", form, when="4pm", duration="1h", attendees=["jonas"])
    (edited,) = world.thread(thread)
    assert "Tue, Mar 2, 2027, 4:00 PM – 5:00 PM" in edited.text
    assert ("Jonas" in edited.text, "Minji" in edited.text) == (True, False)

    assert "has changed" in (await world.click("alex", card, "Confirm")).text
    assert world.booked() == []
    await world.click("alex", edited, "Confirm")
    assert world.booked() == [("Design review", "03-02 16:00")]
    assert "4:00 PM" in world.model.requests[-1].text


async def test_a_rejected_form_keeps_what_was_typed(world):
    thread, card = await ask(world)
    reply = await world.submit("alex", await world.click("alex", card, "Edit"), title="Retro", when="someday")
    problem = reply.error if isinstance(reply, OpenForm) else reply.text
    form = reply if isinstance(reply, OpenForm) else await world.click("alex", reply, "Edit")
    assert "someday" in problem
    assert form.values["title"] == "Retro"
    await world.submit("alex", form, when="Friday 10am")
    await world.click("alex", world.again(card, thread), "Confirm")
    assert world.booked() == [("Retro", "03-05 10:00")]


async def test_make_it_4pm_replaces_the_card_and_keeps_the_rest(world):
    thread, old = await ask(world, "book 45 min with Minji on Friday 3pm", when="Friday 3pm", duration="45 min")
    world.model.script(call("schedule_meeting", title="Design review", when="4pm", replaces=card_id(old)))
    await world.say("alex", "make it 4pm", thread=thread)
    new = world.last(thread)
    assert "Fri, Mar 5, 2027, 4:00 PM – 4:45 PM" in new.text
    assert "Minji Park" in new.text
    assert world.again(old, thread).buttons == {}
    await world.click("alex", old, "Confirm")
    await world.click("alex", new, "Confirm")
    assert world.booked() == [("Design review", "03-05 16:00")]


async def test_nobody_else_can_replace_a_card(slack):
    thread, card = await ask(slack)
    slack.model.script(meeting(when="4pm", replaces=card_id(card)), "Only Alex can.")
    await slack.say("jonas", "make it 4pm", thread=thread)
    assert slack.error_codes() == ["forbidden"]
    assert "Confirm" in slack.again(card, thread).buttons


async def test_a_bare_hour_is_in_the_working_day_and_the_card_offers_the_other(world):
    thread, card = await ask(world, "book it tomorrow at 5", when="tomorrow at 5")
    assert "5:00 PM – 5:30 PM" in card.text
    await world.click("alex", card, "5:00 AM instead")
    await world.click("alex", world.again(card, thread), "Confirm")
    assert world.booked() == [("Design review", "03-02 05:00")]


@pytest.mark.parametrize(
    ("text", "arguments", "shown"),
    [
        ("다음 주 화요일 2시에 회의 잡아 줘", {"when": "화요일 2시"}, "3월 9일 (화) 오후 2:00"),
        ("book a sync in 2 hours", {"when": "2 hours", "duration": "2 hours"}, "Mar 1, 2027, 12:00 PM – 12:30 PM"),
        ("book a sync tomorrow 3pm", {"duration": "1 hour"}, "3:00 PM – 3:30 PM"),
        ("book 45 min tomorrow 3pm", {"duration": "1 hour"}, "3:00 PM – 3:45 PM"),
        ("book tomorrow 3-5pm", {"when": "tomorrow 3-5pm"}, "3:00 PM – 5:00 PM"),
        ("book tomorrow 9am Berlin time", {"when": "tomorrow 9am Berlin time"}, "5:00 PM – 5:30 PM (Asia/Seoul)"),
        ("morgen um 15 Uhr, 45 Minuten", {"duration": "45 min"}, "3:00 PM – 3:45 PM"),
        ("thanks, that's all!", {}, "the model's suggestion"),
    ],
)
async def test_the_arguments_are_held_against_what_people_wrote(slack, text, arguments, shown):
    _, card = await ask(slack, text, **arguments)
    assert shown in card.text
    assert ("suggestion" in card.text) == text.startswith(("thanks", "morgen"))


async def test_the_time_that_was_typed_outranks_one_that_the_model_made_up(slack):
    _, card = await ask(slack, "내일 오후 3시에 민지와 회의 잡아 줘", when="다음 금요일 오후 3시")
    assert "3월 2일 (화) 오후 3:00" in card.text
    assert list(card.buttons)[3:] == ["3/12(금) 오후 3:00 시작으로"]


async def test_a_time_is_read_as_of_when_and_where_it_was_said(slack):
    await slack.later(10 * 3600)
    thread = await slack.say("jonas", "let's talk tomorrow 3pm", mention=False)
    await slack.later(15 * 3600)
    _, card = await ask(slack, "schedule this", thread=thread, attendees=["us"])
    for shown in ("Tue, Mar 2, 2027, 11:00 PM", "Jonas Weber meant it, in Europe/Berlin"):
        assert shown in card.text


@pytest.mark.parametrize(
    ("text", "arguments", "code"),
    [
        ("book it today 9am", {"when": "today 9am"}, "in_the_past"),
        ("book it yesterday", {"when": "yesterday"}, "in_the_past"),
        ("book it before 2031", {"when": "from 2028-01-01 to 2030-01-01"}, "too_far"),
        ("book it on blursday 3pm", {"when": "blursday 3pm"}, "unreadable_time"),
        ("book it daily 3pm, 400 times", {"when": "daily 3pm, 400 times"}, "too_many"),
        ("book tomorrow 3pm for 3 days", {"duration": "3 days"}, "bad_length"),
        ("book tomorrow 3pm", {"attendees": ["Zed"]}, "unknown_person"),
        ("book tomorrow 3pm", {"attendees": ["Min"]}, "unknown_person"),
        ("book tomorrow 3pm", {"attendees": ["<@U404>"]}, "unknown_person"),
        ("book tomorrow 3pm", {"attendees": ["zed@example.org"]}, "unknown_person"),
        ("book tomorrow 3pm", {"title": " "}, "bad_title"),
    ],
)
async def test_what_cannot_be_booked_goes_back_to_the_model_with_the_reason(slack, text, arguments, code):
    slack.model.script(meeting(**arguments), "Could you put that differently?")
    (reply,) = slack.thread(await slack.say("alex", text))
    assert (slack.error_codes(), reply.buttons) == ([code], {})


@pytest.mark.parametrize("named", ["@USAMCHO|Sam Cho", "USAMCHO", "Sam", "@sam cho", "Sam Cho (<@USAMCHO>)"])
async def test_a_mention_is_understood_however_the_model_copies_it(slack, named):
    _, card = await ask(slack, f"book {slack.mention('samcho')} tomorrow 3pm", attendees=named)
    assert "Alex Kim, Sam Cho" in card.text.replace("@", "")


async def test_an_ambiguous_name_is_a_choice_on_the_card(world):
    thread, question = await ask(world, "book Sam tomorrow 3pm", attendees=["Sam"])
    assert len(question.choices) == 2
    assert "Confirm" not in question.buttons
    await world.pick("alex", question, "0")
    card = world.again(question, thread)
    assert ("Sam Lee" in card.text) != ("Sam Cho" in card.text)
    assert "Confirm" in card.buttons


async def test_a_group_stands_for_its_members(chat):
    text = f"book {chat.mention('design')} tomorrow 3pm"
    _, card = await ask(chat, text, attendees=[f"<@&{chat.id('design')}>", "Minji", "me"])
    assert "Alex Kim, Jonas Weber, Minji Park\n" in card.text


async def test_a_title_stays_text_on_the_card_in_the_notice_and_in_the_file(chat):
    title = f"<!channel> @everyone <@{chat.id('jonas')}> https://example.com\r\nATTENDEE:x"
    thread, card = await ask(chat, title=title)
    await chat.click("alex", card, "Confirm")
    assert set().union(*(shown.pinged for shown in chat.thread(thread))) == {"minji"}
    assert not any(shown.unfurls for shown in chat.thread(thread))
    (body,) = [body for shown in chat.thread(thread) for body in shown.files.values()]
    assert "attendee" not in icalendar.Calendar.from_ical(body).events[0]


async def test_a_clash_names_the_person_and_not_their_meeting(slack):
    _, card = await ask(slack, who="seojun", title="Salary talk")
    await slack.click("seojun", card, "Confirm")
    _, card = await ask(slack)
    assert "Already in another meeting then: Minji Park." in card.text
    assert "Salary" not in card.text


async def test_a_card_whose_start_has_passed_books_nothing_and_can_be_moved(world):
    thread, card = await ask(world, "book it in 1 hour", when="in 1 hour")
    world.clock.time += 3700  # the click comes before the expiry job has run
    assert "expired" in (await world.click("alex", card, "Confirm")).text
    refusal = await world.click("alex", world.again(card, thread), "Renew")
    assert ("in the past" in refusal.text, world.booked()) == (True, [])
    await world.submit("alex", await world.click("alex", refusal, "Edit"), when="tomorrow 11am")
    await world.click("alex", world.again(card, thread), "Confirm")
    assert world.booked() == [("Design review", "03-02 11:00")]


async def test_those_who_cannot_see_the_thread_get_a_dm_unless_they_muted_notices(chat):
    await chat.command("jonas", "/moim me notices off")
    await chat.command("minji", "/moim me language ko")
    chat.model.script(meeting(attendees=["Minji", "Jonas", "Dana"]), "NO_REPLY")
    thread = await chat.say("alex", "book tomorrow 3pm", channel="leads")
    await chat.click("alex", chat.last(thread), "Confirm")
    assert set().union(*(shown.pinged for shown in chat.thread(thread))) == {"dana"}
    assert sorted(("일정을 잡았어요" in shown.text, bool(shown.files)) for shown in chat.dms("minji")) == [
        (False, True),
        (True, False),
    ]
    assert chat.dms("jonas") == chat.dms("dana") == []


async def test_inviting_more_than_25_needs_an_admin(slack):
    for number in range(26):
        slack.add_member(Member(f"p{number}", f"Person {number}", groups=("crowd",)))
    _, card = await ask(slack, attendees=[f"<@&{slack.id('crowd')}>"])
    assert "Confirm" not in card.buttons
    slack.set_admin("alex", True)
    await slack.command("dana", "/moim-admin tool schedule_meeting approvers admin")
    assert "other than the person who asked" in (await slack.click("alex", card, "Approve")).text
    await slack.click("dana", slack.dms("dana")[0], "Confirm")
    assert len(slack.booked()) == 1


async def test_with_no_zone_moim_asks_once(open_world):
    async with open_world("discord") as world:
        thread, question = await ask(world)
        assert "Only Alex Kim" in (await world.pick("minji", question, "Asia/Seoul")).text
        await world.pick("alex", question, "Europe/Berlin")
        assert "(Tue 3:00 PM, Europe/Berlin)" in world.again(question, thread).text
        _, card = await ask(world)
        assert "Confirm" in card.buttons

        thread, question = await ask(world, who="jonas")
        await world.submit("jonas", await world.click("jonas", question, "Somewhere else"), zone="nairobi")
        assert "3:00 PM, Africa/Nairobi" in world.again(question, thread).text


async def test_my_meetings_are_listed_in_my_dm_and_are_only_mine(world):
    _, card = await ask(world)
    await world.click("alex", card, "Confirm")
    world.model.script(call("list_my_meetings", when="this week"), lambda request: request.results[0])
    thread = await world.say("minji", "what do I have this week?")
    assert "Design review" in world.dms("minji")[-1].text
    assert ["answering in a DM" in shown.text for shown in world.thread(thread)] == [True]

    for who, when in (("jonas", "this week"), ("minji", "Friday")):
        world.model.script(call("list_my_meetings", when=when), lambda request: request.results[0])
        await world.dm(who, f"what do I have {when}?")
        assert '"meetings":[]' in world.dms(who)[-1].text


async def test_an_old_tomorrow_is_not_todays(slack):
    slack.model.script("Get well.", "When?", meeting())
    await slack.dm("alex", "I'm at the dentist tomorrow 3pm")
    await slack.later(24 * 3600)
    await slack.dm("alex", "book a review tomorrow")
    await slack.dm("alex", "3pm")
    assert "Wed, Mar 3, 2027, 3:00 PM" in slack.dms("alex")[-1].text


async def test_a_length_that_the_model_dropped_is_kept(slack):
    _, card = await ask(slack, "book a review with Minji tomorrow 3pm for 45 min")
    assert "3:00 PM – 3:45 PM" in card.text


async def test_a_time_worked_out_from_another_is_the_models_suggestion(slack):
    _, card = await ask(slack, "the demo is tomorrow 3pm, book a prep an hour before it", when="tomorrow 2pm")
    assert "2:00 PM – 2:30 PM" in card.text
    assert "suggestion" in card.text


@pytest.mark.parametrize(("text", "waiting"), [("make it 4pm", 1), ("4시로 바꿔 줘", 1), ("and another at 4pm", 2)])
async def test_a_correction_replaces_the_card_even_if_the_model_does_not_say_so(slack, text, waiting):
    thread, _ = await ask(slack)
    await slack.later(5)
    await ask(slack, text, thread=thread, when="tomorrow 4pm")
    assert sum(bool(shown.buttons) for shown in slack.thread(thread)) == waiting


async def test_a_days_meetings_are_not_listed_in_a_guessed_zone(open_world):
    async with open_world("discord") as world:
        world.model.script(call("list_my_meetings", when="tomorrow"), "Please set your zone.")
        await world.dm("alex", "what do I have tomorrow?")
        assert world.error_codes() == ["needs_zone"]
