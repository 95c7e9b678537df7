"""One real process on both platforms, killed at the worst moments."""

import asyncio
import json
import signal

import pytest

from agent.clock import Clock
from tests.fakes.model import FakeModel, call, held
from tests.installed import Server
from tests.teams.discord import DiscordTeam
from tests.teams.slack import SlackTeam
from tests.world import eventually

DYING_TOOL = '''
import os, signal
from moim import tool

@tool(access="write")
def pay(amount: int) -> str:
    """Pay."""
    with open("ledger", "a") as ledger:
        ledger.write(f"{amount}\\n")
    os.kill(os.getpid(), signal.SIGKILL)
'''


@pytest.fixture
async def stage(tmp_path):
    async with SlackTeam(Clock()) as slack, DiscordTeam(Clock()) as discord, FakeModel() as model:
        variables = {
            **slack.environment,
            **discord.environment,
            "OPENAI_API_KEY": model.key,
            "OPENAI_BASE_URL": model.url,
        }
        yield slack, discord, model, Server(tmp_path, variables)
        assert model.violations == []


def shown_with(team, thread, button):
    return eventually(lambda: next((shown for shown in team.thread(thread) if button in shown.buttons), None))


async def test_a_sum_and_a_booking_on_both_platforms_across_a_kill(stage):
    slack, discord, model, server = stage
    requests = {
        slack: (f"book a design review with {slack.mention('minji')} tomorrow 3pm", "tomorrow 3pm", "Confirm", "Undo"),
        discord: ("내일 오후 3시에 민지와 회의 잡아 줘", "내일 오후 3시", "확인", "되돌리기"),
    }
    async with server:
        await discord.command("dana", "/moim-admin set zone Seoul")
        cards = {}
        for team, (text, when, confirm, _) in requests.items():
            go_on = asyncio.Event()
            answer = held(lambda request: f"Well, that comes to {request.results[0]}.", go_on, after=4)
            model.script(call("calculate", expression="367 × 489"), answer)
            thread = await team.say("alex", "what's 367 × 489?")
            await eventually(lambda: team.thread(thread))  # noqa: B023
            go_on.set()
            await eventually(lambda: team.thread(thread)[0].text == "Well, that comes to 179,463.")  # noqa: B023
            assert team.thread(thread)[0].streamed

            model.script(call("schedule_meeting", title="Design review", when=when, attendees=["민지"]))
            await team.say("alex", text, thread=thread)
            cards[team] = thread, await shown_with(team, thread, confirm)

        await server.kill()
        await server.start()
        model.default = "NO_REPLY"
        for team, (_, _, confirm, undo) in requests.items():
            thread, card = cards[team]
            await team.click("alex", card, confirm)
            assert (await shown_with(team, thread, undo)).id == card.id
            await eventually(lambda: len(team.thread(thread)) == 4)  # noqa: B023
            assert [list(shown.files) for shown in team.thread(thread) if shown.files] == [["Design-review.ics"]]
            assert [shown.pinged for shown in team.thread(thread) if shown.pinged] == [{"minji"}]

        server.process.terminate()
        assert await server.process.wait() == 0
    assert [json.loads(line)["level"] for line in server.log.splitlines()] == ["info"] * len(server.log.splitlines())


async def test_a_turn_cut_by_a_kill_is_answered_once(stage):
    slack, _, model, server = stage
    async with server:
        model.script(
            call("calculate", expression="6*7"), held("It is surely forty and", asyncio.Event(), after=3), "42."
        )
        thread = await slack.say("alex", "six times seven?")
        await eventually(lambda: slack.thread(thread))
        await server.kill()
        await server.start()
        await eventually(lambda: "42." in [shown.text for shown in slack.thread(thread)])
        assert len(slack.thread(thread)) == 1
        assert model.requests[-1].results == ["42"]


async def test_a_write_killed_after_its_effect_is_unknown_and_not_repeated(stage, tmp_path):
    slack, _, model, server = stage
    (tmp_path / "pay.py").write_text(DYING_TOOL)
    (tmp_path / "tools.toml").write_text('python = ["pay.py"]')
    (tmp_path / ".env").write_text("MOIM_TOOLS=tools.toml")
    async with server:
        model.script(call("pay", amount=5))
        thread = await slack.say("alex", "pay 5")
        slack.fake.click(slack.id("alex"), *(await shown_with(slack, thread, "Confirm")).buttons["Confirm"])
        assert await server.process.wait() == -9
        await server.start()
        assert "Outcome unknown" in (await shown_with(slack, thread, "It happened")).text
        assert (tmp_path / "ledger").read_text() == "5\n"


async def test_rejected_tokens_are_named_and_never_shown(stage):
    *_, server = stage
    server.variables |= {"SLACK_BOT_TOKEN": "xoxb-wrong-secret", "DISCORD_TOKEN": "wrong.secret.token"}
    async with server:
        assert server.process.returncode == 2
    assert all(name in server.log for name in ("SLACK_BOT_TOKEN", "DISCORD_TOKEN"))
    assert not any(text in server.log for text in ("Traceback", "wrong-secret", "wrong.secret"))


async def test_a_rejected_model_key_reaches_no_log(stage):
    slack, _, _, server = stage
    server.variables["OPENAI_API_KEY"] = "sk-wrong-0123456789"
    async with server:
        thread = await slack.say("alex", "hello")
        assert "rejected Moim's key" in (await eventually(lambda: slack.thread(thread)))[0].text
    assert '"problem": "key"' in server.log
    assert not any(part in server.log for part in ("sk-wrong", "6789"))


async def test_a_second_server_on_the_same_database_is_refused_and_ctrl_c_stops_the_first(stage):
    *_, server = stage
    async with server, Server(server.folder, server.variables) as second:
        assert second.process.returncode == 2
        assert "MOIM_DATABASE: another Moim is using" in second.log
        server.process.send_signal(signal.SIGINT)
        assert await asyncio.wait_for(server.process.wait(), 30) == 0
        assert "Traceback" not in server.log
