from pathlib import Path

from tests.evals import judge
from tests.evals.cases import CASES
from tests.evals.stage import ask_moim, staged
from tests.fakes.model import FakeModel, call

CASE = {case.id: case for case in CASES}


def test_the_recorded_run_scores_what_the_manual_says():
    assert all(judge.outcomes(judge.RECORDED, design).keys() == CASE.keys() for design in judge.DESIGNS)
    assert judge.table(judge.RECORDED) in (Path(__file__).parents[2] / "docs" / "accuracy.md").read_text("utf-8")


async def test_only_the_right_card_is_right():
    case = CASE["move-en-1"]
    async with FakeModel() as model, staged({"OPENAI_API_KEY": model.key, "OPENAI_BASE_URL": model.url}) as stage:
        model.script(call("change_meeting", when="Friday"))
        outcome = await ask_moim(*stage, case)
    assert judge.fault(case, outcome) is None

    (card,) = outcome["cards"]
    mistakes = {
        "does": "book", "title": "Other", "start": "2027-03-19 15:00", "minutes": 30, "people": [],
        "agenda": "Budget", "extras": ["place"],
    }  # fmt: skip
    wrong = [[], [card, card], *([card | {name: value}] for name, value in mistakes.items())]
    assert [cards for cards in wrong if judge.fault(case, outcome | {"cards": cards}) is None] == []
    assert judge.fault(CASE["small-talk-en-1"], outcome)
