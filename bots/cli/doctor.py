"""`moim doctor`: every check that the settings call for."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

import click

from agent.findings import Finding, note, ok
from bots.cli import checks, env_file, logs, office, report
from bots.cli.checks import Check
from bots.cli.providers import PROVIDERS
from bots.cli.settings import VARIABLES, Settings
from bots.cli.wiring import platforms_for


@dataclass(frozen=True, slots=True)
class Part:
    title: str
    variables: tuple[str, ...]  # how their names begin
    is_set_up: object
    checks: Sequence[Check]


def examine(calendar_of: str) -> bool:
    """False if anything fails. A wrong setting spoils only the part that depends on it."""
    shadowed = [name for name, value in env_file.values().items() if value and os.environ.get(name, value) != value]
    env_file.load()
    logs.configure(logging.WARNING)
    settings = Settings.given(os.environ)
    problems = list(settings.problems())
    parts = _parts(settings, calendar_of)
    general = [one for one in problems if not any(one.startswith(part.variables) for part in parts)]
    report.heading("Settings")
    found = report.show([*_check_file(), *map(outranked, shadowed), *report.as_failures(general)], os.environ)
    unused = []
    for part in parts:
        wrong = [one for one in problems if one.startswith(part.variables)]
        if not (wrong or part.is_set_up):
            unused.append(part.title)
            continue
        report.heading(part.title)
        found += report.show(report.as_failures(wrong), os.environ)
        for check in () if wrong else part.checks:
            found += report.run(check, os.environ)
    click.echo(f"\nNot set up: {', '.join(unused)}." if unused else "")
    if not platforms_for(settings):
        click.echo("With no platform, `moim` opens a chat in the terminal. `moim setup` adds one.")
    if not settings.models:
        click.echo("With no model, only commands such as /moim meet work. `moim setup` adds one.")
    failures = report.failures(found)
    click.secho(f"{failures} to fix." if failures else "Nothing to fix.", bold=True)
    return not failures


def outranked(variable: str) -> Finding:
    return note(f"{variable} is set in this shell too, which outranks .env.", f"Run: unset {variable}")


def _parts(settings: Settings, calendar_of: str) -> list[Part]:
    calendars = (
        Part(
            one.title, (one.prefix,), one.is_set_up(settings), [partial(checks.organisation, one.connect, calendar_of)]
        )
        for one in office.CALENDAR_SERVICES
    )
    models = dict.fromkeys(filter(None, (*settings.models, settings.summary_model)))
    of_models = ("MOIM_MODEL", "MOIM_SUMMARY_MODEL", *(f"{name.upper()}_" for name in PROVIDERS))
    return [
        Part("Slack", ("SLACK_",), settings.slack_bot_token, [checks.slack_bot_token, checks.slack_app_token]),
        Part("Discord", ("DISCORD_",), settings.discord_token, [checks.discord]),
        Part("Model", of_models, models, [partial(checks.model, *named) for named in models]),
        Part("Database", ("MOIM_DATABASE", "MOIM_SECRET_KEY"), True, [checks.database]),
        *calendars,
        Part("Mail", ("MOIM_SMTP_",), settings.moim_smtp_url, [checks.mail]),
        Part("Tools", ("MOIM_TOOLS",), settings.moim_tools, [checks.own_tools]),
    ]


def _check_file() -> Iterator[Finding]:
    if not env_file.PATH.exists():
        yield ok("There is no .env in this folder, so only the environment counts.")
        return
    yield ok(f"Read {env_file.PATH.absolute()}.")
    if os.name == "posix" and env_file.PATH.stat().st_mode & 0o044:
        yield note("Other users of this machine may be able to read it.", "Run: chmod 600 .env")
    for name in env_file.values():
        # A team's own tools have variables too, so only a near miss is worth a word.
        if name not in VARIABLES and (meant := get_close_matches(name.upper(), VARIABLES, 1, 0.82)):
            yield note(f"Moim has no setting {name}.", f"Did you mean {meant[0]}?")
