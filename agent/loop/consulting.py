"""One round's request: what goes into it, and what to leave out when the model cannot take it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from agent.chat.cards import note
from agent.chat.outbox import Post, send
from agent.errors import ModelFailure, ToolError
from agent.loop import calls, claims, prompt
from agent.loop.asking import Asker
from agent.loop.grounding import Source
from agent.loop.progress import Progress
from agent.loop.session import Session
from agent.loop.summarising import Summariser
from agent.models.obeying import as_chosen
from agent.models.protocol import Request, ToolChoice
from agent.models.transcript import Call, Entry, Reply, Result, Said, weight
from agent.tools.contract import Context, Toolbox
from agent.tools.executor import as_text, check, cut, offer
from agent.tools.overflow import at_hand

_SHORTEST_CUT = 1000  # characters


@dataclass(slots=True)
class Consultant:
    asker: Asker
    session: Session
    summariser: Summariser
    source: Source | None
    _longest: int | None = None  # of a result or a file, once the model has found them too long

    @property
    def tools(self) -> Toolbox:
        everything = self.asker.agent.tools
        return {self.source.tool: everything[self.source.tool]} if self.source else everything

    async def next_reply(self, progress: Progress) -> Reply:
        """Fails with `ModelFailure`, or with the `Refusal` of a budget."""
        turn = self.session.this_turn
        await self.summariser.keep_short()
        is_last = calls.out_of_rounds(turn)
        choice: ToolChoice = "none" if is_last else self.source.choice(turn) if self.source else "auto"
        while True:
            try:
                reply = await as_chosen(partial(self.asker.ask, progress=progress), self._request(choice))
                break
            except ModelFailure as failure:
                if not await self._mend(failure):
                    raise
        if choice == "auto" and claims.is_empty(reply, turn, self.session.earlier):
            reply = await self._hold_to_its_word(progress)
        if reply.calls:
            reply = replace(reply, calls=tuple([await self._as_meant(call) for call in reply.calls]))
        if is_last and not reply.text.strip():
            return Reply(self.asker.speaker.say_aloud("turn.out_of_rounds"))
        return self.source.held_to(reply, turn, self.asker.speaker.say_aloud) if self.source else reply

    async def _as_meant(self, call: Call) -> Call:
        """Before any check, so that the call which runs meets them all."""
        speaker, tool = self.asker.speaker, self.tools.get(call.name)
        if not (tool and tool.reroute and (said := self.session.said(1))):
            return call
        request, *since = self.session.this_turn
        is_first_step = isinstance(request, Said) and request.words and not any(isinstance(one, Reply) for one in since)
        if tool.access == "read" and not is_first_step:  # a look after a refusal or a receipt is meant as one
            return call
        with suppress(ToolError):  # the executor will say what is wrong with it
            meant = await tool.reroute(
                Context(speaker, said[0].at, said=said), check(self.tools, call, speaker).arguments
            )
            if meant and meant.tool in self.tools and self.tools[meant.tool].allows(speaker):
                return Call(call.id, meant.tool, as_text(meant.arguments))
        return call

    async def _hold_to_its_word(self, progress: Progress) -> Reply:
        """Nobody may read that a meeting is booked when it is not."""
        speaker = self.asker.speaker
        if any(tool.access == "write" and tool.allows(speaker) for tool in self.tools.values()):
            try:
                return await as_chosen(partial(self.asker.ask, progress=progress), self._request("required"))
            except ModelFailure as failure:
                if failure.problem not in ("disobeyed", "cut_off"):
                    raise
        return Reply(speaker.say_aloud("turn.nothing_done"))

    def _request(self, choice: ToolChoice) -> Request:
        speaker = self.asker.speaker
        entries = self.session.shown({name for name, one in self.asker.agent.tools.items() if one.allows(speaker)})
        if self._longest:
            entries = [_cut_down(entry, self._longest) for entry in entries]
        if choice == "none":
            entries.append(Said(prompt.LAST_ROUND))
        elif choice == "required":
            entries.append(Said(prompt.NOTHING_CALLED))
        return Request(
            prompt.instructions(speaker.settings, self.source.tool if self.source else ""),
            entries,
            offer(at_hand(self.tools, entries), speaker),
            choice,
            parallel=speaker.settings["parallel-calls"] == "on",
            workspace=speaker.place.workspace,
            speaker=speaker.person.id,
        )

    async def _mend(self, failure: ModelFailure) -> bool:
        if failure.problem == "pictures" and self.session.drop_pictures():
            say, session = self.asker.speaker.say_aloud, self.session
            told = Post(session.place, f"{session.ref}:{session.place.key}:pictures", note(say("files.unseen")))
            await self.asker.agent.services.db.run(send, replace(told, language=say.language))
            return True
        return failure.problem == "too_long" and await self._shorten()

    async def _shorten(self) -> bool:
        """Halve whichever is larger: the history, or what tools and files have added to this turn."""
        turn = [_cut_down(entry, self._longest) for entry in self.session.this_turn]
        before, now = sum(map(weight, self.session.earlier)), sum(map(weight, turn))
        longest = min(max(len(_bulk(entry)) for entry in turn), self._longest or 2**31)
        if now > before and longest >= 2 * _SHORTEST_CUT:
            self._longest = longest // 2
        elif before * 4 > now:  # otherwise the message itself is too long, and the history would go for nothing
            await self.summariser.fold_down_to(before // 2)
        else:
            return False
        return True


def _bulk(entry: Entry) -> str:
    """A result or a file. What a person typed is never cut."""
    if isinstance(entry, Result):
        return entry.content
    return entry.text if isinstance(entry, Said) and not entry.words else ""


def _cut_down(entry: Entry, limit: int | None) -> Entry:
    if limit is None or len(_bulk(entry)) <= limit:
        return entry
    text = cut(_bulk(entry), limit)
    return replace(entry, content=text) if isinstance(entry, Result) else Said(text)
