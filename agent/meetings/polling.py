"""A poll from its opening to its end: votes, availability in words, one nudge, and the winner put to the requester."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from agent.actions import lifecycle
from agent.actions.action import Action, thread_of
from agent.actions.proposing import prepare, propose
from agent.calendars.builtin import Own
from agent.calendars.connected.office import Office
from agent.chat.cards import Card, Notice
from agent.chat.outbox import Post, send
from agent.chat.queues import Claim, Topic, new_reference
from agent.chat.words import Words
from agent.clock import DAY
from agent.errors import Refusal, ToolError
from agent.meetings import poll as polls
from agent.meetings import wording
from agent.meetings.availability import extent, routines, with_calendars
from agent.meetings.phrases import require_zone, spans_of, wish_of
from agent.meetings.poll import MOST_OPTIONS, Poll, Vote
from agent.meetings.proposal import planned
from agent.meetings.searching import at_any_hour
from agent.meetings.telling import out_of_sight, readers, tell
from agent.meetings.timing import MEMO, as_memo, exactly
from agent.policy.speaker import Speaker, identify
from agent.scheduling.intervals import Interval, common, gaps
from agent.scheduling.slots import best_slots
from agent.tools.contract import Toolbox
from storage import meetings, work
from storage.database import Tx

OPEN_FOR = DAY
CLOSES_AHEAD = 3600  # of its first option, so that the winner can still be booked
TOO_SOON = 5 * 3600  # for people to answer, so that such an option is left out if there are others
SHORTEST = 10 * 60
LAST_THOUGHTS = 120  # after the last person's first press, so that they can finish

_SPANS_SHOWN = 7
_NEXT_PRESS: dict[Vote | None, Vote] = {None: "yes", "no": "yes", "yes": "maybe", "maybe": "no"}


@dataclass(frozen=True, slots=True)
class Due:
    poll: str


NUDGES = Topic("jobs", "nudge", Due)
CLOSINGS = Topic("jobs", "close", Due)


async def open_poll(services: Office, action: Action, requester: Speaker) -> None:
    meeting, sought = planned(action.plan.arguments), MEMO.validate_python(action.plan.memo).sought
    assert meeting is not None
    assert sought is not None
    place = await services.db.run(thread_of, action)
    apart = await out_of_sight(services, place, [one.person for one in meeting.invitees if not one.is_outside])
    request = replace(action.proposal.request, previous=action.plan.arguments)

    def begin(tx: Tx) -> None:
        lifecycle.settle(tx, action, "replaced", requester.mention)
        options = tuple(start for start in sought.offered if start > tx.now + TOO_SOON) or sought.offered
        deadline = max(min(tx.now + OPEN_FOR, min(options) - CLOSES_AHEAD), tx.now + SHORTEST)
        poll = Poll(
            action.id, place, action.language, request, meeting, replace(sought, offered=options), deadline, apart
        )
        polls.save(tx, poll)
        NUDGES.put(tx, place.workspace, f"nudge:{poll.id}", Due(poll.id), (tx.now + deadline) / 2)
        close_at(tx, poll, deadline)
        to = readers(tx, place, poll.language, [one.mention for one in poll.voters], apart)
        tell(
            tx,
            to,
            _key(poll),
            lambda reader: (reader.say("poll.asks", name=meeting.organiser.name),),
            partial(polls.card, poll),
        )

    await services.db.run(begin)


def vote(tx: Tx, poll: Poll, person: str, pressed: str) -> None:
    """A press turns a time to yes, then to if need be, then to no. Whatever was not pressed is no."""
    own: dict[int, Vote] = dict.fromkeys(range(len(poll.sought.offered)), "no")
    if pressed != "none":
        own |= poll.votes.get(person, {})
        own[int(pressed)] = _NEXT_PRESS[own[int(pressed)]]
    _update(tx, replace(poll, votes=poll.votes | {person: own}), [person])


async def offer_times(services: Office, poll: Poll, speaker: Speaker, words: str) -> Card:
    """Their words answer every option, and the search runs again for a better one. Returns how they were read."""
    require_zone(speaker)
    meeting, person, now = poll.meeting, speaker.person.id, services.clock.now()
    days = at_any_hour(poll.sought, meeting.zone)
    span = extent(days.windows)
    # "Tuesday" is the poll's, and "next week" is counted from now.
    readings = (spans_of(wish_of(words, speaker, at, evenings=True), meeting.length) for at in (now, max(span[0], now)))
    within = (common(reading, [span]) for reading in readings)
    if not (theirs := next(filter(None, within), None)):
        raise Refusal(speaker.say("poll.not_these_days"))
    people = await services.db.run(routines, poll.place, meeting.people, meeting.zone)
    taken = await with_calendars(services, poll.place, people, (), span, Own())

    def record(tx: Tx) -> None:
        if not (current := polls.load(tx, poll.id)):
            raise Refusal(speaker.say("poll.closed"))
        said = current.offered | {person: tuple(theirs)}
        searched = [replace(one, offered=said.get(one.id)) for one in taken.people]
        options = current.sought.offered
        suits_all = any(all(_covers(spans, start, meeting.length) for spans in said.values()) for start in options)
        if not suits_all and len(options) < MOST_OPTIONS:
            best = best_slots(
                searched,
                days.windows,
                meeting.length,
                current.deadline,
                count=1,
                lead=meeting.organiser.person,
                any_day=days.any_day,
            )
            options += tuple(slot.start for slot in best if not slot.is_miss)
        votes = {one: dict(own) for one, own in current.votes.items() if one != person}
        for one, spans in said.items():
            for at, start in enumerate(options):
                votes.setdefault(one, {}).setdefault(at, "yes" if _covers(spans, start, meeting.length) else "no")
        changed = replace(current, votes=votes, offered=said, sought=replace(current.sought, offered=options))
        _update(tx, changed, current.apart if options != current.sought.offered else [person])

    await services.db.run(record)
    read = [(wording.moment(meeting, start, end, speaker.say, speaker.zone),) for start, end in theirs]
    return Card(speaker.say("poll.read_as"), lines=(*read[:_SPANS_SHOWN], *[("…",)] * (len(read) > _SPANS_SHOWN)))


def close_at(tx: Tx, poll: Poll, at: float) -> None:
    CLOSINGS.put(tx, poll.place.workspace, f"close:{poll.id}", Due(poll.id), at, tag=poll.id)


async def nudge(services: Office, claim: Claim[Due]) -> None:
    def remind_the_silent(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        if (poll := polls.load(tx, claim.item.poll)) and tx.now < poll.deadline:
            to = readers(tx, poll.place, poll.language, [one.mention for one in poll.silent], poll.apart)
            tell(tx, to, f"{_key(poll)}:nudge", lambda reader: (reader.say("poll.nudge", title=poll.meeting.title),))

    await services.db.run(remind_the_silent)


async def close(services: Office, tools: Toolbox, claim: Claim[Due]) -> None:
    poll = await services.db.run(polls.load, claim.item.poll)
    if poll is None:
        await services.db.run(work.finish, claim.lease)
        return
    say, organiser = Words(poll.language), poll.meeting.organiser
    requester = replace(await identify(services, poll.place, organiser.person), say=say)
    now = services.clock.now()
    proposal, news = None, say("poll.no_support" if max(poll.sought.offered) > now else "poll.too_late")
    for winner in poll.ranked(now) if poll.request.tool in tools else ():
        arguments = poll.request.arguments | {"when": exactly(poll.sought.offered[winner], poll.meeting.zone)}
        request = replace(poll.request, arguments=arguments, memo=as_memo(poll=polls.tally(poll, winner, say)))
        try:
            proposal, news = await prepare(services, tools[request.tool], request, requester), say("poll.won")
            break
        except ToolError as error:
            news = say("poll.cannot_book", problem=error)

    def conclude(tx: Tx) -> None:
        if (current := polls.load(tx, poll.id)) and current.votes != poll.votes:
            work.postpone(tx, claim.lease, 0)  # a vote came in meanwhile
            return
        work.finish(tx, claim.lease)
        meetings.remove_poll(tx, poll.id)
        _show(tx, poll, poll.apart, is_closed=True)
        send(tx, Post(poll.place, f"{_key(poll)}:closed", Notice((news, "\n", organiser.mention)), poll.language))
        if proposal:
            propose(tx, proposal, requester, new_reference(), by_model=False)

    await services.db.run(conclude)


def _update(tx: Tx, poll: Poll, copies: Collection[str]) -> None:
    polls.save(tx, poll)
    _show(tx, poll, copies)
    close_at(tx, poll, poll.deadline if poll.silent else min(tx.now + LAST_THOUGHTS, poll.deadline))


def _show(tx: Tx, poll: Poll, copies: Collection[str], is_closed: bool = False) -> None:
    people = [one.mention for one in poll.voters if one.person in copies]
    for reader in readers(tx, poll.place, poll.language, people, poll.apart):
        send(tx, Post(reader.place, reader.key(_key(poll)), polls.card(poll, reader, is_closed), reader.say.language))


def _covers(spans: Collection[Interval], start: float, length: float) -> bool:
    return not gaps(spans, start, start + length)


def _key(poll: Poll) -> str:
    return f"poll:{poll.id}"
