"""Slash commands, which need no model."""

import re

import pytest

from tests.fakes.model import call
from tests.teams import OpenForm


@pytest.fixture
async def modelless(world):
    await world.restart(OPENAI_API_KEY="")
    return world


async def test_help_shows_admins_more(world):
    member, admin = [(await world.command(who, "/moim help")).text for who in ("alex", "dana")]
    assert "/moim meet" in member
    assert ("/moim-admin" in member, "/moim-admin" in admin) == (False, True)


async def test_meet_books_from_a_line(modelless):
    world = modelless
    await world.command("alex", f"/moim meet design review with {world.mention('minji')} tomorrow 3pm for 45 min")
    (card,) = world.channel()
    assert "3:00 PM – 3:45 PM" in card.text
    await world.click("alex", card, "Confirm")
    assert world.booked() == [("design review", "03-02 15:00")]
    told = world.channel() if world.name == "terminal" else world.thread(card.id)
    assert [shown.pinged for shown in told if shown.pinged] == [{"minji"}]


async def test_meet_books_from_a_form(modelless):
    world = modelless
    form = await world.command("alex", "/moim meet")
    await world.submit("alex", form, title="주간 회의", when="담주 화욜 2시 반", attendees=["minji", "jonas"])
    await world.click("alex", world.channel()[0], "확인")
    assert world.booked() == [("주간 회의", "03-09 14:30")]


@pytest.mark.parametrize(
    ("line", "title", "people"),
    [
        ("book a retro with Minji and Jonas Weber tomorrow 3pm", "retro", {"Minji Park", "Jonas Weber"}),
        ("tomorrow 3pm 1:1 w/ jonas@example.com", "1:1", {"Jonas Weber"}),
        ("Q3 plan tomorrow with <@UMINJI>, <@UJONAS> at 3pm", "Q3 plan", {"Minji Park", "Jonas Weber"}),
        ("sync with @minji about pricing tomorrow 3pm", "sync about pricing", {"Minji Park"}),
        ("tomorrow 3pm", "Meeting", set()),
        ("내일 오후 3시에 민지와 회의 잡아 줘", "회의", {"Minji Park"}),
        ("내일 3시 서준님과 성과 리뷰", "성과 리뷰", {"이서준"}),
        ("<@UMINJI> 님이랑 내일 15시 결과 공유", "결과 공유", {"Minji Park"}),
    ],
)
async def test_a_line_is_read_as_people_type_it(slack, line, title, people):
    await slack.command("alex", f"/moim meet {line}")
    (card,) = slack.channel()
    await slack.click("alex", card, next(iter(card.buttons)))
    assert slack.booked() == [(title, "03-02 15:00")]
    assert {row["name"] for row in slack.rows("select name from attendees")} == {"Alex Kim", *people}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("retro with Zed tomorrow 3pm", "anyone called “Zed”"),
        ("retro for us next week", "who “us” is"),
        ("retro yesterday 3pm", "in the past"),
        ("retro Monday and Friday 3pm", "did not understand"),
    ],
)
async def test_a_line_that_cannot_be_booked_says_why_and_is_kept_in_a_form(world, line, problem):
    reply = await world.command("alex", f"/moim meet {line}")
    assert problem in reply.text
    assert world.channel() == []
    assert (await world.click("alex", reply, "Edit")).values["title"] == "retro"


async def test_the_card_of_a_command_can_be_changed_from_its_thread(chat):
    await chat.command("alex", "/moim meet retro Friday 3pm")
    (card,) = chat.channel()

    def change(request):
        return call("schedule_meeting", title="retro", when="4pm", replaces=request.text.split("Card ")[1][:12])

    chat.model.script(change)
    await chat.say("alex", "make it 4pm", thread=card.id)
    assert chat.channel()[0].buttons == {}
    assert "Fri, Mar 5, 2027, 4:00 PM" in chat.last(card.id).text


async def test_meet_where_moim_cannot_post_says_so(slack):
    slack.add_channel("secret", ["alex"], private=True, with_moim=False)
    assert "Invite me" in (await slack.command("alex", "/moim meet retro tomorrow 3pm", channel="secret")).text


