"""Whatever happens in a thread, in whatever order, leaves a history that every provider accepts.

The stand-in model is the judge: it refuses a call without its result, thinking whose past has changed, reasoning sent
to the wrong model, and the like.
"""

import asyncio
import os
import random
from collections import Counter

import pytest

from agent.errors import ToolError
from tests.behaviour import rig
from tests.behaviour.providers import PROVIDERS, notes, use
from tests.fakes.model import call, cut, fail, held, raw_call, stopped
from tests.world import eventually

SEEDS = range(int(os.environ.get("SEEDS", "6")))
STEPS = 40
PEOPLE = ("alex", "minji", "gus")


class Chaos:
    """One thread and one DM, a model that does anything, and people who do too."""

    def __init__(self, world, seed):
        self.world, self.seen = world, Counter()
        # Two sources, so that how often the model is asked does not change what people do.
        self.people, self.model = random.Random(f"people {seed}"), random.Random(f"model {seed}")
        self.thread, self.messages = None, []

    def reply(self, request):
        pick = self.model.choice
        if self.model.random() < 0.2:
            self.seen["failure"] += 1
            broken = [cut("Half"), cut(self.a_call()), stopped(self.a_call(), "length"), stopped("Half", "overload")]
            refused = [fail(503), fail(401), fail(400, "context_length_exceeded"), stopped("", "refusal"), ""]
            return pick(broken + refused)
        if request.shape:
            self.seen["summary"] += 1
            return pick([notes("Tea at four"), notes(), notes(), "Not JSON."])
        calls = [self.a_call() for _ in range(pick([1, 1, 2, 3]))]
        return pick(["An answer. " * 9, "NO_REPLY", calls, calls, ["Let me see.", *calls]])

    def a_call(self):
        number = self.model.randrange(1000)
        reads = [call("stock", item=str(number)), call("get_weather", city="Seoul"), call("list_my_meetings")]
        writes = [call("open_ticket", title=str(number))] * 3
        return self.model.choice([*reads, *writes, call("summarise_thread"), call("no such"), raw_call("stock", "{")])

    async def step(self):
        acts = [self.mention] * 5 + [self.click] * 4 + [self.switch] * 2
        await self.people.choice([*acts, self.aside, self.dm, self.erase, self.interrupt, self.wait])()

    async def mention(self):
        rig.scripted.extend(self.people.choice([[], [], [ToolError("No.")], [KeyError()]]))
        files = self.people.choice([None, None, None, {"a.png": b"\x89PNG"}, {"a.txt": b"Some words. " * 50}])
        text = self.people.choice(["Please do it. " * 8] * 9 + ["reset"])
        await self.world.say(self.people.choice(PEOPLE), text, thread=self.thread, files=files)
        self.messages += [post.ts for post in self.world.fake.posts.values() if "bot_id" not in post.message][-1:]

    async def aside(self):
        await self.world.say(self.people.choice(PEOPLE), "Sounds good.", thread=self.thread, mention=False)

    async def dm(self):
        await self.world.dm("alex", "And in private?")

    async def click(self):
        cards = [shown for shown in self.world.thread(self.thread) + self.world.dms("alex") if shown.buttons]
        if cards:
            card = self.people.choice(cards)
            label = self.people.choice([label for label in card.buttons if label != "Edit"])
            self.seen["click"] += 1
            for who in PEOPLE[: 2 if card in self.world.thread(self.thread) else 1]:
                await self.world.click(who, card, label)

    async def switch(self):
        await self.world.command("dana", f"/moim-admin set model {self.people.choice(PROVIDERS)}")

    async def erase(self):
        if self.messages and self.people.random() < 0.7:
            await self.world.delete(self.messages.pop(self.people.randrange(len(self.messages))))
        else:
            await self.world.click("minji", await self.world.command("minji", "/moim forget"), "Confirm")

    async def interrupt(self):
        """By a crash or by the person, after a round of calls."""
        world, waits = self.world, []

        def stall(request):
            waits.append(request)
            return held("Never finished.", asyncio.Event())

        steps = iter([call("calculate", expression="1 + 1")])
        world.model.default = lambda request: notes() if request.shape else next(steps, stall)
        await world.team.say("alex", "Take your time.", thread=self.thread)
        await eventually(lambda: waits)
        world.model.default = self.reply
        await (world.restart() if self.people.random() < 0.5 else world.say("alex", "stop", thread=self.thread))

    async def wait(self):
        await self.world.later(self.people.choice([90, 4 * 24 * 3600]))


@pytest.mark.parametrize("seed", SEEDS)
async def test_any_interleaving_leaves_a_history_that_each_provider_accepts(slack, seed):
    await slack.command("dana", "/moim-admin set rate off")
    await slack.command("dana", "/moim-admin budget person day off")
    await use(slack, *PROVIDERS, MOIM_HISTORY_TOKENS="400")
    chaos = Chaos(slack, seed)
    slack.model.default, slack.model.piece_size = chaos.reply, 200
    chaos.thread = await slack.say("alex", "Let us begin.")
    for _ in range(STEPS):
        await chaos.step()
        assert slack.model.violations == []
    assert chaos.seen.keys() == {"failure", "summary", "click"}
    assert slack.rows("select * from audit where subject = 'internal'") == []

    slack.model.default = lambda request: notes() if request.shape else "Still here."
    for model in PROVIDERS:
        await use(slack, model)
        await slack.say("alex", "Are you there?", thread=chaos.thread)
        await slack.dm("alex", "And here?")
        assert (slack.last(chaos.thread).text, slack.dms("alex")[-1].text) == ("Still here.", "Still here.")
