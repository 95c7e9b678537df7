"""What a turn costs the whole `moim` process, from the Slack socket to the posted answer, beside the peers."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median, quantiles

from tabulate import tabulate

from tests import installed
from tests.benchmarks.bench import ANSWER, PEOPLE, REQUEST, bench, reply_to
from tests.fakes.model import call, held
from tests.fakes.slack_workspace import MOIM
from tests.world import eventually

ROWS = {
    "ms_h0": "CPU ms a turn, new thread",
    "ms_default": "The same, with Moim's default tools and OpenAI's Responses API",
    "ms_h0_paced": "The same, chunks 3 ms apart",
    "ms_streamed": "The same, chunks 30 ms apart and streamed to Slack",
    "ms_h20": "After 20 turns",
    "ms_h100": "After 100 turns",
    "ms_h1000": "After 1,000 turns",
    "turns_per_cpu_s": "Turns a CPU-second, 100 threads at once",
    "rss_mib_concurrent": "Peak MiB, 100 threads at once",
    "request_bytes_h0": "Bytes in a request, new thread",
    "bytes_first": "Bytes in the first of them",
    "bytes_default": "Bytes in the first request, with Moim's default tools",
    "prefix_mean": "Per cent of a later request that the one before held too, mean",
    "prefix_least": "The same, least",
    "calls_to_card": "Model calls before the meeting card",
    "calls_to_receipt": "Model calls between the click and the receipt",
    "ms_to_model": "Mention to model request, p95 ms",
    "ms_to_receipt": "Click to receipt, p95 ms",
    "burst_answered": "Answered, of 1,000 threads at once",
    "burst_ack_ms": "Their slowest acknowledgement, ms",
    "ms_help": "`moim --help`, ms",
    "ms_when": "`moim when`, ms",
}


async def history():
    async with bench() as on:
        await on.keep_only_small_tools()
        await on.timed(5)
        on.model.requests.clear()
        figures = {"ms_h0": await on.timed(30), "request_bytes_h0": fmean(len(one.raw) for one in on.model.requests)}
        figures["bytes_first"] = len(on.model.requests[0].raw)
        for name, delay, turns in (("ms_h0_paced", 0.003, 10), ("ms_streamed", 0.03, 4)):
            on.model.piece_delay = delay
            figures[name] = await on.timed(turns)
        assert on.team.fake.called("chat.startStream")
        on.model.piece_delay = 0
        on.bring_everyone()
        thread = await on.turn()
        # A summary saws the cost up and down, so the later figures each span at least one.
        spans = [await on.timed(turns, thread) for turns in (14, 11, 49, 50, 825, 100)]
        assert "seven is 42" in on.model.requests[-1].text, "Moim summarises where the peers send everything"
        return figures | {"ms_h20": spans[1], "ms_h100": spans[3], "ms_h1000": spans[5]}


async def concurrent():
    async def chat():
        thread = await on.turn(where=on.someone())
        for _ in range(2):
            await on.turn(thread)

    def after_a_pause(request):
        asyncio.get_running_loop().call_later(0.05, (go_on := asyncio.Event()).set)
        return held(reply_to(request), go_on)

    async with bench() as on:
        await on.keep_only_small_tools()
        on.bring_everyone()
        on.model.default = after_a_pause
        before = on.cpu_ms()
        await asyncio.gather(*(chat() for _ in range(100)))
        return {"turns_per_cpu_s": 300_000 / (on.cpu_ms() - before), "rss_mib_concurrent": on.peak_mib()}


async def defaults():
    async with bench(small_tools=False, model_name="openai:gpt-6.2-sol") as on:
        await on.timed(5)
        figures = {"bytes_default": len(on.model.requests[0].raw), "ms_default": await on.timed(30)}
    async with bench(small_tools=False) as on:
        thread = await on.turn()
        await on.timed(4, thread)
        sent = [one.raw for one in on.model.requests]
    shares = [100 * len(os.path.commonprefix(pair)) / len(pair[1]) for pair in pairwise(sent)]  # noqa: RUF071
    return figures | {"prefix_mean": fmean(shares), "prefix_least": min(shares)}


async def waits():
    asked_at, to_model, to_receipt, calls = [], [], [], defaultdict(int)

    def book(request):
        asked_at.append(time.monotonic())
        return (
            call("schedule_meeting", title="Review", when="tomorrow 3pm") if len(request.messages) == 1 else "NO_REPLY"
        )

    async with bench() as on:
        team, fake, on.model.default = on.team, on.team.fake, book
        on.bring_everyone()

        def shown_with(button):
            return fake.until(lambda: next((one for one in team.thread(thread) if button in one.buttons), None))

        for _ in range(60):
            (who, channel), asked, began = on.someone(), len(asked_at), time.monotonic()
            thread = await team.say(who, "book a review tomorrow 3pm", channel=channel)
            card = await shown_with("Confirm")
            to_model.append(asked_at[asked] - began)
            calls["calls_to_card"] = max(calls["calls_to_card"], len(asked_at) - asked)
            await asyncio.sleep(0.05)
            asked, began = len(asked_at), time.monotonic()
            fake.click(team.id(who), *card.buttons["Confirm"])
            await shown_with("Undo")
            to_receipt.append(time.monotonic() - began)
            calls["calls_to_receipt"] = max(calls["calls_to_receipt"], len(asked_at) - asked)
            await eventually(lambda: len(asked_at) > asked)  # noqa: B023  # the model hears the outcome
            await asyncio.sleep(0.1)
    p95 = {"ms_to_model": to_model, "ms_to_receipt": to_receipt}
    return calls | {name: 1000 * quantiles(seconds, n=20)[-1] for name, seconds in p95.items()}


async def burst():
    async with bench() as on:
        team, fake = on.team, on.team.fake
        await on.turn()
        room = team.channel_id("busy")
        sent = dict(fake.say(team.id(who), room, f"<@{MOIM}> {REQUEST}") for who in PEOPLE * 10)

        def answered():
            return len({post.thread for post in fake.from_moim(room) if post.text.strip() == ANSWER.strip()} & {*sent})

        deadline = time.monotonic() + 180
        while answered() < len(sent) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(2)
        slowest = max(one.ack_seconds for envelopes in sent.values() for one in envelopes)
        return {"burst_answered": answered(), "burst_ack_ms": 1000 * slowest}


async def start():
    def ms(*arguments):
        began = time.monotonic()
        installed.run(None, *arguments).check_returncode()
        return 1000 * (time.monotonic() - began)

    lines = {"ms_help": ["--help"], "ms_when": ["when", "next Friday 3pm"]}
    return {name: median(ms(*arguments) for _ in range(5)) for name, arguments in lines.items()}


PARTS = {part.__name__: part for part in (history, concurrent, defaults, waits, burst, start)}


def measure_peer(drivers, peer, part):
    environment = os.environ | {"REPEATS": "1"}
    ran = subprocess.run([drivers / "run.sh", part, peer], env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(ran.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--peers", type=Path, help="a folder whose `run.sh PART PEER` prints the same figures as JSON")
    parser.add_argument("--against", nargs="+", default=["agents", "langgraph"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    peers = options.against if options.peers else []
    runs = {name: defaultdict(list) for name in ["Moim", *peers]}
    for part in options.parts * options.repeats:
        for name in runs if part in ("history", "concurrent") else ["Moim"]:
            figures = asyncio.run(PARTS[part]()) if name == "Moim" else measure_peer(options.peers, name, part)
            print(name, figures, file=sys.stderr)
            for row, figure in figures.items():
                runs[name][row].append(figure)

    def middle(figures):
        return f"{median(figures):,.1f}".removesuffix(".0") if figures else ""

    rows = [[label, *(middle(run[row]) for run in runs.values())] for row, label in ROWS.items() if runs["Moim"][row]]
    print(tabulate(rows, ["", *runs], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
