"""The messages of one turn: each is previewed while it is written, and sent once it is stored."""

from agent.chat.cards import Answer, Card, Content, note
from agent.chat.outbox import Post, send, sent_as
from agent.chat.services import Services
from agent.chat.text import split
from agent.loop import prompt
from agent.loop.progress import Progress
from agent.loop.session import Session
from agent.models.transcript import Reply
from agent.policy.speaker import Speaker
from storage.database import Tx


def message_key(ref: str, session: str, number: int) -> str:
    """The further parts of a long one add ":0", ":1" and so on."""
    return f"{ref}:{session}:{number}"


def next_key(session: Session) -> str:
    """Named from the transcript, so that a turn resumed after a crash finds the preview it left."""
    texts = (entry.text for entry in session.this_turn if isinstance(entry, Reply) and entry.text)
    spoken = sum(bool(prompt.for_people(text, session.entries)) for text in texts)
    return message_key(session.ref, session.place.key, spoken)


class Voice:
    progress: Progress  # of the message in the making

    def __init__(self, services: Services, session: Session, speaker: Speaker, is_resumed: bool) -> None:
        self._services, self._session, self._speaker, self._is_resumed = services, session, speaker, is_resumed
        self.next_message()

    def next_message(self) -> None:
        self.progress = Progress(self._services, self._speaker, next_key(self._session), self.tidy)
        self.progress.doubtful = self._is_resumed

    def allow_previews(self, allowed: bool) -> None:
        self.progress.may_preview = allowed and not self._is_resumed

    def show_status(self, key: str, **values: object) -> None:
        self.progress.status = self._speaker.say_aloud(key, **values)

    def tidy(self, text: str) -> str:
        return prompt.for_people(text, self._session.entries) if text else ""

    def say(self, tx: Tx, what: str | Card) -> None:
        """Send the message that `progress` has been showing."""
        place, key = self._speaker.place, self.progress.key
        limit = self._services.platform(place).text_limit
        first, *rest = [what] if isinstance(what, Card) else list[Content](map(Answer, split(what, limit)))
        language = self._speaker.say_aloud.language
        send(tx, Post(place, key, first, language, self._speaker.person.id, self.progress.doubtful))
        for at, part in enumerate(rest):
            send(tx, Post(place, f"{key}:{at}", part, language))

    def say_nothing(self, tx: Tx) -> None:
        if sent_as(tx, self.progress.key):
            self.say(tx, note("…"))  # a preview from an attempt that came to nothing
