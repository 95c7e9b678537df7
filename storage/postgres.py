"""PostgreSQL: any number of servers on one database.

Moim's code reads and then writes on the promise that transactions run one at a time. Here an advisory lock keeps that
promise across servers. It also makes one of them the only migrator.
"""

import logging
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from storage import postgres_dialect as dialect
from storage.connection import CannotOpen, Cursor, require_known
from storage.schema import STEPS

LONGEST_SILENCE = 3  # seconds. A server that freezes in a transaction is cut off, so that the others can go on

_CHANNEL = "moim"
_BEGIN = "begin isolation level read committed; select extract(epoch from clock_timestamp())"
_BEGIN_ALONE = f"{_BEGIN} from pg_advisory_xact_lock(hashtext('moim'), hashtext(current_schema))"
_SESSION = f"""set idle_in_transaction_session_timeout = '{LONGEST_SILENCE}s';
    set tcp_user_timeout = '{LONGEST_SILENCE}s'; set lock_timeout = '15s'"""
_PATIENT = "set local idle_in_transaction_session_timeout = 0"
# Unless the URL says otherwise. Without them, a network that goes silent would hold a call for hours.
_DEFAULTS: dict[str, Any] = {
    "application_name": "moim", "connect_timeout": 5, "tcp_user_timeout": 10_000,
    "keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3,
}  # fmt: skip

log = logging.getLogger(__name__)


class Postgres:
    dialect = "postgresql"
    skip_locked = "for update skip locked"
    is_shared = True

    def __init__(self, url: str) -> None:
        if re.match(r"\w+://[^?]*[@/][^?]*@", url):  # part of it would be taken for the host, and named in an error
            raise CannotOpen("write an @ in the password as %40, and a / as %2F")
        try:
            self._options: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "utf8"}
        except psycopg.Error:
            raise CannotOpen("that is not a valid PostgreSQL URL") from None  # its message repeats the password
        self._closed = threading.Event()
        self._connect()

    @classmethod
    def open(cls, url: str) -> "Postgres":
        """Brings the schema up to date."""
        with _explained():
            postgres = cls(url)
            try:
                postgres._migrate()
            except BaseException:
                postgres.close()
                raise
        return postgres

    @classmethod
    @contextmanager
    def snapshot(cls, url: str) -> Iterator["Postgres"]:
        """The database as it stands at one moment. It takes no lock, so servers go on writing."""
        with _explained(), (postgres := cls(url))._db as db:
            db.execute(f"set tcp_user_timeout = 0; begin isolation level repeatable read read only; {_PATIENT}")
            if not (applied := postgres._applied()):
                raise CannotOpen("Moim has not used that database yet")
            require_known(applied, STEPS)
            if len(applied) < len(STEPS):
                raise CannotOpen("an older Moim wrote it. Use that version, or start this one first")
            yield postgres

    @classmethod
    def examine(cls, url: str) -> list[str]:
        """The steps of the schema that it has had."""
        with _explained(), (postgres := cls(url))._db as db:
            postgres._require_utf8()
            require_known(applied := postgres._applied(), STEPS)
            may_create = db.execute("select has_schema_privilege(current_schema, 'create')").fetchall()[0][0]
            if len(applied) < len(STEPS) and not may_create:
                raise CannotOpen("this user may not create tables. Make it the database's owner")
            return applied

    def execute(self, sql: str, parameters: Mapping[str, Any]) -> Cursor:
        return self._db.execute(dialect.query(sql), {name: dialect.value(one) for name, one in parameters.items()})

    @contextmanager
    def transaction(self, stirred: Collection[str], alone: bool = True) -> Iterator[float]:
        try:
            yield self._begin(_BEGIN_ALONE if alone else _BEGIN)
            if self._db.info.transaction_status == TransactionStatus.INERROR:  # a commit would silently roll back
                raise psycopg.errors.InFailedSqlTransaction("a statement failed, and its error was caught")
            self._db.execute("".join(f"notify {_CHANNEL}, '{queue}';" for queue in stirred) + "commit", prepare=False)
        except BaseException:
            with suppress(psycopg.Error):
                self._db.rollback()
            raise

    def listen(self, on_stirred: Callable[[str | None], None]) -> None:
        threading.Thread(target=self._listen, args=[on_stirred], name="listener", daemon=True).start()

    def read_all(self, table: str, columns: Sequence[str]) -> Iterator[Iterable[Any]]:
        with self._db.cursor(name="everything") as cursor:
            yield from cursor.execute(f"select {', '.join(columns)} from {table}")

    def write_all(self, table: str, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        self._db.execute(_PATIENT)
        with _explained(), self._db.cursor().copy(f"copy {table} ({', '.join(columns)}) from stdin") as copy:
            for row in rows:
                copy.write_row([dialect.value(one) for one in row])

    def last_ids(self) -> dict[str, int]:
        rows = self._db.execute(
            "select sequencename, last_value from pg_sequences where schemaname = current_schema and last_value > 0"
        )
        return {name.removesuffix("_id_seq"): last for name, last in rows}

    def set_last_id(self, table: str, last: int) -> None:
        self._db.execute("select setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, max(last, 1)])

    def close(self) -> None:
        self._closed.set()
        self._db.close()

    def _connect(self) -> None:
        self._db = psycopg.Connection.connect(autocommit=True, row_factory=dialect.named_rows, **self._options)
        self._db.adapters.register_loader("numeric", dialect.NumberLoader)
        self._db.execute(_SESSION)
        self._process = self._db.info.backend_pid

    def _begin(self, sql: str) -> float:
        """A lost connection is replaced only here, where nothing has been done that could then be done twice."""
        try:
            cursor = self._db.execute(sql, prepare=False)
        except psycopg.Error:
            if not self._db.closed:
                raise
            self._connect()
            cursor = self._db.execute(sql, prepare=False)
        return float(cursor.set_result(-1).fetchall()[0][0])

    def _applied(self) -> list[str]:
        exists = self._db.execute("select to_regclass('_migrations')").fetchall()[0][0]
        return [name for (name,) in self._db.execute("select name from _migrations")] if exists else []

    def _require_utf8(self) -> None:
        if self._db.info.parameter_status("server_encoding") != "UTF8":
            raise CannotOpen("its encoding must be UTF8")

    def _migrate(self) -> None:
        self._require_utf8()
        self._db.execute("set lock_timeout = 0")  # another server's migration may take long
        with self.transaction(()):
            require_known(applied := self._applied(), STEPS)
            if not applied:
                self._db.execute("create table _migrations (name text primary key)")
            for name, script in STEPS.items():
                if name not in applied:
                    self._db.execute(dialect.step(name, script))
                    self._db.execute("insert into _migrations (name) values (%s)", [name])
        self._db.execute(_SESSION)

    def _listen(self, on_stirred: Callable[[str | None], None]) -> None:
        while not self._closed.is_set():
            try:
                with psycopg.connect(autocommit=True, **self._options) as listener:
                    listener.execute(f"listen {_CHANNEL}")
                    on_stirred(None)
                    while not self._closed.is_set():
                        for notice in listener.notifies(timeout=1):
                            if notice.pid != self._process:
                                on_stirred(notice.payload)
            except psycopg.Error as error:
                if not self._closed.wait(1):
                    log.warning("not hearing from other servers: %s", error)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (psycopg.Error, CannotOpen) as error:
        reason = str(error).strip().partition("\n")[0].removeprefix(prefix := "cannot use PostgreSQL: ")
        raise CannotOpen(prefix + reason) from error
