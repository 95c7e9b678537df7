"""The team in the terminal: every act is a typed line."""

import io
from collections import deque
from dataclasses import replace
from functools import lru_cache

from rich.console import Console

from agent.chat.cards import Card, File, Form, Mention, Notice
from agent.chat.events import PERSON_MENTION, Person, Place
from bots.terminal import render
from bots.terminal.conversation import Conversation
from bots.terminal.platform import Terminal
from tests.teams import CAST, OpenForm, Shown


class Asked(Exception):
    """The terminal is asking for a form's first value, and the test has yet to say what to type."""


class WatchedTerminal(Terminal):
    """Remembers what a person scrolling back would know: the order of messages, and which were private or streamed."""

    def __init__(self, clock, files):
        super().__init__(clock, files, Console(file=io.StringIO(), width=200))
        self.order, self.private, self.streamed = {}, [], set()
        self.team = {
            one.handle: Person(
                one.handle, one.name, (), f"{one.handle}@example.com", one.zone, "", one.standing, one.admin
            )
            for one in CAST.values()
        }

    def show(self, place, content, message_id, only_for=""):
        sent = super().show(place, content, message_id, only_for)
        if only_for:
            self.private.append(message_id)
        else:
            self.order[message_id] = None
        return sent

    async def remove(self, sent):
        del self.order[sent.id]
        await super().remove(sent)

    async def preview(self, place, sent, text, key, reader):
        self.streamed.add(key)
        return await super().preview(place, sent, text, key, reader)


@lru_cache(maxsize=200)
def _drawn(card):
    console = Console(file=io.StringIO(), width=10_000)
    console.print(render.panel(card))
    return console.file.getvalue()


class TerminalTeam:
    name = "terminal"

    def __init__(self, clock, files):
        self.environment = {}
        self.platform = WatchedTerminal(clock, files)
        self._files = files

    async def __aenter__(self):
        return self

    async def __aexit__(self, *failure):
        pass

    async def connected(self):
        pass

    def id(self, handle):
        return handle

    def mention(self, handle):
        return f"@{handle}"

    def set_admin(self, handle, is_admin):
        self.platform.team[handle] = replace(self.platform.team[handle], is_admin=is_admin)

    def refuse_uploads(self):
        self._files.write_text("a file is in the folder's way")

    async def say(self, who, text, *, thread=None, files=None):
        terminal = self.platform
        terminal.thread = Place(terminal.workspace, "general", thread) if thread else terminal.new_thread()
        conversation = Conversation(terminal, read=None)
        conversation.speaker = who
        for name, body in (files or {}).items():
            (path := self._files.with_name(name)).write_bytes(body)
            await conversation.take(f"!attach {path}")
        await conversation.take(f"@Moim {text}")
        return terminal.thread.thread

    async def dm(self, who, text):
        await self._type(who, f"!dm {text}")

    async def command(self, who, line):
        return await self._type(who, line)

    async def click(self, who, shown, label):
        return await self._type(who, *shown.buttons[label])

    async def pick(self, who, shown, value):
        return await self._type(who, *shown.choices[value])

    async def submit(self, who, form, **changes):
        values = (form.values | changes).values()
        lines = [value if isinstance(value, str) else ", ".join(map(self.mention, value)) for value in values]
        return await self._type(who, *form.origin, answers=lines)

    def thread(self, thread):
        return self._messages(lambda place: place.thread == thread)

    def channel(self):
        return self._messages(lambda place: place == self.platform.thread)

    def dms(self, who):
        return self._messages(lambda place: place.person == who)

    async def _type(self, who, line, card=None, answers=None):
        terminal, answers, forms = self.platform, deque(answers or ()), []

        async def read(prompt, default=""):
            if not answers:
                raise Asked
            return answers.popleft()

        class Watching(Conversation):
            async def _fill(self, place, form: Form):
                forms.append(form)
                return await super()._fill(place, form)

        conversation = Watching(terminal, read)
        conversation.speaker, terminal.numbered, replies = who, card, len(terminal.private)
        try:
            await conversation.take(line)
        except Asked:
            inputs = forms[0].inputs
            values = {
                one.name: PERSON_MENTION.findall(one.value) if one.kind == "people" else one.value for one in inputs
            }
            return OpenForm(forms[0].title, values, origin=(line, card))
        return self._shown(terminal.private[-1]) if len(terminal.private) > replies else None

    def _messages(self, is_here):
        return [self._shown(one) for one in self.platform.order if is_here(self.platform.screen[one].place)]

    def _shown(self, message_id):
        on_screen = self.platform.screen[message_id]
        content, shown = on_screen.content, Shown(message_id, "", streamed=message_id in self.platform.streamed)
        match content:
            case Card():
                shown.text = _drawn(content)
                shown.pinged = {span.person for span in content.notice if isinstance(span, Mention)}
                for number, (label, _, value) in enumerate(render.controls(content), 1):
                    (shown.choices if value else shown.buttons)[value or label] = (str(number), on_screen)
            case File():
                shown.files = {content.name: (self._files / content.name).read_bytes()}
            case Notice():
                shown.text = render.line(content.line).plain
                shown.pinged = {span.person for span in content.line if isinstance(span, Mention)}
            case _:
                shown.text = render.text(content.text).plain
        return shown
