"""Slack's messages, in the neutral vocabulary."""

import re
from typing import Any

from agent.chat.events import Attachment, Message, Place, Quote
from bots.slack.api import Api, Json

SLACKBOT = "USLACKBOT"
# Joins, edits, deletions, topic changes and the like are subtypes of "message" too.
SPOKEN_SUBTYPES = {None, "bot_message", "file_share", "me_message", "thread_broadcast"}
REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def is_direct(channel: str) -> bool:
    # `app_mention` has no `channel_type`, so the id decides. A group DM has a channel's kind of id.
    return channel.startswith("D")


def is_spoken(event: Json) -> bool:
    return event.get("subtype") in SPOKEN_SUBTYPES and ("user" in event or "bot_id" in event)


def deleted_id(event: Json) -> str:
    """A deleted message that has replies leaves a tombstone in its place."""
    if event.get("subtype") == "message_changed" and event["message"].get("subtype") == "tombstone":
        return str(event["message"]["ts"])
    return str(event["deleted_ts"]) if event.get("subtype") == "message_deleted" else ""


def is_own(event: Json, api: Api) -> bool:
    return event.get("user") == api.user or event.get("bot_id") == api.bot


def place_of(event: Json, workspace: str, is_group_dm: bool) -> Place:
    if is_direct(event["channel"]):
        return Place(workspace, event["channel"], event.get("thread_ts", ""), person=_author(event))
    return Place(workspace, event["channel"], event.get("thread_ts") or event["ts"], is_group_dm=is_group_dm)


def to_message(event: Json, place: Place, api: Api) -> Message:
    text, mentions = re.subn(rf"<@{api.user}(?:\|[^<>]*)?>[,:]? ?", "", written_text(event, api))
    return Message(
        place=place,
        author=_author(event),
        id=event["ts"],
        text=neutral_text(text).strip(),
        at=float(event["ts"]),
        addressed=bool(mentions or place.person),
        bot_name=_bot_name(event),
        attachments=tuple(
            Attachment(file.get("name") or file["id"], file.get("size") or 0, file["id"])
            for file in event.get("files", ())
        ),
    )


def to_quote(message: Json, api: Api) -> Quote:
    return Quote(message["ts"], message.get("user", ""), neutral_text(written_text(message, api)), float(message["ts"]))


def written_text(event: Json, api: Api) -> str:
    """Bots often leave `text` empty, and Moim's own holds only the start of a post."""
    text: str = event.get("text") or ""
    if text and not is_own(event, api):
        return text
    return _words([event.get("blocks"), event.get("attachments")]) or text


def neutral_text(text: str) -> str:
    text = REFERENCE.sub(lambda match: _neutral_reference(match[1], match[2] or ""), text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _neutral_reference(target: str, label: str) -> str:
    if target.startswith(("@", "#")):
        return f"<{target}>"
    if target.startswith("!subteam^"):
        return f"<@&{target.removeprefix('!subteam^')}>"
    if target.startswith("!"):  # a broadcast, or a date with its fallback
        return label if "^" in target else f"@{target[1:]}"
    if target.startswith(("mailto:", "tel:")):
        return target.partition(":")[2]
    if label in ("", target, target.partition("://")[2]):  # Slack made a link of what was typed
        return label or target
    return f"[{label}]({target})"


def _author(event: Json) -> str:
    return str(event.get("user") or event["bot_id"])


def _bot_name(event: Json) -> str:
    if "bot_id" not in event:
        return "Slackbot" if event["user"] == SLACKBOT else ""
    return str(event.get("username") or event.get("bot_profile", {}).get("name") or event["bot_id"])


def _words(node: Any) -> str:
    """What there is to read in blocks and attachments."""
    match node:
        case str():
            return node
        case list():
            return "\n".join(filter(None, map(_words, node)))
        case {"type": "actions"}:
            return ""
        case {"type": "user", "user_id": person}:
            return f"<@{person}>"
        case {"type": "link", "url": url}:
            return f"<{url}|{node.get('text', '')}>"
        case {"type": "text", "text": str(literal)}:
            return literal.replace("&", "&amp;").replace("<", "&lt;")
        case {"type": "rich_text_section" | "rich_text_quote" | "rich_text_preformatted", "elements": spans}:
            return "".join(map(_words, spans))
        case dict():
            parts = ("pretext", "title", "text", "value", "fields", "elements", "blocks")
            return _words([node.get(part) for part in parts]) or _words(node.get("fallback"))
    return ""
