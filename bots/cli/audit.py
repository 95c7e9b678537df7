"""`moim audit`: the audit trail as JSON Lines or CSV."""

import csv
import json
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from bots.cli.database import naming_the_setting
from storage import audit
from storage.database import Location, Row, reading

COLUMNS = ("at", "workspace", "ref", "person", "session", "kind", "subject", "outcome", "arguments", "words")

_FORMULA_STARTS = tuple("=+-@\t\r\n＝＋－＠")


def export(database: Location, since: datetime | None, workspace: str, as_csv: bool) -> None:
    with naming_the_setting(), reading(database, time.time()) as tx:
        lines = _lines(audit.everything(tx, since.timestamp() if since else 0, workspace))
        if as_csv:
            _write_csv(lines)
        else:
            sys.stdout.writelines(json.dumps(line | facts, ensure_ascii=False) + "\n" for line, facts in lines)


def _lines(rows: Iterable[Row]) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    for row in rows:
        at = datetime.fromtimestamp(row["at"], UTC).isoformat(timespec="milliseconds")
        yield {name: row[name] for name in COLUMNS} | {"at": at}, json.loads(row["body"])


def _write_csv(lines: Iterable[tuple[dict[str, str], dict[str, Any]]]) -> None:
    sys.stdout.reconfigure(encoding="utf-8-sig", newline="")  # type: ignore[union-attr]  # so that Excel shows Korean
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    writer.writerow((*COLUMNS, "details"))
    for line, facts in lines:
        writer.writerow(map(_as_text, (*line.values(), json.dumps(facts, ensure_ascii=False))))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a formula, and round an id as long as Discord's."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) or cell.isdecimal() else cell
