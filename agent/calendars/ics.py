"""A meeting in iCalendar: as a file that any calendar can import, and as an invitation."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from agent.calendars.booking_ids import uid
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.protocol import Event, Guest
from agent.chat.cards import File
from agent.chat.events import CHANNEL_MENTION
from agent.chat.text import one_line

if TYPE_CHECKING:
    import icalendar

    from agent.calendars.builtin import Booked

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_STATES = {"": "NEEDS-ACTION", "yes": "ACCEPTED", "maybe": "TENTATIVE", "no": "DECLINED"}


def calendar_file(booked: "Booked", now: float) -> File:
    """It names people without their addresses, because the whole channel can open it."""
    meeting = booked.meeting
    names = ", ".join(one.name for one in meeting.people if not one.is_outside)
    described = replace(meeting, agenda=f"{meeting.agenda}\n\n{names}")
    calendar = as_calendar(Event(booked.id, booked.sequence, described, Guest("")), now, booked.cancelled)
    calendar.add("method", "PUBLISH")
    name = "-".join(re.findall(r"\w+", meeting.title))[:50] or "meeting"
    return File(f"{name}{'-cancelled' if booked.cancelled else ''}.ics", "text/calendar", calendar.to_ical().decode())


def as_calendar(event: Event, now: float, cancelled: bool = False) -> "icalendar.Calendar":
    """The series comes first, then each occurrence that was moved. Guests are listed only under an organiser."""
    import icalendar  # slow to load, and needed only once something is booked

    meeting, calendar = event.meeting, icalendar.Calendar()
    zone = meeting.zone if meeting.rule else "UTC"  # only a series needs its zone, to keep its time on the wall
    calendar.add("prodid", "-//Moim//Moim//EN")
    calendar.add("version", "2.0")

    def add_event(times: Occurrence) -> icalendar.Event:
        part = icalendar.Event()
        part.add("uid", uid(event.id))
        part.add("dtstamp", datetime.fromtimestamp(int(now), UTC))
        part.add("dtstart", meeting.local(times.start, zone))
        part.add("dtend", meeting.local(times.end, zone))
        part.add("sequence", event.sequence)
        part.add("status", "CANCELLED" if cancelled else "CONFIRMED")
        part.add("summary", one_line(meeting.title))
        if agenda := _CONTROLS.sub("", meeting.agenda).strip():
            part.add("description", agenda)
        if location := location_of(meeting):
            part.add("location", location)
        if event.organiser.address:
            part.add("organizer", *_person(event.organiser))
            for guest in event.guests:
                part.add("attendee", *_attendee(guest))
        calendar.add_component(part)
        return part

    first = add_event(Occurrence(meeting.starts_at, meeting.starts_at, meeting.ends_at))
    if meeting.rule:
        first.add("rrule", icalendar.vRecur.from_ical(meeting.rule))
        for original in meeting.skipped:
            first.add("exdate", meeting.local(original))
        for moved in meeting.moved:
            add_event(moved).add("recurrence-id", meeting.local(moved.original))
        last = max((one.end for one in meeting.occurrences()), default=meeting.ends_at)
        begins, ends = meeting.local(meeting.starts_at), meeting.local(last)
        calendar.add_missing_timezones(begins.date() - timedelta(366), ends.date() + timedelta(366))
    return calendar


def location_of(meeting: Meeting) -> str:
    """The mention of a voice channel means nothing outside the chat."""
    return one_line(", ".join(filter(None, (meeting.room, CHANNEL_MENTION.sub("", meeting.location).strip()))))


def _person(guest: Guest) -> tuple[str, dict[str, str]]:
    name = one_line(guest.name).replace("\\", "")  # some readers take a backslash to escape the closing quote
    return f"mailto:{one_line(guest.address)}", {"CN": name} if name else {}


def _attendee(guest: Guest) -> tuple[str, dict[str, str]]:
    address, named = _person(guest)
    return address, named | {
        "CUTYPE": "ROOM" if guest.is_room else "INDIVIDUAL",
        "ROLE": "OPT-PARTICIPANT" if guest.optional else "REQ-PARTICIPANT",
        "PARTSTAT": _STATES[guest.reply],
        "RSVP": "FALSE" if guest.reply else "TRUE",
    }
