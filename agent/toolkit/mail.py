"""`send_email`, which is off until an admin turns it on."""

from dataclasses import replace
from typing import Annotated

from agent.calendars.connected.office import Office
from agent.calendars.connected.trust import addresses_of
from agent.calendars.mail import Letter, Mailer
from agent.calendars.protocol import CalendarFailure
from agent.chat.cards import Field
from agent.chat.text import one_line
from agent.errors import Temporary, ToolError
from agent.meetings import attendees, details
from agent.toolkit.meetings import Names
from agent.tools.contract import Announced, Context, Plan, Question, Tool
from agent.tools.declare import tool

MOST_RECIPIENTS = 25
SUBJECT_LIMIT = 200
TEXT_LIMIT = 10_000


def mail_tool(office: Office, mailer: Mailer) -> Tool:
    async def propose(
        ctx: Context, to: Annotated[Names, "Mentions, names or addresses"], subject: str, text: str
    ) -> Plan | Question:
        say, me = ctx.speaker.say_aloud, attendees.invitee(ctx.person)
        others = await attendees.resolve(office, ctx, {"to": to})
        if isinstance(others, Question):
            return others
        people = [*others, *([me] if attendees.includes_me(ctx, to) else ())]
        if not 0 < len(people) <= MOST_RECIPIENTS:
            raise ToolError(say("mail.recipients", limit=MOST_RECIPIENTS), code="too_many", argument="to")
        known = await addresses_of(office, ctx.speaker.place, [one.person for one in (*people, me)])
        if missing := [one.name for one in people if not one.is_outside and one.person not in known]:
            raise ToolError(say("mail.no_address", names=", ".join(missing)), code="no_address", argument="to")
        subject = details.within(ctx, one_line(subject), SUBJECT_LIMIT, "subject")
        body = f"{details.within(ctx, text.strip(), TEXT_LIMIT, 'text')}\n\n{say('mail.signed', name=me.name)}"
        addresses = [known[one.person].text if one.person in known else one.person for one in people]
        reply_to = known[me.person].text if me.person in known else ""
        return Plan(
            say("mail.title"),
            fields=(
                Field(
                    say("mail.to"),
                    (
                        ", ".join(
                            to if one.is_outside else f"{one.name} ({to})"
                            for one, to in zip(people, addresses, strict=True)
                        ),
                    ),
                ),
                Field(say("mail.subject"), (subject,)),
                Field(say("mail.text"), (body,)),
            ),
            arguments={"to": addresses, "subject": subject, "text": body, "reply_to": reply_to},
        )

    @tool(access="write", prepare=propose, private=True, sensitive=["text"])
    async def send_email(ctx: Context, to: list[str], subject: str, text: str, reply_to: str) -> Announced:
        """Send an e-mail. Not for meeting invitations."""
        try:
            await mailer.send(Letter(ctx.idempotency_key, to, subject, text, reply_to))
        except Temporary as error:  # nothing left
            raise ToolError(ctx.speaker.say("reach.why_down"), temporary=True) from error
        except CalendarFailure as failure:
            raise ToolError(ctx.speaker.say("mail.refused", cause=failure.problem)) from None
        return Announced("sent", lambda tx: None)

    return replace(send_email, enabled=False)
