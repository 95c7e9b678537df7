"""`moim docs`: the documents that `search_docs` answers from. It is safe while Moim runs."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click

from agent.clock import Clock
from agent.toolkit.documents import shelving
from agent.toolkit.tables import role_name
from bots.cli.database import opened
from storage import documents
from storage.database import Database, Location, Row


def add(database: Location, paths: Sequence[Path], collection: str | None, roles: Sequence[str], about: str) -> bool:
    """False if a file could not be read."""
    if roles and not collection:
        raise click.UsageError("Roles belong to a whole collection. Name one with --collection.")
    name = (collection or shelving.DEFAULT_COLLECTION).lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        raise click.BadParameter("use up to 32 ASCII letters, digits, _ and -.", param_hint="--collection")
    try:
        named = [role_name(role.strip()) for given in roles for role in given.split(",")]
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--roles") from None
    counts: Counter[str] = Counter()

    async def report(db: Database) -> None:
        async for step in shelving.add(db, shelving.Shelf(name, list(dict.fromkeys(named)), about.strip()), paths):
            counts[step.outcome] += 1
            if step.reason:
                click.echo(f"{step.outcome.capitalize()}: {click.format_filename(step.path)}: {step.reason}.", err=True)

    with opened(database, Clock(), as_server=False) as db:
        asyncio.run(report(db))
    click.echo(f"{name}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items()) or 'no files found'}.")
    return bool(counts.keys() - {"skipped"}) and not counts["failed"]


def show(database: Location) -> None:
    with opened(database, Clock(), as_server=False) as db:
        rows = asyncio.run(db.run(documents.listing))
    if not rows:
        click.echo("No documents. Load some with: moim docs add FOLDER")
    for at, row in enumerate(rows):
        if not at or row["collection"] != rows[at - 1]["collection"]:
            click.echo(f"{row['collection']} (for {row['roles'].replace(',', ', ')})")
        read = datetime.fromtimestamp(row["at"], UTC).astimezone()
        click.echo(f"  {read:%Y-%m-%d %H:%M}  {row['passages']:>5} passages  {row['path']}")


def remove(database: Location, paths: Sequence[Path], collection: str | None) -> None:
    if not (paths or collection):
        raise click.UsageError("Name files or folders, or a whole --collection.")
    with opened(database, Clock(), as_server=False) as db:
        click.echo(f"{asyncio.run(_remove(db, paths, (collection or '').lower()))} removed.")


async def _remove(db: Database, paths: Sequence[Path], collection: str) -> int:
    def is_meant(row: Row) -> bool:
        return collection in ("", row["collection"]) and (not paths or any(_is_under(row, path) for path in paths))

    files, folders = [[*filter(is_meant, await db.run(read))] for read in (documents.listing, documents.folders)]
    missing = [path for path in paths if not any(_is_under(row, path) for row in (*files, *folders))]
    known = await db.run(partial(documents.collections, even_empty=True))
    if missing or collection not in ("", *(one.name for one in known)):
        named = click.format_filename(missing[0]) if missing else collection
        raise click.ClickException(f"{named} is not loaded, so nothing was removed. See moim docs list.")
    for row in files:  # one by one, so that a running server never waits long
        await db.run(documents.remove, row["id"])
    for row in folders:
        await db.run(documents.drop_folder, row["id"], row["path"])
    if not paths:
        await db.run(documents.drop_collection, collection)
    return len(files)


def _is_under(row: Row, path: Path) -> bool:
    return Path(row["path"]).is_relative_to(os.path.abspath(path))  # noqa: PTH100  # as `add` stored it
