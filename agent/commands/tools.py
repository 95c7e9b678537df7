"""`/moim-admin tool`. Confirm is no property of a tool, so there is no way to switch it off."""

import re
from collections.abc import Iterable
from dataclasses import replace

from agent.chat.cards import (
    CARD_FIELDS,
    PICKER_CHOICES,
    Card,
    Choice,
    Field,
    Form,
    Input,
    Line,
    Picker,
    Rejection,
    line_of,
)
from agent.chat.events import CHANNEL_MENTION
from agent.chat.text import shortened
from agent.commands.command import ADMIN_ROOT, Command, Run, fitting, option, run_button, run_form
from agent.commands.roles import known_roles
from agent.errors import Refusal
from agent.policy.roles import EVERYONE
from agent.policy.settings import settings_at, store
from agent.policy.tool_rules import ANYWHERE, Rule, as_stored, rule_for, rule_key
from agent.policy.values import is_off, one_of, read_channel
from agent.tools.contract import Tool, is_restricted
from storage.database import Tx

_CHANGES = ("on", "off", "roles", "channels", "approvers", "open", "private", "reset", "edit")
_DEFAULT = ("default", "기본")
_ALL = ("all", "any", "anywhere", "전체")


async def _tool(run: Run) -> Card | Form:
    if not run["name"]:
        return _listing(run)
    tool = run.tools[one_of(run["name"], list(run.tools), run.say)]
    if not run["change"]:
        return _card(run, tool, rule_for(run.speaker.settings, tool.name))
    if run["change"].casefold() in ("confirm", "confirmation"):
        raise Refusal(run.say("tools.confirm_stays"))
    change = one_of(run["change"], _CHANGES, run.say)
    if change == "edit":
        return _form(run, tool)
    if change in ("roles", "channels", "approvers") and not run["value"]:
        raise Refusal(run.say("command.missing", option="VALUE", usage=TOOL.synopsis))
    return await _save(run, tool, await _read(run, tool, change, run["value"]))


async def _submit(run: Run) -> Card | Rejection:
    tool = run.tools[one_of(run.detail, list(run.tools), run.say)]
    form, changes = _form(run, tool), dict[str, object]()
    for shown in form.inputs:
        try:
            if run[shown.name] != shown.value:
                changes |= await _read(run, tool, shown.name, run[shown.name] or "none")
        except Refusal as refusal:
            return await run.rejected(form, refusal, shown.name)
    return await _save(run, tool, changes)


async def _read(run: Run, tool: Tool, change: str, value: str) -> dict[str, object]:
    """The attributes of the rule that change."""
    if change in ("roles", "channels", "approvers", "open"):
        return await _read_list(run, tool, change, value)
    if value:
        raise Refusal(run.say("command.too_many", text=shortened(value, 80), usage=TOOL.synopsis))
    if change == "reset":
        return {name: getattr(Rule(), name) for name in Rule.__dataclass_fields__}
    return {"private": True, "open_in": ()} if change == "private" else {"enabled": change == "on"}


async def _read_list(run: Run, tool: Tool, change: str, value: str) -> dict[str, object]:
    """Only a word that asks for it widens access. "Off" and "none" never do, except that they remove approvers."""
    words = re.findall(r"<#\w+>|[^\s,<\"“”]+", value) or [value]
    keyword = "" if value.casefold() in await known_roles(run) else value.casefold()
    is_none, is_default, is_all = is_off(keyword), keyword in _DEFAULT, keyword in _ALL
    if is_none and change in ("roles", "channels"):
        raise Refusal(run.say("tools.none_unclear", name=tool.name, change=change))
    match change:
        case "roles":
            bounds = tool.roles if is_restricted(tool.roles) else ()
            return {"roles": () if is_default or is_all else await _roles(run, words, bounds)}
        case "approvers":
            if tool.access == "read":
                raise Refusal(run.say("tools.only_writes"))
            if tool.approvers and is_none:
                raise Refusal(run.say("tools.beyond_bounds", roles=", ".join(tool.approvers)))
            return {"approvers": () if is_default or is_none else await _roles(run, words, tool.approvers, EVERYONE)}
        case "channels":
            return {"channels": () if is_default or is_all else _channels(run, words)}
    if is_all or not value:
        return {"open_in": (ANYWHERE,)}
    return {"private": not is_default, "open_in": () if is_default or is_none else _channels(run, words)}


