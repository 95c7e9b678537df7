"""Plans to move, change or cancel a meeting that is booked: one occurrence, or all of it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import timedelta

from agent.calendars import builtin
from agent.calendars.builtin import Answer, Booked, Own
from agent.calendars.connected.office import Office
from agent.calendars.connected.reading import OwnEntry, has_calendars
from agent.calendars.meeting import Invitee, Meeting, Occurrence
from agent.chat.cards import Field, Input
from agent.chat.words import Words
from agent.errors import ToolError
from agent.meetings import attendees, details, revising, scope, wording
from agent.meetings.availability import clashing, extent, routines, with_calendars
from agent.meetings.booking import Change
from agent.meetings.choosing import meant
from agent.meetings.details import Where
from agent.meetings.offering import Offer, offer
from agent.meetings.proposal import approvers_for, as_named, as_typed, planned, time_inputs
from agent.meetings.timing import MEMO, exactly, retiming
from agent.tools.contract import Context, Plan, Question
from storage.database import Tx


@dataclass(frozen=True, slots=True)
class Wanted:
    meeting: str = ""
    which: str = ""
    when: str = ""
    duration: str = ""
    title: str = ""
    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    where: str = ""
    agenda: str = ""


@dataclass(frozen=True, slots=True)
class _Draft:
    """The meeting with all that was asked for but its time and its room."""

    meeting: Meeting
    where: Where
    gone: Sequence[Invitee]

    def is_same_as(self, was: Meeting) -> bool:
        has_its_room = self.where.rooms == (was.room,) * bool(was.room)
        return has_its_room and not self.gone and replace(self.meeting, room=was.room) == was


@dataclass(frozen=True, slots=True)
class _Timed:
    meeting: Meeting
    shown: Meeting  # the one occurrence, if only that moves
    only: Occurrence | None
    moved_from: Meeting | None
    offered: Offer
    has_new_rule: bool


async def propose_change(services: Office, ctx: Context, wanted: Wanted) -> Plan | Question:
    booked = await meant(services, ctx, wanted.meeting, wanted.which)
    if isinstance(booked, Question):
        return booked
    if isinstance(booked, OwnEntry):
        if wanted.add or wanted.remove or wanted.agenda:
            raise ToolError(ctx.speaker.say("change.only_there"), code="forbidden")
        return await revising.propose_move(
            services, ctx, booked, wanted.when, wanted.duration, wanted.title, wanted.where
        )
    draft = await _drafted(services, ctx, booked, wanted)
    if isinstance(draft, Question):
        return draft
    timed = await _timed(services, ctx, booked, draft, wanted)
    if timed.meeting == booked.meeting and not (timed.offered.sought or draft.gone):
        raise ToolError(ctx.speaker.say("change.nothing"), code="no_change", argument="when")
    organiser = booked.meeting.organiser.person
    is_connected = bool(services.mailer) or await has_calendars(services, booked.place.workspace, organiser)
    plan = _plan(ctx, booked, draft, timed, services.clock.now(), is_connected)
    return await _with_joiners(services, ctx, booked, plan, timed if timed.moved_from else None)


async def _with_joiners(services: Office, ctx: Context, booked: Booked, plan: Plan, moved: _Timed | None) -> Plan:
    """Who has joined an open event, and which of them its new time does not suit. They hold nothing up."""
    speaker, say, invited = ctx.speaker, ctx.speaker.say_aloud, {one.person for one in booked.meeting.people}
    answers = await services.db.run(builtin.answers, booked.id)
    joiners = [
        Invitee(*astuple(one)) for one, answer in answers.items() if answer == "yes" and one.person not in invited
    ]
    if not joiners:
        return plan
    going = f"{say('invitation.said_yes', count=len(joiners))}: {wording.some([one.name for one in joiners])}"
    plan = replace(plan, remarks=(*plan.remarks, going))
    if moved is None:
        return plan
    held = [(one.start, one.end) for one in moved.shown.occurrences(services.clock.now())]
    people = await services.db.run(routines, speaker.place, joiners[: attendees.MOST_ATTENDEES], speaker.zone)
    own = Own(booked.id, _original(moved.only))
    taken = await with_calendars(services, speaker.place, people, (), extent(held), own)
    clashes = clashing(taken.people, held)
    busy = wording.some([one.name for one in joiners if one.person in clashes])
    return replace(plan, remarks=(*plan.remarks, say("meeting.joiners_busy", names=busy))) if busy else plan


async def _timed(services: Office, ctx: Context, booked: Booked, draft: _Draft, wanted: Wanted) -> _Timed:
    speaker, was, now = ctx.speaker, booked.meeting, services.clock.now()
    rule = scope.new_rule(ctx, was, wanted.when)
    only = scope.occurrence(ctx, was, was.occurrences(now), wanted.which, draft.is_same_as(was) and not rule)
    rule = rule or scope.carried_rule(ctx, was, only)
    current = scope.from_now(draft.meeting, now)
    if only:
        current = replace(current, starts_at=only.start, ends_at=only.end, rule="", skipped=())
    people = await services.db.run(routines, speaker.place, current.people, speaker.zone)
    zone_of = attendees.zone_finder(current.people, people)
    time = await retiming(services, ctx, wanted.when, wanted.duration, current, zone_of)
    time, base = replace(time, rule=rule or current.rule, zone=was.zone), replace(current, skipped=())
    has_moved = bool(rule) or (time.start, time.length.total_seconds()) != (current.starts_at, current.length)
    if not has_moved:
        time, base = replace(time, start=was.starts_at, length=timedelta(0, was.length), rule=was.rule), draft.meeting
    offered = await offer(services, speaker, base, people, time, draft.where.rooms, Own(booked.id, _original(only)))
    meeting = shown = offered.meeting
    if only and has_moved:
        moved = Occurrence(only.original, shown.starts_at, shown.ends_at)
        meeting = replace(was, moved=(*(one for one in was.moved if one.original != only.original), moved))
    elif has_moved and not rule:
        meeting = shown = scope.with_skips(meeting, current)
    return _Timed(meeting, shown, only, current if has_moved else None, offered, bool(rule))


def _plan(ctx: Context, booked: Booked, draft: _Draft, timed: _Timed, now: float, is_connected: bool) -> Plan:
    speaker, say, was, gone = ctx.speaker, ctx.speaker.say_aloud, booked.meeting, draft.gone
    meeting, shown, only, before, offered = timed.meeting, timed.shown, timed.only, timed.moved_from, timed.offered
    added = [one for one in meeting.invitees if one.person not in {other.person for other in was.invitees}]
    moves_series = before and was.rule and not only
    warnings = {
        say("series.resets"): moves_series and (was.moved or (timed.has_new_rule and was.skipped)),
        say("series.drops_the_past"): moves_series and was.starts_at < now and is_connected,
        draft.where.remark: draft.where.remark,
    }
    when, duration = as_typed(shown, say, speaker.zone) if before else ("", "")
    restated = {"meeting": booked.id, "which": scope.named(was, only), "title": meeting.title, "where": shown.where}
    restated |= {"when": exactly(shown.starts_at, speaker.zone), "duration": duration} if before else {}
    earlier = before and wording.moment(was, before.starts_at, before.ends_at, say, speaker.zone)
    can_rescope = draft.is_same_as(was) and not timed.has_new_rule
    taken_off: dict[str, Answer | None] = {one.person: None for one in gone}
    return Plan(
        _titled("change.move" if before else "change.change", was, only, say),
        fields=(
            *([Field(say("meeting.title"), (meeting.title,))] if meeting.title != was.title else ()),
            *([Field(say("change.was"), (earlier,))] if earlier else ()),
            *wording.plan_fields(shown, say, speaker.zone),
            *([Field(say("change.removed"), wording.listed(gone))] if gone else ()),
            *offered.fields,
        ),
        arguments={"change": Change(meeting, booked.id, booked.sequence, _original(only), offered.clashes, taken_off)},
        remarks=(*scope.remarks(ctx, was, only), *offered.remarks, *filter(warnings.get, warnings)),
        alternatives=(*offered.alternatives, *(scope.other(ctx, was, only, shown.starts_at, now) * can_rescope)),
        approvers=approvers_for(speaker, len(meeting.invitees)) if added else (),
        valid_until=shown.starts_at if before else was.occurrences()[-1].end,
        restated=restated | {"add": as_named(added), "remove": as_named(gone), "agenda": meeting.agenda},
        inputs=(
            Input("title", say("meeting.title"), meeting.title, required=True),
            *time_inputs(say, when, duration),
            Input("where", say("meeting.where"), shown.where, say("meeting.where_hint")),
            Input("agenda", say("meeting.agenda"), meeting.agenda, kind="paragraph"),
        ),
    )


async def propose_cancel(services: Office, ctx: Context, named: str, which: str) -> Plan | Question:
    speaker, say = ctx.speaker, ctx.speaker.say_aloud
    booked = await meant(services, ctx, named, which)
    if isinstance(booked, Question):
        return booked
    if isinstance(booked, OwnEntry):
        return revising.propose_cancel(ctx, booked)
    was, upcoming = booked.meeting, booked.meeting.occurrences(services.clock.now())
    only = scope.occurrence(ctx, was, upcoming, which)
    others = tuple(one for one in was.moved if one.original != _original(only))
    meeting = replace(was, skipped=(*was.skipped, only.original), moved=others) if only else None
    plan = Plan(
        _titled("change.cancel", was, only, say),
        fields=(
            *wording.when(was, say, speaker.zone, only),
            Field(say("meeting.attendees"), wording.listed(was.people)),
        ),
        arguments={"change": Change(meeting, booked.id, booked.sequence, _original(only))},
        remarks=scope.remarks(ctx, was, only),
        alternatives=scope.other(ctx, was, only),
        valid_until=(only or upcoming[-1]).end,
        restated={"meeting": booked.id, "which": scope.named(was, only)},
        inputs=(Input("which", say("change.which"), "", say("change.which_hint")),),
    )
    return await _with_joiners(services, ctx, booked, plan, None)


def _titled(key: str, meeting: Meeting, only: Occurrence | None, say: Words) -> str:
    """A receipt keeps no remarks, so the title says how much of a series it was about."""
    return say(key, title=meeting.title) + (f" ({say('series.this_one')})" if only else "")


def _present(tx: Tx, booked: Booked) -> list[Invitee]:
    """Those who were invited or have joined."""
    invited = {one.person: one for one in booked.meeting.invitees}
    return [invited.get(one.person) or Invitee(one.person, one.name) for one in builtin.answers(tx, booked.id)]


async def _drafted(services: Office, ctx: Context, booked: Booked, wanted: Wanted) -> _Draft | Question:
    was, present = booked.meeting, await services.db.run(_present, booked)
    added = await attendees.resolve(services, ctx, {"add": wanted.add}, was.invitees)
    if isinstance(added, Question):
        return added
    removed = await attendees.resolve(services, ctx, {"remove": wanted.remove}, was.invitees)
    if isinstance(removed, Question):
        return removed
    gone = {was.organiser.person, *(one.person for one in removed)}
    invitees = {one.person: one for one in (*was.invitees, *added, *was.invitees) if one.person not in gone}
    attendees.require_few_enough(ctx, len(invitees), "add")
    # A card's arguments restate its place and its agenda, so there an empty one was emptied.
    before, is_restated = planned(ctx.previous) or was, ctx.previous and ctx.said is None
    draft = replace(
        was,
        title=details.renamed(ctx, wanted.title, was.title),
        is_listed=before.is_listed or MEMO.validate_python(ctx.memo or {}).listed,
        invitees=tuple(invitees.values()),
        agenda=details.agenda_of(ctx, wanted.agenda, before.agenda) or ("" if is_restated else was.agenda),
        capacity=details.capacity_of(ctx, None, before.capacity)
        if was.capacity is not None and ctx.said
        else before.capacity,
    )
    asked_for = wanted.where or ("" if is_restated else was.where)
    where = details.where_of(ctx, asked_for, len(draft.people), was.where)
    if asked_for == was.where:  # even if its room has since been removed
        where = replace(where, rooms=(was.room,) if was.room else (), location=was.location)
    leaving = [one for one in present if one.person in gone and one.person != was.organiser.person]
    return _Draft(replace(draft, location=where.location, room=""), where, leaving)


def _original(only: Occurrence | None) -> float | None:
    return only.original if only else None
