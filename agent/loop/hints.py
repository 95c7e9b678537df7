"""A line under a message, where code can tell what it needs. A small model heeds that more than any description."""

from collections.abc import Sequence
from dataclasses import replace

from agent.loop import claims, prompt
from agent.models.transcript import Entry, Reply, Said
from agent.policy.speaker import Speaker
from agent.tools.contract import Toolbox


async def hinted(said: Said, earlier: Sequence[Entry], tools: Toolbox, speaker: Speaker, may_be_an_aside: bool) -> Said:
    tool = await _needed(said.words, earlier, tools, speaker) if speaker.settings["source"] == "off" else ""
    # In place of the offer to stay silent, which small models take whatever was asked.
    hint = prompt.MAY_FIT.format(tool) if tool else prompt.MAY_BE_AN_ASIDE * may_be_an_aside
    return replace(said, text=f"{said.text}\n{hint}") if hint else said


async def _needed(request: str, earlier: Sequence[Entry], tools: Toolbox, speaker: Speaker) -> str:
    if claims.asks_for_a_change(request, earlier):
        likely = tools.get(claims.likely_tool(request, earlier))
        is_a_later_turn = any(isinstance(entry, Reply) for entry in earlier)  # which is when models stop calling
        return likely.name if likely and is_a_later_turn and likely.allows(speaker) else ""
    for tool in [*tools.values()]:
        if tool.covers and tool.allows(speaker) and not tool.is_confidential(speaker) and await tool.covers(request):
            return tool.name
    return ""
