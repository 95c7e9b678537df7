"""Cards and messages as the terminal shows them."""

import re

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from agent.chat.cards import Card, Line, Mention, plain

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b]")
_BORDERS = {"plain": "dim", "waiting": "yellow", "good": "green", "bad": "red"}
_BUTTONS = {"primary": "bold reverse green", "plain": "bold", "danger": "bold red"}
_ROW_CELLS = 72


def text(value: str, style: str = "") -> Text:
    """Without the codes that would let it move the cursor or retitle the window."""
    return Text(_CONTROL_CODES.sub("", value), style)


def line(spans: Line) -> Text:
    return Text.assemble(
        *(text(f"@{span.name}", "cyan") if isinstance(span, Mention) else text(plain((span,))) for span in spans)
    )


def controls(card: Card) -> list[tuple[str, str, str]]:
    """The label, id and value of all that can be pressed, in the order of their numbers."""
    choices = [(one.label, card.picker.id, one.value) for one in card.picker.choices] if card.picker else []
    return [*choices, *((button.label, button.id, "") for button in card.buttons)]


def _button_rows(card: Card) -> list[Text]:
    """Wrapped here, because rich would break a line within a label."""
    styles = {button.id: _BUTTONS[button.style] for button in card.buttons}
    rows: list[Text] = []
    for at, (label, control, _) in enumerate(controls(card), 1):
        button = Text.assemble(text(f"[{at}] {label}", styles.get(control, "bold")))
        if rows and rows[-1].cell_len + button.cell_len < _ROW_CELLS:
            rows[-1] += Text("  ") + button
        else:
            rows.append(button)
    return rows


def panel(card: Card) -> RenderableType:
    parts: list[RenderableType] = [line(card.notice)] if card.notice else []
    parts += [text(card.title, "bold")] if card.title else []
    if card.fields:
        table = Table.grid(padding=(0, 2))
        table.add_column(overflow="fold")
        table.add_column(overflow="fold")
        for field in card.fields:
            table.add_row(text(field.label, "dim"), line(field.value))
        parts.append(table)
    parts += map(line, card.lines)
    parts += _button_rows(card)
    if card.links:
        parts.append(Text("  ").join(text(link.label, f"underline link {link.url}") for link in card.links))
    if card.footer:
        parts.append(text(card.footer, "dim"))
    return Panel(Group(*parts), border_style=_BORDERS[card.tone], expand=False)
