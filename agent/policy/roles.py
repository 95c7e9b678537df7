"""Roles. Three come from the platform, and admins can give any role to a person or a group."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from agent.chat.events import GROUP_MENTION, PERSON_MENTION, Person, Place
from agent.chat.platform import ADMINS
from agent.chat.services import Services
from agent.retry import with_retries
from storage import people

EVERYONE = "everyone"  # guests and people from other organisations too
MEMBER = "member"
ADMIN = "admin"
ROLE_NAME = re.compile(r"\w[\w-]{0,31}")


async def roles_of(
    services: Services, place: Place, person: Person, grants: Sequence[tuple[str, str]]
) -> frozenset[str]:
    holders = {f"<@{person.id}>"}
    if groups := {group[1] for _, holder in grants if (group := GROUP_MENTION.fullmatch(holder))}:
        look_up = partial(services.platform(place).groups_of, place.workspace, person.id, groups)
        holders.update(f"<@&{group}>" for group in await with_retries(services.clock, look_up))
    roles = {EVERYONE, *(role for role, holder in grants if holder in holders)}
    if person.standing == "member":
        roles.update((MEMBER, ADMIN) if person.is_admin else (MEMBER,))
    return frozenset(roles)


async def holders_of(services: Services, place: Place, roles: Collection[str], most: int) -> list[Person]:
    """The first who were given one of these roles, as far as the platform lets Moim list them."""
    holders = [holder for role in roles for holder in await services.db.run(people.holders, place.workspace, role)]
    found: dict[str, Person] = {}
    groups = [*GROUP_MENTION.findall("".join(holders)), *([ADMINS] if ADMIN in roles else [])]
    for holder in (*PERSON_MENTION.findall("".join(holders)), *groups):
        named = await services.members(place, holder) if holder in groups else [await services.person(place, holder)]
        found.update((person.id, person) for person in named if person and person.standing != "bot")
        if len(found) >= most:
            break
    return list(found.values())[:most]
