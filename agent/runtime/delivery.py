"""Takes a message from the outbox to its platform, once."""

import structlog

from agent.chat import outbox
from agent.chat.cards import Answer, Card, Content, File, Notice, note
from agent.chat.events import Place
from agent.chat.outbox import Post
from agent.chat.platform import Platform, Sent
from agent.chat.queues import Claim
from agent.chat.services import Services
from agent.chat.words import Words
from agent.errors import PlatformRefusal, Temporary
from agent.loop.signs import take_down_surplus
from storage import work
from storage.database import Tx, is_outage

FEW_ATTEMPTS = 4  # for an upload, and for a failure that waiting will not mend

_APOLOGY = ":undelivered"

log = structlog.get_logger()


async def deliver(services: Services, claim: Claim[Post]) -> None:
    post = claim.item
    try:
        known = await services.db.glance(outbox.sent_as, post.key)
        sent = await _show(services, claim, known)
    except (PlatformRefusal, Temporary) as error:
        is_hopeless = isinstance(post.content, File) and claim.lease.attempt >= FEW_ATTEMPTS
        if isinstance(error, Temporary) and not is_hopeless:
            raise
        log.warning("message not delivered", place=post.place.key, reason=str(error))
        missing = error.missing if isinstance(error, PlatformRefusal) else ""
        await services.db.run(_fall_back, claim, missing or str(error))
        return
    except Exception as error:
        if isinstance(error, work.LeaseLost) or is_outage(error) or claim.lease.attempt < FEW_ATTEMPTS:
            raise
        log.exception("message set aside", place=post.place.key)  # so that its thread goes on
        await services.db.run(_fall_back, claim, type(error).__name__)
        return

    await services.db.run(_record, claim, known, sent)


def _record(tx: Tx, claim: Claim[Post], known: Sent | None, sent: Sent) -> None:
    """A server that froze as it was posting has a rival by now. If both posted, the one with the lease prevails."""
    post, kept, surplus = claim.item, sent, outbox.sent_as(tx, claim.item.key)
    if surplus in (known, sent):
        surplus = None
    try:
        work.finish(tx, claim.lease)
    except work.LeaseLost:
        if surplus:
            kept, surplus = surplus, sent
    outbox.record_sent(tx, post.place, post.key, kept)
    if surplus:
        take_down_surplus(tx, post.place, f"{post.key}:surplus:{claim.lease.fence}", surplus)


async def _show(services: Services, claim: Claim[Post], sent: Sent | None) -> Sent:
    post = claim.item
    place, content, tag = post.place, post.content, outbox.tag(post.key)
    platform: Platform = services.platform(place)
    if sent is None and (claim.lease.fence > 1 or post.doubtful):
        sent = await _find(platform, post, tag)
    if sent and isinstance(content, File | Notice):
        return sent  # neither is ever changed, so this is a repeat
    # An answer with a message already is ending its preview, which was paid for at its start.
    rate = None if sent and isinstance(content, Answer) else platform.rate("edit" if sent else "post", place)
    await services.limiter.take(rate)
    await claim.make_sure(services.db)
    try:
        return await (platform.edit(place, sent, content, tag) if sent else platform.post(place, content, tag))
    except Temporary as error:
        services.limiter.pause(rate, error.retry_after)
        raise


async def _find(platform: Platform, post: Post, tag: str) -> Sent | None:
    try:
        return await platform.find(post.place, post.content, tag)
    except PlatformRefusal:
        return None  # unable to look: twice is better than never


def _fall_back(tx: Tx, claim: Claim[Post], reason: str) -> None:
    """Say what could not be done, somewhere that may still work."""
    work.finish(tx, claim.lease)
    post = claim.item
    place, say = post.place, Words(post.language)
    if post.key.endswith(_APOLOGY):
        return
    apology: Content
    if place.fallback and not isinstance(post.content, File):
        show = outbox.hold(tx, place, place.person, post.key, post.content, say("button.show"))
        place, apology = place.fallback, Card(lines=((say("delivery.dm_closed"),),), buttons=(show,))
    elif isinstance(post.content, File):
        apology = note(say("delivery.no_upload", name=post.content.name, reason=reason))
    elif post.reader not in ("", place.person):
        apology = note(say("delivery.no_approver_dm" if place.person else "delivery.cannot_post", reason=reason))
        place = Place(place.workspace, person=post.reader)
    else:
        return
    outbox.send(tx, Post(place, f"{post.key}:{claim.lease.id}{_APOLOGY}", apology, post.language))
