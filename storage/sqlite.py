"""SQLite: one file, and one server on it."""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import sqlite_utils

from storage.connection import CannotOpen, Cursor, require_known
from storage.schema import STEPS

SERIAL = "integer primary key autoincrement"  # ids order rows, so none is ever reused
OWNER_ONLY = 0o600


class Sqlite:
    dialect = "sqlite"
    skip_locked = ""
    is_shared = False

    def __init__(self, db: sqlite_utils.Database, held: ExitStack) -> None:
        db.conn.row_factory = sqlite3.Row
        self._db, self._conn, self._held = db, db.conn, held

    @classmethod
    def open(cls, path: Path, as_server: bool = True, shown_as: Path | None = None) -> "Sqlite":
        """Brings the schema up to date. The file lock makes this process the only server."""
        try:
            with ExitStack() as held:
                path.touch(mode=OWNER_ONLY)
                if as_server:
                    held.enter_context(filelock.FileLock(f"{path.resolve()}.lock", blocking=False, mode=OWNER_ONLY))
                opened = sqlite3.connect(path, check_same_thread=False, cached_statements=512)  # used by one at a time
                db = held.enter_context(closing(sqlite_utils.Database(opened, execute_plugins=False)))
                _prepare(db, path)
                return cls(db, held.pop_all())
        except filelock.Timeout:
            raise CannotOpen(f"another Moim is using {path}") from None
        except (OSError, sqlite3.Error, CannotOpen) as error:
            raise CannotOpen(f"cannot open {shown_as or path}: {error}") from error

    @classmethod
    @contextmanager
    def snapshot(cls, path: Path) -> Iterator["Sqlite"]:
        """The database as it stands at one moment, while a server goes on writing."""
        try:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
                connection.execute("begin")
                yield cls(sqlite_utils.Database(connection, execute_plugins=False), ExitStack())
        except sqlite3.Error as error:
            raise CannotOpen(f"cannot read {path}: {error}") from error

    @classmethod
    def examine(cls, path: Path) -> list[str]:
        """The steps of the schema that it has had."""
        if barred := [one for one in (path.resolve().parent, path) if one.exists() and not os.access(one, os.W_OK)]:
            raise CannotOpen(f"this user cannot write to {barred[0]}")
        if not path.exists():
            return []
        with cls.snapshot(path) as held:
            if (verdict := held._db.execute("pragma quick_check(1)").fetchone()[0]) != "ok":
                raise CannotOpen(f"the database is damaged: {verdict}")
            applied = [one.name for one in sqlite_utils.Migrations("moim").applied(held._db)]
        require_known(applied, STEPS)
        return applied

    def execute(self, sql: str, parameters: Mapping[str, Any]) -> Cursor:
        return self._conn.execute(sql, parameters)

    @contextmanager
    def transaction(self, stirred: Collection[str], alone: bool = True) -> Iterator[float]:
        self._conn.execute("begin immediate")
        with self._conn:
            yield time.time()

    def listen(self, on_stirred: Callable[[str | None], None]) -> None:
        """There is no other server to hear from."""

    def tables(self) -> dict[str, list[str]]:
        """Those that hold Moim's data, each after any that it refers to, with their columns. No search index is one."""
        plain = {row["name"] for row in self._db.execute("pragma main.table_list") if row["type"] == "table"}
        made = self._db.execute("select name from sqlite_master where type = 'table' order by rowid")
        names = [name for (name,) in made if name in plain and not name.startswith(("sqlite_", "_"))]
        return {name: [column.name for column in self._db[name].columns] for name in names}

    def read_all(self, table: str, columns: Sequence[str]) -> Iterator[Iterable[Any]]:
        return iter(self._db.execute(f"select {', '.join(columns)} from {table}"))

    def write_all(self, table: str, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        marks = ", ".join("?" * len(columns))
        self._conn.executemany(f"insert into {table} ({', '.join(columns)}) values ({marks})", map(tuple, rows))

    def last_ids(self) -> dict[str, int]:
        return dict(self._db.execute("select name, seq from sqlite_sequence").fetchall())

    def set_last_id(self, table: str, last: int) -> None:
        self._db.execute("delete from sqlite_sequence where name = ?", [table])
        self._db.execute("insert into sqlite_sequence (name, seq) values (?, ?)", [table, last])

    def copy_to(self, path: Path) -> None:
        """Page by page, and so whatever version wrote it."""
        if not self._db["_sqlite_migrations"].exists():
            raise CannotOpen("that is not a database of Moim's")
        with closing(sqlite3.connect(path)) as copy:
            self._conn.backup(copy)

    @staticmethod
    def seal(path: Path) -> None:
        """Check a copy, and leave it whole without a write-ahead log."""
        with closing(sqlite3.connect(path)) as copy:
            try:
                (verdict,) = copy.execute("pragma quick_check").fetchone()
            except sqlite3.DatabaseError as error:
                verdict = error
            if verdict != "ok":
                raise CannotOpen(f"the database is damaged: {verdict}")
            copy.execute("pragma journal_mode = delete")

    def close(self) -> None:
        self._held.close()


def _prepare(db: sqlite_utils.Database, path: Path) -> None:
    migrations = sqlite_utils.Migrations("moim")
    for name, script in STEPS.items():
        migrations(name=name)(_step(script))
    require_known((applied.name for applied in migrations.applied(db)), STEPS)
    for suffix in ("", "-wal", "-shm"):  # a file that was copied here has whatever mode the copy gave it
        with suppress(FileNotFoundError, PermissionError):
            Path(f"{path.resolve()}{suffix}").chmod(OWNER_ONLY)
    db.enable_wal()
    db.execute("pragma synchronous = full")  # a recorded intent has to outlive a power cut
    db.execute("pragma foreign_keys = on")
    db.execute("pragma secure_delete = on")  # what is erased must not linger in free pages
    migrations.apply(db)


def _step(script: str) -> Callable[[sqlite_utils.Database], None]:
    def apply(db: sqlite_utils.Database) -> None:
        db.executescript(script.format(serial=SERIAL))

    return apply
