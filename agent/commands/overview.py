"""One person's page, where a platform has one: what waits for them, their meetings and their settings."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from agent.actions import cards
from agent.actions.action import Action, concerning
from agent.calendars import builtin
from agent.chat.cards import Button, Card, note
from agent.commands.agenda import agenda
from agent.commands.command import EVERYONE_ROOT, Run, run_button
from agent.commands.me import summary
from agent.commands.teaching import introduction
from agent.meetings import invitations, poll
from agent.meetings.telling import Reader
from agent.policy.roles import MEMBER
from agent.policy.speaker import Speaker
from agent.tools.contract import Plan
from storage.database import Tx

BACK = "overview"  # the verb of a button that does nothing but show the page again
MOST_WAITING = 8
JUST_NOW = 120  # seconds for which an outcome stays on the page

_LOOKS, _PAUSE = 10, 0.1


async def overview(run: Run, reply: Card | None) -> list[Card]:
    """`reply` answers something that was pressed on the page. With a title of its own, it is a page of its own."""
    say, speaker = run.say, run.speaker
    settings = summary(run)
    if reply and reply.title and reply != settings:
        return [Card(buttons=(Button(f"{BACK}:", say("button.back")),)), reply]
    for _ in range(_LOOKS):  # most writes are done in a moment, and the page is not sent again when one is
        actions = await run.services.db.run(concerning, run.workspace, speaker.person.id, JUST_NOW)
        if all(one.state != "running" for one in actions):
            break
        await asyncio.sleep(_PAUSE)
    waiting = [*_decisions(actions, speaker), *await run.services.db.run(_questions, speaker)]
    left_out = len(waiting) - MOST_WAITING
    outcomes = [_as_theirs(one, speaker) for one in actions if one.state in ("running", "done", "failed")]
    if MEMBER in speaker.roles:
        calendars = run_button(EVERYONE_ROOT, "calendar", say("calendar.title"))
        settings = replace(settings, buttons=(*settings.buttons, calendars))
    return [
        *([reply] if reply and not reply.title else ()),
        introduction(run.agent, speaker),
        *outcomes[-1:],
        Card(say("overview.waiting"), lines=() if waiting else ((say("overview.nothing"),),)),
        *waiting[:MOST_WAITING],
        *([note(say("overview.more", count=left_out))] if left_out > 0 else ()),
        await agenda(run),
        settings,
    ]


def _decisions(actions: list[Action], speaker: Speaker) -> Iterator[Card]:
    for action in actions:
        needs = action.proposal.approver_roles
        is_own = action.requester.person == speaker.person.id
        if action.state in ("proposed", "unknown") and (is_own or speaker.has_any(needs)):
            card = _as_theirs(action, speaker)
            if isinstance(action.proposal.plan, Plan) and cards.overflow(action.plan):
                # Nobody confirms what they could not read, and the whole of it is only where it was posted.
                card = Card(card.title, lines=((speaker.say("overview.too_long"),),), tone=card.tone)
            if not (is_own and needs and action.state == "proposed"):  # that one waits for someone else
                yield card


def _as_theirs(action: Action, speaker: Speaker) -> Card:
    if action.requester.person == speaker.person.id:
        return cards.requester_card(action)
    return cards.approver_card(action, speaker.say)


def _questions(tx: Tx, speaker: Speaker) -> list[Card]:
    """Open polls, answered or not, since an answer takes several presses; then invitations with no reply."""
    person, reader = speaker.person.id, Reader(speaker.place, speaker.say, speaker.zone, is_copy=True)
    polls = [poll.card(one, reader) for one in poll.put_to(tx, speaker.place.workspace, person)]
    unanswered = builtin.unanswered(tx, speaker.place.workspace, person)
    return polls + [invitations.card_now(tx, one, builtin.answers(tx, one.id))(reader) for one in unanswered]
