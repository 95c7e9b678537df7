"""A small and a large installation: its people, its tools, and 89 days of its history, written in bulk."""

from dataclasses import dataclass

from agent.chat.events import Person
from storage import meetings
from storage.copying import in_bulk
from storage.database import Tx, connect
from tests.fakes.discord_world import User
from tests.teams import Member
from tests.teams.discord import DiscordTeam
from tests.world import MONDAY_MORNING, ControlledClock

DAY = 86400
FIRST = 100_000  # the number of the first person, so that all have six digits
# Each platform's workspace, and how its people's ids begin.
WORKSPACES = {
    "slack": ("slack:T0MOIM", "UP"),
    "discord": (DiscordTeam(ControlledClock()).workspace, "900000000000"),
    "terminal": ("terminal:sample", "p"),
}

_FAMILIES = "Kim Lee Park Choi Weber".split()


@dataclass(frozen=True)
class Size:
    people: int
    messages: int  # in all three workspaces, four to a turn
    tools: int
    voters: int
    joiners: int
    backlog: int


SMALL = Size(people=20, messages=1_000, tools=2, voters=4, joiners=10, backlog=100)
LARGE = Size(people=20_000, messages=1_000_000, tools=200, voters=100, joiners=900, backlog=10_000)


def handle(number):
    return f"p{FIRST + number}"


def name(number):
    """A fifth of the people are a Kim."""
    return f"N{FIRST + number} {_FAMILIES[number % len(_FAMILIES)]}"


def populate(team, size):
    """The terminal has no directory but its sample team, so it gets only those who act."""
    for number in range(size.people if team.name != "terminal" else min(size.people, 200)):
        who, groups = handle(number), ("crew",) * (1 <= number <= size.voters)
        if team.name == "slack":
            team.add_member(Member(who, name(number), groups=groups))
            team.fake.channels["CGENERAL"].members.append(team.id(who))
        elif team.name == "discord":
            user = User(f"{WORKSPACES['discord'][1]}{FIRST + number}", who, name(number))
            team.users[who] = team.world.users[user.id] = user
            roles = team.guild.roles
            team.guild.members[user] = [roles.get(one) or team.world.add_role(team.guild, one) for one in groups]
        else:
            team.platform.team[who] = Person(who, name(number), zone="Asia/Seoul")


