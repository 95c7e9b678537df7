"""What goes out. Every `str` here but `Answer.text` is plain text, and a renderer keeps it so."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, with_config

# A renderer shows any card within these limits whole.
CARD_CHARACTERS = 2800
CARD_FIELDS = 20
CARD_BUTTONS = 10
PICKER_CHOICES = 25
FORM_INPUTS = 5
INPUT_CHARACTERS = 3000
INPUT_PEOPLE = 25

_LINK = re.compile(r"<(#|@&)(\w+)>")


@dataclass(frozen=True, slots=True)
class Mention:
    """Notifies its person in a `Notice` or a card's `notice`, and nowhere else."""

    person: str
    name: str


@dataclass(frozen=True, slots=True)
class Moment:
    """Shown in the reader's own zone where the platform can, else as `label`."""

    start: float
    end: float
    label: str
    brief: str = ""  # enough of the label to stand beside the reader's own time


@dataclass(frozen=True, slots=True)
class Link:
    """A channel or a group, which the platform names. A group is pinged anywhere but in a private reply."""

    kind: Literal["#", "@&"]
    id: str


Span = str | Mention | Moment | Link
Line = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Field:
    label: str
    value: Line


@dataclass(frozen=True, slots=True)
class Button:
    id: str  # at most 80 characters; comes back as `Click.control`
    label: str
    style: Literal["primary", "plain", "danger"] = "plain"


@dataclass(frozen=True, slots=True)
class Web:
    """A page that Moim itself points to, shown without a preview."""

    url: str  # already percent-encoded
    label: str


@dataclass(frozen=True, slots=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True, slots=True)
class Picker:
    id: str
    placeholder: str
    choices: tuple[Choice, ...]


@with_config(ConfigDict(extra="forbid"))  # every part is optional, so any stored content would pass for a card
@dataclass(frozen=True, slots=True)
class Card:
    """Laid out in the order of its attributes. Any part may be empty."""

    title: str = ""
    fields: tuple[Field, ...] = ()
    lines: tuple[Line, ...] = ()
    picker: Picker | None = None
    buttons: tuple[Button, ...] = ()
    footer: str = ""
    tone: Literal["plain", "waiting", "good", "bad"] = "plain"
    notice: Line = ()  # stands above the rest, and notifies its people when the card is first posted
    links: tuple[Web, ...] = ()  # beside the buttons


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's Markdown, already defused and cut to the platform's `text_limit`."""

    text: str


@dataclass(frozen=True, slots=True)
class Notice:
    """A plain message that notifies the people it mentions."""

    line: Line


@dataclass(frozen=True, slots=True)
class File:
    name: str
    media_type: str
    body: str


Content = Card | Answer | Notice | File


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    required: bool = False
    kind: Literal["text", "paragraph", "people"] = "text"


@dataclass(frozen=True, slots=True)
class Form:
    id: str  # at most 80 characters; comes back as `Submission.form`
    title: str
    inputs: tuple[Input, ...]
    submit: str
    cancel: str


@dataclass(frozen=True, slots=True)
class Rejection:
    """A form that needs another go: `problem` beside the input where the platform can, else `card`."""

    input_name: str
    problem: str
    card: Card


def note(text: str) -> Card:
    return Card(lines=((text,),))


def line_of(text: str) -> Line:
    """Stored text with its channels and groups as links."""
    pieces = _LINK.split(text)
    spans: list[Span] = [pieces[0]]
    for kind, link_id, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        spans += [Link("#" if kind == "#" else "@&", link_id), after]
    return tuple(span for span in spans if span)


def plain(line: Line) -> str:
    return "".join(map(_plain_span, line))


def _plain_span(span: Span) -> str:
    match span:
        case Mention():
            return span.name
        case Moment():
            return span.label
        case Link():
            return span.kind[0] + span.id
        case _:
            return span


def plain_card(card: Card) -> str:
    """The card as text: for notifications, screen readers and the model."""
    fields = (f"{field.label}: {plain(field.value)}" for field in card.fields)
    return "\n".join(filter(None, (plain(card.notice), card.title, *fields, *map(plain, card.lines), card.footer)))
