"""When Moim speaks. Each item in a session's inbox becomes a turn, a fixed reply, or context for later."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import structlog

from agent.actions import action
from agent.actions.lifecycle import News
from agent.chat.cards import note
from agent.chat.events import PERSON_MENTION, Message, Place
from agent.chat.outbox import Post, send, sent_as
from agent.chat.queues import Claim, Topic, new_reference
from agent.chat.services import Services
from agent.chat.words import Words
from agent.errors import PlatformRefusal, Temporary
from agent.loop import attachments, claims, leftovers, prompt
from agent.loop.asking import Agent
from agent.loop.discretion import trail_of
from agent.loop.erasing import start_afresh
from agent.loop.fixed_replies import Fixed, fixed_reply
from agent.loop.hints import hinted
from agent.loop.session import Session, append
from agent.loop.turn import Cause, Handover, Turn
from agent.models.transcript import Reply, Result, Said
from agent.policy import metrics
from agent.policy.audit import Trail
from agent.policy.settings import settings_at, trouble
from agent.policy.speaker import Records, Speaker, identify, records_of, words_for
from agent.retry import with_retries
from storage import audit, messages, transcripts, work
from storage.database import Tx

FOLLOW_UP_WITHIN = 3600
HISTORY = 1000  # messages read on joining a thread
_NAMES_LOOKED_UP = 30

_ASKS = re.compile(r"[?？]|mention|멘션", re.IGNORECASE)
_SPOKEN_OF = re.compile(
    r"(?:\b(?:with|without|for|add|invite|include|bring|remove|drop|remind)|(?<![,.!?]) and) (?:<@\w+>(?:,? and|,)? ?)+"
    r"|(?:<@\w+>,? ?)+[님씨]?(?:이?랑|하고|에게|한테|[와과을를도]| ?(?:추가|초대|빼))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Heard:
    message: Message
    ref: str
    is_stopped: bool = False  # while it waited

    @property
    def place(self) -> Place:
        return self.message.place


MESSAGES = Topic("inbox", "message", Heard)


def may_concern_moim(message: Message) -> bool:
    """Without a look at the database: a message that starts a thread is in no session yet."""
    return _is_asking(message) or (message.place.thread != message.id and not message.place.person)


def accept(tx: Tx, message: Message) -> None:
    """Keep DMs, mentions and messages in known sessions, each once, and nothing else."""
    place = message.place
    if not _is_asking(message) and not transcripts.session(tx, place.key):
        return
    if not place.person:
        settings = settings_at(tx, place)
        if settings["answer"] == "off":
            messages.first_sight(tx, place.workspace, "", place.channel, message.id)  # or catching up would answer it
            return
        if settings["replies"] == "inline" and place.thread == message.id:
            place = replace(place, thread="")  # the channel's mentions are one conversation
    if messages.first_sight(tx, place.workspace, place.key, place.channel, message.id):
        transcripts.open_session(tx, place.workspace, place.key)
        MESSAGES.put(tx, place.workspace, place.key, Heard(replace(message, place=place), new_reference()))


def _is_asking(message: Message) -> bool:
    return message.addressed and not message.bot_name


async def on_message(agent: Agent, claim: Claim[Heard]) -> None:
    services, message = agent.services, claim.item.message
    cause, session, records = await services.db.glance(_look_at, claim.item)
    if cause is None:
        said = prompt.heard(message, await _names(services, [message]), records.settings["zone"])
        await services.db.run(_overhear, claim.lease, message.place, said)
        return
    with agent.brakes.fitted(services.db, message.place, session.ref, message.author) as brake:
        if claim.item.is_stopped:
            brake.pull()
        speaker = await identify(services, message.place, message.author, wrote=message.text, records=records)
        fixed = None if session.this_turn else await _take_in(agent, session, message, speaker, cause)
        if fixed is None:
            await Turn(agent, claim.lease, session, speaker, cause, message.at, brake).run()
        else:
            await services.db.run(_reply_plainly, claim, trail_of(agent.tools, session), session, speaker, fixed)


async def _take_in(agent: Agent, session: Session, message: Message, speaker: Speaker, cause: Cause) -> Fixed | None:
    """Begin the turn with the message and its files, or else return what to reply with no model."""
    services = agent.services
    if not (session.earlier or session.summary):
        await _catch_up(services, session, message, speaker)
    if fixed := await fixed_reply(services, session, message, speaker):
        return fixed
    said = prompt.heard(message, await _names(services, [message]), speaker.zone)
    session.add(await hinted(said, session.earlier, agent.tools, speaker, may_be_an_aside=cause != "mention"))
    await _own_up_to_gaps(services, session, speaker)
    files = await attachments.read_new(services, session, speaker.say_aloud)
    session.add(*(file.entry for file in files))
    remarks = "\n".join(file.remark for file in files if file.remark)
    if remarks and not (message.text.strip() or any(file.is_read for file in files)):
        return Fixed(remarks)
    if remarks:
        told = Post(session.place, f"{session.ref}:files", note(remarks), speaker.say_aloud.language)
        await services.db.run(send, told)
    return None


async def on_news(agent: Agent, claim: Claim[News]) -> None:
    services, news = agent.services, claim.item
    card = await services.db.glance(_card_behind, news)
    if card is None:  # what was asked has been erased, and its outcome must not bring it back
        await services.db.run(work.finish, claim.lease)
        return
    structlog.contextvars.bind_contextvars(ref=card.ref)
    said = prompt.outcome(news.text, goes_on := news.goes_on and bool(agent.models), card.hidden)
    if not goes_on:
        await services.db.run(_take_note, claim.lease, news.place, said, news.requester, card.ref)
        return
    session, speaker = await _resume(services, news.place, news.ref, card.ref, news.requester, news.language)
    if not session.this_turn:
        session.add(said)
    asked_at = next((said.at for said in session.said(HISTORY) if said.author == news.requester), services.clock.now())
    with agent.brakes.fitted(services.db, news.place, news.ref, news.requester) as brake:
        await Turn(agent, claim.lease, session, speaker, "outcome", asked_at, brake).run()


async def on_handover(agent: Agent, claim: Claim[Handover]) -> None:
    moved = claim.item
    place = moved.place
    session, speaker = await _resume(agent.services, place, moved.ref, moved.origin, place.person, moved.language)
    pending = None if session.this_turn else moved.reply
    if pending:
        session.add_context([Said(prompt.MOVED_HERE), *moved.context])
        session.add(*moved.turn)
    # The thread has been told to look here, so even a follow-up is owed an answer now.
    cause: Cause = "outcome" if moved.cause == "outcome" else "mention"
    with agent.brakes.fitted(agent.services.db, place, moved.ref, place.person) as brake:
        await Turn(agent, claim.lease, session, speaker, cause, moved.at, brake).run(pending)


def apologise(tx: Tx, item: Heard | Handover) -> None:
    """The last word on an item that keeps failing, so that its thread can go on."""
    message = item.message if isinstance(item, Heard) else None
    key = leftovers.clear(tx, item.place, item.ref)
    if message and not (_is_asking(message) or sent_as(tx, key)):
        return
    person = message.author if message else item.place.person
    records = records_of(tx, item.place, person)
    say = words_for(records, message.text if message else "")
    ref = item.ref if isinstance(item, Heard) else item.origin or item.ref
    card = trouble(say("turn.broken"), ref, records.settings, say)
    send(tx, Post(item.place, key, card, say.language, doubtful=True))
    Trail(item.place, person, ref).add(tx, "answer", "internal", "failed")


def _look_at(tx: Tx, heard: Heard) -> tuple[Cause | None, Session, Records]:
    message = heard.message
    answered, answered_at = transcripts.session(tx, message.place.key) or ("", 0)
    records = records_of(tx, message.place, message.author)
    is_next = (
        records.settings["follow-ups"] == "on"
        and answered == message.author
        and message.at - answered_at < FOLLOW_UP_WITHIN
    )
    has_content = bool(message.text.strip() or message.attachments)
    follows_up = is_next and has_content and not message.replies_to_other and not message.bot_name
    cause: Cause | None = "mention" if _is_asking(message) else "follow_up" if follows_up else None
    turn = message.place, heard.ref, message.author
    session = Session.load(tx, *turn) if cause else Session(*turn)
    if cause == "follow_up" and _addresses_another(message.text, session):
        cause = None
    return cause, session, records


def _addresses_another(text: str, session: Session) -> bool:
    """Not every mention does: "@Minji" may answer Moim's question, and "add @Minji" may change its card."""
    if "<@" not in text:
        return False
    last = session.earlier[-1] if session.earlier else None
    if claims.asks_for_a_change(text, session.earlier):  # perhaps of a person: "can you book it, @Minji?"
        return text.startswith("<@") or "<@" in _SPOKEN_OF.sub("", text)
    if isinstance(last, Result):
        return text.startswith("<@")
    return not (isinstance(last, Reply) and _ASKS.search(last.text[-300:]))


