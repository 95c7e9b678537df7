"""Which workspaces Moim serves, and which of them a DM is about."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from agent.chat.cards import PICKER_CHOICES, Choice, Picker
from agent.chat.events import Event
from agent.chat.words import Words
from agent.clock import DAY
from agent.errors import StartupError
from storage import people, workspaces
from storage.database import Tx

CHOICE_LASTS = DAY

AnyEvent = TypeVar("AnyEvent", bound=Event)


def admit(tx: Tx, present: Collection[str], listed: Collection[str], setting: str) -> frozenset[str]:
    if listed or not present:
        return frozenset(listed)
    platform = next(iter(present)).partition(":")[0]
    adopted = workspaces.adopted(tx, platform)
    admitted = served(present, listed, adopted, setting)
    if not adopted:
        workspaces.adopt(tx, platform, *admitted)
    return admitted


def served(present: Collection[str], listed: Collection[str], adopted: Collection[str], setting: str) -> frozenset[str]:
    """Anyone can invite a public bot, and must not thereby get the operator's tools and model."""
    if not (listed or adopted) and len(present) > 1:
        ids = ",".join(sorted(workspace.partition(":")[2] for workspace in present))
        raise StartupError(f"{setting}: the bot is in several servers. List those that Moim may serve, out of {ids}.")
    return frozenset(listed or adopted or present)


def at_home(tx: Tx, event: AnyEvent) -> AnyEvent | None:
    """The event in the workspace that its author chose; None while they have yet to."""
    home = people.home(tx, event.place.platform, event.author, since=tx.now - CHOICE_LASTS)
    return replace(event, place=replace(event.place, workspace=home)) if home and home in event.homes else None


def home_picker(event: Event, say: Words, held_id: str = "") -> Picker:
    choices = tuple(Choice(workspace, name) for workspace, name in event.homes.items())
    return Picker(f"home:{held_id}", say("home.choose"), choices[:PICKER_CHOICES])
