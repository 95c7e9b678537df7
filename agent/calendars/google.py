"""Google Calendar, through one ordinary account or through a service account that acts as each person."""

import html
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.calendars.booking_ids import booking_of, google_id
from agent.calendars.google_access import Access
from agent.calendars.hosted import BLANK, Busy, Held, Hosted, Instance, attendees, same_guests, unless_gone
from agent.calendars.ics import location_of
from agent.calendars.json_api import Json, JsonApi, in_utc
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.protocol import CalendarFailure, Copy, Entry, Event, Guest, Reply
from agent.calendars.stamp import Stamp
from agent.chat.text import one_line
from agent.errors import Temporary
from agent.scheduling.intervals import Interval

API_URL = "https://www.googleapis.com/calendar/v3"

_REPLIES: dict[str, Reply] = {"accepted": "yes", "tentative": "maybe", "declined": "no"}
_WRITERS = ("owner", "writer", "writerWithoutPrivateAccess")
_TELL = {"sendUpdates": "all"}  # by default Google tells nobody
_LONGEST_VALUE = 1000  # of an extended property; Google cuts a longer one silently


class Google(Hosted):
    """Moim's meetings are kept in "primary": the organiser's calendar, or the one account's own."""

    name = "Google Calendar"
    needs = "Enable the Google Calendar API, and grant the scopes calendar.events and calendar.freebusy."
    _most_owners, _most_days = 50, 60

    def __init__(self, credentials: Path, api_url: str = "") -> None:
        access = Access(credentials)
        self.is_delegated = self._asks_as_someone = access.is_delegated
        self._api = JsonApi(api_url or API_URL, access.token, _judge)

    async def check(self, owner: str) -> bool | None:
        """A service account has no calendar of its own, and signs in only as someone."""
        if self.is_delegated and not owner:
            return None
        return await super().check(owner or "primary")

    async def read(self, owner: str, copy_id: str) -> Copy | None:
        """Google still shows a deleted event, as cancelled. One that it cannot find is in another account."""
        held = await self._held(owner, copy_id)
        return None if held.is_cancelled else held.copy

    async def _call(
        self, owner: str, method: str, *path: str, body: Json | None = None, version: str = "", **query: str
    ) -> Json:
        if self.is_delegated and not owner:
            raise CalendarFailure("address", "There is no address to act as.")
        subject, condition = owner.lower() if self.is_delegated else "", {"If-Match": version} if version else {}
        return await self._api.call(subject, method, self._api.at(*path, query=query), body, condition)

    async def _pages(self, owner: str, *path: str, **query: str) -> Json:
        """The first page, with the items of all."""
        page = whole = await self._call(owner, "GET", *path, body=None, maxResults="250", **query)
        while token := page.get("nextPageToken"):
            page = await self._call(owner, "GET", *path, body=None, maxResults="250", pageToken=token, **query)
            whole["items"] = whole.get("items", []) + page.get("items", [])
        return whole

    async def _free_busy(self, asker: str, owners: Sequence[str], span: Interval) -> Busy:
        asked = {"timeMin": in_utc(span[0]), "timeMax": in_utc(span[1]), "items": [{"id": one} for one in owners]}
        answer = await self._call(asker, "POST", "freeBusy", body=asked)
        return {
            owner.lower(): None
            if calendar.get("errors")
            else [(_instant(one["start"]), _instant(one["end"])) for one in calendar.get("busy", ())]
            for owner, calendar in answer.get("calendars", {}).items()
            if all(error.get("reason") != "notFound" for error in calendar.get("errors", ()))
        }

    async def _entries(self, owner: str, span: Interval, zone: tzinfo) -> list[Entry]:
        edges = {"timeMin": in_utc(span[0]), "timeMax": in_utc(span[1])}
        listing = await unless_gone(self._pages(owner, *_events(owner), singleEvents="true", **edges))
        if not listing or listing.get("accessRole") not in ("reader", *_WRITERS):  # the others list times, untitled
            raise CalendarFailure("forbidden", "The calendar's events are not shared with Moim's account.")
        shown = (one for one in listing.get("items", ()) if one.get("eventType") != "workingLocation")
        found = (_entry(one, owner, zone, listing["accessRole"] in _WRITERS) for one in shown)
        return list(filter(None, found))

    async def _entry(self, owner: str, was: Entry) -> Entry | None:
        body = await unless_gone(self._call(owner, "GET", *_events(owner), was.id))
        if body is None and not self.is_delegated:
            await self._entries(owner, (was.start, was.end), UTC)  # "not found" may mean "no longer shared"
        return _entry(body, owner, ZoneInfo(was.zone), may_write=True) if body else None

    async def _revise(self, owner: str, was: Entry, wanted: Entry | None) -> None:
        body: Json = {}
        if wanted and (was.start, was.end) != (wanted.start, wanted.end):
            body = _times(wanted.start, wanted.end, was.zone, wanted.all_day)
        if wanted and wanted.title != was.title:
            body["summary"] = one_line(wanted.title)
        if wanted and wanted.location != was.location:
            body["location"] = one_line(wanted.location)
        method = "PATCH" if wanted else "DELETE"
        await self._call(owner, method, *_events(owner), was.id, body=body or None, version=was.version, **_TELL)

    async def _find(self, event: Event) -> Held | None:
        return await unless_gone(self._held(event.organiser.address, google_id(event.id)))

    async def _held(self, owner: str, copy_id: str) -> Held:
        return _as_held(await self._call(owner, "GET", *_events(), copy_id))

    async def _insert(self, event: Event, stamp: Stamp) -> Held:
        body = self._changes(event, BLANK, stamp) | _stamped(stamp, {}) | {"id": google_id(event.id)}
        return await self._write(event, "POST", body, "", "all")

    async def _patch(self, event: Event, held: Held, stamp: Stamp) -> Held:
        changes = self._changes(event, held, stamp)
        body = changes | _stamped(stamp, _private(held.body))
        return await self._write(event, "PATCH", body, held.copy.version, "all" if changes else "none", held.copy.id)

    async def _write(self, event: Event, method: str, body: Json, version: str, told: str, *copy_id: str) -> Held:
        query = {"sendUpdates": told, "conferenceDataVersion": "1"}
        owner, path = event.organiser.address, (*_events(), *copy_id)
        try:
            return _as_held(await self._call(owner, method, *path, body=body, version=version, **query))
        except CalendarFailure as failure:
            if failure.problem != "refused" or not body.pop("conferenceData", None):
                raise
        return await self._write(event, method, body, version, told, *copy_id)  # Meet is off for this account

    async def _delete(self, owner: str, copy_id: str) -> None:
        await self._call(owner, "DELETE", *_events(), copy_id, sendUpdates="all")

    async def _instances(self, owner: str, series: str, originals: Interval) -> dict[float, Instance]:
        listing = await self._pages(owner, *_events(), series, "instances", showDeleted="true")
        return {
            _moment(one["originalStartTime"]): Instance(one["id"], None if _is_cancelled(one) else _edges(one))
            for one in listing.get("items", ())
        }

    async def _move(self, owner: str, instance: str, meeting: Meeting, to: Occurrence) -> None:
        body = _times(to.start, to.end, meeting.zone) | {"status": "confirmed"}
        await self._call(owner, "PATCH", *_events(), instance, body=body, sendUpdates="all")

    def _changes(self, event: Event, held: Held, stamp: Stamp) -> Json:
        meeting, was, copy = event.meeting, held.stamp, held.copy
        changes: Json = {"status": "confirmed"} if held.is_cancelled else {}
        if copy.title != one_line(meeting.title):
            changes["summary"] = one_line(meeting.title)
        if _parts(held.body) != set(filter(None, meeting.rule.split(";"))):
            others = [line for line in held.body.get("recurrence", ()) if not line.startswith("RRULE:")]
            changes["recurrence"] = [f"RRULE:{meeting.rule}", *others] if meeting.rule else []
        if "recurrence" in changes or (copy.starts_at, copy.ends_at) != (meeting.starts_at, meeting.ends_at):
            changes |= _times(meeting.starts_at, meeting.ends_at, meeting.zone)
        if was.agenda != stamp.agenda:
            changes["description"] = html.escape(meeting.agenda, quote=False)  # Google reads it as HTML
        if was.location != stamp.location:
            changes["location"] = location_of(meeting)
        if event.wants_video and not (copy.video or held.awaits_video or was.booking):
            asked = {"requestId": google_id(event.id), "conferenceSolutionKey": {"type": "hangoutsMeet"}}
            changes["conferenceData"] = {"createRequest": asked}
        return changes | self._invited(event, held)

    def _invited(self, event: Event, held: Held) -> Json:
        """The organiser is listed too: as the host where Moim acts as them, and otherwise to be invited."""
        listed = {one.get("email", "").lower(): one for one in held.body.get("attendees", ())}
        host = event.organiser
        guests = [host] * bool(host.address and (event.guests or not self.is_delegated)) + list(event.guests)
        if same_guests(map(_guest, listed.values()), guests, held.stamp):
            return {}

        def written(guest: Guest) -> Json:
            hosts = self.is_delegated and guest.address == host.address and guest.address not in listed
            entry = {"email": guest.address, "optional": guest.optional, "resource": guest.is_room}
            named = {"displayName": one_line(guest.name)} if guest.name else {}
            return entry | named | ({"responseStatus": "accepted"} if hosts else {})

        return {"attendees": attendees(listed, guests, held.stamp, written)}


