import asyncio
import time
from types import SimpleNamespace

import pytest

from agent.chat.cards import Answer, Button, Card, File, Mention, Notice
from agent.chat.events import Place
from agent.errors import PlatformRefusal, Temporary
from bots.discord import outgoing
from tests.fakes.discord_world import VOICE

CARD = Card(title="Design review", lines=(("Tomorrow",),), buttons=(Button("confirm:1", "Confirm", "primary"),))
INVITE = File("invite.ics", "text/calendar", "BEGIN:VCALENDAR\r\n회의")


def texts(shown):
    return [message.text for message in shown]


@pytest.fixture
async def place(stage):
    return (await stage.say("alex", f"book a review with {stage.team.mention('minji')}")).place


@pytest.mark.parametrize("restarts", [False, True])
async def test_the_first_post_starts_a_thread_named_after_the_question(stage, place, restarts):
    if restarts:
        await stage.start()
    assert place.thread not in stage.team.world.channels
    await stage.platform.post(place, Answer("When?"), "key")
    assert stage.team.world.channels[place.thread].name == "book a review with @Minji Park"
    assert (texts(stage.team.thread(place.thread)), stage.team.channel()) == (["When?"], [])


async def test_two_first_posts_share_the_thread(stage, place):
    await asyncio.gather(*(stage.platform.post(place, Answer(key), key) for key in "ab"))
    assert sorted(texts(stage.team.thread(place.thread))) == ["a", "b"]


async def test_a_thread_can_hang_from_moims_own_card(stage):
    top = Place(stage.team.workspace, stage.team.find_channel("general").id)
    sent = await stage.platform.post(top, CARD, "card")
    await stage.platform.post(Place(top.workspace, sent.channel, sent.id), INVITE, "file")
    assert stage.team.world.channels[sent.id].name == "Design review"
    assert stage.team.thread(sent.id)[0].files == {"invite.ics": INVITE.body.encode()}


@pytest.mark.parametrize("lacking", ["create_public_threads", "send_messages_in_threads", None])
async def test_where_no_thread_can_be_made_the_answer_is_a_silent_reply(build, lacking):
    stage = await build()
    stage.team.world.add_channel(stage.team.guild, "voice", VOICE)
    stage.fake.revoke(stage.team.guild, *filter(None, [lacking]))
    await stage.start()
    place = (await stage.say("alex", "hello", channel="general" if lacking else "voice")).place
    await stage.platform.post(place, CARD, "key")
    [reply] = stage.team.thread(place.thread)
    await stage.team.click("alex", reply, "Confirm")
    assert (place.thread in stage.team.world.channels, reply.pinged) == (False, set())
    assert stage.desk.events[-1].place == place


async def test_what_was_meant_for_a_deleted_private_thread_stays_out_of_its_channel(stage):
    team = stage.team
    thread = stage.fake.start_thread(team.find_channel("general"), "Pay", only={team.users["alex"], team.world.bot})
    place = (await stage.say("alex", "hello", thread=thread.id)).place
    stage.fake.delete_thread(thread)
    await stage.heard()
    with pytest.raises(PlatformRefusal):
        await stage.platform.post(place, Answer("private"), "key")
    assert team.channel() == []


@pytest.mark.parametrize(
    ("permission", "content", "name"),
    [
        ("attach_files", INVITE, "Attach Files"),
        ("embed_links", CARD, "Embed Links"),
        ("send_messages", CARD, "Send Messages"),
    ],
)
async def test_a_refusal_names_the_missing_permission(stage, permission, content, name):
    stage.fake.revoke(stage.team.guild, permission)
    await stage.heard()
    with pytest.raises(PlatformRefusal) as raised:
        await stage.platform.post(Place(stage.team.workspace, stage.team.find_channel("general").id), content, "key")
    assert raised.value.missing == name


async def test_a_dm_is_opened_and_a_closed_one_refuses(stage, place):
    await stage.platform.post(place.aside(stage.team.id("minji")), Answer("psst"), "one")
    assert texts(stage.team.dms("minji")) == ["psst"]
    stage.team.close_dms("jonas")
    with pytest.raises(PlatformRefusal):
        await stage.platform.post(place.aside(stage.team.id("jonas")), Answer("psst"), "two")


async def test_a_preview_grows_and_becomes_a_card_and_then_text_again(stage, place):
    platform, reader = stage.platform, stage.team.id("alex")
    sent = await platform.preview(place, None, "See", "key", reader)
    assert await platform.preview(place, sent, "See https://example.com @everyone", "key", reader) == sent
    await platform.edit(place, sent, CARD, "key")
    [card] = stage.team.thread(place.thread)
    assert (card.text, list(card.buttons), card.streamed) == ("Design review\nTomorrow", ["Confirm"], True)
    await platform.edit(place, sent, Answer(f"https://example.com {stage.team.mention('minji')}"), "key")
    [answer] = stage.team.thread(place.thread)
    assert answer.text == "https://example.com @Minji Park"
    assert (answer.buttons, answer.pinged, answer.unfurls) == ({}, set(), False)


async def test_only_the_mentions_of_a_notice_notify(stage, place):
    team = stage.team
    line = (Mention(team.id("minji"), "Minji"), f" @everyone {team.mention('jonas')} {team.mention('design')}")
    await stage.platform.post(place, Notice(line), "notice")
    await stage.platform.post(place, Card(lines=(line,)), "card")
    await stage.platform.post(place, Notice((*line, "*" * 1500)), "long")
    notice, card, long = team.thread(place.thread)
    assert (notice.pinged, card.pinged, long.pinged) == ({"minji"}, set(), {"minji"})
    assert long.text.endswith("*" * 1500)


