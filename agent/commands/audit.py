"""`/moim-admin audit`: what was done lately, or all of one turn."""

import asyncio
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from agent.actions.action import load
from agent.chat.cards import CARD_FIELDS, Card, Choice, Field, Line, Link, Picker, line_of
from agent.chat.events import PERSON_MENTION
from agent.chat.text import shortened
from agent.commands.command import ADMIN_ROOT, Command, Run, fitting, option, run_button
from agent.errors import Refusal
from agent.policy.settings import SETTINGS
from agent.policy.values import one_of
from storage import audit, workspaces
from storage.database import Row, Tx

_REFERENCE = re.compile(r"(?:\w+ ){0,2}([0-9a-f]{12})", re.IGNORECASE)  # with or without the words before it
_PAGE = re.compile(r"(.*?) ?<(\d{1,18})")  # carried by the Older button
_FAMILIES = ("budget", "role", "room")  # whose subjects go on to say which one
_SHOWN = 8
_LINES_OF_A_DEED = 6  # at most, as a rule: a write has one for each of its states
_ROOM = 1700  # characters of arguments and words on one card
_NEWEST = 2**62


async def _audit(run: Run) -> Card:
    what = " ".join(run["what"].split())
    if reference := _REFERENCE.fullmatch(what):
        return await _turn(run, reference[1].lower())
    page = _PAGE.fullmatch(what)
    what, before = (page[1], int(page[2])) if page else (what, _NEWEST)
    person = PERSON_MENTION.fullmatch(run["who"])
    if run["who"] and not person:
        raise Refusal(run.say("budget.not_a_group"))
    most = _SHOWN * _LINES_OF_A_DEED

    def read(tx: Tx, subject: str) -> list[Row]:
        query = workspaces.changes if subject in _FAMILIES and subject not in run.tools else audit.deeds
        return query(tx, run.workspace, person[1] if person else "", subject, before, most)

    rows = await run.services.db.run(read, what)
    if what and not rows:  # only now, so that a tool that was removed is still found by its name
        family, _, member = what.casefold().partition(" ")
        what = f"{family} {member}" if family in _FAMILIES and member else one_of(what, _filters(run), run.say)
        rows = await run.services.db.run(read, what)
    deeds = list(_latest_of_each(rows))
    return await _listing(run, deeds[:_SHOWN], what, has_more=len(deeds) > _SHOWN or len(rows) == most)


def _filters(run: Run) -> dict[str, str]:
    """What may be typed, and the subject that it stands for."""
    plurals = {f"{family}s": family for family in _FAMILIES}
    names = (*run.tools, *SETTINGS, *_FAMILIES, "writes", "forget")
    return plurals | {"pause": "writes", "resume": "writes"} | {name: name for name in names}


def _latest_of_each(rows: Sequence[Row]) -> Iterator[Row]:
    cards: set[str] = set()
    for row in rows:
        card = json.loads(row["body"]).get("card")
        if row["outcome"] != "card" and card not in cards:
            yield row
        cards.update([card] if card else ())


