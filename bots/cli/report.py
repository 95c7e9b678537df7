"""Runs checks, and prints what they find."""

import asyncio
from collections.abc import Iterable, Mapping

import click

from agent.errors import StartupError
from agent.findings import Finding, failure
from bots.cli.checks import Check
from bots.cli.logs import secrets_in, without_secrets
from bots.cli.settings import Settings

_COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


def heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def run(check: Check, environment: Mapping[str, str]) -> list[Finding]:
    """Prints each finding as it comes. A check that breaks is one more failure, and stops no other."""
    found: list[Finding] = []

    async def gather() -> None:
        async for finding in check(Settings.given(environment)):
            found.extend(show([finding], environment))

    try:
        asyncio.run(gather())
    except StartupError as error:  # its problems come with their fixes
        found += show(as_failures(error.problems), environment)
    except Exception as error:  # its message could hold anything
        fix = "Check that each address in these settings leads to the service that it names."
        found += show([failure(f"The check broke off ({type(error).__name__}).", fix)], environment)
    return found


def as_failures(problems: Iterable[str]) -> list[Finding]:
    return [failure(problem, "") for problem in problems]


def show(findings: Iterable[Finding], environment: Mapping[str, str]) -> list[Finding]:
    def safe(text: str) -> str:
        """A server's words or a team's own code may quote a secret, or try to drive the terminal."""
        text = without_secrets(text, secrets_in(environment))
        return "".join(character if character.isprintable() else " " for character in text)

    shown = list(findings)
    for finding in shown:
        click.echo(f"  {click.style(f'{finding.verdict:<4}', _COLOURS[finding.verdict])}  {safe(finding.text)}")
        if finding.fix:
            click.echo(f"        {safe(finding.fix)}")
    return shown


def failures(findings: Iterable[Finding]) -> int:
    return sum(finding.verdict == "fail" for finding in findings)