async def test_me_sets_the_zone_and_language_of_cards(world):
    assert "Europe/Berlin" in (await world.command("alex", "/moim me zone  berlin ")).text
    assert "내 설정" in (await world.command("alex", "/moim me language Korean")).text
    await world.command("alex", "/moim meet retro tomorrow 3pm")
    assert re.search(r"오후 3:00.*Europe/Berlin", world.channel()[0].text)


async def test_me_has_a_form(world):
    form = await world.click("alex", await world.command("alex", "/moim me"), "Edit")
    reply = await world.submit("alex", form, zone="Berln")
    assert "Europe/Berlin" in (reply.error if isinstance(reply, OpenForm) else reply.text)
    form = await world.click("alex", await world.command("alex", "/moim me"), "Edit")
    await world.submit("alex", form, zone="new york")
    assert "America/New_York" in (await world.command("alex", "/moim me")).text


async def test_admins_set_the_language_and_instructions(world):
    await world.command("dana", "/moim-admin set instructions “Always answer in verse.”")
    await world.command("dana", "/moim-admin set language ko")
    world.model.script(call("open_ticket", title="x"))
    assert "확인" in world.last(await world.say("alex", "open a ticket")).buttons
    assert world.model.requests[0].instructions.endswith("\nAlways answer in verse.")


async def test_a_channel_can_fix_the_language_of_shared_cards_or_have_both(chat):
    await chat.command("alex", "/moim me language en")
    await chat.command("dana", f"/moim-admin set {chat.channel_mention('leads')} language both")
    for channel, confirm in (("leads", "Confirm / 확인"), ("general", "Confirm")):
        await chat.command("alex", "/moim meet retro tomorrow 3pm", channel=channel)
        assert confirm in chat.channel(channel)[0].buttons


async def test_only_admins_configure_and_that_is_checked_at_every_use(world):
    assert "Only admins" in (await world.command("alex", "/moim-admin set language ko")).text
    assert "Saved" in (await world.command("dana", "/moim-admin set zone Tokyo")).text
    world.set_admin("dana", False)
    assert "Only admins" in (await world.command("dana", "/moim-admin set language ko")).text
    assert world.rows("select key, value from settings") == [{"key": "zone", "value": "Asia/Tokyo"}]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("/moim mete", "Did you mean: meet"),
        ("/moim-admin set langauge ko", "Did you mean: language"),
        ("/moim-admin set language klingon", "en, ko, both"),
        ("/moim-admin set zone Seol", "Asia/Seoul"),
        ("/moim-admin set zone", "VALUE is missing"),
        ("/moim-admin unset zone now", "did not expect “now”"),
        ("/moim-admin set instructions " + "x" * 3001, "limit is 3,000"),
        ("/moim-admin role add suport <@UALEX>", "Did you mean: support"),
        ("/moim-admin role add support Alex", "not a person or a group"),
    ],
    ids=lambda value: value[:40],
)
async def test_a_mistake_gets_the_nearest_valid_words_and_changes_nothing(slack, line, told):
    assert told in (await slack.command("dana", line)).text
    assert slack.rows("select 1 from settings union all select 1 from roles") == []


async def test_a_typed_yes_points_to_the_card_of_a_command(chat):
    await chat.command("alex", "/moim meet retro tomorrow 3pm")
    (card,) = chat.channel()
    await chat.say("alex", "yes", thread=card.id)
    assert "press Confirm" in chat.last(card.id).text


async def test_the_model_knows_of_a_commands_card_in_a_dm(chat):
    chat.model.script("Sure.")
    await chat.command("alex", "/moim meet retro tomorrow 3pm", channel=None)
    await chat.dm("alex", "make it 4pm")
    assert "retro" in chat.model.requests[0].text


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("language ko <#CLEADS>", [("CLEADS", "ko")]),
        ("zone New York <#CLEADS>", [("CLEADS", "America/New_York")]),
        ("instructions “Say little in here” <#CLEADS>", [("CLEADS", "Say little in here")]),
        ("instructions “Send all bugs to <#CLEADS>”", [("", "Send all bugs to <#CLEADS>")]),
        ("instructions Send all bugs to <#CLEADS>", []),
    ],
)
async def test_a_channel_at_the_end_is_the_scope_unless_that_is_unclear(slack, typed, stored):
    await slack.command("dana", f"/moim-admin set {typed}")
    assert [tuple(row.values()) for row in slack.rows("select channel, value from settings")] == stored
