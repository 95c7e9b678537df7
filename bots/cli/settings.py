"""The operator's settings, read once from the environment. Every problem is reported together, by variable."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from agent.errors import Refusal, StartupError

DEFAULT_MODELS = {"openai": "gpt-6.2-sol", "anthropic": "claude-sonnet-5-6"}

_HTTP = r"https?://[^\s/]+(/\S*)?"
_MODEL = r"(openai|anthropic|compatible):[^\s,]+"
_NAMED = r"(\w+):([^\s,]+)"
_KEY = r"[!-~]+", "may hold only ASCII letters, digits and punctuation, with no spaces"
_ADDRESS = _HTTP, "must be an http(s) address"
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
        "must name models as openai:ID, anthropic:ID or compatible:ID, separated by commas",
    ),
    "moim_summary_model": (_MODEL, "must name one model, as openai:ID, anthropic:ID or compatible:ID"),
    "moim_history_tokens": (r"[1-9][0-9]{2,6}", "must be a number of tokens, from 100 up"),
    "openai_api_key": _KEY,
    "openai_base_url": _ADDRESS,
    "anthropic_api_key": _KEY,
    "anthropic_base_url": _ADDRESS,
    "compatible_base_url": (_HTTP, "must be an http(s) address, such as http://localhost:11434/v1"),
    "compatible_api_key": _KEY,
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
    """Each attribute is the variable of the same name in capitals."""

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
    openai_api_key: str = ""
    openai_base_url: str = ""
    anthropic_api_key: str = ""
    anthropic_base_url: str = ""
    compatible_base_url: str = ""
    compatible_api_key: str = ""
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

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Settings":
        settings = cls.given(environment)
        if problems := list(settings.problems()):
            raise StartupError(*problems)
        return settings

    @classmethod
    def given(cls, environment: Mapping[str, str]) -> "Settings":
        """Whatever their `problems`."""
        values = {field.name: environment.get(field.name.upper(), "").strip() for field in fields(cls)}
        return cls(**{name: value for name, value in values.items() if value})

    @property
    def has_platform(self) -> bool:
        return bool(self.slack_bot_token or self.discord_token)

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
        return [named for named in DEFAULT_MODELS.items() if getattr(self, f"{named[0]}_api_key")][:1]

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
        yield from filter(None, (form_problem(name, getattr(self, name)) for name in _FORMS if getattr(self, name)))
        for key, rule in _TEAM_DEFAULTS.items():
            try:
                self._team_default(key)
            except Refusal:
                yield f"MOIM_{key.upper()}: {rule}."
        providers = {provider for provider, _ in filter(None, (*self.models, self.summary_model))}
        needed = {
            "slack_app_token": self.slack_bot_token and "SLACK_BOT_TOKEN is set",
            "slack_bot_token": self.slack_app_token and "SLACK_APP_TOKEN is set",
            "discord_token": self.discord_guild_ids and "DISCORD_GUILD_IDS is set",
            "openai_api_key": "openai" in providers and "an openai: model is named",
            "anthropic_api_key": "anthropic" in providers and "an anthropic: model is named",
            "compatible_base_url": "compatible" in providers and "a compatible: model is named",
            "moim_smtp_from": self.moim_smtp_url and "MOIM_SMTP_URL is set",
            "microsoft_tenant_id": self.microsoft_client_id and "MICROSOFT_CLIENT_ID is set",
            "microsoft_client_id": self.microsoft_tenant_id and "MICROSOFT_TENANT_ID is set",
            "microsoft_client_secret": self.microsoft_tenant_id and "MICROSOFT_TENANT_ID is set",
            "moim_model": self.compatible_base_url and not self.models and "COMPATIBLE_BASE_URL is set",
        }
        for name, reason in needed.items():
            if reason and not getattr(self, name):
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


def form_problem(name: str, value: str) -> str:
    form, rule = _FORMS[name]
    return "" if re.fullmatch(form, value) else f"{name.upper()}: {rule}."
