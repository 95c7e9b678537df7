"""When a meeting is and how long it lasts: one time, or where to look for one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from agent.calendars.meeting import Meeting
from agent.chat import times
from agent.chat.services import Services
from agent.errors import ToolError
from agent.meetings.phrases import (
    ZoneOf,
    as_written,
    author_of,
    is_only_about_length,
    length_of,
    new_time_in_request,
    time_in_request,
    wish_of,
    wish_or_none,
    without_the_obvious,
)
from agent.meetings.shifts import shifts_in
from agent.models.transcript import Said
from agent.policy.speaker import Speaker
from agent.scheduling.finder import find
from agent.scheduling.intervals import Interval
from agent.scheduling.reader import Unreadable, Wish, parse_text
from agent.tools.contract import Context

LONGEST = timedelta(hours=24)
SEARCHED_UNLESS_TOLD = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Sought:
    """A search, resolved, so that it means the same whenever it is run again."""

    windows: tuple[Interval, ...] = ()
    starts: tuple[float, ...] = ()
    any_hour: bool = False
    any_day: bool = False
    whose: str = ""  # who named the time of day, and their zone
    zone: str = ""
    offered: tuple[float, ...] = ()  # the times that it found


@dataclass(frozen=True, slots=True)
class Memo:
    """What a card's button passes back."""

    sought: Sought | None = None  # with `offered`, one of those was picked; without, it is to be run
    once: bool = False
    listed: bool = False
    poll: str = ""  # how the vote went


MEMO = TypeAdapter(Memo)


@dataclass(frozen=True, slots=True)
class Timing:
    start: float | None  # None until a search has found one
    length: timedelta
    rule: str
    zone: str
    sought: Sought | None = None
    other_starts: tuple[float, ...] = ()
    remarks: tuple[str, ...] = ()
    instead: Sought | None = None  # a search to offer beside a time that was only inferred


def as_memo(**parts: Any) -> dict[str, Any]:
    dumped: dict[str, Any] = MEMO.dump_python(Memo(**parts), mode="json")
    return dumped


async def timing(
    services: Services, ctx: Context, phrase: str, duration: str, previous: Meeting | None, zone_of: ZoneOf | None
) -> Timing:
    """What the new words leave open stays as it is in `previous`."""
    speaker, memo = ctx.speaker, MEMO.validate_python(ctx.memo or {})
    written, source, suggestion = _held_to_the_thread(ctx, phrase, is_a_change=previous is not None)
    author, spoken_at = await author_of(services, ctx, source)
    was = previous.local(previous.starts_at, speaker.zone) if previous else None
    wish = wish_of(written, author, spoken_at, was and was.date(), zone_of) if written.strip() else None

    length = (wish and wish.length) or (length_of(ctx, duration) if duration.strip() or not previous else None)
    length = length or (timedelta(seconds=previous.length) if previous else speaker.settings.length("length"))
    if not timedelta(minutes=1) <= length <= LONGEST:
        raise ToolError(speaker.say("meeting.bad_length"), code="bad_length", argument="duration")
    found = Timing(
        previous.starts_at if previous else None, length, "", speaker.zone, remarks=(memo.poll,) if memo.poll else ()
    )
    if wish and wish.rule:
        found = replace(found, rule=wish.rule, zone=getattr(wish.zone, "key", speaker.zone))
    elif previous and previous.rule and not memo.once:
        found = replace(found, rule=previous.rule, zone=previous.zone)

    now = services.clock.now()
    if memo.sought and not memo.sought.offered:
        return replace(found, start=None, sought=memo.sought)
    if wish is None:
        return (
            found if previous else replace(found, sought=Sought(((now, now + SEARCHED_UNLESS_TOLD.total_seconds()),)))
        )
    found = (
        replace(_placed(found, wish, author, was), sought=memo.sought)
        if memo.sought
        else _placed(found, wish, author, was)
    )
    if was and found.start and _is_a_bare_weekday(written):
        found = _in_the_week_of(was, found, now)
    if found.start is not None and found.start <= now:
        past = times.day_and_clock(datetime.fromtimestamp(found.start, ctx.now.tzinfo), speaker.say)
        raise ToolError(speaker.say("meeting.past", time=past), code="in_the_past", argument="when")

    aloud, is_unchanged = speaker.say_aloud, previous is not None and previous.starts_at == found.start
    remarks = {
        aloud("meeting.suggested"): ctx.said is not None and source is None and not is_unchanged,
        aloud("meeting.their_zone", name=author.person.name, zone=author.zone): author.zone != speaker.zone,
        aloud("meeting.shifted"): wish.exact and wish.exact.shifted,
    }
    others = (*found.other_starts, *([suggestion.exact.start.timestamp()] if suggestion and suggestion.exact else ()))
    return replace(
        found,
        other_starts=tuple(other for other in dict.fromkeys(others) if now < other != found.start),
        remarks=(*found.remarks, *(remark for remark, applies in remarks.items() if applies)),
    )


