"""`moim setup`: asks, checks each answer at once, and saves it before the next question."""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING

import click

from agent.chat.words import Words
from agent.errors import Refusal
from agent.policy.settings import SETTINGS
from bots.cli import checks, doctor, env_file, logs, report
from bots.cli.checks import Check, Findings
from bots.cli.providers import PROVIDERS
from bots.cli.settings import Settings, form_problem
from bots.cli.wiring import platforms_for

if TYPE_CHECKING:
    from bots.discord.checks import Application

Answers = dict[str, str]  # by variable

_PROVIDERS = {name: one.title for name, one in PROVIDERS.items()} | {"": "None for now"}
_KINDS = {
    "team": "A work team: office hours on weekdays, and never on a public holiday",
    "community": "A community: evenings on any day, holidays included",
}
_HOURS = {
    "team": {"hours": "09:00-18:00", "days": "Mon-Fri", "country": "auto"},
    "community": {"hours": "18:00-24:00", "days": "every day", "country": "none"},
}
_HOURS_QUESTIONS = {
    "hours": "Active hours, in each person's own time zone",
    "days": "Days",
    "country": "Whose holidays to avoid (a country, none, or auto for each person's own)",
}


class Setup:
    def __init__(self) -> None:
        self._from_shell = dict(os.environ)
        env_file.load()
        self._environment = dict(os.environ)
        self._is_sound = True

    def run(self) -> bool:
        """False if something that is saved does not work yet."""
        logs.configure(logging.ERROR)
        env_file.save({})  # a folder that cannot be written should show before any token is made
        click.echo(f"Each answer is checked, and then saved in {env_file.PATH.absolute()}.")
        click.echo("Stop with Ctrl-C at any time, and run this again to go on.")
        for title, step in (
            ("Slack", self._slack), ("Discord", self._discord), ("Model", self._model), ("Hours", self._hours),
        ):  # fmt: skip
            report.heading(title)
            step()
        return self._finish()

    @property
    def _settings(self) -> Settings:
        return Settings.given(self._environment)

    def _slack(self) -> None:
        has_begun = bool(self._settings.slack_bot_token or self._settings.slack_app_token)
        if not self._wants("Slack", has_begun, "SLACK_API_URL"):
            return
        if not (self._settings.slack_bot_token and self._settings.slack_app_token):
            from bots.slack.checks import creation_link

            skip = " (unless you have it already)" * has_begun
            click.echo(f"\nOpen this link, pick your workspace, and create the app{skip}:\n\n{creation_link()}\n")
        click.echo("Under OAuth & Permissions, install the app, and copy the Bot User OAuth Token.")
        if self._settle(partial(self._token, "SLACK_BOT_TOKEN", "Bot token, xoxb-…"), checks.slack_bot_token):
            click.echo("Under Basic Information → App-Level Tokens, generate one with the scope connections:write.")
            self._settle(partial(self._token, "SLACK_APP_TOKEN", "App-level token, xapp-…"), checks.slack_app_token)

    def _discord(self) -> None:
        if not self._wants("Discord", bool(self._settings.discord_token), "DISCORD_API_URL", "DISCORD_GATEWAY_URL"):
            return
        if not self._settings.discord_token:
            click.echo("\nAt https://discord.com/developers/applications, choose New Application. On its Bot page,")
            click.echo("turn on the Message Content and Server Members intents, and choose Reset Token.")
        seen: list[Application] = []

        async def portal(settings: Settings) -> Findings:
            seen.clear()
            seen.append(await checks.discord_application(settings))
            for finding in seen[-1].check_portal():
                yield finding

        async def servers(settings: Settings) -> Findings:
            seen.append(await checks.discord_application(settings))
            for finding in seen[-1].check_servers(partial(_to_choose_from, settings)):
                yield finding

        if not (self._settle(partial(self._token, "DISCORD_TOKEN", "Bot token"), portal) and seen):
            return
        if not seen[-1].servers:
            click.echo(f"\nOpen this link, and pick your server:\n\n{seen[-1].invite_link}\n")
            click.prompt("Press Enter when the bot has joined", "", show_default=False)
        while report.failures(report.run(servers, self._environment)) and click.confirm("Check again?", True):
            pass
        self._choose_servers(seen[-1])

    def _choose_servers(self, application: "Application") -> None:
        """They are listed even if there is only one, so that whoever invites the bot later gets nothing."""
        servers, listed = application.servers, self._settings.guild_ids
        chosen = [one.id for one in servers]
        if len(servers) > 1:
            usual = listed or [one.partition(":")[2] for one in checks.discord_adopted(self._settings)]
            chosen = [one.id for one in servers if click.confirm(f"Serve {one.name!r}?", one.id in usual)]
        absent = [one for one in listed if one.isdecimal() and one not in {server.id for server in servers}]
        awaited = [one for one in absent if click.confirm(f"The bot is not in the server {one}. Keep it listed?", True)]
        if chosen and {*chosen, *awaited} != {*listed}:
            self._save({"DISCORD_GUILD_IDS": ",".join(chosen + awaited)})
        self._is_sound &= bool(chosen) and not awaited and not any(one.lacks for one in servers if one.id in chosen)

    def _model(self) -> None:
        current = [named for named in self._settings.models if named[0] in _PROVIDERS]
        provider = _choose("Who provides the language model?", _PROVIDERS, current[0][0] if current else "openai")
        if not provider:
            click.echo("Nothing is changed." if current else "Without a model, /moim meet still books meetings.")
            return
        url, key = f"{provider.upper()}_BASE_URL", f"{provider.upper()}_API_KEY"
        is_own_server = not PROVIDERS[provider].usual_model
        if not (is_own_server or self._are_well_formed(url)):
            return
        last = {name: self._environment.get(name, "").strip() for name in (url, key)}
        model_id = next((one for named, one in current if named == provider), PROVIDERS[provider].usual_model)

        def ask() -> Answers:
            nonlocal model_id
            if is_own_server:
                address = _ask("Its address, such as http://localhost:11434/v1", last[url], partial(_well_formed, url))
                if address != last[url]:  # one server's key must not go to another
                    last.update({url: address, key: ""})
            last[key] = self._hidden(key, "API key", last[key], "for none" if is_own_server else "skips")
            if not (last[key] or is_own_server):
                return {}
            model_id = _ask("Model id", model_id, partial(_model_id, provider))
            names = [f"{provider}:{model_id}", *(":".join(fallback) for fallback in current[1:])]
            return last | {"MOIM_MODEL": ",".join(dict.fromkeys(names))}

        def first_model(settings: Settings) -> Findings:
            click.echo("  Asking it for one tool call…")
            return checks.model(*settings.models[0], settings)

        self._settle(ask, first_model)

    def _hours(self) -> None:
        was = {key: self._environment.get(f"MOIM_{key.upper()}", "") for key in _HOURS_QUESTIONS}
        was_kind = "community" if was["country"] == "none" else "team"
        kind = _choose("Who is Moim for?", _KINDS, was_kind)
        answers = {}
        for key, question in _HOURS_QUESTIONS.items():
            usual = (kind == was_kind and was[key]) or _HOURS[kind][key]
            answers[f"MOIM_{key.upper()}"] = _ask(question, usual, partial(_team_setting, key))
        self._save(answers)
        click.echo("Admins can change these from chat, for the workspace or a channel: /moim-admin edit meetings")

    def _finish(self) -> bool:
        settings = self._settings
        report.heading("Next")
        if report.show(report.as_failures(settings.problems()), self._environment) or not self._is_sound:
            click.echo("Not everything works yet. `moim doctor` says what is left.")
            return False
        click.echo("Start Moim in this folder with `moim`. `moim doctor` checks everything again.")
        if settings.slack_bot_token:
            click.echo("In a Slack channel, type /invite @Moim.")
        if platforms_for(settings):
            click.echo("Then try: /moim meet planning tomorrow")
        return True

    def _wants(self, platform: str, has_begun: bool, *addresses: str) -> bool:
        question = f"Check or change {platform}?" if has_begun else f"Use {platform}?"
        return click.confirm(question, has_begun or None) and self._are_well_formed(*addresses)

    def _are_well_formed(self, *variables: str) -> bool:
        """No token goes to an address that was mistyped."""
        wrong = [one for one in self._settings.problems() if one.startswith(variables)]
        return not report.show(report.as_failures(wrong), self._environment)

    def _token(self, variable: str, question: str) -> Answers:
        token = self._hidden(variable, question, self._environment.get(variable, "").strip(), "skips")
        return {variable: token} if token else {}

    def _hidden(self, variable: str, question: str, usual: str, without: str) -> str:
        usual = "" if usual and _problem(variable, usual) else usual
        question = f"{question} (hidden; Enter {'keeps the last one' if usual else without})"
        while True:
            typed: str = click.prompt(question, usual, hide_input=True, show_default=False).strip().strip("'\"")
            if not (problem := typed and _problem(variable, typed)):
                return typed
            report.show(report.as_failures([problem]), self._environment)

    def _settle(self, ask: Callable[[], Answers], check: Check) -> bool:
        """Whether answers were saved. Those that fail take the place of earlier ones only on request."""
        answers = ask()
        while answers:
            step = "save"
            if report.failures(report.run(check, self._environment | answers)):
                steps = {"ask": "Enter it again", "check": "Check again", "keep": "Save it anyway", "skip": "Skip"}
                step = _choose("What now?", steps, "ask")
            if step in ("save", "keep"):
                self._save(answers)
                self._is_sound &= step == "save"
                return True
            if step == "skip" and answers.items() <= self._environment.items():
                self._is_sound = False  # it is what was there that fails
            if step != "check":
                answers = ask() if step == "ask" else {}
        return False

    def _save(self, answers: Answers) -> None:
        """What comes from the shell and was only confirmed stays out of the file."""
        changes = {name: value for name, value in answers.items() if value != self._environment.get(name, "").strip()}
        env_file.save(changes)
        self._environment |= changes
        outranked = [name for name, value in changes.items() if self._from_shell.get(name, value) != value]
        report.show(map(doctor.outranked, outranked), self._environment)


