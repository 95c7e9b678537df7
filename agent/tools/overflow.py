"""More tools than a request can carry. The first are always offered, and the model asks for the rest by name."""

from collections.abc import Sequence
from dataclasses import replace

from agent.errors import ToolError
from agent.models.transcript import Entry, Reply
from agent.policy.roles import EVERYONE
from agent.policy.speaker import Speaker
from agent.tools.contract import Toolbox
from agent.tools.declare import tool

MOST_TOOLS = 128  # OpenAI refuses a request with more
ON_DEMAND = 28  # of those places


@tool(access="read", roles=[EVERYONE])
async def moim_load_tools(names: list[str]) -> str:
    """Load tools that are not offered yet, then call them. They are:"""
    if len(names) > ON_DEMAND:
        raise ToolError(f"Load at most {ON_DEMAND} at once.", code="invalid_arguments", argument="names")
    return "Those that exist are offered now."


def with_loader(tools: Toolbox, speaker: Speaker) -> Toolbox:
    """The tools as they stand, with `moim_load_tools` at the head of those that this speaker has to ask for."""
    allowed = [name for name, one in tools.items() if one.allows(speaker)] if len(tools) > MOST_TOOLS else []
    if len(allowed) <= MOST_TOOLS:
        return dict(tools)
    always, rest = allowed[: MOST_TOOLS - ON_DEMAND - 1], allowed[MOST_TOOLS - ON_DEMAND - 1 :]
    spec = replace(moim_load_tools.spec, description=f"{moim_load_tools.spec.description} {', '.join(rest)}")
    return {**{name: tools[name] for name in always}, spec.name: replace(moim_load_tools, spec=spec), **tools}


def at_hand(tools: Toolbox, entries: Sequence[Entry]) -> Toolbox:
    """Those up to `moim_load_tools`, and those that this conversation last loaded or called."""
    if moim_load_tools.name not in tools:
        return tools
    names = list(tools)
    always, rest = names[: (end := names.index(moim_load_tools.name) + 1)], names[end:]
    calls = (call for entry in reversed(entries) if isinstance(entry, Reply) for call in entry.calls)
    wanted = [
        name
        for call in calls
        for name in rest
        if name == call.name or (call.name == moim_load_tools.name and f'"{name}"' in call.arguments)
    ]
    return {name: tools[name] for name in (*always, *sorted([*dict.fromkeys(wanted)][:ON_DEMAND]))}