async def retiming(
    services: Services, ctx: Context, phrase: str, duration: str, current: Meeting, zone_of: ZoneOf | None
) -> Timing:
    """For a meeting that is booked or on a card, from which "15 minutes later" counts."""
    later, longer = shifts_in(ctx.said[0].words if ctx.said else f"{phrase}\n{duration}")
    if not (later or longer):
        return await timing(services, ctx, phrase, duration, current, zone_of)
    if later:  # by the clock on the wall, so that a week later is the same hour
        moved = current.local(current.starts_at, ctx.speaker.zone) + later
        ctx, phrase = replace(ctx, said=None), exactly(moved.timestamp(), ctx.speaker.zone)
    elif any(shifts_in(phrase)):
        phrase = ""
    if current.length + longer.total_seconds() < 60:
        raise ToolError(ctx.speaker.say("meeting.bad_length"), code="bad_length", argument="duration")
    return await timing(
        services, ctx, phrase, "", replace(current, ends_at=current.ends_at + longer.total_seconds()), zone_of
    )


def _held_to_the_thread(ctx: Context, phrase: str, is_a_change: bool) -> tuple[str, Said | None, Wish | None]:
    """The words to read and their message. People's words outrank a model's, which stay one press away."""
    phrase = without_the_obvious(phrase, has_a_day=is_a_change)
    if ctx.said is None:
        return phrase, None, None
    widened, source = as_written(phrase, ctx.said) if phrase else (None, None)
    if is_a_change:
        typed = phrase and new_time_in_request(ctx, phrase)
    else:
        is_a_length = {found.kind for found in find(phrase)} == {"duration"}
        typed = time_in_request(ctx) if is_a_length or not widened else ""
    if typed:
        return typed, ctx.said[0], wish_or_none(phrase, ctx)
    return widened or ("" if is_a_change and is_only_about_length(ctx) else phrase), source, None


def _placed(found: Timing, wish: Wish, author: Speaker, was: datetime | None) -> Timing:
    if found.rule and wish.exact and wish.exact.shifted:
        raise ToolError(author.say("series.starts_in_a_gap"), code="not_in_series", argument="when")
    if wish.exact:
        start, other = wish.exact.start.replace(second=0, microsecond=0), wish.exact.other
        return replace(found, start=start.timestamp(), other_starts=(other.timestamp(),) if other else ())
    windows = tuple((start.timestamp(), end.timestamp()) for start, end in wish.windows)
    starts = tuple(start.timestamp() for start in wish.starts)
    zone = getattr(wish.zone, "key", str(wish.zone))
    whose = author.person.name if zone == author.zone else ""
    sought = Sought(windows, starts, wish.names_hours or bool(starts), wish.names_days, whose, zone)
    day, *more = {start.date() for start, _ in wish.windows} | {
        (end - timedelta(0, 1)).date() for _, end in wish.windows
    } or [None]
    if was and day and not more and not wish.names_hours:  # "move it to Thursday" keeps the time of day
        return replace(found, start=datetime.combine(day, was.timetz()).timestamp(), instead=sought)
    return replace(found, start=None, sought=sought)


def _is_a_bare_weekday(phrase: str) -> bool:
    with suppress(Unreadable):
        first, last = parse_text(phrase)
        return (
            not last and first.weekday is not None and first.stated().keys() <= {"weekday", "clock", "part", "number"}
        )
    return False


def _in_the_week_of(was: datetime, found: Timing, now: float) -> Timing:
    """Of a meeting next week, "Thursday" is that week's. The first Thursday to come stays one press away."""
    assert found.start is not None
    soonest = datetime.fromtimestamp(found.start, was.tzinfo)
    shift = was.date() + timedelta(soonest.weekday() - was.weekday()) - soonest.date()
    start = (soonest + shift).timestamp()
    if not shift or start <= now:
        return found
    instead = found.instead and replace(
        found.instead,
        windows=tuple((a + start - found.start, b + start - found.start) for a, b in found.instead.windows),
    )
    return replace(found, start=start, other_starts=(found.start,), instead=instead)


def exactly(at: float, zone: str) -> str:
    """A time in words that will mean the same tomorrow."""
    return datetime.fromtimestamp(at, ZoneInfo(zone)).isoformat(timespec="minutes")