async def _roles(run: Run, words: Iterable[str], bounds: tuple[str, ...], but: str = "") -> tuple[str, ...]:
    known = [role for role in (EVERYONE, *await known_roles(run)) if role != but]
    roles = tuple(dict.fromkeys(one_of(word, known, run.say) for word in words))
    if bounds and not set(roles) <= set(bounds):
        raise Refusal(run.say("tools.beyond_bounds", roles=", ".join(bounds)))
    return roles


def _channels(run: Run, words: Iterable[str]) -> tuple[str, ...]:
    here = f"<#{run.speaker.place.origin}>"
    named = (
        here if word.casefold() in ("here", "여기") and CHANNEL_MENTION.fullmatch(here) else word for word in words
    )
    return tuple(dict.fromkeys(read_channel(word, run.say) for word in named))


async def _save(run: Run, tool: Tool, changes: dict[str, object]) -> Card:
    def save(tx: Tx) -> Rule:
        rule = replace(rule_for(settings_at(tx, run.speaker.place), tool.name), **changes)  # type: ignore[arg-type]
        store(tx, run.workspace, rule_key(tool.name), as_stored(rule))
        run.trail.add(tx, "setting", tool.name, "set", value=changes)
        return rule

    return replace(_card(run, tool, await run.services.db.run(save)), tone="good")


def _listing(run: Run) -> Card:
    say = run.say

    def summary(tool: Tool) -> Field:
        rule = rule_for(run.speaker.settings, tool.name)
        parts = (say(f"tools.{tool.access}"), ", ".join(tool.roles_under(rule)))
        return Field(tool.name, (shortened(" · ".join(parts), 60) if tool.is_enabled(rule) else say("value.off"),))

    tools = list(run.tools.values())
    picker = Picker(
        f"run:{ADMIN_ROOT} tool", say("button.choose"), tuple(Choice(name, name) for name in run.tools)[:PICKER_CHOICES]
    )
    more = ((say("tools.more", count=len(tools) - CARD_FIELDS),),) if len(tools) > CARD_FIELDS else ()
    return Card(say("admin.tools"), tuple(map(summary, tools[:CARD_FIELDS])), more, picker)


def _card(run: Run, tool: Tool, rule: Rule) -> Card:
    say, is_on = run.say, tool.is_enabled(rule)
    is_private = tool.is_private_under(rule) and ANYWHERE not in rule.open_in
    results: Line = (say("tools.private" if is_private else "tools.open"),)
    if is_private and rule.open_in:
        results = (say("tools.open_only_in"), " ", *_links(rule.open_in))
    fields = [
        Field(say("tools.state"), (f"{say('value.on' if is_on else 'value.off')} · {say(f'tools.{tool.access}')}",)),
        Field(say("admin.roles"), (", ".join(tool.roles_under(rule)),)),
        Field(say("tools.channels"), _links(rule.channels) or (say("tools.anywhere"),)),
        Field(say("tools.results"), results),
    ]
    if tool.access == "write":
        fields.append(Field(say("tools.approvers"), (", ".join(tool.approvers_under(rule)) or say("tools.requester"),)))
    changes = ("edit", "off" if is_on else "on", "open" if is_private else "private")
    buttons = (run_button(ADMIN_ROOT, f"tool {tool.name} {change}", say(f"tools.make_{change}")) for change in changes)
    return Card(tool.name, tuple(fields), buttons=fitting(*buttons))


def _links(channels: Iterable[str]) -> Line:
    return line_of(", ".join(f"<#{channel}>" for channel in channels))


def _form(run: Run, tool: Tool) -> Form:
    say, rule = run.say, rule_for(run.speaker.settings, tool.name)
    inputs = [Input("roles", say("admin.roles"), ", ".join(tool.roles_under(rule)), say("tools.roles_hint"))]
    if tool.access == "write":
        inputs.append(
            Input(
                "approvers", say("tools.approvers"), ", ".join(tool.approvers_under(rule)), say("tools.approvers_hint")
            )
        )
    return run_form(ADMIN_ROOT, f"tool {tool.name}", tool.name, inputs, say)


async def _values(run: Run) -> Iterable[str]:
    return (*await known_roles(run), "default") if run["change"] in ("roles", "approvers") else ("here", "all")


TOOL = Command(
    ADMIN_ROOT,
    "tool",
    _tool,
    (option("name"), option("change", choices=_CHANGES), option("value")),
    _submit,
    {"name": lambda run: run.tools, "value": _values},
)
