"""Who is who, remembered for long enough to stay within Slack's limits on reads."""

import asyncio
import math
import time
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from itertools import compress

from agent.chat.events import Person, Place
from agent.chat.platform import ADMINS
from agent.errors import Temporary
from bots.slack.api import Api, Json, Refused, next_cursor
from bots.slack.incoming import SLACKBOT, is_direct
from bots.slack.recent import Recent

PERSON_SECONDS = 300
AUDIENCE_SECONDS = 60
ROSTER_SECONDS = 900
ROSTER_MISS_SECONDS = 60  # a name that is missing from an older list may be a newcomer's
LARGE_ROSTER = 3000  # people. Nobody waits for a larger list to be read again
KIND_SECONDS = 1  # an acknowledgement waits for it
SINGLE_LOOKUPS = 20  # more people are looked for in a list


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.roster = Roster(api)
        self._people: Recent[Person] = Recent(PERSON_SECONDS)
        self._audiences: Recent[set[str]] = Recent(AUDIENCE_SECONDS)
        self._dms: dict[str, str] = {}
        self._is_group_dm: dict[str, bool] = {}

    async def person(self, person: str, fresh: bool = False) -> Person | None:
        if not fresh and (known := self._people.get(person)):
            return known
        try:
            found = to_person((await self._api.users_info(user=person, include_locale=True))["user"], self._api.team)
        except Refused as refusal:
            if refusal.code not in ("user_not_found", "user_not_visible"):
                raise
            found = None
        if found:
            self._people.put(person, found)
        else:
            self._people.forget(person)
        return found

    async def members(self, group: str) -> list[Person]:
        if group == ADMINS:
            admins = [person for person in await self.roster.everyone(ROSTER_MISS_SECONDS) if person.is_admin]
            if not self.roster.is_large:
                return admins
            current = await asyncio.gather(*(self.person(admin.id) for admin in admins))  # the list may be old
            return [person for person in current if person and person.is_admin]
        ids = await self._group(group)
        if len(ids) > SINGLE_LOOKUPS:
            listed = {person.id: person for person in await self.roster.everyone(ROSTER_SECONDS)}
            people = [listed.get(person) or await self.person(person) for person in ids]
        else:
            people = await asyncio.gather(*map(self.person, ids))
        return [person for person in people if person]

    async def belongs(self, person: str, group: str) -> bool:
        """Never from memory: rights depend on it."""
        if group == ADMINS:
            found = await self.person(person, fresh=True)
            return found is not None and found.is_admin
        return person in await self._group(group)

    async def audience(self, place: Place, among: Collection[str]) -> set[str]:
        if place.person:
            return {place.person}.intersection(among)
        members = self._audiences.get(place.channel)
        if members is None:
            members = set()
            async for page in self._api.pages("conversations.members", channel=place.channel):
                members.update(page["members"])
                if next_cursor(page) and len(unseen := set(among) - members) <= SINGLE_LOOKUPS:
                    found = await asyncio.gather(*(self._is_in(person, place.channel) for person in unseen))
                    return members.union(compress(unseen, found)).intersection(among)
            self._audiences.put(place.channel, members)
        return members.intersection(among)

    async def is_group_dm(self, channel: str, kind: str = "") -> bool:
        """Only a `message` event tells the `kind`. If Slack will not say, what is said there counts as private."""
        if kind or is_direct(channel):
            self._is_group_dm[channel] = kind == "mpim"
        elif channel not in self._is_group_dm:
            with suppress(Refused, Temporary, TimeoutError):
                async with asyncio.timeout(KIND_SECONDS):
                    about = await self._api.conversations_info(channel=channel)
                self._is_group_dm[channel] = bool(about["channel"].get("is_mpim"))
        return self._is_group_dm.get(channel, True)

    async def channel(self, place: Place) -> str:
        return place.channel or await self.dm(place.person)

    async def dm(self, person: str) -> str:
        if person not in self._dms:
            self._dms[person] = (await self._api.conversations_open(users=person))["channel"]["id"]
        return self._dms[person]

    async def _is_in(self, person: str, channel: str) -> bool:
        pages = self._api.pages("users.conversations", user=person, types="public_channel,private_channel")
        return channel in {one["id"] async for page in pages for one in page["channels"]}

    async def _group(self, group: str) -> list[str]:
        try:
            return list((await self._api.usergroups_users_list(usergroup=group))["users"])
        except Refused as refusal:
            if refusal.code != "no_such_subteam":
                raise
            return []


