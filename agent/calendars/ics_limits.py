"""Why an .ics file cannot be read, and how much work one may cost."""

import time
from calendar import monthrange
from datetime import MAXYEAR, datetime
from math import prod
from typing import Any, Literal

MAX_BYTES = 10 * 2**20
MAX_OCCURRENCES = 20_000  # in the time asked for
MAX_RULE_STEPS = 40_000  # of one repeat rule, from its start to the end of the time asked for: daily for a century
MAX_STEPS = 1_000_000  # of all the rules together
MAX_SECONDS = 20  # of processor time in expanding, for whatever the count of steps underestimates

Reason = Literal["empty", "too_large", "web_page", "not_calendar", "malformed", "unknown_zone", "too_many"]

_SENTENCES: dict[Reason, str] = {
    "empty": "The file is empty",
    "too_large": f"The file is larger than {MAX_BYTES // 2**20} MB",
    "web_page": "This is a web page, not a calendar",
    "not_calendar": "This is not an iCalendar (.ics) file in UTF-8",
    "malformed": "The calendar is damaged",
    "unknown_zone": "The calendar uses a time zone that it does not define",
    "too_many": "The calendar has too many occurrences",
}
_DAY = 86400
_PERIODS = {"MINUTELY": 60, "HOURLY": 3600, "DAILY": _DAY, "WEEKLY": _DAY, "MONTHLY": _DAY, "YEARLY": _DAY}


class UnreadableCalendar(Exception):
    """Its owner is unknown, never free. The `detail` names no event by its title, so others may see it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = "".join(filter(str.isprintable, detail))[:120]

    def __str__(self) -> str:
        return f"{_SENTENCES[self.reason]}: {self.detail}." if self.detail else f"{_SENTENCES[self.reason]}."


class Budget:
    def __init__(self) -> None:
        self._steps, self._deadline = 0.0, time.thread_time() + MAX_SECONDS

    def spend(self, steps: float) -> None:
        self._steps += steps
        if steps > MAX_RULE_STEPS or self._steps > MAX_STEPS or time.thread_time() > self._deadline:
            raise UnreadableCalendar("too_many", "its events repeat too often")


def steps_of(rule: Any, start: datetime, horizon: datetime) -> float:
    """About how much work `rule` is. The expansion cannot be interrupted, so it is weighed beforehand."""
    frequency, interval = str(rule.get("FREQ", [""])[0]).upper(), rule.get("INTERVAL", [1])[0]
    period = _PERIODS.get(frequency, 0)
    if frequency == "SECONDLY" or (0 < period < _DAY and rule.keys() & {"BYSETPOS", "BYSECOND"}):
        raise UnreadableCalendar("too_many", "its events repeat too often")
    if not period or interval < 1:
        raise UnreadableCalendar("malformed", "an event's RRULE cannot be read")
    each = prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    seconds = max((min([horizon, *rule.get("UNTIL", ())]) - start).total_seconds(), period)
    days = {"WEEKLY": len(rule.get("BYDAY", [0])) / 7, "MONTHLY": 1 / 7, "YEARLY": 1 / 24}.get(frequency, 1)
    steps: float = seconds / period / interval * each * days
    if (count := rule.get("COUNT", [-1])[0]) >= 0:
        steps = min(steps, count * each * 7)
    return steps if steps > MAX_RULE_STEPS else steps + first_gap(rule, start) / _DAY / 7


def first_gap(rule: Any, start: datetime) -> float:
    """Seconds to the first occurrence. For one that never comes, such as 30 February, dateutil would look until the
    year 9999. So it is asked in a year just before that, with the same calendar."""
    from dateutil.rrule import rrulestr
    from icalendar import vRecur

    if not any(part.startswith("BY") for part in rule):
        return 0
    twin = next(year for year in range(MAXYEAR - 28, 0, -1) if monthrange(year, 2) == monthrange(start.year, 2))
    endless: Any = vRecur({part: values for part, values in rule.items() if part not in ("UNTIL", "COUNT")})
    first = next(iter(rrulestr(endless.to_ical().decode(), dtstart=start.replace(year=twin))), None)
    if first is None:
        raise UnreadableCalendar("malformed", "an event's RRULE names no day that exists")
    return (first - start.replace(year=twin)).total_seconds()
