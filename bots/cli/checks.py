"""The checks that `moim setup` and `moim doctor` share. None changes anything, and each loads only its own SDK."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent.calendars.connected import links
from agent.calendars.connected.vault import Locked, Vault
from agent.calendars.protocol import CalendarFailure, Organisation
from agent.chat.words import Words
from agent.errors import ModelFailure, Temporary, ToolError
from agent.findings import Finding, failure, note, ok
from agent.models.protocol import Request
from agent.models.transcript import Call, Said
from agent.policy import homes
from agent.toolkit.builtin import calculate
from agent.toolkit.loading import database_servers
from bots.cli import office, tools
from bots.cli.settings import Settings
from bots.cli.wiring import model_for
from storage import calendars, workspaces
from storage.database import CannotOpen, examine, reading

if TYPE_CHECKING:
    from bots.discord.checks import Application

Findings = AsyncIterator[Finding]
Check = Callable[[Settings], Findings]

MODEL_SECONDS = 180  # a local server may first have to load the model
DATABASE_SECONDS = 5

_TRIAL = Request("Use a tool for any calculation.", [Said("What is 367 × 489?")], [calculate.spec])
_MODEL_FIXES = {
    "key": "Check {key}.",
    "quota": "Add credit or raise the limit for the account of {key}.",
    "model": "Check the model's id, and that {key} may use it.",
    "down": "Check the network, that the server is up, and {url} if it is set.",
    "request": "Check {url}, and that the model supports tool calls.",
}
_CALLS_FIX = "Choose a model that can. llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice and a parser."
_MAIL_FIXES = {
    "password": "Check the user and the password in MOIM_SMTP_URL, with any symbol percent-encoded.",
    "insecure": "Use smtp:// on port 587 or smtps:// on 465. For a private authority, set SSL_CERT_FILE.",
    "refused": "Check that this account may send as MOIM_SMTP_FROM.",
}


async def slack_bot_token(settings: Settings) -> Findings:
    from bots.slack.checks import check_bot_token

    for finding in await check_bot_token(settings.slack_bot_token, settings.slack_address):
        yield finding


async def slack_app_token(settings: Settings) -> Findings:
    from bots.slack.checks import check_app_token

    for finding in await check_app_token(settings.slack_app_token, settings.slack_address):
        yield finding


async def discord_application(settings: Settings) -> "Application":
    from bots.discord.checks import look_up

    return await look_up(settings.discord_token, *settings.discord_addresses)


async def discord(settings: Settings) -> Findings:
    application = await discord_application(settings)
    listed, adopted = [f"discord:{one}" for one in settings.guild_ids], discord_adopted(settings)
    admit = partial(homes.served, listed=listed, adopted=adopted, setting="DISCORD_GUILD_IDS")
    for finding in (*application.check_portal(), *application.check_servers(admit)):
        yield finding


def discord_adopted(settings: Settings) -> list[str]:
    with suppress(CannotOpen), reading(settings.database, time.time()) as tx:
        return workspaces.adopted(tx, "discord")
    return []  # before the first start


async def model(provider: str, model_id: str, settings: Settings) -> Findings:
    """It is asked one sum, as a turn would ask it. One that only summarises need not call the tool."""
    asked, began = model_for(settings, provider, model_id), time.monotonic()
    uses_tools = (provider, model_id) in settings.models
    request = _TRIAL if uses_tools else Request("Answer in one word.", [Said("Are you ready?")])
    try:
        reply = (await asyncio.wait_for(asked.respond(request, lambda text: None), MODEL_SECONDS)).reply
    except (ModelFailure, Temporary, TimeoutError) as error:
        problem = error.problem if isinstance(error, ModelFailure) else "down"
        fix = _MODEL_FIXES.get(problem, "Try again, or choose another model.")
        names = {"key": f"{provider.upper()}_API_KEY", "url": f"{provider.upper()}_BASE_URL"}
        yield failure(f"{asked.name}: {str(error) or f'no answer in {MODEL_SECONDS} s.'}", fix.format(**names))
        return
    finally:
        await asked.close()
    if uses_tools and not any(map(_is_the_sum, reply.calls)):
        yield failure(f"{asked.name} answers, but did not call the tool as it was asked to.", _CALLS_FIX)
    else:
        yield ok(f"{asked.name} {'called a tool' if uses_tools else 'answered'} in {time.monotonic() - began:.1f} s.")


def _is_the_sum(call: Call) -> bool:
    try:
        return call.name == calculate.name and "367" in calculate.check(json.loads(call.arguments))["expression"]
    except (ValueError, ToolError):
        return False


async def database(settings: Settings) -> Findings:
    location = settings.database
    name = str(location) if isinstance(location, Path) else "PostgreSQL"
    try:
        state = examine(location)
    except CannotOpen as error:
        fix = "Correct MOIM_DATABASE or its rights, or restore a backup with `moim restore`."
        yield failure(
            f"MOIM_DATABASE: {error}.", fix if isinstance(location, Path) else "Check the URL and the server."
        )
        return
    outlook = {"new": "will be filled at the first start", "older": "will be upgraded at the next start"}
    yield ok(f"{name} {outlook.get(state, 'is in order')}.")
    if not (settings.key_file or settings.moim_secret_key):
        yield note("Members cannot link calendars without a key.", "Set MOIM_SECRET_KEY: openssl rand -base64 32")
    if state == "current" and (locked := _locked_links(settings)):
        fix = "Bring back the key that sealed them, as MOIM_SECRET_KEY or the .key file, or have them linked again."
        yield failure(f"Members' calendar links that this key does not open: {locked}.", fix)


def _locked_links(settings: Settings) -> int:
    key_file = settings.key_file
    vault = Vault(settings.moim_secret_key, key_file if key_file and os.access(key_file, os.R_OK) else None)
    with reading(settings.database, time.time()) as tx:
        bodies = calendars.all_links(tx)
    opened = 0
    for body in bodies:
        with suppress(Locked):
            opened += bool(vault.open(links.LINK.validate_json(body).secret))
    return len(bodies) - opened


async def organisation(connect: Callable[[Settings], Organisation], address: str, settings: Settings) -> Findings:
    calendar = connect(settings)
    try:
        shows = await calendar.check(address)
    except (CalendarFailure, Temporary) as error:
        fix = "Check the network." if isinstance(error, Temporary) else calendar.needs
        yield failure(f"{calendar.name}: {error}", fix)
        return
    finally:
        await calendar.close()
    if shows is None:
        yield note(f"{calendar.name} is set up, but no calendar was read.", "Run `moim doctor --calendar-of ADDRESS`.")
    elif shows:
        yield ok(f"{calendar.name} shows when {address or 'its own account'} is free.")
    else:
        yield failure(f"{calendar.name} does not show when {address} is free.", f"Check the address. {calendar.needs}")


async def mail(settings: Settings) -> Findings:
    try:
        await office.mailer_for(settings).check()
    except (CalendarFailure, Temporary) as error:
        problem = error.problem if isinstance(error, CalendarFailure) else ""
        yield failure(str(error), _MAIL_FIXES.get(problem, "Check the network, and MOIM_SMTP_URL's host and port."))
    else:
        yield ok("The mail server accepts Moim as a sender. Nothing was sent.")


async def own_tools(settings: Settings) -> Findings:
    """They are loaded and their servers are reached, but none is run."""
    assert settings.tools
    async with tools.loaded(Settings(moim_tools=settings.moim_tools), with_documents=False) as (kit, _):
        yield ok(f"{settings.tools} loads. With the built-in ones there are {len(kit)} tools.")
        for health in kit.health():
            told, table = f"MCP server {health.server}: {health.told(Words('en'))}.", f"[mcp.{health.server}]"
            yield ok(told) if health.state == "up" else failure(told, f"Check {table} in {settings.tools}.")
            for name, reason in health.left_out.items():
                yield note(f"{name} is left out: {reason}.", f"See {table} in {settings.tools}.")
    for server, names in database_servers(settings.tools).items():
        try:
            with server.transaction(time.monotonic() + DATABASE_SECONDS, writes=False):
                pass
        except ToolError:
            fix = f"Check the server, and `database` in {settings.tools}."
            yield failure(f"The database of {', '.join(names)} cannot be reached.", fix)
        else:
            yield ok(f"The database of {', '.join(names)} answers.")
