"""Connects the calendars and the mail server that the settings name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent.calendars.addresses import Reach
from agent.calendars.connected.office import Office
from agent.calendars.connected.vault import Vault
from agent.calendars.feed import Feeds
from agent.calendars.mail import Mailer
from agent.calendars.protocol import Organisation
from agent.chat.services import Services
from agent.errors import StartupError
from bots.cli.settings import Settings
from storage.extras import missing_extra


@dataclass(frozen=True, slots=True)
class CalendarService:
    title: str
    variable: str  # that turns it on. Its others begin with the same word
    connect: Callable[[Settings], Organisation]

    @property
    def prefix(self) -> str:
        return f"{self.variable.partition('_')[0]}_"

    def is_set_up(self, settings: Settings) -> bool:
        return bool(getattr(settings, self.variable.lower()))


def office_for(settings: Settings, services: Services) -> Office:
    reach = Reach(settings.moim_allowed_hosts.replace(",", " ").split())
    vault = Vault(settings.moim_secret_key, settings.key_file)
    common = services.db, services.clock, services.limiter, services.platforms
    if "terminal" in services.platforms:  # nobody should get a real invitation from the sample team
        return Office(*common, vault, reach, Feeds(reach))
    organisations = [one.connect(settings) for one in CALENDAR_SERVICES if one.is_set_up(settings)]
    mailer = mailer_for(settings) if settings.moim_smtp_url else None
    return Office(*common, vault, reach, Feeds(reach), organisations, mailer)


def require_extra(module: str, extra: str, needed_by: str) -> None:
    if missing := missing_extra(module, extra):
        raise StartupError(f"{needed_by} {missing}.")


def _google(settings: Settings) -> Organisation:
    require_extra("google_auth_oauthlib", "google", "GOOGLE_CREDENTIALS")
    from agent.calendars.google import Google

    return Google(Path(settings.google_credentials).expanduser(), settings.google_api_url)


def _microsoft(settings: Settings) -> Organisation:
    require_extra("msal", "microsoft", "MICROSOFT_TENANT_ID")
    from agent.calendars.microsoft import Microsoft

    app = settings.microsoft_tenant_id, settings.microsoft_client_id, settings.microsoft_client_secret
    return Microsoft(*app, settings.microsoft_api_url, settings.microsoft_login_url)


CALENDAR_SERVICES = (
    CalendarService("Google Calendar", "GOOGLE_CREDENTIALS", _google),
    CalendarService("Microsoft 365", "MICROSOFT_TENANT_ID", _microsoft),
)


def mailer_for(settings: Settings) -> Mailer:
    try:
        return Mailer(settings.moim_smtp_url, settings.moim_smtp_from)
    except ValueError as error:
        raise StartupError(f"MOIM_SMTP_URL or MOIM_SMTP_FROM: {error}.") from None
