"""Serves a dialogue policy to the users of another program."""

import copy
import numbers
import os
import threading
from collections.abc import Iterable, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

from ppo_tuner.common.defaults import DATA_VARIABLE, SCRIPTED
from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.environment import World
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving.backends import Backend, CallerDesk
from ppo_tuner.dialogue.serving.choices import Choice
from ppo_tuner.dialogue.serving.exchange import System
from ppo_tuner.dialogue.serving.listener import Listener, OwnUnderstander, checked_turn
from ppo_tuner.dialogue.serving.responder import Responder
from ppo_tuner.dialogue.serving.state import State, now_of
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError


class Reply(NamedTuple):
    """A bot's turn, as acts and as text. It has `ended` once the bot has said goodbye."""

    acts: list[Act]
    text: str
    ended: bool
    understood: list[Act]  # the user's turn, as the bot took it


def _check_now(now: Any) -> None:
    if not (now is None or isinstance(now, datetime)):
        raise InputError(f"now is {now!r}. Give a datetime.")


class Session:
    """One user's dialogue with a `Bot`. Threads that share it take turns."""

    __slots__ = "_listener", "_lock", "_responder", "_state"

    def __init__(self, responder: Responder, listener: Listener, state: State) -> None:
        self._responder, self._listener = responder, listener
        self._state, self._lock = state, threading.Lock()

    @property
    def topic(self) -> Topic | None:
        """The service under discussion; None before the user has named one."""
        return self._responder.topic(self._state)

    def respond(self, acts: str | Iterable[Act]) -> Reply:
        """Take the user's turn, as text or as acts, and return the bot's, which is never empty.

        Raises InputError, and changes nothing, if an act has an unknown kind, service or slot.
        """
        with self._lock:
            if isinstance(acts, str):
                after = [Act(*act) for act in self._state["said"]]
                heard = self._listener.understand(acts, after, now_of(self._state), self.topic)
                answer = self._responder.respond_to_text(self._state, heard)
            else:
                answer = self._responder.respond(self._state, heard := checked_turn(acts))
            self._state, said, text = answer
        return Reply(said, text, any(act.kind == "goodbye" for act in said), heard)

    def state(self) -> dict[str, Any]:
        """Return plain JSON from which `Bot.session` goes on, in this process or another."""
        return copy.deepcopy(self._state)


def _named_data() -> Path | None:
    return Path(named) if (named := os.environ.get(DATA_VARIABLE)) else None


def _own_world(trained_on: str) -> World:
    """Open the data that a model was trained on. Any other would give fluent, false answers."""
    if (town := open_world(None)).origin.data == trained_on:
        return town
    if (named := _named_data()) and (world := open_world(named)).origin.data == trained_on:
        return world
    fault = f"{DATA_VARIABLE} names other data, {named}" if named else "no data is named"
    raise InputError(
        f"The model was trained on {trained_on}, and {fault}. Name its folder with --data, with "
        f"the argument `data` of Bot.load, or in {DATA_VARIABLE}."
    )


def _served(world: World, layout: Layout | None = None) -> SchemaWorld:
    """Real users meet the tracker that realistic ones do."""
    return cast(SchemaWorld, world.with_users(1, layout))


def _load_system(
    model: Path, data: Path | None, network: str | type | None
) -> tuple[SchemaWorld, System]:
    from ppo_tuner.dialogue.model_file import check_fit, is_shipped, load_model  # torch is slow
    from ppo_tuner.rl.torch_state import default_state

    with default_state():
        loaded = load_model(model, networks=network)
    if data or is_shipped(model):
        world = open_world(data or _named_data())
    else:
        world = _own_world(loaded.origin.data)
    check_fit(loaded, served := _served(world, loaded.policy.layout), is_scored=False)
    return served, System(loaded.policy.act, served.view)


