"""The table of docs/reliability.md, in which each run has a column."""

import re

_ROWS = {
    "Turns": "{turns:,}",
    "Faults (kills)": "{faults:,} ({kills:,})",
    "Messages lost": "{lost}",
    "Writes repeated, misreported": "{writes repeated}, {writes misreported}",
    "Threads out of order": "{out of order}",
    "Duplicate or stray replies": "{duplicate replies}",
    "Threads stuck": "{stuck}",
    "Apologies (unexplained)": "{apologies} ({unexplained apologies})",
    "Writes": "{writes:,}",
    "Writes unknown, failed (unexplained)": "{writes unknown}, {writes failed} ({unexplained writes})",
    "Unexplained errors in the log": "{unexplained errors}",
    "Memory in MB, early and late": "{early memory}, {late memory}",
    "Takeover in seconds": "{takeover seconds}",
    "Minutes": "{minutes:.1f}",
}
_NOT_ALWAYS_MEASURED = {"Memory in MB, early and late": "late memory", "Takeover in seconds": "takeover seconds"}
_TABLE = re.compile(r"^\| Run \|.*\n(?:\|.*\n)+", re.MULTILINE)


def column(name, counts):
    cells = {
        row: cell.format_map(counts) if counts[_NOT_ALWAYS_MEASURED.get(row, "turns")] else ""
        for row, cell in _ROWS.items()
    }
    return {"Run": f"`{name}`", "---": "---", **cells}


def markdown(*columns):
    return "".join(f"| {' | '.join([row, *(one.get(row, '') for one in columns)])} |\n" for row in columns[-1])


def recorded(page, new):
    """The page with this column in its table, in place of any for the same run."""
    found = _TABLE.search(page)
    rows, *old = zip(*([cell.strip() for cell in line.split("|")[1:-1]] for line in found[0].splitlines()), strict=True)
    columns = {cells[0]: dict(zip(rows, cells, strict=True)) for cells in old} | {new["Run"]: new}
    return page.replace(found[0], markdown(*columns.values()))
