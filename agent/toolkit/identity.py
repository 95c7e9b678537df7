"""The e-mail address by which a team's own tool may know the speaker."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agent.policy.speaker import Speaker
from agent.tools.contract import Context, Tool
from storage import calendars
from storage.database import Database

Returned = TypeVar("Returned")
Step = Callable[[Context, Any], Awaitable[Returned]]


@dataclass(frozen=True, slots=True)
class Addresses:
    db: Database

    def given_to(self, tool: Tool) -> Tool:
        """The same tool, for which `ctx.person.email` is an address that counts, or is empty."""
        return replace(
            tool,
            run=self._told(tool.run),
            prepare=self._told(tool.prepare) if tool.prepare else None,
            undo=self._told(tool.undo) if tool.undo else None,
        )

    def _told(self, step: Step[Returned]) -> Step[Returned]:
        async def told(ctx: Context, given: Any) -> Returned:
            person = replace(ctx.person, email=await self._of(ctx.speaker))
            return await step(replace(ctx, speaker=replace(ctx.speaker, person=person)), given)

        return told

    async def _of(self, speaker: Speaker) -> str:
        """Never one that an admin set, or an admin could read anyone's records by taking their address."""
        stored = await self.db.glance(calendars.address, speaker.place.workspace, speaker.person.id)
        if stored and stored["proved"]:
            return str(stored["address"])
        # Whoever runs another organisation can give its people any address.
        return "" if speaker.person.standing == "outsider" else speaker.person.email
