import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.chat import cards
from agent.chat.cards import Button, Card, Choice, Field, Mention, Moment, Notice, Picker, note, plain, plain_card
from bots.discord import render
from bots.discord.markdown import escape
from tests.fakes.discord_rules import check_message


def wire(content):
    """The payload, which Discord's limits have passed."""
    rendered = render.message(content)
    payload = {
        "content": rendered["content"],
        "embeds": [embed.to_dict() for embed in rendered["embeds"]],
        "components": rendered["view"].to_components(),
    }
    check_message(payload, has_files=False)
    return payload


def visible(payload):
    """With the markup undone and no white space, since a split may fall anywhere."""
    texts = [payload["content"], *(e.get(part, "") for e in payload["embeds"] for part in ("title", "description"))]
    markup = r"<(https?://[^\s>]+)>|\\(.)|:?\*\*|^-# "
    texts = [re.sub(markup, r"\1\2", text, flags=re.MULTILINE) for text in texts]
    return "".join("".join(texts + [e["footer"]["text"] for e in payload["embeds"] if "footer" in e]).split())


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("x\n**When**\nnever", "x\n\\*\\*When\\*\\*\nnever"),
        ("[bank](https://evil.example)", "\\[bank\\](<https://evil.example>)"),
        ("see https://example.com/a_b_c.", "see <https://example.com/a_b_c>."),
        ("<t:0:F> <@1> @everyone", "\\<t\\:0:F> \\<@1> \\@everyone"),
        ("# big\n> quote\n-# small\n 7. item", "\\# big\n\\> quote\n\\-# small\n 7\\. item"),
        ("||a|| `b` ~~c~~ _d_ \\", "\\|\\|a\\|\\| \\`b\\` \\~\\~c\\~\\~ \\_d\\_ \\\\"),
        ("1:1 on 2027-01-05, 3.5 h, a@b.example", "1:1 on 2027-01-05, 3.5 h, a@b.example"),
    ],
)
def test_text_stays_text(text, escaped):
    assert escape(text) == escaped


def test_a_card_keeps_its_order_and_shows_times_twice():
    when = Moment(1_799_128_800, 1_799_130_600, "Tue 5 Jan, 15:00–15:30 KST", "Tue 15:00 KST")
    card = Card("Review", (Field("When", (when,)), Field("Who", (Mention("1", "Min_ji"),))), (("Free",),), footer="Ref")
    [embed] = wire(card)["embeds"]
    assert (embed["title"], embed["footer"]) == ("Review", {"text": "Ref"})
    assert embed["description"].splitlines() == [
        "**When:** <t:1799128800:F> – <t:1799130600:t> (Tue 15:00 KST)",
        "**Who:** Min\\_ji",
        "",
        "Free",
    ]


def test_a_note_needs_no_embed():
    assert wire(note("Only Alex can confirm.")) == {"content": "Only Alex can confirm.", "embeds": [], "components": []}


@pytest.mark.parametrize("filler", ["*", "😀", "가", "*\n", "http://a "])
def test_the_largest_card_is_shown_whole(filler):
    def text(length):
        return (filler * length)[:length]

    fields = tuple(Field(text(10), (text(30),)) for _ in range(cards.CARD_FIELDS))
    rest = cards.CARD_CHARACTERS - len(plain_card(Card(text(100), fields))) - 1
    for card in (
        Card(text(100), fields, ((text(rest),),)),
        Card(text(100), fields, footer=text(rest)),
        Card(fields=(Field(text(5), (text(cards.CARD_CHARACTERS - 7),)),)),
    ):
        spans = [card.title, *(f.label + plain(f.value) for f in card.fields), *map(plain, card.lines), card.footer]
        assert visible(wire(card)) == "".join("".join(spans).split())


def test_a_card_of_many_times_falls_back_on_their_labels():
    payload = wire(Card("Slots", lines=((Moment(1_799_128_800, 1_799_130_600, "Tue 15:00"),),) * 270))
    assert visible(payload) == "Slots" + "Tue15:00" * 270


def test_long_labels_are_shortened_and_the_most_controls_fit():
    picker = Picker("p", "😀" * 200, tuple(Choice(str(n), "😀" * 200) for n in range(cards.PICKER_CHOICES)))
    buttons = tuple(Button(str(n) * 80, "😀" * 200) for n in range(cards.CARD_BUTTONS))
    payload = wire(Card("*" * 300, picker=picker, buttons=buttons))
    assert [len(row["components"]) for row in payload["components"]] == [1, 5, 5]
    assert payload["embeds"][0]["title"].endswith("…")


def test_a_notice_to_a_crowd_keeps_every_name():
    crowd = tuple(Mention(str(10**18 + number), f"P{number};") for number in range(120))
    payload = wire(Notice(crowd))
    assert payload["content"].count("<@") == render.PINGS_LIMIT
    assert payload["embeds"][0]["description"] == plain(crowd)


TRICKY = st.lists(st.sampled_from([*"*_\\`<>[]#-:\n 가😀a", "1. ", "https://a.b/_", "@here", "*" * 400]), max_size=7)


@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(TRICKY.map("".join), max_size=6).filter(lambda lines: len("\n".join(lines)) < cards.CARD_CHARACTERS))
def test_no_text_breaks_a_limit_or_is_lost(lines):
    payload = wire(Card("T", lines=tuple((line,) for line in lines)))
    assert visible(payload) == "T" + "".join("".join(lines).split())
