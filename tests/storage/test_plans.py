"""No query reads a whole table, or a whole workspace's part of one, unless that is its job."""

import inspect
import re
from contextlib import closing, suppress
from importlib import import_module

from storage.database import Tx, connect

MODULES = "actions audit calendars meetings messages people result_cards retention transcripts turns usage workspaces"
# Bounded by the count of workspaces, of the last minutes' mailed codes, or of the last day's polls.
SMALL_TABLES = {"workspaces", "alerts", "proofs", "polls"}
READ_WHOLE = {
    "people.roles": "counts each role's holders",
    "audit.blank_person": "has an index of only the lines with a reason",
    "audit.deeds": "stops at its limit",
    "retention.workspace_after": "stops at the first row",
}
SAMPLES = {str: "x", int: 1, float: 1.0, bool: True, dict[str, str]: {"x": "x"}}


class Planner(Tx):
    """Notes how each statement would run, in place of running it."""

    def rows(self, sql, /, **parameters):
        self.steps += ["", *(step["detail"] for step in super().rows(f"explain query plan {sql}", **parameters))]
        return []

    def change(self, sql, /, **parameters):
        return len(self.rows(sql, **parameters))


def queries():
    for name in MODULES.split():
        for function in vars(module := import_module(f"storage.{name}")).values():
            if inspect.isfunction(function) and inspect.getmodule(function) is module and function.__name__[0] != "_":
                yield f"{name}.{function.__name__}", function


def test_every_query_has_an_index(tmp_path):
    wide = []
    with closing(connect(tmp_path / "moim.db")) as connection:
        tx = Planner(connection, 1, 1, set())
        for name, function in queries():
            tx.steps, (_, *parameters) = [], inspect.signature(function).parameters.values()
            with suppress(Exception):  # at getting no rows
                given = function(tx, **{one.name: SAMPLES.get(one.annotation, "xy") for one in parameters})
                list(given)  # which may be lazy
            assert tx.steps, f"{name} could not be called"
            wide += [(name, step) for step in tx.steps if is_wide(step) and name not in READ_WHOLE]
    assert wide == []


def is_wide(step):
    found = re.fullmatch(r"SCAN ([a-z_]+).*|SEARCH (\w+) [^(]*(?:\((?:workspace|queue)=\?\))?", step)
    return found and (found[1] or found[2]) not in {*SMALL_TABLES, "turns", "stored"}  # two subqueries
