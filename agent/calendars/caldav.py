"""One person's calendars on a CalDAV server."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from yarl import URL

from agent.calendars import caldav_objects as objects
from agent.calendars.addresses import Reach
from agent.calendars.dav import XMLNS, Collection, Dav
from agent.calendars.processes import QUICK
from agent.calendars.protocol import CalendarFailure, Copy, Entry, Event, needs_revising
from agent.clock import DAY
from agent.errors import Temporary
from agent.scheduling.intervals import Interval, common

_YEAR = 366 * DAY  # how far an event that was moved is looked for
_QUERY = """<c:calendar-query {}><d:prop><d:getetag/><c:calendar-data/></d:prop>
<c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="{:%Y%m%dT%H%M%SZ}" end="{:%Y%m%dT%H%M%SZ}"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""


class CalDav:
    """`url` is a server's root, a principal or one calendar. An instance remembers what it found there."""

    name = "CalDAV"

    def __init__(self, url: str, user: str, password: str, reach: Reach) -> None:
        self._dav, self._user = Dav(url, user, password, reach), user
        self._calendars: list[Collection] = []
        self._schedules: dict[URL, bool] = {}

    async def busy(self, owners: Sequence[str], span: Interval, zone: tzinfo) -> Mapping[str, Sequence[Interval]]:
        held = await self._entries(owners, span, zone)
        return dict.fromkeys(owners, common([(one.start, one.end) for one in held if one.blocks], [span]))

    async def entries(self, owner: str, span: Interval, zone: tzinfo) -> Sequence[Entry]:
        return await self._entries([owner], span, zone)

    async def create(self, event: Event) -> Copy:
        calendar = await self._dav.default_calendar()
        if not calendar.is_writable:
            raise CalendarFailure("read_only", "The account cannot write to this calendar.")
        url = calendar.url / f"moim-{event.id}.ics"
        if not (stored := await self._get(url)):  # some servers ignore the precondition below
            data = objects.new(await self._as_organised(event, url), time.time(), await self._invites(url))
            if not await self._write(url, data, {"If-None-Match": "*"}):
                raise Temporary("An earlier attempt is storing the event.")
            return await self._written(url)
        return await self._rewrite(event, url, *stored)

    async def find(self, event: Event) -> Copy | None:
        held = event.meeting.occurrences()
        entries = await self._entries([], (held[0].start - _YEAR, held[-1].end + _YEAR), UTC)
        url = next((one.id.rpartition("#")[0] for one in entries if one.booking == event.id), None)
        return await self.read("", url) if url else None

    async def occurrences(self, owner: str, copy_id: str, originals: Interval) -> Mapping[float, Interval]:
        if not (stored := await self._get(URL(copy_id))):
            raise CalendarFailure("not_found", "The event was deleted.")
        return await QUICK.run(objects.by_original, stored[0], (originals[0] - _YEAR, originals[1] + _YEAR))

    async def read(self, owner: str, copy_id: str) -> Copy | None:
        if not (stored := await self._get(URL(copy_id))):
            return None
        copy, _ = await QUICK.run(objects.described, stored[0], copy_id, stored[1])
        return copy and replace(copy, invites=await self._invites(URL(copy_id)))

    async def update(self, event: Event, copy: Copy) -> Copy:
        if not (stored := await self._get(URL(copy.id))):
            raise CalendarFailure("not_found", "The event was deleted.")
        return await self._rewrite(event, URL(copy.id), *stored, expected=copy.version)

    async def cancel(self, owner: str, copy_id: str) -> None:
        stored = await self._get(URL(copy_id))
        if stored and not await self._write(URL(copy_id), b"", _unchanged(stored[1])):
            raise Temporary("The event changed while it was being deleted.")

    async def revise(self, owner: str, was: Entry, wanted: Entry | None) -> None:
        url = URL(was.id.rpartition("#")[0])
        if not (stored := await self._get(url)):
            needs_revising(None, was, wanted)
            return
        data, version = stored
        revised = await QUICK.run(
            objects.revised, data, version, was, wanted, await self._addresses([owner]), time.time()
        )
        if revised is not None and not await self._write(url, revised, _unchanged(version)):
            raise Temporary("The event changed while it was being written.")

    async def close(self) -> None:
        await self._dav.close()

    async def _entries(self, owners: Sequence[str], span: Interval, zone: tzinfo) -> list[Entry]:
        """The calendars of last time are read while the list is checked, which saves a round trip."""
        if not self._calendars:  # a process starts while they are being found
            QUICK.prepare(objects)
        addresses = await self._addresses(owners)

        def reading(calendar: Collection) -> asyncio.Future[list[Entry]]:
            return asyncio.ensure_future(self._report(calendar, span, zone, addresses))

        readings = {calendar: reading(calendar) for calendar in self._calendars}
        try:
            calendars = self._calendars = await self._dav.calendars()
            readings |= {calendar: reading(calendar) for calendar in calendars if calendar not in readings}
            found = [entry for calendar in calendars for entry in await readings[calendar]]
        finally:
            for one in readings.values():
                one.cancel()
            await asyncio.gather(*readings.values(), return_exceptions=True)
        return sorted(found, key=lambda one: (one.start, one.end, one.id))

    async def _report(self, calendar: Collection, span: Interval, zone: tzinfo, addresses: set[str]) -> list[Entry]:
        # A day wider, because the server places whole days and floating times in a zone of its own choosing.
        edges = datetime.fromtimestamp(span[0] - DAY, UTC), datetime.fromtimestamp(span[1] + DAY, UTC)
        response = await self._dav.xml("REPORT", calendar.url, _QUERY.format(XMLNS, *edges), depth=1)
        response.require_success()
        return [
            replace(one, is_own=one.is_own and calendar.is_writable, blocks=one.blocks and calendar.blocks)
            for one in await QUICK.run(objects.entries, response.body, response.url, span, zone, addresses)
        ]

    async def _addresses(self, owners: Sequence[str]) -> set[str]:
        known = (*owners, self._user, *(await self._dav.account()).addresses)
        return {address.lower() for address in known if "@" in address}

    async def _invites(self, url: URL) -> bool:
        calendar = url.parent / ""
        if calendar not in self._schedules:
            account = await self._dav.account()
            self._schedules[calendar] = bool(account.addresses) and await self._dav.schedules(calendar)
        return self._schedules[calendar]

    async def _as_organised(self, event: Event, url: URL) -> Event:
        """A server invites only for an organiser whose address it knows as this account's."""
        known = (await self._dav.account()).addresses
        if event.organiser.address in known or not await self._invites(url):
            return event
        return replace(event, organiser=replace(event.organiser, address=known[0]))

    async def _rewrite(self, event: Event, url: URL, data: bytes, version: str, expected: str | None = None) -> Copy:
        copy, stamp = await QUICK.run(objects.described, data, str(url), version)
        invites = await self._invites(url)
        if not copy and (expected is not None or stamp.sequence >= event.sequence):
            raise CalendarFailure("not_found", "The event was cancelled.")
        if copy and stamp.sequence >= event.sequence:
            return replace(copy, invites=invites)
        if expected not in (None, version):
            raise CalendarFailure("changed", "The event was changed since it was read.")
        data = await QUICK.run(objects.updated, data, await self._as_organised(event, url), time.time(), invites)
        if not await self._write(url, data, _unchanged(version)):
            raise Temporary("The event changed while it was being written.")
        return await self._written(url)

    async def _get(self, url: URL) -> tuple[bytes, str] | None:
        response = await self._dav.request("GET", url, headers={"Accept-Encoding": "identity"})  # gzip alters ETags
        if response.status in (404, 410):
            return None
        response.require_success()
        return response.body, response.headers.get("ETag", "")

    async def _write(self, url: URL, data: bytes, condition: dict[str, str]) -> bool:
        """With no data, it deletes. False if the condition failed: the next attempt finds out who wrote."""
        headers = condition | {"Content-Type": "text/calendar; charset=utf-8"}
        response = await self._dav.request("PUT" if data else "DELETE", url, data=data, headers=headers)
        if response.status == 403:
            raise CalendarFailure("read_only" if b"valid-" not in response.body else "refused", "HTTP 403")
        if response.status != 412 and (data or response.status != 404):
            response.require_success()
        return response.status != 412

    async def _written(self, url: URL) -> Copy:
        """Read back, because a server may alter what it stores."""
        if copy := await self.read("", str(url)):
            return copy
        raise Temporary("The server does not show the event yet.")


def _unchanged(version: str) -> dict[str, str]:
    if not version:
        raise CalendarFailure("refused", "The server gives no ETag, so a write could overwrite someone's change.")
    return {"If-Match": version}
