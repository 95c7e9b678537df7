"""Every write waits for Confirm, and never runs twice."""

import asyncio

import pytest

from agent.chat.queues import Claim
from agent.errors import ToolError
from tests.behaviour import rig
from tests.fakes.model import call, fail, held
from tests.teams import OpenForm
from tests.world import eventually

TICKET = call("open_ticket", title="Printer on fire")


async def propose(world, proposed=TICKET):
    world.model.default = "NO_REPLY"
    world.model.script(proposed)
    thread = await world.say("alex", "please")
    return thread, world.last(thread)


async def ask_for_refund(world):
    """Returns Alex's card and Dana's."""
    await world.command("dana", f"/moim-admin role add support {world.mention('alex')}")
    await propose(world, call("refund", order=12))
    return world.dms("alex")[-1], world.dms("dana")[-1]


async def test_the_card_shows_every_argument_and_the_receipt_the_result(world):
    thread, card = await propose(world)
    assert all(shown in card.text for shown in ("Open ticket", "Printer on fire", "Priority", "3"))
    assert rig.effects == []
    await world.click("alex", card, "Confirm")
    assert rig.ran("open_ticket") == [("Printer on fire", 3)]
    assert "ticket: T-1" in world.again(card, thread).text


async def test_simultaneous_and_later_clicks_run_it_once(world):
    _, card = await propose(world)
    await asyncio.gather(*(world.team.click("alex", card, "Confirm") for _ in range(5)))
    await world.settle()
    assert "already been decided" in (await world.click("alex", card, "Confirm")).text
    assert len(rig.effects) == 1


@pytest.mark.parametrize("button", ["Confirm", "Edit", "Cancel"])
async def test_anyone_else_gets_a_private_refusal(world, button):
    thread, card = await propose(world)
    assert "Only Alex Kim" in (await world.click("dana", card, button)).text
    assert (rig.effects, [shown.text for shown in world.thread(thread)]) == ([], [card.text])


async def test_cancel_runs_nothing_and_the_model_hears_of_it(world):
    thread, card = await propose(world)
    await world.click("alex", card, "Cancel")
    await world.click("alex", card, "Confirm")
    assert rig.effects == []
    assert "Cancelled by Alex Kim" in world.again(card, thread).text
    assert "is now cancelled" in world.model.requests[-1].text


@pytest.mark.parametrize("typed", ["yes", "Yes please!", "네", "확인"])
async def test_a_typed_yes_points_to_the_card(world, typed):
    thread, _ = await propose(world)
    await world.say("alex", typed, thread=thread)
    assert any(hint in world.last(thread).text for hint in ("press Confirm", "‘확인’을 눌러"))
    assert (rig.effects, len(world.model.requests)) == ([], 1)


async def test_the_same_plan_twice_is_one_card(slack):
    thread, card = await propose(slack, [TICKET, TICKET])
    slack.model.script(call("open_ticket", priority=3, title="Printer on fire"))
    await slack.say("alex", "did you get that?", thread=thread)
    assert [shown.id for shown in slack.thread(thread) if shown.buttons] == [card.id]
    assert "already here" in slack.last(thread).text


async def test_a_waiting_card_blocks_nothing_and_a_click_waits_for_no_model(world):
    thread, card = await propose(world)
    go_on = asyncio.Event()
    world.model.script(held("Four.", go_on))
    await world.team.say("alex", "2 + 2?", thread=thread)
    await eventually(lambda: len(world.model.requests) == 2)
    await world.team.click("alex", card, "Confirm")
    await eventually(lambda: "Undo" in world.again(card, thread).buttons)
    go_on.set()
    await world.settle()
    assert world.last(thread).text == "Four."


async def test_other_results_of_the_round_are_told_beside_the_card(slack):
    slack.model.script([call("calculate", expression="6*7"), TICKET], "It is 42, and the ticket awaits you.")
    card, answer = slack.thread(await slack.say("alex", "6*7, and open a ticket"))
    assert ("Confirm" in card.buttons, answer.text) == (True, "It is 42, and the ticket awaits you.")


async def test_the_model_goes_on_after_the_receipt_but_cannot_offer_the_plan_again(slack):
    thread, card = await propose(slack)
    slack.model.script([TICKET, call("stock", item="toner")], "Ticket T-1 is open, and we have 7 toners.")
    await slack.click("alex", card, "Confirm")
    assert '"ticket":"T-1"' in slack.model.requests[1].text
    assert slack.error_codes() == ["repeated", None]
    assert [list(shown.buttons) for shown in slack.thread(thread)] == [["Undo"], []]


async def test_a_model_that_is_down_does_not_spoil_the_receipt(slack):
    thread, card = await propose(slack)
    slack.model.default = fail(503)
    await slack.click("alex", card, "Confirm")
    assert [list(shown.buttons) for shown in slack.thread(thread)] == [["Undo"]]


