"""Whose e-mail address is whose. One counts only if the platform vouches for it, an admin set it or it was proved."""

import asyncio
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from agent.chat.events import Place
from agent.chat.services import Services
from storage import calendars
from storage.database import Tx

ADDRESS = re.compile(r"(?<![\w.+-])[\w][\w.+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[A-Za-z]{2,20}", re.ASCII)
CODE_LASTS = 15 * 60
CODE_TRIES = 5


@dataclass(frozen=True, slots=True)
class Address:
    text: str
    # Only then are the titles in its calendar shown, so that no admin can open someone's calendar to another person.
    is_proved: bool


async def addresses_of(services: Services, place: Place, people: Iterable[str]) -> dict[str, Address]:
    """Of those members who have one."""
    members = [person for person in people if "@" not in person]

    def stored(tx: Tx) -> dict[str, Address]:
        rows = ((person, calendars.address(tx, place.workspace, person)) for person in members)
        return {person: Address(row["address"], bool(row["proved"])) for person, row in rows if row}

    found = await services.db.run(stored)
    profiles = await asyncio.gather(*(services.person(place, person) for person in members if person not in found))
    # Whoever runs another organisation can give its people any address.
    return found | {
        one.id: Address(one.email.lower(), one.standing != "outsider") for one in profiles if one and one.email
    }


async def proved_address(services: Services, place: Place, person: str) -> str:
    """The one whose calendar this person may open, or nothing."""
    address = (await addresses_of(services, place, [person])).get(person)
    return address.text if address and address.is_proved else ""


def challenge(tx: Tx, workspace: str, person: str, address: str) -> str:
    """Returns the code to mail there."""
    code = f"{secrets.randbelow(10**6):06}"
    calendars.save_proof(tx, workspace, person, address, code, tx.now + CODE_LASTS, CODE_TRIES)
    return code


def prove(tx: Tx, workspace: str, person: str, typed: str) -> bool:
    proof = calendars.try_proof(tx, workspace, person)
    if proof is None or not secrets.compare_digest(proof["code"], re.sub(r"[^0-9]", "", typed)):
        return False
    calendars.set_address(tx, workspace, person, proof["address"], proved=True)
    return True
