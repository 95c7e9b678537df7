"""Reads and rewrites the iCalendar objects that a CalDAV server stores. It runs in the parsing processes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfo

import icalendar
from yarl import URL

from agent.calendars import dav
from agent.calendars.ics import as_calendar
from agent.calendars.ics_entries import address_of, as_entry, guests_of, occurrences_in
from agent.calendars.ics_reading import Component, Occurrence, lines, text_of
from agent.calendars.protocol import CalendarFailure, Copy, Entry, Event, needs_revising
from agent.calendars.stamp import Stamp
from agent.chat.text import one_line
from agent.scheduling.intervals import Interval

_STAMP = "X-MOIM-STAMP"
_TIMES = ("DTSTART", "DTEND", "DURATION")
_YEAR = 366 * 86400


def entries(report: bytes, base: URL, span: Interval, zone: tzinfo, addresses: Collection[str]) -> list[Entry]:
    found = []
    for stored in dav.resources(report, base):
        if data := stored.text("c:calendar-data"):
            held = occurrences_in(data.encode(), span, zone, addresses)
            found += [_entry(one, str(stored.url), stored.text("d:getetag"), zone, addresses) for one in held]
        elif stored.url.path.rstrip("/") != base.path.rstrip("/"):
            raise CalendarFailure("unreadable", "The server listed an event without its data.")
    return found


def by_original(data: bytes, span: Interval) -> dict[float, Interval]:
    held = occurrences_in(data, span, UTC, ())
    return {one.original.timestamp() if one.original else one.start: (one.start, one.end) for one in held}


def new(event: Event, now: float, invites: bool) -> bytes:
    calendar = _wanted(event, now, invites)
    calendar.events[0][_STAMP] = icalendar.vText(str(Stamp().after(event)))
    return bytes(calendar.to_ical())


def described(data: bytes, url: str, version: str) -> tuple[Copy | None, Stamp]:
    with _opened(data) as calendar:
        first = _first(calendar)
        organisers = [address_of(line) for line in lines(first, "ORGANIZER")]
        times = _seconds(first.start), _seconds(first.end)
        copy = Copy(url, version, text_of(first, "SUMMARY"), *times, guests_of(first, organisers))
        return None if text_of(first, "STATUS") == "CANCELLED" else copy, Stamp.read(text_of(first, _STAMP))


def updated(data: bytes, event: Event, now: float, invites: bool) -> bytes:
    """Alarms, replies and whatever else a person or the server added stay."""
    with _opened(data) as calendar:
        wanted = _wanted(event, now, invites)
        first, model = _first(calendar), wanted.events[0]
        was = Stamp.read(text_of(first, _STAMP))
        stamp = was.after(event)
        texts = ["SUMMARY", "STATUS"]
        texts += ["DESCRIPTION"] * (was.agenda != stamp.agenda) + ["LOCATION"] * (was.location != stamp.location)
        before = {name: text_of(first, name) for name in texts}
        for part in calendar.events:
            _take(part, model, *(name for name in texts if text_of(part, name) == before[name]))
            _invite(part, model, was)
            _revised(part, now, event.sequence)
        managed = stamp.managed(event.meeting)
        has_moved = _seconds(first.start) != event.meeting.starts_at or "RRULE" not in model
        _drop_exceptions(calendar, None if has_moved else managed)
        _take(first, model, *_TIMES, "RRULE")
        for original in event.meeting.skipped:
            first.add("EXDATE", event.meeting.local(original))
        for moved in wanted.events[1:]:
            _take(_detached(calendar), moved, *_TIMES, "RECURRENCE-ID")
        first[_STAMP] = icalendar.vText(str(stamp))
        for zone in wanted.timezones:
            calendar.subcomponents[:] = [
                zone,
                *(one for one in calendar.subcomponents if one.get("TZID") != zone["TZID"]),
            ]
        return bytes(calendar.to_ical())


def revised(
    data: bytes, version: str, was: Entry, wanted: Entry | None, addresses: Collection[str], now: float
) -> bytes | None:
    """None if there is nothing to write, and empty if the whole object is to go."""
    zone, url = ZoneInfo(was.zone), was.id.rpartition("#")[0]
    starts = (was.start, (wanted or was).start)
    around = occurrences_in(data, (min(starts) - _YEAR, max(starts) + _YEAR), zone, addresses)
    held = next((one for one in around if as_entry(one, url, zone, ()).id == was.id), None)
    current = _entry(held, url, version, zone, addresses) if held else None
    if not needs_revising(current, was, wanted) or held is None:
        return None
    if wanted is None and held.original is None:
        return b""
    with _opened(data) as calendar:
        part = _part(calendar, held)
        if wanted is None:
            calendar.subcomponents[:] = [one for one in calendar.subcomponents if one is not part]
            if not calendar.events:
                return b""
            first, skipped = _first(calendar), part["RECURRENCE-ID"]
            first.add("EXDATE", [skipped.dt], dict(skipped.params))
            _revised(first, now)
        else:
            _reshape(part, was, wanted, zone)
            _revised(part, now)
        return bytes(calendar.to_ical())


def _entry(one: Occurrence, url: str, version: str, zone: tzinfo, addresses: Collection[str]) -> Entry:
    is_own = all(address_of(line) in addresses for line in lines(one.event, "ORGANIZER"))
    return replace(as_entry(one, url, zone, guests_of(one.event, addresses)), is_own=is_own, version=version)


@contextmanager
def _opened(data: bytes) -> Iterator[Component]:
    try:
        yield icalendar.Calendar.from_ical(data)
    except (ValueError, TypeError, LookupError, AttributeError):  # they may quote the event
        raise CalendarFailure("unreadable", "The stored event is damaged.") from None


def _wanted(event: Event, now: float, invites: bool) -> Component:
    calendar: Component = as_calendar(event, now)
    for part in () if invites else calendar.events:
        for line in lines(part, "ATTENDEE"):
            line.params["SCHEDULE-AGENT"] = "CLIENT"  # Moim mails them, so the server must not, now or later
    return calendar


def _first(calendar: Component) -> Component:
    return next((part for part in calendar.events if "RECURRENCE-ID" not in part), calendar.events[0])


def _take(part: Component, model: Component, *names: str) -> None:
    for name in names:
        part.pop(name, None)
        if name in model:
            part[name] = model[name]


def _invite(part: Component, model: Component, was: Stamp) -> None:
    wanted = {address_of(line): line for line in lines(model, "ATTENDEE")}
    held = {address_of(line): line for line in lines(part, "ATTENDEE")}
    kept = {address: line for address, line in held.items() if address in wanted or not was.invited(address)}
    for address in wanted.keys() & kept.keys():
        kept[address].params["ROLE"] = wanted[address].params["ROLE"]
    part.pop("ATTENDEE", None)
    for line in (wanted | kept).values():
        part.add("ATTENDEE", line)
    if "ORGANIZER" not in part:
        _take(part, model, "ORGANIZER")


def _revised(part: Component, now: float, at_least: int = 0) -> None:
    part["SEQUENCE"] = icalendar.vInt(max(int(part.get("SEQUENCE", 0)) + 1, at_least))
    part["DTSTAMP"] = icalendar.vDDDTypes(datetime.fromtimestamp(int(now), UTC))


def _drop_exceptions(calendar: Component, originals: Collection[float] | None) -> None:
    """Those of these occurrences, or with None all."""

    def stays(original: date) -> bool:
        return originals is not None and _seconds(original) not in originals

    calendar.subcomponents[:] = [
        one for one in calendar.subcomponents if "RECURRENCE-ID" not in one or stays(one["RECURRENCE-ID"].dt)
    ]
    first = _first(calendar)
    skipped = [one.dt for line in lines(first, "EXDATE") for one in line.dts]
    first.pop("EXDATE", None)
    for original in filter(stays, skipped):
        first.add("EXDATE", original)


def _detached(calendar: Component) -> Component:
    """A new exception, like its series but for the repeat."""
    part = deepcopy(_first(calendar))
    _take(part, {}, "RRULE", "RDATE", "EXRULE", "EXDATE", _STAMP)
    calendar.add_component(part)
    return part


def _part(calendar: Component, held: Occurrence) -> Component:
    """The VEVENT that describes this occurrence alone, made if there is none."""
    if held.original is None:
        return _first(calendar)
    if replaced := held.event.get("RECURRENCE-ID"):
        if replaced.params.get("RANGE"):
            raise CalendarFailure("refused", "The occurrence was changed together with all that follow it.")
        exceptions = (part for part in calendar.events if "RECURRENCE-ID" in part)
        return {part["RECURRENCE-ID"].to_ical(): part for part in exceptions}[replaced.to_ical()]
    part, clock = _detached(calendar), held.original.tzinfo
    form = part["DTSTART"]
    _take(part, {}, *_TIMES)
    for name, at in (("RECURRENCE-ID", held.original.timestamp()), ("DTSTART", held.start), ("DTEND", held.end)):
        local = datetime.fromtimestamp(at, clock)  # each is written in the same form as the start of its series
        if not isinstance(form.dt, datetime):
            part.add(name, local.date())
        elif form.dt.tzinfo and "TZID" not in form.params:
            part.add(name, local.astimezone(UTC))
        else:
            part.add(name, local.replace(tzinfo=None), dict(form.params))
    return part


def _reshape(part: Component, was: Entry, wanted: Entry, zone: tzinfo) -> None:
    for name, old, text in (("SUMMARY", was.title, wanted.title), ("LOCATION", was.location, wanted.location)):
        if text != old:
            part[name] = icalendar.vText(one_line(text))
    if (was.start, was.end) != (wanted.start, wanted.end):
        _take(part, {}, *_TIMES)
        for name, at in (("DTSTART", wanted.start), ("DTEND", wanted.end)):
            part.add(
                name, datetime.fromtimestamp(at, zone).date() if wanted.all_day else datetime.fromtimestamp(at, UTC)
            )


def _seconds(value: date) -> float:
    moment = value if isinstance(value, datetime) else datetime.combine(value, datetime.min.time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
