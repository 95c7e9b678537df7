"""`/moim-admin role`."""

import asyncio
import re
from difflib import get_close_matches

from agent.chat.cards import CARD_FIELDS, Card, Field, line_of
from agent.chat.events import PERSON_MENTION
from agent.chat.text import shortened
from agent.commands.command import ADMIN_ROOT, Command, Run, fitting, option, run_button
from agent.errors import Refusal
from agent.policy.roles import ADMIN, EVERYONE, MEMBER, ROLE_NAME
from agent.policy.values import one_of
from storage import people
from storage.database import Tx

_VERBS = ("list", "add", "remove", "create")
_HOLDER = re.compile(r"<@&?\w+>")
_HOLDERS_SHOWN = 40  # on the whole card


async def known_roles(run: Run) -> list[str]:
    declared = (role for tool in run.tools.values() for role in (*tool.roles, *tool.approvers))
    granted = await run.services.db.run(people.roles, run.workspace)
    return sorted({ADMIN, MEMBER, *declared, *granted} - {EVERYONE})


async def _role(run: Run) -> Card:
    verb = one_of(run["action"] or "list", _VERBS, run.say)
    if verb == "list":
        return await _listing(run, one_of(run["role"], await known_roles(run), run.say) if run["role"] else "")
    known, role, holders = await known_roles(run), run["role"].casefold(), _HOLDER.findall(run["who"])
    is_new = verb != "remove" and ROLE_NAME.fullmatch(role) and role not in (*known, EVERYONE)
    role = role if is_new else one_of(role, known, run.say)
    if not holders or _HOLDER.sub("", run["who"]).strip(" ,"):
        raise Refusal(run.say("value.not_a_member", text=shortened(run["who"], 80)))
    if is_new and verb == "add" and (alike := get_close_matches(role, [*known, EVERYONE], cutoff=0.8)):
        return _maybe_a_slip(run, role, alike, holders)
    verb = "add" if verb == "create" else verb

    def change(tx: Tx) -> None:
        for holder in dict.fromkeys(holders):
            if verb == "add":
                people.grant(tx, run.workspace, role, holder)
            elif not people.revoke(tx, run.workspace, role, holder):
                raise Refusal(run.say("admin.not_granted", role=role))
            run.trail.add(tx, "setting", f"role {role}", verb, value=holder)

    await run.services.db.run(change)
    return await _listing(run)


def _maybe_a_slip(run: Run, role: str, alike: list[str], holders: list[str]) -> Card:
    anyway = run_button(ADMIN_ROOT, f"role create {role} {''.join(holders)}", run.say("admin.create_anyway"))
    question = run.say("admin.role_alike", role=role, choices=", ".join(alike))
    return Card(lines=((question,),), buttons=fitting(anyway))


async def _listing(run: Run, only: str = "") -> Card:
    counts = await run.services.db.run(people.roles, run.workspace)
    roles = [role for role in counts if only in ("", role)][:CARD_FIELDS]

    async def named(holder: str) -> str:
        person = PERSON_MENTION.fullmatch(holder)
        return shortened(await run.name_of(person[1]), 30).replace("<", "‹") if person else holder

    async def field(role: str) -> Field:
        holders = await run.services.db.run(people.holders, run.workspace, role, _HOLDERS_SHOWN // len(roles))
        names, rest = await asyncio.gather(*map(named, holders)), counts[role] - len(holders)
        return Field(role, line_of(", ".join(names) + (f" +{rest}" if rest else "")))

    fields = await asyncio.gather(*map(field, roles))
    return Card(
        run.say("admin.roles"),
        tuple(fields),
        ((run.say("admin.roles_built_in"),),),
        footer=run.say("admin.roles_usage"),
    )


ROLE = Command(
    ADMIN_ROOT,
    "role",
    _role,
    (option("action", choices=_VERBS), option("role"), option("who", kind="member")),
    suggestions={"role": known_roles},
)