class Roster:
    """Everyone in the workspace. Slack has no search by name, and lists only 20 pages a minute."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._entries: list[tuple[str, Person]] = []  # each person, after the text that a search looks through
        self._read_at = -math.inf
        self._reading: asyncio.Task[None] | None = None
        self._unfinished: tuple[str, list[tuple[str, Person]]] = ("", [])  # a cursor, and what came before it

    async def search(self, name: str) -> list[Person]:
        if not (query := _folded(name)):
            return []
        if found := self._matching(query):
            if self._older_than(ROSTER_SECONDS):
                self._refresh()  # for the next search
            return found
        await self._freshen(ROSTER_MISS_SECONDS)
        return self._matching(query)

    @property
    def is_large(self) -> bool:
        return len(self._entries) > LARGE_ROSTER

    async def everyone(self, max_age: float) -> list[Person]:
        await self._freshen(max_age)
        return [person for _, person in self._entries]

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()

    async def _freshen(self, max_age: float) -> None:
        if self._older_than(ROSTER_SECONDS if self.is_large else max_age):
            reading = self._refresh()
            if not self.is_large:
                await asyncio.shield(reading)

    def _matching(self, query: str) -> list[Person]:
        return [person for text, person in self._entries if query in text]

    def _older_than(self, seconds: float) -> bool:
        return time.monotonic() - self._read_at >= seconds

    def _refresh(self) -> asyncio.Task[None]:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
            # A refresh that nobody awaits may fail quietly: the next search starts another.
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._reading

    async def _read(self) -> None:
        """Goes on from where a rate limit stopped it, or a large workspace would never be read to the end."""
        cursor, entries = self._unfinished
        try:
            async for page in self._api.pages("users.list", cursor, include_locale=True):
                people = filter(None, (to_person(user, self._api.team) for user in page["members"]))
                entries += [(_searchable(person), person) for person in people]
                self._unfinished = (next_cursor(page), entries)
        except Refused:  # the cursor may have expired
            self._unfinished = ("", [])
            raise
        self._entries, self._read_at, self._unfinished = entries, time.monotonic(), ("", [])


def to_person(user: Json, team: str) -> Person | None:
    if user.get("deleted"):
        return None
    profile = user.get("profile", {})
    names = (profile.get("real_name"), user.get("real_name"), profile.get("display_name"), user.get("name"))
    name, *aliases = dict.fromkeys(filter(None, names)) or [user["id"]]
    # On Enterprise Grid, `team_id` is only one of a person's workspaces.
    ours = not user.get("is_stranger") and team in (
        user.get("team_id"),
        *user.get("enterprise_user", {}).get("teams", ()),
    )
    is_bot = user.get("is_bot") or user["id"] == SLACKBOT
    is_guest = user.get("is_restricted") or user.get("is_ultra_restricted")
    return Person(
        id=user["id"],
        name=name,
        aliases=tuple(aliases),
        email=(profile.get("email") or "") if user.get("is_email_confirmed", True) else "",
        zone=user.get("tz") or "",
        locale=user.get("locale") or "",
        standing="bot" if is_bot else "outsider" if not ours else "guest" if is_guest else "member",
        is_admin=ours and bool(user.get("is_admin") or user.get("is_owner")),  # an outsider may be one at home
    )


def _searchable(person: Person) -> str:
    return "\n".join(map(_folded, (person.name, *person.aliases, person.email)))


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
