"""Changes as people word them, and what they must leave alone."""

import pytest

from tests.behaviour.meeting_steps import asks, books, changes, held, saying, with_button
from tests.fakes.model import call

SERIES = "every Tuesday 10am, 4 times"  # 2, 9, 16 and 23 March


def days(world):
    return ", ".join(at[3:8] for at in held(world))


def span(world):
    (row,) = world.rows("select starts_at, ends_at from occurrences")
    return held(world)[0], (row["ends_at"] - row["starts_at"]) / 60


@pytest.mark.parametrize(
    ("text", "which", "left"),
    [
        ("cancel tomorrow's, we're all at the offsite", "tomorrow", "09 10, 16 10, 23 10"),
        ("cancel it, we're all at the offsite", "", "09 10, 16 10, 23 10"),
        ("cancel only tomorrow, not the whole series", "all", "09 10, 16 10, 23 10"),
        ("모두 바빠서 내일만 취소해 줘", "all", "09 10, 16 10, 23 10"),
        ("stop this recurring meeting", "all", ""),
        ("앞으로 전부 취소해 줘", "", ""),
    ],
)
async def test_only_words_that_mean_it_cancel_a_whole_series(slack, text, which, left):
    await changes(slack, await books(slack, SERIES), text, "cancel_meeting", which=which)
    assert days(slack) == left


async def test_a_change_to_one_occurrence_is_never_widened(slack):
    text, wanted = "move the March 9 one to 4pm at Cafe Onion", {"which": "March 9", "when": "4pm"}
    await asks(slack, text, "change_meeting", thread=await books(slack, SERIES), where="Cafe Onion", **wanted)
    assert slack.error_codes()[-1] == "whole_series_only"


async def test_a_series_moves_by_its_rule_and_keeps_what_was_cancelled(slack):
    thread = await books(slack, SERIES)
    await changes(slack, thread, "move it to Thursday", when="Thursday")
    await changes(slack, thread, "skip March 9", "cancel_meeting", which="March 9")
    await changes(slack, thread, "move the whole series to 4pm", when="4pm", which="all")
    assert days(slack) == "02 16, 16 16, 23 16"

    _, card = await asks(slack, "March 16 at 5pm", "change_meeting", thread=thread, which="March 16", when="5pm")
    await slack.click("alex", card, "The whole series instead")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert days(slack) == "02 17, 16 17, 23 17"


@pytest.mark.parametrize(
    ("first", "when", "expected"),
    [
        (SERIES, "every other Tuesday 10am", "02 10, 16 10"),
        ("every Tuesday 10am, 2 times", "every Tuesday and Thursday 11am", "02 11, 04 11, 09 11, 11 11"),
        ("tomorrow 3pm", "every Tuesday 4pm, 2 times", "02 16, 09 16"),
    ],
)
async def test_a_new_rule_is_applied_and_outlives_an_edit(slack, first, when, expected):
    thread = await books(slack, first)
    _, card = await asks(slack, f"make it {when}", "change_meeting", thread=thread, when=when)
    await slack.submit("alex", await slack.click("alex", card, "Edit"), title="Sync")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert days(slack) == expected


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("push it back 15 minutes", {"when": "3:15pm"}, ("03-02 15:15", 60)),
        ("15분 미뤄 줘", {"when": "3:15pm", "duration": "15 min"}, ("03-02 15:15", 60)),
        ("move it 30 minutes later", {"when": "30 minutes later"}, ("03-02 15:30", 60)),
        ("한 시간 당겨줘", {"when": "한 시간 당겨"}, ("03-02 14:00", 60)),
        ("postpone it by a week", {"when": "a week"}, ("03-09 15:00", 60)),
        ("4시 30분으로 미뤄줘", {"when": "4시 30분"}, ("03-02 16:30", 60)),
        ("extend it by 30 minutes", {"duration": "30 minutes"}, ("03-02 15:00", 90)),
        ("extend it to 2 hours", {"duration": "2 hours"}, ("03-02 15:00", 120)),
        ("add Jonas, he needs 10 minutes for his demo", {"add": ["Jonas"]}, ("03-02 15:00", 60)),
    ],
)
async def test_an_amount_counts_from_the_meeting(slack, text, arguments, expected):
    await changes(slack, await books(slack, "tomorrow 3-4pm"), text, **arguments)
    assert span(slack) == expected


@pytest.mark.parametrize("about", ["the sign-up flow", "the first 3 candidates", "인턴 모집 공고", "max 2 options"])
async def test_ordinary_words_do_not_open_a_meeting_to_all(slack, about):
    _, card = await asks(
        slack, f"book tomorrow 3pm to discuss {about}", when="tomorrow 3pm", attendees=["Minji"], capacity=3
    )
    assert card.buttons
    assert '"capacity":null' in slack.stored("actions")


