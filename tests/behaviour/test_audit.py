"""What the audit trail holds, what it must not, and erasing."""

import asyncio
import json

import pytest

from agent.errors import ToolError
from tests.behaviour import rig
from tests.fakes.model import call, fail, held
from tests.world import eventually

DAY = 24 * 3600
EVERYWHERE = ("audit", "entries", "actions", "work", "held", "people")


async def audit(world, what=""):
    return await world.command("dana", f"/moim-admin audit {what}")


async def test_the_reference_on_a_receipt_finds_the_whole_turn(world):
    rig.scripted.append(ToolError("Busy.", temporary=True))
    world.model.script(fail(503), call("stock", item="tea"), call("open_ticket", title="More tea"), "NO_REPLY")
    card = world.last(await world.say("alex", "order tea if it is low"))
    await world.click("alex", card, "Confirm")
    text = (await audit(world, "Card " + card.text.split("Card ")[1][:12].upper())).text
    told = (
        "Alex Kim",
        "order tea if it is low",
        "tokens",
        '{"item":"tea"}',
        '"count":7',
        "More tea",
        "confirmed by Alex",
        "T-1",
    )
    assert [part for part in told if part not in text] == []
    assert text.count("2 attempts") == 2


async def test_the_reference_on_an_error_finds_its_cause(slack):
    slack.model.script(fail(401))
    reference = slack.last(await slack.say("alex", "hello")).text.split("Reference ")[1]
    assert "openai:gpt-6.2-sol · key" in (await audit(slack, reference)).text


async def test_the_list_shows_changes_of_settings_and_pages_back(chat):
    for minutes in range(10, 20):
        await chat.command("dana", f"/moim-admin set length {minutes} {chat.channel_mention('leads')}")
    first = await audit(chat, "length")
    older = await chat.click("dana", first, "Older")
    assert (first.text.count("#leads"), older.text.count("#leads"), older.buttons) == (8, 2, {})
    assert "Dana Ortiz" in (await chat.pick("dana", older, next(iter(older.choices)))).text


async def test_personal_data_is_masked_before_it_is_stored(slack):
    secrets = ["kim@example.com", "010-1234-5678", "4111 1111 1111 1111", "900101-1234567", "sk-live0123456789abcdef"]
    text = " and ".join(secrets)
    slack.model.script(call("stock", item=text), call("open_ticket", title=text), f"Filed: {text}")
    await slack.click("alex", slack.last(await slack.say("alex", text)), "Confirm")
    assert [secret for secret in secrets if secret in slack.stored("audit")] == []
    assert "[email] and [phone] and [card] and [resident number] and [secret]" in slack.stored("audit")


async def test_sensitive_fields_stay_out_of_the_trail_and_withheld_ones_from_the_model(slack):
    slack.model.script(call("find_parcel", street="4 Quiet Close"), "Not 4 Quiet Close: it went to 9 Hidden Road.")
    thread = await slack.say("alex", "where is the parcel for 4 Quiet Close?")
    slack.model.script("As I said, 9 Hidden Road.")
    await slack.say("alex", "where?", thread=thread)
    assert ("Hidden Road" in slack.model.requests[-1].text, "7731" in slack.model.requests[-1].text) == (True, False)
    assert [word for word in ("Quiet", "Hidden", "7731#", "sent") if word in slack.stored("audit")] == ["sent"]


async def test_of_a_dm_it_shows_what_was_done_and_not_the_words(slack):
    slack.model.script(call("stock", item="tea"), "Seven, and get well soon.")
    await slack.dm("alex", "I have the flu. Is there tea?")
    assert [word for word in ("flu", "get well", '"count"', '"tea"') if word in slack.stored("audit")] == ['"tea"']


async def test_a_private_result_does_not_reach_it_as_the_argument_of_another_call(slack):
    await slack.command("dana", "/moim-admin role add support <@UMINJI>")
    ticket = call("open_ticket", title="Ship to Secret Lane, no. 12", priority=1)
    slack.model.script(call("lookup_customer", email="a@example.com"), ticket, "NO_REPLY")
    await slack.say("minji", "look a@example.com up and open a priority 1 ticket")
    await slack.click("minji", slack.dms("minji")[-1], "Confirm")
    assert "Secret" not in slack.stored("audit")
    assert '(title: "[withheld]", priority: 1) · done' in (await audit(slack)).text


