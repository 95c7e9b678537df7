"""A calendar that a member linked: a feed, of which Moim keeps the coming months, or a CalDAV account."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from agent.calendars.connected.office import Office
from agent.calendars.protocol import Calendar, Entry, Problem
from agent.clock import DAY
from agent.scheduling.intervals import Interval
from storage import calendars
from storage.database import Tx

Kind = Literal["feed", "caldav"]
Trouble = Problem | Literal["", "down", "locked"]

HORIZON = 183 * DAY  # further ahead, every calendar is unknown
STALE_AFTER = 3 * 3600


@dataclass(frozen=True, slots=True, repr=False)
class Secret:
    url: str
    user: str = ""
    password: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    id: str
    workspace: str
    person: str
    kind: Kind
    label: str  # its host, which is no secret
    secret: str  # sealed
    trouble: Trouble = ""  # that its owner has been told of
    read_at: float = 0
    # The rest is a feed's.
    validator: str = ""
    zone: str = ""  # in which its events without one were placed
    covers: Interval = (0, 0)
    busy: tuple[Interval, ...] = ()
    bookings: tuple[tuple[str, Interval], ...] = ()  # the busy times that are copies of Moim's meetings

    def is_current(self, now: float) -> bool:
        return not self.trouble and now - self.read_at <= STALE_AFTER


LINK, SECRET, ENTRIES = TypeAdapter(Link), TypeAdapter(Secret), TypeAdapter(list[Entry])


def load(tx: Tx, link_id: str) -> Link | None:
    body = calendars.link(tx, link_id)
    return LINK.validate_json(body) if body else None


def of_person(tx: Tx, workspace: str, person: str) -> list[Link]:
    return [LINK.validate_json(body) for body in calendars.links(tx, workspace, person)]


def save(tx: Tx, link: Link, sealed_entries: str | None = None) -> None:
    calendars.save_link(tx, link.id, link.workspace, link.person, LINK.dump_json(link).decode(), sealed_entries)


def secret_of(office: Office, link: Link) -> Secret:
    return SECRET.validate_json(office.vault.open(link.secret))


def account_of(office: Office, link: Link) -> Calendar:
    key = link.id, link.secret  # another server may have taken a new password
    if key not in office.open_accounts:
        from agent.calendars.caldav import CalDav  # and with it icalendar, which is slow to load

        secret = secret_of(office, link)
        office.open_accounts[key] = CalDav(secret.url, secret.user, secret.password, office.reach)
    return office.open_accounts[key]


async def close_account(office: Office, link_id: str) -> None:
    for account in [office.open_accounts.pop(key) for key in list(office.open_accounts) if key[0] == link_id]:
        await account.close()
