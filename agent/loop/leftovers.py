"""What a turn that is given up may have left on show: the sign of a slow tool, or half an answer."""

from agent.actions.lifecycle import News
from agent.chat.events import Place
from agent.loop import signs
from agent.loop.session import Session
from agent.loop.voice import next_key
from storage.database import Tx


def clear(tx: Tx, place: Place, ref: str) -> str:
    """Takes down the sign, and returns the key under which a post replaces the preview."""
    try:
        session = Session.load(tx, place, ref, "")
    except ValueError:  # an unreadable transcript may be why the turn failed, and giving up must not fail too
        return f"{ref}:sorry"
    signs.take_down(tx, signs.sign_of(session))
    return next_key(session)


def after_news(tx: Tx, news: News) -> None:
    """It owes no apology, since the receipt has been shown, and it previews nothing."""
    clear(tx, news.place, news.ref)
