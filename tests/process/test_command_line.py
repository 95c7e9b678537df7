"""The `moim` command with no platform."""

import json
import re

from tests.installed import run


def test_with_no_tokens_and_no_model_it_books_in_the_terminal_across_two_runs(tmp_path):
    first = run(tmp_path, lines=["hello", "/moim meet design review with @Minji tomorrow 3pm"])
    assert "No language model is set up" in first.stdout
    assert "[1] Confirm" in first.stdout

    second = run(tmp_path, "chat", lines=["!as Jonas", "!confirm", "!as alex", "1"])
    assert (second.returncode, second.stderr) == (0, "")
    assert "Only Alex Kim" in second.stdout
    assert "[1] Undo" in second.stdout
    assert b"SUMMARY:design review\r\n" in (tmp_path / "moim-files" / "design-review.ics").read_bytes()
    assert [path.name for path in tmp_path.glob("*.db")] == ["moim-chat.db"]
    assert (tmp_path / "moim-chat.db").stat().st_mode & 0o077 == 0


def test_text_cannot_drive_the_terminal(tmp_path):
    shown = run(tmp_path, lines=["/moim meet \x1b[2J[bold]retro tomorrow 3pm", "/moim \x1b]0;title\x07"]).stdout
    assert "[bold]retro" in shown
    assert "\x1b" not in shown


def test_every_problem_with_the_settings_is_listed_by_name(tmp_path):
    (tmp_path / ".env").write_bytes("SLACK_BOT_TOKEN=xapp-swapped\r\nMOIM_MODEL = 'gpt'\r\n".encode("utf-8-sig"))
    stopped = run(tmp_path, DISCORD_GUILD_IDS="acme", MOIM_TOOLS="nowhere.toml")
    named = [line.split(":")[0].strip() for line in stopped.stderr.splitlines()[1:]]
    assert stopped.returncode == 2
    assert sorted(named) == [
        "DISCORD_GUILD_IDS", "DISCORD_TOKEN", "MOIM_MODEL", "MOIM_TOOLS", "SLACK_APP_TOKEN", "SLACK_BOT_TOKEN",
    ]  # fmt: skip
    assert "swapped" not in stopped.stderr


def test_when_reads_a_phrase_or_says_why_not(tmp_path):
    read = run(tmp_path, "when", "담주 화욜 2시 반", "--now", "2027-03-01T10:00", "--json")
    assert json.loads(read.stdout) == {"start": "2027-03-09T14:30:00+09:00", "end": None}
    refused = run(tmp_path, "when", "blursday")
    assert (refused.returncode, "blursday" in refused.stderr) == (1, True)


def test_when_maps_json_lines_and_a_bad_line_spoils_only_itself(tmp_path):
    lines = ['{"text": "next week", "now": "2027-03-01T10:00", "tz": "UTC"}', "{", '{"text": 3}', '{"text": "45 min"}']
    week, *errors, length = map(json.loads, run(tmp_path, "when", "-", lines=lines).stdout.splitlines())
    assert (week, length) == ({"start": "2027-03-08", "end": "2027-03-15"}, {"seconds": 2700})
    assert [list(error) for error in errors] == [["error"], ["error"]]


def test_output_is_utf8_whatever_the_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "[1] 확인" in run(tmp_path, lines=["/moim meet 회의 내일 3시"], **ascii_only).stdout
    (tmp_path / ".env").write_bytes("SHOP=가게".encode())
    assert "Set PYTHONUTF8=1" in run(tmp_path, **ascii_only).stderr


def test_help_and_when_load_no_sdk(tmp_path):
    for arguments in ["--help"], ["when", "next week, not Friday"]:
        loaded = set(re.findall(r"\| +(\w+)$", run(tmp_path, *arguments, PYTHONPROFILEIMPORTTIME="1").stderr, re.M))
        assert "click" in loaded
        assert loaded.isdisjoint({"aiohttp", "asyncio", "discord", "openai", "pydantic", "slack_sdk", "sqlite_utils"})