async def test_the_organiser_resizes_an_open_event_and_takes_someone_off(slack):
    thread, card = await asks(slack, "tomorrow 3pm, 1 spots", when="tomorrow 3pm")
    await slack.click("alex", card, "Confirm")
    for who in ("minji", "jonas"):
        await slack.click(who, with_button(slack.thread(thread), "Join"), "Join")
    await changes(slack, thread, "raise it to 10 people")
    await changes(slack, thread, "remove Minji", remove=["Minji"])
    assert "Going (1/10): Jonas Weber" in with_button(slack.thread(thread), "Join").text


async def test_a_room_beside_a_link_is_still_a_room(slack):
    await slack.command("dana", "/moim-admin room add Hallasan 8")
    thread = await books(slack, attendees=[], where="Hallasan, https://call.example/j/1")
    assert "Hallasan, https://call.example/j/1" in slack.thread(thread)[0].text
    await slack.command("minji", "/moim meet retro tomorrow 3pm in Hallasan https://call.example/j/2")
    assert slack.channel() == []


async def test_undo_puts_replies_back_but_double_books_nobody_and_returns_to_no_past(slack):
    thread = await books(slack, "today 11am")
    await slack.click("minji", with_button(slack.thread(thread), "Going"), "Maybe")
    card = await changes(slack, thread, "move it to Thursday", when="Thursday")
    await slack.click("alex", slack.again(card, thread), "Undo")
    assert "Maybe (1): Minji Park" in with_button(slack.thread(thread), "Going").text

    card = await changes(slack, thread, "move it to Friday", when="Friday")
    await books(slack, "today 11am", who="seojun")
    await slack.click("alex", slack.again(card, thread), "Undo")
    assert "taken for Minji" in slack.again(card, thread).text
    await slack.later(3 * 3600)
    await slack.click("alex", slack.again(card, thread), "Undo")
    assert days(slack) == "01 11, 05 11"


async def test_a_new_length_keeps_the_replies(slack):
    thread = await books(slack, SERIES)
    await slack.click("minji", with_button(slack.thread(thread), "Going"), "Can't go")
    await slack.later(2 * 24 * 3600)
    await changes(slack, thread, "make the whole series 45 min", duration="45 min", which="all")
    assert "Can't go (1): Minji Park" in with_button(slack.thread(thread), "Going").text


async def test_in_a_dm_the_words_choose_the_meeting(slack):

    await books(slack)
    slack.model.script(call("schedule_meeting", title="Board prep", when="Friday 3pm"))
    await slack.dm("alex", "book Friday 3pm")
    await slack.click("alex", slack.dms("alex")[-1], "Confirm")
    slack.model.script(call("cancel_meeting", which="tomorrow"))
    await slack.dm("alex", "cancel my meeting tomorrow")
    assert "Call off “Review”" in slack.dms("alex")[-1].text
    slack.model.script(call("cancel_meeting", meeting="dentist"))
    await slack.dm("alex", "cancel the dentist")
    assert slack.error_codes()[-1] == "unknown_meeting"


async def test_moving_an_open_event_tells_which_joiners_are_busy_and_goes_ahead(slack):
    thread, card = await asks(slack, "game night tomorrow 3pm, 5 places", when="tomorrow 3pm", capacity=5)
    await slack.click("alex", card, "Confirm")
    for who in ("minji", "samlee"):
        await slack.click(who, with_button(slack.thread(thread), "Join"), "Join")
    await books(slack, "tomorrow 3:30pm", (), who="minji")
    card = await changes(slack, thread, "move it to 3:15pm", when="3:15pm")
    assert "Going (2): Minji Park, Sam Lee\nJoined, but busy then: Minji Park." in card.text
    assert held(slack) == ["03-02 15:15", "03-02 15:30"]


async def test_a_suggestion_for_a_day_on_which_the_series_meets_moves_that_days(slack):
    thread = await books(slack, "every day 11am for 4 days")
    form = await slack.click("minji", with_button(slack.thread(thread), "Going"), "Suggest another time")
    await slack.submit("minji", form, when="thursday 2pm")
    await slack.click("alex", slack.last(thread), "Move it…")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert held(slack) == ["03-01 11:00", "03-02 11:00", "03-03 11:00", "03-04 14:00"]


async def test_a_suggestion_is_for_the_occurrence_that_was_next(slack):
    thread = await books(slack, SERIES)
    form = await slack.click("minji", with_button(slack.thread(thread), "Going"), "Suggest another time")
    await slack.submit("minji", form, when="Friday 10am")
    await slack.later(2 * 24 * 3600)
    assert "is over" in (await slack.click("alex", with_button(slack.thread(thread), "Move it…"), "Move it…")).text


