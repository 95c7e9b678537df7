"""What Google and Microsoft share: an organisation's calendars behind a JSON API, in the steps of the protocol."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import TypeVar

from agent.calendars.json_api import Json, JsonApi
from agent.calendars.meeting import Meeting, Occurrence
from agent.calendars.protocol import CalendarFailure, Copy, Entry, Event, Guest, needs_revising
from agent.calendars.stamp import Stamp
from agent.clock import DAY
from agent.scheduling.intervals import Interval, common

VIDEO_WAITS = (0.1, 0.5, 1.5)  # seconds before each look for a link that the service is still making

Busy = dict[str, list[Interval] | None]
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Held:
    """A copy, with what only its provider needs of it."""

    copy: Copy
    stamp: Stamp
    body: Json
    is_cancelled: bool = False
    awaits_video: bool = False


BLANK = Held(Copy("", "", "", 0, 0), Stamp(), {})  # a new copy is written as the changes to this


@dataclass(frozen=True, slots=True)
class Instance:
    id: str
    times: Interval | None  # None if it is cancelled


class Hosted(ABC):
    name: str
    needs: str
    _api: JsonApi
    _most_owners: int  # in one question for free/busy
    _most_days: int
    _asks_as_someone = True  # the question must come from one person's calendar
    _asker = ""  # the last from whom it could

    async def busy(self, owners: Sequence[str], span: Interval, zone: tzinfo) -> Busy:
        addresses, size = list(dict.fromkeys(owner.lower() for owner in owners)), self._most_owners
        batches = await _together(self._batch(addresses[at : at + size], span) for at in range(0, len(addresses), size))
        found = {address: times for batch in batches for address, times in batch.items()}
        return {owner: found[owner.lower()] for owner in owners if owner.lower() in found}

    async def entries(self, owner: str, span: Interval, zone: tzinfo) -> Sequence[Entry]:
        # A day wider, because the service places whole days in a zone of its own.
        found = await self._entries(owner.lower(), (span[0] - DAY, span[1] + DAY), zone)
        inside = (one for one in found if one.start < span[1] and (one.end > span[0] or one.start == span[0]))
        return sorted(inside, key=lambda one: (one.start, one.end, one.id))

    async def create(self, event: Event) -> Copy:
        held = await self._find(event) or await self._insert(event, Stamp().after(event))
        if held.is_cancelled and held.stamp.sequence >= event.sequence:
            raise CalendarFailure("not_found", "The event was deleted.")
        return await self._matched(event, held)

    async def find(self, event: Event) -> Copy | None:
        held = await self._find(event)
        return held.copy if held and not held.is_cancelled else None

    async def occurrences(self, owner: str, copy_id: str, originals: Interval) -> Mapping[float, Interval]:
        instances = await self._instances(owner, copy_id, originals)
        return {original: one.times for original, one in instances.items() if one.times}

    async def read(self, owner: str, copy_id: str) -> Copy | None:
        held = await unless_gone(self._held(owner, copy_id))
        return held.copy if held and not held.is_cancelled else None

    async def update(self, event: Event, copy: Copy) -> Copy:
        held = await self._held(event.organiser.address, copy.id)
        if held.is_cancelled:
            raise CalendarFailure("not_found", "The event was deleted.")
        if held.stamp.sequence < event.sequence and held.copy.version != copy.version:
            raise CalendarFailure("changed", "The event was changed since it was read.")
        return await self._matched(event, held)

    async def cancel(self, owner: str, copy_id: str) -> None:
        await unless_gone(self._delete(owner, copy_id))

    async def revise(self, owner: str, was: Entry, wanted: Entry | None) -> None:
        if needs_revising(await unless_gone(self._entry(owner.lower(), was)), was, wanted):
            await self._revise(owner, was, wanted)

    async def check(self, owner: str) -> bool | None:
        if not owner:
            await self._api.sign_in("")
            return None
        now = time.time()
        return (await self._asked_by(owner.lower(), [owner.lower()], (now, now + DAY))).get(owner.lower()) is not None

    async def close(self) -> None:
        await self._api.close()

    async def _batch(self, owners: Sequence[str], span: Interval) -> Busy:
        """One person asks for all. If that is someone whom the service does not know, each asks for themselves."""
        try:
            return await self._asked_by(self._asker or owners[0], owners, span)
        except CalendarFailure:
            if not self._asks_as_someone:
                raise
        self._asker = ""
        failures: list[CalendarFailure] = []

        async def alone(owner: str) -> Busy:
            try:
                return await self._asked_by(owner, [owner], span)
            except CalendarFailure as failure:
                if failure.problem != "address":
                    failures.append(failure)
                return {}

        found = {owner: times for answer in await _together(map(alone, owners)) for owner, times in answer.items()}
        if failures and not found:
            raise failures[0]
        if found and (rest := [owner for owner in owners if owner not in found]):  # a room cannot ask for itself
            found |= await self._asked_by(next(iter(found)), rest, span)
        return found

    async def _asked_by(self, asker: str, owners: Sequence[str], span: Interval) -> Busy:
        answers = await _together(self._free_busy(asker, owners, piece) for piece in pieces(span, self._most_days))
        self._asker = asker
        parts = {owner: [answer.get(owner) for answer in answers] for owner in owners}
        return {
            owner: None if None in found else common([one for part in found for one in part or ()], [span])
            for owner, found in parts.items()
            if any(owner in answer for answer in answers)
        }

    async def _matched(self, event: Event, held: Held) -> Copy:
        """The series is stamped first. Its exceptions are compared every time, so a repeat finishes what was left."""
        owner = event.organiser.address
        if held.stamp.sequence < event.sequence:
            held = await self._patch(event, held, held.stamp.after(event))
        if held.stamp.sequence == event.sequence and (managed := held.stamp.managed(event.meeting)):
            await self._match_exceptions(owner, held.copy.id, event.meeting, managed)
            held = await self._held(owner, held.copy.id)
        for wait in VIDEO_WAITS:
            if held.awaits_video:
                await asyncio.sleep(wait)
                held = await self._held(owner, held.copy.id)
        return held.copy

    async def _match_exceptions(
        self, owner: str, series: str, meeting: Meeting, managed: Mapping[float, Occurrence | None]
    ) -> None:
        instances = await self._instances(owner, series, (min(managed), max(managed)))
        refusal = None
        for original, wanted in sorted(managed.items(), key=lambda pair: pair[1] is not None):  # skips make room
            instance = instances.get(original)
            try:
                if wanted is None:
                    if instance and instance.times:
                        await self.cancel(owner, instance.id)
                elif instance is None:
                    raise CalendarFailure("refused", f"{self.name} cannot bring a cancelled occurrence back.")
                elif instance.times != (wanted.start, wanted.end):
                    await self._move(owner, instance.id, meeting, wanted)
            except CalendarFailure as failure:  # one that the service will never take must not hold up the others
                refusal = failure
        if refusal:
            raise refusal

    @abstractmethod
    async def _free_busy(self, asker: str, owners: Sequence[str], span: Interval) -> Busy: ...

    @abstractmethod
    async def _entries(self, owner: str, span: Interval, zone: tzinfo) -> list[Entry]: ...

    @abstractmethod
    async def _entry(self, owner: str, was: Entry) -> Entry | None: ...

    @abstractmethod
    async def _revise(self, owner: str, was: Entry, wanted: Entry | None) -> None: ...

    @abstractmethod
    async def _find(self, event: Event) -> Held | None: ...

    @abstractmethod
    async def _held(self, owner: str, copy_id: str) -> Held: ...

    @abstractmethod
    async def _insert(self, event: Event, stamp: Stamp) -> Held: ...

    @abstractmethod
    async def _patch(self, event: Event, held: Held, stamp: Stamp) -> Held: ...

    @abstractmethod
    async def _delete(self, owner: str, copy_id: str) -> None: ...

    @abstractmethod
    async def _instances(self, owner: str, series: str, originals: Interval) -> dict[float, Instance]:
        """By original start, at least those from the first of `originals` to the last."""

    @abstractmethod
    async def _move(self, owner: str, instance: str, meeting: Meeting, to: Occurrence) -> None: ...


def attendees(
    held: Mapping[str, Json], guests: Iterable[Guest], was: Stamp, written: Callable[[Guest], Json]
) -> list[Json]:
    """Moim's guests with the replies that they gave, and whoever a person added."""
    ours = {guest.address: held.get(guest.address, {}) | written(guest) for guest in guests}
    return list(({address: one for address, one in held.items() if not was.invited(address)} | ours).values())


def same_guests(held: Iterable[Guest], guests: Iterable[Guest], was: Stamp) -> bool:
    wanted = {one.address: one.optional for one in guests}
    return wanted == {one.address: one.optional for one in held if one.address in wanted or was.invited(one.address)}


def pieces(span: Interval, days: int) -> Iterator[Interval]:
    start, end = span
    while start < end:
        yield start, min(start + days * DAY, end)
        start += days * DAY


async def unless_gone(call: Awaitable[_Result]) -> _Result | None:
    try:
        return await call
    except CalendarFailure as failure:
        if failure.problem != "not_found":
            raise
        return None


async def _together(calls: Iterable[Awaitable[_Result]]) -> list[_Result]:
    """Waits for all even if one fails, so that none is left running."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]
