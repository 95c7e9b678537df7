"""Backups. Each is a SQLite file, whichever database it came from, and it can be restored into either."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.connection import CannotOpen, Connection
from storage.database import Location, connect, postgres
from storage.sqlite import OWNER_ONLY, Sqlite

_BULK = {
    "sqlite": (
        "pragma cache_size = -128000",
        "select name, sql from sqlite_master where type = 'index' and sql not null",
    ),
    "postgresql": (
        "set local maintenance_work_mem = '128MB'",
        "select indexname, indexdef from pg_indexes where schemaname = current_schema and indexdef !~ '^CREATE UNIQUE'",
    ),
}


def back_up(location: Location, file: Path) -> int:
    """Returns the count of rows. `file` appears only once it is whole."""
    if file.exists():
        raise CannotOpen(f"{file} exists already")
    with _scratch(file.parent) as draft:
        if isinstance(location, Path):
            with Sqlite.snapshot(location) as running:
                running.copy_to(draft)
        else:
            with postgres().snapshot(location) as source, closing(Sqlite.open(draft)) as target:
                _copy(source, target, target.tables())
        with Sqlite.snapshot(draft) as copy:
            rows = sum(_count(copy, table) for table in copy.tables())
        Sqlite.seal(draft)
        draft.rename(file)
    return rows


def restore(file: Path, location: Location) -> int:
    """Into a database that holds nothing yet, all or nothing. `file` may be older than the code, and stays as it is."""
    with _scratch(location.parent if isinstance(location, Path) else None) as upgraded:
        with Sqlite.snapshot(file) as backup:
            backup.copy_to(upgraded)
        Sqlite.seal(upgraded)
        with closing(Sqlite.open(upgraded, shown_as=file)) as source, closing(connect(location)) as target:
            return _copy(source, target, source.tables())


@contextmanager
def in_bulk(connection: Connection) -> Iterator[None]:
    """Within a transaction. Indexes are built at the end: kept up row by row, they cost more the larger they get."""
    more_memory, listing = _BULK[connection.dialect]
    connection.execute(more_memory, {})
    indexes = connection.execute(listing, {}).fetchall()
    for name, _ in indexes:
        connection.execute(f'drop index "{name}"', {})
    yield
    for _, definition in indexes:
        connection.execute(definition, {})


def _copy(source: Connection, target: Connection, tables: Mapping[str, Sequence[str]]) -> int:
    with target.transaction(()):
        if any(_count(target, table) for table in tables):
            raise CannotOpen("the database is not empty. Restore into a new one")
        with in_bulk(target):
            for table, columns in tables.items():
                target.write_all(table, columns, source.read_all(table, columns))
        for table, last in source.last_ids().items():
            if table in tables:
                target.set_last_id(table, last)
        return sum(_count(target, table) for table in tables)


def _count(connection: Connection, table: str) -> int:
    return int(connection.execute(f"select count(*) from {table}", {}).fetchall()[0][0])


@contextmanager
def _scratch(folder: Path | None) -> Iterator[Path]:
    try:
        with TemporaryDirectory(dir=folder, prefix=".moim-") as made:
            (path := Path(made, "moim.db")).touch(mode=OWNER_ONLY)
            yield path
    except OSError as error:
        raise CannotOpen(f"cannot write in {folder or 'the temporary folder'}: {error.strerror}") from error
