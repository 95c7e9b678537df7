"""The buttons and forms of invitations and polls. None of them waits for a model."""

from dataclasses import dataclass, replace

from agent.actions import action as actions
from agent.actions.action import Request
from agent.actions.proposing import approver_roles, prepare, propose
from agent.calendars import builtin
from agent.calendars.builtin import Booked
from agent.calendars.connected.office import Office
from agent.chat.cards import Button, Card, Form, Input, Rejection, note
from agent.chat.events import Click, Event, Place, Submission
from agent.chat.forms import reject
from agent.chat.outbox import Post, send
from agent.chat.queues import new_reference
from agent.chat.words import Words
from agent.errors import Refusal, ToolError
from agent.meetings import joining, nudges, polling, scope, wording
from agent.meetings import poll as polls
from agent.meetings.booking import require_say_over
from agent.meetings.invitations import LIST, RSVP, SUGGEST
from agent.meetings.phrases import require_zone, wish_of
from agent.meetings.poll import CLOSE, TIMES, VOTE, Poll
from agent.meetings.proposal import ASK
from agent.meetings.timing import as_memo, exactly
from agent.policy.budgets import require_pace
from agent.policy.roles import ADMIN
from agent.policy.speaker import Speaker, identify
from agent.tools.contract import Context, Toolbox
from agent.tools.executor import require_rights
from storage.actions import Outdated
from storage.database import Tx

MOVE = "move"
_OF_A_POLL = (VOTE, TIMES, CLOSE)
VERBS = (ASK, *_OF_A_POLL, RSVP, SUGGEST, MOVE, LIST, nudges.STOP)


@dataclass(frozen=True, slots=True)
class MeetingControls:
    services: Office
    tools: Toolbox

    async def click(self, click: Click) -> Card | Form | None:
        verb, target, detail = click.control.split(":")[:3]
        if verb == nudges.STOP:
            return note(await nudges.stop(self.services, click, target, detail))
        speaker, run = await self._speaker(click, verb, target), self.services.db.run
        if verb == ASK:
            await self._ask(speaker, target, detail)
        elif verb in (MOVE, LIST):
            await self._change(speaker, await run(_meeting, speaker, target), detail)
        elif verb in (VOTE, CLOSE):
            await run(_vote if verb == VOTE else _close, speaker, target, detail)
        elif verb == RSVP:
            told = await run(lambda tx: joining.reply(tx, _meeting(tx, speaker, target), speaker, detail))
            return note(told) if told else None
        else:
            await (run(_poll, speaker, target) if verb == TIMES else run(_invited_to, speaker, target))
            return _form(verb, target, speaker.say)
        return None

    async def submit(self, submission: Submission) -> Card | Rejection | None:
        verb, target, _ = submission.form.split(":")
        speaker = await self._speaker(submission, verb, target)
        run, words = self.services.db.run, submission.values["when"]
        try:
            if verb == TIMES:
                return await polling.offer_times(self.services, await run(_poll, speaker, target), speaker, words)
            require_pace(self.services, speaker)
            await run(_suggest, speaker, target, words)
        except (ToolError, Refusal) as error:
            return await run(reject, submission, _form(verb, target, speaker.say), str(error), "when", speaker.say)
        return None

    async def _speaker(self, event: Event, verb: str, target: str) -> Speaker:
        """As they stand in the thread of the meeting, the poll or the card, wherever they pressed."""

        def place_of(tx: Tx) -> Place | None:
            load = actions.load if verb == ASK else polls.load if verb in _OF_A_POLL else builtin.load
            found = load(tx, target)
            return found.place if found and found.place.workspace in (event.place.workspace, *event.homes) else None

        place = await self.services.db.run(place_of)
        speaker = await identify(
            self.services, place or event.place, event.author, fresh=verb in (ASK, MOVE, LIST, CLOSE)
        )
        if place is None:
            raise Refusal(speaker.say("poll.closed" if verb in _OF_A_POLL else "action.gone"))
        return speaker

    async def _ask(self, speaker: Speaker, action_id: str, version: str) -> None:
        action = await self.services.db.run(actions.load, action_id)
        if action is None or action.state != "proposed" or str(action.version) != version:
            raise Refusal(speaker.say("action.outdated"))
        if speaker.person.id != action.requester.person:
            raise Refusal(speaker.say("action.requester_only", name=action.requester.name))
        require_rights(self.tools[action.tool], speaker)
        if speaker.settings.is_paused:
            raise Refusal(speaker.say("action.paused"))
        if roles := approver_roles(self.tools[action.tool], action.plan, speaker.settings):
            raise Refusal(speaker.say("action.approver_only", roles=", ".join(roles)))
        try:
            await polling.open_poll(self.services, action, speaker)
        except Outdated:
            raise Refusal(speaker.say("action.outdated")) from None

    async def _change(self, speaker: Speaker, booked: Booked, move: str) -> None:
        """Proposes the `move` of an occurrence that someone suggested, or else listing it."""
        require_say_over(booked, speaker)
        arguments, meeting = {"meeting": booked.id}, booked.meeting
        if move:
            original, start = map(int, move.split("-"))
            held = [one for one in meeting.occurrences(self.services.clock.now()) if one.original == original]
            if meeting.rule and not held:
                raise Refusal(speaker.say("invitation.over"))
            arguments |= {"when": exactly(start, meeting.zone), "which": scope.named(meeting, next(iter(held), None))}
        request = Request("change_meeting", arguments, self.services.clock.now(), memo=as_memo(listed=not move))
        speaker = replace(speaker, say=Words(booked.language))
        proposal = await prepare(self.services, self.tools[request.tool], request, speaker)
        await self.services.db.run(propose, proposal, speaker, new_reference(), by_model=False)


