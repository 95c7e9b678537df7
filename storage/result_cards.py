"""What a Refresh button needs to run its tool again."""

from collections.abc import Iterable

from storage.database import Tx
from storage.lists import listed


def add(tx: Tx, card_id: str, workspace: str, ref: str, body: str) -> None:
    tx.change(
        """insert into result_cards (id, workspace, ref, body, at) values (:id, :workspace, :ref, :body, :now)
           on conflict (id) do update set body = excluded.body""",
        id=card_id, workspace=workspace, ref=ref, body=body, now=tx.now,
    )  # fmt: skip


def update(tx: Tx, card_id: str, body: str) -> None:
    tx.change("update result_cards set body = :body where id = :id", body=body, id=card_id)


def load(tx: Tx, card_id: str) -> str | None:
    body: str | None = tx.value("select body from result_cards where id = :id", id=card_id)
    return body


def remove_of_turns(tx: Tx, refs: Iterable[str]) -> None:
    for some, values in listed(refs):
        tx.change(f"delete from result_cards where ref in {some}", **values)
