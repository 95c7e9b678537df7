"""What every server would import by itself. Under pytest, each fork also runs the imports of pytest's own script."""

import gc
from contextlib import suppress
from importlib import import_module

for name in (
    *("tests.faults.child", "moim", "agent.models.responses", "bots.discord.platform", "bots.cli.env_file"),
    *("openai.resources.responses", "httpcore2", "truststore", "uvloop", "pytest"),
):
    with suppress(ImportError):  # it only saves time
        import_module(name)

gc.freeze()  # or each fork would copy every page that its collector walks
