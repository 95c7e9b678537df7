"""Microsoft 365, through Graph, as an application that acts in each person's mailbox."""

import asyncio
import html
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from yarl import URL

from agent.calendars.hosted import BLANK, Busy, Held, Hosted, Instance, attendees, pieces, same_guests
from agent.calendars.ics import location_of
from agent.calendars.json_api import Json, JsonApi, in_utc
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.microsoft_access import Access
from agent.calendars.microsoft_rules import is_same, recurrence, windows_zone
from agent.calendars.protocol import CalendarFailure, Copy, Entry, Event, Guest, Reply
from agent.calendars.stamp import Stamp
from agent.chat.text import one_line
from agent.clock import DAY
from agent.errors import StartupError
from agent.scheduling.intervals import Interval

API_URL = "https://graph.microsoft.com/v1.0"
LOGIN_URL = "https://login.microsoftonline.com"

_STAMP = "String {6d0a1f52-3c7e-4b8a-9f14-5e2b7c90d3a6} Name MoimStamp"
_EXPAND = {"$expand": f"singleValueExtendedProperties($filter=id eq '{_STAMP}')"}
_SHOWN = "subject,start,end,isAllDay,isCancelled,isOrganizer,showAs,responseStatus,location,attendees,organizer,type"
_AGENDA = re.compile(r'<div id="(?:x_)?moim-agenda".*?</div>', re.DOTALL)
_REPLIES: dict[str, Reply] = {"accepted": "yes", "tentativelyAccepted": "maybe", "declined": "no"}
_FREE = ("free", "workingElsewhere")
_NO_MAILBOX = (
    "ErrorInvalidUser ErrorNonExistentMailbox MailboxNotEnabledForRESTAPI ResourceNotFound Request_ResourceNotFound"
).split()
_AT_ONCE = 4  # requests to one mailbox, beyond which Graph throttles
_LONGEST_VIEW = 1800  # days