def _card_behind(tx: Tx, news: News) -> action.Action | None:
    """Unless it is gone, or the request for it was erased."""
    card = action.load(tx, news.card)
    return None if card is None or audit.is_erased(tx, card.ref) else card


async def _resume(
    services: Services, place: Place, ref: str, origin: str, person: str, language: str
) -> tuple[Session, Speaker]:
    def load(tx: Tx) -> tuple[Session, Records]:
        return Session.load(tx, place, ref, person, origin), records_of(tx, place, person)

    session, records = await services.db.glance(load)
    return session, replace(await identify(services, place, person, records=records), say=Words(language))


def _overhear(tx: Tx, lease: work.Lease, place: Place, said: Said) -> None:
    _take_note(tx, lease, place, said)
    transcripts.mark_answered(tx, place.key, "")


def _take_note(tx: Tx, lease: work.Lease, place: Place, said: Said, about: str = "", origin: str = "") -> None:
    work.finish(tx, lease)
    if place.person:  # a DM has no history to catch up on later
        transcripts.open_session(tx, place.workspace, place.key)
    if transcripts.session(tx, place.key):
        append(tx, place, said, person=about, origin=origin)


async def _catch_up(services: Services, session: Session, message: Message, speaker: Speaker) -> None:
    """Mentioned in the middle of a thread, read what was said before."""
    if message.place.person or message.place.thread in ("", message.id):
        return
    try:
        earlier = await with_retries(services.clock, lambda: services.platform(message.place).history(message, HISTORY))
    except (PlatformRefusal, Temporary) as error:
        missing = error.missing if isinstance(error, PlatformRefusal) else ""
        session.add_context([prompt.unreadable(missing or str(error))])
        return
    names = await _names(services, earlier)
    session.add_context(prompt.heard(one, names, speaker.zone) for one in earlier)


