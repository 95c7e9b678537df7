"""A channel with one thread at a time, and everyone's DMs, all printed to one screen."""

import asyncio
import itertools
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from rich.console import Console

from agent.chat.cards import Answer, Card, Content, File, Notice
from agent.chat.events import Attachment, Message, Person, Place
from agent.chat.platform import ADMINS, Desk, Operation, Rate, Sent
from agent.clock import Clock
from agent.errors import PlatformRefusal
from bots.terminal import render
from bots.terminal.team import sample_team

_CHANNEL = "general"


@dataclass(frozen=True, slots=True)
class OnScreen:
    place: Place
    content: Content


class Terminal:
    name = "terminal"
    text_limit = 100_000
    workspace = "terminal:sample"
    desk: Desk

    def __init__(self, clock: Clock, files: Path, console: Console | None = None) -> None:
        self.clock = clock
        self.console = console or Console(highlight=False)
        self.team = sample_team()
        self.thread = self.new_thread()
        self.screen: dict[str, OnScreen] = {}  # by message id, the latest change last
        self.numbered: OnScreen | None = None  # the card whose buttons a bare number presses
        self._files = files
        self._unfinished = ""  # of a preview that the cursor is still behind
        self._status = ""

    def new_thread(self) -> Place:
        return Place(self.workspace, _CHANNEL, secrets.token_hex(6))

    def greet(self, model: str | None) -> None:
        you, *others = self.team.values()
        self.tell(f"You are {you.name} ({you.zone}), with {', '.join(f'@{one.id.title()}' for one in others)}.")
        if model:
            self.tell(f"Model: {model}. Try: book a design review with @Minji tomorrow 3pm")
        else:
            self.tell("No model is set up, so messages get no answer; docs/models.md shows how to add one.")
            self.tell("Meetings work without one. Try: /moim meet design review with @Minji tomorrow 3pm")
        self.tell("Press a button by its number. !help lists the rest.")

    def resume(self, waiting: Iterable[tuple[Place, str, Card]]) -> None:
        """A terminal has no history of its own, so the cards that still wait are shown again."""
        for place, message_id, card in waiting:
            self.show(place, card, message_id)
            if place.thread:
                self.thread = place

    def tell(self, text: str) -> None:
        self.console.print(render.text(text, "dim"), soft_wrap=not self.console.is_terminal)

    def show(self, place: Place, content: Content, message_id: str, only_for: str = "") -> Sent:
        self.screen.pop(message_id, None)
        self.screen[message_id] = shown = OnScreen(place, content)
        started, self._unfinished, self._status = self._unfinished, "", ""
        if started and isinstance(content, Answer) and content.text.startswith(started):
            self.console.print(render.text(content.text.removeprefix(started)), soft_wrap=True)
            return Sent(place.channel, message_id)
        if started:
            self.console.print()
        self._print_sender(place, only_for)
        match content:
            case Answer():
                self.console.print(render.text(content.text), soft_wrap=True)
            case Notice():
                self.console.print(render.line(content.line), soft_wrap=True)
            case File():
                self.console.print(render.text(f"📎 {self._save(content)}"), soft_wrap=True)
            case Card():
                self.console.print(render.panel(content))
                if render.controls(content):
                    self.numbered = shown
            case _:
                assert_never(content)
        return Sent(place.channel, message_id)

    def _print_sender(self, place: Place, only_for: str = "") -> None:
        reader = self.team.get(only_for or place.person)
        audience = f" ({'only for' if only_for else 'DM to'} {reader.name})" if reader else ""
        self.console.print(render.text(f"Moim{audience}", "bold magenta"))

    def _save(self, file: File) -> Path:
        path = self._files / file.name
        try:
            self._files.mkdir(exist_ok=True)
            copies = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
            free = next(one for one in itertools.chain([path], copies) if not one.exists())
            free.write_bytes(file.body.encode())
        except OSError as error:
            raise PlatformRefusal(str(error)) from error
        return free

    async def start(self, desk: Desk) -> None:
        self.desk = desk

    async def wait(self) -> None:
        await asyncio.Future()

    async def stop(self) -> None:
        if self._unfinished:
            self.console.print()

    async def is_connected(self) -> bool:
        return True

    def rate(self, operation: Operation, place: Place) -> Rate | None:
        return None

    async def post(self, place: Place, content: Content, key: str) -> Sent:
        return self.show(place, content, key)

    async def find(self, place: Place, content: Content, key: str) -> Sent | None:
        return Sent(place.channel, key) if key in self.screen else None

    async def edit(self, place: Place, sent: Sent, content: Content, key: str) -> Sent:
        return self.show(place, content, sent.id)

    async def remove(self, sent: Sent) -> None:
        if self.screen.pop(sent.id, None) is self.numbered:
            self.numbered = None

    async def preview(self, place: Place, sent: Sent | None, text: str, key: str, reader: str) -> Sent:
        if not self._unfinished:
            self._print_sender(place)
        self.console.print(render.text(text.removeprefix(self._unfinished)), end="", soft_wrap=True)
        self._unfinished = text
        return Sent(place.channel, key)

    async def show_status(self, place: Place, text: str) -> None:
        if text and text != self._status and self.console.is_terminal:
            self.tell(f"Moim {text}")
        self._status = text

    async def history(self, message: Message, limit: int) -> Sequence[Message]:
        return ()  # every line typed here is addressed to Moim, so its own transcript is whole

    async def download(self, attachment: Attachment, most: int) -> bytes:
        def read() -> bytes:
            with Path(attachment.source).open("rb") as file:
                return file.read(most)

        try:
            return await asyncio.to_thread(read)
        except OSError as error:
            raise PlatformRefusal(str(error)) from error

    async def person(self, workspace: str, person: str, fresh: bool = False) -> Person | None:
        return self.team.get(person)

    async def search(self, workspace: str, name: str) -> Sequence[Person]:
        return list(self.team.values())

    async def members(self, workspace: str, group: str) -> Sequence[Person]:
        return [one for one in self.team.values() if one.is_admin and group == ADMINS]

    async def groups_of(self, workspace: str, person: str, among: Collection[str]) -> Collection[str]:
        return ()

    async def audience(self, place: Place, among: Collection[str]) -> Collection[str]:
        return among
