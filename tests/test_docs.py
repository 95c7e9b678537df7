"""The manual says what the code does. The tools that docs/tools.md shows also run in the tests of their kinds."""

import inspect
import re
import shlex
from dataclasses import fields
from pathlib import Path

import click

from agent.chat.events import Invocation, Place
from agent.chat.words import Words
from agent.commands.registry import COMMANDS, Commands
from agent.errors import Refusal
from agent.policy.settings import SETTINGS
from agent.policy.speaker import Preferences
from bots.cli import phrases, settings
from bots.cli.main import main
from tests.fakes.model import call
from tests.fakes.slack_workspace import TEAM
from tests.installed import run

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])}
MANUAL = "\n".join(PAGES.values())
VARIABLES = set(settings.VARIABLES)

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b|[\[…]")


def page(name):
    return PAGES[ROOT / name]


def examples(name, language):
    return [text for kind, text in FENCE.findall(page(name)) if kind == language]


def typed(start, text=MANUAL):
    """Each code span, and each line of a code block or a quotation, that starts so."""
    prose = FENCE.sub("", text)
    blocks = [line for _, block in FENCE.findall(text) for line in block.splitlines()]
    found = [*blocks, *re.findall(r"^> (.*)", prose, re.MULTILINE), *re.findall(r"`([^`]+)`", prose)]
    bare = (re.sub(r"^(\$ |\w+=\S+ |\.venv/bin/)| +(# |> ).*", "", " ".join(one.split())) for one in found)
    return [one for one in dict.fromkeys(bare) if re.match(start, one)]


def table(name, heading):
    """The cells of each row of the first table under a heading."""
    rows = re.search(rf"^#+ {heading}\n.*?((?:^\|[^\n]*\n)+)", page(name), re.DOTALL | re.MULTILINE)[1]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows.splitlines()[2:]]


def names_in(rows):
    return {name for row in rows for name in re.findall(r"`([^`]+)`", row[0])}


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def subcommands(group=main, path="moim"):
    for name, command in group.commands.items():
        is_group = isinstance(command, click.Group)
        yield from subcommands(command, f"{path} {name}") if is_group else [(f"{path} {name}", command)]


