"""Calendars as real programs write them, and as they arrive damaged."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.calendars import ics_reading
from agent.calendars.ics_limits import MAX_BYTES, UnreadableCalendar
from agent.calendars.ics_reading import busy_times, read_calendar

BERLIN = ZoneInfo("Europe/Berlin")
MARCH = [datetime(2027, month, 1, tzinfo=BERLIN).timestamp() for month in (3, 4)]  # clocks change on the 28th
NINE = "DTSTART;TZID=Europe/Berlin:20270301T090000 DURATION:PT1H"


def event(lines, uid="a"):
    """Spaces part the lines, and _ stands for a space."""
    return f"BEGIN:VEVENT UID:{uid} {lines} END:VEVENT"


def calendar(*parts):
    lines = " ".join(("BEGIN:VCALENDAR VERSION:2.0", *parts, "END:VCALENDAR")).split()
    return "".join(f"{line}\r\n" for line in lines).replace("_", " ").encode()


def defined(name, offset, more=""):
    rules = f"BEGIN:STANDARD DTSTART:16010101T000000 TZOFFSETFROM:{offset} TZOFFSETTO:{offset} {more} END:STANDARD"
    return f"BEGIN:VTIMEZONE TZID:{name} {rules} END:VTIMEZONE"


def busy(data, *owner):
    spans = busy_times(read_calendar(data, *MARCH, BERLIN, owner))
    return ["-".join(f"{datetime.fromtimestamp(edge, BERLIN):%d %H:%M}" for edge in span) for span in spans]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("DTSTART:20270301T080000Z DTEND:20270301T090000Z", ["01 09:00-01 10:00"]),
        ("DTSTART:20270301T090000 DTEND:20270301T100000", ["01 09:00-01 10:00"]),
        ("DTSTART:20270301T100000 DTEND:20270301T090000", ["01 09:00-01 10:00"]),
        ("DTSTART:20270301T090000", []),
        ("DTSTART;VALUE=DATE:20270328", ["28 00:00-29 00:00"]),
        ("DTSTART;VALUE=DATE:20270302 DTEND;VALUE=DATE:20270302", ["02 00:00-03 00:00"]),
        ("DTSTART;VALUE=DATE:20270227 DURATION:P3D", ["27 00:00-02 00:00"]),
        ("DTSTART;TZID=Europe/Berlin:20270328T010000 DURATION:PT2H", ["28 01:00-28 04:00"]),
        ("DTSTART;TZID=Asia/Seoul:20270302T120000 DTEND;TZID=Europe/Berlin:20270302T180000", ["02 04:00-02 18:00"]),
        ("DTSTART;TZID=Korea_Standard_Time:20270301T170000 DURATION:PT1H", ["01 09:00-01 10:00"]),
        ("DTSTART;TZID=GMT+09:20270301T170000 DURATION:PT1H", ["01 09:00-01 10:00"]),
        (f"{NINE} TRANSP:transparent", []),
        (f"{NINE} STATUS:Cancelled", []),
        (f"{NINE} STATUS:TENTATIVE", ["01 09:00-01 10:00"]),
        (f"{NINE} X-MICROSOFT-CDO-BUSYSTATUS:FREE TRANSP:OPAQUE", []),
        (f"{NINE} X-MICROSOFT-CDO-BUSYSTATUS:WORKINGELSEWHERE", []),
        (f"{NINE} X-MICROSOFT-CDO-BUSYSTATUS:OOF TRANSP:TRANSPARENT", ["01 09:00-01 10:00"]),
        (f"{NINE} CREATED:never a_stray_line RRULE:", ["01 09:00-01 10:00"]),
        (f"{NINE} RRULE:FREQ=WEEKLY;INTERVAL=4", ["01 09:00-01 10:00", "29 09:00-29 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302", ["01 09:00-01 10:00", "02 09:00-02 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302T080000Z", ["01 09:00-01 10:00", "02 09:00-02 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;UNTIL=20270302T075959Z", ["01 09:00-01 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;UNTIL=99991231T235959Z;INTERVAL=40", ["01 09:00-01 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;COUNT=2 EXDATE:20270301T080000Z", ["02 09:00-02 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;COUNT=2 EXDATE;VALUE=DATE:20270302", ["01 09:00-01 10:00"]),
        (f"{NINE} RRULE:FREQ=HOURLY;COUNT=2 EXDATE;TZID=Europe/Berlin:20270301T100000", ["01 09:00-01 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;COUNT=3 EXRULE:FREQ=WEEKLY;BYDAY=MO,WE EXRULE:", ["02 09:00-02 10:00"]),
        (f"{NINE} RRULE:FREQ=DAILY;COUNT=3 EXRULE:FREQ=DAILY;UNTIL=20270302T080000Z", ["03 09:00-03 10:00"]),
        (
            "DTSTART;VALUE=DATE:20270227 DURATION:P3D RRULE:FREQ=WEEKLY;COUNT=2 EXRULE:FREQ=DAILY;COUNT=1",
            ["06 00:00-09 00:00"],
        ),
        (f"{NINE} RRULE:FREQ=MINUTELY;INTERVAL=60;COUNT=2", ["01 09:00-01 11:00"]),
        (f"{NINE} RRULE:FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=-1", ["01 09:00-01 10:00", "30 09:00-30 10:00"]),
        (f"{NINE} RDATE;VALUE=PERIOD:20270305T110000Z/PT2H", ["01 09:00-01 10:00", "05 12:00-05 14:00"]),
        (f"{NINE} RDATE;VALUE=DATE:20270305", ["01 09:00-01 10:00", "05 09:00-05 10:00"]),
        ("DTSTART;VALUE=DATE:20270305 DTEND;VALUE=DATE:99991231", ["05 00:00-01 00:00"]),
        ("DTSTART;VALUE=DATE:16040305 RRULE:FREQ=YEARLY", ["05 00:00-06 00:00"]),
        ("DTSTART;VALUE=DATE:20270305 RRULE:FREQ=DAILY;COUNT=2 EXDATE:20270305T000000Z", ["06 00:00-07 00:00"]),
    ],
)
def test_an_event_is_busy_when_it_says(lines, expected):
    assert busy(calendar(event(lines))) == expected


def test_occurrences_are_moved_cancelled_and_freed_one_by_one():
    def change(day, lines):
        return event(f"RECURRENCE-ID:202703{day}T080000Z {lines}")

    data = calendar(
        change("02", "DTSTART:20270310T130000Z DURATION:PT30M SUMMARY:Moved"),
        event(f"{NINE} RRULE:FREQ=DAILY;COUNT=5 SUMMARY:Stand-up"),
        change("03", "DTSTART:20270303T080000Z DURATION:PT1H STATUS:CANCELLED"),
        change("04", "DTSTART;VALUE=DATE:20270304 TRANSP:TRANSPARENT SUMMARY:회의"),
        change("05", "STATUS:CANCELLED"),
    )
    assert busy(data) == ["01 09:00-01 10:00", "10 14:00-10 14:30"]
    assert [(one.uid, one.title, one.all_day, one.blocks) for one in read_calendar(data, *MARCH, BERLIN)] == [
        ("a", "Stand-up", False, True), ("a", "회의", True, False), ("a", "Moved", False, True),
    ]  # fmt: skip


def test_a_change_can_hold_from_then_on_or_stand_alone():
    later = event("RECURRENCE-ID;RANGE=THISANDFUTURE:20270302T080000Z DTSTART:20270302T100000Z DURATION:PT2H")
    assert busy(calendar(later)) == ["02 11:00-02 13:00"]
    assert busy(calendar(event(f"{NINE} RRULE:FREQ=DAILY;COUNT=3"), later))[1:] == [
        "02 11:00-02 13:00", "03 11:00-03 13:00",
    ]  # fmt: skip


def test_a_shared_uid_hides_only_an_older_version():
    other = "DTSTART:20270302T080000Z DURATION:PT1H"
    assert busy(calendar(event(NINE), event(other))) == ["01 09:00-01 10:00", "02 09:00-02 10:00"]
    assert busy(calendar(event(f"{NINE} SEQUENCE:1"), event(other))) == ["01 09:00-01 10:00"]


def test_only_the_owners_own_refusal_frees_the_time():
    invited = event(f"{NINE} ATTENDEE;PARTSTAT=DECLINED:MAILTO:Minji@acme.test ATTENDEE:mailto:jonas@acme.test")
    assert busy(calendar(invited), "minji@acme.test") == []
    assert busy(calendar("X-WR-CALNAME:minji@acme.test", invited)) == []
    assert busy(calendar("X-OWNER;CN=Minji:mailto:minji@acme.test", invited)) == []
    assert busy(calendar(invited))
    assert busy(calendar("X-WR-CALNAME:jonas@acme.test", invited))
    assert busy(calendar("X-WR-CALNAME:minji@acme.test", invited), "jonas@acme.test")


def test_the_calendars_own_zone_places_what_has_none():
    toronto = "X-WR-TIMEZONE:America/Toronto"
    cases = {
        "DTSTART:20270301T090000 DURATION:PT1H": ["01 15:00-01 16:00"],
        "DTSTART;VALUE=DATE:20270301": ["01 06:00-02 06:00"],
        "DTSTART:20270301T140000Z DURATION:PT1H RRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=2": [
            "01 15:00-01 16:00", "15 14:00-15 15:00",
        ],
    }  # fmt: skip
    assert {lines: busy(calendar(toronto, event(lines))) for lines in cases} == cases


def test_one_calendars_zone_is_not_lent_to_another():
    custom = event("DTSTART;TZID=Customized:20270301T120000 DURATION:PT1H")
    assert busy(calendar(defined("Customized", "+0900"), custom)) == ["01 04:00-01 05:00"]
    assert busy(calendar(custom, defined("Customized", "-0500"))) == ["01 18:00-01 19:00"]
    with pytest.raises(UnreadableCalendar, match="Customized"):
        busy(calendar(custom))


def test_free_busy_data_frees_only_the_time_that_it_covers():
    periods = (
        "FREEBUSY:20270302T080000Z/PT1H,20270303T080000Z/20270303T100000Z FREEBUSY;FBTYPE=FREE:20270304T080000Z/PT1H"
    )
    data = calendar(f"BEGIN:VFREEBUSY DTSTART:20270201T000000Z DTEND:20270320T230000Z {periods} END:VFREEBUSY")
    assert busy(data) == ["02 09:00-02 10:00", "03 09:00-03 11:00", "21 00:00-01 00:00"]


GOOD = calendar(event(f"{NINE} SUMMARY:회의"))


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + GOOD,
        GOOD.replace(b"\r\n", b"\n"),
        GOOD.replace(b"\r\n", b"\r"),
        b"\r\n" + GOOD.replace(b"\r\n", b"\r\n\r\n"),
        GOOD.replace(b"\r\n", b"  \r\n"),
        GOOD.replace(b"\xed\x9a", b"\xed\r\n \x9a"),
        calendar() + GOOD,
    ],
)
def test_the_way_that_a_file_was_saved_makes_no_difference(data):
    assert busy(data) == ["01 09:00-01 10:00"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b" \n", "empty"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web_page"),
        (b"Subject,Start Date\n", "not_calendar"),
        (GOOD.decode().encode("utf-16"), "not_calendar"),
        (GOOD[:-20], "malformed"),
        (GOOD + GOOD[:-20], "malformed"),
        (GOOD.replace(b"END:VEVENT", b""), "malformed"),
        (GOOD.replace(b"BEGIN:VEVENT", b""), "malformed"),
        (GOOD.replace(b"BEGIN:VEVENT", b"BEGIN:VEVNT"), "malformed"),
        (calendar(event("SUMMARY:Secret")), "malformed"),
        (calendar(event("DTSTART:20270231T090000 SUMMARY:Secret")), "malformed"),
        (calendar(event(f"{NINE} EXDATE:")), "malformed"),
        (calendar(event(f"{NINE} RRULE_FREQ=DAILY")), "malformed"),
        (calendar(event(f"{NINE} RRULE:FREQ=OFTEN")), "malformed"),
        (calendar(event(f"{NINE} RRULE:nonsense")), "malformed"),
        (calendar(event(f"{NINE} RRULE:FREQ=DAILY;INTERVAL=0")), "malformed"),
        (calendar(event(f"{NINE} RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30")), "malformed"),
        (calendar(event("DTSTART;TZID=Mars/Olympus:20270301T090000")), "unknown_zone"),
        (calendar(defined("X", "+0100", "RRULE:FREQ=SECONDLY"), event("DTSTART;TZID=X:20270301T090000")), "malformed"),
        (calendar(event(f"{NINE} RRULE:FREQ=SECONDLY")), "too_many"),
        (calendar(event(f"{NINE} RRULE:FREQ=MINUTELY")), "too_many"),
        (calendar(event(f"{NINE} RRULE:FREQ=DAILY EXRULE:FREQ=SECONDLY")), "too_many"),
        (calendar(event("DTSTART:19000101T090000 RRULE:FREQ=HOURLY")), "too_many"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause_and_no_title(data, reason):
    with pytest.raises(UnreadableCalendar) as refused:
        busy(data)
    assert refused.value.reason == reason
    assert "Secret" not in str(refused.value)


def test_limits(monkeypatch):
    with pytest.raises(UnreadableCalendar, match="larger than 10 MB"):
        busy(GOOD + b" " * MAX_BYTES)
    monkeypatch.setattr(ics_reading, "MAX_OCCURRENCES", 40)
    with pytest.raises(UnreadableCalendar, match="too many"):
        busy(calendar(*(event(f"{NINE} RRULE:FREQ=DAILY", uid) for uid in "ab")))
