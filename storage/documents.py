"""Collections, their documents and their passages."""

from collections.abc import Iterable
from dataclasses import dataclass

from storage.database import Row, Tx


@dataclass(frozen=True, slots=True)
class Collection:
    id: int
    name: str
    roles: tuple[str, ...]
    about: str


def collections(tx: Tx, *, even_empty: bool = False) -> list[Collection]:
    """Those with something to search. An empty one keeps its roles, for what is added to it later."""
    rows = tx.rows(
        """select id, name, roles, about from collections c
           where :all = 1 or exists (select 1 from documents where collection = c.id) order by name""",
        all=int(even_empty),
    )
    return [Collection(row["id"], row["name"], tuple(row["roles"].split(",")), row["about"]) for row in rows]


def put_collection(tx: Tx, name: str, roles: Iterable[str], about: str) -> int:
    return int(
        tx.value(
            """insert into collections (name, roles, about) values (:name, :roles, :about)
               on conflict (name) do update set roles = excluded.roles, about = excluded.about returning id""",
            name=name,
            roles=",".join(roles),
            about=about,
        )
    )


def drop_collection(tx: Tx, name: str) -> None:
    tx.change("delete from collections where name = :name", name=name)


def folders(tx: Tx) -> list[Row]:
    return tx.rows(
        "select c.id, c.name as collection, c.roles, f.path from folders f join collections c on c.id = f.collection"
    )


def put_folder(tx: Tx, collection: int, path: str) -> None:
    tx.change(
        "insert into folders (collection, path) values (:collection, :path) on conflict do nothing",
        collection=collection,
        path=path,
    )


def drop_folder(tx: Tx, collection: int, path: str) -> None:
    tx.change("delete from folders where collection = :collection and path = :path", collection=collection, path=path)


def listing(tx: Tx) -> list[Row]:
    return tx.rows(
        """select d.id, c.name as collection, c.roles, d.path, d.name, d.digest, d.at,
                  (select count(*) from passages where document = d.id) as passages
           from documents d join collections c on c.id = d.collection order by c.name, d.path"""
    )


def put(
    tx: Tx, collection: int, path: str, name: str, digest: str, passages: Iterable[tuple[str, str, str, str]]
) -> None:
    """In place of any earlier version. A passage is its heading and its words, and then the terms of each."""
    tx.change("delete from documents where collection = :collection and path = :path", collection=collection, path=path)
    document = tx.value(
        """insert into documents (collection, path, name, digest, at)
           values (:collection, :path, :name, :digest, :now) returning id""",
        collection=collection,
        path=path,
        name=name,
        digest=digest,
        now=tx.now,
    )
    for heading, words, heading_terms, terms in passages:
        tx.change(
            """insert into passages (document, collection, heading, words, heading_terms, terms)
               values (:document, :collection, :heading, :words, :heading_terms, :terms)""",
            document=document,
            collection=collection,
            heading=heading,
            words=words,
            heading_terms=heading_terms,
            terms=terms,
        )


def remove(tx: Tx, document: int) -> None:
    tx.change("delete from documents where id = :id", id=document)


def passage(tx: Tx, passage_id: int) -> Row | None:
    return tx.row(
        "select d.name, p.heading, p.words from passages p join documents d on d.id = p.document where p.id = :id",
        id=passage_id,
    )