def _judge(error: Json) -> str:
    reason = str(next(iter(error.get("errors") or [{}])).get("reason", ""))
    if reason in ("rateLimitExceeded", "userRateLimitExceeded", "duplicate"):  # a duplicate is found next time
        raise Temporary(f"Google answered {reason}.")
    if reason in ("accessNotConfigured", "insufficientPermissions"):
        raise CalendarFailure("grant", f"Google answered {reason}. Enable the Calendar API and grant both scopes.")
    if reason == "quotaExceeded":
        raise CalendarFailure("refused", "The account has reached Google's limits on use.")
    return reason


def _events(calendar: str = "primary") -> tuple[str, ...]:
    return "calendars", calendar, "events"


def _entry(body: Json, owner: str, zone: tzinfo, may_write: bool) -> Entry | None:
    if _is_cancelled(body):
        return None
    people = body.get("attendees", ())
    own = [_guest(one) for one in people if one.get("self") or one.get("email", "").lower() == owner]
    return Entry(
        body["id"],
        body.get("summary", ""),
        *_edges(body, zone),
        all_day="date" in body["start"],
        blocks=body.get("transparency") != "transparent" and not any(one.reply == "no" for one in own),
        location=body.get("location", ""),
        guests=tuple(guest for guest in map(_guest, people) if guest.address and guest not in own),
        is_own=may_write and bool(body.get("organizer", {}).get("self")) and not body.get("locked"),
        repeats="recurringEventId" in body,
        version=body["etag"],
        booking=booking_of(body["id"]),
        zone=getattr(zone, "key", "UTC"),
    )