class Microsoft(Hosted):
    name = "Microsoft 365"
    needs = "The app registration needs a valid secret, and admin consent to the permission Calendars.ReadWrite."
    _most_owners, _most_days = 20, 60

    def __init__(self, tenant: str, client_id: str, secret: str, api_url: str = "", login_url: str = "") -> None:
        api_url, login_url = api_url or API_URL, (login_url or LOGIN_URL).rstrip("/")
        if not login_url.startswith("https://"):
            raise StartupError("MICROSOFT_LOGIN_URL: must begin with https://.")
        if not re.fullmatch(r"[\w.-]+", tenant):
            raise StartupError("MICROSOFT_TENANT_ID: give the Directory (tenant) ID of the app registration.")
        access = Access(f"{login_url}/{tenant}", client_id, secret, f"{URL(api_url).origin()}/.default")
        self._api = JsonApi(api_url, access.token, _judge)
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))

    async def _call(
        self,
        owner: str,
        method: str,
        *path: str,
        body: Json | None = None,
        query: Json | None = None,
        version: str = "",
    ) -> Json:
        """A listing comes with the values of all its pages."""
        if not owner:
            raise CalendarFailure("address", "There is no mailbox to act in.")
        url, headers = self._api.at("users", owner, *path, query=query), {"If-Match": version} if version else {}
        async with self._turns[owner.lower()]:
            page = whole = await self._api.call("", method, url, body, headers)
            while link := page.get("@odata.nextLink"):
                if not link.startswith(f"{self._api.url}/"):
                    raise CalendarFailure("unreadable", "The next page is not at Graph, and must not get the token.")
                page = await self._api.call("", "GET", URL(link, encoded=True))
                whole["value"] += page["value"]
        return whole

    async def _view(self, owner: str, *path: str, span: Interval, query: Json) -> list[Json]:
        found: dict[str, Json] = {}
        for start, end in pieces(span, _LONGEST_VIEW):
            edges = {"startDateTime": in_utc(start), "endDateTime": in_utc(end), "$top": "250"}
            listing = await self._call(owner, "GET", *path, query=query | edges)
            found |= {one["id"]: one for one in listing["value"]}
        return list(found.values())

    async def _free_busy(self, asker: str, owners: Sequence[str], span: Interval) -> Busy:
        """The answer may hold subjects and places. Only its times are taken."""
        end = max(span[1], span[0] + 3600)  # the range must hold a slot of the summary that comes with it
        edges = {"startTime": _written(span[0], "UTC"), "endTime": _written(end, "UTC")}
        answer = await self._call(asker, "POST", "calendar", "getSchedule", body={"schedules": list(owners), **edges})
        return {
            one["scheduleId"].lower(): None
            if one.get("error") or one.get("scheduleItems") is None
            else [_edges(item) for item in one["scheduleItems"] if item["status"] not in _FREE]
            for one in answer["value"]
            if (one.get("error") or {}).get("responseCode") not in ("ErrorMailRecipientNotFound", *_NO_MAILBOX)
        }

    async def _entries(self, owner: str, span: Interval, zone: tzinfo) -> list[Entry]:
        found = await self._view(owner, "calendarView", span=span, query={"$select": _SHOWN, **_EXPAND})
        return [_entry(one, owner, zone) for one in found if not one["isCancelled"]]

    async def _entry(self, owner: str, was: Entry) -> Entry | None:
        body = await self._call(owner, "GET", "events", was.id, query={"$select": _SHOWN})
        return None if body["isCancelled"] else _entry(body, owner, ZoneInfo(was.zone))

    async def _revise(self, owner: str, was: Entry, wanted: Entry | None) -> None:
        body: Json = {}
        if wanted and (was.start, was.end) != (wanted.start, wanted.end):
            body = _times(wanted.start, wanted.end, was.zone if wanted.all_day else "UTC")
            body["isAllDay"] = wanted.all_day
        if wanted and wanted.title != was.title:
            body["subject"] = one_line(wanted.title)
        if wanted and wanted.location != was.location:
            body["location"] = {"displayName": one_line(wanted.location)}
        await self._call(
            owner, "PATCH" if wanted else "DELETE", "events", was.id, body=body or None, version=was.version
        )

    async def _find(self, event: Event) -> Held | None:
        """Graph does not say for how long it remembers a transactionId, so the stamp is looked for first."""
        stamped = f"singleValueExtendedProperties/Any(ep: ep/id eq '{_STAMP}' and startswith(ep/value, '{event.id} '))"
        listing = await self._call(event.organiser.address, "GET", "events", query={"$filter": stamped, **_EXPAND})
        found = (_as_held(one) for one in listing["value"] if one["isOrganizer"] and not one["isCancelled"])
        return next((one for one in found if one.stamp.booking == event.id), None)  # the filter ignores case

    async def _held(self, owner: str, copy_id: str) -> Held:
        return _as_held(await self._call(owner, "GET", "events", copy_id, query=_EXPAND))

    async def _insert(self, event: Event, stamp: Stamp) -> Held:
        body = _changes(event, BLANK, stamp) | {"transactionId": f"moim-{event.id}-{event.sequence}"}
        if event.wants_video:
            body |= {"isOnlineMeeting": True, "onlineMeetingProvider": "teamsForBusiness"}
        made = await self._call(event.organiser.address, "POST", "events", body=body)
        return await self._held(event.organiser.address, made["id"])

    async def _patch(self, event: Event, held: Held, stamp: Stamp) -> Held:
        owner, copy = event.organiser.address, held.copy
        await self._call(owner, "PATCH", "events", copy.id, body=_changes(event, held, stamp), version=copy.version)
        return await self._held(owner, copy.id)

    async def _delete(self, owner: str, copy_id: str) -> None:
        await self._call(owner, "DELETE", "events", copy_id)  # from the organiser's calendar, this tells the guests

    async def _instances(self, owner: str, series: str, originals: Interval) -> dict[float, Instance]:
        span = originals[0] - 366 * DAY, originals[1] + 366 * DAY  # they are listed by where they are now
        query = {"$select": "start,end,originalStart"}
        found = await self._view(owner, "events", series, "instances", span=span, query=query)
        return {
            datetime.fromisoformat(one["originalStart"]).timestamp(): Instance(one["id"], _edges(one)) for one in found
        }

    async def _move(self, owner: str, instance: str, meeting: Meeting, to: Occurrence) -> None:
        await self._call(owner, "PATCH", "events", instance, body=_times(to.start, to.end, "UTC"))


def _judge(error: Json) -> str:
    if (code := str(error.get("code"))) in _NO_MAILBOX:
        raise CalendarFailure("address", f"The address has no mailbox in this organisation ({code}).")
    return code


