"""`moim docs` and `moim tools`, beside a server that holds the database.

In this process, since starting one takes longer than all else here. The support desk runs the installed command.
"""

import json
import os
import sqlite3
import time
from contextlib import closing
from unittest import mock

import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from bots.cli import logs
from bots.cli.main import main
from storage.database import Database

TOOLS = """
[tools.mine]
description = "Who is asking."
access = "read"
roles = ["hr"]
database = "own.db"
sql = "select :me as me, sum(value) as total from json_each(:numbers)"
parameters = { me = { from = "speaker.email" }, numbers = { type = "array", items = "integer" } }
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logs, "configure", lambda level: None)
    with mock.patch.dict(os.environ, clear=True), capture_logs(), closing(Database(tmp_path / "moim.db", time.time)):
        yield lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_documents_are_added_listed_and_removed(run, tmp_path):
    (tmp_path / "인사").mkdir()
    (tmp_path / "인사" / "휴가.md").write_text("# 연차\n휴가는 15일입니다.", "utf-8")
    (tmp_path / "인사" / "bad.pdf").write_text("Not one.")
    added = run("docs", "add", "인사", "--collection", "HR", "--roles", "hr, admin")
    assert (added.exit_code, added.stdout) == (1, "hr: 1 failed, 1 added.\n")
    assert "bad.pdf: it is not a PDF" in added.stderr
    heading, line = run("docs", "list").stdout.splitlines()
    assert (heading, line.endswith("인사/휴가.md")) == ("hr (for hr, admin)", True)
    assert run("docs", "remove", "인사").stdout == "1 removed.\n"
    with closing(sqlite3.connect(tmp_path / "moim.db")) as db:
        assert db.execute("select * from passage_index('휴가')").fetchall() == []

    for roles in ("hr, admin", "member"):  # its roles outlast its files, and go with the collection
        run("docs", "add", "인사", "--collection", "hr")
        assert run("docs", "list").stdout.startswith(f"hr (for {roles})")
        assert run("docs", "remove", "--collection", "hr").stdout == "1 removed.\n"
    assert run("docs", "remove", "--collection", "hr").exit_code == 1


def test_a_restricted_folder_that_was_added_empty_is_kept_from_its_parent_until_it_is_removed(run, tmp_path):
    (tmp_path / "wiki" / "hr").mkdir(parents=True)
    run("docs", "add", "wiki/hr", "--collection", "hr", "--roles", "hr")
    (tmp_path / "wiki" / "hr" / "bands.md").write_text("Text.")
    assert "bands.md: it belongs to the collection hr" in run("docs", "add", "wiki").stderr
    assert run("docs", "remove", "wiki/hr").stdout == "0 removed.\n"
    assert run("docs", "add", "wiki").stdout == "docs: 1 added.\n"


def test_tools_are_listed_and_only_a_read_is_run(run, tmp_path):
    sqlite3.connect(tmp_path / "own.db").close()
    (tmp_path / "tools.toml").write_text(TOOLS)
    (tmp_path / ".env").write_text("MOIM_TOOLS=tools.toml")
    assert "mine read hr; private numbers=" in " ".join(run("tools").stdout.split())
    ran = run("tools", "mine", "numbers=1,2,3", "--email", "kim@example.com")
    assert json.loads(ran.stdout) == {"rows": [{"me": "kim@example.com", "total": 6}]}
    refused = run("tools", "set_reminder", "text=a", "when=3pm")
    assert (refused.exit_code, "only after Confirm" in refused.stderr) == (1, True)
