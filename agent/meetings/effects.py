"""One round of a booking's effects. Each is recorded before and after, so another round repeats none."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

import structlog

from agent.calendars.builtin import Booked
from agent.calendars.connected import deliveries
from agent.calendars.connected.deliveries import BOARD, CALENDAR, Delivery
from agent.calendars.connected.office import Office
from agent.calendars.connected.refreshing import FAILURES, trouble_of
from agent.calendars.connected.trust import Address
from agent.calendars.protocol import Event, Guest
from agent.errors import PlatformRefusal, Temporary
from agent.retry import with_retries
from storage import work
from storage.database import Tx

ROUNDS = 400  # with the workers' backoff, about a day

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Round:
    office: Office
    lease: work.Lease
    booked: Booked
    done: dict[str, Delivery]
    addresses: Mapping[str, Address]  # by person
    room: str  # its address

    @property
    def mails(self) -> dict[str, Delivery]:
        return deliveries.mails_among(self.done)

    @property
    def host(self) -> str:
        """The address to act as. One that an admin set is only invited, or an admin could write in anyone's name."""
        address = self.addresses.get(self.booked.meeting.organiser.person)
        return address.text if address and address.is_proved else ""

    def is_settled(self, target: str) -> bool:
        last = self.done.get(target)
        return last is not None and last.sequence == self.booked.sequence and last.state not in ("started", "waiting")

    def event(self, event_id: str, host: str) -> Event:
        meeting = self.booked.meeting
        guests = {
            address.text: Guest(address.text, one.name, one.optional)
            for one in meeting.people
            if (address := self.addresses.get(one.person)) and address.text != host
        }
        room = [Guest(self.room, meeting.room, is_room=True)] if self.room else []
        by, wants_video = Guest(host, meeting.organiser.name), bool(meeting.invitees) and not meeting.location
        return Event(event_id, self.booked.sequence, meeting, by, (*guests.values(), *room), wants_video)

    async def attempt(
        self, target: str, intent: Delivery, effect: Callable[[], Awaitable[Delivery]], failed_id: str
    ) -> None:
        """`failed_id` is what stands there if the effect certainly did not happen."""
        intent, in_doubt = replace(intent, sequence=self.booked.sequence, state="started"), False
        await self.record(target, intent)

        async def once() -> Delivery:
            nonlocal in_doubt
            try:
                return await effect()
            except Temporary:
                in_doubt = target in (CALENDAR, BOARD)  # from mail, it means that nothing left
                raise

        try:
            outcome = await with_retries(self.office.clock, once)
        except (*FAILURES, PlatformRefusal) as failure:
            log.warning("a booking's effect failed", meeting=self.booked.id, detail=str(failure))
            trouble = "forbidden" if isinstance(failure, PlatformRefusal) else trouble_of(failure)
            is_ahead = self.booked.meeting.occurrences(self.office.clock.now())
            goes_on = trouble == "down" and is_ahead and self.lease.attempt < ROUNDS
            outcome = replace(intent, trouble=trouble, id=intent.id if in_doubt else failed_id)
            outcome = replace(outcome, state="waiting" if goes_on else "unknown" if in_doubt else "failed")
        except Exception:  # the other effects, and the report, must still follow
            log.exception("a booking's effect crashed", meeting=self.booked.id)
            outcome = replace(intent, state="unknown")
        await self.record(target, outcome)

    async def record(self, target: str, delivery: Delivery) -> None:
        def record(tx: Tx) -> None:
            work.hold(tx, self.lease)
            deliveries.save(tx, self.booked.id, target, delivery)

        await self.office.db.run(record)
        self.done[target] = delivery