async def test_forget_erases_a_person_and_leaves_a_history_that_the_model_accepts(chat):
    await chat.command("alex", "/moim me zone Berlin")
    chat.model.script(call("stock", item="zebra"), call("open_ticket", title="zebra"), "Minji's answer.", "A zebra.")
    thread = await chat.say("alex", "a zebra, please")
    card = chat.last(thread)
    await chat.say("minji", "Minji's question", thread=thread)
    await chat.dm("alex", "what is a zebra?")

    asked = await chat.command("alex", "/moim forget")
    assert "zebra" in chat.stored("entries")
    await chat.click("alex", asked, "Confirm")
    assert not any(word in chat.stored(*EVERYWHERE) for word in ("zebra", "Berlin"))
    assert chat.again(card, thread).buttons == {}
    chat.model.script("Still here.")
    await chat.say("minji", "and now?", thread=thread)
    request = chat.model.requests[-1]
    assert (len(request.calls), "Minji's question" in request.text) == (2, True)


async def test_forget_catches_a_turn_that_is_under_way(slack):
    go_on = asyncio.Event()
    slack.model.script(held("A zebra.", go_on))
    await slack.team.say("alex", "what is a zebra?")
    await eventually(lambda: slack.model.requests)
    await slack.team.click("alex", await slack.team.command("alex", "/moim forget"), "Confirm")
    go_on.set()
    await slack.settle()
    assert "zebra" not in slack.stored(*EVERYWHERE)


async def test_a_deleted_message_is_erased_with_its_turn(chat):
    chat.model.script(call("stock", item="zebra"), "No zebra.", "Other answer.")
    thread = await chat.say("alex", "a zebra, please")
    await chat.say("alex", "other question", thread=thread)
    await chat.delete(thread)
    assert ("zebra" in chat.stored(*EVERYWHERE), "other question" in chat.stored("entries")) == (False, True)


async def test_a_deleted_message_is_erased_where_it_was_context_in_a_dm_too(chat):
    chat.model.script(call("list_my_meetings"), "None.")
    thread = await chat.say("minji", "my zebra is ill", mention=False)
    await chat.say("alex", "what meetings do I have?", thread=thread)
    assert len(chat.rows("select 1 from entries where body like '%zebra%'")) == 2
    await chat.delete(thread)
    assert "zebra" not in chat.stored(*EVERYWHERE)


@pytest.mark.parametrize("text", ["reset", "Let's start over!", "/moim reset", "대화 초기화해 줘", "처음부터 다시"])
async def test_saying_so_starts_a_thread_afresh(chat, text):
    chat.model.default = "Noted."
    thread = await chat.say("alex", "remember the zebra")
    await chat.say("alex", text, thread=thread)
    await chat.say("alex", "what animal?", thread=thread)
    assert ["zebra" in request.text for request in chat.model.requests] == [True, False]


async def test_reset_starts_a_dm_afresh(chat):
    chat.model.default = "Noted."
    await chat.dm("alex", "remember the zebra")
    assert "mention me there" in (await chat.command("alex", "/moim reset")).text
    await chat.command("alex", "/moim reset", channel=None)
    await chat.dm("alex", "what animal?")
    assert "zebra" not in chat.model.requests[-1].text


async def test_retention_runs_by_itself_and_keeps_what_is_newer_or_still_to_come(slack):
    await slack.command("dana", "/moim-admin set retention 7")
    await slack.command("alex", "/moim meet offsite April 20 3pm")
    await slack.click("alex", slack.channel()[0], "Confirm")
    slack.model.script(call("stock", item="zebra"), call("open_ticket", title="zebra"), "NO_REPLY", "A yak.", "Fine.")
    await slack.dm("alex", "a zebra")
    await slack.click("alex", slack.dms("alex")[-1], "Confirm")
    await slack.later(5 * DAY)
    await slack.dm("alex", "a yak")
    await slack.later(3 * DAY)
    assert ("zebra" in slack.stored(*EVERYWHERE), slack.booked()) == (False, [("offsite", "04-20 15:00")])
    await slack.dm("alex", "and?")
    assert "yak" in slack.model.requests[-1].text
    assert json.loads(slack.rows("select body from audit order by id desc")[0]["body"]) == {"seconds": 0}
    await slack.later(500 * DAY)
    assert slack.stored("audit", "entries", "sessions", "seen", "posts", "spending", "tool_usage", "meetings") == ""
