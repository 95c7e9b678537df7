"""What Discord refuses in a payload, and what it makes of the mentions and links in one."""

import re
from collections import Counter

SUPPRESS_EMBEDS = 1 << 2
EPHEMERAL = 1 << 6

ROW, BUTTON, SELECT, TEXT_INPUT, USER_SELECT, LABEL = 1, 2, 3, 4, 5, 18
SUBCOMMAND, STRING, CHANNEL_OPTION, MENTIONABLE = 1, 3, 7, 9
MESSAGE_COMMAND = 3

CODE = r"```.*?```|(?<!\\)`[^`]+`"


class Refused(Exception):
    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.code = status, code


def check(condition, problem):
    if not condition:
        raise Refused(400, 50035, f"Invalid Form Body: {problem}")


def check_length(owner, key, most, least=0):
    value = owner.get(key) or ""
    length = len(value.encode("utf-16-le")) // 2 if isinstance(value, str) else len(value)
    check(least <= length <= most, f"{key} must be between {least} and {most} in length, not {length}")
    return length


def controls(message):
    return [control for row in message.get("components") or () for control in row["components"]]


def check_message(message, has_files):
    check_length(message, "content", 2000)
    check_length(message, "nonce", 25)
    check_length(message, "embeds", 10)
    check(sum(map(_embed_length, message.get("embeds") or ())) <= 6000, "embeds exceed 6000 in all")
    check_length(message.get("allowed_mentions") or {}, "users", 100)
    check_length(message, "components", 5)
    for row in message.get("components") or ():
        is_buttons = all(control["type"] == BUTTON for control in row["components"])
        check_length(row, "components", 5 if is_buttons else 1, 1)
    for control in controls(message):
        _check_control(control)
    _check_unique(control["custom_id"] for control in controls(message))
    if not ((message.get("content") or "").strip() or message.get("embeds") or controls(message) or has_files):
        raise Refused(400, 50006, "Cannot send an empty message")


def _embed_length(embed):
    check_length(embed, "fields", 25)
    length = check_length(embed, "title", 256) + check_length(embed, "description", 4096)
    length += check_length(embed.get("footer", {}), "text", 2048)
    length += sum(check_length(f, "name", 256, 1) + check_length(f, "value", 1024, 1) for f in embed.get("fields", ()))
    check(length, "an embed is empty")
    return length


def _check_control(control):
    check_length(control, "custom_id", 100, 1)
    if control["type"] == BUTTON:
        check_length(control, "label", 80, 1)
    elif control["type"] == SELECT:
        check_length(control, "placeholder", 150)
        check_length(control, "options", 25, 1)
        _check_unique(option["value"] for option in control["options"])
        for option in control["options"]:
            check_length(option, "label", 100, 1)
            check_length(option, "value", 100, 1)
    elif control["type"] == USER_SELECT:
        check(control["max_values"] <= 25, "max_values exceeds 25")
        check(control["min_values"] or not control.get("required", True), "a required select needs min_values")
        check_length(control, "default_values", control["max_values"])
    else:
        check(control["type"] == TEXT_INPUT, "unknown component")
        check_length(control, "value", min(control.get("max_length", 4000), 4000))


def _check_unique(ids):
    check(all(count == 1 for count in Counter(ids).values()), "an id is repeated")


def check_modal(modal):
    check_length(modal, "custom_id", 100, 1)
    check_length(modal, "title", 45, 1)
    check_length(modal, "components", 5, 1)
    for label in modal["components"]:
        check(label["type"] == LABEL, "an input needs a label around it")
        check_length(label, "label", 45, 1)
        check_length(label, "description", 100)
        _check_control(label["component"])
    _check_unique(label["component"]["custom_id"] for label in modal["components"])


def check_choices(owner):
    check_length(owner, "choices", 25)
    for choice in owner.get("choices", ()):
        check_length(choice, "name", 100, 1)
        check_length(choice, "value", 100)


def check_message_command(command):
    check(not command.get("description") and not command.get("options"), "a menu's command has only a name")
    for name in (command["name"], *(command.get("name_localizations") or {}).values()):
        check(1 <= len(name) <= 32, "bad name")


def check_command(node):
    """A command, a subcommand or an option."""
    check(re.fullmatch(r"[-\w]{1,32}", node["name"]) and node["name"] == node["name"].lower(), "bad name")
    check_length(node, "description", 100, 1)
    for locale in node.get("description_localizations") or ():
        check(locale in ("ko", "en-US", "en-GB"), f"unknown locale {locale}")
        check_length(node["description_localizations"], locale, 100, 1)
    check_choices(node)
    check(not (node.get("choices") and node.get("autocomplete")), "choices exclude autocomplete")
    check_length(node, "options", 25)
    options = node.get("options", ())
    required = [bool(option.get("required")) for option in options]
    check(required == sorted(required, reverse=True), "required options must come first")
    _check_unique(option["name"] for option in options)
    for option in options:
        check_command(option)


def mentioned(content, allowed):
    """The user ids, the role ids and whether everyone is notified. Without `allowed`, every mention counts."""
    allowed = {"parse": ["users", "roles", "everyone"]} if allowed is None else allowed
    parsed = allowed.get("parse", ())
    text = re.sub(CODE, "", content, flags=re.DOTALL)

    def among(kind, pattern):
        listed = set(map(str, allowed.get(kind, ())))
        return [found for found in dict.fromkeys(re.findall(pattern, text)) if kind in parsed or found in listed]

    everyone = "everyone" in parsed and bool(re.search("@everyone|@here", text))
    return among("users", r"<@!?(\d+)>"), among("roles", r"<@&(\d+)>"), everyone


def unfurls(content, flags):
    text = re.sub(rf"{CODE}|<https?://[^\s>]+>", "", content, flags=re.DOTALL)
    return not flags & SUPPRESS_EMBEDS and bool(re.search(r"https?://\S", text))