async def test_a_card_expires_after_72_hours_and_can_be_renewed(world):
    thread, card = await propose(world)
    await world.later(72 * 3600 - 60)
    assert "Confirm" in world.again(card, thread).buttons
    await world.later(60)
    assert "expired" in (await world.click("alex", card, "Confirm")).text
    await world.click("alex", world.again(card, thread), "Renew")
    assert rig.effects == []
    await world.click("alex", world.again(card, thread), "Confirm")
    assert len(rig.effects) == 1


async def test_edit_checks_the_values_of_any_tool(world):
    thread, card = await propose(world)
    form = await world.click("alex", card, "Edit")
    reply = await world.submit("alex", form, priority="urgent")
    assert "valid integer" in (reply.error if isinstance(reply, OpenForm) else reply.text)
    await world.submit("alex", await world.click("alex", card, "Edit"), title="1, 2", priority="1")
    await world.click("alex", world.again(card, thread), "Confirm")
    assert rig.ran("open_ticket") == [("1, 2", 1)]


async def test_a_tool_with_many_parameters_is_edited_a_page_at_a_time(world):
    supplier = call("add_supplier", name="Acme", street="1", city="2", country="3", phone="4", tags=["a"])
    thread, card = await propose(world, supplier)
    form = await world.click("alex", await world.click("alex", card, "Edit"), "Tags")
    await world.submit("alex", form, tags="tea, rice")
    await world.click("alex", world.again(card, thread), "Confirm")
    assert rig.ran("add_supplier") == [("Acme", ["tea", "rice"])]


async def test_a_plan_too_long_for_a_card_is_spelled_out_above_it(chat):
    words = [f"word{number}" for number in range(800)]
    chat.model.piece_size = 1000
    thread, card = await propose(chat, call("open_ticket", title=" ".join(words)))
    above = " ".join(shown.text for shown in chat.thread(thread)[:-1])
    assert [word for word in above.split() if word.startswith("word")] == words
    assert "Shortened here" in card.text


async def test_undo_is_a_write_with_a_key_of_its_own_and_runs_once(world):
    thread, card = await propose(world)
    await world.click("alex", card, "Confirm")
    receipt = world.again(card, thread)
    await asyncio.gather(*(world.team.click("alex", receipt, "Undo") for _ in range(3)))
    await world.settle()
    (_, _, first_key), (tool, ticket, second_key) = rig.effects
    assert (tool, ticket, first_key != second_key) == ("close_ticket", "T-1", True)
    assert "Undone by Alex Kim" in world.again(card, thread).text


async def test_a_tool_error_is_a_failure_and_a_temporary_one_is_retried(slack):
    thread, card = await propose(slack)
    rig.scripted.extend([ToolError("Busy.", temporary=True), ToolError("The desk is closed.")])
    await slack.click("alex", card, "Confirm")
    assert len(rig.effects) == 2
    assert "This failed" in slack.again(card, thread).text
    assert "The desk is closed." in slack.model.requests[-1].text


@pytest.mark.parametrize("error", [ConnectionResetError(), TimeoutError(), KeyError("id")], ids=repr)
async def test_any_other_error_makes_it_unknown_and_is_never_retried(slack, error):
    thread, card = await propose(slack)
    rig.scripted.append(error)
    await slack.click("alex", card, "Confirm")
    assert len(rig.effects) == 1
    assert "Outcome unknown" in slack.again(card, thread).text


@pytest.mark.parametrize(("verdict", "shown"), [("It happened", "Done"), ("It did not happen", "failed")])
async def test_a_crash_during_a_write_makes_it_unknown_and_a_person_decides(world, verdict, shown):
    thread, card = await propose(world)
    rig.scripted.append(asyncio.Event().wait)
    await world.team.click("alex", card, "Confirm")
    await eventually(lambda: rig.effects)
    await world.restart()
    await world.click("alex", world.again(card, thread), verdict)
    assert len(rig.effects) == 1
    assert shown in world.again(card, thread).text
    assert "Undo" not in world.again(card, thread).buttons  # there is no result to undo


async def test_a_stop_just_before_the_effect_leaves_no_doubt(slack, monkeypatch):
    thread, card = await propose(slack)
    with monkeypatch.context() as stalled:
        stalled.setattr(Claim, "make_sure", lambda *_: asyncio.Event().wait())
        await slack.team.click("alex", card, "Confirm")
        await eventually(lambda: slack.rows("select 1 from effects"))
        await slack.stop()
    await slack.restart()
    assert ("Done" in slack.again(card, thread).text, len(rig.effects)) == (True, 1)


async def test_a_late_result_is_still_recorded(slack):
    thread, card = await propose(slack, call("page_on_call", text="Fire"))
    finish = asyncio.Event()
    rig.scripted.append(finish.wait)
    await slack.click("alex", card, "Confirm")
    await slack.click("alex", slack.again(card, thread), "It did not happen")
    finish.set()
    await eventually(lambda: "paged" in slack.again(card, thread).text)
    assert len(rig.effects) == 1


