"""The `moim` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agent.errors import StartupError
from bots.cli.calendar_login import calendar

if TYPE_CHECKING:
    from bots.cli.settings import Settings


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="moim")
@click.pass_context
def main(context: click.Context) -> None:
    """Serve Slack and Discord, whichever has tokens. With none, chat in the terminal.

    Settings come from the environment and from .env, which `moim setup` writes.
    """
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # a pipe on Windows is not, by default
    if context.invoked_subcommand is None:
        _run(in_terminal=False)


@main.command()
def setup() -> None:
    """Connect Slack, Discord and a model, step by step. It is safe to run again."""
    from bots.cli.setup import Setup

    with _reporting_problems():
        try:
            raise SystemExit(not Setup().run())
        except (click.Abort, KeyboardInterrupt):
            click.echo("\nStopped. What was checked is saved, and `moim setup` goes on from there.")
            raise SystemExit(130) from None


@main.command()
@click.option("--calendar-of", default="", metavar="ADDRESS", help="Ask Google or Microsoft when this person is free.")
def doctor(calendar_of: str) -> None:
    """Check tokens, model, database, calendars, mail and tools. It is safe while Moim runs."""
    from bots.cli.doctor import examine

    with _reporting_problems():
        if examine(calendar_of):
            return
    raise SystemExit(1)


@main.command()
def chat() -> None:
    """Talk to Moim in the terminal, as a member of a sample team."""
    _run(in_terminal=True)


@main.command()
@click.argument("text")
@click.option("--now", metavar="ISO", help="The moment of speaking. By default, this one.")
@click.option("--tz", metavar="ZONE", help="The speaker's zone. By default, this machine's.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def when(text: str, now: str | None, tz: str | None, as_json: bool) -> None:
    """Show how a time phrase is read.

    With - for TEXT, map JSON Lines of {"text", "now", "tz"} to one result a line.
    """
    if text != "-":  # for one phrase, looking for garbage on the way and at exit takes a quarter of the time
        gc.disable()
        atexit.register(gc.freeze)
    from bots.cli import phrases

    if text == "-":
        for line in sys.stdin.buffer:
            if line.strip():
                click.echo(phrases.as_json(phrases.read_line(line, now, tz)))
        return
    reading = phrases.reading(text, now, tz)
    click.echo(
        phrases.as_json(reading) if as_json else phrases.as_text(reading), err="error" in reading and not as_json
    )
    raise SystemExit("error" in reading)


@main.command()
@click.argument("files", metavar="FILE.ics...", nargs=-1, required=True)
@click.option("--when", "phrase", metavar="TEXT", required=True, help='Where to look: "next week, not Friday".')
@click.option("--duration", metavar="TEXT", help='"45 min". By default what --when says, or 30 minutes.')
@click.option("--hours", metavar="9-17", help="Nothing outside these. By default 9-18, or the hours in --when.")
@click.option("--all", "every", is_flag=True, help="List every time on a 30-minute grid, not only the best three.")
@click.option("--now", metavar="ISO", help="The moment of asking. By default, this one.")
@click.option("--tz", metavar="ZONE", help="The zone of the phrase, the hours and the answer. By default, the local.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def slots(
    files: tuple[str, ...],
    phrase: str,
    duration: str | None,
    hours: str | None,
    every: bool,
    now: str | None,
    tz: str | None,
    as_json: bool,
) -> None:
    """Find the times that are free in every calendar, a file a person."""
    from agent.scheduling.errors import Unreadable
    from bots.cli import phrases
    from bots.cli.slots import Question, answer

    try:
        found = answer(Question.read(phrase, duration, hours, phrases.spoken_at(now, tz)), files, every)
    except (Unreadable, ValueError, OverflowError) as error:
        click.echo(phrases.as_json({"error": str(error)}) if as_json else str(error), err=not as_json)
        raise SystemExit(1) from None
    click.echo(found.as_json() if as_json else found.as_text())
    if as_json and found.unknown:
        click.echo("\n".join(found.reasons()), err=True)


@main.command()
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV in place of JSON Lines.")
@click.option("--since", type=click.DateTime(), metavar="DATE", help="From this date or time on, in the local zone.")
@click.option("--workspace", default="", metavar="ID", help="Only this one, such as slack:T012345.")
def audit(as_csv: bool, since: datetime | None, workspace: str) -> None:
    """Export the audit trail, oldest first. It is safe while Moim runs."""
    from bots.cli.audit import export

    with _reporting_problems():
        export(_settings().database, since, workspace, as_csv)


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database, SQLite or PostgreSQL, to a new SQLite FILE. It is safe while Moim runs."""
    from bots.cli import backups

    with _reporting_problems():
        click.echo(backups.back_up(_settings().database, file))


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill a new database from FILE: a backup, or a SQLite database to move to PostgreSQL."""
    from bots.cli import backups

    with _reporting_problems():
        click.echo(backups.restore(file, _settings().database))


@main.group()
def docs() -> None:
    """Load the documents that Moim answers from. It is safe while Moim runs."""


@docs.command("add")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--collection", metavar="NAME", help="By default, docs.")
@click.option("--roles", metavar="ROLE,...", multiple=True, help="Who may search the collection. At first, member.")
@click.option("--about", metavar="TEXT", default="", help="What the collection covers, for the model.")
def add_docs(paths: tuple[Path, ...], collection: str | None, roles: tuple[str, ...], about: str) -> None:
    """Add or update Markdown, text and PDF files, and folders of them."""
    from bots.cli.docs import add

    with _reporting_problems():
        raise SystemExit(not add(_settings().database, paths, collection, roles, about))


@docs.command("list")
def list_docs() -> None:
    """List the collections and their documents."""
    from bots.cli.docs import show

    with _reporting_problems():
        show(_settings().database)


@docs.command("remove")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, path_type=Path))
@click.option("--collection", metavar="NAME", help="Only from this one; with no PATH, all of it.")
def remove_docs(paths: tuple[Path, ...], collection: str | None) -> None:
    """Forget files, folders or a collection. The files themselves stay."""
    from bots.cli.docs import remove

    with _reporting_problems():
        remove(_settings().database, paths, collection)


@main.command()
@click.argument("name", required=False)
@click.argument("arguments", metavar="[PARAMETER=VALUE]...", nargs=-1)
@click.option("--id", "person", metavar="ID", help="What speaker.id is bound to.")
@click.option("--email", metavar="ADDRESS", help="What speaker.email is bound to.")
def tools(name: str | None, arguments: tuple[str, ...], person: str | None, email: str | None) -> None:
    """List the tools that are loaded, or run the read tool NAME. It is safe while Moim runs."""
    import asyncio

    with _reporting_problems():
        settings = _settings()
        from bots.cli.tools import run, show

        if name:
            asyncio.run(run(settings, name, arguments, person, email))
        else:
            raise SystemExit(not asyncio.run(show(settings)))


main.add_command(calendar)


def _run(in_terminal: bool) -> None:
    _import_without("structlog", "rich")  # which it wants for a kind of traceback that Moim never draws

    with _reporting_problems():
        settings = _settings()
        from bots.cli import serving

        serving.run(settings, in_terminal)


def _import_without(module: str, optional: str) -> None:
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        __import__(module)
        del sys.modules[optional]


@contextmanager
def _reporting_problems() -> Iterator[None]:
    try:
        yield
    except StartupError as error:
        click.echo("\n  ".join(("Moim cannot run:", *error.problems)), err=True)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        pass


def _settings() -> "Settings":
    import os

    from bots.cli import env_file
    from bots.cli.settings import Settings

    env_file.load()
    return Settings.read(os.environ)
