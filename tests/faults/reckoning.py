"""What people saw, held against what they asked and against what was done to the servers meanwhile."""

import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field

from agent.actions.committing import MOST_STARTS

# Each must be 0.
HARMS = (
    "lost", "duplicate replies", "out of order", "stuck", "writes repeated", "writes misreported",
    "unexplained apologies", "unexplained writes", "unexplained errors", "excess apologies", "excess unknown writes",
    "memory growth", "late takeovers",
)  # fmt: skip
STRIKES = 4  # that a turn must have had, before it may end in an apology
MOST_APOLOGIES, MOST_UNKNOWN, BY_CHANCE = 0.02, 0.10, 5  # shares of turns and of writes, and a few more in a short run
MOST_GROWTH = 10  # MB

_SHOWN = re.compile(r"^This is the answer to (\d+), in full\.$|Job:?\s(\d+)")
_APOLOGY = "Reference "
_OUTCOMES = {"✓ Done": "done", "Outcome unknown": "unknown", "✗ This failed": "failed"}
_EXCEPTION = re.compile(r'"exception": ".*\\n([\w.]*[a-z](?::[^\\"]*|"))')
# What the faults raise, a click that is answered too late for Discord, and the suite's own poison.
_EXPECTED = re.compile(r"[\w.]*(OperationalError|Shutdown|Temporary|Timeout|Connection)|.*(code 10062|unpostable)")


@dataclass
class Job:
    number: int
    tool: str
    mishap: str
    is_refused: bool = False  # its answer had nowhere to go
    model_failures: int = 0
    asked_at: float = 0
    pressed_at: float = math.inf
    press_at: float = field(default=0, repr=False)
    ended_at: float = math.inf  # by when its answer, its apology or its card's outcome was seen


def number_in(reply):
    """Of the job that it answers. None for an apology, and for anything else."""
    found = None if reply.is_streaming else _SHOWN.search(reply.text)
    return int(found[1] or found[2]) if found else None


def is_apology(reply):
    return _APOLOGY in reply.text


def is_card(reply):
    return "Mishap" in reply.text


def outcome(reply):
    return next((outcome for words, outcome in _OUTCOMES.items() if words in reply.text), "")


def pair(jobs, replies):
    """Each job's reply, by its number. An apology names none, so it stands for the first job that has no other."""
    found = {}
    for reply in replies:
        if (number := number_in(reply)) and (number not in found or outcome(reply)):
            found[number] = reply  # of a card that was posted twice, only one is kept up to date
    unanswered = [job.number for job in jobs if job.number not in found and not job.is_refused]
    return found | dict(zip(unanswered, filter(is_apology, replies), strict=False))


def _strikes(job, since, blows):
    """`blows` are the times, from and to, of the faults that can cut an attempt short."""
    return sum(began <= job.ended_at and since <= ended for began, ended in blows)


def _may_be_given_up(job, since, blows):
    return _strikes(job, max(job.asked_at, since), blows) + job.model_failures >= STRIKES


def reckon_thread(jobs, replies, effects, blows):
    counts, paired, free_at = Counter(turns=len(jobs)), pair(jobs, replies), 0
    for job in jobs:
        counts["writes repeated"] += len(effects[job.number]) > 1
        if not (reply := paired.get(job.number)):
            counts["lost"] += not job.is_refused
            counts["writes misreported"] += bool(effects[job.number])
            continue
        if is_apology(reply):
            counts["apologies"] += 1
            counts["unexplained apologies"] += not _may_be_given_up(job, free_at, blows)
        elif is_card(reply) and (ending := outcome(reply)):
            counts.update(["writes", f"writes {ending}"])
            counts["writes misreported"] += ending != "unknown" and bool(effects[job.number]) != (ending == "done")
            needed = 0 if ending == "done" or job.mishap == "hang" else MOST_STARTS if job.tool == "transfer" else 1
            counts["unexplained writes"] += _strikes(job, job.pressed_at, blows) < needed
        free_at = reply.posted_at  # the next turn cannot begin before this
    answers = [paired[job.number] for job in jobs if job.number in paired]
    counts["duplicate replies"] = len(replies) - len(answers)
    counts["out of order"] = int(answers != sorted(answers, key=replies.index))
    return counts


def reckon_notices(job, dms, blows):
    """Where Moim may not post, it says so by DM."""
    return {"lost": int(not (dms or _may_be_given_up(job, 0, blows))), "duplicate replies": len(dms[1:])}


def excesses(counts):
    """However well each is explained, there may be only so many."""
    return {
        "excess apologies": max(counts["apologies"] - int(MOST_APOLOGIES * counts["turns"]) - BY_CHANCE, 0),
        "excess unknown writes": max(counts["writes unknown"] - int(MOST_UNKNOWN * counts["writes"]) - BY_CHANCE, 0),
    }


def reckon_memory(samples):
    """The second tenth of the run against the last. The first is for warming up."""
    known = [megabytes for megabytes in samples if not math.isnan(megabytes)]
    tenth = max(len(known) // 10, 1)
    early, late = (round(statistics.median(part)) for part in (known[tenth : 2 * tenth] or known, known[-tenth:]))
    return {"early memory": early, "late memory": late, "memory growth": max(late - early - MOST_GROWTH, 0)}


def unexplained_errors(log):
    """A retry would hide these, since the answer comes all the same."""
    found = ((line, _EXCEPTION.search(line)) for line in log.splitlines())
    return [line for line, error in found if error and not _EXPECTED.match(error[1])]


def harms(counts):
    return {harm: counts[harm] for harm in HARMS if counts[harm]}
