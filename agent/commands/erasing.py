"""`/moim forget` and `/moim reset`."""

from dataclasses import replace

from agent.chat.cards import Card, note
from agent.chat.events import Click
from agent.commands.command import EVERYONE_ROOT, Command, Run, run_button
from agent.errors import Refusal
from agent.loop.erasing import RESETS, forget, forget_some
from storage.database import Tx


async def _forget(run: Run) -> Card:
    if not isinstance(run.event, Click):  # it cannot be undone, so it waits for its button like any write
        confirm = replace(run_button(EVERYONE_ROOT, "forget", run.say("button.confirm")), style="danger")
        return Card(run.say("forget.title"), lines=((run.say("forget.what"),),), buttons=(confirm,), tone="waiting")

    def erase(tx: Tx) -> None:
        forget(tx, run.workspace, run.speaker.person.id)
        run.trail.add(tx, "setting", "forget", "done")

    while await run.services.db.run(forget_some, run.workspace, run.speaker.person.id):
        pass
    await run.services.db.run(erase)
    return note(run.say("forget.done"))


async def _reset(run: Run) -> Card:
    place = run.speaker.place
    if not (place.person or place.thread or run.speaker.settings["replies"] == "inline"):
        raise Refusal(run.say("forget.reset_where"))
    await run.services.db.run(RESETS.put, place.workspace, place.key, place)
    return note(run.say("turn.afresh"))


FORGET = Command(EVERYONE_ROOT, "forget", _forget)
RESET = Command(EVERYONE_ROOT, "reset", _reset)
