"""Block Kit as Slack checks it and shows it. Only the parts that Moim could use are known; the rest is refused."""

import json
import re

ENTITY = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
BARE_LINK = re.compile(r"https?://|\bwww\.|\w\.(?:com|org|net|io)\b")
DATE_TOKENS = {"date", "date_num", "date_short", "date_long", "date_long_full", "date_pretty", "time", "time_secs"}
SECTIONS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


class SlackError(Exception):
    def __init__(self, code, **details):
        super().__init__(code)
        self.body = {"ok": False, "error": code, **details}


def require(condition, code, **details):
    if not condition:
        raise SlackError(code, **details)


def _valid(condition, problem):
    require(condition, "invalid_blocks", errors=[problem])


def _string(value, limit):
    _valid(isinstance(value, str) and 0 < len(value) <= limit, f"needs 1 to {limit} characters: {value!r:.60}")


def _text(node, limit, kinds=("plain_text",)):
    _valid(isinstance(node, dict) and node.get("type") in kinds, f"must be one of {kinds}")
    _string(node.get("text"), limit)


def _many(items, limit):
    _valid(isinstance(items, list) and 0 < len(items) <= limit, f"needs 1 to {limit} items")
    return items


def _unique(nodes, key):
    ids = [node[key] for node in nodes if key in node]
    _valid(len(ids) == len(set(ids)), f"{key} must be unique")
    for value in ids:
        _string(value, 255)


def check_blocks(blocks, in_view=False):
    _valid(isinstance(blocks, list) and len(blocks) <= (100 if in_view else 50), "too many blocks")
    _unique(blocks, "block_id")
    for block in (block for block in blocks if block["type"] != "divider"):
        _check_block(block, in_view)
    markdown = "\n".join(block["text"] for block in blocks if block["type"] == "markdown")
    if in_view:
        require(len(json.dumps(blocks)) <= 250_000, "view_too_large")
        return
    require(len(markdown) <= 12_000 and len(read_blocks(blocks)) <= 13_000, "msg_blocks_too_long")
    # Each heading and rule becomes a block, and so does the text after it.
    _valid(len(blocks) + 2 * len(re.findall(r"^(?:#+ |---$)", markdown, re.MULTILINE)) <= 50, "too many blocks")


def _check_block(block, in_view):
    match block.get("type"):
        case "header":
            _text(block.get("text"), 150)
        case "section":
            _text(block.get("text"), 3000, ("plain_text", "mrkdwn"))
        case "markdown" if not in_view:
            _valid(block.get("text"), "empty markdown")
        case "context":
            for element in _many(block.get("elements"), 10):
                _text(element, 3000, ("plain_text", "mrkdwn"))
        case "rich_text":
            _check_rich_text(block)
        case "actions":
            _unique(_many(block.get("elements"), 25), "action_id")
            for element in block["elements"]:
                _check_control(element)
        case "input":
            _check_input(block)
        case other:
            _valid(False, f"unsupported block: {other}")


def _check_rich_text(block):
    for section in _many(block.get("elements"), 10_000):
        _valid(section.get("type") in SECTIONS, "unsupported rich text")
        for span in _many(section.get("elements"), 10_000):
            match span:
                case {"type": "text", "text": text}:
                    _string(text, 13_000)
                case {"type": "date", "timestamp": int(), "format": str(pattern)}:
                    _valid(set(re.findall(r"{(\w+)}", pattern)) <= DATE_TOKENS, "unknown date token")
                case {"type": "user", "user_id": str()} | {"type": "link", "url": str()}:
                    pass
                case {"type": "channel", "channel_id": str()}:
                    pass
                case {"type": "usergroup", "usergroup_id": str()} | {"type": "broadcast", "range": str()}:
                    pass
                case _:
                    _valid(False, f"unsupported rich text element: {span}")


