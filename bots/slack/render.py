"""Content as Block Kit. Words go in rich text, where Slack parses nothing: no markup, mention or link."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from agent.chat.cards import (
    INPUT_CHARACTERS,
    INPUT_PEOPLE,
    Answer,
    Button,
    Card,
    Field,
    File,
    Form,
    Input,
    Line,
    Link,
    Mention,
    Moment,
    Notice,
    Picker,
    Web,
    plain,
    plain_card,
)
from agent.chat.events import PERSON_MENTION
from agent.clock import DAY
from bots.slack.api import Json

TEXT_LIMIT = 11_000  # Slack takes 12,000 characters of Markdown, and about 13,000 in a whole message
SUMMARY_LIMIT = 600  # even when escaped, within the 4,000 that chat.update allows in `text`
HEADER_LIMIT = 150
LABEL_LIMIT = 75
PLACEHOLDER_LIMIT = 150
MODAL_LABEL_LIMIT = 24
INPUT_LABEL_LIMIT = 2000

FORM_CALLBACK = "form"
TONE_MARKS = {"plain": "", "waiting": "⏳ ", "good": "✅ ", "bad": "⚠️ "}


def message(content: Card | Answer | Notice) -> Json:
    """`blocks` to read, and `text` for notifications."""
    match content:
        case Card():
            return {"text": _summary(plain_card(content)), "blocks": list(_card(content))}
        case Answer(text):
            return {"text": _summary(text), "blocks": [{"type": "markdown", "text": text}]}
        case Notice(line):
            return {"text": _summary(plain(line)), "blocks": list(_rich_text(_section(_spans(line, notify=True))))}
        case _:
            assert_never(content)


def listing(file: File) -> Iterator[Json]:
    """A file as code blocks, for where it cannot be uploaded."""
    for start in range(0, len(file.body) or 1, TEXT_LIMIT):
        code = _section(_text(file.body[start : start + TEXT_LIMIT]), "preformatted")
        yield {"text": _summary(file.name), "blocks": list(_rich_text(_section(_text(file.name, "bold")), code))}


def caption(file: File, block_id: str) -> Json:
    return {"type": "context", "block_id": block_id, "elements": [_plain_text(file.name, PLACEHOLDER_LIMIT)]}


def modal(form: Form, private_metadata: str) -> Json:
    return {
        "type": "modal",
        "callback_id": FORM_CALLBACK,
        "private_metadata": private_metadata,
        "title": _plain_text(form.title, MODAL_LABEL_LIMIT),
        "submit": _plain_text(form.submit, MODAL_LABEL_LIMIT),
        "close": _plain_text(form.cancel, MODAL_LABEL_LIMIT),
        "blocks": [_input(item) for item in form.inputs],
    }


def home(cards: Iterable[Card]) -> Json:
    blocks = [block for card in cards for block in ({"type": "divider"}, *_card(card))]
    return {"type": "home", "blocks": blocks[1:]}


def _card(card: Card) -> Iterator[Json]:
    yield from _rich_text(_section(_spans(card.notice, notify=True)))
    title = card.title and TONE_MARKS[card.tone] + card.title
    if len(title) > HEADER_LIMIT:
        yield from _rich_text(_section(_text(title, "bold")))
    elif title:
        yield {"type": "header", "text": _plain_text(title, HEADER_LIMIT)}
    yield from _rich_text(*(section for field in card.fields for section in _field(field)))
    yield from _rich_text(*(_section(_spans(line)) for line in card.lines))
    controls = [_picker(card.picker)] if card.picker and card.picker.choices else []
    controls += [_button(button, position) for position, button in enumerate(card.buttons)]
    controls += [_link(link, position) for position, link in enumerate(card.links)]
    if controls:
        yield {"type": "actions", "elements": controls}
    if card.footer:
        yield {"type": "context", "elements": [{"type": "plain_text", "text": card.footer, "emoji": False}]}


def _field(field: Field) -> list[Json]:
    label = _text(field.label and f"{field.label}: ", "bold")
    if len(plain(field.value).splitlines()) > 1:  # quoted, so that a second line cannot pass for another field
        return [_section(label), _section(_spans(field.value), "quote")]
    return [_section(label + _spans(field.value))]


def _spans(line: Line, notify: bool = False) -> list[Json]:
    elements: list[Json] = []
    for span in line:
        match span:
            case str():
                elements += _text(span)
            case Mention(person, name):
                elements += [{"type": "user", "user_id": person}] if notify else _text(name)
            case Link("#", channel):
                elements.append({"type": "channel", "channel_id": channel})
            case Link():
                elements.append({"type": "usergroup", "usergroup_id": span.id})
            case Moment():
                elements += _moment(span)
            case _:
                assert_never(span)
    return elements


def _moment(moment: Moment) -> list[Json]:
    """Slack shows a date in the reader's zone without naming it, so the time in a named zone follows."""
    parts = [(moment.start, "{date_long} {time}")]
    if moment.end > moment.start:
        parts.append((moment.end, " – {time}" if moment.end - moment.start < DAY else " – {date_long} {time}"))
    dates: list[Json] = [{"type": "date", "timestamp": int(at), "format": pattern} for at, pattern in parts]
    dates[-1]["format"] += " · "
    if moment.brief:
        dates[0]["fallback"] = f"{moment.label} · "
    return dates + _text(moment.brief or moment.label, "italic")


