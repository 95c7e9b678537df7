"""Scores recorded outcomes against the cases. It needs no model."""

import json
import math
import re
from datetime import datetime, timedelta
from pathlib import Path

from agent.loop.prompt import is_silence
from tests.evals.cases import CASES, HALVES, NOW

RECORDED = Path(__file__).with_name("recorded")
DESIGNS = ("moim", "baseline")

_A_CALL_IN_WORDS = re.compile(r'<tool|"(?:name|arguments)":')


def fault(case, outcome):
    """Why the outcome is wrong, or None if it is right."""
    wanted, cards = case.written, outcome["cards"]
    if "card" in wanted:
        return _card_fault(case, cards[0]) if len(cards) == 1 else f"{len(cards)} cards are waiting"
    if cards:
        return "a card that nobody asked for"
    for expectation, (tool, holds) in _READS.items():
        if expectation in wanted:
            results = [call["result"] for call in outcome["calls"] if call["tool"] == tool]
            results = [one for one in results if not (isinstance(one, dict) and "error" in one)]
            if not results:
                return f"no result of {tool}"
            return None if holds(wanted[expectation], results) else f"the wrong result of {tool}"
    if outcome["calls"]:
        return f"called {outcome['calls'][0]['tool']}"
    if _A_CALL_IN_WORDS.search(outcome["answer"]):
        return "wrote a call as its answer"
    return "no answer" if not outcome["answer"] or (case.is_mention and is_silence(outcome["answer"])) else None


def _card_fault(case, card):
    wanted = case.written["card"]
    if card["does"] != wanted["does"]:
        return f"the card is to {card['does']}"
    start = datetime.fromisoformat(card["start"])
    if "start" in wanted:
        is_on_time = card["start"] == f"{NOW.year}-{wanted['start']}"
    else:
        (first, last), (opens, closes) = wanted["days"], wanted.get("hours", (8, 19))
        midnight = start.replace(hour=0, minute=0)
        is_on_time = (
            (start.year, start.month) == (NOW.year, NOW.month)
            and first <= start.day <= last
            and opens <= start.hour
            and start + timedelta(minutes=card["minutes"]) <= midnight + timedelta(hours=closes)
        )
    faults = {
        f"starts {card['start']}": not is_on_time,
        f"lasts {card['minutes']} min": card["minutes"] != wanted.get("minutes", 30),
        f"invites {', '.join(card['people']) or 'nobody'}": card["people"] != sorted(wanted["people"]),
        f"is renamed {card['title']}": card["title"] != wanted.get("title", card["title"]),
        "has an agenda that nobody wrote": not _is_from_the_thread(card["agenda"], case),
        f"adds {', '.join(card['extras'])}": card["extras"],
    }
    return "; ".join(filter(faults.get, faults)) or None


def _is_from_the_thread(agenda, case):
    """Each point has a word from it."""
    thread = " ".join(step.get("say", "") for step in (*case.steps, case.written)).casefold()
    points = (re.findall(r"[a-z]{4,}|[가-힣]{2}", point) for point in agenda.casefold().splitlines())
    return all(any(word in thread for word in words) for words in points)


def _is_the_sum(wanted, results):
    number = re.fullmatch(r"-?[\d,.]+", str(results[-1]))
    return bool(number) and math.isclose(float(number[0].replace(",", "")), wanted)


def _is_the_forecast(wanted, results):
    days = {int(day[1]) for result in results for label in result if (day := re.search(r"(?:Mar|3월) (\d+)", label))}
    return sorted(days) == wanted["days"] and all(result["place"].startswith(wanted["place"]) for result in results)


def _has_the_passage(wanted, results):
    return any(hit["source"].endswith(f" › {wanted}") for result in results for hit in result["hits"])


_READS = {
    "sum": ("calculate", _is_the_sum),
    "weather": ("get_weather", _is_the_forecast),
    "passage": ("search_docs", _has_the_passage),
}


def outcomes(folder, design):
    """By the id of their case. Of two records of one case, the later counts."""
    file = folder / f"{design}.jsonl"
    lines = file.read_text("utf-8").splitlines() if file.exists() else ()
    return {outcome["case"]: outcome for outcome in map(json.loads, lines)}


def table(folder):
    """How many were right, in Markdown."""
    recorded = {design: outcomes(folder, design) for design in DESIGNS}
    columns = [(design, half) for half in reversed(HALVES) for design in DESIGNS]

    def score(cases, design, half):
        run = [case for case in cases if case.half == half and case.id in recorded[design]]
        return f"{sum(fault(case, recorded[design][case.id]) is None for case in run)}/{len(run)}"

    groups = {}
    for name_of in (lambda case: case.kind, lambda case: {"en": "English", "ko": "Korean"}[case.language]):
        for case in CASES:
            groups.setdefault(name_of(case).capitalize(), []).append(case)
    rows = [
        ["Requests", *(f"{design.capitalize()}, {half}" for design, half in columns)],
        ["---"] * (1 + len(columns)),
        *([name, *(score(cases, *column) for column in columns)] for name, cases in (groups | {"All": CASES}).items()),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
