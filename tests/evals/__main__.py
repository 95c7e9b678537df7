"""Runs the cases on the model that the environment or .env names, records each outcome, and prints the scores."""

import asyncio
import json
import logging
import os
from pathlib import Path

import click
import structlog
from dotenv import dotenv_values

from agent.errors import StartupError
from bots.cli.settings import Settings
from tests.evals import judge
from tests.evals.baseline import ask_baseline
from tests.evals.cases import CASES, HALVES
from tests.evals.stage import ask_moim, staged

_ASK = {"moim": ask_moim, "baseline": ask_baseline}
_ABOUT_THE_MODEL = ("MOIM_MODEL", "OPENAI_", "ANTHROPIC_", "COMPATIBLE_")


def model_environment():
    """Nothing else is taken, so that no run can reach a real workspace, calendar or database."""
    everything = dotenv_values(".env") | dict(os.environ)
    environment = {name: value for name, value in everything.items() if value and name.startswith(_ABOUT_THE_MODEL)}
    try:
        if not Settings.read(environment).models:
            raise click.UsageError("Name a model first, as in docs/models.md.")
    except StartupError as error:
        raise click.UsageError("\n".join(error.problems)) from None
    return environment


async def record(environment, design, cases, folder):
    for case in cases:
        async with staged(environment) as (world, relay):
            outcome = await _ASK[design](world, relay, case)
        outcome = {"case": case.id, "model": relay.name, "model_calls": relay.asked} | outcome
        with (folder / f"{design}.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(outcome, ensure_ascii=False), file=file)
        click.echo(f"{design} {case.id}: {judge.fault(case, outcome) or 'right'}")


@click.command(help=__doc__)
@click.option("--records", type=Path, default="eval-records", show_default=True, help="The folder of outcomes.")
@click.option("--design", "designs", type=click.Choice(judge.DESIGNS), multiple=True, default=judge.DESIGNS)
@click.option("--half", "halves", type=click.Choice(HALVES), multiple=True, default=HALVES)
@click.option("--only", multiple=True, default=[""], help="The start of a case's id, such as move-ko.")
@click.option("--judge-only", is_flag=True, help="Score what is recorded, with no model.")
def main(records, designs, halves, only, judge_only):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    cases = [case for case in CASES if case.half in halves and case.id.startswith(only)]
    for design in designs:
        if judge_only:
            recorded = judge.outcomes(records, design)
            for case in cases:
                if case.id in recorded and (fault := judge.fault(case, recorded[case.id])):
                    click.echo(f"{design} {case.id}: {fault}")
        else:
            environment = model_environment()
            records.mkdir(parents=True, exist_ok=True)
            asyncio.run(record(environment, design, cases, records))
    click.echo(judge.table(records))


if __name__ == "__main__":
    main()
