"""The judge of the fault runs, on threads whose verdict is known."""

import math
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.faults import reckoning, table
from tests.faults.chats import Reply
from tests.faults.reckoning import Job, harms

ONE, CARD, SORRY = "This is the answer to 1, in full.", "Job: 2\nMishap: none\n", "Something went wrong. Reference abc"
DONE, UNKNOWN = f"{CARD}✓ Done", f"{CARD}Outcome unknown"


@pytest.mark.parametrize(
    ("texts", "payments", "blows", "expected"),
    [
        ([ONE, DONE], 1, [], {}),
        ([DONE, ONE], 1, [], {"out of order": 1}),
        ([ONE, ONE, DONE], 1, [], {"duplicate replies": 1}),
        (["This is the", DONE], 1, [], {"lost": 1, "duplicate replies": 1}),
        ([ONE, DONE], 0, [], {"writes misreported": 1}),
        ([ONE, DONE], 2, [], {"writes repeated": 1}),
        ([ONE, UNKNOWN], 1, [25], {}),
        ([ONE, UNKNOWN], 1, [15, 35], {"unexplained writes": 1}),
        ([SORRY, DONE], 1, [1, 2, 3, 4], {}),
        ([SORRY, DONE], 1, [1, 2, 3, 15], {"unexplained apologies": 1}),
        ([DONE, SORRY], 1, [1, 2, 3, 4], {"out of order": 1}),
        (["Working on it", SORRY, DONE], 1, [1, 2, 3, 4], {"duplicate replies": 1}),
    ],
)
def test_a_thread(texts, payments, blows, expected):
    jobs = [Job(1, "look", "none", ended_at=10), Job(2, "pay", "none", pressed_at=20, ended_at=30)]
    replies, effects = [Reply(text, at) for at, text in enumerate(texts)], defaultdict(set, {2: range(payments)})
    assert harms(reckoning.reckon_thread(jobs, replies, effects, [(at, at) for at in blows])) == expected


def test_too_many_apologies_or_unknown_writes_fail_a_run():
    counts = Counter({"turns": 1000, "apologies": 26, "writes": 200, "writes unknown": 27})
    assert reckoning.excesses(counts) == {"excess apologies": 1, "excess unknown writes": 2}


def test_memory_may_warm_up_but_not_keep_growing():
    assert reckoning.reckon_memory([60, *[100] * 18, math.nan, 101])["memory growth"] == 0
    assert reckoning.reckon_memory(range(100, 130))["memory growth"] == 14


def test_only_errors_that_no_fault_raises_are_picked_from_the_log():
    ends = "KeyError: 'Timeout'", "AssertionError", "psycopg.OperationalError: gone\\nDETAIL: no"
    lines = [f'{{"exception": "Traceback:\\n  File \\"a.py\\"\\n{end}", "level": "error"}}' for end in ends]
    assert reckoning.unexplained_errors("\n".join(lines)) == lines[:2]


def test_the_manual_has_the_rows_that_a_run_prints():
    page = (Path(__file__).parents[2] / "docs" / "reliability.md").read_text("utf-8")
    after = table.recorded(page, table.column("trial", Counter(turns=12_345)))
    assert [line.split("|")[:2] for line in after.splitlines()] == [line.split("|")[:2] for line in page.splitlines()]
    assert "| 12,345 |\n" in after
