"""The tables of the team's documents. They are the operator's, like tools.toml, and belong to no one workspace."""

DOCUMENTS = """
    create table collections (
        id {serial},
        name text not null unique,
        roles text not null,  -- separated by commas
        about text not null
    );

    create table documents (
        id {serial},
        collection bigint not null references collections on delete cascade,
        path text not null,  -- where the file was read
        name text not null,  -- what it is cited as
        digest text not null,
        at double precision not null,
        unique (collection, path)
    );

    -- The terms are words between spaces, made by the agent, so that no database has to understand Korean.
    create table passages (
        id {serial},
        document bigint not null references documents on delete cascade,
        collection bigint not null,
        heading text not null,
        words text not null,
        heading_terms text not null,
        terms text not null
    );
    create index passages_document on passages (document);
    create index passages_collection on passages (id, collection);  -- a search reads this, not the wide rows
"""

FOLDERS = """
    -- Those that were added whole. What is put in one later belongs to its collection too.
    create table folders (
        collection bigint not null references collections on delete cascade,
        path text not null,
        primary key (collection, path)
    );
"""

# SQLite's own; postgres_dialect.py has the other. Triggers fill it, so a copy of the tables above brings it along.
DOCUMENT_INDEX = """
    create virtual table passage_index using fts5 (
        heading_terms, terms, content = 'passages', content_rowid = 'id',
        tokenize = 'porter unicode61 remove_diacritics 2'
    );
    create trigger passage_added after insert on passages begin
        insert into passage_index (rowid, heading_terms, terms) values (new.id, new.heading_terms, new.terms);
    end;
    create trigger passage_removed after delete on passages begin
        insert into passage_index (passage_index, rowid, heading_terms, terms)
        values ('delete', old.id, old.heading_terms, old.terms);
    end;
"""
