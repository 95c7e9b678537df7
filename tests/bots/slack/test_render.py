from hypothesis import given, settings
from hypothesis import strategies as st
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View

from agent.chat import cards
from agent.chat.cards import Button, Card, Choice, Field, Form, Input, Mention, Moment, Notice, Picker, plain
from bots.slack import render
from tests.fakes.slack_blocks import check_blocks, check_view, pings, read_blocks, unfurls, walk

HOSTILE = "<!channel> <@UDANA> <!subteam^SDESIGN> *bold* <https://example.com|here> https://example.com &amp;"
words = st.sampled_from(["", " ", "회의", "a\nb", HOSTILE, "&" * 200])
lines = st.lists(words | st.builds(Mention, st.just("UALEX"), words) | st.just(Moment(0, 60, "noon")), max_size=3)
any_card = st.builds(
    Card,
    title=words,
    fields=st.lists(st.builds(Field, words, lines.map(tuple)), max_size=cards.CARD_FIELDS).map(tuple),
    lines=st.lists(lines.map(tuple), max_size=5).map(tuple),
    picker=st.none() | st.builds(Picker, st.just("id"), words, st.lists(st.builds(Choice, st.just("v"), words))),
    buttons=st.lists(st.builds(Button, st.just("id"), words), max_size=cards.CARD_BUTTONS).map(tuple),
    footer=words,
    tone=st.sampled_from(list(render.TONE_MARKS)),
).filter(lambda card: len(cards.plain_card(card)) <= cards.CARD_CHARACTERS)


@settings(max_examples=60, deadline=None, database=None)
@given(any_card)
def test_any_card_is_valid_whole_and_inert(card):
    message = render.message(card)
    check_blocks(message["blocks"])
    for block in Block.parse_all(message["blocks"]):
        block.validate_json()
    assert 0 < len(message["text"]) <= 4000
    shown = read_blocks(message["blocks"])
    for text in (card.title, card.footer, *map(plain, card.lines), *(plain(field.value) for field in card.fields)):
        assert text in shown
    assert not pings(message)
    assert not unfurls(message, {"parse": "none"})


def test_a_card_at_the_limits_is_whole():
    for card in (
        Card(title="&" * cards.CARD_CHARACTERS),
        Card(footer="&" * cards.CARD_CHARACTERS),
        Card(lines=(("&",),) * (cards.CARD_CHARACTERS // 2)),
    ):
        blocks = render.message(card)["blocks"]
        check_blocks(blocks)
        assert read_blocks(blocks) == cards.plain_card(card)


def test_a_second_line_cannot_pass_for_a_field():
    [block] = render.message(Card(fields=(Field("Title", ("Lunch\nWhen: never",)),)))["blocks"]
    assert [section["type"] for section in block["elements"]] == ["rich_text_section", "rich_text_quote"]


def test_a_notice_notifies_only_its_mentions():
    assert pings(render.message(Notice((Mention("UALEX", "Alex"), HOSTILE)))) == {"UALEX"}


def test_a_moment_is_in_the_readers_zone_with_its_label():
    message = render.message(Card(lines=((Moment(1000.5, 2800, "Thu 1 Jan 09:16 KST", "Thu 09:16 KST"),),)))
    start, end = (node for node in walk(message) if node.get("type") == "date")
    assert (start["timestamp"], end["timestamp"]) == (1000, 2800)
    assert "{date_long}" in start["format"]  # the one format with the weekday
    assert read_blocks(message["blocks"]) == "Thu 1 Jan 09:16 KST · Thu 09:16 KST"  # the fallback comes first


def test_a_form_with_long_labels_is_valid():
    inputs = (
        Input("notes", "Notes", "x" * cards.INPUT_CHARACTERS, "hint", kind="paragraph"),
        Input("people", "People", "<@U1>, <@U2>, <@U1>", kind="people"),
        Input("nobody", "Nobody", kind="people"),
    )
    view = render.modal(Form("id", "t" * 99, inputs, "s" * 99, "c" * 99), "")
    check_view(view)
    View(**view).validate_json()
    assert view["blocks"][1]["element"]["initial_users"] == ["U1", "U2"]
