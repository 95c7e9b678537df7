"""The schema, as named steps. A released step never changes: append another.

Times are seconds since the epoch, flags are 0 or 1, and `body` is JSON whose shape the agent owns.
"""

from storage.documents_schema import DOCUMENT_INDEX, DOCUMENTS, FOLDERS
from storage.meeting_schema import MEETINGS

STEPS = {
    "initial": """
        create table workspaces (id text primary key, platform text not null);

        -- The inbox, the outbox and due jobs. Rows of one lane run in order, and a finished row is deleted.
        create table work (
            id {serial},
            workspace text not null,
            queue text not null,
            lane text not null,
            kind text not null,
            tag text not null,  -- a newer row with the same tag takes the place of one that has not been tried
            owner text not null default '',  -- whose request it is, so that people take turns
            body text not null,
            due_at double precision not null,
            leased integer not null default 0,  -- or the second at which the lease lapses
            fence integer not null default 0,  -- rises with every claim
            failures integer not null default 0,
            deaths integer not null default 0  -- of servers that held it
        );
        create index work_due on work (queue, leased, due_at);
        create index work_lane on work (queue, lane, id);

        create table seen (
            message text not null,
            channel text not null,
            workspace text not null,
            session text not null,
            at double precision not null,
            primary key (message, channel, workspace)
        );
        create index seen_age on seen (at);
        create index seen_direct on seen (at, channel, session) where session like '%/@%';

        create table posts (
            key text primary key,
            workspace text not null,
            channel text not null,
            message text not null,
            at double precision not null
        );
        create index posts_age on posts (at);

        -- What a button reveals to its owner alone.
        create table held (
            id text primary key,
            workspace text not null,
            owner text not null,
            body text not null,
            at double precision not null
        );
        create index held_owner on held (owner, workspace);
        create index held_age on held (workspace, at);

        create table sessions (
            key text primary key,
            workspace text not null,
            answered text not null default '',
            answered_at double precision not null default 0,
            fresh_start bigint not null default 0,  -- the first entry since the last reset
            window_start bigint not null default 0,  -- the first entry that the summary does not stand for
            summary text not null default '',
            summary_at double precision not null default 0,  -- of the oldest entry in it
            erasures integer not null default 0
        );
        create index sessions_age on sessions (answered_at);
        create index sessions_summary on sessions (workspace, summary_at) where summary <> '';

        create table entries (
            id {serial},
            workspace text not null,
            session text not null references sessions,
            ref text not null,
            origin text not null default '',  -- of what follows from a card: the turn or command that proposed it
            person text not null,  -- who wrote it, or whose turn it is part of
            message text not null,
            kind text not null,
            body text not null,
            at double precision not null
        );
        create index entries_session on entries (session, id);
        create index entries_age on entries (workspace, at);
        create index entries_person on entries (workspace, person) where person <> '';
        create index entries_message on entries (message) where message <> '';
        create index entries_picture on entries (session, id) where kind = 'picture';

        create table result_cards (
            id text primary key,
            workspace text not null,
            ref text not null,
            body text not null,
            at double precision not null
        );
        create index result_cards_ref on result_cards (ref);
        create index result_cards_age on result_cards (workspace, at);

        create table actions (
            id text primary key,
            workspace text not null,
            session text not null,
            requester text not null,
            state text not null,
            revision integer not null,
            body text not null,
            at double precision not null
        );
        create index actions_session on actions (session, requester, at);
        create index actions_requester on actions (workspace, requester);
        create index actions_state on actions (workspace, state, at);

        create table effects (
            key text primary key,
            workspace text not null,
            action text not null references actions on delete cascade,
            state text not null,
            starts integer not null,
            at double precision not null
        );
        create index effects_action on effects (action);

        -- Which workspace a person's DM is about, where the platform does not say.
        create table homes (
            platform text not null,
            person text not null,
            workspace text not null,
            at double precision not null,
            primary key (person, platform)
        );

        create table roles (
            workspace text not null,
            role text not null,
            holder text not null,
            primary key (workspace, role, holder)
        );
        create index roles_holder on roles (workspace, holder, role);

        create table settings (
            workspace text not null,
            channel text not null,
            key text not null,
            value text not null,
            primary key (workspace, channel, key)
        );

        create table audit (
            id {serial},
            workspace text not null,
            at double precision not null,
            ref text not null,
            kind text not null,
            person text not null,
            session text not null,
            message text not null default '',  -- of a request that no transcript holds
            subject text not null,
            outcome text not null,
            arguments text not null,  -- this and the next can be erased
            words text not null,
            body text not null,
            erased integer not null default 0  -- and so is every later line under its reference
        );
        create index audit_ref on audit (ref);
        create index audit_message on audit (message) where message <> '';
        create index audit_age on audit (workspace, at);
        create index audit_person on audit (workspace, person, id);
        create index audit_reasons on audit (workspace) where kind = 'action' and body like '%"reason"%';
        create index audit_deeds on audit (workspace, id) where kind in ('call', 'action', 'setting');
        create index audit_subject on audit (workspace, subject, id) where kind in ('call', 'action', 'setting');
        create index audit_both on audit (workspace, subject, person, id) where kind in ('call', 'action', 'setting');

        -- Running totals. A period is a day or a month, in ISO form, and the person '' is the whole workspace.
        create table spending (
            workspace text not null,
            period text not null,
            person text not null,
            turns bigint not null,
            tokens bigint not null,
            cost double precision not null,
            unpriced bigint not null,  -- tokens
            primary key (workspace, period, person)
        );
        create index spending_age on spending (period);

        create table tool_usage (
            workspace text not null,
            day text not null,
            tool text not null,
            measure text not null,
            total bigint not null,
            primary key (workspace, day, tool, measure)
        );
        create index tool_usage_age on tool_usage (day);

        -- When each problem was last seen.
        create table alerts (
            workspace text not null,
            key text not null,
            at double precision not null,
            primary key (workspace, key)
        );
    """,
    "meetings": MEETINGS,
    "documents": DOCUMENTS,
    "document_index": DOCUMENT_INDEX,
    "servers": """
        -- When any server was last connected to each platform, and how many have started in quick succession.
        create table presence (
            platform text primary key,
            connected_at double precision not null default 0,
            started_at double precision not null default 0,
            starts integer not null default 0
        );
    """,
    "folders": FOLDERS,
}
