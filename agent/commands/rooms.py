"""`/moim-admin room`."""

import re

from agent.calendars.connected.trust import ADDRESS
from agent.chat.cards import Card
from agent.chat.text import one_line, shortened
from agent.commands.command import ADMIN_ROOT, Command, Run, option, unquoted
from agent.errors import Refusal
from agent.meetings.rooms import Room, called, rooms_of
from agent.policy.settings import Settings, settings_at, store
from agent.policy.values import one_of
from storage.database import Tx

MOST_ROOMS = 500

_VERBS = ("list", "add", "remove")
_NAME_AND_SEATS = re.compile(r"(.{1,40}?)[\s,:]+([1-9]\d{0,3}) ?(?:seats|people|명|인|석)?", re.IGNORECASE)


async def _room(run: Run) -> Card:
    verb, settings = one_of(run["action"] or "list", _VERBS, run.say), run.speaker.settings
    if verb != "list":
        room = _new(run) if verb == "add" else _existing(run)

        def change(tx: Tx) -> Settings:
            store(tx, run.workspace, room.key, room.stored if verb == "add" else None)
            run.trail.add(tx, "setting", f"room {room.name}", verb, value=room.seats)
            return settings_at(tx, run.speaker.place)

        settings = await run.services.db.run(change)
    listed = "\n".join(
        f"{run.say('room.seats', name=one.name, seats=one.seats)} {one.address}".rstrip() for one in rooms_of(settings)
    )
    return Card(run.say("room.title"), lines=((shortened(listed, 2000) or run.say("room.usage"),),))


def _new(run: Run) -> Room:
    address = ADDRESS.search(run["room"])
    found = _NAME_AND_SEATS.fullmatch(one_line(re.sub(r"\S*@\S*", " ", run["room"]) if address else run["room"]))
    if not found:
        raise Refusal(run.say("room.usage"))
    if len(rooms_of(run.speaker.settings)) >= MOST_ROOMS:
        raise Refusal(run.say("room.too_many", limit=MOST_ROOMS))
    known = called(run.speaker.settings, name := unquoted(found[1]))
    # Its bookings are under the name that it has.
    kept = known or Room(0, name)
    return Room(int(found[2]), kept.name, address[0].lower() if address else kept.address)


def _existing(run: Run) -> Room:
    rooms = {room.name: room for room in rooms_of(run.speaker.settings)}
    if not rooms:
        raise Refusal(run.say("room.usage"))
    return called(run.speaker.settings, run["room"]) or rooms[one_of(run["room"], list(rooms), run.say)]


ROOM = Command(
    ADMIN_ROOT,
    "room",
    _room,
    (option("action", choices=_VERBS), option("room")),
    suggestions={
        "room": lambda run: [room.name for room in rooms_of(run.speaker.settings) if run["action"] == "remove"]
    },
)
