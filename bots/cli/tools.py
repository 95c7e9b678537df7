"""`moim tools`: what is loaded, and one read tool run by hand. It is safe while Moim runs."""

import json
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from agent.actions.editing import typed_value
from agent.chat.cards import plain_card
from agent.chat.events import Place
from agent.chat.words import Words
from agent.clock import Clock
from agent.errors import ToolError
from agent.policy.masking import without
from agent.policy.speaker import Speaker, identify
from agent.toolkit.kit import Kit
from agent.tools import executor
from agent.tools.contract import Arguments, Context, Tool, WithCard
from bots.cli import logs
from bots.cli.settings import Settings
from bots.cli.wiring import running
from bots.terminal.platform import Terminal


async def show(settings: Settings) -> bool:
    """False if an MCP server is down."""
    async with loaded(settings) as (tools, _):
        widest = max(map(len, tools))
        for name, tool in tools.items():
            notes = (", ".join(tool.roles), "private" * tool.private, "undo" * bool(tool.undo))
            approval = f"approved by {', '.join(tool.approvers)}" * bool(tool.approvers)
            click.echo(f"{name:<{widest}}  {tool.access:<5}  {'; '.join(filter(None, (*notes, approval)))}")
            if parameters := _parameters(tool):
                click.echo(f"{'':<{widest}}  {parameters}")
        say = Words("en")
        for health in tools.health():
            click.echo(f"{say('server.label', name=health.server)}: {health.told(say)}")
            for name, reason in health.left_out.items():
                click.echo(f"  Left out: {name}: {reason}.")
        return all(health.state == "up" for health in tools.health())


async def run(
    settings: Settings, name: str, assignments: Sequence[str], person_id: str | None, email: str | None
) -> None:
    """With the operator's rights, and with the checks, limits and retries that a model's call gets."""
    async with loaded(settings) as (tools, speaker):
        if name not in tools:
            close = get_close_matches(name, tools, 1)
            raise click.ClickException(f"There is no tool {name}. {f'Did you mean {close[0]}?' if close else ''}")
        tool, clock = tools[name], Clock()
        if tool.access == "write":
            raise click.ClickException(f"{name} is a write, which runs only after Confirm. Try it in moim chat.")
        person = replace(speaker.person, id=person_id or speaker.person.id, email=email or speaker.person.email)
        ctx = Context(replace(speaker, person=person), clock.now())
        try:
            arguments = tool.check(_arguments(tool, assignments))
            value = await executor.run_harmless(clock, tool, partial(tool.run, ctx, arguments))
        except ToolError as error:
            raise click.ClickException(str(error)) from None
        if isinstance(value, WithCard):
            click.echo(plain_card(value.card), err=True)
        result = without(executor.as_data(value.result if isinstance(value, WithCard) else value), tool.withheld)
        is_cut = len(text := executor.as_text(result)) > executor.RESULT_LIMIT
        click.echo(text if is_cut or isinstance(result, str) else json.dumps(result, ensure_ascii=False, indent=2))


def _arguments(tool: Tool, assignments: Sequence[str]) -> Arguments:
    arguments = {}
    for assignment in assignments:
        name, equals, typed = assignment.partition("=")
        if not equals:
            raise click.UsageError(f"Write each argument as NAME=VALUE. {tool.name} takes: {_parameters(tool)}")
        arguments[name] = typed_value(tool.spec.parameters["properties"].get(name, {}), typed)
    return arguments


def _parameters(tool: Tool) -> str:
    schema = tool.spec.parameters
    return " ".join(f"{name}=" if name in schema.get("required", ()) else f"[{name}=]" for name in schema["properties"])


@asynccontextmanager
async def loaded(settings: Settings, with_documents: bool = True) -> AsyncIterator[tuple[Kit, Speaker]]:
    """A Moim with the real tools and documents, but with no model and a throwaway database."""
    logs.configure(logging.WARNING)
    with TemporaryDirectory() as folder:
        clock = Clock()
        terminal = Terminal(clock, files=Path(folder))
        alone = replace(settings, moim_database=f"{folder}/moim.db", moim_http="", moim_summary_model="")
        alone = replace(alone, moim_model="", of_providers={})
        documents = settings.database if with_documents else None
        async with running(alone, [terminal], clock, stop_grace=0, documents=documents) as moim:
            tools = moim.agent.tools
            assert isinstance(tools, Kit)
            await tools.tried()
            person = next(iter(terminal.team))
            yield tools, await identify(moim.agent.services, Place(terminal.workspace, person=person), person)
