"""A desk that records what it is given and answers as told."""

from agent.chat.platform import Option, Usage
from agent.errors import StartupError


def described(text):
    return {"en": text, "ko": f"{text} 설명"}


USAGES = (
    Usage("moim", "help", described("Help")),
    Usage("moim", "meet", described("Meet"), (Option("text", described("What")),), on_message=described("Meet up")),
    Usage(
        "moim",
        "me",
        described("Me"),
        (
            Option("setting", described("Setting"), required=True, choices=("zone", "language")),
            Option("value", described("Value"), suggests=True),
        ),
    ),
    Usage(
        "moim-admin",
        "grant",
        described("Grant " * 30),
        (Option("where", described("Where"), kind="channel"), Option("who", described("Who"), True, "member")),
        admins_only=True,
    ),
)


class RecordingDesk:
    def __init__(self):
        self.usages = USAGES
        self.events = []
        self.reply = None  # or an async function of the event
        self.adopted = None

    async def admit(self, present, listed, setting):
        if listed:
            return frozenset(listed)
        if self.adopted is None and len(present) > 1:
            raise StartupError(f"{setting}: list the servers")
        self.adopted = self.adopted or frozenset(present) or None
        return self.adopted or frozenset()

    async def receive(self, event):
        reply = await self.reply(event) if callable(self.reply) else self.reply
        self.events.append(event)
        return reply

    async def take(self, place, event_id):
        return True

    async def arrive(self, arrival):
        pass

    async def retract(self, message_ids):
        pass

    click = submit = invoke = receive

    async def suggest(self, invocation, option):
        return await self.receive((invocation, option))