def _as_held(body: Json) -> Held:
    parts = _private(body)
    stamp = Stamp.read("".join(parts.get(f"moim{number}", "") for number in range(len(parts))).replace("+", " "))
    conference = body.get("conferenceData", {})
    links = (one["uri"] for one in conference.get("entryPoints", ()) if one.get("entryPointType") == "video")
    guests = tuple(_guest(one) for one in body.get("attendees", ()) if not one.get("organizer"))
    start, end = _edges(body) if "start" in body else (0.0, 0.0)  # a deleted event may have nothing but its id
    video = next(links, body.get("hangoutLink", ""))
    copy = Copy(body["id"], body.get("etag", ""), body.get("summary", ""), start, end, guests, video, invites=True)
    is_pending = conference.get("createRequest", {}).get("status", {}).get("statusCode") == "pending"
    return Held(copy, stamp, body, _is_cancelled(body), is_pending)


def _private(body: Json) -> dict[str, str]:
    properties = body.get("extendedProperties", {}).get("private", {})
    return {name: value for name, value in properties.items() if name.startswith("moim")}


def _stamped(stamp: Stamp, before: dict[str, str]) -> Json:
    text = str(stamp).replace(" ", "+")  # so that no part ends in a space, which might be trimmed
    starts = enumerate(range(0, len(text), _LONGEST_VALUE))
    parts = {f"moim{number}": text[start : start + _LONGEST_VALUE] for number, start in starts}
    return {"extendedProperties": {"private": dict.fromkeys(before) | parts}}


def _guest(one: Json) -> Guest:
    reply = _REPLIES.get(one.get("responseStatus", ""), "")
    flags = bool(one.get("optional")), bool(one.get("resource"))
    return Guest(one.get("email", "").lower(), one.get("displayName", ""), *flags, reply)


def _parts(body: Json) -> set[str]:
    """Of the rule, which Google writes back in an order of its own."""
    rules = (line.removeprefix("RRULE:") for line in body.get("recurrence", ()) if line.startswith("RRULE:"))
    return {part for rule in rules for part in rule.split(";")}


def _times(start: float, end: float, zone: str, all_day: bool = False) -> Json:
    def written(at: float) -> Json:
        local = datetime.fromtimestamp(at, ZoneInfo(zone))
        if all_day:
            return {"date": local.date().isoformat(), "dateTime": None}
        return {"dateTime": local.isoformat(timespec="seconds"), "timeZone": zone, "date": None}

    return {"start": written(start), "end": written(end)}


def _edges(body: Json, zone: tzinfo = UTC) -> Interval:
    return _moment(body["start"], zone), _moment(body["end"], zone)


def _moment(when: Json, zone: tzinfo = UTC) -> float:
    if "date" in when:
        return datetime.fromisoformat(when["date"]).replace(tzinfo=zone).timestamp()
    return _instant(when["dateTime"])


def _instant(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _is_cancelled(body: Json) -> bool:
    return body.get("status") == "cancelled"
