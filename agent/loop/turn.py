"""The loop: ask the model, run what it calls, save, and go round until there is an answer or a card."""

from dataclasses import dataclass, field, replace
from typing import Literal

import structlog

from agent.chat.cards import Card, note
from agent.chat.events import Place
from agent.chat.queues import Topic
from agent.errors import ModelFailure, Refusal, ToolError
from agent.loop import calls, prompt, result_cards, signs
from agent.loop.asking import Agent, Asker
from agent.loop.brakes import Brake, Stopped
from agent.loop.consulting import Consultant
from agent.loop.discretion import trail_of, unaudited_arguments
from agent.loop.grounding import Closed, Source
from agent.loop.session import Session
from agent.loop.summarising import Summariser
from agent.loop.voice import Voice
from agent.models.transcript import Entry, Reply, Said
from agent.policy import metrics
from agent.policy.settings import trouble
from agent.policy.speaker import Speaker
from agent.retry import Effort
from agent.tools.contract import Context
from agent.tools.executor import Checked
from agent.tools.overflow import with_loader
from storage import people, transcripts, work
from storage.database import Tx

# A mention must be answered. A follow-up may be an aside. After a card's outcome, nobody has asked anything new.
Cause = Literal["mention", "follow_up", "outcome"]
Ending = Literal["answered", "awaiting_confirmation", "moved", "silent", "stopped", "refused", "failed"]

RECENT_MESSAGES = 20  # that tools hold their arguments against, and that a turn takes along to a DM

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Handover:
    """A turn on its way to the speaker's DM, with the calls that it could not make in the open."""

    place: Place
    ref: str
    at: float
    cause: Cause
    language: str
    context: tuple[Said, ...]
    turn: tuple[Entry, ...]
    reply: Reply
    origin: str = ""


HANDOVERS = Topic("inbox", "handover", Handover)


