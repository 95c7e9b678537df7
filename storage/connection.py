"""What Moim needs of a database. One class for each holds all that differs between them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol


class CannotOpen(Exception):
    pass


class Row(Protocol):
    """Read by column name or position, or unpacked."""

    def __getitem__(self, column: str | int, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...

    def keys(self) -> list[str]: ...


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> Sequence[Row]: ...


class Connection(Protocol):
    """Used on one thread."""

    dialect: str
    skip_locked: str  # ends a select whose rows are about to be changed
    is_shared: bool  # other servers may be using the database too

    def execute(self, sql: str, parameters: Mapping[str, Any]) -> Cursor: ...

    def transaction(self, stirred: Collection[str], alone: bool = True) -> AbstractContextManager[float]:
        """Gives the database's own time, and then announces `stirred`. If `alone`, no other such runs meanwhile."""

    def listen(self, on_stirred: Callable[[str | None], None]) -> None:
        """Call back, on any thread, with each queue that another server stirs, or None if it may have been any."""

    def read_all(self, table: str, columns: Sequence[str]) -> Iterator[Iterable[Any]]:
        """Without holding the table in memory."""

    def write_all(self, table: str, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None: ...

    def last_ids(self) -> dict[str, int]:
        """The highest that each table has ever given out."""

    def set_last_id(self, table: str, last: int) -> None: ...

    def close(self) -> None: ...


def require_known(applied: Iterable[str], steps: Collection[str]) -> None:
    if any(name not in steps for name in applied):
        raise CannotOpen("a newer Moim wrote it")
