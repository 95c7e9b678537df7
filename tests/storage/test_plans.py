"""No query reads a whole table, or a whole workspace's part of one, unless that is its job."""

import inspect
import re
from contextlib import closing, suppress
from importlib import import_module

from storage.actions import Outdated
from storage.database import Tx, connect

MODULES = "actions audit calendars meetings messages people result_cards retention transcripts turns usage workspaces"
# Bounded by the count of workspaces, of the last minutes' mailed codes, or of the last day's polls.
SMALL_TABLES = {"workspaces", "alerts", "proofs", "polls"}
READ_WHOLE = {
    "calendars.all_links": "is for `moim doctor`",
    "people.roles": "counts each role's holders",
    "audit.blank_person": "has an index of only the lines with a reason",
    "audit.deeds": "stops at its limit",
    "retention.workspace_after": "stops at the first row",
}
SAMPLES = {str: "x", int: 1, float: 1.0, bool: True, dict[str, str]: {"x": "x"}}


class Planner:
    """A connection that notes how each statement would run, and finds no rows."""

    dialect, skip_locked, rowcount = "sqlite", "", 0

    def __init__(self, connection):
        self._connection, self.plans = connection, []

    def execute(self, sql, parameters):
        self.plans.append(self._connection.execute(f"explain query plan {sql}", parameters).fetchall())
        return self

    def fetchall(self):
        return []


def queries():
    for name in MODULES.split():
        for function in vars(module := import_module(f"storage.{name}")).values():
            if inspect.isfunction(function) and inspect.getmodule(function) is module and function.__name__[0] != "_":
                yield f"{name}.{function.__name__}", function


def test_every_query_has_an_index(tmp_path):
    wide = []
    with closing(connect(tmp_path / "moim.db")) as connection:
        for name, function in queries():
            planner, (_, *parameters) = Planner(connection), inspect.signature(function).parameters.values()
            arguments = {one.name: SAMPLES.get(one.annotation, "xy") for one in parameters}
            with suppress(TypeError, ValueError, Outdated):  # at getting no rows
                list(function(Tx(planner, 1, 1, set()), **arguments))  # which may be lazy
            assert planner.plans, f"{name} could not be called"
            steps = (step["detail"] for plan in planner.plans for step in plan)
            wide += [(name, step) for step in steps if is_wide(step) and name not in READ_WHOLE]
    assert wide == []


def is_wide(step):
    found = re.fullmatch(r"SCAN ([a-z_]+).*|SEARCH (\w+) [^(]*(?:\((?:workspace|queue)=\?\))?", step)
    return found and (found[1] or found[2]) not in {*SMALL_TABLES, "turns", "stored"}  # two subqueries
