"""Mail through the operator's SMTP server, with invitations in the form that calendars act on (iTIP)."""

import hashlib
import re
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

import aiosmtplib

from agent.calendars.ics import as_calendar
from agent.calendars.protocol import CalendarFailure, Event, Problem
from agent.chat.text import one_line
from agent.errors import Temporary

SECONDS = 30.0  # for each step of the exchange

_PORTS = {"smtp": 587, "smtps": 465}
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")
_POLICY = policy.SMTP.clone(cte_type="7bit")


class MaybeSent(Exception):
    """The connection broke after the mail went and before the server answered. Sending again could repeat it."""


@dataclass(frozen=True, slots=True)
class Letter:
    key: str  # the same for every attempt at this letter, and for no other
    to: Sequence[str]
    subject: str
    text: str
    reply_to: str = ""
    invitation: Event | None = None
    cancels: bool = False


class Mailer:
    def __init__(self, url: str, sender: str) -> None:
        try:
            parts = urlsplit(url.strip())
            port = parts.port
        except ValueError:  # its message may quote the password
            raise ValueError("its port is not a number; percent-encode any / ? # or [ in the password") from None
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("it must look like smtp://user:password@host:587 or smtps://user:password@host:465")
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("nothing may follow the port; percent-encode any / ? or # in the password")
        if bool(parts.username) != bool(parts.password):
            raise ValueError("it needs both a user and a password, or neither")
        self._host, self._port = parts.hostname, port or _PORTS[parts.scheme]
        self._starts_secure, self._is_local = parts.scheme == "smtps", _is_loopback(parts.hostname)
        self._login = (unquote(parts.username), unquote(parts.password)) if parts.username and parts.password else None
        name, address = parseaddr(sender)
        try:
            self._sender = Address(one_line(name), addr_spec=_address(address))
        except CalendarFailure:
            raise ValueError("the sender must look like moim@example.com or Moim <moim@example.com>") from None

    async def send(self, letter: Letter) -> None:
        """To all of its recipients or to none, so that a failure never hides a delivery."""
        recipients = list(dict.fromkeys(map(_address, letter.to)))
        if not recipients:
            raise CalendarFailure("address", "The letter has no recipient.")
        message = self._message(letter, recipients).as_bytes()
        with closing(self._client()) as client:
            try:
                await self._address_envelope(client, recipients)
            except (aiosmtplib.SMTPException, OSError) as error:
                raise _not_sent(error) from None
            try:
                await client.data(message)
            except (aiosmtplib.SMTPException, OSError) as error:
                if isinstance(error, aiosmtplib.SMTPDataError) and error.code >= 400:
                    raise _not_sent(error) from None
                raise MaybeSent(f"The mail server did not confirm the mail ({type(error).__name__}).") from None
            with suppress(aiosmtplib.SMTPException, OSError):
                await client.quit(timeout=2)

    async def check(self) -> None:
        """Goes as far as the envelope of a letter to the sender, since some servers ask for a login only there."""
        with closing(self._client()) as client:
            try:
                await self._address_envelope(client, [self._sender.addr_spec])
            except (aiosmtplib.SMTPException, OSError) as error:
                failure = _not_sent(error)
                if not (isinstance(failure, CalendarFailure) and failure.problem == "address"):  # it may have no inbox
                    raise failure from None
            with suppress(aiosmtplib.SMTPException, OSError):
                await client.quit(timeout=2)

    def _client(self) -> aiosmtplib.SMTP:
        return aiosmtplib.SMTP(
            hostname=self._host,
            port=self._port,
            local_hostname=self._sender.domain,
            use_tls=self._starts_secure,
            start_tls=False,
            validate_certs=not self._is_local,
            timeout=SECONDS,
        )

    async def _address_envelope(self, client: aiosmtplib.SMTP, recipients: Sequence[str]) -> None:
        await client.connect()
        await client.ehlo()
        if not self._starts_secure:
            if client.supports_extension("starttls"):
                await client.starttls()
            elif not self._is_local:
                raise CalendarFailure("insecure", "The mail server does not offer STARTTLS.")
        if self._login:
            await client.login(*self._login)
        await client.mail(self._sender.addr_spec)
        for recipient in recipients:
            await client.rcpt(recipient)

    def _message(self, letter: Letter, recipients: Sequence[str]) -> EmailMessage:
        message, now = EmailMessage(_POLICY), time.time()
        message["From"] = self._sender
        message["To"] = ", ".join(recipients)
        # The library decodes an encoded word that it is given, and one could hold a line break.
        message["Subject"] = one_line(letter.subject).replace("=?", "= ?")
        message["Date"] = formatdate(now, usegmt=True)
        message["Message-ID"] = f"<{hashlib.sha256(letter.key.encode()).hexdigest()[:32]}@{self._sender.domain}>"
        message["Auto-Submitted"] = "auto-generated"
        if letter.reply_to:
            message["Reply-To"] = _address(letter.reply_to)
        message.set_content(letter.text)
        if event := letter.invitation:
            organiser = replace(event.organiser, address=event.organiser.address or self._sender.addr_spec)
            calendar = as_calendar(replace(event, organiser=organiser), now, letter.cancels)
            method = "CANCEL" if letter.cancels else "REQUEST"
            calendar.add("method", method)
            named = {"method": method, "charset": "UTF-8"}
            message.add_alternative(calendar.to_ical(), "text", "calendar", params=named)  # as bytes, to keep CRLF
        return message


def _address(text: str) -> str:
    name, _, domain = text.strip().rpartition("@")
    with suppress(UnicodeError):
        address = f"{name}@{domain.encode('idna').decode()}"
        if _ADDRESS.fullmatch(address) and "=?" not in address:
            return address
    raise CalendarFailure("address", "This is not an e-mail address.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _not_sent(error: Exception) -> Exception:
    """Only the server's code is passed on, because its words may quote the mail or the login."""
    if any(isinstance(one, ssl.SSLError) and not isinstance(one, ssl.SSLEOFError) for one in (error, error.__cause__)):
        return CalendarFailure("insecure", "The mail server has no certificate that can be trusted on this port.")
    if isinstance(error, aiosmtplib.SMTPResponseException):
        detail = f"The mail server answered {error.code}."
        if error.code < 500:
            return Temporary(detail)
        problem: Problem = "address" if isinstance(error, aiosmtplib.SMTPRecipientRefused) else "refused"
        needs_login = isinstance(error, aiosmtplib.SMTPAuthenticationError) or error.code == 530
        return CalendarFailure("password" if needs_login else problem, detail)
    if isinstance(error, OSError):
        return Temporary(f"The mail server did not answer ({type(error).__name__}).")
    return CalendarFailure("password", "The mail server offers no way to log in with a password.")
