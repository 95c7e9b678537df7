"""Reads people's calendars side by side: busy times of anyone, and titles only for their owner."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import TypeVar

import structlog

from agent.calendars.connected import links, refreshing
from agent.calendars.connected.links import ENTRIES, HORIZON, Link
from agent.calendars.connected.office import Office
from agent.calendars.connected.refreshing import FAILURES, trouble_of
from agent.calendars.connected.trust import addresses_of, proved_address
from agent.calendars.protocol import Calendar, CalendarFailure, Entry
from agent.chat.events import Place
from agent.policy.alerts import alert
from agent.retry import with_retries
from agent.scheduling.intervals import Interval
from storage import calendars
from storage.database import Tx

PATIENCE = 8.0  # seconds, after which a calendar is unknown
NO_ACCOUNT = ("not_found", "address")  # what an organisation says of someone who is not in it

Found = TypeVar("Found")
log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Times:
    busy: Sequence[Interval] = ()
    known: bool = False


@dataclass(frozen=True, slots=True)
class OwnEntry:
    source: str  # the id of a link, or the name of an organisation's calendar
    entry: Entry


async def busy_times(
    office: Office,
    place: Place,
    zones: Mapping[str, tzinfo],
    rooms: Mapping[str, str],
    span: Interval,
    fresh: bool,
    but: str,
) -> dict[str, Times]:
    """Of each person in `zones`, and of each room by its address. With `fresh`, feeds are asked whether they changed.

    Someone is known only if a calendar answered for them, and none of theirs failed to. `but` is a meeting's id.
    """

    def linked(tx: Tx) -> list[Link]:
        return [link for person in zones for link in links.of_person(tx, place.workspace, person)]

    now, own = office.clock.now(), await office.db.run(linked)
    within = span[0], min(span[1], now + HORIZON)
    if not (own or office.organisations) or within[0] >= within[1]:
        return {}
    trusted = await addresses_of(office, place, zones) if office.organisations else {}
    addresses = {person: address.text for person, address in trusted.items()} | dict(rooms)
    zone = next(iter(zones.values()))
    answers = await asyncio.gather(
        *(_of_link(office, link, within, zones[link.person], fresh, but) for link in own),
        *(_of_organisation(office, place, one, addresses, within, zone) for one in office.organisations if addresses),
    )
    parts: dict[str, list[Times]] = {}
    for answer in answers:
        for holder, times in answer.items():
            parts.setdefault(holder, []).append(times)
    return {
        holder: Times([one for part in found for one in part.busy], within == span and all(one.known for one in found))
        for holder, found in parts.items()
    }


async def _of_link(office: Office, link: Link, span: Interval, zone: tzinfo, fresh: bool, but: str) -> dict[str, Times]:
    if link.kind == "feed":
        if fresh:
            link = await patiently(office, partial(refreshing.refresh, office, link)) or link
        # A feed may lag behind, and still show the meeting that is being changed where it was.
        copies = [times for booking, times in link.bookings if not (but and booking.startswith(but))]
        busy = [(start, end) for start, end in (*link.busy, *copies) if start < span[1] and end > span[0]]
        return {link.person: Times(busy, link.is_current(office.clock.now()) and span[1] <= link.covers[1])}
    found = await patiently(office, lambda: links.account_of(office, link).busy([""], span, zone))
    return {link.person: Times(found[""] or (), True) if found else Times()}


async def _of_organisation(
    office: Office, place: Place, calendar: Calendar, addresses: Mapping[str, str], span: Interval, zone: tzinfo
) -> dict[str, Times]:
    async def ask() -> Mapping[str, Sequence[Interval] | None]:
        try:
            return await calendar.busy(sorted(set(addresses.values())), span, zone)
        except CalendarFailure as failure:
            await office.db.run(_alert_admins, place, calendar, failure)
            raise

    found = await patiently(office, ask)
    if found is None:
        return dict.fromkeys(addresses, Times())
    return {
        holder: Times(found[address] or (), found[address] is not None)
        for holder, address in addresses.items()
        if address in found
    }


def _alert_admins(tx: Tx, place: Place, calendar: Calendar, failure: CalendarFailure) -> None:
    if failure.problem in ("password", "grant"):
        alert(tx, place.workspace, "calendar", subject=calendar.name)


async def own_entries(
    office: Office, place: Place, person: str, span: Interval, zone: tzinfo
) -> tuple[list[OwnEntry], list[str]]:
    """In order, and the names of the calendars that could not be read. For that person's eyes alone."""
    own, now = await office.db.run(links.of_person, place.workspace, person), office.clock.now()
    within = span[0], min(span[1], max(now, span[0]) + HORIZON)
    owner = await proved_address(office, place, person) if office.organisations else ""

    async def of_link(link: Link) -> Sequence[Entry] | None:
        if link.kind == "caldav":
            return await links.account_of(office, link).entries("", within, zone)
        sealed = await office.db.run(calendars.link_entries, link.id)
        if not (sealed and link.is_current(now) and link.covers[0] <= span[0] < link.covers[1]):
            return None
        return [
            one for one in ENTRIES.validate_json(office.vault.open(sealed)) if one.start < span[1] and one.end > span[0]
        ]

    async def of_organisation(calendar: Calendar) -> Sequence[Entry] | None:
        try:
            return await calendar.entries(owner, within, zone)
        except CalendarFailure as failure:
            if failure.problem in NO_ACCOUNT:
                return ()
            raise

    sources: dict[tuple[str, str], Callable[[], Awaitable[Sequence[Entry] | None]]] = {
        **{(one.name, one.name): partial(of_organisation, one) for one in office.organisations if owner},
        **{(one.id, one.label): partial(of_link, one) for one in sorted(own, key=lambda one: one.kind)},
    }
    answers = dict(
        zip(sources, await asyncio.gather(*(patiently(office, ask) for ask in sources.values())), strict=True)
    )
    found: dict[tuple[float, float, str], OwnEntry] = {}
    for (source, _), entries in answers.items():  # a feed may mirror an account, which comes first and can be written
        for one in entries or ():
            found.setdefault((one.start, one.end, one.title), OwnEntry(source, one))
    return [found[key] for key in sorted(found)], [name for (_, name), entries in answers.items() if entries is None]


async def has_calendars(office: Office, workspace: str, person: str) -> bool:
    return bool(office.organisations or await office.db.run(calendars.links, workspace, person))


async def calendar_named(office: Office, source: str) -> Calendar | None:
    """None for a feed, and for what is no longer connected."""
    if link := await office.db.run(links.load, source):
        return links.account_of(office, link) if link.kind == "caldav" else None
    return next((one for one in office.organisations if one.name == source), None)


async def patiently(office: Office, ask: Callable[[], Awaitable[Found]]) -> Found | None:
    """None if it fails or is slow."""
    try:
        async with asyncio.timeout(PATIENCE):
            return await with_retries(office.clock, ask)
    except FAILURES as failure:
        log.warning("calendar unreadable", trouble=trouble_of(failure), detail=str(failure))
        return None