def _changes(event: Event, held: Held, stamp: Stamp) -> Json:
    meeting, was, copy, rule = event.meeting, held.stamp, held.copy, recurrence(event.meeting)
    changes: Json = {"singleValueExtendedProperties": [{"id": _STAMP, "value": str(stamp)}]}
    if copy.title != one_line(meeting.title):
        changes["subject"] = one_line(meeting.title)
    if not is_same(held.body.get("recurrence"), rule):
        changes["recurrence"] = rule
    if "recurrence" in changes or (copy.starts_at, copy.ends_at) != (meeting.starts_at, meeting.ends_at):
        changes |= _times(meeting.starts_at, meeting.ends_at, meeting.zone if rule else "UTC")
    if was.agenda != stamp.agenda:
        changes["body"] = {"contentType": "html", "content": _with_agenda(held.body, meeting.agenda)}
    if was.location != stamp.location:
        changes["location"] = {"displayName": location_of(meeting)}
    guests = [one for one in event.guests if one.address != event.organiser.address]
    if not same_guests(copy.guests, guests, was):
        listed = {_guest(one).address: one for one in held.body.get("attendees", ())}
        changes["attendees"] = attendees(listed, guests, was, _attendee)
    return changes


def _with_agenda(body: Json, agenda: str) -> str:
    """The rest of the text stays, because an event loses its Teams meeting with the part that Teams wrote."""
    content = (body.get("body") or {}).get("content", "")
    ours = '<div id="moim-agenda">{}</div>'.format(html.escape(agenda).replace("\n", "<br>"))
    if found := _AGENDA.search(content):
        return f"{content[: found.start()]}{ours}{content[found.end() :]}"
    at = opening.end() if (opening := re.search(r"<body[^>]*>", content)) else 0
    return f"{content[:at]}{ours}{content[at:]}"


def _entry(body: Json, owner: str, zone: tzinfo) -> Entry:
    people = [*([] if body["isOrganizer"] else filter(None, [body.get("organizer")])), *body["attendees"]]
    guests = {guest.address: guest for guest in map(_guest, people) if guest.address not in ("", owner)}
    return Entry(
        body["id"],
        body["subject"] or "",
        *_edges(body, zone if body["isAllDay"] else UTC),  # whole days come as midnights, whatever the zone
        all_day=body["isAllDay"],
        blocks=body["showAs"] not in _FREE and body["responseStatus"]["response"] != "declined",
        location=(body.get("location") or {}).get("displayName") or "",
        guests=tuple(guests.values()),
        is_own=body["isOrganizer"],
        repeats=body["type"] != "singleInstance",
        version=body["@odata.etag"],
        booking=_stamp(body).booking,
        zone=getattr(zone, "key", "UTC"),
    )


def _as_held(body: Json) -> Held:
    video = (body.get("onlineMeeting") or {}).get("joinUrl") or ""
    guests = tuple(map(_guest, body["attendees"]))
    copy = Copy(body["id"], body["@odata.etag"], body["subject"] or "", *_edges(body), guests, video, invites=True)
    return Held(copy, _stamp(body), body, body["isCancelled"], bool(body.get("isOnlineMeeting")) and not video)


def _stamp(body: Json) -> Stamp:
    return Stamp.read(next((one["value"] for one in body.get("singleValueExtendedProperties", ())), ""))


def _guest(one: Json) -> Guest:
    who, kind = one.get("emailAddress") or {}, one.get("type")
    reply = _REPLIES.get((one.get("status") or {}).get("response", ""), "")
    return Guest(
        (who.get("address") or "").lower(), who.get("name") or "", kind == "optional", kind == "resource", reply
    )


def _attendee(guest: Guest) -> Json:
    kind = "resource" if guest.is_room else "optional" if guest.optional else "required"
    return {"emailAddress": {"address": guest.address, "name": one_line(guest.name)}, "type": kind}


def _times(start: float, end: float, zone: str) -> Json:
    return {"start": _written(start, zone), "end": _written(end, zone)}


def _written(at: float, zone: str) -> Json:
    local = datetime.fromtimestamp(at, ZoneInfo(zone))
    return {"dateTime": f"{local:%Y-%m-%dT%H:%M:%S}", "timeZone": windows_zone(zone)}


def _edges(body: Json, zone: tzinfo = UTC) -> Interval:
    """Graph answers in UTC unless it is asked for another zone."""
    start, end = (datetime.fromisoformat(body[edge]["dateTime"]).replace(tzinfo=zone) for edge in ("start", "end"))
    return start.timestamp(), end.timestamp()
