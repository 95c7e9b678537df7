CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE TABLE workspaces (id text primary key, platform text not null);
CREATE TABLE work (
            id integer primary key autoincrement,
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
CREATE INDEX work_due on work (queue, leased, due_at);
CREATE INDEX work_lane on work (queue, lane, id);
CREATE TABLE seen (
            message text not null,
            channel text not null,
            workspace text not null,
            session text not null,
            at double precision not null,
            primary key (message, channel, workspace)
        );
CREATE INDEX seen_age on seen (at);
CREATE INDEX seen_direct on seen (at, channel, session) where session like '%/@%';
CREATE TABLE posts (
            key text primary key,
            workspace text not null,
            channel text not null,
            message text not null,
            at double precision not null
        );
CREATE INDEX posts_age on posts (at);
CREATE TABLE held (
            id text primary key,
            workspace text not null,
            owner text not null,
            body text not null,
            at double precision not null
        );
CREATE INDEX held_owner on held (owner, workspace);
CREATE INDEX held_age on held (workspace, at);
CREATE TABLE sessions (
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
CREATE INDEX sessions_age on sessions (answered_at);
CREATE INDEX sessions_summary on sessions (workspace, summary_at) where summary <> '';
CREATE TABLE entries (
            id integer primary key autoincrement,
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
CREATE INDEX entries_session on entries (session, id);
CREATE INDEX entries_age on entries (workspace, at);
CREATE INDEX entries_person on entries (workspace, person) where person <> '';
CREATE INDEX entries_message on entries (message) where message <> '';
CREATE INDEX entries_picture on entries (session, id) where kind = 'picture';
CREATE TABLE result_cards (
            id text primary key,
            workspace text not null,
            ref text not null,
            body text not null,
            at double precision not null
        );
CREATE INDEX result_cards_ref on result_cards (ref);
CREATE INDEX result_cards_age on result_cards (workspace, at);
CREATE TABLE actions (
            id text primary key,
            workspace text not null,
            session text not null,
            requester text not null,
            state text not null,
            revision integer not null,
            body text not null,
            at double precision not null
        );
CREATE INDEX actions_session on actions (session, requester, at);
CREATE INDEX actions_requester on actions (workspace, requester);
CREATE INDEX actions_state on actions (workspace, state, at);
CREATE TABLE effects (
            key text primary key,
            workspace text not null,
            action text not null references actions on delete cascade,
            state text not null,
            starts integer not null,
            at double precision not null
        );
CREATE INDEX effects_action on effects (action);
CREATE TABLE homes (
            platform text not null,
            person text not null,
            workspace text not null,
            at double precision not null,
            primary key (person, platform)
        );
CREATE TABLE roles (
            workspace text not null,
            role text not null,
            holder text not null,
            primary key (workspace, role, holder)
        );
CREATE INDEX roles_holder on roles (workspace, holder, role);
CREATE TABLE settings (
            workspace text not null,
            channel text not null,
            key text not null,
            value text not null,
            primary key (workspace, channel, key)
        );
CREATE TABLE audit (
            id integer primary key autoincrement,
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
CREATE INDEX audit_ref on audit (ref);
CREATE INDEX audit_message on audit (message) where message <> '';
CREATE INDEX audit_age on audit (workspace, at);
CREATE INDEX audit_person on audit (workspace, person, id);
CREATE INDEX audit_reasons on audit (workspace) where kind = 'action' and body like '%"reason"%';
CREATE INDEX audit_deeds on audit (workspace, id) where kind in ('call', 'action', 'setting');
CREATE INDEX audit_subject on audit (workspace, subject, id) where kind in ('call', 'action', 'setting');
CREATE INDEX audit_both on audit (workspace, subject, person, id) where kind in ('call', 'action', 'setting');
CREATE TABLE spending (
            workspace text not null,
            period text not null,
            person text not null,
            turns bigint not null,
            tokens bigint not null,
            cost double precision not null,
            unpriced bigint not null,  -- tokens
            primary key (workspace, period, person)
        );
CREATE INDEX spending_age on spending (period);
CREATE TABLE tool_usage (
            workspace text not null,
            day text not null,
            tool text not null,
            measure text not null,
            total bigint not null,
            primary key (workspace, day, tool, measure)
        );
CREATE INDEX tool_usage_age on tool_usage (day);
CREATE TABLE alerts (
            workspace text not null,
            key text not null,
            at double precision not null,
            primary key (workspace, key)
        );
CREATE TABLE people (
        workspace text not null,
        id text not null,
        key text not null,
        value text not null,
        primary key (workspace, id, key)
    );
CREATE TABLE meetings (
        id text primary key,
        workspace text not null,
        session text not null,
        title text not null,
        starts_at double precision not null,
        ends_at double precision not null,  -- of its last occurrence
        cancelled integer not null,
        body text not null
    );
CREATE INDEX meetings_session on meetings (session, ends_at);
CREATE INDEX meetings_age on meetings (workspace, ends_at);
CREATE TABLE occurrences (
        meeting text not null references meetings on delete cascade,
        original double precision not null,
        starts_at double precision not null,
        ends_at double precision not null,
        primary key (meeting, original)
    );
CREATE TABLE attendees (
        id integer primary key autoincrement,
        meeting text not null references meetings on delete cascade,
        workspace text not null,
        person text not null,
        name text not null,
        reply text not null,
        ends_at double precision not null,
        unique (meeting, person)
    );
CREATE INDEX attendees_person on attendees (workspace, person, ends_at);
CREATE TABLE polls (id text primary key, workspace text not null, body text not null);
CREATE TABLE deliveries (
        meeting text not null references meetings on delete cascade,
        target text not null,
        body text not null,
        primary key (meeting, target)
    );
CREATE TABLE links (
        id text primary key,
        workspace text not null,
        person text not null,
        at double precision not null,
        body text not null,
        entries text not null  -- of a feed, sealed
    );
CREATE INDEX links_person on links (workspace, person);
CREATE TABLE addresses (
        workspace text not null,
        person text not null,
        address text not null,
        proved integer not null,
        primary key (workspace, person)
    );
CREATE TABLE proofs (
        workspace text not null,
        person text not null,
        address text not null,
        code text not null,
        expires_at double precision not null,
        tries integer not null,
        primary key (workspace, person)
    );
CREATE TABLE collections (
        id integer primary key autoincrement,
        name text not null unique,
        roles text not null,  -- separated by commas
        about text not null
    );
CREATE TABLE documents (
        id integer primary key autoincrement,
        collection bigint not null references collections on delete cascade,
        path text not null,  -- where the file was read
        name text not null,  -- what it is cited as
        digest text not null,
        at double precision not null,
        unique (collection, path)
    );
CREATE TABLE passages (
        id integer primary key autoincrement,
        document bigint not null references documents on delete cascade,
        collection bigint not null,
        heading text not null,
        words text not null,
        heading_terms text not null,
        terms text not null
    );
CREATE INDEX passages_document on passages (document);
CREATE INDEX passages_collection on passages (id, collection);
CREATE VIRTUAL TABLE passage_index using fts5 (
        heading_terms, terms, content = 'passages', content_rowid = 'id',
        tokenize = 'porter unicode61 remove_diacritics 2'
    );
CREATE TRIGGER passage_added after insert on passages begin
        insert into passage_index (rowid, heading_terms, terms) values (new.id, new.heading_terms, new.terms);
    end;
CREATE TRIGGER passage_removed after delete on passages begin
        insert into passage_index (passage_index, rowid, heading_terms, terms)
        values ('delete', old.id, old.heading_terms, old.terms);
    end;
CREATE TABLE presence (
            platform text primary key,
            connected_at double precision not null default 0,
            started_at double precision not null default 0,
            starts integer not null default 0
        );
insert into _sqlite_migrations values (1, 'moim', 'initial', '2027-01-04 14:30:18.561259+00:00');
insert into _sqlite_migrations values (2, 'moim', 'meetings', '2027-01-04 14:30:18.573314+00:00');
insert into _sqlite_migrations values (3, 'moim', 'documents', '2027-01-04 14:30:18.587973+00:00');
insert into _sqlite_migrations values (4, 'moim', 'document_index', '2027-01-04 14:30:18.599094+00:00');
insert into _sqlite_migrations values (5, 'moim', 'servers', '2027-01-04 14:30:18.602628+00:00');
insert into work values (1, '', 'jobs', 'housekeeping', 'housekeeping', '', '', '""', 1803866400.0, 0, 0, 0, 0);
insert into work values (3, 'slack:T0MOIM', 'jobs', 'expire:moim-e2cf721e00d7-1', 'expire', '', '', '{"action":"e2cf721e00d7","version":1}', 1803866400.0, 0, 0, 0, 0);
insert into work values (10, 'slack:T0MOIM', 'jobs', 'remind:moim-e2cf721e00d7-1', 'remind', '', '', '{"meeting_id":"moim-e2cf721e00d7-1","since":1803862800.0}', 1803864600.0, 0, 0, 0, 0);
insert into work values (13, 'slack:T0MOIM', 'jobs', 'expire:moim-cbdcd635aef1-1', 'expire', '', '', '{"action":"cbdcd635aef1","version":1}', 1804122000.0, 0, 0, 0, 0);
insert into work values (17, 'slack:T0MOIM', 'jobs', 'nudge:cbdcd635aef1', 'nudge', '', '', '{"poll":"cbdcd635aef1"}', 1803906000.0, 0, 0, 0, 0);
insert into work values (18, 'slack:T0MOIM', 'jobs', 'close:cbdcd635aef1', 'close', 'cbdcd635aef1', '', '{"poll":"cbdcd635aef1"}', 1803949200.0, 0, 0, 0, 0);
insert into work values (21, 'slack:T0MOIM', 'jobs', 'expire:moim-dcb8f78c8883-1', 'expire', '', '', '{"action":"dcb8f78c8883","version":1}', 1804122001.0, 0, 0, 0, 0);
insert into seen values ('1803862800.000000', 'CGENERAL', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 1803862800.0);
insert into seen values ('1803862800.000007', 'CGENERAL', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', 1803862800.0);
insert into seen values ('1803862801.000001', 'CGENERAL', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862801.000001', 1803862801.0);
insert into posts values ('card:e2cf721e00d7', 'slack:T0MOIM', 'CGENERAL', '1803862800.000001', 1803862800.0);
insert into posts values ('moim-e2cf721e00d7-1:0:file:slack:T0MOIM/CGENERAL/1803862800.000000', 'slack:T0MOIM', 'CGENERAL', 'F00000011', 1803862800.0);
insert into posts values ('moim-e2cf721e00d7-1:slack:T0MOIM/CGENERAL/1803862800.000000', 'slack:T0MOIM', 'CGENERAL', '1803862800.000005', 1803862800.0);
insert into posts values ('c902aed17eae:slack:T0MOIM/CGENERAL/1803862800.000000:0', 'slack:T0MOIM', 'CGENERAL', '1803862800.000006', 1803862800.0);
insert into posts values ('card:cbdcd635aef1', 'slack:T0MOIM', 'CGENERAL', '1803862800.000008', 1803862800.0);
insert into posts values ('poll:cbdcd635aef1:slack:T0MOIM/CGENERAL/1803862800.000007', 'slack:T0MOIM', 'CGENERAL', '1803862801.000000', 1803862801.0);
insert into posts values ('card:dcb8f78c8883', 'slack:T0MOIM', 'CGENERAL', '1803862802.000000', 1803862802.0);
insert into sessions values ('slack:T0MOIM/CGENERAL/1803862800.000000', 'slack:T0MOIM', 'UALEX', 1803862800.0, 0, 0, '', 0.0, 0);
insert into sessions values ('slack:T0MOIM/CGENERAL/1803862800.000007', 'slack:T0MOIM', 'UALEX', 1803862800.0, 0, 0, '', 0.0, 0);
insert into sessions values ('slack:T0MOIM/CGENERAL/1803862801.000001', 'slack:T0MOIM', 'UALEX', 1803862801.0, 0, 0, '', 0.0, 0);
insert into entries values (1, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'dba7ad81a9fc', 'dba7ad81a9fc', 'UALEX', '1803862800.000000', 'said', '{"text":"From <@UALEX|Alex Kim>, Mon 2027-03-01 10:00 KST:\nbook today 11am","author":"UALEX","words":"book today 11am","at":1803862800.0,"message":"1803862800.000000"}', 1803862800.0);
insert into entries values (2, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'dba7ad81a9fc', 'dba7ad81a9fc', 'UALEX', '', 'reply', '{"calls":[{"id":"call_1_0","name":"schedule_meeting","arguments":"{\"title\": \"Review\", \"when\": \"today 11am\", \"attendees\": [\"Minji\"]}"}],"opaque":{"openai:gpt-6.2-sol:a546b4b0":[{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"sealed-1"},{"id":"fc_1_0","call_id":"call_1_0","status":"completed","type":"function_call","name":"schedule_meeting","arguments":"{\"title\": \"Review\", \"when\": \"today 11am\", \"attendees\": [\"Minji\"]}"}]}}', 1803862800.0);
insert into entries values (3, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'dba7ad81a9fc', 'dba7ad81a9fc', 'UALEX', '', 'result', '{"call_id":"call_1_0","content":"{\"status\":\"awaiting_confirmation\",\"card\":\"e2cf721e00d7\",\"shown\":{\"When\":\"Mon, Mar 1, 2027, 11:00 AM – 11:30 AM (Asia/Seoul)\",\"Length\":\"30 min\",\"People\":\"Alex Kim, Minji Park\"}}"}', 1803862800.0);
insert into entries values (4, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'c902aed17eae', 'dba7ad81a9fc', 'UALEX', '', 'said', '{"text":"Note: Card e2cf721e00d7 (schedule_meeting) is now done.\nEveryone has seen this, so do not repeat it. If they asked for something else too, do that now. Otherwise reply with the one word NO_REPLY"}', 1803862800.0);
insert into entries values (5, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'c902aed17eae', 'dba7ad81a9fc', 'UALEX', '', 'reply', '{"text":"{\"status\":\"awaiting_confirmation\",\"card\":\"e2cf721e00d7\",\"shown\":{\"When\":\"Mon, Mar 1, 2027, 11:00 AM – 11:30 AM (Asia/Seoul)\",\"Length\":\"30 min\",\"People\":\"Alex Kim, Minji Park\"}}","opaque":{"openai:gpt-6.2-sol:a546b4b0":[{"id":"rs_2","type":"reasoning","summary":[],"encrypted_content":"sealed-2"},{"id":"msg_2","type":"message","role":"assistant","content":[{"type":"output_text","text":"{\"status\":\"awaiting_confirmation\",\"card\":\"e2cf721e00d7\",\"shown\":{\"When\":\"Mon, Mar 1, 2027, 11:00 AM – 11:30 AM (Asia/Seoul)\",\"Length\":\"30 min\",\"People\":\"Alex Kim, Minji Park\"}}","annotations":[]}],"status":"completed","phase":"final_answer"}]}}', 1803862800.0);
insert into entries values (6, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', 'ce9d25332ca2', 'ce9d25332ca2', 'UALEX', '1803862800.000007', 'said', '{"text":"From <@UALEX|Alex Kim>, Mon 2027-03-01 10:00 KST:\nfind a time next week","author":"UALEX","words":"find a time next week","at":1803862800.000007,"message":"1803862800.000007"}', 1803862800.0);
insert into entries values (7, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', 'ce9d25332ca2', 'ce9d25332ca2', 'UALEX', '', 'reply', '{"calls":[{"id":"call_3_0","name":"schedule_meeting","arguments":"{\"title\": \"Review\", \"when\": \"next week\", \"attendees\": [\"Minji\"]}"}],"opaque":{"openai:gpt-6.2-sol:a546b4b0":[{"id":"rs_3","type":"reasoning","summary":[],"encrypted_content":"sealed-3"},{"id":"fc_3_0","call_id":"call_3_0","status":"completed","type":"function_call","name":"schedule_meeting","arguments":"{\"title\": \"Review\", \"when\": \"next week\", \"attendees\": [\"Minji\"]}"}]}}', 1803862800.0);
insert into entries values (8, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', 'ce9d25332ca2', 'ce9d25332ca2', 'UALEX', '', 'result', '{"call_id":"call_3_0","content":"{\"status\":\"awaiting_confirmation\",\"card\":\"cbdcd635aef1\",\"shown\":{\"When\":\"Mon, Mar 8, 2027, 9:00 AM – 9:30 AM (Asia/Seoul)\",\"Length\":\"30 min\",\"People\":\"Alex Kim, Minji Park\",\"● Mon Mar 8 9:00 AM\":\"In everyone''s hours, no known clash\",\"○ Tue Mar 9 11:00 AM\":\"In everyone''s hours, no known clash\",\"○ Wed Mar 10 1:00 PM\":\"In everyone''s hours, no known clash\",\"Calendar unknown\":\"everyone''s · /moim calendar\",\"8–20 h, a square an hour\":\"🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Mon Mar 8\\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Tue Mar 9\\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Wed Mar 10\\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Thu Mar 11\\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Fri Mar 12\\n🟦 no known clash 🟨 most 🟧 few 🟥 none\"}}"}', 1803862800.0);
insert into entries values (9, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', 'ce9d25332ca2', 'UALEX', '', 'said', '{"text":"Note: Card cbdcd635aef1 (schedule_meeting) is now replaced."}', 1803862801.0);
insert into entries values (10, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862801.000001', 'feab0697690c', 'feab0697690c', 'UALEX', '1803862801.000001', 'said', '{"text":"From <@UALEX|Alex Kim>, Mon 2027-03-01 10:00 KST:\nticket","author":"UALEX","words":"ticket","at":1803862801.000001,"message":"1803862801.000001"}', 1803862801.0);
insert into entries values (11, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862801.000001', 'feab0697690c', 'feab0697690c', 'UALEX', '', 'reply', '{"calls":[{"id":"call_4_0","name":"open_ticket","arguments":"{\"title\": \"Printer\"}"}],"opaque":{"openai:gpt-6.2-sol:a546b4b0":[{"id":"rs_4","type":"reasoning","summary":[],"encrypted_content":"sealed-4"},{"id":"fc_4_0","call_id":"call_4_0","status":"completed","type":"function_call","name":"open_ticket","arguments":"{\"title\": \"Printer\"}"}]}}', 1803862801.0);
insert into entries values (12, 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862801.000001', 'feab0697690c', 'feab0697690c', 'UALEX', '', 'result', '{"call_id":"call_4_0","content":"{\"status\":\"awaiting_confirmation\",\"card\":\"dcb8f78c8883\",\"shown\":{\"Title\":\"Printer\",\"Priority\":\"3\"}}"}', 1803862801.0);
insert into actions values ('e2cf721e00d7', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'UALEX', 'done', 4, '{"id":"e2cf721e00d7","ref":"dba7ad81a9fc","place":{"workspace":"slack:T0MOIM","channel":"CGENERAL","thread":"1803862800.000000","person":"","fallback":null,"is_group_dm":false},"requester":{"person":"UALEX","name":"Alex Kim"},"language":"en","by_model":true,"proposal":{"request":{"tool":"schedule_meeting","arguments":{"title":"Review","when":"2027-03-01T11:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"},"at":1803862800.0,"said":null,"previous":null,"memo":null},"plan":{"title":"Review","fields":[{"label":"When","value":[{"start":1803866400.0,"end":1803868200.0,"label":"Mon, Mar 1, 2027, 11:00 AM – 11:30 AM (Asia/Seoul)"}]},{"label":"Length","value":["30 min"]},{"label":"People","value":[{"person":"UALEX","name":"Alex Kim"},", ",{"person":"UMINJI","name":"Minji Park"}]}],"arguments":{"change":{"meeting":{"title":"Review","starts_at":1803866400.0,"ends_at":1803868200.0,"zone":"Asia/Seoul","organiser":{"person":"UALEX","name":"Alex Kim","zone":"Asia/Seoul","optional":false},"invitees":[{"person":"UMINJI","name":"Minji Park","zone":"Asia/Seoul","optional":false}],"rule":"","moved":[],"skipped":[],"room":"","location":"","agenda":"","capacity":null,"is_listed":false},"meeting_id":"","sequence":0,"only":null,"clashes":[],"replies":{}}},"remarks":["Public holiday: Minji Park"],"alternatives":[],"approvers":[],"valid_until":1803866400.0,"is_final":false,"restated":{"title":"Review","when":"2027-03-01T11:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"},"inputs":[{"name":"title","label":"Title","value":"Review","hint":"","required":true,"kind":"text"},{"name":"when","label":"When","value":"2027-03-01 11:00","hint":"Such as: tomorrow 3pm; next week, afternoons; every Tuesday 10am","required":false,"kind":"text"},{"name":"duration","label":"Length","value":"30 min","hint":"Such as: 45 min, 1h30","required":false,"kind":"text"},{"name":"attendees","label":"People","value":"<@UMINJI>","hint":"","required":false,"kind":"people"},{"name":"where","label":"Where","value":"","hint":"A place, a link, a room, or: any room","required":false,"kind":"text"}],"handoffs":{},"memo":{"sought":null,"once":false,"listed":false,"poll":""}},"approver_roles":[],"approvers":{},"reversible":true,"unaudited":[],"withheld":[]},"fingerprints":["f4e04413b9f37096"],"state":"done","undoing":false,"version":1,"revision":4,"expires_at":1803866400.0,"confirmed_by":{"person":"UALEX","name":"Alex Kim"},"decided_by":{"person":"UALEX","name":"Alex Kim"},"has_result":true,"result":{"meeting":null,"meeting_id":"moim-e2cf721e00d7-1","sequence":0,"only":null,"clashes":[],"replies":{}},"receipt":"","reached":[],"links":[{"url":"https://calendar.google.com/calendar/render?action=TEMPLATE&text=Review&dates=20270301T020000Z%2F20270301T023000Z","label":"Add to Google"},{"url":"https://outlook.office.com/calendar/0/deeplink/compose?subject=Review&startdt=2027-03-01T02%3A00%3A00Z&enddt=2027-03-01T02%3A30%3A00Z&rru=addevent","label":"Add to Outlook"}],"problem":"","hidden":[]}', 1803862800.0);
insert into actions values ('cbdcd635aef1', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000007', 'UALEX', 'replaced', 2, '{"id":"cbdcd635aef1","ref":"ce9d25332ca2","place":{"workspace":"slack:T0MOIM","channel":"CGENERAL","thread":"1803862800.000007","person":"","fallback":null,"is_group_dm":false},"requester":{"person":"UALEX","name":"Alex Kim"},"language":"en","by_model":true,"proposal":{"request":{"tool":"schedule_meeting","arguments":{"title":"Review","when":"2027-03-08T09:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"},"at":1803862800.000007,"said":null,"previous":null,"memo":null},"plan":{"title":"Review","fields":[{"label":"When","value":[{"start":1804464000.0,"end":1804465800.0,"label":"Mon, Mar 8, 2027, 9:00 AM – 9:30 AM (Asia/Seoul)"}]},{"label":"Length","value":["30 min"]},{"label":"People","value":[{"person":"UALEX","name":"Alex Kim"},", ",{"person":"UMINJI","name":"Minji Park"}]},{"label":"● Mon Mar 8 9:00 AM","value":["In everyone''s hours, no known clash"]},{"label":"○ Tue Mar 9 11:00 AM","value":["In everyone''s hours, no known clash"]},{"label":"○ Wed Mar 10 1:00 PM","value":["In everyone''s hours, no known clash"]},{"label":"Calendar unknown","value":["everyone''s"," · /moim calendar"]},{"label":"8–20 h, a square an hour","value":["🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Mon Mar 8\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Tue Mar 9\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Wed Mar 10\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Thu Mar 11\n🟨🟦🟦🟦🟦🟦🟦🟦🟦🟦🟨🟨 Fri Mar 12\n🟦 no known clash 🟨 most 🟧 few 🟥 none"]}],"arguments":{"change":{"meeting":{"title":"Review","starts_at":1804464000.0,"ends_at":1804465800.0,"zone":"Asia/Seoul","organiser":{"person":"UALEX","name":"Alex Kim","zone":"Asia/Seoul","optional":false},"invitees":[{"person":"UMINJI","name":"Minji Park","zone":"Asia/Seoul","optional":false}],"rule":"","moved":[],"skipped":[],"room":"","location":"","agenda":"","capacity":null,"is_listed":false},"meeting_id":"","sequence":0,"only":null,"clashes":[],"replies":{}}},"remarks":[],"alternatives":[{"label":"Tue Mar 9 11:00 AM instead","changes":{"when":"2027-03-09T11:00+09:00"},"memo":{"sought":{"windows":[[1804431600.0,1805036400.0]],"starts":[],"any_hour":false,"any_day":false,"whose":"Alex Kim","zone":"Asia/Seoul","offered":[1804464000.0,1804557600.0,1804651200.0]},"once":false,"listed":false,"poll":""}},{"label":"Wed Mar 10 1:00 PM instead","changes":{"when":"2027-03-10T13:00+09:00"},"memo":{"sought":{"windows":[[1804431600.0,1805036400.0]],"starts":[],"any_hour":false,"any_day":false,"whose":"Alex Kim","zone":"Asia/Seoul","offered":[1804464000.0,1804557600.0,1804651200.0]},"once":false,"listed":false,"poll":""}}],"approvers":[],"valid_until":1804464000.0,"is_final":false,"restated":{"title":"Review","when":"2027-03-08T09:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"},"inputs":[{"name":"title","label":"Title","value":"Review","hint":"","required":true,"kind":"text"},{"name":"when","label":"When","value":"2027-03-08 09:00","hint":"Such as: tomorrow 3pm; next week, afternoons; every Tuesday 10am","required":false,"kind":"text"},{"name":"duration","label":"Length","value":"30 min","hint":"Such as: 45 min, 1h30","required":false,"kind":"text"},{"name":"attendees","label":"People","value":"<@UMINJI>","hint":"","required":false,"kind":"people"},{"name":"where","label":"Where","value":"","hint":"A place, a link, a room, or: any room","required":false,"kind":"text"}],"handoffs":{"ask":"Ask attendees"},"memo":{"sought":{"windows":[[1804431600.0,1805036400.0]],"starts":[],"any_hour":false,"any_day":false,"whose":"Alex Kim","zone":"Asia/Seoul","offered":[1804464000.0,1804557600.0,1804651200.0]},"once":false,"listed":false,"poll":""}},"approver_roles":[],"approvers":{},"reversible":true,"unaudited":[],"withheld":[]},"fingerprints":["58d1f319bfec5057"],"state":"replaced","undoing":false,"version":1,"revision":2,"expires_at":1804122000.0,"confirmed_by":null,"decided_by":{"person":"UALEX","name":"Alex Kim"},"has_result":false,"result":null,"receipt":"","reached":[],"links":[],"problem":"","hidden":[]}', 1803862800.0);
insert into actions values ('dcb8f78c8883', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862801.000001', 'UALEX', 'proposed', 1, '{"id":"dcb8f78c8883","ref":"feab0697690c","place":{"workspace":"slack:T0MOIM","channel":"CGENERAL","thread":"1803862801.000001","person":"","fallback":null,"is_group_dm":false},"requester":{"person":"UALEX","name":"Alex Kim"},"language":"en","by_model":true,"proposal":{"request":{"tool":"open_ticket","arguments":{"title":"Printer"},"at":1803862801.000001,"said":null,"previous":null,"memo":null},"plan":{"title":"Open ticket","fields":[{"label":"Title","value":["Printer"]},{"label":"Priority","value":["3"]}],"arguments":{"priority":3,"title":"Printer"},"remarks":[],"alternatives":[],"approvers":[],"valid_until":null,"is_final":false,"restated":null,"inputs":[],"handoffs":{},"memo":null},"approver_roles":[],"approvers":{},"reversible":true,"unaudited":[],"withheld":[]},"fingerprints":["ccac98b038dcbd12"],"state":"proposed","undoing":false,"version":1,"revision":1,"expires_at":1804122001.0,"confirmed_by":null,"decided_by":null,"has_result":false,"result":null,"receipt":"","reached":[],"links":[],"problem":"","hidden":[]}', 1803862801.0);
insert into effects values ('moim-e2cf721e00d7-1', 'slack:T0MOIM', 'e2cf721e00d7', 'done', 1, 1803862800.0);
insert into audit values (1, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'model', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'openai:gpt-6.2-sol', 'ok', '', '', '{"input_tokens":2056,"cached_tokens":1028,"output_tokens":13,"cost":0.0022888,"attempts":1,"seconds":0.0}', 0);
insert into audit values (2, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'schedule_meeting', 'proposed', '{"title":"Review","when":"2027-03-01T11:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"}', '', '{"card":"e2cf721e00d7","by":"UALEX"}', 0);
insert into audit values (3, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'call', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'schedule_meeting', 'card', '{"title":"Review","when":"today 11am","attendees":["Minji"]}', '', '{"attempts":0,"seconds":0}', 0);
insert into audit values (4, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'request', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', '', 'mention', '', 'book today 11am', '{}', 0);
insert into audit values (5, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'answer', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', '', 'awaiting_confirmation', '', '', '{"seconds":0.0}', 0);
insert into audit values (6, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'schedule_meeting', 'running', '{"title":"Review","when":"2027-03-01T11:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"}', '', '{"card":"e2cf721e00d7","by":"UALEX","confirmed_by":"UALEX"}', 0);
insert into audit values (7, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'schedule_meeting', 'done', '{"title":"Review","when":"2027-03-01T11:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"}', '{"meeting":null,"meeting_id":"moim-e2cf721e00d7-1","sequence":0,"only":null,"clashes":[],"replies":{}}', '{"card":"e2cf721e00d7","confirmed_by":"UALEX","attempts":1,"seconds":0.0}', 0);
insert into audit values (8, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'model', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', 'openai:gpt-6.2-sol', 'ok', '', '', '{"input_tokens":2247,"cached_tokens":1123,"output_tokens":36,"cost":0.0027203,"attempts":1,"seconds":0.0}', 0);
insert into audit values (9, 'slack:T0MOIM', 1803862800.0, 'dba7ad81a9fc', 'answer', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000000', '', '', 'answered', '', '{"status":"awaiting_confirmation","card":"e2cf721e00d7","shown":{"When":"Mon, Mar 1, 2027, 11:00 AM – 11:30 AM (Asia/Seoul)","Length":"30 min","People":"Alex Kim, Minji Park"}}', '{"seconds":0.0}', 0);
insert into audit values (10, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'model', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', 'openai:gpt-6.2-sol', 'ok', '', '', '{"input_tokens":2057,"cached_tokens":1028,"output_tokens":13,"cost":0.0022908,"attempts":1,"seconds":0.0}', 0);
insert into audit values (11, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', 'schedule_meeting', 'proposed', '{"title":"Review","when":"2027-03-08T09:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"}', '', '{"card":"cbdcd635aef1","by":"UALEX"}', 0);
insert into audit values (12, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'call', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', 'schedule_meeting', 'card', '{"title":"Review","when":"next week","attendees":["Minji"]}', '', '{"attempts":0,"seconds":0}', 0);
insert into audit values (13, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'request', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', '', 'mention', '', 'find a time next week', '{}', 0);
insert into audit values (14, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'answer', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', '', 'awaiting_confirmation', '', '', '{"seconds":-0.0}', 0);
insert into audit values (15, 'slack:T0MOIM', 1803862800.0, 'ce9d25332ca2', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862800.000007', '', 'schedule_meeting', 'replaced', '{"title":"Review","when":"2027-03-08T09:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"}', '', '{"card":"cbdcd635aef1","by":"UALEX"}', 0);
insert into audit values (16, 'slack:T0MOIM', 1803862801.0, 'feab0697690c', 'model', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862801.000001', '', 'openai:gpt-6.2-sol', 'ok', '', '', '{"input_tokens":2053,"cached_tokens":1026,"output_tokens":4,"cost":0.0021966,"attempts":1,"seconds":0.0}', 0);
insert into audit values (17, 'slack:T0MOIM', 1803862801.0, 'feab0697690c', 'action', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862801.000001', '', 'open_ticket', 'proposed', '{"title":"Printer"}', '', '{"card":"dcb8f78c8883","by":"UALEX"}', 0);
insert into audit values (18, 'slack:T0MOIM', 1803862801.0, 'feab0697690c', 'call', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862801.000001', '', 'open_ticket', 'card', '{"title":"Printer"}', '', '{"attempts":0,"seconds":0}', 0);
insert into audit values (19, 'slack:T0MOIM', 1803862801.0, 'feab0697690c', 'request', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862801.000001', '', '', 'mention', '', 'ticket', '{}', 0);
insert into audit values (20, 'slack:T0MOIM', 1803862801.0, 'feab0697690c', 'answer', 'UALEX', 'slack:T0MOIM/CGENERAL/1803862801.000001', '', '', 'awaiting_confirmation', '', '', '{"seconds":-0.0}', 0);
insert into spending values ('slack:T0MOIM', '2027-03-01', '', 3, 8479, 9.49650000000000146793e-03, 0);
insert into spending values ('slack:T0MOIM', '2027-03', '', 3, 8479, 9.49650000000000146793e-03, 0);
insert into spending values ('slack:T0MOIM', '2027-03-01', 'UALEX', 3, 8479, 9.49650000000000146793e-03, 0);
insert into spending values ('slack:T0MOIM', '2027-03', 'UALEX', 3, 8479, 9.49650000000000146793e-03, 0);
insert into tool_usage values ('slack:T0MOIM', '2027-03-01', 'schedule_meeting', 'calls', 2);
insert into tool_usage values ('slack:T0MOIM', '2027-03-01', 'open_ticket', 'calls', 1);
insert into meetings values ('moim-e2cf721e00d7-1', 'slack:T0MOIM', 'slack:T0MOIM/CGENERAL/1803862800.000000', 'Review', 1803866400.0, 1803868200.0, 0, '{"id":"moim-e2cf721e00d7-1","meeting":{"title":"Review","starts_at":1803866400.0,"ends_at":1803868200.0,"zone":"Asia/Seoul","organiser":{"person":"UALEX","name":"Alex Kim","zone":"Asia/Seoul","optional":false},"invitees":[{"person":"UMINJI","name":"Minji Park","zone":"Asia/Seoul","optional":false}],"rule":"","moved":[],"skipped":[],"room":"","location":"","agenda":"","capacity":null,"is_listed":false},"place":{"workspace":"slack:T0MOIM","channel":"CGENERAL","thread":"1803862800.000000","person":"","fallback":null,"is_group_dm":false},"language":"en","sequence":0,"cancelled":false,"apart":[],"changed_by":"moim-e2cf721e00d7-1","before":null,"replies_before":{},"timed_at":1803862800.0,"can_be_listed":false}');
insert into occurrences values ('moim-e2cf721e00d7-1', 1803866400.0, 1803866400.0, 1803868200.0);
insert into attendees values (1, 'moim-e2cf721e00d7-1', 'slack:T0MOIM', 'UALEX', 'Alex Kim', '', 1803868200.0);
insert into attendees values (2, 'moim-e2cf721e00d7-1', 'slack:T0MOIM', 'UMINJI', 'Minji Park', '', 1803868200.0);
insert into polls values ('cbdcd635aef1', 'slack:T0MOIM', '{"id":"cbdcd635aef1","place":{"workspace":"slack:T0MOIM","channel":"CGENERAL","thread":"1803862800.000007","person":"","fallback":null,"is_group_dm":false},"language":"en","request":{"tool":"schedule_meeting","arguments":{"title":"Review","when":"2027-03-08T09:00+09:00","attendees":["<@UMINJI>"],"duration":"30 min"},"at":1803862800.000007,"said":null,"previous":{"change":{"meeting":{"title":"Review","starts_at":1804464000.0,"ends_at":1804465800.0,"zone":"Asia/Seoul","organiser":{"person":"UALEX","name":"Alex Kim","zone":"Asia/Seoul","optional":false},"invitees":[{"person":"UMINJI","name":"Minji Park","zone":"Asia/Seoul","optional":false}],"rule":"","moved":[],"skipped":[],"room":"","location":"","agenda":"","capacity":null,"is_listed":false},"meeting_id":"","sequence":0,"only":null,"clashes":[],"replies":{}}},"memo":null},"meeting":{"title":"Review","starts_at":1804464000.0,"ends_at":1804465800.0,"zone":"Asia/Seoul","organiser":{"person":"UALEX","name":"Alex Kim","zone":"Asia/Seoul","optional":false},"invitees":[{"person":"UMINJI","name":"Minji Park","zone":"Asia/Seoul","optional":false}],"rule":"","moved":[],"skipped":[],"room":"","location":"","agenda":"","capacity":null,"is_listed":false},"sought":{"windows":[[1804431600.0,1805036400.0]],"starts":[],"any_hour":false,"any_day":false,"whose":"Alex Kim","zone":"Asia/Seoul","offered":[1804464000.0,1804557600.0,1804651200.0]},"deadline":1803949200.0,"apart":[],"votes":{},"offered":{}}');
delete from sqlite_sequence;
insert into sqlite_sequence values ('work', 22);
insert into sqlite_sequence values ('audit', 20);
insert into sqlite_sequence values ('entries', 12);
insert into sqlite_sequence values ('attendees', 2);