async def _listing(run: Run, rows: Sequence[Row], what: str, has_more: bool) -> Card:
    say = run.say
    if not rows:
        return Card(say("admin.audit"), lines=((say("audit.nothing"),),))
    names = await _names(run, rows)
    fields = tuple(
        Field(f"{_time(run, row)} · {names.get(row['person'], '')}", _described(run, row, names, _ROOM // _SHOWN // 2))
        for row in rows
    )
    choices = {row["ref"]: Choice(row["ref"], f"{_time(run, row)} {row['subject']}") for row in rows}
    picker = Picker(f"run:{ADMIN_ROOT} audit", say("audit.details"), tuple(choices.values()))
    older = run_button(ADMIN_ROOT, f"audit {run['who']} {what} <{rows[-1]['id']}", say("audit.older"))
    return Card(say("admin.audit"), fields, picker=picker, buttons=fitting(older) if has_more else ())


async def _turn(run: Run, reference: str) -> Card:
    def read(tx: Tx) -> list[Row]:
        action = load(tx, reference)
        return [
            row for row in audit.of_turn(tx, action.ref if action else reference) if row["workspace"] == run.workspace
        ]

    say, rows = run.say, await run.services.db.run(read)
    if not rows:
        raise Refusal(say("audit.no_such_reference", ref=reference))
    if left_out := max(len(rows) - CARD_FIELDS, 0):
        rows = [row for row in rows if row["kind"] != "model"]
        left_out, rows = left_out + CARD_FIELDS - len(rows[-CARD_FIELDS:]), rows[-CARD_FIELDS:]
    names, first = await _names(run, rows), rows[0]
    room = _ROOM // (sum(bool(row["arguments"]) + bool(row["words"]) for row in rows) or 1) * 10 // max(len(rows), 10)
    fields = tuple(
        Field(f"{_time(run, row)} {say('audit.' + row['kind'])}", _described(run, row, names, room, True))
        for row in rows
    )
    channel = first["session"].split("/")[1]
    where = say("audit.in_a_dm") if channel.startswith("@") else Link("#", channel)
    lines: list[Line] = [(f"{names.get(first['person'], '')} · ", where)]
    lines += [(say("audit.left_out", count=left_out),)] if left_out else []
    return Card(say("turn.reference", ref=first["ref"]), fields, tuple(lines))


def _described(run: Run, row: Row, names: Mapping[str, str], room: int, in_full: bool = False) -> Line:
    say, facts = run.say, json.loads(row["body"])
    arguments = row["arguments"] if in_full else _at_a_glance(row["arguments"])
    parts = [f"{row['subject']} {shortened(arguments, room)}".strip(), row["outcome"]]
    by, confirmed_by = facts.get("by"), facts.get("confirmed_by")
    parts += [say("audit.by", name=names[by])] if by and by != confirmed_by and (in_full or by != row["person"]) else []
    parts += [say("audit.confirmed_by", name=names[confirmed_by])] if confirmed_by else []
    parts += [shortened(facts["reason"], room)] if "reason" in facts else []
    if in_full:
        if "input_tokens" in facts:
            parts.append(say("budget.tokens", tokens=facts["input_tokens"] + facts["output_tokens"]))
        parts += [say("audit.attempts", count=facts["attempts"])] if facts.get("attempts", 0) > 1 else []
        parts += [f"{facts['seconds']:.1f} s"] if facts.get("seconds") else []
        parts += [f"“{shortened(' '.join(row['words'].split()), room)}”"] if row["words"] else []
    text = _with_names(" · ".join(filter(None, parts)), names)
    if row["kind"] != "setting":
        return (text,)
    value = facts.get("value", "")
    value = shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), room)
    return (f"{text} ", *line_of(_with_names(value, names) + (f" <#{facts['channel']}>" if "channel" in facts else "")))


def _at_a_glance(arguments: str) -> str:
    """Without the empty ones, and with spaces at which a phone can break the line."""
    with suppress(ValueError, AttributeError):  # erased, or cut short
        given = {name: value for name, value in json.loads(arguments).items() if value not in ("", [], None)}
        listed = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in given.items())
        return f"({', '.join(listed)})" if given else ""
    return arguments


def _with_names(text: str, names: Mapping[str, str]) -> str:
    return PERSON_MENTION.sub(lambda found: names.get(found[1], found[0]), text)


async def _names(run: Run, rows: Sequence[Row]) -> dict[str, str]:
    facts = [json.loads(row["body"]) for row in rows]
    acted = [*(row["person"] for row in rows), *(one.get(key) for one in facts for key in ("by", "confirmed_by"))]
    named = PERSON_MENTION.findall(
        "".join(row[part] for row in rows for part in ("subject", "arguments", "words", "body"))
    )
    ids = list(dict.fromkeys([*filter(None, acted), *named[:10]]))
    return {
        person: shortened(name, 30)
        for person, name in zip(ids, await asyncio.gather(*map(run.name_of, ids)), strict=True)
    }


def _time(run: Run, row: Row) -> str:
    return f"{datetime.fromtimestamp(row['at'], ZoneInfo(run.speaker.zone or 'UTC')):%m-%d %H:%M %Z}"


AUDIT = Command(
    ADMIN_ROOT,
    "audit",
    _audit,
    (option("who", kind="member"), option("what")),
    suggestions={"what": lambda run: dict.fromkeys(_filters(run).values())},
)
