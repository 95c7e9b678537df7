"""Erasing what a person said, and starting a conversation afresh.

Entries are blanked, never removed, so each call keeps its result. A turn under way may yet store what it holds, so
the erasure also waits behind it in the session's inbox. A summary that covers an erased entry goes with it, and the
next turn writes a new one from what is left. A card outlives the message that asked for it, so the audit trail
remembers which turns were erased, and keeps no words of what follows from them.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent.actions.action import of_requester
from agent.actions.lifecycle import forget_actions, settle
from agent.chat.events import Place
from agent.chat.outbox import tag
from agent.chat.queues import Claim, Topic
from agent.chat.services import Services
from agent.loop import prompt
from agent.loop.result_cards import card_key
from agent.loop.session import append, blanked, calls_in
from agent.loop.voice import message_key
from agent.models.transcript import Said
from storage import actions, audit, messages, people, result_cards, retention, transcripts, work
from storage.database import Row, Tx

_BATCH = 200  # entries


@dataclass(frozen=True, slots=True)
class Erasure:
    """Of one message, or of all that one person said, in one session."""

    workspace: str
    session: str
    message: str = ""
    person: str = ""


@dataclass(frozen=True, slots=True)
class Release:
    """Of messages that a closed DM left behind a Show button. With no `keys`, all of the owner's."""

    workspace: str
    owner: str
    keys: tuple[str, ...] = ()


RELEASES = Topic("outbox", "release", Release)  # in the DM's lane, and so after the posts that may yet be held
ERASURES = Topic("inbox", "erase", Erasure)
RESETS = Topic("inbox", "reset", Place)


def retract(tx: Tx, message_ids: Iterable[str]) -> None:
    for message in message_ids:
        retention.drop_held_message(tx, message)
        for workspace, session in messages.sessions_with(tx, message):
            ERASURES.put(tx, workspace, session, Erasure(workspace, session, message))


def forget_some(tx: Tx, workspace: str, person: str) -> bool:
    """Ahead of `forget`, so that no transaction holds up everyone else. True while there may be more."""
    _blank(tx, rows := transcripts.of_person(tx, workspace, person, most=_BATCH))
    return len(rows) == _BATCH


def forget(tx: Tx, workspace: str, person: str) -> None:
    """Their roles, their spending and the meetings that they share with others stay."""
    forget_actions(tx, workspace, person)
    _erase_person(tx, workspace, person)
    people.forget(tx, workspace, person)
    for session in {*work.busy_lanes(tx, workspace, "inbox"), Place(workspace, person=person).key}:
        ERASURES.put(tx, workspace, session, Erasure(workspace, session, person=person))


def start_afresh(tx: Tx, place: Place) -> None:
    """For the holder of the session's lease."""
    transcripts.open_session(tx, place.workspace, place.key)
    transcripts.start_afresh(tx, place.key, append(tx, place, Said(prompt.AFRESH)))


async def on_erasure(services: Services, claim: Claim[Erasure]) -> None:
    def erase(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        what = claim.item
        if what.person:
            _erase_person(tx, what.workspace, what.person, what.session)
            _finish_forgetting(tx, what)
            return
        rows = transcripts.of_message(tx, what.session, what.message)
        _release_answers(tx, what, rows)
        _blank(tx, rows)
        audit.blank_turns(tx, audit.turns_of_message(tx, what.session, what.message))
        # The message may be on its way to a DM, with a turn that moved there.
        for dm in {Place(what.workspace, person=row["person"]).key for row in rows} - {what.session}:
            if work.is_queued(tx, "inbox", dm):
                ERASURES.put(tx, what.workspace, dm, Erasure(what.workspace, dm, what.message))

    await services.db.run(erase)


async def on_release(services: Services, claim: Claim[Release]) -> None:
    def release(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        what = claim.item
        if not what.keys:
            retention.drop_held_for(tx, what.workspace, what.owner)
        for key in what.keys:
            retention.drop_held(tx, tag(key))
            part = 0
            while retention.drop_held(tx, tag(f"{key}:{part}")):
                part += 1

    await services.db.run(release)


async def on_reset(services: Services, claim: Claim[Place]) -> None:
    def reset(tx: Tx) -> None:
        work.finish(tx, claim.lease)
        start_afresh(tx, claim.item)

    await services.db.run(reset)


def _erase_person(tx: Tx, workspace: str, person: str, session: str = "") -> None:
    _blank(tx, transcripts.of_person(tx, workspace, person, session))
    if not session:
        audit.blank_person(tx, workspace, person)


def _finish_forgetting(tx: Tx, what: Erasure) -> None:
    """A turn that was under way may have put up a card, or have had a message held."""
    for card in of_requester(tx, what.workspace, what.person):
        if card.state == "proposed" and card.place.key == what.session and audit.is_erased(tx, card.ref):
            settle(tx, replace(card, by_model=False), "cancelled", card.requester)
            actions.remove(tx, card.id)
    if what.session == Place(what.workspace, person=what.person).key:
        RELEASES.put(tx, what.workspace, what.session, Release(what.workspace, what.person))


def _release_answers(tx: Tx, what: Erasure, rows: list[Row]) -> None:
    owner = next((row["person"] for row in rows if Place(what.workspace, person=row["person"]).key == what.session), "")
    turns = Counter(row["ref"] for row in rows if row["ref"])  # none has more messages than entries
    keys = [message_key(ref, what.session, number) for ref, entries in turns.items() for number in range(entries)]
    keys += [card_key(row["ref"], what.session, call) for row in rows for call in calls_in(row["kind"], row["body"])]
    if owner and keys:
        RELEASES.put(tx, what.workspace, what.session, Release(what.workspace, owner, tuple(keys)))


def _blank(tx: Tx, rows: list[Row]) -> None:
    alike: dict[tuple[str, str], list[int]] = {}
    for row in rows:
        alike.setdefault(blanked(row["kind"], row["body"]), []).append(row["id"])
    for (kind, body), entry_ids in alike.items():
        transcripts.blank(tx, entry_ids, kind, body)
    transcripts.note_erasure(tx, [row["id"] for row in rows])
    refs = {row[column] for row in rows for column in ("ref", "origin")} - {""}
    audit.blank_turns(tx, refs)
    result_cards.remove_of_turns(tx, refs)
