"""The two ways to stop a turn: saying so, and the button on a slow tool's sign."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from agent.actions.lifecycle import NEWS
from agent.chat.events import Click, Message, Place
from agent.chat.queues import Claim, Topic
from agent.chat.services import Services
from agent.errors import Refusal
from agent.loop.asking import Agent
from agent.loop.brakes import Brake
from agent.loop.listening import MESSAGES
from agent.loop.turn import HANDOVERS
from agent.policy.speaker import identify
from storage import messages, turns, work
from storage.database import Tx

WISH_LASTS = 60  # seconds

WISHES = Topic("jobs", "stop", str)  # for a turn on another server, which looks for it. It falls due only to be removed

_STOP = re.compile(
    r"(?:please )?(?:stop(?: it| that)?|never ?mind|(?:그만|중지|중단)(?: ?해)?|멈춰|스톱)"
    r"(?:,? please| ?줘| ?주세요|요)?[\s.!~]*",
    re.IGNORECASE,
)
_SHORT = 40


async def stops_a_turn(agent: Agent, message: Message) -> bool:
    """With no turn of its author's running or waiting there, "stop" is a message like any other."""
    if len(message.text) > _SHORT or not _STOP.fullmatch(message.text):
        return False
    place = message.place
    brake = await _find(agent, lambda one: one.person == message.author and _is_heard_in(one.place, place))
    is_new = await agent.services.db.run(_stop_waiting, message, brake)
    if brake and is_new:
        await _pull(agent, brake)
    return is_new is not None


def _stop_waiting(tx: Tx, message: Message, running: Brake | None) -> bool | None:
    """Mark its author's queued messages. Returns whether the wish is new, or None if there is nothing to stop."""
    place = message.place
    lanes = dict.fromkeys(one.key for one in (place, replace(place, thread="")))  # where Moim answers inline
    queued = {at: MESSAGES.read(body) for lane in lanes for at, body in turns.waiting(tx, lane, message.author)}
    asking = next((one for one in queued.values() if one.message.addressed and one.message.id != message.id), None)
    if not (turn := running or asking):
        return None
    if not messages.first_sight(tx, place.workspace, turn.place.key, place.channel, message.id):
        return False
    for at, heard in queued.items():
        turns.rewrite(tx, at, MESSAGES.write(replace(heard, is_stopped=True)))
    return True


async def on_click(agent: Agent, click: Click, ref: str, /) -> None:
    brake = await _find(agent, lambda one: one.ref == ref)
    if brake is None or brake.person != click.author:
        speaker = await identify(agent.services, click.place, click.author)
        raise Refusal(speaker.say("turn.not_yours_to_stop" if brake else "turn.already_over"))
    await _pull(agent, brake)


async def on_old_wish(services: Services, claim: Claim[str]) -> None:
    await services.db.run(work.finish, claim.lease)


async def _find(agent: Agent, fits: Callable[[Brake], bool]) -> Brake | None:
    found = next(filter(fits, agent.brakes.running), None)
    if found or not agent.services.db.is_shared:
        return found
    return await agent.services.db.run(lambda tx: next(filter(fits, _on_any_server(tx)), None))


async def _pull(agent: Agent, brake: Brake) -> None:
    if brake in agent.brakes.running:
        brake.pull()
    elif (db := agent.services.db).is_shared:
        lane = turns.STOP_LANE + brake.ref
        await db.run(lambda tx: WISHES.put(tx, brake.place.workspace, lane, brake.ref, tx.now + WISH_LASTS))


def _on_any_server(tx: Tx) -> Iterator[Brake]:
    for kind, body in turns.in_hand(tx):
        if kind == MESSAGES.kind:
            heard = MESSAGES.read(body)
            yield Brake(heard.place, heard.ref, heard.message.author)
        elif kind == NEWS.kind:
            news = NEWS.read(body)
            yield Brake(news.place, news.ref, news.requester)
        elif kind == HANDOVERS.kind:
            moved = HANDOVERS.read(body)
            yield Brake(moved.place, moved.ref, moved.place.person)


def _is_heard_in(session: Place, place: Place) -> bool:
    """A session with no thread is a whole DM, or a channel where Moim answers inline."""
    if session.fallback and _is_heard_in(session.fallback, place):  # where a turn began that has moved to a DM
        return True
    if session.person or place.person:
        return session.person == place.person
    return session.channel == place.channel and session.thread in ("", place.thread)
