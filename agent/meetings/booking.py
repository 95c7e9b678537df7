"""Applies a confirmed change to the calendar: a new meeting, another version of one, or its end. Safe to repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from agent.calendars import builtin
from agent.calendars.builtin import Answer, Booked, Own, room_id
from agent.calendars.connected import deliveries, links
from agent.calendars.connected.office import Office
from agent.calendars.meeting import Meeting
from agent.chat.boards import Board
from agent.chat.cards import Mention
from agent.chat.events import Place
from agent.errors import ToolError
from agent.meetings import invitations, joining, noticing, outcomes, publishing, reminders
from agent.meetings.availability import Taken, extent, outside_moim, routines, with_bookings
from agent.meetings.wording import some
from agent.policy.roles import ADMIN
from agent.policy.speaker import Speaker
from agent.scheduling.intervals import Interval, common, without
from agent.tools.contract import Announced, Context
from storage import meetings
from storage.database import Tx


@dataclass(frozen=True, slots=True)
class Change:
    meeting: Meeting | None  # None cancels it
    meeting_id: str = ""  # empty for a new one
    sequence: int = 0  # of the version that this was planned on
    only: float | None = None  # the one occurrence that it is about, by its original start
    clashes: tuple[str, ...] = ()  # who may be double-booked
    replies: dict[str, Answer | None] = field(default_factory=dict)  # to put back; None takes the person off it


async def apply(services: Office, ctx: Context, change: Change) -> Announced:
    """Its result is the change that would undo it."""
    speaker = ctx.speaker
    current = await services.db.run(builtin.load, change.meeting_id or ctx.idempotency_key)
    place = current.place if current else speaker.place
    if current and current.changed_by != ctx.idempotency_key:
        await noticing.catch_up(services, current)
    apart = await invitations.out_of_sight(services, place, change.meeting)
    taken = await _in_calendars(services, place, change)
    has_board = isinstance(services.platform(place), Board) and not place.person
    booked = await services.db.run(_store, speaker, change, ctx.idempotency_key, apart, taken, has_board)
    undoing = Change(booked.before, booked.id, booked.sequence, change.only, replies=dict(booked.replies_before))
    is_connected = bool(services.mailer or services.organisations)
    return Announced(undoing, partial(_follow_up, booked, speaker.mention, change.only, is_connected))


def require_say_over(booked: Booked, speaker: Speaker) -> None:
    if speaker.person.id != booked.meeting.organiser.person and ADMIN not in speaker.roles:
        raise ToolError(speaker.say("meeting.not_yours", name=booked.meeting.organiser.name), code="forbidden")


async def _in_calendars(services: Office, place: Place, change: Change) -> Taken:
    if not (meeting := change.meeting) or not (held := _held(meeting, change.only, services.clock.now())):
        return Taken((), ())
    people = await services.db.run(routines, place, meeting.people, meeting.zone)
    rooms, own = [meeting.room] if meeting.room else [], Own(change.meeting_id, change.only)
    return await outside_moim(services, place, people, rooms, extent(held), own, fresh=True)


def _held(meeting: Meeting, only: float | None, now: float) -> list[Interval]:
    return [(one.start, one.end) for one in meeting.occurrences(now) if only in (None, one.original)]


def _store(
    tx: Tx, speaker: Speaker, change: Change, key: str, apart: tuple[str, ...], taken: Taken, has_board: bool
) -> Booked:
    """One transaction checks and takes the time, so two cards confirmed at once cannot both have it."""
    current = builtin.load(tx, change.meeting_id or key)
    if current and current.changed_by == key:
        return current
    if current and current.sequence == change.sequence:
        require_say_over(current, speaker)
        booked = _next_version(current, change.meeting)
    elif change.meeting and not change.meeting_id:
        booked = Booked(key, change.meeting, speaker.place, speaker.say_aloud.language, can_be_listed=has_board)
    else:
        raise ToolError(speaker.say("meeting.changed_since"), code="stale")
    booked = replace(booked, changed_by=key, apart=tuple(dict.fromkeys((*booked.apart, *apart))))
    if booked.cancelled:
        builtin.save(tx, booked)
        return booked
    _require_free(tx, speaker, booked, change, taken)
    return _save_with_replies(tx, booked, change)


def _next_version(current: Booked, meeting: Meeting | None) -> Booked:
    return replace(
        current,
        meeting=meeting or current.meeting,
        cancelled=meeting is None,
        sequence=current.sequence + 1,
        before=None if current.cancelled else current.meeting,
    )


def _save_with_replies(tx: Tx, booked: Booked, change: Change) -> Booked:
    """Replies stand unless all of it has moved. Those who joined an open event keep their places even then."""
    earlier = {one.start for one in booked.before.occurrences(tx.now)} if booked.before else set()
    has_moved = any(one.start not in earlier for one in booked.meeting.occurrences(tx.now))
    clears = has_moved and booked.before and change.only is None and booked.meeting.capacity is None
    answers = {one.person: answer for one, answer in builtin.answers(tx, booked.id).items()}
    cleared = {person: answer for person, answer in answers.items() if clears or person in change.replies}
    booked = replace(booked, replies_before=cleared, timed_at=tx.now if has_moved else booked.timed_at)
    builtin.save(tx, booked)
    _seat(tx, booked, change.replies if clears else {**answers, **change.replies})
    return booked


def _require_free(tx: Tx, speaker: Speaker, booked: Booked, change: Change, taken: Taken) -> None:
    meeting, workspace, own = booked.meeting, booked.place.workspace, Own(booked.id, change.only)
    held, before = _held(meeting, change.only, tx.now), booked.before
    if not held:
        if change.only not in meeting.skipped:  # an Undo, back to a time that has passed
            raise ToolError(speaker.say("action.too_late"), code="in_the_past")
        return
    taken = with_bookings(tx, workspace, taken, extent(held), own)
    if any(common(room.busy, held) for room in taken.rooms):
        raise ToolError(speaker.say("room.taken", names=meeting.room), code="stale")
    staying = {one.person for one in before.people} if before else set()
    further = without(held, _held(before, change.only, tx.now) if before else ())
    newly = {one.id for one in taken.people if common(one.busy, further if one.id in staying else held)}
    if names := [one.name for one in meeting.people if one.person in newly and one.person not in change.clashes]:
        raise ToolError(speaker.say("meeting.busy_since", names=some(names)), code="stale")


def _seat(tx: Tx, booked: Booked, answers: Mapping[str, Answer | None]) -> None:
    meeting, before = booked.meeting, booked.before
    holders = {one.person: one.name for one in meeting.people}
    holders |= {room_id(meeting.room): meeting.room} if meeting.room else {}
    were = (*(one.person for one in before.people), room_id(before.room)) if before else ()
    for gone in {*were, *(person for person, answer in answers.items() if answer is None)} - holders.keys():
        meetings.remove_attendee(tx, booked.id, gone)
    for holder, name in holders.items():
        meetings.set_attendee(tx, booked.id, holder, name, answers.get(holder) or "")
    joining.fill_places(tx, booked)


def _follow_up(booked: Booked, by: Mention, only: float | None, is_connected: bool, tx: Tx) -> None:
    invitations.announce(tx, booked, by, only)
    reminders.schedule(tx, booked)
    own = links.of_person(tx, booked.place.workspace, booked.meeting.organiser.person)
    if is_connected or own or booked.meeting.is_listed or deliveries.of_meeting(tx, booked.id):
        publishing.queue(tx, booked)
    else:  # there is nothing to wait for, so the receipt is whole at once
        outcomes.report(tx, booked, {}, ())
