"""The tool itself. Times are those of the place asked about."""

import re
from datetime import datetime
from typing import Annotated

from agent.clock import Clock
from agent.errors import ToolError
from agent.scheduling.finder import find, widen
from agent.toolkit.weather import places
from agent.toolkit.weather.periods import AHEAD, periods_of
from agent.toolkit.weather.report import Report
from agent.toolkit.weather.service import FORECAST_DAYS, OpenMeteo, Unit
from agent.tools.contract import Context, Tool, WithCard
from agent.tools.declare import tool

_NOW = ("", "now", "right now", "current", "currently", "지금", "현재")
_SAYS_NOW = re.compile(r"\b(?:now|current(?:ly)?|at the moment)\b|지금|현재", re.IGNORECASE)


def weather_tool(service: OpenMeteo, clock: Clock) -> Tool:
    @tool(access="read", timeout=15)
    async def get_weather(
        ctx: Context,
        city: Annotated[str, "In English, with any region they gave: 'Busan', 'Portland, Maine'"],
        unit: Unit = "celsius",
        when: Annotated[str, "Only if they named a time: their exact words"] = "",
    ) -> WithCard:
        """Only when asked about the weather, now or forecast. One call for each city."""
        town, when = await places.find(service, city), when.strip()
        now = datetime.fromtimestamp(clock.now(), town.timezone)
        asked = datetime.fromtimestamp(ctx.at, town.timezone)
        when = _as_asked(when, city, ctx)
        if when.casefold() in _NOW:
            when, periods = "", [(now, now + AHEAD)]
        else:
            periods = periods_of(when, asked, ctx.now if ctx.speaker.zone else asked)
        periods = [
            (max(start, now), end)
            for start, end in periods
            if end > now and (start.date() - now.date()).days < FORECAST_DAYS
        ]
        if not periods:
            raise ToolError(ctx.speaker.say("weather.out_of_range", days=FORECAST_DAYS), code="out_of_range")
        last = max(end for _, end in periods)
        forecast = await service.forecast(town, min((last.date() - now.date()).days + 1, FORECAST_DAYS), unit)
        report = Report(town, forecast, unit, now, periods, ctx.speaker.say_aloud)
        return WithCard(report.result(), report.card(), restated={"city": city, "unit": unit, "when": when})

    return get_weather


def _as_asked(when: str, city: str, ctx: Context) -> str:
    """Small models clip "next", leave the time out, work it out wrongly, or copy the message's heading."""
    messages = [said.words for said in ctx.said or ()]
    if when.casefold() not in _NOW and (widened := widen(when, messages)):
        return widened
    request = messages[0] if messages else ""
    typed = [found.text for found in find(request) if found.kind == "when"]
    if len(typed) == 1 and not _SAYS_NOW.search(request) and (when or not _is_asked_apart(city, typed[0], request)):
        return typed[0]
    return "" if f"{ctx.now:%Y-%m-%d %H:%M}" in when else when


def _is_asked_apart(city: str, phrase: str, request: str) -> bool:
    """As Seoul is in "Seoul? And Busan tomorrow"."""
    about_it = [one for one in re.split(r"[?.!;] ", request) if city.casefold() in one.casefold()]
    return bool(about_it) and not any(phrase in one for one in about_it)
