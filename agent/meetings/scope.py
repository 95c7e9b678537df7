"""Whether a change is to one occurrence of a series or to all that are to come, and what that makes of the series."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from agent.calendars.meeting import Meeting, Occurrence
from agent.errors import ToolError
from agent.meetings import repeats
from agent.meetings.phrases import spans_of, wish_of, wish_or_none
from agent.meetings.proposal import planned
from agent.meetings.timing import exactly
from agent.scheduling.intervals import Interval, holds, merged
from agent.tools.contract import Alternative, Context

ALL, NEXT = "all", "next"

_WORDS = {ALL: ALL, "전체": ALL, NEXT: NEXT, "다음": NEXT, "": ""}
_SURELY_ALL = re.compile(
    r"\b(?:series|all of (?:them|it|the\w*)|them all|all (?:the )?(?:future|remaining|upcoming)|from now on|permanently"
    r"|for good)\b|전체|앞으로|(?:전부|모두) (?:다 )?(?:취소|옮|변경|바[꿔꾸]|없애)",
    re.IGNORECASE,
)
_PERHAPS_ALL = re.compile(
    r"\b(?:all|whole|entire|every|recurring|weekly|stop)\b|전부|모[두든]|매주|계속|반복|그만", re.IGNORECASE
)
_NOT_ALL = re.compile(
    r"\b(?:only|just) (?:this|the next|today|tomorrow)|\bnot (?:all|the (?:whole|entire|series))"
    r"|(?:이번|오늘|내일|번|주|요일)만|전체 ?말고",
    re.IGNORECASE,
)
_A_MERE_NAME = re.compile(r"\b(?:the|our|my|this) (?:bi)?(?:daily|weekly|monthly)\b", re.IGNORECASE)


def days_named(ctx: Context, which: str) -> list[Interval]:
    return [] if which.strip().casefold() in _WORDS else merged(spans_of(wish_of(which, ctx.speaker, ctx.at)))


def occurrence(
    ctx: Context, meeting: Meeting, upcoming: Sequence[Occurrence], which: str, may_be_one: bool = True
) -> Occurrence | None:
    """None for all of it. The next one, unless someone said otherwise: that is the smaller mistake."""
    if not meeting.rule:
        return None
    word, request = _WORDS.get(which.strip().casefold()), ctx.request
    if ctx.said and not ctx.previous:
        is_said = _SURELY_ALL.search(request) or (word == ALL and _PERHAPS_ALL.search(request))
        is_whole, is_one = is_said and word is not None and not _NOT_ALL.search(request), word is None and not is_said
    else:
        is_whole, is_one = word == ALL, word is None
    if not may_be_one and (is_one or _NOT_ALL.search(request)):
        raise ToolError(ctx.speaker.say("series.only_its_time"), code="whole_series_only", argument="which")
    if is_whole or not may_be_one or len(meeting.occurrences()) == 1:
        return None
    days = days_named(ctx, which)
    if found := next((one for one in upcoming if not days or holds(days, one.start)), None):
        return found
    raise ToolError(ctx.speaker.say("series.not_then"), code="unknown_meeting", argument="which")


def from_now(meeting: Meeting, now: float) -> Meeting:
    """What is left of it, as its rule has it."""
    by_rule = replace(meeting, moved=(), skipped=())
    left = [one.start for one in by_rule.occurrences(now) if one.start > now]
    if not (meeting.rule and left):
        first = meeting.occurrences(now)[0]
        return replace(by_rule, starts_at=first.start, ends_at=first.end, rule="")
    skipped, rule = tuple(one for one in meeting.skipped if one in left), repeats.with_count(meeting.rule, len(left))
    return replace(by_rule, starts_at=left[0], ends_at=left[0] + meeting.length, rule=rule, skipped=skipped)


def with_skips(moved: Meeting, was: Meeting) -> Meeting:
    """The third meeting stays cancelled wherever the series goes."""
    old, new = (replace(one, skipped=()).occurrences() for one in (was, moved))
    return replace(moved, skipped=tuple(b.start for a, b in zip(old, new, strict=False) if a.start in was.skipped))


def new_rule(ctx: Context, was: Meeting, when: str) -> str:
    """One that `when` gives. It ends when the old one did, unless it has an end of its own."""
    wish = wish_or_none(when, ctx) if when.strip() and not _A_MERE_NAME.search(when) else None
    if not (wish and wish.rule) or repeats.pattern(wish.rule) == repeats.pattern(was.rule):
        return ""
    if not was.rule or repeats.pattern(wish.rule) != wish.rule:
        return wish.rule
    last = datetime.fromtimestamp(was.occurrences()[-1].original, UTC) + timedelta(days=6)
    return f"{wish.rule};UNTIL={last:%Y%m%dT%H%M%SZ}"


def carried_rule(ctx: Context, was: Meeting, only: Occurrence | None) -> str:
    """A card restates its time without its rule, so a new one carries over from the plan before."""
    before = None if only else planned(ctx.previous)
    return before.rule if before and repeats.shape(before.rule) != repeats.shape(was.rule) else ""


def named(meeting: Meeting, only: Occurrence | None) -> str:
    return exactly(only.start, meeting.zone) if only else ALL


def remarks(ctx: Context, meeting: Meeting, only: Occurrence | None) -> tuple[str, ...]:
    return (ctx.speaker.say_aloud("series.only_this" if only else "series.all_of_it"),) if meeting.rule else ()


def other(
    ctx: Context, meeting: Meeting, only: Occurrence | None, moved_to: float | None = None, now: float = 0
) -> tuple[Alternative, ...]:
    """The other scope. All of a series moves as far as the one occurrence would have."""
    changes = {"which": ALL if only else NEXT}
    if only and moved_to:
        first = meeting.local(from_now(meeting, now).starts_at)
        changes["when"] = exactly(
            (first + (meeting.local(moved_to) - meeting.local(only.original))).timestamp(), meeting.zone
        )
    label = ctx.speaker.say_aloud("series.whole_instead" if only else "series.next_instead")
    return (Alternative(label, changes),) if meeting.rule else ()