@dataclass(slots=True)
class Turn:
    agent: Agent
    lease: work.Lease
    session: Session
    speaker: Speaker
    cause: Cause
    at: float
    brake: Brake
    _asker: Asker = field(init=False)
    _consultant: Consultant = field(init=False)
    _voice: Voice = field(init=False)
    _began: float = field(init=False)
    _has_shown_a_result: bool = False

    def __post_init__(self) -> None:
        # Tools may come and go, but not within a turn.
        self.agent = replace(self.agent, tools=with_loader(self.agent.tools, self.speaker))
        named = self.speaker.settings["source"] if self.cause != "outcome" else "off"
        source = None if named == "off" else Source(named, may_be_silent=self.cause == "follow_up")
        self._asker = Asker(self.agent, self.speaker)
        summariser = Summariser(self._asker, self.session, self.lease)
        self._consultant = Consultant(self._asker, self.session, summariser, source)
        self._voice = Voice(self.agent.services, self.session, self.speaker, is_resumed=self.lease.fence > 1)
        self._began = self.agent.services.clock.now()

    async def run(self, reply: Reply | None = None) -> Ending:
        """`reply` is one that the model has already given, before the turn moved here."""
        try:
            await self._begin()
            while True:
                reply = reply or await self._ask()
                if not reply.calls:
                    return await self._answer(reply)
                checked = calls.check_all(self._consultant.tools, reply.calls, self.speaker, self.session.this_turn)
                if self._needs_privacy(checked):
                    return await self._move_to_dm(reply)
                ran = await self._run_calls(checked)
                # Nothing has changed yet, since a write is only prepared, so the whole round can run again there.
                if not self.speaker.place.person and any(one.needs_privacy for one in ran):
                    return await self._move_to_dm(reply)
                if await self._record(reply, ran):
                    return "awaiting_confirmation"
                reply = None
        except Stopped:
            self.session.add(Said(prompt.STOPPED))
            return await self._close("stopped", note(self.speaker.say_aloud("turn.stopped")))
        except ModelFailure as failure:
            return await self._fail(failure)
        except Refusal as refusal:
            return await self._give_up("refused", str(refusal), "source" if isinstance(refusal, Closed) else "budget")
        finally:
            self._asker.release()
            await self._voice.progress.close()

    async def _begin(self) -> None:
        if self.lease.fence > 1:
            await self.agent.services.db.run(signs.take_down, signs.sign_of(self.session))
        if source := self._consultant.source:
            source.require_open(self.speaker, self.agent.tools)

    async def _ask(self) -> Reply:
        source, turn = self._consultant.source, self.session.this_turn
        self._voice.allow_previews(self.cause != "outcome" and (not source or source.has_found(turn)))
        if self.cause == "mention" or any(isinstance(entry, Reply) for entry in turn):
            self._voice.show_status("turn.thinking")
        async with self.brake.stoppable():
            return await self._consultant.next_reply(self._voice.progress)

    def _needs_privacy(self, checked: list[Checked | ToolError]) -> bool:
        is_open = not self.speaker.place.person
        return is_open and any(
            isinstance(call, Checked) and call.tool.is_confidential(self.speaker) for call in checked
        )

    async def _run_calls(self, checked: list[Checked | ToolError]) -> list[calls.Ran]:
        services, session, speaker = self.agent.services, self.session, self.speaker
        names = ", ".join(dict.fromkeys(call.tool.name for call in checked if isinstance(call, Checked)))
        if names:
            self._voice.show_status("turn.using", tools=names)
        ctx = Context(speaker, self.at, said=session.said(RECENT_MESSAGES), digest=self._consultant.summariser.digest)
        async with signs.sign_if_slow(services, self.lease, session, speaker, names):
            try:
                async with self.brake.stoppable():
                    return await calls.run_all(services, checked, ctx)
            except Stopped:  # the calls are still recorded, and the next round ends the turn
                return [calls.Ran(ToolError("Stopped on request.", code="stopped"), Effort())] * len(checked)

    async def _record(self, reply: Reply, ran: list[calls.Ran]) -> bool:
        """True if the turn ends here, because cards to confirm are all that came of the calls."""
        session, speaker, tools = self.session, self.speaker, self.agent.tools
        text = self._voice.tidy(reply.text)
        only_cards = all(isinstance(one.outcome, calls.Prepared) for one in ran)
        if text or only_cards:
            await self._voice.progress.close()

        def save(tx: Tx) -> bool:
            work.hold(tx, self.lease)
            trail = trail_of(tools, session, reply)
            self._asker.bill(tx, trail)
            if text:
                self._voice.say(tx, text)
            recorder, results = calls.Recorder(tools, speaker, trail, self.cause == "outcome"), []
            for call, one in zip(reply.calls, ran, strict=True):
                unaudited = unaudited_arguments(tools, call, speaker, session)
                results.append(recorder.record(tx, call, one, unaudited))
                if one.made:
                    result_cards.show(tx, speaker, session.ref, self.at, call, one.made, unaudited)
            session.add(reply, *results)
            session.save(tx)
            ends = only_cards and not any(result.failed for result in results)
            if ends:
                self._end(tx, "awaiting_confirmation", said=bool(text))
            return ends

        if await self.agent.services.db.run(save):
            return True
        self._has_shown_a_result |= any(one.made for one in ran)
        if text or only_cards:
            self._voice.next_message()
        return False

    async def _answer(self, reply: Reply) -> Ending:
        text = self._voice.tidy(reply.text)
        # Small models end a real answer with the word for silence. A message that needed a tool was no aside.
        has_called = any(isinstance(entry, Reply) for entry in self.session.this_turn)
        was_asked = self.cause == "follow_up" and has_called and not prompt.is_silence(text)
        may_be_silent = self._has_shown_a_result or not (self.cause == "mention" or was_asked)
        if may_be_silent and prompt.is_silence(reply.text):
            self.session.add(Reply(prompt.SILENCE))
            return await self._close("answered" if self._has_shown_a_result else "silent")
        if not text:
            raise ModelFailure("empty", "The reply held no text.")
        self.session.add(reply)
        return await self._close("answered", text)

    async def _fail(self, failure: ModelFailure) -> Ending:
        if self.agent.models:
            log.warning("turn failed", problem=failure.problem, detail=str(failure))
        if failure.problem == "too_long":
            self.session.give_up_on_request()
        return await self._give_up("failed", self.speaker.say_aloud(f"model.{failure.problem}"), failure.problem)

    async def _give_up(self, ending: Ending, why: str, problem: str) -> Ending:
        if self.cause == "outcome" and len(self.session.this_turn) == 1:
            return await self._close("silent", problem=problem)  # the receipt has said all there is to say
        card = trouble(why, self.session.origin, self.speaker.settings, self.speaker.say_aloud)
        return await self._close(ending, card, problem=problem)

    async def _move_to_dm(self, reply: Reply) -> Ending:
        session, speaker = self.session, self.speaker
        dm = speaker.place.aside(speaker.person.id)
        # Messages only: a copy of a note about a card would be out of reach of an erasure.
        context = [entry for entry in session.earlier if isinstance(entry, Said) and entry.message][-RECENT_MESSAGES:]
        turn, language = tuple(session.this_turn), speaker.say.language
        handover = Handover(dm, session.ref, self.at, self.cause, language, tuple(context), turn, reply, session.origin)
        await self._voice.progress.close()
        self.brake.check()  # the turn gets a new brake there
        session.add(Said(prompt.MOVED))

        def hand_over(tx: Tx) -> None:
            transcripts.open_session(tx, dm.workspace, dm.key)
            people.set_home(tx, dm.platform, dm.person, dm.workspace)
            HANDOVERS.put(tx, dm.workspace, dm.key, handover)
            self._voice.say(tx, note(speaker.say_aloud("turn.moved", name=speaker.person.name)))
            self._end(tx, "moved", said=True, unsaved=reply)

        await self.agent.services.db.run(hand_over)
        return "moved"

    async def _close(self, ending: Ending, last_word: str | Card = "", problem: str = "") -> Ending:
        await self._voice.progress.close(nothing_follows=not last_word)

        def save(tx: Tx) -> None:
            if last_word:
                self._voice.say(tx, last_word)
            self._end(tx, ending, bool(last_word), last_word if isinstance(last_word, str) else "", problem)

        await self.agent.services.db.run(save)
        return ending

    def _end(
        self, tx: Tx, ending: Ending, said: bool, answer: str = "", problem: str = "", unsaved: Reply | None = None
    ) -> None:
        work.finish(tx, self.lease)
        if not said:
            self._voice.say_nothing(tx)
        self.session.save(tx)
        if ending in ("answered", "awaiting_confirmation"):
            transcripts.mark_answered(tx, self.speaker.place.key, self.speaker.person.id)
        elif self.cause != "outcome":
            transcripts.mark_answered(tx, self.speaker.place.key, "")
        # The request is recorded last, when it is known which of its words filled a sensitive field.
        trail, request = trail_of(self.agent.tools, self.session, *filter(None, [unsaved])), self.session.this_turn[0]
        if not self.speaker.place.fallback and self.cause != "outcome":
            trail.add(tx, "request", outcome=self.cause, words=request.words if isinstance(request, Said) else None)
        self._asker.bill(tx, trail, turns=int(ending != "moved" and self.cause != "outcome"))
        seconds = round(tx.now - (self._began if self.cause == "outcome" else self.at), 3)
        trail.add(tx, "answer", problem, ending, words=answer, seconds=seconds)
        metrics.TURNS.labels(ending).inc()
        metrics.TURN_SECONDS.observe(seconds)
