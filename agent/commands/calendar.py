"""`/moim calendar`: linking one's own calendars. Secrets are typed into a private form, and kept only sealed."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from agent.calendars.connected import links, refreshing
from agent.calendars.connected.links import SECRET, Kind, Link, Secret
from agent.calendars.connected.refreshing import FAILURES, trouble_of
from agent.calendars.connected.trust import addresses_of
from agent.chat.cards import Card, Field, Form, Input, Rejection
from agent.chat.events import Submission
from agent.chat.outbox import tag
from agent.commands.command import EVERYONE_ROOT, Command, Run, option, run_button, run_form
from agent.errors import Refusal
from agent.policy.budgets import require_pace
from agent.policy.roles import MEMBER
from agent.policy.values import one_of
from storage import calendars
from storage.database import Tx

MOST_LINKS = 7

_ACTIONS = ("list", "feed", "caldav", "unlink")
_URL = re.compile(r"(?:https?|webcals?)://[^\s<>\"“”|]+", re.IGNORECASE)
_SECRET_INPUTS = {"feed": ("url",), "caldav": ("password",)}


async def _calendar(run: Run) -> Card | Form:
    if MEMBER not in run.speaker.roles:
        raise Refusal(run.say("calendar.members_only"))
    is_pasted = run["action"].casefold() in ("link", "add") or _URL.search(run["action"])
    action = "feed" if is_pasted else one_of(run["action"] or "list", _ACTIONS, run.say)
    if action in _SECRET_INPUTS:
        return _form(run, action)
    if action == "unlink":
        await _unlink(run)
    return await _summary(run)


async def _unlink(run: Run) -> None:
    own = await run.services.db.run(links.of_person, run.workspace, run.speaker.person.id)
    meant = [one for at, one in enumerate(own, 1) if run["which"].casefold() in (one.id, one.label, str(at))]
    if len(meant) != 1:
        raise Refusal(run.say("calendar.which"))
    await run.services.db.run(_remove, run, meant[0])
    await links.close_account(run.services, meant[0].id)


async def _submit(run: Run) -> Card | Rejection:
    office = run.services
    kind: Kind = "feed" if run.detail == "feed" else "caldav"
    if MEMBER not in run.speaker.roles:
        raise Refusal(run.say("calendar.members_only"))
    require_pace(office, run.speaker)
    bare_host = f"https://{run['url']}" if re.match(r"[\w-]+\.[\w.-]+(?::\d+)?(?:/|$)", run["url"]) else ""
    url = found[0] if (found := _URL.search(run["url"])) else bare_host
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if not host:
        return await _refused(run, "address")
    person, secret = run.speaker.person.id, Secret(url, run["user"], run["password"])
    # The same for the same calendar, so that its meetings are found again after it is linked anew.
    link_id = tag(f"{run.workspace} {person} {kind} {url.rstrip('/')} {secret.user}")
    own = await office.db.run(links.of_person, run.workspace, person)
    if sum(one.id != link_id for one in own) >= MOST_LINKS:
        raise Refusal(run.say("calendar.too_many", limit=MOST_LINKS))
    try:
        link = Link(link_id, run.workspace, person, kind, host, office.vault.seal(SECRET.dump_json(secret)))
        link, entries = await refreshing.read(office, link, run.speaker)
    except FAILURES as failure:
        await links.close_account(office, link_id)
        return await _refused(run, trouble_of(failure))

    def keep(tx: Tx) -> None:
        links.save(tx, link, entries)
        if all(one.id != link_id for one in own):
            refreshing.schedule(tx, link)
        run.trail.add(tx, "setting", f"calendar {kind}", "link")

    await office.db.run(keep)
    return await _summary(run, run.say("calendar.linked", label=host))


def _remove(tx: Tx, run: Run, link: Link) -> None:
    calendars.remove_link(tx, link.id)
    run.trail.add(tx, "setting", f"calendar {link.kind}", "unlink")


async def _refused(run: Run, trouble: str) -> Rejection:
    """The form is kept for another go, without what is secret."""
    assert isinstance(run.event, Submission)
    secrets = (*_SECRET_INPUTS[run.detail], *(["url"] if "@" in run["url"] else ()))
    typed = replace(run.event, values={**run.event.values, **dict.fromkeys(secrets, "")})
    at_fault, problem = "password" if trouble == "password" else "url", run.say(f"trouble.{trouble}")
    return await replace(run, event=typed).rejected(_form(run, run.detail), problem, at_fault)


async def _summary(run: Run, *news: str) -> Card:
    office, say, person = run.services, run.say, run.speaker.person.id
    own, now = await office.db.run(links.of_person, run.workspace, person), office.clock.now()
    address = (await addresses_of(office, run.speaker.place, [person])).get(person)
    fields = [
        Field(
            f"{at}. {one.label}",
            (say(f"calendar.{one.kind}_works" if one.is_current(now) else f"trouble.{one.trouble or 'down'}"),),
        )
        for at, one in enumerate(own, 1)
    ]
    covered = say("calendar.by_address" if address else "calendar.needs_address")
    fields += [Field(one.name, (covered,)) for one in office.organisations]
    buttons = [
        *(run_button(EVERYONE_ROOT, f"calendar {kind}", say(f"calendar.link_{kind}")) for kind in _SECRET_INPUTS),
        *(
            [run_button(EVERYONE_ROOT, "address", say("address.title"))]
            if office.organisations or office.mailer
            else ()
        ),
        *(
            run_button(EVERYONE_ROOT, f"calendar unlink {one.id}", say("calendar.unlink", number=at))
            for at, one in enumerate(own, 1)
        ),
    ]
    lines = [*news, say("calendar.promise")]
    if not fields:
        lines = [say("calendar.none"), say("calendar.kinds"), *lines]
        buttons[0] = replace(buttons[0], style="primary")
    return Card(say("calendar.title"), tuple(fields), tuple((line,) for line in lines), buttons=tuple(buttons))


def _form(run: Run, kind: str) -> Form:
    say, names = run.say, ("url",) if kind == "feed" else ("url", "user", "password")
    inputs = (Input(one, say(f"calendar.{one}"), hint=say(f"calendar.{kind}_{one}"), required=True) for one in names)
    return run_form(EVERYONE_ROOT, f"calendar {kind}", say(f"calendar.link_{kind}"), inputs, say)


CALENDAR = Command(
    EVERYONE_ROOT,
    "calendar",
    _calendar,
    (option("action", choices=_ACTIONS), option("which")),
    _submit,
    is_for=lambda run: MEMBER in run.speaker.roles,
)
