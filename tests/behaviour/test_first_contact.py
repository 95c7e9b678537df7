"""The welcome, help, the Home tab and a message's menu."""

import pytest

from tests.fakes.model import call
from tests.fakes.slack_workspace import MOIM

SCHEDULE = "Schedule a meeting"
DAY = 24 * 3600


async def join(slack, user, channel, inviter="UALEX"):
    for envelope in slack.fake.join(user, slack.channel_id(channel), inviter):
        await envelope.wait()
    await slack.settle()


async def test_a_slack_channel_is_welcomed_once_and_the_welcome_works(slack):
    for name in ("new", "quiet", "korean"):
        slack.add_channel(name, ["alex", "dana"], with_moim=False)
    slack.fake.add_channel("CHUDDLE", ["UALEX", "UDANA"], kind="mpim", with_moim=False)
    await slack.command("dana", f"/moim-admin set answer off {slack.channel_mention('quiet')}")
    slack.fake.users["USEOJUN"]["locale"] = "ko-KR"
    await join(slack, MOIM, "korean", "USEOJUN")
    await join(slack, "UGUS", "leads")
    for name in ("new", "quiet", "huddle"):
        await join(slack, MOIM, name)
    await slack.later(400 * DAY)
    await join(slack, MOIM, "new")

    assert [len(slack.channel(name)) for name in ("new", "leads", "quiet", "huddle")] == [1, 0, 0, 0]
    assert "안녕하세요" in slack.channel("korean")[0].text
    (welcome,) = slack.channel("new")
    assert ("find 45 min" in welcome.text, welcome.pinged) == (True, set())
    await slack.submit("alex", await slack.click("alex", welcome, SCHEDULE), title="Kickoff", when="tomorrow 3pm")
    assert "Confirm" in slack.channel("new")[-1].buttons


async def test_a_discord_server_is_welcomed_once_if_it_is_admitted_and_new(open_world):
    async with open_world("discord") as world:
        yesterday = {"joined_at": "2027-02-28T00:00:00+00:00"}
        world.add_guild("Stranger", system_channel="general", **yesterday)
        await world.settle()
        await world.stop()
        served = [
            world.guild,
            world.add_guild("Seoul", system_channel="general", preferred_locale="ko", **yesterday),
            world.add_guild("Hushed", **yesterday),
            world.add_guild("Chatty", **yesterday),
        ]
        served[-1].roles["@everyone"].permissions |= 1 << 11  # Send Messages
        for _ in range(2):
            await world.restart(DISCORD_GUILD_IDS=",".join(guild.id for guild in served))
        assert [len(world.channel(f"{name}/general")) for name in world.guilds] == [0, 0, 1, 0, 1]
        assert "/moim meet" in (await world.click("alex", *world.channel("Seoul/general"), "Moim 사용법")).text


async def test_help_suggests_only_what_would_work(slack):
    member, guest = [await slack.command(who, "/moim help") for who in ("alex", "gus")]
    assert all(part in member.text for part in ("find 45 min", "/moim meet", "/moim calendar", "Your team's tools"))
    assert not any(part in guest.text for part in ("find 45 min", "/moim meet", "/moim calendar"))
    assert ("367" in guest.text, SCHEDULE in guest.buttons, SCHEDULE in member.buttons) == (True, False, True)

    await slack.command("dana", f"/moim-admin set answer off {slack.channel_mention('leads')}")
    off = await slack.command("alex", "/moim help", channel="leads")
    assert ("“" in off.text, "switched me off" in off.text, SCHEDULE in off.buttons) == (False, True, False)
    await slack.restart(OPENAI_API_KEY="")
    bare = await slack.command("alex", "/moim help")
    assert ("“" in bare.text, "only commands" in bare.text, SCHEDULE in bare.buttons) == (False, True, True)


async def test_the_home_tab_shows_each_person_their_own_and_its_buttons_work(slack):
    await slack.command("alex", f"/moim meet Pay review with {slack.mention('minji')} tomorrow 3pm", channel="leads")
    assert "Pay review" not in (await slack.open_home("minji")).text
    await slack.click("alex", await slack.open_home("alex"), "Confirm")
    assert slack.booked() == [("Pay review", "03-02 15:00")]
    assert "Pay review" in slack.home("alex").text.partition("Nothing right now")[2]
    assert "Pay review" not in (await slack.open_home("dana")).text

    await slack.click("minji", await slack.open_home("minji"), "Going")
    assert "Nothing right now" in slack.home("minji").text
    assert "Going (1): Minji Park" in slack.dms("minji")[0].text

    form = await slack.click("minji", slack.home("minji"), "Edit")
    assert "Atlantis" in (await slack.submit("minji", form, zone="Atlantis")).error
    await slack.submit("minji", form, zone="Berlin")
    assert "Europe/Berlin" in slack.home("minji").text
    await slack.click("minji", slack.home("minji"), "Your calendars")
    await slack.click("minji", slack.home("minji"), "← Back")
    await slack.submit(
        "minji", await slack.click("minji", slack.home("minji"), SCHEDULE), title="1:1", when="friday 9am"
    )
    assert "Confirm" in slack.home("minji").buttons.keys() & slack.dms("minji")[-1].buttons.keys()