async def test_someone_taken_off_hears_nothing_new(slack):
    thread, card = await asks(slack, "tomorrow 3pm", when="tomorrow 3pm", attendees=["Minji"], channel="leads")
    await slack.click("alex", card, "Confirm")
    text = "remove Minji, add pat@example.org and rename it to Succession"
    await changes(slack, thread, text, remove=["Minji"], add=["pat@example.org"], title="Succession")
    assert (saying(slack.dms("minji"), "Succession"), [one for one in slack.dms("minji") if one.buttons]) == ([], [])
    assert "example.org" not in with_button(slack.thread(thread), "Going").text


async def test_a_long_lead_that_has_passed_gives_way_to_the_usual_one(slack):
    await slack.command("minji", "/moim me reminders 1 day")
    thread = await books(slack, "today 5pm")
    await slack.later(7 * 3600 - 9 * 60)
    assert [one.pinged for one in saying(slack.thread(thread), "is coming up")] == [{"alex", "minji"}]


async def test_a_reminder_is_for_those_told_not_those_mentioned_and_can_be_stopped(slack):
    text = f"remind me every day 9am to chase {slack.mention('minji')}"
    thread, card = await asks(slack, text, "set_reminder", text="chase", when="every day 9am")
    await slack.click("alex", card, "Confirm")
    await slack.later(24 * 3600)
    assert slack.last(thread).pinged == {"alex"}
    assert "Only whoever" in (await slack.click("minji", slack.last(thread), "Stop reminding")).text
    await slack.click("alex", slack.last(thread), "Stop reminding")
    await slack.later(48 * 3600)
    assert len(saying(slack.thread(thread), "⏰")) == 1


async def test_a_poll_leaves_time_to_answer_and_has_no_winner_without_support(slack):
    await slack.later(24 * 3600 + 600)
    thread, card = await asks(slack, "find time this week", when="this week", attendees=["Minji"])
    await slack.click("alex", card, "Ask attendees")
    await slack.later(3600)
    form = await slack.click("minji", with_button(slack.thread(thread), "My times"), "My times")
    assert "8:00 PM" in (await slack.submit("minji", form, when="평일 8시 이후, 수욜 빼고")).text
    await slack.click("minji", with_button(slack.thread(thread), "My times"), "None of these")
    await slack.later(24 * 3600)
    assert "nobody chose any" in slack.last(thread).text


async def test_the_form_after_a_bad_line_keeps_all_of_it(slack):
    reply = await slack.command("alex", "/moim meet Dealing with outages today 9am with Minji, 8 places")
    await slack.submit("alex", await slack.click("alex", reply, "Edit"), when="tomorrow 9am")
    assert all(part in slack.channel()[-1].text for part in ("Dealing with outages", "Minji Park", "up to 8"))


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("book a review tomorrow 3pm", "I've noted the request. I will handle the scheduling."),
        ("Can you move it to tomorrow 3pm?", "The review is now scheduled for tomorrow."),
        ("book a review tomorrow 3pm", 'I need to call the "schedule_meeting" function.'),
        ("find 45 min for us", "Let me look at the calendars."),
        ("내일 3시에 회의 잡아 줘", "내일 3시에 회의를 잡았습니다."),
    ],
)
async def test_a_claim_with_no_card_behind_it_is_never_the_answer(slack, text, claim):
    slack.model.script(claim, call("schedule_meeting", title="Review", when="tomorrow 3pm"), *[claim] * 3)
    assert [bool(one.buttons) for one in slack.thread(await slack.say("alex", text))] == [True]
    assert "/moim meet" in slack.last(await slack.say("alex", text)).text


async def test_what_a_small_model_copies_from_its_prompt_is_not_shown(slack):
    slack.model.script(call("schedule_meeting", title="Sync"))
    thread = await slack.say("alex", "find 45 min tomorrow")
    slack.model.script(lambda request: request.text[-400:], "(I am Alex. It is Mon 2027-03-01 10:00 KST.)\nHello.")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert ("meeting_id" in slack.model.requests[-1].text, saying(slack.thread(thread), "Note")) == (False, [])
    assert slack.last(await slack.say("alex", "hi")).text == "Hello."


async def test_an_answer_is_no_claim_when_no_change_was_asked_for(slack):
    answers = {
        "what did Dana say about the launch?": "The launch has been moved to May.",
        "find the bug in this code from yesterday": "Let me explain. The loop never ends.",
        "remind me what idempotent means": "Let me explain. Twice is the same as once.",
        "move this function to the top": "I've moved it: def first(): ...",
        "이 문장 영어로 바꿔 줘": "영어로 변경했습니다: Hello.",
    }
    slack.model.script(*answers.values())
    assert {text: slack.last(await slack.say("alex", text)).text for text in answers} == answers