def _button(button: Button, position: int) -> Json:
    label = _plain_text(button.label, LABEL_LIMIT)
    style = {} if button.style == "plain" else {"style": button.style}
    return {"type": "button", "action_id": f"button-{position}", "value": button.id, "text": label, **style}


def _link(link: Web, position: int) -> Json:
    """A button, because an edit cannot turn off the preview of a link in the text."""
    label = _plain_text(link.label, LABEL_LIMIT)
    return {"type": "button", "action_id": f"link-{position}", "value": "link", "url": link.url, "text": label}


def _picker(picker: Picker) -> Json:
    options = [{"text": _plain_text(choice.label, LABEL_LIMIT), "value": choice.value} for choice in picker.choices]
    placeholder = _plain_text(picker.placeholder, PLACEHOLDER_LIMIT)
    return {"type": "static_select", "action_id": picker.id, "placeholder": placeholder, "options": options}


def _input(item: Input) -> Json:
    element: Json
    if item.kind == "people":
        people = list(dict.fromkeys(PERSON_MENTION.findall(item.value)))
        element = {"type": "multi_users_select", "max_selected_items": max(INPUT_PEOPLE, len(people))}
        element |= {"initial_users": people} if people else {}
    else:
        element = {"type": "plain_text_input", "multiline": item.kind == "paragraph", "max_length": INPUT_CHARACTERS}
        element |= {"initial_value": item.value} if item.value else {}
    return {
        "type": "input",
        "block_id": item.name,
        "label": _plain_text(item.label, INPUT_LABEL_LIMIT),
        "optional": not item.required,
        "element": {"action_id": "value", **element},
        **({"hint": _plain_text(item.hint, INPUT_LABEL_LIMIT)} if item.hint else {}),
    }


# Slack refuses an empty block, section or text, so the helpers below leave them out or fill them.


def _rich_text(*sections: Json) -> Iterator[Json]:
    if filled := [section for section in sections if section["elements"]]:
        yield {"type": "rich_text", "elements": filled}


def _section(elements: list[Json], kind: str = "section") -> Json:
    return {"type": f"rich_text_{kind}", "elements": elements}


def _text(text: str, style: str = "") -> list[Json]:
    return [{"type": "text", "text": text, **({"style": {style: True}} if style else {})}] if text else []


def _plain_text(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": _fit(text, limit), "emoji": False}


def _summary(text: str) -> str:
    return _fit(text, SUMMARY_LIMIT).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _fit(text: str, limit: int) -> str:
    return text if text.strip() and len(text) <= limit else text[: limit - 1] + "…"
