"""`/moim address`, which proves one's e-mail address with a mailed code, and `/moim-admin address`, which sets one."""

from contextlib import suppress

from agent.calendars.connected import trust
from agent.calendars.connected.refreshing import FAILURES
from agent.calendars.connected.trust import ADDRESS, CODE_LASTS, addresses_of
from agent.calendars.mail import Letter, MaybeSent
from agent.chat.cards import Card, Form, Input, Rejection, note
from agent.chat.events import PERSON_MENTION
from agent.chat.platform import Rate
from agent.commands.command import ADMIN_ROOT, EVERYONE_ROOT, Command, Run, option, run_button, run_form
from agent.errors import Refusal
from agent.policy.roles import MEMBER
from agent.policy.values import is_off
from agent.retry import with_retries
from storage import calendars
from storage.database import Tx

CODES_IN_AN_HOUR = 3  # for each person, and to each address


async def _own(run: Run) -> Card | Form:
    typed = run["address"].casefold()
    if typed in ("new", "code"):
        return _form(run, typed)
    if typed.replace(" ", "").isdecimal():
        return await _prove(run, typed)
    if is_off(typed):
        await run.services.db.run(_set, run, run.speaker.person.id, "")
    elif typed:
        return await _send_code(run, typed)
    return await _summary(run)


async def _submit(run: Run) -> Card | Rejection:
    try:
        return await (_prove if run.detail == "code" else _send_code)(run, run["value"])
    except Refusal as refusal:
        return await run.rejected(_form(run, run.detail), refusal, "value")


async def _send_code(run: Run, typed: str) -> Card:
    office, say, person, address = run.services, run.say, run.speaker.person, _read(run, typed)
    if (mailer := office.mailer) is None or MEMBER not in run.speaker.roles:
        raise Refusal(say("address.ask_an_admin"))
    for whose in (f"{run.workspace}/{person.id}", address):
        if not office.limiter.allows(Rate(f"code:{whose}", CODES_IN_AN_HOUR / 60, CODES_IN_AN_HOUR)):
            raise Refusal(say("address.too_often"))
    code = await office.db.run(trust.challenge, run.workspace, person.id, address)
    text = say("address.mail", code=code, name=person.name, minutes=CODE_LASTS // 60)
    letter = Letter(run.trail.ref, [address], say("address.subject"), text)
    try:
        with suppress(MaybeSent):
            await with_retries(office.clock, lambda: mailer.send(letter))
    except FAILURES:
        raise Refusal(say("address.not_sent")) from None
    button = run_button(EVERYONE_ROOT, "address code", say("address.code"))
    return Card(lines=((say("address.sent", address=address),),), buttons=(button,), tone="waiting")


async def _prove(run: Run, code: str) -> Card:
    def prove(tx: Tx) -> bool:
        is_proved = trust.prove(tx, run.workspace, run.speaker.person.id, code)
        run.trail.add(tx, "setting", "address", "proved" if is_proved else "refused")
        return is_proved

    if not await run.services.db.run(prove):
        raise Refusal(run.say("address.wrong_code"))
    return await _summary(run)


async def _summary(run: Run) -> Card:
    person, say = run.speaker.person.id, run.say
    address = (await addresses_of(run.services, run.speaker.place, [person])).get(person)
    key = "address.none" if not address else "address.proved" if address.is_proved else "address.by_admin"
    button = run_button(EVERYONE_ROOT, "address new", say("address.new"))
    lines = ((say(key, address=address and address.text),),)
    return Card(say("address.title"), lines=lines, buttons=(button,) if run.services.mailer else ())


async def _for_another(run: Run) -> Card:
    if not (person := PERSON_MENTION.fullmatch(run["member"])):
        raise Refusal(run.say("address.whose"))
    address = "" if is_off(run["address"]) else _read(run, run["address"])
    await run.services.db.run(_set, run, person[1], address)
    return note(
        run.say("address.set" if address else "address.unset", name=await run.name_of(person[1]), address=address)
    )


def _set(tx: Tx, run: Run, person: str, address: str) -> None:
    calendars.set_address(tx, run.workspace, person, address, proved=False)
    run.trail.add(tx, "setting", "address", "set" if address else "unset", value=f"<@{person}>")


def _read(run: Run, typed: str) -> str:
    found = {one.lower() for one in ADDRESS.findall(typed)}
    if len(found) != 1:
        raise Refusal(run.say("address.unreadable"))
    return str(found.pop())


def _form(run: Run, step: str) -> Form:
    label = run.say("address.code" if step == "code" else "address.title")
    return run_form(EVERYONE_ROOT, f"address {step}", label, [Input("value", label, required=True)], run.say, "next")


OWN = Command(EVERYONE_ROOT, "address", _own, (option("address"),), _submit)
FOR_ANOTHER = Command(
    ADMIN_ROOT, "address", _for_another, (option("member", required=True, kind="member"), option("address", True))
)