def _check_control(element):
    if element.get("type") == "button":
        _text(element.get("text"), 75)
        _string(element.get("value"), 2000)
        _valid(element.get("style", "primary") in ("primary", "danger"), "unknown style")
        return
    _valid(element.get("type") == "static_select", "unsupported element")
    if "placeholder" in element:
        _text(element["placeholder"], 150)
    for option in _many(element.get("options"), 100):
        _text(option.get("text"), 75)
        _string(option.get("value"), 150)


def _check_input(block):
    _text(block.get("label"), 2000)
    if "hint" in block:
        _text(block["hint"], 2000)
    element = block["element"]
    if element.get("type") == "multi_users_select":
        if "initial_users" in element:
            _many(element["initial_users"], min(100, element.get("max_selected_items", 100)))
        return
    _valid(element.get("type") == "plain_text_input", "unsupported input")
    _valid(element.get("max_length", 3000) <= 3000, "max_length is at most 3000")
    if "initial_value" in element:
        _string(element["initial_value"], element.get("max_length", 3000))


def check_view(view):
    _valid(view.get("type") == "modal" and len(view.get("private_metadata", "")) <= 3000, "not a valid modal")
    for part in ("title", "submit", "close"):
        _text(view.get(part), 24)
    check_blocks(view.get("blocks"), in_view=True)


def walk(node):
    """Every object within `node`, in reading order."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def read_markup(text, name=str):
    def shown(match):
        target, label = match.groups()
        if target[0] in "@#!":
            return label or ("#" if target[0] == "#" else "@") + name(target[1:].removeprefix("subteam^"))
        return (label or target) if ":" in target else match[0]

    return unescape(ENTITY.sub(shown, text))


def read_blocks(node, name=str):
    """What a reader sees, apart from the controls. `name` turns an id into a name. A date shows its fallback."""
    match node:
        case list():
            return "\n".join(filter(None, (read_blocks(child, name) for child in node)))
        case {"type": "text" | "plain_text", "text": text}:
            return text
        case {"type": "markdown" | "mrkdwn", "text": text}:
            return read_markup(text, name)
        case {"type": "user", "user_id": who} | {"type": "usergroup", "usergroup_id": who}:
            return f"@{name(who)}"
        case {"type": "channel", "channel_id": channel}:
            return f"#{name(channel)}"
        case {"type": "date" | "link" | "broadcast"}:
            return node.get("fallback") or node.get("text") or node.get("url") or node.get("range", "")
        case {"type": kind, "elements": spans} if kind in SECTIONS:
            return "".join(read_blocks(span, name) for span in spans)
        case {"type": "header" | "section" | "context" | "rich_text"}:
            return read_blocks(node.get("elements") or node["text"], name)
    return ""


def _markup(message):
    """The strings in which Slack looks for mentions and links."""
    return [node["text"] for node in walk(message.get("blocks")) if node.get("type") in ("markdown", "mrkdwn")]


def pings(message):
    """The ids of the people and groups that a message notifies, and "everyone" for a broadcast."""
    found = set()
    for text in (message.get("text", ""), *_markup(message)):
        found.update(re.findall(r"<(?:@|!subteam\^)(\w+)[|>]", text))
        if re.search(r"<!(?:here|channel|everyone)[|>]", text):
            found.add("everyone")
    for node in walk(message.get("blocks")):
        if node.get("type") in ("user", "usergroup", "broadcast"):
            found.add(node.get("user_id") or node.get("usergroup_id") or "everyone")
    return found


def unfurls(message, arguments):
    """Whether writing `message` makes Slack fetch a link. Where that is undocumented, it is assumed to."""
    if arguments.get("unfurl_links") is False and arguments.get("unfurl_media") is False:
        return False
    text = message.get("text", "")
    in_text = "<http" in text or (arguments.get("parse") != "none" and BARE_LINK.search(text))
    in_blocks = any(node.get("type") == "link" for node in walk(message.get("blocks")))
    return bool(in_text or in_blocks or any(map(BARE_LINK.search, _markup(message))))