async def _own_up_to_gaps(services: Services, session: Session, speaker: Speaker) -> None:
    """Say, once in a session, that part of it could not be read."""
    unanswered = [*session.since_last_reply(), *session.this_turn]
    missing = next((one.missing for one in unanswered if isinstance(one, Said) and one.missing), "")
    if not missing:
        return
    say, key = speaker.say_aloud, f"gap:{session.place.key}"

    def tell(tx: Tx) -> None:
        if not sent_as(tx, key):
            send(tx, Post(session.place, key, note(say("turn.unreadable", missing=missing)), say.language))

    await services.db.run(tell)


def _reply_plainly(tx: Tx, claim: Claim[Heard], trail: Trail, session: Session, speaker: Speaker, fixed: Fixed) -> None:
    work.finish(tx, claim.lease)
    session.save(tx)
    if fixed.resets:
        start_afresh(tx, session.place)
    send(tx, Post(session.place, session.ref, note(fixed.text), speaker.say_aloud.language))
    transcripts.mark_answered(tx, session.place.key, speaker.person.id)
    message, ending = claim.item.message, "refused" if fixed.refused_for else "answered"
    cause = "mention" if message.addressed else "follow_up"
    trail.add(tx, "request", outcome=cause, words=message.text, message=message.id)
    trail.add(tx, "answer", fixed.refused_for, ending, words=fixed.text)
    metrics.TURNS.labels(ending).inc()


async def _names(services: Services, found_in: Sequence[Message]) -> dict[str, str]:
    authors = (message.author for message in reversed(found_in) if not message.bot_name)
    mentioned = (person for message in reversed(found_in) for person in PERSON_MENTION.findall(message.text))
    ids = list(dict.fromkeys([*authors, *mentioned]))[:_NAMES_LOOKED_UP]
    people = await asyncio.gather(*(services.person(found_in[0].place, person) for person in ids))
    return {person.id: person.name for person in people if person}
