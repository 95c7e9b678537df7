"""Reads an .ics file into occurrences, or says why it cannot. The libraries load on first use, being slow to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from agent.calendars.ics_limits import MAX_BYTES, MAX_OCCURRENCES, Budget, UnreadableCalendar, first_gap, steps_of
from agent.scheduling.intervals import Interval, gaps, merged
from agent.scheduling.zones import find_zone

Component = Any  # icalendar types each property as a union of thirty classes

_TIMING = re.compile("DTSTART|DTEND|DURATION|RRULE|EXRULE|RDATE|EXDATE|RECURRENCE-ID")
_ENDS = ("DTSTART", "DTEND")
_LAST_YEAR = 2999  # "for ever" is often written as 9999, where sums overflow


@dataclass(frozen=True, slots=True)
class Occurrence:
    uid: str
    title: str
    start: float
    end: float
    all_day: bool
    blocks: bool  # False if it is marked free, or the owner declined it
    original: datetime | None = None  # in a series, the start that the rule gives it
    event: Component = field(default_factory=dict, compare=False, repr=False)  # the VEVENT that describes it


def read_calendar(
    data: bytes, start: float, end: float, zone: tzinfo, owner_addresses: Collection[str] = ()
) -> list[Occurrence]:
    """What touches the time from `start` to `end`, in order, without what is cancelled.

    `zone` is the owner's. It places all-day and floating times, unless the calendar names a zone of its own.
    """
    found: list[Occurrence] = []
    budget = Budget()
    try:
        for calendar in _parse(data):
            for one in _Reading(calendar, (start, end), zone, owner_addresses, budget).occurrences():
                if one.start < end and (one.end > start or one.start == start):
                    found.append(one)
                if len(found) > MAX_OCCURRENCES:
                    raise UnreadableCalendar("too_many", f"more than {MAX_OCCURRENCES:,} fall in the time asked for")
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RecursionError) as error:
        # The libraries meet damage with whatever error comes, and may quote the calendar in it.
        raise UnreadableCalendar("malformed", "a line of it cannot be read") from error
    return sorted(found, key=lambda one: (one.start, one.end, one.uid))


def busy_times(occurrences: Iterable[Occurrence]) -> list[Interval]:
    return merged((one.start, one.end) for one in occurrences if one.blocks)


def _parse(data: bytes) -> list[Component]:
    if len(data) > MAX_BYTES:
        raise UnreadableCalendar("too_large")
    text = data.decode("utf-8-sig", "replace").strip()  # a title cut inside a character must not lose the times
    if not text:
        raise UnreadableCalendar("empty")
    if not re.match("BEGIN:VCALENDAR", text, re.IGNORECASE):
        is_page = re.search(r"<(!doctype html|html|head|body)\b", text[:2000], re.IGNORECASE)
        raise UnreadableCalendar("web_page" if is_page else "not_calendar")
    from icalendar import Calendar

    text = re.sub(r"(?<![ \t])[ \t]++\n(?![ \t])", "\n", re.sub(r"\r\n?", "\n", text))  # spaces that an editor left
    text = re.sub(r"\n(?:R|EX)RULE:(?=\n)", "", text)  # once parsed, no rule and a garbled rule look the same
    begun, ended = (sorted(re.findall(rf"(?m)^{edge}:(.*)", text.upper())) for edge in ("BEGIN", "END"))
    calendars = Calendar.from_ical(text, multiple=True) if begun == ended else []
    if len(calendars) != begun.count("VCALENDAR") or not calendars:  # the parser drops what is left open
        raise UnreadableCalendar("malformed", "it is cut short, or its BEGIN and END lines do not pair up")
    return list(calendars)


class _Reading:
    """One VCALENDAR.

    Each series is put on its own wall clock before the library expands it. Left with zones, the library confuses local
    and UTC exceptions, ends a series a day early, and lends one calendar's zone definitions to the next.
    """

    def __init__(
        self, calendar: Component, span: Interval, zone: tzinfo, addresses: Collection[str], budget: Budget
    ) -> None:
        self.calendar, self.span, self.budget = calendar, span, budget
        stated = addresses or [*lines(calendar, "X-WR-CALNAME"), *lines(calendar, "X-OWNER")]
        self.owner = {_address(one) for one in stated if "@" in one}
        self.definitions = {str(one.get("TZID")): one for one in calendar.walk("VTIMEZONE")}
        self.zones: dict[str, tzinfo | None] = {}
        home = next((self._zone(str(name)) for name in lines(calendar, "X-WR-TIMEZONE")), None)
        self.home = zone if home is None or _is_utc(home) else home
        self.utc_repeats_in = home or UTC

    def occurrences(self) -> Iterator[Occurrence]:
        if _word(self.calendar, "CALSCALE") not in ("", "GREGORIAN"):
            raise UnreadableCalendar("malformed", "it is not Gregorian")
        by_uid: defaultdict[object, list[Component]] = defaultdict(list)
        for event in self.calendar.walk("VEVENT"):
            _check(event)
            by_uid[str(event.get("UID", "")) or id(event)].append(event)
        for events in by_uid.values() if _word(self.calendar, "METHOD") != "CANCEL" else ():
            for series in _series(events):
                yield from self._expand(series)
        yield from self._published()

    def _expand(self, series: list[Component]) -> Iterator[Occurrence]:
        import recurring_ical_events
        from icalendar import Calendar

        first = self._moment(series[0]["DTSTART"])
        zone = getattr(first, "tzinfo", None) or self.home
        if _is_utc(zone) and "RRULE" in series[0]:
            zone = self.utc_repeats_in
        start, end = (_wall(datetime.fromtimestamp(edge, UTC), zone) for edge in self.span)
        start, end = start - timedelta(hours=3), end + timedelta(hours=3)  # a wall clock can run backwards
        plain: Component = Calendar()
        for number, event in enumerate(series):
            plain.add_component(self._on_wall_clock(event, number, zone, not isinstance(first, datetime), start, end))
        found: list[Component] = recurring_ical_events.of(plain).between(start, end)
        self.budget.spend(0)
        repeats = any(name in event for event in series for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
        for one in found:
            event = series[int(one["X-NUMBER"])]
            if _word(event, "STATUS") != "CANCELLED":
                begins, ends = (_aware(one[name].dt, zone).timestamp() for name in _ENDS)
                all_day = not isinstance(event["DTSTART"].dt, datetime)
                all_day |= _word(event, "X-MICROSOFT-CDO-ALLDAYEVENT") == "TRUE"
                uid, title = text_of(event, "UID"), text_of(event, "SUMMARY")
                original = _aware(one["RECURRENCE-ID"].dt, zone) if repeats else None
                yield Occurrence(uid, title, begins, max(begins, ends), all_day, self._blocks(event), original, event)

    def _on_wall_clock(
        self, event: Component, number: int, zone: tzinfo, of_days: bool, since: datetime, horizon: datetime
    ) -> Component:
        """Only the times of `event`, without zones. `of_days` says that its series is of whole days."""
        from dateutil.rrule import rrulestr
        from icalendar import Event

        def instance(value: date) -> date:
            if not isinstance(value, datetime):
                return value
            if of_days and value.time() == datetime.min.time():
                return value.date()  # midnight, in whichever zone the writer chose
            return _wall(value, zone).date() if of_days else _wall(value, zone)

        start, end = (_wall(edge, zone) for edge in self._ends(event, zone))
        plain = Event({"UID": "series", "X-NUMBER": number, "SEQUENCE": _sequence(event)})
        plain.add("DTSTART", start)
        plain.add("DTEND", end)
        if replaced := event.get("RECURRENCE-ID"):
            plain.add("RECURRENCE-ID", instance(self._moment(replaced)), {"RANGE": replaced.params.get("RANGE", "")})
        for skipped in self._listed(event, "EXDATE"):
            plain.add("EXDATE", [instance(skipped)])
        for extra in self._listed(event, "RDATE"):
            plain.add("RDATE", [_extra(extra, start, zone)])
        for line in lines(event, "RRULE"):
            plain.add("RRULE", self._rule(line, zone, start, horizon))
        for line in lines(event, "EXRULE"):  # which the library passes over
            rule = rrulestr(self._rule(line, zone, start, horizon).to_ical().decode(), dtstart=start)
            if excluded := rule.between(max(since, end) - (end - start), horizon, inc=True):
                plain.add("EXDATE", excluded)
        return plain

    def _rule(self, line: Any, zone: tzinfo, start: datetime, horizon: datetime) -> Any:
        """With its end on the wall clock, and paid for."""
        from icalendar import vRecur

        rule: Any = vRecur(line)
        if until := next(iter(rule.get("UNTIL", ())), None):
            is_moment = isinstance(until, datetime)
            rule["UNTIL"] = [_wall(until, zone) if is_moment else datetime.combine(until, datetime.max.time())]
        self.budget.spend(steps_of(rule, start, horizon))
        return rule

    def _ends(self, event: Component, zone: tzinfo) -> tuple[date, date]:
        start = self._moment(event["DTSTART"])
        end = self._moment(event["DTEND"]) if "DTEND" in event else start
        if "DTEND" not in event and "DURATION" in event:
            _, end = _period(_aware(start, zone), event["DURATION"].dt)
        if not isinstance(start, datetime) and _wall(start, zone) == _wall(end, zone):
            end = start + timedelta(days=1)
        return start, end

    def _published(self) -> Iterator[Occurrence]:
        """Free/busy data says nothing of the time that it does not cover, so that time is not free."""
        covered = []
        for listing in self.calendar.walk("VFREEBUSY"):
            uid = str(listing.get("UID", ""))
            for period in lines(listing, "FREEBUSY"):
                start, end = map(self._seconds, _period(*self._moment(period)))
                if period.params.get("FBTYPE", "").upper() != "FREE":
                    yield Occurrence(uid, "", start, end, False, True)
            edges = [self._seconds(self._moment(listing[name])) for name in _ENDS if name in listing]
            covered.append((edges[0], edges[1]) if len(edges) == 2 else self.span)
        if covered and not self.calendar.walk("VEVENT"):
            yield from (Occurrence("", "", start, end, False, True) for start, end in gaps(covered, *self.span))

    def _blocks(self, event: Component) -> bool:
        for one in lines(event, "ATTENDEE"):
            if str(one.params.get("PARTSTAT")).upper() == "DECLINED" and self.owner & {
                _address(one),
                _address(one.params.get("EMAIL", "")),  # iCloud puts an id in the value
            }:
                return False
        if status := _word(event, "X-MICROSOFT-CDO-BUSYSTATUS"):
            return status not in ("FREE", "WORKINGELSEWHERE")
        return _word(event, "TRANSP") != "TRANSPARENT"

    def _seconds(self, value: date) -> float:
        return _aware(value, self.home).timestamp()

    def _listed(self, event: Component, name: str) -> list[Any]:
        return [self._zoned(one.dt, line.params.get("TZID")) for line in lines(event, name) for one in line.dts]

    def _moment(self, line: Any) -> Any:
        return self._zoned(line.dt, line.params.get("TZID"))

    def _zoned(self, value: Any, name: str | None) -> Any:
        if isinstance(value, tuple):
            return tuple(self._zoned(edge, name) for edge in value)
        if not name or not isinstance(value, datetime):
            return value
        if (zone := self._zone(name)) is None:
            raise UnreadableCalendar("unknown_zone", name)
        return value.replace(tzinfo=zone)

    def _zone(self, name: str) -> tzinfo | None:
        """A standard name is trusted over the calendar's definition, which often has only this year's rules."""
        from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

        if name not in self.zones:
            paths = [name.split("/", parts)[-1] for parts in range(4)]  # "/mozilla.org/20050126_1/Europe/Berlin"
            known = WINDOWS_TO_OLSON.get(name) or next(filter(None, map(find_zone, paths)), None)
            definition: Any = self.definitions.get(name)
            if definition is not None and not (known and (name in WINDOWS_TO_OLSON or name.endswith(known))):
                for part in definition.subcomponents:
                    for rule in lines(part, "RRULE"):
                        if rule["FREQ"] != ["YEARLY"] or {"BYHOUR", "BYMINUTE"} & {k for k in rule if rule[k][1:]}:
                            raise UnreadableCalendar("malformed", f"the clocks of {name} change too often")
                        first_gap(rule, _wall(part["DTSTART"].dt, UTC))
                self.zones[name] = definition.to_tz(lookup_tzid=False)
            else:
                self.zones[name] = ZoneInfo(known) if known else None
        return self.zones[name]


def _check(event: Component) -> None:
    """The parser lets a bad line of an event pass. That is harmless in a description, but not in a time."""
    for name, problem in event.errors:
        if broken := _TIMING.search(name or problem):
            raise UnreadableCalendar("malformed", f"an event's {broken[0]} cannot be read")
    if "DTSTART" not in event:
        if "RECURRENCE-ID" not in event or _word(event, "STATUS") != "CANCELLED":
            raise UnreadableCalendar("malformed", "an event has no start")
        event["DTSTART"] = event["RECURRENCE-ID"]


def _series(events: list[Component]) -> list[list[Component]]:
    """Each newest event with the changes to its occurrences. Some writers give one UID to different events."""
    changes = [event for event in events if "RECURRENCE-ID" in event]
    originals = [event for event in events if "RECURRENCE-ID" not in event]
    newest = max(map(_sequence, originals), default=0)
    distinct = {
        tuple(line.to_ical() for name in (*_ENDS, "DURATION", "RRULE") for line in lines(event, name)): event
        for event in originals
        if _sequence(event) == newest
    }
    return [[event, *changes] for event in distinct.values()] or [changes]


def _extra(value: Any, start: datetime, zone: tzinfo) -> datetime | tuple[datetime, ...]:
    """An RDATE on the wall clock. A bare date takes the time of day from `start`."""
    if isinstance(value, tuple):
        return tuple(_wall(edge, zone) for edge in _period(*value))
    return _wall(value, zone) if isinstance(value, datetime) else datetime.combine(value, start.time())


def _period(start: Any, end: Any) -> tuple[datetime, datetime]:
    """Of a duration, the days follow the wall clock and the rest is elapsed time."""
    if isinstance(end, timedelta):
        day, rest = start + timedelta(end.days), end - timedelta(end.days)
        end = (day.astimezone(UTC) if day.tzinfo else day) + rest
    return start, end


def _wall(value: date, zone: tzinfo) -> datetime:
    if value.year > _LAST_YEAR:
        value = date(_LAST_YEAR, 1, 1)
    if not isinstance(value, datetime):
        return datetime.combine(value, datetime.min.time())
    return value.astimezone(zone).replace(tzinfo=None) if value.tzinfo else value


def _aware(value: date, zone: tzinfo) -> datetime:
    return value if isinstance(value, datetime) and value.tzinfo else _wall(value, zone).replace(tzinfo=zone)


def _is_utc(zone: tzinfo) -> bool:
    return str(zone) in ("UTC", "Etc/UTC")


def lines(component: Component, name: str) -> list[Any]:
    found = component.get(name, [])
    return found if isinstance(found, list) else [found]


def text_of(component: Component, name: str) -> str:
    return str(next(iter(lines(component, name)), ""))


def _word(component: Component, name: str) -> str:
    return text_of(component, name).strip().upper()


def _sequence(event: Component) -> int:
    return max((int(number) for number in lines(event, "SEQUENCE") if isinstance(number, int)), default=0)


def _address(text: str) -> str:
    return text.strip().lower().removeprefix("mailto:")
