"""How an action looks in each of its states."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from agent.actions.action import Action
from agent.chat.cards import (
    CARD_BUTTONS,
    CARD_CHARACTERS,
    CARD_FIELDS,
    PICKER_CHOICES,
    Button,
    Card,
    Choice,
    Field,
    Line,
    Mention,
    Picker,
    plain,
)
from agent.chat.text import shortened, width
from agent.chat.words import Words
from agent.tools.contract import Plan, Question

Verb = Literal["confirm", "edit", "cancel", "refuse", "undo", "renew", "choose", "zone", "happened", "not_happened"]

ADVICE = ("●", "○")  # from a field so marked on, a plan helps to choose, and its receipt leaves that out

_COMMON_ZONES = (
    "Asia/Seoul Asia/Tokyo Asia/Shanghai Asia/Singapore Asia/Ho_Chi_Minh Asia/Kolkata Asia/Dubai Australia/Sydney "
    "Pacific/Auckland Europe/London Europe/Berlin Europe/Paris Europe/Kyiv Europe/Istanbul Africa/Lagos "
    "Africa/Johannesburg America/Sao_Paulo America/New_York America/Toronto America/Chicago America/Mexico_City "
    "America/Denver America/Los_Angeles UTC"
)
_TONES: dict[str, Literal["waiting", "good", "bad"]] = {
    "proposed": "waiting", "running": "waiting", "done": "good", "failed": "bad", "unknown": "bad",
}  # fmt: skip
_STYLES: dict[Verb, Literal["primary", "danger"]] = {"confirm": "primary", "renew": "primary"}
_DETAIL_LIMIT = 400  # of a result or a problem
_FIELDS_LIMIT = CARD_CHARACTERS - 3 * _DETAIL_LIMIT


def control(action: Action, verb: Verb, detail: object = "") -> str:
    return f"{verb}:{action.id}:{action.version}:{detail}"


def requester_card(action: Action) -> Card:
    say, plan = action.say, action.proposal.plan
    if isinstance(plan, Question):
        return _question_card(action, plan)
    card = _card(action, say, *_verbs(action))
    if action.state == "proposed" and action.proposal.approver_roles:
        # The requester cannot confirm it, but in a channel an approver may be reading along.
        approve = () if action.place.person else (Button(control(action, "confirm"), say("button.approve")),)
        card = replace(card, buttons=(*card.buttons[1:], *approve))
    if action.state == "proposed" and not action.undoing:
        others = (Button(control(action, "choose", at), other.label) for at, other in enumerate(plan.alternatives))
        handoffs = (Button(f"{verb}:{action.id}:{action.version}", label) for verb, label in plan.handoffs.items())
        return replace(card, buttons=(*card.buttons, *others, *handoffs)[:CARD_BUTTONS])
    if action.state in ("done", "undone"):
        card = replace(card, lines=(*card.lines, *((one,) for one in action.reached)), links=action.links)
    if action.state == "done" and action.receipt:
        return replace(card, lines=(*card.lines, (shortened(action.receipt, _DETAIL_LIMIT),)))
    return card


def approver_card(action: Action, say: Words) -> Card:
    """No Edit, and no result: an approver may not have the right to the tool itself."""
    verbs: tuple[Verb, ...] = ("confirm", "refuse") if action.state == "proposed" else _verbs(action)
    reason = action.problem if action.state == "cancelled" else ""
    card = _card(replace(action, problem=reason), say, *(verb for verb in verbs if verb != "renew"))
    return replace(card, lines=((say("card.requested_by"), " ", action.requester), *card.lines))


def overflow(plan: Plan) -> str:
    """The whole plan as text, when it is too long for a card."""
    if len(plan.fields) <= CARD_FIELDS and sum(map(_size, plan.fields)) <= _FIELDS_LIMIT:
        return ""
    return "\n".join(f"{field.label}: {plain(field.value)}" for field in plan.fields)


def _card(action: Action, say: Words, *verbs: Verb) -> Card:
    fields = action.plan.fields
    if action.state != "proposed" or action.undoing:
        fields = tuple(takewhile(lambda field: not field.label.startswith(ADVICE), fields))
    if overflow(action.plan):
        shown = fields[:CARD_FIELDS]
        room = _FIELDS_LIMIT // len(shown) // 2
        fields = tuple(
            field if _size(field) <= room else Field(shortened(field.label, 30), (shortened(plain(field.value), room),))
            for field in shown
        )
    return Card(
        title=action.plan.title,
        fields=fields,
        lines=tuple(_status(action, say)),
        buttons=tuple(_button(action, say, verb) for verb in verbs),
        footer=say("card.footer", id=action.id),
        tone=_TONES.get(action.state, "plain"),
    )


def _verbs(action: Action) -> tuple[Verb, ...]:
    match action.state:
        case "proposed":
            return ("confirm", "cancel") if action.undoing else ("confirm", "edit", "cancel")
        case "done" if action.proposal.reversible and action.has_result:
            return ("undo",)
        case "unknown":
            return ("happened", "not_happened")
        case "expired":
            return ("renew",)
        case _:
            return ()


def _status(action: Action, say: Words) -> Iterator[Line]:
    if action.state == "proposed":
        if not action.undoing and action.plan.remarks:
            yield (shortened("\n".join(action.plan.remarks), 2 * _DETAIL_LIMIT),)
        if overflow(action.plan):
            yield (say("card.overflow"),)
        if roles := action.proposal.approver_roles:
            yield (say("card.undo_needs" if action.undoing else "card.needs", roles=", ".join(roles)),)
        else:
            yield (say("state.proposed", name=action.requester.name),)
        return
    if action.state == "expired" and action.problem:
        yield (shortened(action.problem, _DETAIL_LIMIT), " ", say("state.stale"))
        return
    who = action.confirmed_by if action.state == "done" else action.decided_by
    name = who.name if who else ""
    is_refused = action.state == "cancelled" and who and who.person != action.requester.person
    state = f"undo_{action.state}" if action.undoing else "refused" if is_refused else action.state
    yield (say(f"state.{state}", name=name),)
    if action.problem:
        yield (shortened(action.problem, _DETAIL_LIMIT),)


def _question_card(action: Action, question: Question) -> Card:
    say = action.say
    footer = say("card.footer", id=action.id)
    if action.state != "proposed":
        buttons = tuple(_button(action, say, verb) for verb in _verbs(action))
        return Card(lines=((question.text,), *_status(action, say)), buttons=buttons, footer=footer)
    buttons = (_button(action, say, "cancel"),)
    if question.alternatives:
        choices = tuple(Choice(str(at), other.label) for at, other in enumerate(question.alternatives))
        picker = Picker(control(action, "choose"), say("button.choose"), choices[:PICKER_CHOICES])
    else:
        choices = tuple(Choice(zone, zone.rpartition("/")[2].replace("_", " ")) for zone in _COMMON_ZONES.split())
        picker = Picker(control(action, "zone", "picked"), say("button.choose"), choices)
        buttons = (_button(action, say, "zone"), *buttons)
    line = (action.requester, ": ", question.text)
    return Card(lines=(line,), picker=picker, buttons=buttons, footer=footer, tone="waiting")


def _button(action: Action, say: Words, verb: Verb) -> Button:
    return Button(control(action, verb), say(f"button.{verb}"), _STYLES.get(verb, "plain"))


def _size(field: Field) -> int:
    # A platform writes a mention out as an id of up to 24 characters.
    return width(field.label + plain(field.value)) + 24 * sum(isinstance(span, Mention) for span in field.value)