def _meeting(tx: Tx, speaker: Speaker, meeting_id: str) -> Booked:
    booked = builtin.load(tx, meeting_id)
    if booked is None or booked.cancelled or not booked.meeting.occurrences(tx.now):
        raise Refusal(speaker.say("invitation.over"))
    return booked


def _invited_to(tx: Tx, speaker: Speaker, meeting_id: str) -> Booked:
    booked = _meeting(tx, speaker, meeting_id)
    if all(one.person != speaker.person.id for one in booked.meeting.people):
        raise Refusal(speaker.say("invitation.not_invited", name=booked.meeting.organiser.name))
    return booked


def _suggest(tx: Tx, speaker: Speaker, meeting_id: str, words: str) -> None:
    require_zone(speaker)
    booked = _invited_to(tx, speaker, meeting_id)
    meeting, say, following = booked.meeting, Words(booked.language), booked.meeting.occurrences(tx.now)[0]
    day = meeting.local(following.start, speaker.zone).date()
    exact = wish_of(words, speaker, tx.now, day).exact
    if exact is None or exact.start <= Context(speaker, tx.now).now:
        raise Refusal(speaker.say("meeting.needs_time"))
    start = int(exact.start.timestamp())
    that_day = (
        one for one in meeting.occurrences(tx.now) if meeting.local(one.start).date() == meeting.local(start).date()
    )
    following = next(that_day, following)  # or a series would meet twice on that day
    when = wording.moment(meeting, start, start + following.end - following.start, say)
    news = (say("invitation.suggests", name=speaker.person.name, title=meeting.title), "\n", meeting.organiser.mention)
    card = Card(
        lines=((when,),),
        buttons=(Button(f"{MOVE}:{booked.id}:{following.original:.0f}-{start}", say("invitation.move"), "primary"),),
        notice=news,
    )
    send(tx, Post(booked.place, f"{booked.id}:{speaker.person.id}:{start}", card, booked.language))


def _poll(tx: Tx, speaker: Speaker, poll_id: str) -> Poll:
    poll = polls.load(tx, poll_id)
    if poll is None:
        raise Refusal(speaker.say("poll.closed"))
    if all(one.person != speaker.person.id for one in poll.meeting.people):
        raise Refusal(speaker.say("invitation.not_invited", name=poll.meeting.organiser.name))
    return poll


def _vote(tx: Tx, speaker: Speaker, poll_id: str, pressed: str) -> None:
    polling.vote(tx, _poll(tx, speaker, poll_id), speaker.person.id, pressed)


def _close(tx: Tx, speaker: Speaker, poll_id: str, _: str) -> None:
    if poll := polls.load(tx, poll_id):
        if speaker.person.id != poll.meeting.organiser.person and ADMIN not in speaker.roles:
            raise Refusal(speaker.say("action.requester_only", name=poll.meeting.organiser.name))
        polls.save(tx, poll := replace(poll, deadline=tx.now))
        polling.close_at(tx, poll, tx.now)


def _form(verb: str, target: str, say: Words) -> Form:
    title, hint = (
        ("poll.my_times", "poll.times_hint") if verb == TIMES else ("invitation.suggest", "meeting.exact_hint")
    )
    entry = Input("when", say("meeting.when"), hint=say(hint), required=True)
    return Form(f"{verb}:{target}:", say(title), (entry,), say("button.send"), say("button.close"))
