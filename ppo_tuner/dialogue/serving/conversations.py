"""Each user's conversation with a server, kept in the bot's store from turn to turn.

A turn is one transaction, so a kill leaves all of it or none. Only a call to a caller's back end
commits it early. Its message is then in the store, and the turn is finished when its user is back.
"""

import time
from collections.abc import Callable
from datetime import datetime
from itertools import accumulate

from pydantic import BaseModel

from ppo_tuner.dialogue.serving.bot import Bot, Session
from ppo_tuner.dialogue.serving.choices import Choice, wants_a_yes
from ppo_tuner.dialogue.serving.state import State
from ppo_tuner.errors import InputError

IDLE_SECONDS = 3600  # after which a user's next message begins a new session
KEPT_SECONDS = 24 * 3600  # after which what was said is deleted
MOST_KEPT = 10_000  # conversations; the longest idle give way
_LONGEST_TRANSCRIPT = 30_000  # bytes, which is about 100 turns


class Message(BaseModel):
    """What a user sends. A client that gives an `id` can safely send it again."""

    text: str
    id: str | None = None


class Turn(BaseModel):
    """A message, and its answer."""

    message: Message
    text: str
    choices: list[Choice]
    wants_a_yes: bool
    is_done: bool  # it has made or changed a booking


class _Conversation(BaseModel):
    state: State | None = None
    turns: list[Turn] = []
    pending: tuple[Message, datetime] | None = None  # while it is being answered


def _answered(turns: list[Turn], message: Message) -> Turn | None:
    """Without an id, only the message that has just booked is known to be no new one."""
    if message.id is None:
        turns = [last for last in turns[-1:] if last.is_done and not last.wants_a_yes]
    return next((turn for turn in turns if turn.message == message), None)


def _latest(turns: list[Turn]) -> list[Turn]:
    sizes = accumulate(len(turn.model_dump_json().encode()) for turn in reversed(turns))
    return turns[len(turns) - sum(size <= _LONGEST_TRANSCRIPT for size in sizes) :]


class Conversations:
    """All users' conversations. Calls for one user must not overlap."""

    def __init__(self, bot: Bot, clock: Callable[[], float] = time.time) -> None:
        self._bot, self._store, self._clock = bot, bot.store, clock
        self.greeting = bot.session().respond("Hello").text  # which loads the understander too
        self._tidy()

    def answer(self, user: str, message: Message, after: str | None = None) -> list[Turn]:
        """Return the message's turn, after any that a kill kept from the user.

        `after` is the id of the last message whose answer the user has seen. If there is a later
        one, as from another tab, the message is left unanswered.
        """
        with self._store.transaction():
            conversation = self._load(user)
            late = self._finish(user, conversation)
            # A message cannot be the answer to a question that its user has yet to see.
            if late and (late[0].message == message or late[0].wants_a_yes):
                return late
            if known := _answered(conversation.turns, message):
                return [known]
            if conversation.turns and after not in (None, conversation.turns[-1].message.id):
                return late
            now = datetime.fromtimestamp(self._clock())
            return [*late, self._take_turn(user, conversation, message, now)]

    def transcript(self, user: str) -> list[Turn]:
        with self._store.transaction():
            self._finish(user, conversation := self._load(user))
            return conversation.turns

    def forget(self, user: str) -> None:
        """The user's bookings stay, and can be changed by their references."""
        with self._store.transaction():
            self._finish(user, self._load(user))
            self._store.run("DELETE FROM conversations WHERE user = ?", user)

    def _load(self, user: str) -> _Conversation:
        query = "SELECT body, ? - active FROM conversations WHERE user = ?"
        for body, idle in self._store.run(query, self._clock(), user):
            if idle < KEPT_SECONDS:
                conversation = _Conversation.model_validate_json(body)
                if conversation.pending and not self._has_unanswered_call(user):
                    conversation.pending = None  # it was only a search, and has left no trace
                if idle >= IDLE_SECONDS and not conversation.pending:
                    conversation.state = None
                return conversation
        self._tidy()
        return _Conversation()

    def _has_unanswered_call(self, user: str) -> bool:
        return bool(self._store.run("SELECT 1 FROM unanswered WHERE user = ?", user))

    def _save(self, user: str, conversation: _Conversation) -> None:
        body = conversation.model_dump_json()
        self._store.run("REPLACE INTO conversations VALUES (?, ?, ?)", user, self._clock(), body)

    def _tidy(self) -> None:
        """Delete those that are too old, and make room for one more."""
        self._store.run(
            """DELETE FROM conversations WHERE active <= max(?, ifnull(
                (SELECT active FROM conversations ORDER BY active DESC LIMIT 1 OFFSET ?), 0))""",
            self._clock() - KEPT_SECONDS,
            MOST_KEPT - 1,
        )

    def _finish(self, user: str, conversation: _Conversation) -> list[Turn]:
        """Take again a turn that was cut off in a transaction, which then has the same key."""
        if conversation.pending is None:
            return []
        turn = self._take_turn(user, conversation, *conversation.pending)
        self._store.run("DELETE FROM unanswered WHERE user = ?", user)
        return [turn]

    def _session(self, user: str, state: State | None, now: datetime) -> Session:
        try:
            return self._bot.session(state, user=user, now=now)
        except InputError:  # the owner has changed the services since
            return self._bot.session(user=user, now=now)

    def _take_turn(
        self, user: str, conversation: _Conversation, message: Message, now: datetime
    ) -> Turn:
        conversation.pending = message, now
        self._save(user, conversation)
        session = self._session(user, conversation.state, now)
        reply = session.respond(message.text)
        turn = Turn(
            message=message,
            text=reply.text,
            choices=self._bot.choices(reply),
            wants_a_yes=wants_a_yes(reply.acts),
            is_done=any(act.kind == "notify_success" for act in reply.acts),
        )
        conversation.turns = [*_latest(conversation.turns), turn]
        conversation.state, conversation.pending = None if reply.ended else session.state(), None
        self._save(user, conversation)
        return turn
