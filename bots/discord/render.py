"""Neutral content as Discord's messages and modals. No I/O."""

import io
from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict, assert_never

import discord
from discord import ui

from agent.chat.cards import (
    INPUT_CHARACTERS,
    INPUT_PEOPLE,
    Answer,
    Card,
    Content,
    Field,
    File,
    Form,
    Input,
    Line,
    Link,
    Mention,
    Moment,
    Notice,
    Span,
    plain,
)
from agent.chat.events import PERSON_MENTION
from agent.chat.text import width
from agent.clock import DAY
from bots.discord.markdown import escape, pieces, shorten

CONTENT_LIMIT = 2000
EMBEDS_LIMIT = 6000
DESCRIPTION_LIMIT = 4096
TITLE_LIMIT = 256
BUTTON_LIMIT = 80
PLACEHOLDER_LIMIT = 150
CHOICE_LIMIT = 100
MODAL_LABEL_LIMIT = 45
HINT_LIMIT = 100
FOOTER_LIMIT = 2048
PINGS_LIMIT = 80  # as many mentions as fit in one message

_BLANK = "\N{ZERO WIDTH SPACE}"  # Discord refuses an empty message
_SHORT_LABEL, _PHONE_LINE = 14, 36  # characters
_COLOURS = {"plain": None, "waiting": 0xF0B232, "good": 0x23A55A, "bad": 0xDA373C}
_STYLES = {
    "primary": discord.ButtonStyle.primary,
    "plain": discord.ButtonStyle.secondary,
    "danger": discord.ButtonStyle.danger,
}


class Rendered(TypedDict):
    """The arguments that all of discord.py's ways to send share. Each is always given, so an edit leaves nothing."""

    content: str
    embeds: list[discord.Embed]
    files: list[discord.File]
    view: ui.View
    allowed_mentions: discord.AllowedMentions
    suppress_embeds: bool


def message(content: Content) -> Rendered:
    match content:
        case Answer(text):
            return _message(text)
        case Card() if content.notice:
            return _card_with_notice(content)
        case Card():
            return _card(content)
        case Notice(line):
            return _notice(line)
        case File(name, _, body):
            return _message(file=discord.File(io.BytesIO(body.encode()), name))
        case _:
            assert_never(content)


def modal(form: Form) -> ui.Modal:
    result = ui.Modal(title=shorten(form.title, MODAL_LABEL_LIMIT), custom_id=form.id)
    for entry in form.inputs:
        label, hint = shorten(entry.label, MODAL_LABEL_LIMIT), shorten(entry.hint, HINT_LIMIT)
        result.add_item(ui.Label(text=label, description=hint, component=_input(entry)))
    result.stop()
    return result


def _message(
    text: str = "",
    embeds: list[discord.Embed] | None = None,
    file: discord.File | None = None,
    card: Card | None = None,
) -> Rendered:
    return Rendered(
        content=text.strip() or ("" if embeds or file else _BLANK),
        embeds=embeds or [],
        files=[file] if file else [],
        view=_controls(card or Card()),
        allowed_mentions=discord.AllowedMentions.none(),
        suppress_embeds=not embeds,  # the flag that stops link previews would hide a card too
    )


def _card(card: Card) -> Rendered:
    body = _body(card, _span)
    if not card.title and not card.fields and width(body) <= CONTENT_LIMIT:
        return _message(body, card=card)  # a mere note, which then gets through without Embed Links
    title = shorten(escape(card.title), TITLE_LIMIT)
    footer = " ".join(card.footer.split()) if width(card.footer) <= FOOTER_LIMIT else ""
    if footer:  # an embed has a place for it
        card = replace(card, footer="")
        body = _body(card, _span)
    if width(title + body + footer) > EMBEDS_LIMIT:
        body = _body(card, lambda span: escape(plain((span,))))
    parts = pieces(body, DESCRIPTION_LIMIT) or [""]
    embeds = [discord.Embed(description=part or None, colour=_COLOURS[card.tone]) for part in parts]
    embeds[0].title = title or None
    if footer:
        embeds[-1].set_footer(text=footer)
    return _message(embeds=embeds, card=card)


