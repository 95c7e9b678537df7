"""The agent's front desk: everything an adapter hands over comes through here."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import structlog
from pydantic import TypeAdapter

from agent.actions.action import waiting
from agent.actions.cards import requester_card
from agent.chat import outbox
from agent.chat.cards import Card, Content, Form, Rejection, note
from agent.chat.events import Arrival, Click, Event, Invocation, Message, Place, Submission
from agent.chat.platform import Usage
from agent.chat.queues import new_reference
from agent.chat.words import Words
from agent.commands.overview import BACK
from agent.commands.registry import COMMANDS, Commands
from agent.commands.teaching import welcome
from agent.errors import Refusal, ToolError
from agent.loop import result_cards, signs, stopping
from agent.loop.asking import Agent
from agent.loop.erasing import retract
from agent.loop.listening import accept, may_concern_moim
from agent.policy import homes
from agent.policy.audit import Trail
from agent.policy.settings import settings_at, trouble
from agent.policy.speaker import identify, records_of, words_for
from agent.runtime.controls import controllers
from storage import messages, people, retention
from storage.database import Tx, is_outage

OUTLASTS = 3600  # seconds

Replied = TypeVar("Replied")

_MESSAGE = TypeAdapter(Message)
_TURN_BUTTONS = {signs.STOP: stopping.on_click, result_cards.REFRESH: result_cards.on_click}

log = structlog.get_logger()


class FrontDesk:
    def __init__(self, agent: Agent) -> None:
        self.usages: Sequence[Usage] = [command.usage for command in COMMANDS]
        self._agent = agent
        self._services = agent.services
        self._run = agent.services.db.run
        self._controllers = controllers(agent.services, agent.tools)
        self._commands = Commands(agent)

    async def admit(self, present: Collection[str], listed: Collection[str], setting: str) -> frozenset[str]:
        return await self._run(homes.admit, present, listed, setting)

    async def receive(self, message: Message) -> None:
        async def store() -> None:
            if not await stopping.stops_a_turn(self._agent, message) and may_concern_moim(message):
                await self._run(_accept_once if message.homes else accept, message)

        await _outlasting_an_outage(store)

    async def take(self, place: Place, event_id: str) -> bool:
        if not self._services.db.is_shared:
            return True
        return await self._run(messages.first_sight, place.workspace, "", place.channel, event_id)

    async def retract(self, message_ids: Collection[str]) -> None:
        await _outlasting_an_outage(lambda: self._run(retract, message_ids))

    async def arrive(self, arrival: Arrival) -> None:
        await welcome(self._agent, arrival)

    async def overview(self, event: Event, reply: Card | None = None) -> Sequence[Card]:
        page = await self._replying(event, self._commands.overview(event, reply))
        return [page] if isinstance(page, Card) else page

    async def click(self, click: Click) -> Content | Form | None:
        return await self._replying(click, self._click(click))

    async def submit(self, submission: Submission) -> Card | Rejection | None:
        return await self._replying(submission, self._submit(submission))

    async def invoke(self, invocation: Invocation) -> Card | Form:
        return await self._replying(invocation, self._invoke(invocation))

    async def suggest(self, invocation: Invocation, option: str) -> Sequence[str]:
        try:
            return await self._commands.suggest(await self._at_home(invocation) or invocation, option)
        except Refusal:
            return ()

    async def waiting(self, workspace: str) -> list[tuple[Place, str, Card]]:
        """Each card that awaits a decision, with its place and message id."""

        def cards(tx: Tx) -> list[tuple[Place, str, Card]]:
            shown = ((action, outbox.sent_as(tx, action.card_key)) for action in waiting(tx, workspace))
            return [(action.place, sent.id, requester_card(action)) for action, sent in shown if sent]

        return await self._run(cards)

    async def _click(self, click: Click) -> Content | Form | None:
        verb, _, rest = click.control.partition(":")
        if verb in self._controllers:
            return await self._controllers[verb].click(click)
        if on_click := _TURN_BUTTONS.get(verb):
            await on_click(self._agent, click, rest)
            return None
        if verb == BACK:
            return None
        if verb == "run":
            root, _, text = f"{rest} {click.value}".partition(" ")
            invocation = Invocation(place=click.place, author=click.author, homes=click.homes, root=root, text=text)
            return await self._invoke(invocation, click)
        if verb == "home" and click.value in click.homes:
            return await self._run(_choose_home, click, rest)
        if held := await self._run(outbox.reveal, rest, click.author):
            return held
        speaker = await identify(self._services, click.place, click.author)
        raise Refusal(speaker.say("delivery.not_yours"))

    async def _submit(self, submission: Submission) -> Card | Rejection | None:
        if controller := self._controllers.get(submission.form.partition(":")[0]):
            return await controller.submit(submission)
        at_home = await self._at_home(submission)
        return await self._commands.submit(at_home) if at_home else await self._run(_ask_for_home, submission)

    async def _invoke(self, invocation: Invocation, pressed: Click | None = None) -> Card | Form:
        if at_home := await self._at_home(invocation):
            return await self._commands.invoke(at_home, pressed and replace(pressed, place=at_home.place))
        return await self._run(_ask_for_home, invocation)

    async def _at_home(self, event: homes.AnyEvent) -> homes.AnyEvent | None:
        return await self._run(homes.at_home, event) if event.homes else event

    async def _replying(self, event: Event, handling: Awaitable[Replied]) -> Replied | Card:
        """The one place where a failure becomes words for the person who acted."""
        try:
            return await handling
        except (Refusal, ToolError) as refusal:
            return note(str(refusal))
        except Exception:
            ref = new_reference()
            log.exception("interaction failed", ref=ref)
            return await self._run(_apologise, event, ref)


async def _outlasting_an_outage(store: Callable[[], Awaitable[None]]) -> None:
    """Discord sends nothing twice, and Slack not for long."""
    deadline = time.monotonic() + OUTLASTS
    while True:
        try:
            return await store()
        except Exception as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
            log.warning("cannot store an event yet", reason=str(error))
        await asyncio.sleep(1)


def _apologise(tx: Tx, event: Event, ref: str) -> Card:
    Trail(event.place, event.author, ref).add(tx, "answer", "internal", "failed")
    say = _words(tx, event)
    return trouble(say("turn.broken"), ref, settings_at(tx, event.place), say)


def _words(tx: Tx, event: Event) -> Words:
    return words_for(records_of(tx, event.place, event.author), event.text if isinstance(event, Message) else "")


def _ask_for_home(tx: Tx, event: Event, held_id: str = "") -> Card:
    say = _words(tx, event)
    return Card(lines=((say("home.which"),),), picker=homes.home_picker(event, say, held_id))


def _accept_once(tx: Tx, message: Message) -> None:
    """Under no workspace, because their choice of one may have changed by the time that it is fetched again."""
    if messages.first_sight(tx, "", "", message.place.channel, message.id):
        _accept_at_home(tx, message)


def _accept_at_home(tx: Tx, message: Message) -> None:
    if at_home := homes.at_home(tx, message):
        accept(tx, at_home)
        return
    key = f"home:{message.place.channel}/{message.id}"
    messages.hold(tx, message.place.workspace, key, message.author, _MESSAGE.dump_json(message).decode())
    outbox.send(tx, outbox.Post(message.place, key, _ask_for_home(tx, message, key)))


def _choose_home(tx: Tx, click: Click, held_id: str) -> Card:
    people.set_home(tx, click.place.platform, click.author, click.value)
    if body := messages.held(tx, held_id, click.author):
        retention.drop_held(tx, held_id)
        _accept_at_home(tx, _MESSAGE.validate_json(body))
    return note(_words(tx, click)("home.chosen" if held_id else "home.chosen_again", name=click.homes[click.value]))
