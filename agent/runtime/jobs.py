"""Who handles each kind of job: the work that is due at a time, or follows a click."""

from functools import partial
from typing import Any

from agent.actions import lifecycle
from agent.actions.committing import Committer, abandon
from agent.calendars.connected import refreshing
from agent.calendars.connected.office import Office
from agent.meetings import effects, noticing, nudges, polling, publishing, reminders
from agent.runtime import housekeeping
from agent.runtime.workers import Route
from agent.tools.contract import Toolbox


def routes(services: Office, tools: Toolbox) -> list[Route[Any]]:
    return [
        Route(lifecycle.COMMITS, Committer(services, tools).commit, give_up=abandon),
        Route(lifecycle.EXPIRIES, partial(lifecycle.expire, services)),
        Route(reminders.WATCHES, partial(noticing.watch, services)),
        Route(publishing.PUBLICATIONS, partial(publishing.publish, services), 2 * effects.ROUNDS),
        Route(publishing.RELISTINGS, partial(publishing.relist, services)),
        Route(refreshing.REFRESHES, partial(refreshing.on_refresh, services)),
        Route(nudges.PENDING, partial(nudges.deliver, services)),
        Route(polling.NUDGES, partial(polling.nudge, services)),
        Route(polling.CLOSINGS, partial(polling.close, services, tools)),
        Route(housekeeping.ROUNDS, partial(housekeeping.keep_house, services)),
    ]