def _body(card: Card, show: Callable[[Span], str]) -> str:
    """Fields go in the description: an embed's own come last and hold only 1,024 characters."""
    parts = [_label(field) + "".join(map(show, field.value)) for field in card.fields]
    if card.fields and card.lines:
        parts.append("")
    parts += ["".join(map(show, line)) for line in card.lines]
    if card.links:
        parts.append(" · ".join(f"[{escape(link.label)}](<{link.url}>)" for link in card.links))
    if card.footer:
        parts.append("-# " + escape(" ".join(card.footer.split())))
    return "\n".join(parts)


def _label(field: Field) -> str:
    """Beside its value, which halves a card's height, unless either is long enough to need the room."""
    if not (label := escape(shorten(field.label, TITLE_LIMIT))):
        return ""
    is_long = len(field.label) > _SHORT_LABEL and len(field.label + plain(field.value)) > _PHONE_LINE
    return f"**{label}**\n" if is_long or "\n" in plain(field.value[:1]) else f"**{label}:** "


def _span(span: Span) -> str:
    match span:
        case str():
            return escape(span)
        case Mention():
            return escape(span.name)  # in an embed, phones often show a mention as a bare number
        case Link(kind, link_id):
            return f"<{kind}{link_id}>"
        case Moment(start, end, label, brief):
            until = f" – <t:{int(end)}:{'t' if end - start < DAY else 'F'}>" if end > start else ""
            return f"<t:{int(start)}:F>{until} ({escape(brief or label)})"
        case _:
            assert_never(span)


def _notice(line: Line) -> Rendered:
    people = list(dict.fromkeys(span.person for span in line if isinstance(span, Mention)))[:PINGS_LIMIT]
    text = "".join(f"<@{span.person}>" if isinstance(span, Mention) else _span(span) for span in line)
    if width(text) <= CONTENT_LIMIT:
        result = _message(text)
    else:  # only the content notifies, so it keeps the mentions and the words move to an embed
        result = _card(Card(lines=(line,)))
        if not result["embeds"]:
            result = _message(embeds=[discord.Embed(description=result["content"])])
        result["content"] = " ".join(f"<@{person}>" for person in people)
    result["allowed_mentions"].users = [discord.Object(person) for person in people]
    return result


def _card_with_notice(card: Card) -> Rendered:
    result, notice = _card(card), _notice(card.notice)
    body = result["embeds"] or [discord.Embed(description=result["content"])]
    notice["embeds"], notice["view"], notice["suppress_embeds"] = notice["embeds"] + body, result["view"], False
    return notice


def _controls(card: Card) -> ui.View:
    view = ui.View(timeout=None)
    if card.picker and card.picker.choices:
        options = [
            discord.SelectOption(label=shorten(choice.label, CHOICE_LIMIT), value=choice.value)
            for choice in card.picker.choices
        ]
        placeholder = shorten(card.picker.placeholder, PLACEHOLDER_LIMIT)
        view.add_item(ui.Select(custom_id=card.picker.id, placeholder=placeholder, options=options))
    for button in card.buttons:
        label = shorten(button.label, BUTTON_LIMIT)
        view.add_item(ui.Button(custom_id=button.id, label=label, style=_STYLES[button.style]))
    view.stop()  # discord.py keeps a live view in memory; a click needs only its id
    return view


def _input(entry: Input) -> ui.Item[ui.Modal]:
    match entry.kind:
        case "people":
            chosen = list(dict.fromkeys(PERSON_MENTION.findall(entry.value)))
            return ui.UserSelect(
                custom_id=entry.name,
                required=entry.required,
                min_values=int(entry.required),
                max_values=INPUT_PEOPLE,
                default_values=[discord.Object(person) for person in chosen],
            )
        case "text" | "paragraph":
            is_long = entry.kind == "paragraph" or "\n" in entry.value
            return ui.TextInput(
                custom_id=entry.name,
                required=entry.required,
                style=discord.TextStyle.paragraph if is_long else discord.TextStyle.short,
                default=entry.value or None,
                max_length=INPUT_CHARACTERS,
            )
        case _:
            assert_never(entry.kind)
