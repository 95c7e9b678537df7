"""Reminders before meetings. Each job sends what has fallen due since the one before, and queues the next."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from agent.calendars import builtin
from agent.calendars.builtin import Booked
from agent.calendars.connected import deliveries
from agent.calendars.meeting import Occurrence
from agent.chat.cards import Line
from agent.chat.queues import Topic
from agent.clock import DAY
from agent.meetings import wording
from agent.meetings.telling import Reader, readers, tell
from agent.policy.speaker import preferences_of
from storage import work
from storage.database import Tx

LEADS = (5 * 60, 10 * 60, 15 * 60, 30 * 60, 3600, DAY)  # those that people can choose
USUAL_LEAD = 10 * 60


@dataclass(frozen=True, slots=True)
class Watch:
    meeting_id: str
    since: float


WATCHES = Topic("jobs", "remind", Watch)


def schedule(tx: Tx, booked: Booked, since: float | None = None) -> None:
    """With `since`, what has fallen due after that is still to be sent."""
    since = since or tx.now
    lane = f"remind:{booked.id}"
    work.withdraw(tx, WATCHES.queue, lane)
    if not booked.cancelled and (
        next_due := min((at for at in _due_times(booked, tx.now) if at > since), default=None)
    ):
        if deliveries.copy_of(tx, booked.id):  # to hear of replies and changes there
            next_due = min(next_due, tx.now + (3600 if next_due - tx.now < 7 * DAY else DAY))
        WATCHES.put(tx, booked.place.workspace, lane, Watch(booked.id, since), next_due)


def skip(tx: Tx, watch: Watch) -> None:
    """Go on to the next reminder, without those that were due."""
    if booked := builtin.load(tx, watch.meeting_id):
        schedule(tx, booked)


def watch_calendar(tx: Tx, booked: Booked) -> None:
    """Now that it has a copy there. With a reminder nearly due, the watch that it has comes soon enough."""
    if all(abs(at - tx.now) > 3600 for at in _due_times(booked, tx.now)):
        schedule(tx, booked)


def send_due(tx: Tx, booked: Booked, since: float, by_calendar: Collection[str]) -> None:
    """`by_calendar` are those whom their calendar reminds."""
    for occurrence in booked.meeting.occurrences(tx.now):  # so after downtime, none that is already over
        if occurrence.start - max(LEADS) <= tx.now:
            _remind_of(tx, booked, occurrence, since, by_calendar)
    schedule(tx, booked)


def _due_times(booked: Booked, now: float) -> Iterator[float]:
    return (one.start - lead for one in booked.meeting.occurrences(now) for lead in LEADS)


def _remind_of(tx: Tx, booked: Booked, occurrence: Occurrence, since: float, by_calendar: Collection[str]) -> None:
    meeting, workspace = booked.meeting, booked.place.workspace

    def is_due(person: str) -> bool:
        lead = preferences_of(tx, workspace, person).reminders
        if lead == "off" or (not lead and person in by_calendar):
            return False
        due = occurrence.start - int(lead or USUAL_LEAD)
        if due <= booked.timed_at:  # booked at shorter notice than they wanted
            due = occurrence.start - USUAL_LEAD
        return since < due <= tx.now

    def news(reader: Reader) -> Line:
        text = reader.say("reminder.starts" if occurrence.start > tx.now else "reminder.started", title=meeting.title)
        when, where = (
            wording.moment(meeting, occurrence.start, occurrence.end, reader.say, reader.zone),
            wording.where(meeting),
        )
        return (f"{text} ", when, *((" · ", *where) if where else ()))

    answers = builtin.answers(tx, booked.id)
    due = [one for one, answer in answers.items() if answer not in ("no", "waiting") and is_due(one.person)]
    tell(
        tx,
        readers(tx, booked.place, booked.language, due, booked.apart),
        f"remind:{booked.id}:{occurrence.original}:{since}",
        news,
    )
