"""`moim slots`: the slot search over .ics files, for people and for scripts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import click

from agent.calendars.ics_limits import MAX_BYTES, UnreadableCalendar
from agent.calendars.ics_reading import busy_times, read_calendar
from agent.scheduling.grid import Cell, Grid, week_grid
from agent.scheduling.hours import EVERY_DAY, MIDNIGHT, Hours, days_around, on_days, read_hours
from agent.scheduling.intervals import Interval, common, gaps
from agent.scheduling.reader import read_duration, read_wish
from agent.scheduling.slots import MAX_ATTENDEES, Attendee, BeyondLimit, Slot, all_slots, best_slots, searchable

DEFAULT_LENGTH = timedelta(minutes=30)
_MARKS: dict[Cell, str] = {"all": "#", "perhaps": "?", "most": "+", "few": "-", "none": ".", "outside": " "}
_LEGEND = "Free, of the calendars read:  # all   + most   - half or fewer   . none"


@dataclass(frozen=True)
class Question:
    """The hours and the weekend are cut out of `windows` and `starts`, so that no rule of the search can pass them."""

    now: float
    zone: tzinfo
    length: float
    hours: Hours
    windows: list[Interval]
    starts: list[float]

    @classmethod
    def read(cls, phrase: str, duration: str | None, hours_text: str | None, moment: datetime) -> "Question":
        now, zone = moment.timestamp(), moment.tzinfo or UTC
        hours = Hours(*read_hours(hours_text)) if hours_text is not None else Hours()
        wish = read_wish(phrase, moment, hours=(hours.start // 60, min(-(-hours.end // 60), 24)))
        if wish.rule:
            raise ValueError(f'"{phrase}" repeats. Ask about one day or one span, such as "next Tuesday".')
        in_phrase = None if wish.exact and wish.exact.end else wish.length
        length = (read_duration(duration) if duration is not None else in_phrase or DEFAULT_LENGTH).total_seconds()
        windows = [(start.timestamp(), end.timestamp()) for start, end in wish.windows]
        starts = [start.timestamp() for start in wish.starts]
        if wish.exact and wish.exact.end and (duration is not None or (wish.exact.end - wish.exact.start).days):
            # With a duration, "Monday 9 to 12" is where to look and not the meeting itself.
            windows = [(wish.exact.start.timestamp(), wish.exact.end.timestamp())]
        elif wish.exact:
            starts = [wish.exact.start.timestamp()]
            length = wish.exact.end.timestamp() - starts[0] if wish.exact.end else length
        if length <= 0:
            raise ValueError("The duration must be more than nothing.")
        starts = [start for start in starts if start >= now]
        if asked := searchable(windows or [(start, start + length) for start in starts], now):
            days = days_around(asked[0][0], asked[-1][1], zone)
            has_own_hours = wish.names_hours and all(end - start < MIDNIGHT * 60 for start, end in asked)
            bounds = (0, MIDNIGHT) if has_own_hours and hours_text is None else (hours.start, hours.end)
            weekend = [day for day in days if day.weekday() not in hours.days and not wish.names_days]
            asked = common(asked, on_days((day for day in days if day not in weekend), *bounds, zone))
        fitting = [start for start in starts if not gaps(asked, start, start + length)]
        return cls(now, zone, length, replace(hours, days=EVERY_DAY), asked if fitting or windows else [], fitting)


@dataclass(frozen=True)
class Answer:
    zone: tzinfo
    slots: list[Slot]
    best: list[Slot]  # which may be misses
    unknown: dict[str, str]  # the file as it was given, and why
    is_blind: bool  # no calendar could be read
    grid: Grid

    def as_json(self) -> str:
        slots = [{"start": self._at(one.start).isoformat(), "end": self._at(one.end).isoformat()} for one in self.slots]
        return json.dumps({"slots": slots, "unknown": list(self.unknown)}, ensure_ascii=False)

    def reasons(self) -> list[str]:
        return [f"{name} is unknown. {why}" for name, why in self.unknown.items()]

    def as_text(self) -> str:
        if self.slots:
            heading = f"Free in {'the calendars that could be read' if self.unknown else 'every calendar'}"
            times = [f"{heading} ({self.zone}):", *(f"  {self._span(one)}" for one in self.slots)]
        elif self.best and not self.best[0].is_miss:
            times = ["No free time starts on an hour or a half hour. Leave out --all to see those in between."]
        elif self.best:
            lines = (f"  {self._span(one)}  busy: {', '.join(one.absent)}" for one in self.best)
            times = [f"No time is free in every calendar. The nearest ({self.zone}):", *lines]
        elif self.is_blind:
            times = ["No calendar could be read, so no time is known to be free."]
        else:
            times = ["There is no time to search: it is past, too short, outside the hours or on a weekend."]
        return "\n\n".join("\n".join(part) for part in (times, self._drawn(), self.reasons()) if part)

    def _drawn(self) -> list[str]:
        rows = [f"{day:%a %d %b} " + "".join(f"{_MARKS[one]:>3}" for one in cells) for day, cells in self.grid.rows]
        heading = " " * 11 + "".join(f"{hour:3}" for hour in self.grid.hours)
        return [heading, *map(str.rstrip, rows), _LEGEND] if rows else []

    def _span(self, slot: Slot) -> str:
        return f"{self._at(slot.start):%a %d %b %Y %H:%M}–{self._at(slot.end):%H:%M}"

    def _at(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)


def answer(question: Question, files: Sequence[str], every: bool) -> Answer:
    if len(files) > MAX_ATTENDEES:
        raise BeyondLimit("attendees", MAX_ATTENDEES)
    windows, now, zone = question.windows, question.now, question.zone
    start, end = (windows[0][0], windows[-1][1]) if windows else (now, now)
    people, unknown = [], {}
    for path in dict.fromkeys(files):
        name, busy = click.format_filename(path), []
        try:
            with Path(path).open("rb") as file:
                busy = busy_times(read_calendar(file.read(MAX_BYTES + 1), start, end, zone))
        except UnreadableCalendar as error:
            unknown[name] = str(error)
        except OSError as error:
            unknown[name] = f"The file cannot be opened: {error.strerror}."
        people.append(Attendee(name, zone, question.hours, busy, known=name not in unknown))
    if len(unknown) == len(people):
        return Answer(zone, [], [], unknown, True, Grid())
    asked = (people, windows, question.length, now)
    best = best_slots(*asked, starts=question.starts, any_hour=True)
    slots = all_slots(*asked, starts=question.starts, any_hour=True) if every else best
    grid = week_grid([one for one in people if one.known], windows, zone, now, any_hour=True)
    return Answer(zone, [one for one in slots if not one.is_miss], best, unknown, False, grid)
