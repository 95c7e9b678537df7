"""Keeps each link fresh in the background, and tells its owner once when it stops working."""

import zlib
from dataclasses import replace
from zoneinfo import ZoneInfo

import structlog

from agent.calendars.connected import links
from agent.calendars.connected.links import ENTRIES, HORIZON, STALE_AFTER, Link, Trouble
from agent.calendars.connected.office import Office
from agent.calendars.connected.trust import addresses_of
from agent.calendars.connected.vault import Locked
from agent.calendars.protocol import CalendarFailure
from agent.chat.cards import Card
from agent.chat.events import Place
from agent.chat.outbox import Post, send
from agent.chat.queues import Claim, Topic
from agent.clock import DAY
from agent.errors import Temporary
from agent.policy.speaker import Speaker, identify
from agent.scheduling.intervals import merged
from storage import work
from storage.database import Tx

EVERY = {"feed": 15 * 60, "caldav": 3600}  # an account is read afresh for every card, and here only tested
FAILURES = (CalendarFailure, Temporary, TimeoutError, Locked)

_LANES = 4  # so that many slow feeds never take the workers that confirmed writes need
_SLACK = 14 * DAY  # kept on either side, so that an unchanged feed is seldom parsed again

REFRESHES = Topic("jobs", "reread", str)

log = structlog.get_logger()


def schedule(tx: Tx, link: Link) -> None:
    lane = f"refresh:{link.kind}:{zlib.crc32(link.id.encode()) % _LANES}"
    REFRESHES.put(tx, link.workspace, lane, link.id, tx.now + EVERY[link.kind], tag=link.id)


def schedule_next(tx: Tx, link_id: str) -> None:
    if link := links.load(tx, link_id):
        schedule(tx, link)


async def on_refresh(office: Office, claim: Claim[str]) -> None:
    def again(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        schedule_next(tx, claim.item)

    if link := await office.db.run(links.load, claim.item):
        try:
            await refresh(office, link)
        except Exception:  # it must not hold up the others in its lane
            log.exception("cannot refresh a calendar", link=link.id)
    else:
        await links.close_account(office, claim.item)
    await office.db.run(again)


async def refresh(office: Office, link: Link) -> Link:
    owner = await identify(office, Place(link.workspace, person=link.person), link.person)
    try:
        link, entries = await read(office, link, owner)
    except FAILURES as failure:
        trouble, entries = trouble_of(failure), None
        log.info("calendar unreadable", link=link.id, trouble=trouble)
        if trouble == "down" and office.clock.now() - link.read_at <= STALE_AFTER:
            return link
        link = replace(link, trouble=trouble)
    await office.db.run(_record, link, entries, owner)
    return link


async def read(office: Office, link: Link, owner: Speaker) -> tuple[Link, str | None]:
    """The link as it is now, with its sealed entries if they are new. Raises one of `FAILURES`."""
    now, zone = office.clock.now(), owner.zone or "UTC"
    link = replace(link, trouble="", read_at=now)
    if link.kind == "caldav":
        await links.account_of(office, link).entries("", (now, now + DAY), ZoneInfo(zone))
        return link, None
    span, will_do = (now - _SLACK, now + HORIZON + _SLACK), link.covers[1] > now + HORIZON + DAY and link.zone == zone
    own = [address.text for address in (await addresses_of(office, owner.place, [link.person])).values()]
    url = links.secret_of(office, link).url
    fetched = await office.feeds.fetch(url, link.validator if will_do else "", span, ZoneInfo(zone), own)
    if fetched.entries is None:
        return link, None
    busy = tuple(merged((one.start, one.end) for one in fetched.entries if one.blocks and not one.booking))
    bookings = tuple((one.booking, (one.start, one.end)) for one in fetched.entries if one.blocks and one.booking)
    link = replace(link, validator=fetched.validator, zone=zone, covers=span, busy=busy, bookings=bookings)
    return link, office.vault.seal(ENTRIES.dump_json(list(fetched.entries), exclude_defaults=True))


def trouble_of(failure: BaseException) -> Trouble:
    if isinstance(failure, CalendarFailure):
        return failure.problem
    return "locked" if isinstance(failure, Locked) else "down"


def _record(tx: Tx, link: Link, entries: str | None, owner: Speaker) -> None:
    stored = links.load(tx, link.id)
    if stored is None or stored.read_at > link.read_at:  # unlinked, or read again, meanwhile
        return
    links.save(tx, link, entries)
    if link.trouble and not stored.trouble:
        say = owner.say
        lines = ((say(f"trouble.{link.trouble}"),), (say("calendar.unknown_until"),))
        card = Card(say("calendar.broken", label=link.label), lines=lines, tone="bad")
        send(tx, Post(owner.place, f"link:{link.id}:{link.read_at}", card, say.language))
