"""`get_weather`, and the Refresh button. The clock stands at Monday 1 March 2027, 10:00 in Seoul."""

import asyncio
import json

import pytest
import structlog

from tests.fakes.model import call


async def asks(world, text="how is the weather?", **arguments):
    """Returns the thread and what the model was told."""
    world.model.script(call("get_weather", **arguments), "NO_REPLY")
    thread = await world.say("alex", text)
    return thread, json.loads(world.model.requests[-1].results[0])


async def test_two_cities_are_looked_up_at_once_and_each_gets_a_card(world):
    world.weather.before_forecast = asyncio.Barrier(2).wait
    world.model.script([call("get_weather", city="서울"), call("get_weather", city="부산")], "둘 다 흐려요.")
    seoul, busan, answer = world.thread(await world.say("alex", "서울이랑 부산 날씨 알려줘"))
    shown = ("서울, 대한민국", "흐림, 4°C", "15–17시 80%", "Open-Meteo.com")
    assert [part for part in shown if part not in seoul.text] == []
    assert ("부산, 대한민국" in busan.text, list(busan.buttons), answer.text) == (True, ["새로고침"], "둘 다 흐려요.")


async def test_a_time_that_was_given_for_one_city_is_not_put_on_another(slack):
    text = "weather in Seoul? And Busan tomorrow"
    assert ["Now" in (await asks(slack, text, city=city))[1] for city in ("Seoul", "Busan")] == [True, False]


async def test_refresh_updates_the_card_in_place_with_no_model_and_outlives_a_restart(world):
    thread, _ = await asks(world, city="Seoul")
    await world.restart()
    world.weather.celsius = 11
    await world.click("minji", world.last(thread), "Refresh")
    (card,) = world.thread(thread)
    assert ("Overcast, 11°C" in card.text, list(card.buttons), len(world.model.requests)) == (True, ["Refresh"], 2)
    assert len({row["person"] for row in world.rows("select person from audit where subject = 'get_weather'")}) == 2


async def test_refresh_keeps_the_day_that_was_asked_about(slack):
    thread, _ = await asks(slack, "weather tomorrow?", city="Seoul", when="tomorrow")
    await slack.later(24 * 3600)
    await slack.click("alex", slack.last(thread), "Refresh")
    assert ("Tue, Mar 2" in slack.last(thread).text, "Mar 3" in slack.last(thread).text) == (True, False)


async def test_a_refresh_that_fails_says_so_beside_the_last_figures(chat):
    thread, _ = await asks(chat, city="Seoul")
    chat.weather.failures.extend([(503, "")] * 4)
    await chat.click("alex", chat.last(thread), "Refresh")
    assert ("Not refreshed. Please try" in chat.last(thread).text, "4°C" in chat.last(thread).text) == (True, True)
    await chat.click("alex", chat.last(thread), "Refresh")
    assert "Not refreshed" not in chat.last(thread).text


async def test_refresh_goes_by_the_rights_of_whoever_presses_and_the_rules_of_the_moment(slack):
    thread, _ = await asks(slack, city="Seoul")
    card, slack.weather.requests = slack.last(thread), []
    assert "may not use" in (await slack.click("gus", card, "Refresh")).text
    await slack.command("dana", "/moim-admin tool get_weather private")
    assert "private now" in (await slack.click("alex", card, "Refresh")).text
    await slack.delete(thread)
    assert "no longer be refreshed" in (await slack.click("alex", card, "Refresh")).text
    assert slack.weather.requests == []


@pytest.mark.parametrize(
    ("text", "when", "labels"),
    [
        ("weather?", "", ["Now", "Mon, Mar 1", "Chance of rain by the hour"]),
        ("rain tomorrow afternoon?", "tomorrow afternoon", ["Tue, Mar 2", "Chance of rain by the hour"]),
        ("and this weekend?", "this weekend", ["Sat, Mar 6", "Sun, Mar 7"]),
        ("rain next Friday?", "Friday", ["Fri, Mar 12", "Chance of rain by the hour"]),
        ("rain on Tuesday and Friday?", "Tuesday and Friday", ["Tue, Mar 2", "Fri, Mar 5"]),
        ("weather daily until Tuesday", "daily until Tuesday", ["Now", "Mon, Mar 1", "Tue, Mar 2"]),
        ("weather for 2 days", "for 2 days", ["Now", "Mon, Mar 1", "Tue, Mar 2", "Wed, Mar 3"]),
        ("다음 주 화요일 날씨", "화요일", ["3월 9일 (화)", "시간별 강수 확률"]),
    ],
)
async def test_it_shows_the_time_that_the_person_named(slack, text, when, labels):
    _, told = await asks(slack, text, city="Seoul", when=when)
    assert [label for label in told if label not in ("place", "temperatures")] == labels


