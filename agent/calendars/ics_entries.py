"""What an iCalendar file holds, in the protocol's words."""

from collections.abc import Collection
from datetime import tzinfo

from agent.calendars.booking_ids import booking_of
from agent.calendars.ics_limits import Reason, UnreadableCalendar
from agent.calendars.ics_reading import Component, Occurrence, lines, read_calendar, text_of
from agent.calendars.protocol import CalendarFailure, Entry, Guest, Problem, Reply
from agent.scheduling.intervals import Interval

_REPLIES: dict[str, Reply] = {"ACCEPTED": "yes", "TENTATIVE": "maybe", "DECLINED": "no"}

_PROBLEMS: dict[Reason, Problem] = {"web_page": "web_page", "too_large": "too_big", "too_many": "too_big"}


def read_entries(data: bytes, span: Interval, zone: tzinfo, addresses: Collection[str]) -> list[Entry]:
    """None is its owner's to change, since a file cannot be written to."""
    guests: dict[int, tuple[Guest, ...]] = {}  # the occurrences of a series share theirs
    found = occurrences_in(data, span, zone, addresses)
    for one in found:
        if id(one.event) not in guests:
            guests[id(one.event)] = guests_of(one.event, addresses)
    return [as_entry(one, one.uid, zone, guests[id(one.event)]) for one in found]


def occurrences_in(data: bytes, span: Interval, zone: tzinfo, addresses: Collection[str]) -> list[Occurrence]:
    try:
        return read_calendar(data, *span, zone, addresses)
    except UnreadableCalendar as error:
        raise CalendarFailure(_PROBLEMS.get(error.reason, "unreadable"), str(error)) from None


def as_entry(one: Occurrence, name: str, zone: tzinfo, guests: tuple[Guest, ...]) -> Entry:
    return Entry(
        f"{name}#{one.original.isoformat() if one.original else ''}",
        one.title,
        one.start,
        one.end,
        all_day=one.all_day,
        blocks=one.blocks,
        location=text_of(one.event, "LOCATION"),
        guests=guests,
        repeats=one.original is not None,
        booking=booking_of(one.uid),
        zone=getattr(zone, "key", "UTC"),
    )


def guests_of(event: Component, without: Collection[str]) -> tuple[Guest, ...]:
    """With its organiser, whom some writers do not list again as an attendee."""
    people = {address_of(line): line for name in ("ORGANIZER", "ATTENDEE") for line in lines(event, name)}
    left_out = {address.lower() for address in without}
    return tuple(
        Guest(
            address,
            str(line.params.get("CN", "")),
            optional=str(line.params.get("ROLE")).upper() == "OPT-PARTICIPANT",
            is_room=str(line.params.get("CUTYPE")).upper() in ("ROOM", "RESOURCE"),
            reply=_REPLIES.get(str(line.params.get("PARTSTAT")).upper(), ""),
        )
        for address, line in people.items()
        if "@" in address and address not in left_out
    )


def address_of(line: Component) -> str:
    """iCloud puts an id in the value, and the address beside it."""
    value = str(line).strip().lower()
    return value.removeprefix("mailto:") if "@" in value else str(line.params.get("EMAIL", value)).lower()
