"""Commands: the agent's usages as Discord's declarations, and what was typed as neutral options."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import discord
from discord import AppCommandOptionType as OptionType
from discord.http import Route

from agent.chat.events import Quote
from agent.chat.platform import Option, Usage
from bots.discord.incoming import neutral_text
from bots.discord.markdown import shorten

DESCRIPTION_LIMIT = 100
CHOICES_LIMIT = 25

_SLASH_COMMAND, _MESSAGE_COMMAND = 1, 3
_IN_SERVERS_AND_DMS = [0, 1]
_INSTALLED_BY_SERVERS = [0]
_TYPES = {"text": OptionType.string, "member": OptionType.mentionable, "channel": OptionType.channel}
_DECLARED = {
    *(
        "type",
        "name",
        "name_localizations",
        "description",
        "description_localizations",
        "contexts",
        "integration_types",
    ),
    *("options", "required", "choices", "value", "autocomplete", "default_member_permissions"),
    "ko",  # within the localizations
}

Payload = dict[str, Any]


async def sync(client: discord.Client, usages: Sequence[Usage]) -> None:
    """Commands are global, so that DMs have them. They are written only when they differ: Discord rations writes."""
    path, application = "/applications/{application_id}/commands", client.application_id
    wanted = declarations(usages)
    current = await client.http.request(
        Route("GET", path, application_id=application), params={"with_localizations": "true"}
    )
    if _essence(sorted(current, key=itemgetter("name"))) != _essence(sorted(wanted, key=itemgetter("name"))):
        await client.http.request(Route("PUT", path, application_id=application), json=wanted)


def declarations(usages: Sequence[Usage]) -> list[Payload]:
    """No root is hidden behind a permission, because Moim's admins may name others whom Discord knows nothing of."""
    everywhere = {"contexts": _IN_SERVERS_AND_DMS, "integration_types": _INSTALLED_BY_SERVERS}
    on_messages = [
        {"type": _MESSAGE_COMMAND, "name": names["en"], "name_localizations": {"ko": names["ko"]}, **everywhere}
        for usage in usages
        if (names := usage.on_message)
    ]
    roots = [
        {
            "type": _SLASH_COMMAND,
            "name": root,
            "description": root,  # required, though Discord shows only those of the subcommands
            **everywhere,
            "options": [_subcommand(usage) for usage in usages if usage.root == root],
        }
        for root in sorted({usage.root for usage in usages})
    ]
    return [*roots, *on_messages]


def chosen_on_message(data: Payload, usages: Sequence[Usage]) -> tuple[Usage, Quote]:
    """Discord gives the text of that message whatever the intents."""
    usage = next(one for one in usages if one.on_message and one.on_message["en"] == data["name"])
    message = data["resolved"]["messages"][data["target_id"]]
    author = "" if message.get("webhook_id") else message["author"]["id"]
    at = discord.utils.snowflake_time(int(message["id"])).timestamp()
    return usage, Quote(message["id"], author, neutral_text(message["content"]), at)


def typed(data: Payload) -> tuple[str, dict[str, str], str]:
    """The subcommand, its options as neutral text, and the name of the option that is being typed."""
    subcommand = data["options"][0]
    given = subcommand.get("options", [])
    roles = data.get("resolved", {}).get("roles", {})

    def text(option: Payload) -> str:
        value = str(option["value"])
        if option["type"] == OptionType.mentionable.value:
            return f"<@&{value}>" if value in roles else f"<@{value}>"
        return f"<#{value}>" if option["type"] == OptionType.channel.value else neutral_text(value)

    focused = next((option["name"] for option in given if option.get("focused")), "")
    return subcommand["name"], {option["name"]: text(option) for option in given}, focused


def _subcommand(usage: Usage) -> Payload:
    options = sorted(usage.options, key=lambda option: not option.required)  # the order that Discord demands
    return {
        "type": OptionType.subcommand.value,
        "name": usage.name,
        **_described(usage.description),
        "options": [_option(option) for option in options],
    }


def _option(option: Option) -> Payload:
    payload: Payload = {"type": _TYPES[option.kind].value, "name": option.name, "required": option.required}
    if option.kind == "text" and option.suggests:
        payload["autocomplete"] = True
    elif option.kind == "text" and 0 < len(option.choices) <= CHOICES_LIMIT:
        payload["choices"] = [{"name": choice, "value": choice} for choice in option.choices]
    return payload | _described(option.description)


def _described(description: Mapping[str, str]) -> Payload:
    texts = {language: shorten(text, DESCRIPTION_LIMIT) for language, text in description.items()}
    return {"description": texts["en"], "description_localizations": {"ko": texts["ko"]} if "ko" in texts else {}}


def _essence(declared: object) -> object:
    """Discord adds ids and defaults to what it stores, and drops what is false or empty."""
    if isinstance(declared, dict):
        return {key: _essence(value) for key, value in declared.items() if key in _DECLARED and value}
    return [_essence(item) for item in declared] if isinstance(declared, list) else declared