def write_tools(folder, size):
    """Half in Python and half declared, beside those of the behaviour tests."""
    python, toml = ["from moim import tool", "from tests.behaviour.shop import open_ticket, refund, stock"], []
    for number in range(size.tools // 2):
        python.append(
            f'@tool(access="read")\ndef find_{number}(query: str, limit: int = 5) -> str:\n'
            f'    """Search the records of department {number}."""\n    return "nothing"'
        )
        toml.append(
            f'[tools.order_{number}]\ndescription = "Look up an order of shop {number}."\naccess = "read"\n'
            'database = "shop.db"\nsql = "select :id as id"\n'
            'parameters.id = { type = "integer", description = "The order number" }'
        )
    (folder / "shop.db").touch()
    (folder / "many.py").write_text("\n".join(python))
    (path := folder / "tools.toml").write_text("\n".join(['python = ["many.py"]', *toml]))
    return path


def _up_to(count):
    return f"""with recursive counted(n) as (
        select cast(0 as bigint) union all select n + 1 from counted where n + 1 < {count})"""


def _parts(*rows):
    values = ", ".join(f"({', '.join(repr(one) for one in (at, *row))})" for at, row in enumerate(rows))
    return f"(values {values}) as part"  # its columns are column1, column2 and so on


# References are scattered, as random ones are. The first person has 3% of the turns, and a tenth of all are in a DM.
_TURNS = """{counted} insert into turns
    select n, :workspace, cast(100000000000 + (n * 3 + :offset) * 2654435761 % 899999999999 as text), person,
        :workspace || case when n / 2 % 10 = 0 then '/@' || person else '/C1/' || n / 2 end, :now - (:turns - n) * :gap
    from (select n, :prefix || ({first} + case when n % 33 = 0 then 0 else n * 7919 % :people end) as person
          from counted) as spoken"""
_SAID = "Is there any tea left in the kitchen, or should I order some more for the visitors on Friday?"
_ENTRIES = _parts(
    ("said", f'{{"text":"{_SAID}","words":"{_SAID}"}}'),
    ("reply", '{"calls":[{"id":"CALL","name":"stock","arguments":"{}"}]}'),
    ("result", '{"call_id":"CALL","content":"7"}'),
    ("reply", '{"text":"There are seven boxes."}'),
)
_LINES = _parts(("model", "", ""), ("call", "stock", "7"), ("request", "", _SAID), ("answer", "", "There are seven."))
_HISTORY = (
    """insert into sessions (key, workspace, answered_at)
       select session, workspace, max(at) from turns group by session, workspace""",
    f"""insert into entries (workspace, session, ref, person, message, kind, body, at)
        select workspace, session, ref, person, case column1 when 0 then ref else '' end, column2,
            replace(column3, 'CALL', ref), at
        from turns cross join {_ENTRIES} order by at, ref, column1""",
    f"""insert into audit (workspace, at, ref, kind, person, session, subject, outcome, arguments, words, body)
        select workspace, at, ref, column2, person, session, column3, 'ok', '', column4, '{{"seconds":1.5}}'
        from turns cross join {_LINES} order by at, ref, column1""",
    """insert into seen (message, channel, workspace, session, at)
       select ref, case when session like '%/@%' then 'D' || person else 'C1' end, workspace, session, at from turns""",
    "insert into posts (key, workspace, channel, message, at) select ref, workspace, 'C1', ref, at from turns",
    """insert into actions (id, workspace, session, requester, state, revision, body, at)
       select ref, workspace, session, person, 'done', 3, replace(:action, :id, ref), at from turns where n % 10 = 0""",
    """insert into meetings (id, workspace, session, title, starts_at, ends_at, cancelled, body)
       select ref, workspace, session, 'Review', at + 1209600, at + 1211400, 0, replace(:meeting, :meeting_id, ref)
       from turns where n % 10 = 1""",
    """insert into occurrences (meeting, original, starts_at, ends_at)
       select id, starts_at, starts_at, ends_at from meetings""",
    """insert into attendees (meeting, workspace, person, name, reply, ends_at)
       select m.ref, m.workspace, t.person, t.person, 'yes', m.at + 1211400
       from turns m join turns t on t.workspace = m.workspace and t.n between m.n and m.n + 3
       where m.n % 10 = 1 on conflict do nothing""",
    """insert into result_cards (id, workspace, ref, body, at)
       select ref, workspace, ref, '{}', at from turns where n % 10 = 2""",
    """insert into held (id, workspace, owner, body, at)
       select ref, workspace, person, '{}', at from turns where n % 10 = 3""",
    """insert into spending (workspace, period, person, turns, tokens, cost, unpriced)
       select workspace, case when at > :now - 86400 then '2027-03' else '2027-02-' || (10 + n % 19) end, person,
           1, 900, 0.01, 0 from turns where true on conflict do nothing""",
    """insert into people (workspace, id, key, value)
       select distinct workspace, person, 'language', 'en' from turns""",
    """insert into roles (workspace, role, holder)
       select distinct workspace, 'support', '<@' || person || '>' from turns where person like '%7'""",
)
_HURRY = ("set work_mem = '256MB'", "set session_replication_role = replica")


def fill(location, size, action, meeting):
    """`action` and `meeting` are stored rows, which are repeated."""
    connection, turns = connect(location), size.messages // 4 // len(WORKSPACES)
    with connection.transaction(()), in_bulk(connection):
        tx = Tx(connection, MONDAY_MORNING, 0, set())
        for setting in _HURRY if tx.dialect == "postgresql" else ():
            tx.change(setting)
        tx.change("""create temporary table turns
            (n bigint, workspace text, ref text, person text, session text, at double precision)""")
        tx.change("create index turns_n on turns (workspace, n)")
        for offset, (workspace, prefix) in enumerate(WORKSPACES.values()):
            tx.change(
                _TURNS.format(counted=_up_to(turns), first=FIRST), workspace=workspace, prefix=prefix, offset=offset,
                now=tx.now, turns=turns, gap=89 * DAY / turns, people=size.people,
            )  # fmt: skip
        for sql in _HISTORY:
            tx.change(
                sql, now=tx.now, action=action["body"], id=action["id"], meeting=meeting["body"],
                meeting_id=meeting["id"],
            )  # fmt: skip
    if tx.dialect == "postgresql":
        tx.change("analyze")  # as autovacuum would have. Nobody does that for SQLite
    connection.close()


def fill_event(tx, workspace, count):
    sql = "select id from meetings where workspace = :workspace and title like 'Party%'"
    meeting_id = tx.value(sql, workspace=workspace)
    for number in range(count):
        meetings.set_attendee(tx, meeting_id, f"joiner{number}", name(number), "yes")
