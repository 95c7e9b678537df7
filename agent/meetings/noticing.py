"""Takes over what people did to a meeting in the calendar itself: their replies, a move, or its deletion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent.calendars import builtin
from agent.calendars.builtin import Booked
from agent.calendars.connected import deliveries
from agent.calendars.connected.deliveries import CALENDAR, Delivery
from agent.calendars.connected.office import Office
from agent.calendars.connected.reading import calendar_named, patiently
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.protocol import CalendarFailure, Copy, Event, Guest
from agent.chat.cards import Mention, Notice
from agent.chat.outbox import Post, send
from agent.chat.queues import Claim
from agent.chat.text import one_line, shortened
from agent.chat.words import Words
from agent.errors import ToolError
from agent.meetings import invitations, publishing, reminders, repeats
from agent.meetings.details import TITLE_LIMIT
from agent.scheduling.intervals import Interval
from storage import meetings, work
from storage.database import Tx


@dataclass(frozen=True, slots=True)
class _Seen:
    home: Delivery
    copy: Copy | None
    occurrences: Mapping[float, Interval]  # of a series, by original start
    people: Mapping[str, Mention]  # by address


async def watch(office: Office, claim: Claim[reminders.Watch]) -> None:
    """Sends the reminders that are due, of the meeting as it stands."""
    stored, by_calendar = await office.db.run(builtin.load, claim.item.meeting_id), []
    booked = await catch_up(office, stored, claim.item.since) if stored else None
    if booked and stored and booked.sequence > stored.sequence:
        return  # with the change came a new watch, in place of this one
    copy = await office.db.run(deliveries.copy_of, claim.item.meeting_id)
    if booked and copy and copy.invites:
        reached, addresses = {one.address for one in copy.guests}, await publishing.addresses_in(office, booked)
        organiser = booked.meeting.organiser.person
        by_calendar = [one for one, address in addresses.items() if address.text in reached or one == organiser]

    def remind(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        if booked:
            reminders.send_due(tx, booked, claim.item.since, by_calendar)

    await office.db.run(remind)


async def catch_up(office: Office, booked: Booked, reminded_until: float | None = None) -> Booked:
    """The meeting as it stands. A calendar that cannot be read changes nothing."""
    home, meeting = (await office.db.run(deliveries.of_meeting, booked.id)).get(CALENDAR), booked.meeting
    if booked.cancelled or not (home and home.copy and home.sequence == booked.sequence):
        return booked
    if home.state != "done" and home.trouble not in ("changed", "refused"):  # a difference is Moim's own, on its way
        return booked
    copy_id, event = home.copy.id, Event(home.id, booked.sequence, meeting, Guest(home.address))

    async def look() -> tuple[Copy | None, Mapping[float, Interval]]:
        if not (calendar := await calendar_named(office, home.source)):
            raise CalendarFailure("not_found", "The calendar is no longer connected.")
        # It has another id if someone put it in another of their calendars.
        copy = await calendar.read(home.address, copy_id) or await calendar.find(event)
        originals = meeting.starts_at, meeting.occurrences()[-1].original
        return copy, await calendar.occurrences(home.address, copy.id, originals) if copy and meeting.rule else {}

    if not (found := await patiently(office, look)):
        return booked
    addresses = await publishing.addresses_in(office, booked)
    people = {addresses[one.person].text: one.mention for one in meeting.people if one.person in addresses}
    return await office.db.run(_adopt, booked, _Seen(home, *found, people), reminded_until)


def _as_in(meeting: Meeting, copy: Copy, seen: _Seen, say: Words) -> Meeting | None:
    """None if no occurrence is left. Raises `ToolError` if it now repeats by a rule that Moim cannot tell."""
    assert seen.home.copy is not None
    uninvited = {one.address for one in seen.home.copy.guests} - {one.address for one in copy.guests}
    gone = {seen.people[address].person for address in uninvited & seen.people.keys()}
    meeting = replace(meeting, invitees=tuple(one for one in meeting.invitees if one.person not in gone))
    if one_line(copy.title) not in ("", meeting.title):
        meeting = replace(meeting, title=shortened(one_line(copy.title), TITLE_LIMIT))
    if (copy.starts_at, copy.ends_at) != (meeting.starts_at, meeting.ends_at) and copy.ends_at > copy.starts_at:
        rule = repeats.fitted(meeting.rule, meeting.local(copy.starts_at), say)
        meeting = replace(meeting, starts_at=copy.starts_at, ends_at=copy.ends_at, rule=rule)
    if not meeting.rule:
        return meeting
    by_rule = {one.start: (one.start, one.end) for one in replace(meeting, moved=(), skipped=()).occurrences()}
    if any(original not in by_rule for original in seen.occurrences if original <= max(by_rule)):
        raise ToolError("another rule")
    held = {original: times for original, times in seen.occurrences.items() if original in by_rule}
    moved = {Occurrence(original, *times) for original, times in held.items() if times != by_rule[original]}
    skipped = by_rule.keys() - held.keys()
    if (moved, skipped) == ({*meeting.moved}, {*meeting.skipped}):
        return meeting
    return replace(meeting, moved=tuple(moved), skipped=tuple(sorted(skipped))) if held else None


def _adopt(tx: Tx, booked: Booked, seen: _Seen, reminded_until: float | None) -> Booked:
    current, home, copy = builtin.load(tx, booked.id), seen.home, seen.copy
    if current is None or current.sequence != booked.sequence:
        return current or booked
    _adopt_replies(tx, booked, seen)
    was, is_followed = booked.meeting, True
    try:
        there = _as_in(was, copy, seen, Words(booked.language)) if copy else None
    except ToolError:
        there, is_followed = None, False
    if there != was:
        booked = replace(current, meeting=there or was, before=was, cancelled=not there, changed_by="")
        booked = replace(booked, sequence=current.sequence + 1)
    copy = copy if there else None
    mirrored = replace(home, sequence=booked.sequence, state="done", trouble="", copy=copy, id=home.id * bool(copy))
    deliveries.save(tx, booked.id, CALENDAR, replace(mirrored, written=()))
    if there == was:
        if copy != home.copy and invitations.has_card(was):
            invitations.refresh(tx, booked, booked.apart)
        return booked
    builtin.save(tx, booked)
    for one in {*was.invitees} - {*booked.meeting.invitees}:
        meetings.remove_attendee(tx, booked.id, one.person)
    reminders.schedule(tx, booked, reminded_until)
    if is_followed:
        invitations.announce(tx, booked, Mention("", home.name), _first_difference(was, booked.meeting))
        publishing.queue(tx, booked)
    else:
        _tell_organiser(tx, booked, "reach.let_go", calendar=home.name)
    return booked


def _adopt_replies(tx: Tx, booked: Booked, seen: _Seen) -> None:
    """Only new ones, so that a later reply in chat stands."""
    assert seen.home.copy is not None
    for guest in set(seen.copy.guests if seen.copy else ()) - set(seen.home.copy.guests):
        if guest.reply and (one := seen.people.get(guest.address)):
            meetings.set_attendee(tx, booked.id, one.person, one.name, guest.reply)
        elif guest.is_room and guest.reply == "no":
            _tell_organiser(tx, booked, "reach.room_declined", room=booked.meeting.room or guest.name)


def _tell_organiser(tx: Tx, booked: Booked, sentence: str, **values: str) -> None:
    text = Words(booked.language)(sentence, title=booked.meeting.title, **values)
    notice = Notice((booked.meeting.organiser.mention, f" {text}"))
    send(tx, Post(booked.place, f"{booked.id}:{booked.sequence}:{sentence}", notice, booked.language))


def _first_difference(was: Meeting, now: Meeting) -> float | None:
    """The occurrence to tell of, unless all of it changed."""
    if replace(now, moved=was.moved, skipped=was.skipped) != was:
        return None
    return min((one.original for one in set(was.occurrences()) - set(now.occurrences())), default=None)
