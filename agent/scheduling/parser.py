"""From words to the facts they state: grammar.lark, and the meaning of each of its rules."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import add
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from agent.scheduling.errors import Unreadable, require
from agent.scheduling.facts import DAY_FACTS, Clock, Facts, Length, Mark, Phrase, Word
from agent.scheduling.terms import Request, compose
from agent.scheduling.words import has_korean

_SILENT = ("THE", "OF")
_PERIODS = {"weeks", "month", "months", "year", "years"}
_UNITS = {
    "second": Length(seconds=1),
    "minute": Length(seconds=60),
    "hour": Length(seconds=3600),
    "day": Length(days=1),
    "workday": Length(workdays=1),
    "week": Length(days=7),
    "month": Length(months=1),
    "year": Length(months=12),
}
_MARKS = {
    "FROM": Mark("BOUND", "since"),
    "THROUGH": Mark("BOUND", "by"),
    "BETWEEN": Mark("BOUND", "between"),
    "SINCE": Mark("BOUNDED", "since"),
    "UNTIL": Mark("BOUNDED", "by"),
    "INSIDE": Mark("BOUNDED", "by"),
    "AMID": Mark("BOUNDED", "between"),
    "AGO": Mark("BOUNDED", "before"),
    "LATER": Mark("BOUNDED", "after"),
}


class Unparsable(Unreadable):
    """The words stop making sense at `index`, whatever follows."""

    def __init__(self, index: int, detail: str = "", *, misplaced: bool = False) -> None:
        super().__init__("words", detail=detail)
        self.index = index
        self.misplaced = misplaced  # no rule allows that word there; otherwise the words before it clash


def parse(words: Sequence[Word]) -> Phrase:
    phrase: Phrase = _parse(words, "start")
    require("TO NUMBER MONTH NUMBER" not in " ".join(word.kind for word in words))  # "3-4 Jan 5" reads two ways
    return _settle_numbers(phrase)


def parse_wish(words: Sequence[Word]) -> Request:
    return compose(_parse(words, "wish"), korean=any(has_korean(word.text) for word in words))


def _parse(words: Sequence[Word], start: str) -> Any:
    parser, index = _parser(start).parse_interactive(""), 0
    try:
        for index, word in enumerate(words):  # noqa: B007  # the handlers read it
            if word.kind not in _SILENT:
                parser.feed_token(_token(word))
        return parser.feed_token(Token("$END", ""))
    except UnexpectedToken:
        raise Unparsable(index, misplaced=True) from None
    except Unreadable as error:
        raise Unparsable(index, error.detail) from None


@cache
def _parser(start: str) -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    # Beside the bytecode, where it can be written. Lark's usual place is the shared temporary folder, and it unpickles.
    tables = str(Path(__file__).with_name("__pycache__") / f"grammar.{start}.{sys.implementation.cache_tag}.tables")
    return Lark(
        grammar,
        start=start,
        parser="lalr",
        lexer="basic",
        transformer=_Meaning(),
        maybe_placeholders=False,
        cache=tables,
    )


def _token(word: Word) -> Token:
    token = Token(word.kind, word.text)
    token.value = word.value
    return token


@v_args(inline=True)
class _Meaning(Transformer[Token, Phrase]):
    def single(self, side: Facts) -> Phrase:
        require(not side.between and not side.closes)
        return Phrase(side)

    def since(self, first: Facts, _since: Token, last: Facts | None = None) -> Phrase:
        if last and (last.closes or not (last.length or last.ahead)):
            return Phrase(first, last)
        if last and last.ahead:  # 내일부터 3일 후
            if first.ahead == Length():
                return self.single(last)
            require(first.names_day and not last.ahead.seconds)
            return self.single(first + last.but(ahead=None, after=last.ahead))
        return self.single(first + Facts(opens=True) + (last or Facts()))  # 3시부터 한 시간

    def range(self, first: Facts, link: Token, last: Facts) -> Phrase:
        require(link.type != "AND" or first.between or last.closes)  # "Monday and Friday" is two days
        return Phrase(first, last)

    def side(self, *parts: Facts) -> Facts:
        return reduce(add, parts)

    def day(self, day: Token) -> Facts:
        return Facts(days=day.value)

    def offset(self, offset: Token) -> Facts:
        return Facts(after=offset.value)

    def next_month_named(self, shift: Token, month: Token) -> Facts:
        require(shift.value == 1)
        return Facts(month=month.value, next_time=True)

    def now(self, _now: Token) -> Facts:
        return Facts(ahead=Length())

    def weekday(self, day: Token) -> Facts:
        return Facts(weekday=day.value) if day.type == "WEEKDAY" else Facts(week_part=day.value)

    def which_weekday(self, which: Token, day: Token) -> Facts:
        return self.weekday(day) + Facts(which=which.value, not_today=which.type == "COMING" or None)

    def period(self, which: Token, unit: Token, _inside: Token | None = None) -> Facts:
        shift = 1 if which.type == "COMING" else which.value
        if unit.value == "hour":
            return self.next_length(which, _UNITS["hour"])
        return _period(unit.value, shift)

    def this_part(self, which: Token, part: Token) -> Facts:
        require(which.value in (0, 1))
        return Facts(days=which.value, part=part.value)

    def rest(self, _rest: Token, *period: Token) -> Facts:
        if not period:
            return Facts(rest=True)
        *which, unit = period
        require(unit.value != "hour" and not any(token.value for token in which))
        return _period(unit.value, 0) + Facts(rest=True)

    def week_of(self, unit: Token) -> Facts:
        require(unit.value in ("week", "month"))
        return Facts(week_of=True) if unit.value == "week" else Facts(months=0)  # "the 5th of the month"

    def numbered_week(self, unit: Token, number: Token) -> Facts:
        require(unit.value == "week")
        return Facts(nth_week=_whole(number))

    def week_of_date(self, unit: Token, day: Token, month: Token) -> Facts:
        require(unit.value == "week")
        return Facts(week_of=True) + self.date(day, month)

    def nth(self, nth: Token, counted: Token) -> Facts:
        if counted.value == "day":  # "the 8th day of January"
            return Facts(day=nth.value)
        if counted.value == "month" and "일" not in nth:  # "the third month of 2027"
            return Facts(month=nth.value if nth.value > 0 else 12)
        if counted.type == "UNIT":
            return self.week_of(counted) + Facts(day=nth.value) if "일" in nth else self.numbered_week(counted, nth)
        if nth.type == "ORDINAL" and (nth.value > 5 or "일" in nth):
            return Facts(day=nth.value, weekday=counted.value)
        return Facts(nth_weekday=nth.value, weekday=counted.value)

    def nth_week_part(self, nth: Token, part: Token) -> Facts:
        if nth.type == "ORDINAL" and (nth.value > 5 or "일" in nth):
            return Facts(day=nth.value, week_part=part.value)
        if part.value == "weekend":
            return Facts(nth_weekday=nth.value, week_part=part.value)
        require(has_korean(part) or "week" in part.split())  # "the first weekday" is one day
        return Facts(nth_week=nth.value, week_part=part.value)

    def date(self, *tokens: Token) -> Facts:
        facts = Facts()
        for token in tokens:
            match token.type:
                case "DATE":
                    facts += Facts(*token.value)
                case "DAY_AND_MONTH":
                    facts += Facts(day_and_month=token.value)
                case "YEAR":
                    facts += Facts(year=_whole(token))
                case "MONTH":
                    facts += Facts(month=token.value)
                case "NUMBER" | "ORDINAL":
                    facts += Facts(day=_whole(token))
        return facts

    def clock(self, *tokens: Token) -> Facts:
        return Facts(clock=_clock(tokens[-1]))

    def hour(self, hour: Token, minutes: Token | None = None, before: Token | None = None) -> Facts:
        count = _minutes(minutes) if minutes else 0
        return Facts(clock=hour.value._replace(minute=-count if before else count))

    def off_the_hour(self, minutes: Token, *rest: Token) -> Facts:
        clock, count = _clock(rest[-1]), _minutes(minutes)
        return Facts(clock=clock._replace(minute=clock.minute + (-count if rest[0].type == "TO" else count)))

    def number(self, number: Token) -> Facts:
        return Facts(number=Clock(int(number.value)) if number.value in range(25, 32) else _clock(number))

    def part_of_day(self, part: Token) -> Facts:
        return Facts(part=part.value)

    def zone(self, zone: Token) -> Facts:
        return Facts(zone=ZoneInfo(zone.value) if isinstance(zone.value, str) else zone.value)

    def length(self, *tokens: Token) -> Length:
        amounts = [token.value for token in tokens if token.type in ("AMOUNT", "MINUTES")]
        sizes = [_UNITS[unit].elapsed() for _, unit in amounts]
        require(sizes == sorted(set(sizes), reverse=True))  # "30 min 1 hour" is two lengths
        if tokens[-1].type == "HALF":
            amounts.append((0.5, amounts[-1][1]))
        months, days, seconds, workdays = (sum(count * _UNITS[unit][n] for count, unit in amounts) for n in range(4))
        require(months % 1 == workdays % 1 == 0 and months + days + seconds + workdays > 0)
        return Length(int(months), int(days), round(days % 1 * 86400 + seconds), int(workdays))

    def lasting(self, *children: Token | Length) -> Facts:
        return Facts(length=_length(children))

    def ahead(self, *children: Token | Length) -> Facts:
        return Facts(ahead=_length(children))

    def ago(self, length: Length, _ago: Token) -> Facts:
        return Facts(ahead=Length(*(-count for count in length)))

    def after(self, length: Length, link: Token) -> Facts:
        if not length.seconds and not link.startswith(("start", "begin")):
            return Facts(after=Length(*(-count for count in length)) if link.value == "before" else length)
        require(link.type == "FROM")
        return Facts(length=length, opens=True)  # "2 hours from 9"

    def within(self, *children: Token | Length) -> Facts:
        require(all(not child.value for child in children if isinstance(child, Token) and child.type == "DAY"))
        require(not any(isinstance(child, Token) and child.value in (-1, -2, 2, "before") for child in children))
        return Facts(within=_length(children), days=0)

    def within_period(self, _within: Token, which: Token, unit: Token) -> Facts:
        return self.period(which, unit)

    def first_length(self, nth: Token, length: Length) -> Facts:
        """ "The first 2 weeks of March". Otherwise the length is a date's: "the 5th, 2 hours"."""
        if nth.type == "ORDINAL" and (length.seconds or nth != "first"):
            return Facts(day=nth.value, length=length)
        require(abs(nth.value) == 1 and not length.seconds)
        return Facts(stretch=Length(*(count * nth.value for count in length)))

    def next_length(self, which: Token, length: Length, _long: Token | None = None) -> Facts:
        if which.value == -1 and not length.seconds:  # "the last 3 days of March"
            return Facts(stretch=Length(*(-count for count in length)))
        require(which.type != "SHIFT" or which.value == 1)
        return Facts(within=length, days=0 if length.seconds else 1)

    def range_mark(self, mark: Token) -> Facts:
        return {"FROM": Facts(opens=True), "BETWEEN": Facts(between=True)}.get(mark.type) or Facts(closes=True)

    def joint(self, _word: Token) -> Facts:
        return Facts()

    def owner(self, owner: Token) -> Facts:
        return Facts(owner=owner.value)

    def wish(self, *items: Facts | Mark) -> Sequence[Facts | Mark]:
        return items

    def mark(self, word: Token) -> Mark:
        require(word.type not in ("AGO", "LATER") or has_korean(word))  # "Friday later" is not after Friday
        return _MARKS.get(word.type) or Mark(word.type, word.value or "")

    def repeat(self, word: Token) -> Facts:
        interval, unit = word.value.split()
        return Facts(every=unit, interval=int(interval))

    def every(self, *children: Token | Length) -> Facts:
        interval = next(child.value or 1 for child in children if isinstance(child, Token))
        if len(children) == 1:
            return Facts(interval=interval)
        months, days, seconds, workdays = _length(children)
        require(interval == 1 and not seconds and not workdays and not (months and days))
        unit, count = ("month", months) if months else ("day", days) if days % 7 else ("week", days // 7)
        return Facts(every=unit, interval=count)

    def count(self, count: Token) -> Facts:
        return Facts(count=count.value)

    def portion(self, third: Token, whole: Facts | None = None) -> Facts:
        return Facts(portion=third.value) + (Facts(weeks=0) if whole == Facts(week_of=True) else whole or Facts())

    def bare_nth(self, nth: Token) -> Facts:
        return Facts(nth_week=nth.value)

    def any_time(self, _word: Token) -> Facts:
        return Facts(part="day")


def _settle_numbers(phrase: Phrase) -> Phrase:
    """A bare number is a day of the month in "Nov 19-20", and an hour in "3-4pm" and "tomorrow 3"."""
    first, last = phrase
    if last is None:
        if (number := first.number) and number.minute > 12 and len(first.stated()) == 1:
            if number.hour > 12 or number.minute > 31:  # 16.45
                return Phrase(Facts(clock=number))
            require(number.minute % 15)  # 10.30 is as likely a time
            return Phrase(Facts(day_and_month=(number.hour, number.minute)))  # 4.22
        if number and first.weekday is not None and first.clock and not number.minute:
            return Phrase(first.but(number=None) + Facts(day=number.hour))  # "Friday 8 at 4"
        if number:
            named_day = first.days is not None or (first.weekday is not None and number.hour <= 12)
            require(first.part or first.opens or first.zone or (named_day if first.day is None else not first.month))
        return Phrase(_number_as_hour(first))
    if first.ahead == Length() and not (last.clock or last.part or last.number):  # "between now and Friday"
        first = first.but(ahead=None, days=0)
    if (
        (first.clock or first.number)
        and last.clock
        and first.names_day
        and last.names_day
        and last.only(DAY_FACTS) == last.only(_PERIODS)
    ):
        first, last = first + last.only(_PERIODS), last.but(**dict.fromkeys(_PERIODS))  # "Monday 1-3pm next week"
    return Phrase(_settle_side(first, last), _settle_side(last, first))


def _settle_side(side: Facts, other: Facts) -> Facts:
    among_dates = (
        not (other.number or other.clock)
        if other.day or other.day_and_month
        else any(each.month or each.months is not None for each in (side, other))
    )
    if side.number and among_dates and not (side.day or side.number.minute):
        return replace(side, number=None, day=side.number.hour)
    return _number_as_hour(side)


def _number_as_hour(side: Facts) -> Facts:
    require(not side.number or side.number.hour < 25)
    return replace(side, number=None) + Facts(clock=side.number) if side.number else side


def _period(unit: str, shift: Any) -> Facts:
    return Facts(**{f"{unit}s": shift})


def _clock(token: Token) -> Clock:
    if isinstance(token.value, Clock):
        return token.value
    _, _, minutes = token.partition(".")
    require(len(minutes) != 1 and token.value < 25)  # 6.45 is a time, 6.5 is not
    return Clock(int(token.value), int(minutes or 0), half="24h" if token.startswith("0") else "either")


def _minutes(token: Token) -> int:
    count = 30 if token.type == "HALF" else token.value[0] if token.type == "MINUTES" else token.value
    require(count % 1 == 0 and count < 60 and (token.type != "NUMBER" or len(token) > 1))
    return int(count)


def _whole(token: Token) -> int:
    require(token.value % 1 == 0)
    return int(token.value)


def _length(children: Sequence[Token | Length]) -> Length:
    return next(child for child in children if isinstance(child, Length))
