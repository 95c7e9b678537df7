"""The operator's settings, read once from the environment. Every problem is reported together, by variable."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from agent.errors import Refusal, StartupError
from bots.cli.providers import PROVIDERS

_HTTP = r"https?://[^\s/]+(/\S*)?"
_MODEL = rf"({'|'.join(PROVIDERS)}):[^\s,]+"
_AS_MODEL = " or ".join(", ".join(f"{name}:ID" for name in PROVIDERS).rsplit(", ", 1))
_NAMED = r"(\w+):([^\s,]+)"
_KEY = r"[!-~]+", "may hold only ASCII letters, digits and punctuation, with no spaces"
_ADDRESS = _HTTP, "must be an http(s) address"
_OWN_SERVER = _HTTP, "must be an http(s) address, such as http://localhost:11434/v1"
_OF_PROVIDERS = {
    **{f"{name}_api_key": _KEY for name in PROVIDERS},
    **{f"{name}_base_url": _ADDRESS if one.usual_model else _OWN_SERVER for name, one in PROVIDERS.items()},
}
_FORMS = {
    "slack_bot_token": (r"xox[be][!-~]+", "must be the Bot User OAuth Token, which starts with xoxb-"),
    "slack_app_token": (r"xapp-[!-~]+", "must be an app-level token, which starts with xapp-"),
    "slack_api_url": (r"https?://\S+/api/?", "must be an http(s) address that ends in /api/"),
    "discord_token": _KEY,
    "discord_guild_ids": (r"[0-9][0-9\s,]*", "must be server ids, separated by commas"),
    "discord_api_url": (r"https?://\S+/api/v10/?", "must be an http(s) address that ends in /api/v10"),
    "discord_gateway_url": (r"wss?://\S+", "must be a ws:// or wss:// address"),
    "moim_model": (
        rf"{_MODEL}(\s*,\s*{_MODEL})*,?",
        f"must name models as {_AS_MODEL}, separated by commas",
    ),
    "moim_summary_model": (_MODEL, f"must name one model, as {_AS_MODEL}"),
    "moim_history_tokens": (r"[1-9][0-9]{2,6}", "must be a number of tokens, from 100 up"),
    **_OF_PROVIDERS,
    "open_meteo_api_key": _KEY,
    "open_meteo_url": _ADDRESS,
    "open_meteo_geocoding_url": _ADDRESS,
    "moim_database": (
        r"postgres(ql)?://\S*|(?![\w+]+://).+",
        "must be the path of a SQLite file, or a postgresql:// URL",
    ),
    "moim_secret_key": (r".{32,}", "must have at least 32 characters, such as those of: openssl rand -base64 32"),
    "moim_allowed_hosts": (
        r"[\w:.,\s\[\]-]*",
        "must be hosts, as HOST or HOST:PORT, separated by commas, with no scheme",
    ),
    "google_api_url": _ADDRESS,
    "microsoft_api_url": _ADDRESS,
    "microsoft_login_url": _ADDRESS,
    "moim_http": (r"((\[[\w:]+\]|[\w.-]*):)?([1-5]?\d{1,4}|6[0-4]\d{3})", "must be a port, or HOST:PORT"),
}
_TEAM_DEFAULTS = {
    "hours": "must be hours of the day, such as 9-18",
    "days": "must be days of the week, such as Mon-Fri",
    "country": "must be a country, such as KR or DE-BY, or none",
}


@dataclass(frozen=True, slots=True, repr=False)
class Settings:
    """Each attribute, or item, is the variable of the same name in capitals."""

    slack_bot_token: str = ""
    slack_app_token: str = ""
    slack_api_url: str = ""
    discord_token: str = ""
    discord_guild_ids: str = ""
    discord_api_url: str = ""
    discord_gateway_url: str = ""
    moim_model: str = ""
    moim_summary_model: str = ""
    moim_history_tokens: str = "24000"
    open_meteo_api_key: str = ""
    open_meteo_url: str = ""
    open_meteo_geocoding_url: str = ""
    moim_database: str = "moim.db"
    moim_tools: str = ""
    moim_secret_key: str = ""
    moim_allowed_hosts: str = ""
    moim_smtp_url: str = ""
    moim_smtp_from: str = ""
    google_credentials: str = ""
    google_api_url: str = ""
    microsoft_tenant_id: str = ""
    microsoft_client_id: str = ""
    microsoft_client_secret: str = ""
    microsoft_api_url: str = ""
    microsoft_login_url: str = ""
    moim_http: str = ""
    moim_hours: str = ""
    moim_days: str = ""
    moim_country: str = ""
    of_providers: Mapping[str, str] = field(default_factory=dict)  # their keys and addresses, named likewise

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Settings":
        settings = cls.given(environment)
        if problems := list(settings.problems()):
            raise StartupError(*problems)
        return settings

    @classmethod
    def given(cls, environment: Mapping[str, str]) -> "Settings":
        """Whatever their `problems`."""
        values = {name.lower(): value for name in VARIABLES if (value := environment.get(name, "").strip())}
        of_providers = {name: values.pop(name) for name in _OF_PROVIDERS if name in values}
        return cls(**values, of_providers=of_providers)

    def __getitem__(self, name: str) -> str:
        return self.of_providers.get(name, "") if name in _OF_PROVIDERS else str(getattr(self, name))

    @property
    def slack_address(self) -> str | None:
        return self.slack_api_url.rstrip("/") + "/" if self.slack_api_url else None

    @property
    def discord_addresses(self) -> tuple[str | None, str | None]:
        return self.discord_api_url or None, self.discord_gateway_url or None

    @property
    def guild_ids(self) -> list[str]:
        return self.discord_guild_ids.replace(",", " ").split()

    @property
    def team_defaults(self) -> dict[str, str]:
        """By the names that admins set them under, and in the form in which they are stored."""
        return {key: self._team_default(key) for key in _TEAM_DEFAULTS}

    @property
    def models(self) -> list[tuple[str, str]]:
        """The provider and the id of each, in the order of fallback."""
        if self.moim_model:
            return list(dict.fromkeys(re.findall(_NAMED, self.moim_model)))
        # Never both unasked: a key that is set for something else is no consent to send conversations there.
        usual = [(name, one.usual_model) for name, one in PROVIDERS.items() if self[f"{name}_api_key"]]
        return [(name, model_id) for name, model_id in usual if model_id][:1]

    @property
    def summary_model(self) -> tuple[str, str] | None:
        return next(iter(re.findall(_NAMED, self.moim_summary_model)), None)

    @property
    def http(self) -> tuple[str, int] | None:
        host, _, port = self.moim_http.rpartition(":")
        return (host.strip("[]") or "127.0.0.1", int(port)) if port else None

    @property
    def database(self) -> Path | str:
        """A SQLite file, or a PostgreSQL URL."""
        return self.moim_database if "://" in self.moim_database else Path(self.moim_database).expanduser()

    @property
    def key_file(self) -> Path | None:
        return Path(f"{self.database}.key") if isinstance(self.database, Path) else None

    @property
    def tools(self) -> Path | None:
        return Path(self.moim_tools).expanduser() if self.moim_tools else None

    def problems(self) -> Iterator[str]:
        """Each begins with its variable. None repeats a value, since a secret may be in the wrong one."""
        yield from filter(None, (form_problem(name, self[name]) for name in _FORMS if self[name]))
        for key, rule in _TEAM_DEFAULTS.items():
            try:
                self._team_default(key)
            except Refusal:
                yield f"MOIM_{key.upper()}: {rule}."
        providers = [name for name, _ in filter(None, (*self.models, self.summary_model)) if name in PROVIDERS]
        needed = {
            "slack_app_token": self.slack_bot_token and "SLACK_BOT_TOKEN is set",
            "slack_bot_token": self.slack_app_token and "SLACK_APP_TOKEN is set",
            "discord_token": self.discord_guild_ids and "DISCORD_GUILD_IDS is set",
            **{f"{name}_{PROVIDERS[name].needs}": "one of its models is named" for name in providers},
            "moim_smtp_from": self.moim_smtp_url and "MOIM_SMTP_URL is set",
            "microsoft_tenant_id": self.microsoft_client_id and "MICROSOFT_CLIENT_ID is set",
            "microsoft_client_id": self.microsoft_tenant_id and "MICROSOFT_TENANT_ID is set",
            "microsoft_client_secret": self.microsoft_tenant_id and "MICROSOFT_TENANT_ID is set",
            "moim_model": self["compatible_base_url"] and not self.models and "COMPATIBLE_BASE_URL is set",
        }
        for name, reason in needed.items():
            if reason and not self[name]:
                yield f"{name.upper()}: missing, and needed because {reason}."
        if isinstance(self.database, Path) and not self.database.parent.is_dir():
            yield "MOIM_DATABASE: its folder does not exist."
        if self.tools and not self.tools.is_file():
            yield "MOIM_TOOLS: there is no such file."

    def _team_default(self, key: str) -> str:
        if not (text := getattr(self, f"moim_{key}")):
            return ""
        from agent.chat.words import Words
        from agent.policy.settings import SETTINGS

        return SETTINGS[key].read(text, Words("en"))


VARIABLES = [name.upper() for name in (*(one.name for one in fields(Settings) if one.type is str), *_OF_PROVIDERS)]


def form_problem(name: str, value: str) -> str:
    form, rule = _FORMS[name]
    return "" if re.fullmatch(form, value) else f"{name.upper()}: {rule}."
