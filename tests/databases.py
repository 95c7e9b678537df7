"""Either database for any test. With `--postgresql`, every world keeps its data there.

PYTEST_DONT_REWRITE, since the world imports it before pytest loads it as a plugin.
"""

import itertools
import os
import re
import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest

from storage.database import connect, reading
from tests.storage.cluster import BIN, Cluster

# Slow, and about something else than storage, or with PostgreSQL cases of their own.
_LEFT_OUT = re.compile(r"test_(\w+_tools|fallback|choice|weather|limits|any_history)\.py|500_messages")
_numbers = itertools.count()
_TABLES = "select tablename from pg_tables where schemaname = current_schema and tablename <> '_migrations'"


def pytest_addoption(parser):
    parser.addoption("--postgresql", choices=["each", "all"], help="Run worlds there: one case of each story, or all.")
    parser.addoption("--keep-dump", action="store_true", help="Keep this version's dump, for later ones to open.")


def pytest_collection_modifyitems(config, items):
    if not (extent := config.getoption("--postgresql")):
        return
    stories = [item for item in items if "world_database" in item.fixturenames]
    if extent == "each":  # the last of each story's cases, which is on its quickest adapter
        wanted = sorted(
            (one for one in stories if not _LEFT_OUT.search(one.nodeid)), key=lambda one: "discord" not in one.name
        )
        stories = list({(one.path, one.originalname): one for one in wanted}.values())
    items[:] = stories


@pytest.fixture(scope="session")
def cluster():
    if not BIN:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    with Cluster() as cluster:
        yield cluster


def new_postgres(cluster):
    """The URL of a place that holds nothing. A schema is made much faster than a database."""
    with psycopg.connect(cluster.url()) as db:
        db.execute(f"create schema {(name := f'test{next(_numbers)}')}")
    return f"{cluster.url()}?options=-csearch_path%3D{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """Where there is no database yet."""
    return tmp_path / "moim.db" if request.param == "sqlite" else new_postgres(request.getfixturevalue("cluster"))


@pytest.fixture(scope="session")
def _migrated(cluster):
    connect(url := new_postgres(cluster)).close()
    return url


@pytest.fixture(scope="session")
def _migrated_file(tmp_path_factory):
    """Making the schema would take longer than most stories."""
    connect(path := tmp_path_factory.mktemp("migrated") / "moim.db").close()
    return path


@pytest.fixture
def world_database(request, tmp_path):
    if not request.config.getoption("--postgresql"):
        return shutil.copy(request.getfixturevalue("_migrated_file"), tmp_path / "moim.db")
    with psycopg.connect(url := request.getfixturevalue("_migrated")) as db:
        db.execute("set session_replication_role = replica")  # so that the order does not matter
        db.execute(";".join(f"delete from {table}" for (table,) in db.execute(_TABLES).fetchall()))
    return url


def query(location, sql):
    """Rows as dictionaries. Tests ask in SQLite's dialect, so PostgreSQL's tables are brought over first."""
    is_file = "://" not in str(location)
    with closing(sqlite3.connect(location if is_file else ":memory:")) as db:
        if not is_file:
            _bring_over(location, set(re.findall(r"\w+", sql)), db)
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


def _bring_over(url, names, db):
    with reading(url, 0) as tx:
        for table in names & {name for (name,) in tx.rows(_TABLES)}:
            attributes = "select attname from pg_attribute where attrelid = to_regclass(:table) and attnum > 0"
            columns = [name for (name,) in tx.rows(f"{attributes} and not attisdropped order by attnum", table=table)]
            db.execute(f"create table {table} ({', '.join(columns)})")
            rows = map(tuple, tx.rows(f"select * from {table} order by 1"))
            db.executemany(f"insert into {table} values ({', '.join('?' * len(columns))})", rows)
