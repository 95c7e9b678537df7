"""Clicks, forms and commands. Each is read from its payload alone, so it works after a restart."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import cast

import discord
from discord import InteractionType, app_commands

from agent.chat.cards import Button, Card, Content, Form, Rejection
from agent.chat.events import Click, Invocation, Place, Submission
from agent.chat.platform import Desk
from bots.discord import commands, render
from bots.discord.commands import Payload
from bots.discord.directory import Directory
from bots.discord.errors import translated
from bots.discord.incoming import Incoming

PATIENCE_SECONDS = 2.0  # Discord wants a first response within three

_OPEN_LATE_FORM = "discord-form:"

Reply = Content | Form | None


class Interactions:
    def __init__(self, desk: Desk, incoming: Incoming, directory: Directory) -> None:
        self._desk = desk
        self._incoming = incoming
        self._directory = directory
        self._late_forms: dict[int, Form] = {}  # the latest of each user

    async def handle(self, interaction: discord.Interaction) -> None:
        deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        located = await self._incoming.locate(
            interaction.guild_id, interaction.channel_id or 0, interaction.user.id, _inline_thread(interaction)
        )
        # Every server is sent every event. A message is stored once anyway, but a command would run on each.
        if located is None or not await self._desk.take(located[0], str(interaction.id)):
            return
        with self._directory.acting(interaction):
            if interaction.type is InteractionType.autocomplete:
                await self._suggest(interaction, *located, deadline)
            else:
                await self._answer(interaction, *located, deadline)

    async def _answer(
        self, interaction: discord.Interaction, place: Place, homes: Mapping[str, str], deadline: float
    ) -> None:
        asking = asyncio.create_task(self._ask(interaction, place, homes))
        try:
            await asyncio.wait([asking], timeout=deadline - asyncio.get_running_loop().time())
            if not asking.done():
                async with translated():
                    await interaction.response.defer(ephemeral=True)
        except asyncio.CancelledError:
            asking.cancel()
            raise
        finally:
            reply = await asking  # a failed deferral must not cut the desk's work short
        await self._reply(interaction, reply)

    async def _ask(self, interaction: discord.Interaction, place: Place, homes: Mapping[str, str]) -> Reply:
        data, author = cast(Payload, interaction.data), str(interaction.user.id)
        if "target_id" in data:
            usage, quote = commands.chosen_on_message(data, self._desk.usages)
            return await self._desk.invoke(
                Invocation(place=place, homes=homes, author=author, root=usage.root, text=usage.name, about=quote)
            )
        if interaction.type is InteractionType.application_command:
            return await self._desk.invoke(_invocation(interaction, place, homes)[0])
        control = data["custom_id"]
        if interaction.type is InteractionType.modal_submit:
            values = {label["component"]["custom_id"]: _entered(label["component"]) for label in data["components"]}
            submission = Submission(place=place, homes=homes, author=author, form=control, values=values)
            reply = await self._desk.submit(submission)
            return reply.card if isinstance(reply, Rejection) else reply  # Discord has closed the form by now
        if (form := self._late_forms.get(interaction.user.id)) and control == _OPEN_LATE_FORM + form.id:
            return form
        value = next(iter(data.get("values", ())), "")
        return await self._desk.click(Click(place=place, homes=homes, author=author, control=control, value=value))

    @translated()
    async def _reply(self, interaction: discord.Interaction, reply: Reply) -> None:
        if not interaction.response.is_done():
            if reply is None:
                await interaction.response.defer()
            elif isinstance(reply, Form):
                await interaction.response.send_modal(render.modal(reply))
            else:
                await interaction.response.send_message(**render.message(reply), ephemeral=True)
        elif reply is not None:
            if isinstance(reply, Form):  # a form can only be a first response, so a button asks for another one
                self._late_forms[interaction.user.id] = reply
                reply = Card(buttons=(Button(_OPEN_LATE_FORM + reply.id, reply.title, "primary"),))
            await interaction.followup.send(**render.message(reply), ephemeral=True)

    async def _suggest(
        self, interaction: discord.Interaction, place: Place, homes: Mapping[str, str], deadline: float
    ) -> None:
        found: Sequence[str] = ()
        with suppress(TimeoutError):  # completions cannot be deferred
            async with asyncio.timeout_at(deadline):
                found = await self._desk.suggest(*_invocation(interaction, place, homes))
        choices = [app_commands.Choice(name=text, value=text) for text in found if 0 < len(text) <= render.CHOICE_LIMIT]
        async with translated():
            await interaction.response.autocomplete(choices[: commands.CHOICES_LIMIT])


def _invocation(interaction: discord.Interaction, place: Place, homes: Mapping[str, str]) -> tuple[Invocation, str]:
    data, author = cast(Payload, interaction.data), str(interaction.user.id)
    name, options, focused = commands.typed(data)
    return Invocation(place=place, homes=homes, author=author, root=data["name"], text=name, options=options), focused


def _inline_thread(interaction: discord.Interaction) -> str:
    """Where no thread could be made, a card is a reply to the message that would have begun it."""
    card = interaction.message
    return str(card.reference.message_id) if card and card.reference and not card.flags.ephemeral else ""


def _entered(component: Payload) -> str:
    if "values" in component:
        return ", ".join(f"<@{person}>" for person in component["values"])
    return component.get("value") or ""
