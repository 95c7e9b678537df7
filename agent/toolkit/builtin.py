"""The tools that every Moim has. Their docstrings are written for the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from agent.calendars.connected.office import Office
from agent.policy.roles import EVERYONE
from agent.toolkit.arithmetic import evaluate
from agent.toolkit.identity import Addresses
from agent.toolkit.mail import mail_tool
from agent.toolkit.meetings import meeting_tools
from agent.toolkit.minutes import summarise_thread
from agent.toolkit.weather import OpenMeteo, weather_tool
from agent.tools.contract import Tool
from agent.tools.declare import tool


@tool(access="read", roles=[EVERYONE])
def calculate(expression: Annotated[str, "The whole sum: 367 * 489, 80 * (1 - 5%), mean(1, 2, 3)"]) -> str:
    """Exact arithmetic and statistics, on numbers that were given. Use for any calculation."""
    return evaluate(expression)


@dataclass(frozen=True, slots=True)
class Builtins:
    """What Moim itself brings to a toolbox."""

    tools: Sequence[Tool]
    addressed: Callable[[Tool], Tool] = lambda tool: tool  # tells a team's tool the speaker's trusted address


def builtin_tools(services: Office, weather: OpenMeteo) -> Builtins:
    tools = [
        calculate,
        *meeting_tools(services),
        *([mail_tool(services, services.mailer)] if services.mailer else ()),
        weather_tool(weather, services.clock),
        summarise_thread,
    ]
    return Builtins(tools, Addresses(services.db).given_to)
