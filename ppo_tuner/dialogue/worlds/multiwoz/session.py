"""One dialogue between a system and a user outside the simulator."""

from collections.abc import Sequence

from ppo_tuner.dialogue.acts import Act, Topic
from ppo_tuner.dialogue.environment import SYSTEM, Actor
from ppo_tuner.dialogue.worlds.multiwoz.codec import text_label
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.clock import read_time
from ppo_tuner.dialogue.worlds.multiwoz.plain import as_acts
from ppo_tuner.dialogue.worlds.multiwoz.system.text_tracker import TextTracker


class MultiWozSession:
    """A `Session` in which a system answers from MultiWOZ's tables."""

    def __init__(self, tracker: TextTracker, system: Actor) -> None:
        self.topic: Topic | None = None
        self._tracker, self._system = tracker, system
        self._said: list[list[str]] = []
        self._belief: dict[str, dict[str, dict[str, str]]] = {}

    def respond(self, acts: Sequence[Act]) -> list[Act]:
        heard = [self._hear(act) for act in acts]
        self._tracker = self._tracker.after(self._said, heard, self._belief)
        self._said = self._tracker.lexicalise(self._system(self._tracker.obs)[0])
        return as_acts(self._said, SYSTEM)

    def _hear(self, act: Act) -> list[str]:
        """Update the topic and the belief state, and return the act as ConvLab-2 writes it."""
        domain, slot = o.DOMAIN_NAMES.index(act.service), o.SLOT_NAMES.index(act.slot or "none")
        self.topic = Topic(o.DOMAIN_NAMES[domain])
        if act.kind == "request":
            return [*text_label(domain, o.REQUEST, slot), "?"]
        value = act.value or "none"
        if slot in (o.TIME, o.LEAVE_AT, o.ARRIVE_BY):
            value = read_time(value) or value
        if act.slot:
            self._belief.setdefault(self.topic.service, {"semi": {}})["semi"][act.slot] = value
        return [*text_label(domain, o.INFORM, slot), value]