async def test_another_city_is_shown_for_the_day_that_was_named_before(terminal):
    terminal.model.script("Where?", call("get_weather", city="Busan", when="Friday"), "NO_REPLY")
    thread = await terminal.say("alex", "rain next Friday?")
    await terminal.say("alex", "in Busan", thread=thread)
    assert "Fri, Mar 12" in terminal.last(thread).text


async def test_weeks_are_those_of_who_asked_even_where_it_is_still_sunday(slack):
    thread, _ = await asks(slack, "rain next Friday?", city="Paris, Texas", when="next Friday")
    slack.weather.celsius = 20
    await slack.click("dana", slack.last(thread), "Refresh")
    assert "Fri, Mar 12: Rain, 27°C" in slack.last(thread).text


async def test_a_refresh_leaves_no_copy_of_a_request_that_is_then_deleted(slack):
    thread, _ = await asks(slack, city="Busan")
    await slack.click("minji", slack.last(thread), "Refresh")
    await slack.delete(thread)
    assert "Busan" not in slack.stored("audit", "entries", "result_cards")


async def test_the_time_in_the_heading_of_the_message_means_now(slack):
    _, told = await asks(slack, city="Seoul", when="Mon 2027-03-01 10:00 KST")
    assert len(told["temperatures"]) == 12


async def test_times_are_those_of_the_place_and_the_unit_is_as_asked(slack):
    _, told = await asks(slack, "rain today at 9pm?", city="Paris, Texas", when="today at 9pm", unit="fahrenheit")
    assert ("Sun, Feb 28" in told, told["temperatures"]) == (True, {"21:00": "39°F"})


@pytest.mark.parametrize(
    ("city", "place"),
    [
        ("서울특별시", "Seoul, Seoul, South Korea"),
        ("제주도", "Jeju City, Jeju-do, South Korea"),
        ("서귀포", "Seogwipo, Jeju-do, South Korea"),
        ("Busan, Korea", "Busan, Busan, South Korea"),
        ("paris", "Paris, Île-de-France, France"),
        ("Paris, USA", "Paris, Texas, United States"),
        ("Springfield, IL", "Springfield, Illinois, United States"),
        ("Sao Paulo", "São Paulo, São Paulo, Brazil"),
    ],
)
async def test_the_card_names_the_place_that_was_found(slack, city, place):
    thread, _ = await asks(slack, city=city)
    assert place in slack.last(thread).text


async def test_an_ambiguous_place_is_asked_about_and_the_choice_is_taken(slack):
    slack.model.script(call("get_weather", city="Springfield"), "Which one?")
    thread = await slack.say("alex", "weather in Springfield?")
    error = json.loads(slack.model.requests[-1].results[0])["error"]
    assert (error["code"], [shown.text for shown in slack.thread(thread)]) == ("ambiguous_place", ["Which one?"])
    _, told = await asks(slack, city=error["message"].rpartition("; ")[2])
    assert told["place"] == "Springfield, Illinois, United States"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"city": "Atlantis"}, "unknown_place"),
        ({"city": " "}, "unknown_place"),
        ({"city": "Paris, Japan"}, "ambiguous_place"),
        ({"city": "Seoul", "unit": "kelvin"}, "invalid_arguments"),
        ({"city": "Seoul", "when": "yesterday"}, "out_of_range"),
        ({"city": "Seoul", "when": "in 30 days"}, "out_of_range"),
        ({"city": "Seoul", "when": "when pigs fly"}, "unreadable_time"),
    ],
)
async def test_what_cannot_be_forecast_goes_back_to_the_model(slack, arguments, code):
    slack.model.script(call("get_weather", **arguments), "I cannot say.")
    (answer,) = slack.thread(await slack.say("alex", "weather?"))
    assert (slack.error_codes(), answer.text) == ([code], "I cannot say.")


async def test_a_busy_service_is_asked_again_and_nonsense_from_it_is_an_error(slack):
    slack.weather.failures.extend([(429, ""), (502, "")])
    assert "Now" in (await asks(slack, city="Seoul"))[1]
    slack.weather.failures.append((200, "<html>Sign in</html>"))
    assert (await asks(slack, city="Seoul"))[1]["error"]["code"] == "unavailable"


async def test_the_key_goes_to_the_service_and_nowhere_else(slack):
    slack.weather.key = "om-paid-123456"
    await slack.restart(OPEN_METEO_API_KEY="om-paid-123456")
    assert "Now" in (await asks(slack, city="Seoul"))[1]
    slack.weather.key = "another"
    with structlog.testing.capture_logs() as logs:
        _, told = await asks(slack, city="Seoul")
    assert "OPEN_METEO_" in str(logs)
    assert "om-paid" not in f"{told} {logs} {slack.stored('audit', 'entries', 'result_cards')}"