class Bot:
    """A policy, its services and a back end. It serves any number of sessions, from any thread."""

    def __init__(self, responder: Responder, listener: Listener, data: str) -> None:
        self._responder, self._listener, self.store = responder, listener, responder.store
        self.data = data  # its name, for messages

    @classmethod
    def load(
        cls,
        model: str | PathLike[str],
        data: str | PathLike[str] | None = None,
        backend: Backend | None = None,
        *,
        split: str | None = None,
        network: str | type | None = None,
        timeout: float | None = None,
        store: str | PathLike[str] | None = None,
        understander: OwnUnderstander | None = None,
    ) -> "Bot":
        """Open a model's folder, "default" for the shipped model, or "scripted" for the rules.

        `data` is a services folder, SGD or MultiWOZ. Without it, a model gets the data that it
        was trained on: the built-in town, or what PPO_TUNER_DATA names. Those two words get what
        that variable names, or else the town. With SGD, `split` names the schema and the tables.
        `backend(service, intent, values)` returns a list of dictionaries, and by default the
        tables answer. A model with a network of one's own needs its class, or its name, in
        `network`. `timeout` limits each call of the back end, in seconds. `store` names an
        SQLite file for the bookings, which otherwise end with the process. `understander(text)`
        returns a text's acts in place of ours, and gets `after` and `now` if it has them.
        """
        if not (backend is None or callable(backend)):
            raise InputError("backend must be a function of a service, an intent and its values.")
        if not (understander is None or callable(understander)):
            raise InputError("understander must be a function from a text to a list of acts.")
        if timeout is not None and not (isinstance(timeout, numbers.Real) and 0 < timeout < 1e6):
            raise InputError(f"timeout is {timeout!r}. Give a number of seconds above 0.")
        given = None if data is None else Path(data)
        if model == SCRIPTED:
            world = _served(open_world(given or _named_data()))
            system = System(world.scripted_system())
        else:
            world, system = _load_system(Path(model), given, network)
        offering = world.dataset.offering(split or world.final_split, backend is not None)
        kept = Store(None if store is None else Path(store))
        desk = None if backend is None else CallerDesk(backend, timeout, kept)
        responder = Responder(offering, system, desk, kept)
        return cls(responder, Listener(offering, understander), world.origin.data)

    def understand(
        self, text: str, after: Iterable[Act] | None = None, now: datetime | None = None
    ) -> list[Act]:
        """Return the acts of a text that follows the bot's acts `after`. It keeps no state."""
        _check_now(now)
        said = list(after or ())
        if not all(isinstance(act, Act) for act in said):
            raise InputError("after must be the acts of the bot's last reply: reply.acts.")
        return self._listener.understand(text, said, now, None)

    def ontology(self) -> Ontology:
        """Return the services, their slots and the known values: what an NLU should produce."""
        return self._responder.ontology()

    def choices(self, reply: Reply) -> list[Choice]:
        """Return the short answers to a reply, for buttons: yes and no, or a slot's few values."""
        return self._responder.choices(reply.acts)

    def session(
        self,
        state: Mapping[str, Any] | None = None,
        *,
        user: str | int | None = None,
        now: datetime | None = None,
    ) -> Session:
        """Begin a dialogue, or go on with one from its `Session.state()`.

        `user` lets a later session of theirs change a booking. `now` is the business's own time,
        before which nothing is offered. A state keeps both, and `now` may be given anew.
        """
        if not (state is None or isinstance(state, Mapping)):
            raise InputError("state must be the dictionary that Session.state() gave.")
        _check_now(now)
        if not (user is None or (isinstance(user, str | int) and user != "")):
            raise InputError(f"user is {user!r}. Give a text that is this user's alone.")
        restored = self._responder.restore(None if state is None else dict(state))
        if user is not None:
            if restored["user"] not in (None, str(user)):
                raise InputError("That state is another user's. Begin a new session.")
            restored["user"] = str(user)
        if now is not None:
            restored["now"] = now.replace(tzinfo=None).isoformat()
        return Session(self._responder, self._listener, restored)