def _to_choose_from(settings: Settings, present: Collection[str]) -> Collection[str]:
    listed = {f"discord:{one}" for one in settings.guild_ids}
    return listed.intersection(present) or present


def _choose(question: str, choices: Mapping[str, str], usual: str) -> str:
    click.echo(question)
    for number, label in enumerate(choices.values(), 1):
        click.echo(f"  {number}. {label}")
    keys = list(choices)
    chosen: int = click.prompt("Number", keys.index(usual) + 1, type=click.IntRange(1, len(keys)))
    return keys[chosen - 1]


def _ask(question: str, usual: str, read: Callable[[str], str]) -> str:
    shown = "@" not in usual  # an address may hold a password
    answer: str = click.prompt(
        question, usual or None, value_proc=lambda typed: read(typed.strip()), show_default=shown
    )
    return answer


def _problem(variable: str, value: str) -> str:
    return f"{variable}: .env cannot hold ${{ in a value." if "${" in value else form_problem(variable.lower(), value)


def _well_formed(variable: str, value: str) -> str:
    if problem := _problem(variable, value):
        raise click.UsageError(problem)
    return value


def _model_id(provider: str, typed: str) -> str:
    model_id = typed.removeprefix(f"{provider}:")
    if _problem("MOIM_SUMMARY_MODEL", f"{provider}:{model_id}"):  # whose form is that of one model
        raise click.UsageError("A model's id has no spaces or commas.")
    return model_id


def _team_setting(key: str, typed: str) -> str:
    if key == "country" and typed.casefold() == "auto":
        return ""
    try:
        return SETTINGS[key].read(typed, Words("en")).replace(" ", "")
    except Refusal as refusal:
        raise click.UsageError(str(refusal)) from None
