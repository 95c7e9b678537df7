"""A meeting among a server's events. Discord takes no key for one, so its description ends in a mark."""

from datetime import UTC, datetime
from typing import Any

import discord

from agent.chat.boards import Listing
from agent.chat.events import CHANNEL_MENTION
from agent.chat.outbox import tag
from bots.discord.markdown import escape, shorten

NAME_LIMIT = LOCATION_LIMIT = 100
DESCRIPTION_LIMIT = 1000


async def list_event(guild: discord.Guild, key: str, listing: Listing | None) -> None:
    mark = f"Moim {tag(key)[:12]}"
    standing = [
        event
        for event in await guild.fetch_scheduled_events(with_counts=False)
        if event.status is discord.EventStatus.scheduled
        and event.creator_id == guild.me.id
        and (event.description or "").endswith(mark)
    ]
    for surplus in standing[1 if listing else 0 :]:  # discord.py repeats a creation that met a 5xx, and may make two
        await surplus.delete()
    if listing is None:
        return
    voice = guild.get_channel(int(found[1])) if (found := CHANNEL_MENTION.search(listing.location)) else None
    place = CHANNEL_MENTION.sub(f"#{voice.name}" if voice else "", listing.location).strip() or guild.name
    where: dict[str, Any] = (
        {"entity_type": discord.EntityType.voice, "channel": voice}
        if isinstance(voice, discord.VoiceChannel)
        else {"entity_type": discord.EntityType.external, "location": shorten(place, LOCATION_LIMIT)}
    )
    text = shorten(escape(listing.description), DESCRIPTION_LIMIT - len(mark) - 2)
    fields: dict[str, Any] = where | {
        "name": shorten(listing.title, NAME_LIMIT),
        "description": f"{text}\n\n{mark}".strip(),
        "start_time": datetime.fromtimestamp(listing.start, UTC),
        "end_time": datetime.fromtimestamp(listing.end, UTC),
        "privacy_level": discord.PrivacyLevel.guild_only,
    }
    await (standing[0].edit(**fields) if standing else guild.create_scheduled_event(**fields))
