"""The adapter against simcord, whose reading of Discord's rules is not ours."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import discord
import pytest
import simcord

from agent.chat import cards
from agent.chat.cards import Answer, Button, Card, Choice, Field, File, Form, Input, Mention, Notice, Picker, note
from agent.errors import PlatformRefusal
from bots.discord.platform import Discord
from tests.bots.discord.desk import RecordingDesk

CARD = Card(title="Design review", fields=(Field("When", ("Tomorrow",)),), buttons=(Button("edit:1", "Edit"),))


@asynccontextmanager
async def simulated(has_intents=True):
    intents = discord.Intents(guilds=True, messages=True, message_content=has_intents, members=has_intents)
    sim = SimpleNamespace(desk=RecordingDesk())

    def new_client():
        sim.platform = Discord("unused", ())
        return sim.platform.attach(sim.desk, intents)

    async with simcord.run(new_client(), approved_intents=intents) as env:
        guild = env.create_guild()
        sim.general = guild.create_text_channel("general")
        sim.alex, sim.minji = (guild.add_member(env.create_user(name)) for name in ("alex", "minji"))
        sim.restart = lambda: env.restart_bot(new_client())
        sim.moim, sim.backend = env.bot.user.mention, env.backend
        await env.settle()
        await sim.alex.send(sim.general, f"{sim.moim} book a review")
        sim.place = sim.desk.events[0].place
        yield sim


async def test_a_mention_gets_a_thread_whose_preview_becomes_a_card():
    async with simulated() as sim:
        sent = await sim.platform.preview(sim.place, None, "One", "key", str(sim.alex.id))
        await sim.platform.preview(sim.place, sent, "One moment", "key", str(sim.alex.id))
        [thread] = sim.general.threads
        assert (thread.name, thread.last_message.content) == ("book a review", "One moment")
        assert thread.last_message.flags.suppress_embeds
        await sim.platform.edit(sim.place, sent, CARD, "key")
        card = thread.last_message
        assert (card.id, card.content, card.flags.suppress_embeds) == (int(sent.id), "", False)
        assert card.embeds[0].title == "Design review"


async def test_a_click_and_its_form_each_outlive_a_restart():
    async with simulated() as sim:
        await sim.platform.post(sim.place, CARD, "key")
        await sim.restart()
        inputs = (Input("title", "Title", "Review"), Input("people", "People", sim.minji.mention, kind="people"))
        sim.desk.reply = Form("form:1", "Edit", inputs, "Save", "Cancel")
        opened = await sim.alex.click(sim.general.threads[0].last_message, label="Edit")
        await sim.restart()
        sim.desk.reply = note("Saved")
        saved = await sim.alex.submit_modal(opened, {"title": "Retro", "people": [sim.minji, sim.alex]})
        click, submission = sim.desk.events[1:]
        assert (click.control, click.place, submission.place) == ("edit:1", sim.place, sim.place)
        assert submission.values == {"title": "Retro", "people": f"{sim.minji.mention}, {sim.alex.mention}"}
        assert (saved.ephemeral, saved.response.content) == (True, "Saved")


async def test_commands_are_synced_for_everyone_and_answered_privately():
    async with simulated() as sim:
        sim.desk.reply = CARD
        result = await sim.alex.slash(sim.general, "moim-admin grant", who=sim.minji, where=sim.general)
        assert sim.desk.events[-1].options == {"who": sim.minji.mention, "where": sim.general.mention}
        assert (result.ephemeral, result.response.embeds[0].title) == (True, "Design review")
        sim.desk.reply = None
        assert (await sim.alex.click(result.response, label="Edit")).acknowledged
        sim.desk.reply = ["Europe/Berlin"]
        choices = await sim.alex.autocomplete(sim.general, "moim me", "value", "Ber", setting="zone")
        assert [choice["value"] for choice in choices] == ["Europe/Berlin"]


async def test_a_messages_menu_gives_its_text_even_without_the_content_intent():
    async with simulated(has_intents=False) as sim:
        sim.desk.reply = CARD
        message = await sim.minji.send(sim.general, "lunch on Friday?")
        await sim.alex.context_menu(sim.general, "Meet up", message)
        chosen = sim.desk.events[-1]
        assert (chosen.text, chosen.about.author, chosen.about.text) == ("meet", str(sim.minji.id), "lunch on Friday?")


async def test_the_largest_content_passes_and_a_longer_answer_does_not():
    picker = Picker("p", "x" * 200, tuple(Choice(str(n), "x" * 200) for n in range(cards.PICKER_CHOICES)))
    buttons = tuple(Button(str(n), "x" * 200) for n in range(cards.CARD_BUTTONS))
    largest = Card("*" * 100, (Field("*", ("*" * 130,)),) * cards.CARD_FIELDS, picker=picker, buttons=buttons)
    async with simulated() as sim:
        notice = Notice((Mention(str(sim.minji.id), "Minji"), f" @everyone {sim.alex.mention}"))
        for key, content in enumerate((largest, Answer("x" * 2000), File("a.ics", "text/calendar", "BEGIN"), notice)):
            await sim.platform.post(sim.place, content, str(key))
        with pytest.raises(PlatformRefusal):
            await sim.platform.post(sim.place, Answer("x" * 2001), "over")
        card, _, file, pinging = sim.general.threads[0].history()[-4:]
        assert sum(embed.description.count("\\*") for embed in card.embeds) == 131 * cards.CARD_FIELDS
        assert file.attachments[0].filename == "a.ics"
        assert sim.backend.get_message(pinging.channel.id, pinging.id).ping_user_ids == [sim.minji.id]


async def test_without_the_content_intent_only_mentions_can_be_read():
    async with simulated(has_intents=False) as sim:
        await sim.platform.post(sim.place, Answer("When?"), "key")
        [thread] = sim.general.threads
        await sim.minji.send(thread, "Friday")
        await sim.alex.send(thread, f"{sim.moim} what she said")
        aside, asking = sim.desk.events[1:]
        history = await sim.platform.history(asking, 10)
        assert (aside.text, aside.hidden_by, asking.text) == ("", "Message Content Intent", "what she said")
        assert [(message.text, bool(message.hidden_by)) for message in history] == [
            ("book a review", False),
            ("When?", False),
            ("", True),
        ]