async def test_an_edit_reopens_an_archived_thread_but_not_a_locked_one(stage, place):
    sent = await stage.platform.post(place, CARD, "key")
    thread = stage.team.world.channels[place.thread]
    stage.fake.set_archived(thread, True)
    await stage.start()
    assert await stage.platform.edit(place, sent, Answer("Booked"), "key") == sent
    assert texts(stage.team.thread(place.thread)) == ["Booked"]
    stage.fake.set_archived(thread, True, locked=True)
    with pytest.raises(PlatformRefusal):
        await stage.platform.edit(place, sent, Answer("Undone"), "key")


async def test_an_edit_of_a_deleted_message_posts_it_anew_once(stage, place):
    sent = await stage.platform.post(place, CARD, "key")
    stage.fake.delete(stage.team.world.channels[sent.channel].messages[sent.id])
    attempts = {await stage.platform.edit(place, sent, Answer("Booked"), "key") for _ in range(2)}
    [shown] = stage.team.thread(place.thread)
    assert (shown.text, [attempt.id for attempt in attempts]) == ("Booked", [shown.id])


async def test_a_post_whose_answer_was_lost_is_not_doubled(stage, place):
    stage.team.world.clock = SimpleNamespace(now=time.time)
    stage.team.drop_after_next_post()
    with pytest.raises(Temporary):
        await stage.platform.post(place, Answer("Done"), "key")
    assert await stage.platform.find(place, Answer("Done"), "key") is None  # the nonce knows better than the words
    sent = await stage.platform.post(place, Answer("Done"), "key")
    assert [shown.id for shown in stage.team.thread(place.thread)] == [sent.id]


async def test_a_lost_preview_is_completed_by_the_post_with_its_key(stage, place):
    stage.team.drop_after_next_post()
    with pytest.raises(Temporary):
        await stage.platform.preview(place, None, "It is", "key", stage.team.id("alex"))
    await stage.platform.post(place, Answer("It is 179,463"), "key")
    assert texts(stage.team.thread(place.thread)) == ["It is 179,463"]


async def test_a_preview_that_comes_late_leaves_the_answer_whole(stage, place):
    await stage.platform.post(place, Answer("It is 179,463"), "key")
    with pytest.raises(PlatformRefusal):
        await stage.platform.preview(place, None, "It is", "key", stage.team.id("alex"))
    assert texts(stage.team.thread(place.thread)) == ["It is 179,463"]


@pytest.mark.parametrize("content", [CARD, INVITE, Answer("Done\n")])
async def test_an_old_post_is_found_by_its_content(stage, place, content):
    assert await stage.platform.find(place, content, "key") is None
    sent = await stage.platform.post(place, content, "key")
    stage.fake.nonces.clear()
    await stage.start()
    assert await stage.platform.find(place, content, "key") == sent
    assert await stage.platform.find(place, Answer("Something else"), "other") is None


async def test_an_old_preview_is_found_by_how_the_answer_begins(stage, place):
    sent = await stage.platform.preview(place, None, "It is", "key", stage.team.id("alex"))
    assert await stage.platform.find(place, Answer("It is 179,463"), "key") == sent


async def test_the_same_words_in_answer_to_an_earlier_question_are_not_taken_for_the_post(stage, place):
    card = await stage.platform.post(place, CARD, "card")
    await stage.platform.post(place, Answer("Done"), "first")
    await stage.say("alex", "again", thread=place.thread)
    assert await stage.platform.find(place, Answer("Done"), "second") is None
    assert await stage.platform.find(place, CARD, "card") == card


@pytest.mark.parametrize(
    ("status", "options", "wait"),
    [(503, {}, None), (429, {"retry_after": 90.5}, 90.5), (429, {"retry_after": 4, "via": False}, 5)],
)
async def test_trouble_at_discord_is_temporary(stage, place, status, options, wait):
    stage.fake.fail_next(status, **options)
    with pytest.raises(Temporary) as raised:
        await stage.platform.post(place, Answer("hello"), "key")
    assert raised.value.retry_after == wait


async def test_an_answer_over_the_limit_is_refused_and_not_cut(stage, place):
    await stage.platform.post(place, Answer("가" * stage.platform.text_limit), "fits")
    with pytest.raises(PlatformRefusal):
        await stage.platform.post(place, Answer("가" * (stage.platform.text_limit + 1)), "over")


async def test_typing_starts_no_thread_and_lasts_until_the_next_message(stage, place, monkeypatch):
    monkeypatch.setattr(outgoing, "TYPING_SECONDS", 0.001)
    await stage.platform.show_status(place, "Thinking")
    async with asyncio.timeout(10):
        while len(stage.fake.typing) < 3:
            await stage.team.quiet()
    assert ({channel.id for channel in stage.fake.typing}, stage.team.thread(place.thread)) == ({place.channel}, [])
    await stage.platform.post(place, Answer("Done"), "key")
    await stage.team.quiet()
    stage.fake.typing.clear()
    await asyncio.sleep(0.02)
    assert stage.fake.typing == []


async def test_posts_and_edits_share_the_budget_of_their_thread(stage, place):
    rate = stage.platform.rate
    assert rate("post", place) == rate("edit", place) == rate("preview_more", place)
    assert rate("post", place).bucket != rate("post", Place(place.workspace, place.channel)).bucket
