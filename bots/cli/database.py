"""Opens the database that MOIM_DATABASE names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from agent.clock import Clock
from agent.errors import StartupError
from storage.database import CannotOpen, Database, Location


@contextmanager
def opened(location: Location, clock: Clock, *, as_server: bool = True) -> Iterator[Database]:
    with naming_the_setting(), closing(Database(location, clock.now, as_server=as_server)) as db:
        yield db


@contextmanager
def naming_the_setting() -> Iterator[None]:
    try:
        yield
    except CannotOpen as error:
        raise StartupError(f"MOIM_DATABASE: {error}.") from None
