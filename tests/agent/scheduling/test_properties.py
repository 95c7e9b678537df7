import calendar
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.scheduling.finder import find, widen
from agent.scheduling.reader import Unreadable, read, read_duration, read_wish
from agent.scheduling.series import occurrences
from agent.scheduling.vocabulary import vocabulary

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

SHAPES = (
    "0 3 12 31 99 2027 999999 1.5 3pm 12am 3시 5일 3:30 99:99 3/4 0/0 2027-01-08 2999-99-99 2h 45분 5th - ,".split()
)
SPELLINGS = {sense[0]: spelling for spelling, sense in vocabulary().words.senses.items()}  # one word of each kind
pieces = st.sampled_from(SHAPES) | st.sampled_from(list(SPELLINGS.values())) | st.sampled_from(["tomorrow", "내일"])
texts = st.text(max_size=30) | st.builds(str.join, st.sampled_from([" ", ""]), st.lists(pieces, max_size=6))
TERMS = """Tue, Fri, weekdays, tomorrow, next week, Jan 12, March, 3pm, at 4, 9-5, afternoons, night, 30 min,
    for 3 weeks, or, and, not, after, before, until, from, every, weekly, monthly, daily, first Monday,
    5 times, KST, 빼고, 이후, 부터"""
wishes = st.lists(st.sampled_from([*map(str.strip, TERMS.split(",")), ","]), max_size=6).map(" ".join)
zones = st.sampled_from(["Asia/Seoul", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]).map(ZoneInfo)
moments = st.builds(datetime.fromtimestamp, st.integers(1_700_000_000, 2_000_000_000), zones)


@seeded
@given(texts, moments)
def test_any_text_is_refused_or_read_as_something_sound(text, now):
    for reader in (lambda: read(text, now), lambda: read_duration(text)):
        try:
            result = reader()
        except Unreadable:
            continue
        if isinstance(result, timedelta):
            assert result > timedelta()
        else:
            assert result.end is None or result.end.timestamp() > result.start.timestamp()


@seeded
@given(texts | wishes, texts | wishes)
def test_found_phrases_are_ordered_pieces_of_the_sentence(sentence, phrase):
    found = find(sentence)
    assert all(each.text and sentence[each.start : each.end] == each.text for each in found)
    assert all(left.end <= right.start for left, right in pairwise(found))
    assert widen(phrase, [sentence]) != ""


@seeded
@given(moments, moments)
def test_a_prefilled_form_reads_back(moment, now):
    assert read(moment.isoformat(), now).start.timestamp() == moment.timestamp()
    prefilled = f"{moment:%Y-%m-%d %H:%M}"
    assert f"{read(prefilled, now.astimezone(moment.tzinfo), hours=(19, 23)).start:%Y-%m-%d %H:%M}" == prefilled


@seeded
@given(st.integers(1, 12), st.sampled_from(["at {}", "{}am", "{}:30pm", "{}시", "새벽 3시 {}분"]), moments)
def test_a_time_without_a_day_is_within_the_coming_day(hour, form, now):
    assert 0 <= read(form.format(hour), now).start.timestamp() - now.timestamp() <= 25 * 3600


@seeded
@given(st.lists(pieces, max_size=4), st.integers(0, 4), moments)
def test_no_unknown_word_is_dropped(words, place, now):
    for reader in (read, read_wish):
        with pytest.raises(Unreadable):
            reader(" ".join([*words[:place], "banana", *words[place:]]), now)


@seeded
@given(texts | wishes, moments)
def test_any_text_is_refused_or_read_as_a_sound_wish(text, now):
    try:
        wish = read_wish(text, now)
    except Unreadable:
        return
    assert [bool(wish.exact), len(wish.starts) > 1, bool(wish.windows)].count(True) == 1
    edges = [at.timestamp() for at in (*wish.starts, *(edge for window in wish.windows for edge in window))]
    assert all(left < right for left, right in pairwise(edges))
    if wish.rule and wish.exact:
        (first,) = occurrences(wish.rule, wish.exact.start.astimezone(wish.zone), None, 1)
        assert first.timestamp() == wish.exact.start.timestamp() >= now.timestamp()


@seeded
@given(st.sampled_from(["next week", "afternoons", "평일 8시 이후"]), st.integers(0, 6), moments)
def test_an_exclusion_takes_away_its_weekday_and_nothing_else(base, weekday, now):
    def days(text):
        wish = read_wish(text, now)
        hours = (start + timedelta(hours=n) for start, end in wish.windows for n in range(24 * (end - start).days + 24))
        return {at.date() for at in hours if any(start <= at < end for start, end in wish.windows)}

    left = {day for day in days(base) if day.weekday() != weekday}
    assert not left or days(f"{base}, not {calendar.day_name[weekday]}") == left
