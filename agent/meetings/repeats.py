"""A series: its rule made to fit its first day and to end, and what its card says of it."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from babel.dates import get_day_names

from agent.calendars.meeting import MOST_OCCURRENCES, Meeting
from agent.chat import times
from agent.chat.words import Words
from agent.errors import ToolError
from agent.scheduling.series import occurrences

UNLESS_TOLD = timedelta(days=364)  # how long a series with no end is booked for
LONGEST = timedelta(days=5 * 366)

_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")


def fitted(rule: str, first: datetime, say: Words) -> str:
    """The rule with a COUNT, on the weekday or date of `first`, so that a series can be moved by moving its start."""
    if not rule:
        return ""
    parts = _parts(rule)
    endless = {name: value for name, value in parts.items() if name not in ("COUNT", "UNTIL")}
    if [one.date() for one in occurrences(_rule(endless), first, first + timedelta(1), 1)] != [first.date()]:
        if "," in rule:
            raise ToolError(say("series.not_its_day"), code="not_in_series", argument="when")
        nth = "" if parts["FREQ"] != "MONTHLY" else (first.day + 6) // 7 if first.day <= 28 else -1
        own = {"BYDAY": f"{nth}{_DAYS[first.weekday()]}", "BYMONTHDAY": str(first.day)}
        endless |= {name: own[name] for name in own.keys() & endless.keys()}
    has_end = parts.keys() > endless.keys()
    held = occurrences(_rule(parts | endless), first, None if has_end else first + UNLESS_TOLD, MOST_OCCURRENCES + 1)
    if not has_end and len(held) == 1:  # a yearly one
        held = occurrences(_rule(endless), first, first + LONGEST, 5)
    if not held or len(held) > MOST_OCCURRENCES or held[-1] - first > LONGEST:
        raise ToolError(say("series.too_long", limit=MOST_OCCURRENCES), code="too_many", argument="when")
    return with_count(_rule(endless), len(held))


def pattern(rule: str) -> str:
    """Without its end."""
    return re.sub(r";(?:COUNT|UNTIL)=\w+", "", rule)


def shape(rule: str) -> str:
    """What stays the same when a series is moved to another day."""
    return re.sub(r"(BYDAY|BYMONTHDAY)=[\w-]+(?=;|$)", r"\1", pattern(rule))


def with_count(rule: str, count: int) -> str:
    return _rule(_parts(rule) | {"COUNT": str(count)})


def described(meeting: Meeting, say: Words) -> str:
    parts, held = _parts(meeting.rule), meeting.occurrences()
    interval = int(parts.get("INTERVAL", 1))
    how_often = say(f"series.{parts['FREQ'].lower()}{'_every' * (interval > 1)}", interval=interval)
    names = get_day_names("abbreviated", locale=say.first)
    by_day = [(nth, _DAYS.index(day)) for nth, day in re.findall(r"(-1|[1-5])?([A-Z]{2})", parts.get("BYDAY", ""))]
    days = [say(f"series.nth_{nth.replace('-1', 'last')}", day=names[day]) for nth, day in by_day if nth]
    days += filter(None, [times.weekdays([day for nth, day in by_day if not nth], say)])
    days += [
        say("series.last_day" if day == "-1" else "series.day", day=day)
        for day in re.findall(r"-?\d+", parts.get("BYMONTHDAY", ""))
    ]
    until = say("series.until", count=len(held), last=times.day(meeting.local(held[-1].start), say))
    return " · ".join(filter(None, (how_often, ", ".join(days), until)))


def clock_changes(meeting: Meeting, names_by_zone: Mapping[str, str], say: Words) -> Iterator[str]:
    """When daylight saving first shifts it for people in each other zone."""
    starts = [one.original for one in meeting.occurrences()]
    for zone, names in names_by_zone.items():
        first, *later = (meeting.local(start, zone) for start in starts)
        if shifted := next((one for one in later if one.time() != first.time()), None):
            was, now = times.clock(first, say), times.clock(shifted, say)
            yield say("series.shifts", names=names, day=times.day(shifted, say), was=was, now=now)


def _parts(rule: str) -> dict[str, str]:
    return dict(part.split("=") for part in rule.split(";"))


def _rule(parts: Mapping[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())
