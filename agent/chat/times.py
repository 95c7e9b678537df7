"""Times and lengths as people read them."""

from collections.abc import Collection
from datetime import datetime, timedelta

from babel.dates import format_datetime, get_day_names

from agent.chat.cards import Moment
from agent.chat.words import Words, catalogue


def moment(start: datetime, end: datetime, say: Words) -> Moment:
    until = f" – {clock(end, say) if end.date() == start.date() else day_and_clock(end, say)}" * (end != start)
    name = str(start.tzinfo)
    # "Etc/GMT-9" is nine hours ahead, which nobody would guess.
    zone = (
        f"UTC{start:%z}".removesuffix("00").removesuffix("+00") if name.startswith("Etc/") else name.replace("_", " ")
    )
    brief = f"{_format(start, 'time.weekday', say)} {clock(start, say)}, {zone}"
    return Moment(start.timestamp(), end.timestamp(), f"{day_and_clock(start, say)}{until} ({zone})", brief)


def day_and_clock(when: datetime, say: Words) -> str:
    return _format(when, "time.day_and_clock", say)


def day(when: datetime, say: Words, year: bool = True) -> str:
    return _format(when, "time.date" if year else "time.date_short", say)


def short(when: datetime, say: Words) -> str:
    return f"{day(when, say, year=False)} {clock(when, say)}"


def clock(when: datetime, say: Words) -> str:
    return _format(when, "time.clock", say)


def weekdays(days: Collection[int], say: Words) -> str:
    """Monday is 0. What this returns can be typed back."""
    names, ordered = get_day_names("abbreviated", locale=say.first), sorted(days)
    if len(ordered) == len(names):
        return Words(say.first)("time.every_day")
    is_run = len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1
    return f"{names[ordered[0]]}-{names[ordered[-1]]}" if is_run else ", ".join(names[one] for one in ordered)


def length(duration: timedelta, say: Words) -> str:
    if duration >= timedelta(days=1) and not duration.seconds:
        return say("time.day" if duration.days == 1 else "time.days", days=duration.days)
    hours, minutes = divmod(round(duration.total_seconds() / 60), 60)
    key = "time.hours_minutes" if hours and minutes else "time.hours" if hours else "time.minutes"
    return say(key, hours=hours, minutes=minutes)


def _format(when: datetime, pattern: str, say: Words) -> str:
    return format_datetime(when, catalogue(say.first)[pattern], locale=say.first)
