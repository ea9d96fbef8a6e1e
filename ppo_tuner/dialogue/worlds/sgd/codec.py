"""Converts between a corpus's integers and the plain values that all worlds share."""

import numpy as np

from ppo_tuner.dialogue.acts import Act, Ontology, Task, Topic
from ppo_tuner.dialogue.compiled import Record, members
from ppo_tuner.dialogue.environment import USER
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data import corpus as c

REPLIES = "greet", "affirm", "negate", "select", "request_alts", "negate_intent", "thank_you"


class Codec:
    """The names of one corpus."""

    def __init__(self, corpus: c.Corpus, names: c.Names) -> None:
        self.corpus, self._names = corpus, names

    def topic(self, intent: int) -> Topic:
        service = self.corpus.intents[intent]["service"]
        return Topic(self._names.services[service], self._names.intents[intent])

    def slots(self, intent: int) -> list[str]:
        return self._names.slots[self.corpus.intents[intent]["service"]]

    def _value(self, code: int) -> str:
        return self._names.values[code]

    def _constraints(self, call: Record) -> dict[str, str]:
        slots, values = self.slots(call["intent"]), call["values"]
        return {slots[s]: self._value(values[s]) for s in np.flatnonzero(values > c.DONT_CARE)}

    def tasks(self, goal: Record) -> list[Task]:
        first, tasks = goal["first_task"], []
        for task in self.corpus.tasks[first : first + goal["task_count"]]:
            call = self.corpus.calls[task["call"]]
            requests = [self.slots(call["intent"])[slot] for slot in members(task["requests"])]
            topic = self.topic(call["intent"])
            tasks.append(Task(topic, self._constraints(call), requests, failing={}, details={}))
        return tasks

    def acts(self, dialogue: Record, role: str) -> list[Act]:
        """Decode one side's last turn."""
        turn = dialogue[f"{role}_turn"]
        intent, acts = turn["intent"], []
        service = None if intent == c.NOTHING else self.topic(intent).service
        for flag in members(turn["flags"]):
            kind = (t.USER_FLAGS if role == USER else t.SYSTEM_FLAGS)[flag].lower()
            acts.append(Act(kind, service, value=self._flag_value(kind, turn, dialogue)))
        for nth, kind in enumerate(t.SYSTEM_KINDS):
            values = turn["proposals" if nth == t.CONFIRM else "facts"]
            for slot in members(turn["slots"][nth]):
                value = None if nth == t.REQUEST else self._value(values[slot])
                acts.append(Act(kind.lower(), service, self.slots(intent)[slot], value))
        return acts

    def _flag_value(self, kind: str, turn: Record, dialogue: Record) -> str | None:
        if kind == "inform_count":
            return str(turn["count"])
        if kind in ("offer_intent", "affirm_intent", "negate_intent"):
            return self.topic(dialogue["system_turn"]["offered_intent"]).intent
        is_transaction = self.corpus.intents[turn["intent"]]["transactional"]
        if kind == "inform_intent" or (kind == "notify_failure" and is_transaction):
            return self.topic(turn["intent"]).intent
        return None

    def ontology(self, goal: Record) -> Ontology:
        """List each intent's slots with the values of its table. The example comes from `goal`."""

        def values(intent: Record, slot: int) -> list[str] | None:
            if not (intent["traits"][c.REQUIRED] | intent["traits"][c.OPTIONAL]) >> slot & 1:
                return None
            codes = np.unique(self.corpus.rows[intent["first_row"] : intent["end_row"], slot])
            return sorted(self._value(code) for code in codes if code > c.DONT_CARE)

        topics = {
            self.topic(nth): {
                self.slots(nth)[slot]: values(intent, slot)
                for slot in members(intent["traits"][c.EXISTS])
            }
            for nth, intent in enumerate(self.corpus.intents)
        }
        call = self.corpus.calls[goal["first_call"]]
        service, name = self.topic(call["intent"])
        given = [Act("inform", service, *pair) for pair in self._constraints(call).items()]
        return Ontology(topics, REPLIES, [Act("inform_intent", service, value=name), *given[:2]])