async def test_an_idempotent_write_is_repeated_under_one_key_across_errors_and_a_crash(slack):
    thread, card = await propose(slack, call("set_price", item="tea", price=5))
    rig.scripted.extend([ConnectionResetError(), asyncio.Event().wait])
    await slack.team.click("alex", card, "Confirm")
    await eventually(lambda: len(rig.effects) == 2)
    await slack.restart()
    assert (len(rig.effects), len({key for _, _, key in rig.effects})) == (3, 1)
    assert "Done" in slack.again(card, thread).text


async def test_a_refusal_after_an_attempt_in_doubt_is_unknown_not_failed(slack):
    thread, card = await propose(slack, call("set_price", item="tea", price=5))
    rig.scripted.extend([TimeoutError(), ToolError("Conflict.")])
    await slack.click("alex", card, "Confirm")
    assert "Outcome unknown" in slack.again(card, thread).text


async def test_a_card_whose_tool_was_removed_can_only_be_cancelled(slack):
    thread, card = await propose(slack)
    await slack.restart(MOIM_TOOLS="")
    assert "no longer installed" in (await slack.click("alex", card, "Confirm")).text
    await slack.click("alex", card, "Cancel")
    assert "Cancelled" in slack.again(card, thread).text


async def test_an_approver_gets_the_card_by_dm_and_only_they_can_confirm(world):
    own, theirs = await ask_for_refund(world)
    assert (list(theirs.buttons), "Alex Kim" in theirs.text) == (["Confirm", "Refuse"], True)
    assert (list(own.buttons), rig.effects) == (["Edit", "Cancel"], [])
    await world.click("dana", theirs, "Confirm")
    assert rig.ran("refund") == [12]
    assert "account 4417" in world.dms("alex")[-1].text
    assert ["account 4417" in shown.text for shown in world.dms("dana")] == [False]


async def test_an_edit_outdates_what_the_approver_saw(world):
    own, old = await ask_for_refund(world)
    await world.submit("alex", await world.click("alex", own, "Edit"), order="13")
    await world.click("dana", old, "Confirm")
    assert rig.effects == []
    await world.click("dana", world.dms("dana")[-1], "Confirm")
    assert rig.ran("refund") == [13]


async def test_undo_needs_the_same_approvers(world):
    _, theirs = await ask_for_refund(world)
    await world.click("dana", theirs, "Confirm")
    await world.click("alex", world.dms("alex")[-1], "Undo")
    assert rig.ran("take_back") == []
    await world.submit("dana", await world.click("dana", world.dms("dana")[-1], "Refuse"))
    *_, receipt, told = world.dms("alex")
    assert ("Confirmed by Dana Ortiz" in receipt.text, "refused to undo" in told.text) == (True, True)

    await world.click("alex", receipt, "Undo")
    await world.click("dana", world.dms("dana")[-1], "Confirm")
    assert rig.ran("take_back") == [12]


async def test_rights_are_checked_again_at_the_click(world):
    _, theirs = await ask_for_refund(world)
    await world.command("dana", f"/moim-admin role remove support {world.mention('alex')}")
    assert "Alex Kim may not use refund" in (await world.click("dana", theirs, "Confirm")).text
    await world.command("dana", f"/moim-admin role add support {world.mention('alex')}")
    world.set_admin("dana", False)
    assert "role admin" in (await world.click("dana", theirs, "Confirm")).text
    assert rig.effects == []


async def test_with_no_one_to_approve_it_says_how_to_name_someone(slack):
    await slack.command("dana", f"/moim-admin role add support {slack.mention('dana')}")
    slack.model.script(call("refund", order=12), lambda request: request.results[0])
    await slack.dm("dana", "refund order 12")
    assert "/moim-admin role add admin" in slack.dms("dana")[-1].text


async def test_a_write_is_not_retried_once_its_card_says_unknown(slack):
    go_on = asyncio.Event()

    async def busy():
        await go_on.wait()
        raise ToolError("Too many pages.", temporary=True)

    rig.scripted.append(busy)
    slack.model.default = "NO_REPLY"
    slack.model.script(call("page_on_call", text="fire"))
    thread = await slack.say("alex", "page")
    await slack.click("alex", slack.last(thread), "Confirm")
    assert "Outcome unknown" in slack.last(thread).text
    go_on.set()
    await eventually(lambda: "Too many pages." in slack.last(thread).text)
    assert rig.ran("page_on_call") == ["fire"]


async def test_a_cancellation_inside_a_tool_is_only_its_failure(slack):
    rig.scripted.extend([asyncio.CancelledError(), asyncio.CancelledError()])
    slack.model.script(call("stock", item="tea"), call("open_ticket", title="tea"))
    thread = await slack.say("alex", "tea?")
    assert slack.error_codes() == ["crashed"]
    await slack.click("alex", slack.last(thread), "Confirm")
    assert "Outcome unknown" in slack.last(thread).text


async def test_an_async_tool_under_a_plain_decorator_really_runs(slack):
    slack.model.script(call("set_price", item="tea", price=5), "NO_REPLY")
    await slack.click("alex", slack.last(await slack.say("alex", "tea is 5")), "Confirm")
    assert rig.ran("set_price") == [5]