def test_links_and_their_anchors_lead_somewhere():
    broken = []
    for path, text in PAGES.items():
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', FENCE.sub("", text)):
            file, _, anchor = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or (anchor and anchor not in anchors(target.read_text("utf-8"))):
                broken.append(f"{path.name}: {link}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [path.name for path in (ROOT / "docs").glob("*.md") if f"(docs/{path.name}" not in page("README.md")] == []


def test_the_files_modules_and_make_targets_that_are_named_exist():
    paths = typed(r"(agent|bots|storage|tests|docs)/[\w/.-]+$") + re.findall(r"pytest (tests/[\w/.]+)", MANUAL)
    paths += re.findall(r"docs/\w+\.md", (ROOT / ".env.example").read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []
    modules = [ROOT / name.replace(".", "/") for name in re.findall(r"python -m (tests[\w.]*\w)", MANUAL)]
    assert [one for one in modules if not (one.with_suffix(".py").exists() or (one / "__main__.py").exists())] == []
    targets = " ".join(re.findall(r"^([\w -]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)).split()
    assert [line for line in typed("make ") if line.split()[1] not in targets] == []


def test_the_example_environment_lists_every_variable_and_sets_none():
    lines = [line for line in (ROOT / ".env.example").read_text().splitlines() if line and line[0] != "#"]
    assert sorted(lines) == sorted(f"{name}=" for name in VARIABLES)


def test_the_manual_names_every_variable_and_no_other():
    families = "|".join({name.partition("_")[0] for name in VARIABLES})
    assert set(re.findall(rf"\b(?:{families})_[A-Z_]+\b", MANUAL)) == VARIABLES


def test_the_tables_of_settings_are_whole_and_have_the_real_defaults():
    rows = table("docs/admin.md", "Settings")
    assert names_in(rows) == set(SETTINGS)
    stated = {name.strip("`"): default.strip("`") for name, default, _ in rows if re.match(r"`|\d", default)}
    read = {name: SETTINGS[name].read(default, Words("en")) for name, default in stated.items()}
    assert read == {name: SETTINGS[name].default for name in stated} | {"language": "en"}  # which stands for none
    assert names_in(table("docs/meetings.md", "Your own settings")) == {field.name for field in fields(Preferences)}


def test_the_manual_names_every_slash_command_and_no_other():
    named = {" ".join(line.split()[:2]) for line in typed(r"/moim(-admin)? [a-z]")}
    assert named == {f"/{command.root} {command.name}" for command in COMMANDS}


def test_the_table_of_the_command_line_has_every_command_with_its_options():
    rows = {re.match(r"`([a-z ]*[a-z])", row[0])[1]: row[0] for row in table("docs/operating.md", "Commands")}
    documented = {name: set(re.findall(r"--[\w-]+", usage)) for name, usage in rows.items()}
    assert documented == {"moim": set()} | {
        name: {one.opts[0] for one in command.params if isinstance(one, click.Option)}
        for name, command in subcommands()
    }


def test_each_command_line_that_is_shown_has_only_real_commands_and_options():
    for line in typed("moim "):
        command, words = main, line.split()[1:]
        while isinstance(command, click.Group) and words and words[0].isalpha():
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help", "--version", *(name for one in command.params for name in one.opts)}
        assert set(re.findall(r"--[\w-]+", line)) <= known, line


def test_moim_when_prints_what_is_shown(tmp_path):
    (session,) = examples("docs/time.md", "console")
    line, _, shown = session.partition("\n")
    assert run(tmp_path, *shlex.split(line)[2:]).stdout == shown


def test_the_korean_quick_start_books_a_meeting(tmp_path):
    shown = run(tmp_path, lines=examples("docs/quickstart.ko.md", "")[0].splitlines()).stdout
    assert all(text in shown.partition("!확인")[2] for text in ("디자인 리뷰", "Minji", "3:45", "되돌리기")), shown


def test_the_phrases_that_are_listed_as_read_are_read():
    before = {"End of a repeat": ("every Tuesday 3pm ", "매주 화요일 3시 ")}
    listed = [
        start + phrase
        for kind, *cells in table("docs/time.md", "What is read")
        if kind != "Someone's zone"  # which takes a team
        for start, cell in zip(before.get(kind, ("", "")), cells, strict=True)
        for phrase in filter(None, cell.split(", "))
    ]
    assert [one for one in listed if "error" in phrases.reading(one, "2027-01-06T12:00", "Asia/Seoul")] == []


async def test_the_slash_commands_that_are_shown_are_accepted(slack, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "token")
    (refund,) = (one for one in examples("docs/tools.md", "toml") if "issue_refund" in one)
    (tmp_path / "tools.toml").write_text(refund)
    mail = {"MOIM_SMTP_URL": "smtp://127.0.0.1", "MOIM_SMTP_FROM": "moim@example.com"}  # for its tool; none is sent
    await slack.restart(MOIM_TOOLS=str(tmp_path / "tools.toml"), **mail)
    place, refused = Place(f"slack:{TEAM}", slack.channel_id("general")), {}
    # With only a name or two, it refers to a command. `/moim address` would mail a code.
    for line in typed(r"/moim(?! address)\S* \S+ \S"):
        if PLACEHOLDER.search(line):
            continue
        text = re.sub(r"(?<!\S)@\S+", "<@UMINJI>", re.sub(r"(?<!\S)#\w+", f"<#{place.channel}>", line))
        root, _, text = text[1:].partition(" ")
        try:
            await Commands(slack.moim.agent).invoke(Invocation(place=place, author="UDANA", root=root, text=text))
        except Refusal as refusal:
            refused[line] = str(refusal)
    assert refused == {}
    built_in = names_in(table("docs/tools.md", "Built in")) - {"search_docs"}  # which needs a document
    assert built_in | {"issue_refund"} == set(slack.moim.agent.tools)


async def test_the_example_tool_works(slack, tmp_path):
    (tmp_path / "tools.toml").write_text(examples("docs/tools.md", "toml")[0])
    (tmp_path / "tickets.py").write_text(examples("docs/tools.md", "python")[0])
    await slack.restart(MOIM_TOOLS=str(tmp_path / "tools.toml"))
    slack.model.script(call("create_ticket", title="Printer"), "NO_REPLY")
    thread = await slack.say("alex", "the printer is broken")
    await slack.click("alex", slack.last(thread), "Confirm")
    await slack.click("alex", slack.last(thread), "Undo")
    assert "Undone by Alex Kim" in slack.last(thread).text


async def test_the_example_test_passes(terminal):
    defined = {}
    exec(examples("CONTRIBUTING.md", "python")[0], defined)
    (test,) = filter(inspect.iscoroutinefunction, defined.values())
    await test(terminal)