async def test_the_home_tab_has_approvals_and_polls_and_stays_within_slacks_limits(slack):
    await slack.command("dana", "/moim-admin tool set_reminder approvers admin")
    slack.model.script(call("set_reminder", text="Pay rent", when="tomorrow 9am"))
    await slack.say("alex", "remind me tomorrow 9am")
    assert "Pay rent" not in (await slack.open_home("alex")).text
    assert "Refuse" in (await slack.open_home("dana")).buttons

    await slack.command("alex", f"/moim meet Offsite with {slack.mention('minji')} next week")
    await slack.click("alex", slack.channel()[-1], "Ask attendees")
    await slack.open_home("minji")
    for option in "12":
        await slack.click("minji", slack.home("minji"), option)
    assert slack.home("minji").text.count("✅ 1 Minji Park") == 2

    for hour in range(9, 19):
        await slack.command("jonas", f"/moim meet Interview tomorrow {hour}:00")
    assert "And 2 more" in (await slack.open_home("jonas")).text


@pytest.mark.parametrize("is_reply", [False, True])
async def test_a_messages_menu_fills_the_form_and_the_card_lands_in_its_thread(chat, is_reply):
    words = f"Thanks! Can we do a launch review with {chat.mention('design')} tomorrow 3pm for 45 min?"
    thread = await chat.say("samlee", "the launch slipped" if is_reply else words, mention=False)
    if is_reply:
        await chat.say("samlee", words, thread=thread, mention=False)
    form = await chat.act_on("minji", chat.latest(thread) if is_reply else thread, SCHEDULE)
    assert (form.values["title"], form.values["when"]) == ("launch review", "tomorrow 3pm")
    assert ("45 min" in form.values["duration"], form.values["attendees"]) == (True, ["samlee", "jonas"])

    again = await chat.submit("minji", form, when="blorp")
    form = again if chat.name == "slack" else await chat.click("minji", again, "Edit")
    await chat.submit("minji", form, when="tomorrow 4pm")
    await chat.click("minji", chat.last(thread), "Confirm")
    assert (chat.booked(), chat.channel(), chat.model.requests) == ([("launch review", "03-02 16:00")], [], [])


@pytest.mark.parametrize("replies", ["threads", "inline"])
async def test_from_a_dm_between_two_people_the_card_goes_to_moims(slack, replies):
    await slack.command("dana", f"/moim-admin set replies {replies}")
    between = slack.fake.add_channel("DTWO", ["UALEX", "UMINJI"], kind="im", with_moim=False)
    message, _ = slack.fake.say("UMINJI", between, "내일 오후 3시에 디자인 리뷰 할까요?")
    form = await slack.act_on("alex", message, SCHEDULE)
    assert (form.values["title"], form.values["attendees"]) == ("디자인 리뷰", ["minji"])
    assert "DM" in (await slack.submit("alex", form)).text
    await slack.click("alex", *slack.dms("alex"), "확인")
    assert slack.booked() == [("디자인 리뷰", "03-02 15:00")]


async def test_a_time_in_someone_elses_older_message_keeps_its_meaning(slack):
    meanings = {
        "sync in 3 days at 10am?": "2027-03-04 18:00",
        "sync thursday 2-3pm": "2027-03-04 22:00-23:00",
        "sync next week": "2027-03-08 to 2027-03-14",
        "sync thursday afternoon": "2027-03-04 12:00-18:00 Europe/Berlin",
        "sync every friday 10am": "every friday 10am Europe/Berlin",
        "sync today 3pm": "",
        "just a thought": "",
    }
    messages = [await slack.say("jonas", words, mention=False) for words in meanings]
    await slack.later(DAY)
    forms = [await slack.act_on("alex", message, SCHEDULE) for message in messages]
    assert [form.values["when"] for form in forms] == list(meanings.values())
    assert not any([hasattr(await slack.submit("alex", form), "error") for form in forms])
