"""The long runs. `python -m tests.faults --help`"""

import asyncio
import gc
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from tests.databases import new_postgres
from tests.faults import mischief, runs, table
from tests.faults.child import PROTECTIONS
from tests.faults.reckoning import harms
from tests.faults.stage import Stage
from tests.storage.cluster import Cluster

TAKEOVER_SECONDS = 10


@click.command()
@click.argument("run", type=click.Choice(["sqlite", "replicas", "boundaries", "takeover"]))
@click.option("--discord", is_flag=True, help="In place of Slack.")
@click.option("--postgresql", is_flag=True, help="For the boundaries, in place of SQLite.")
@click.option("--turns", default=10_000, show_default=True, help="Of sqlite and replicas.")
@click.option("--every", default=10, show_default=True, help="Turns for each fault.")
@click.option("--seed", default=1, show_default=True)
@click.option("--without", type=click.Choice(list(PROTECTIONS)), help="Take this protection away.")
@click.option("--patience", default=120, show_default=True, help="Seconds before a thread can count as stuck.")
@click.option("--record", type=click.Path(exists=True, path_type=Path), help="Put the result in this page's table.")
def main(run, discord, postgresql, turns, every, record, **options):
    """Real servers under faults. It fails if they did any harm.

    \b
    sqlite      Random faults on one server.
    replicas    Random faults on three that share PostgreSQL.
    boundaries  A kill between each two durable steps in turn.
    takeover    Of three replicas, one is killed and one is frozen.
    """
    folder, began = Path(tempfile.mkdtemp(prefix="moim-faults-")), time.monotonic()
    click.echo(f"Logs are in {folder}", err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no server outlives the run
    gc.freeze()
    gc.set_threshold(50_000)  # the stand-ins keep every message, and a long collection would hold the servers up
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if postgresql or run in ("replicas", "takeover") else None

        def new_database(folder):
            return new_postgres(cluster) if cluster else folder / "moim.db"

        options["on"] = "discord" if discord else "slack"
        if run == "boundaries":
            counts, harmed = asyncio.run(runs.sweep(folder, new_database, **options))
        else:
            counts, harmed = asyncio.run(_on_stage(run, folder, new_database(folder), turns, every, options))
    counts["minutes"] = (time.monotonic() - began) / 60
    counts["late takeovers"] = int(counts["takeover seconds"] > TAKEOVER_SECONDS)
    click.echo("\n".join(one[:3000] for one in harmed[:5]), err=True)
    column = table.column(run + " --discord" * discord + " --postgresql" * postgresql, counts)
    click.echo(table.markdown(column))
    if record:
        record.write_text(table.recorded(record.read_text("utf-8"), column), "utf-8")
    click.echo(f"FAILED: {harms(counts)}" if harms(counts) else "Passed.")
    raise SystemExit(bool(harms(counts)))


async def _on_stage(run, folder, database, turns, every, options):
    tenths = set()

    def on_progress(megabytes):
        if (tenth := stage.finished * 10 // turns) not in tenths:
            tenths.add(tenth)
            click.echo(f"{stage.finished} turns, {stage.faults.total()} faults, {megabytes:.0f} MB", err=True)

    async with Stage(folder, database, replicas=1 if run == "sqlite" else 3, **options) as stage:
        if run == "takeover":
            counts = await runs.takeover(stage, threads=40)
        else:
            # Threads wait seconds for a dead replica's leases, so it takes many more to keep the others busy.
            faults, at_once, spared = (mischief.ON_SQLITE, 8, 0) if run == "sqlite" else (mischief.ON_POSTGRESQL, 40, 1)
            pace = {"every": every, "at_once": at_once, "spared": spared}
            counts = await runs.storm(stage, turns, faults, on_progress=on_progress, **pace)
        click.echo(f"Faults: {dict(stage.faults.most_common())}", err=True)
    return counts, stage.harmed


if __name__ == "__main__":
    main()
