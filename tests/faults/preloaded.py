"""What every server would import or load by itself."""

import gc

import openai.resources.responses  # noqa: F401

import agent.models.responses  # noqa: F401
import bots.discord.platform  # noqa: F401
import tests.faults.child  # noqa: F401

gc.freeze()  # or each fork would copy every page that its collector walks
