"""SQL tools: a read, or a write with its preview and its undo."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_json

from agent.actions.proposing import label_of
from agent.chat.cards import Field
from agent.chat.words import Words
from agent.errors import ToolError
from agent.toolkit.declared.sqlite import SQLite
from agent.toolkit.declared.statements import CHANGES, QUERIES, Database, Row, Statement, Transaction, too_slow
from agent.toolkit.showing import shown
from agent.toolkit.tables import Mistake
from agent.tools.contract import Access, Arguments
from agent.tools.executor import as_data
from storage.extras import missing_extra

FOR_UNDO = "_undo"  # the field of a write's result that its undo reads

_OLD, _NEW = "old_", "new_"  # before a column of the preview, and of what the write returned
_THREADS_A_TOOL = 8

Returned = TypeVar("Returned")


@dataclass(frozen=True, slots=True)
class Queries:
    access: Access
    sql: tuple[Statement, ...]
    preview: Statement | None
    undo: tuple[Statement, ...]

    @classmethod
    def parsed(
        cls, access: Access, sql: Sequence[str], preview: str, undo: Sequence[str], parameters: Collection[str]
    ) -> "Queries":
        def parse(key: str, text: str, verbs: Sequence[str], *prefixes: str) -> Statement:
            try:
                statement = Statement.parsed(text, verbs)
            except ValueError as error:
                raise Mistake(key, str(error)) from None
            for name in sorted(statement.names - {*parameters}):
                if not name.startswith(prefixes):
                    fix = "a preview" if name.startswith(_OLD) else f'parameters.{name} = {{ type = "string" }}'
                    raise Mistake(key, f"nothing gives :{name} a value. Add {fix}.")
            return statement

        if access == "read" and len(sql) > 1:
            raise Mistake("sql", "a read has one statement.")
        return cls(
            access,
            tuple(parse("sql", text, QUERIES if access == "read" else CHANGES) for text in sql),
            parse("preview", preview, QUERIES) if preview else None,
            tuple(parse("undo", text, CHANGES, _NEW, *[_OLD] * bool(preview)) for text in undo),
        )

    @property
    def names(self) -> set[str]:
        return {name for statement in self.sql for name in statement.names}

    def each(self) -> Iterator[tuple[str, Statement, bool]]:
        """With its key, and whether it may write."""
        yield from (("sql", statement, self.access == "write") for statement in self.sql)
        yield from (("preview", statement, False) for statement in filter(None, [self.preview]))
        yield from (("undo", statement, True) for statement in self.undo)


def server_at(address: str) -> Database | None:
    """It is not asked anything yet, so that one that is down cannot keep Moim from starting."""
    if not address.startswith(("postgresql://", "postgres://")):
        return None
    if missing := missing_extra("psycopg", "postgresql"):
        raise Mistake("database", f"PostgreSQL {missing}.")
    from agent.toolkit.declared.postgresql import PostgreSQL

    if not (server := PostgreSQL(address)).is_well_formed():
        raise Mistake("database", "must read postgresql://USER:PASSWORD@HOST/NAME, with symbols percent-encoded.")
    return server


def database_at(address: str, folder: Path, queries: Queries) -> Database:
    if server := server_at(address):
        return server
    if "://" in address or "password=" in address:
        raise Mistake("database", "must be the path of a SQLite file, or a postgresql:// address.")
    file = SQLite((folder / Path(address).expanduser()).resolve())
    if not file.path.is_file():
        raise Mistake("database", f"there is no file at {file.path}. A path starts from the folder of this file.")
    for key, statement, writes in queries.each():
        if fault := file.fault_in(statement, writes=writes):
            raise Mistake(key, f"{file.path.name}: {fault}.")
    return file


class Runner:
    def __init__(self, database: Database, queries: Queries, max_rows: int, seconds: float) -> None:
        self._database, self._queries, self._max_rows, self._seconds = database, queries, max_rows, seconds
        self._threads = ThreadPoolExecutor(_THREADS_A_TOOL, "sql")  # its own, so that a slow tool delays no other

    async def read(self, values: Arguments) -> dict[str, Any]:
        most = self._max_rows
        rows = await self._transact(lambda run: run(self._queries.sql[0], values, most + 1).rows, writes=False)
        return {"rows": rows} if len(rows) <= most else {"rows": rows[:most], "more": f"Only the first {most} rows."}

    async def present(self, say: Words, values: Arguments) -> list[Row]:
        """What the preview finds now."""
        if not self._queries.preview:
            return []
        rows = await self._transact(lambda run: self._previewed(run, values), writes=False)
        if not rows:
            raise ToolError(say("connected.no_match"), code="not_found")
        self._require_few(say, len(rows))
        self._for_undo(_OLD, rows, values)  # so that what cannot be undone is refused before the card
        return rows

    async def write(self, say: Words, values: Arguments, seen: str) -> dict[str, Any]:
        def write(run: Transaction) -> dict[str, Any]:
            before = self._previewed(run, values)
            if digest(before) != seen:
                raise ToolError(say("connected.stale"), code="stale")
            changed, returned = self._change(say, run, self._queries.sql, values)
            result: dict[str, Any] = returned[0] if len(returned) == 1 else {"rows": returned} if returned else {}
            result = result or {"rows_changed": changed}
            if not self._queries.undo:
                return result
            known = values | self._for_undo(_OLD, before, values) | self._for_undo(_NEW, returned, values)
            return result | {FOR_UNDO: {"values": known, "left": digest(self._previewed(run, values))}}

        return await self._transact(write, writes=True)

    async def undo(self, say: Words, result: Arguments) -> None:
        def undo(run: Transaction) -> None:
            values = result[FOR_UNDO]["values"]
            if digest(self._previewed(run, values)) != result[FOR_UNDO]["left"]:
                raise ToolError(say("connected.changed_since"), code="stale")
            self._change(say, run, self._queries.undo, values)

        if FOR_UNDO not in result:
            raise ToolError(say("connected.redefined"))
        await self._transact(undo, writes=True)

    def _change(
        self, say: Words, run: Transaction, statements: Sequence[Statement], values: Arguments
    ) -> tuple[int, list[Row]]:
        """How many rows changed, and the last rows that were returned. The first statement is the guard."""
        changed, returned = 0, list[Row]()
        if any(statement.names - values.keys() for statement in statements):
            raise ToolError(say("connected.redefined"))
        for at, statement in enumerate(statements):
            outcome = run(statement, values, self._max_rows)
            if at == 0 and outcome.changed == 0 and not outcome.rows:
                raise ToolError(say("connected.no_match"), code="not_found")
            changed, returned = changed + (outcome.changed or 0), outcome.rows or returned
            self._require_few(say, changed)
        return changed, returned

    def _previewed(self, run: Transaction, values: Arguments) -> list[Row]:
        preview = self._queries.preview
        return run(preview, dict.fromkeys(preview.names) | values, self._max_rows + 1).rows if preview else []

    def _require_few(self, say: Words, count: int) -> None:
        if count > self._max_rows:
            raise ToolError(say("connected.too_many_rows", most=self._max_rows), code="too_many_rows")

    def _for_undo(self, prefix: str, rows: Sequence[Row], values: Arguments) -> Arguments:
        """The columns that the undo names. They are stored as JSON, so only what survives that can be restored."""
        names = {name for one in self._queries.undo for name in one.names if name.startswith(prefix)} - values.keys()
        kept = {}
        for name in sorted(names):
            column, source = name.removeprefix(prefix), "its preview" if prefix == _OLD else "its RETURNING"
            if len(rows) != 1 or column not in rows[0]:
                raise ToolError(f"This tool's undo needs exactly one row with the column {column} from {source}.")
            if isinstance(rows[0][column], bytes | list | dict):
                raise ToolError(f"This tool's undo cannot restore {column} unless {source} casts it to text.")
            kept[name] = as_data(rows[0][column])
        return kept

    async def _transact(self, body: Callable[[Transaction], Returned], *, writes: bool) -> Returned:
        deadline = time.monotonic() + self._seconds

        def transact() -> Returned:
            if time.monotonic() > deadline:  # spent waiting for a thread
                raise too_slow()
            with self._database.transaction(deadline, writes=writes) as run:
                return body(run)

        return await asyncio.get_running_loop().run_in_executor(self._threads, transact)


def digest(rows: Sequence[Row]) -> str:
    """The same for the same rows in any order."""
    return hashlib.sha256(b"\n".join(sorted(to_json(as_data(row)) for row in rows))).hexdigest()


def present_fields(say: Words, rows: Sequence[Row], withheld: Collection[str]) -> tuple[Field, ...]:
    """The model reads the card too, so a withheld column stays off it."""
    visible = [{label_of(name): shown(value) for name, value in row.items() if name not in withheld} for row in rows]
    if len(rows) == 1:
        return tuple(Field(say("connected.now", label=label), (text,)) for label, text in visible[0].items())
    lines = (" · ".join(f"{label}: {text}" for label, text in row.items()) for row in visible)
    return tuple(Field(say("connected.now", label=at), (line,)) for at, line in enumerate(lines, 1))
