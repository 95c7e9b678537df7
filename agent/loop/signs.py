"""The sign that a slow tool puts up, with its name and a Stop button."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from agent.chat.cards import Button, Card
from agent.chat.events import Place
from agent.chat.outbox import Post, record_sent, send, sent_as
from agent.chat.platform import Sent
from agent.chat.queues import Claim, Topic
from agent.chat.services import Services
from agent.errors import PlatformRefusal
from agent.loop.session import Session
from agent.models.transcript import Reply
from agent.policy.speaker import Speaker
from storage import work
from storage.database import Tx

STOP = "stop"  # the verb of the button's id
SLOW = 2.0  # seconds


@dataclass(frozen=True, slots=True)
class Removal:
    place: Place
    key: str


REMOVALS = Topic("outbox", "removal", Removal)


@asynccontextmanager
async def sign_if_slow(
    services: Services, lease: work.Lease, session: Session, speaker: Speaker, tools: str
) -> AsyncIterator[None]:
    """Names the tools at work, which a status cannot do on Discord or in a Slack DM."""
    sign, is_up = sign_of(session), False

    async def put_up() -> None:
        nonlocal is_up
        await asyncio.sleep(SLOW)
        # A turn that moved to a DM may find it closed, and its thread would then hear of every sign.
        if is_up := not speaker.place.fallback:
            say = speaker.say_aloud
            button = Button(f"{STOP}:{session.ref}", say("turn.stop"))
            card = Card(lines=((say("turn.at_work", tools=tools),),), buttons=(button,))
            with suppress(work.LeaseLost):
                await services.db.run(_send_if_held, lease, Post(sign.place, sign.key, card, say.language))

    putting_up = asyncio.create_task(put_up())
    try:
        yield
    finally:
        putting_up.cancel()
    if is_up:
        await services.db.run(take_down, sign)


def _send_if_held(tx: Tx, lease: work.Lease, post: Post) -> None:
    """A server that wakes from a freeze finds its tools slow, in a turn that another has long since ended."""
    work.hold(tx, lease)
    send(tx, post)


def sign_of(session: Session) -> Removal:
    """Named from the transcript, so that a turn resumed after a crash finds the sign that it left."""
    rounds = sum(isinstance(entry, Reply) for entry in session.this_turn)
    return Removal(session.place, f"{session.ref}:{session.place.key}:sign:{rounds}")


def take_down(tx: Tx, sign: Removal) -> None:
    REMOVALS.put(tx, sign.place.workspace, sign.place.key, sign)  # in the lane of its post, and so after it


def take_down_surplus(tx: Tx, place: Place, key: str, surplus: Sent) -> None:
    """Of two messages that rival servers posted. A removal finds its message by key, so it gets one of its own."""
    record_sent(tx, place, key, surplus)
    take_down(tx, Removal(place, key))


async def on_removal(services: Services, claim: Claim[Removal]) -> None:
    if sent := await services.db.run(sent_as, claim.item.key):
        with suppress(PlatformRefusal):  # someone has deleted it already
            await services.platform(claim.item.place).remove(sent)
    await services.db.run(work.finish, claim.lease)
