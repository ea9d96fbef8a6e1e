"""Schema-guided goals and acts as text, and a person in the user's place."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.environment import Actor
from ppo_tuner.dialogue.text.words import Act, Vocabulary, listed, spaced
from ppo_tuner.dialogue.worlds.compiled import Record
from ppo_tuner.dialogue.worlds.sgd import corpus as c
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.simulator import Batch, SystemSide
from ppo_tuner.dialogue.worlds.sgd.world import SgdWorld

# The kinds of act, by flag.
_USERS = ("intend", "yes", "no", "yes", "no", "select", "other", "thanks", "bye")
_SYSTEMS = ("count", "offer_intent", "succeeded", "failed", "anything_else")


def _members(bits: int) -> list[int]:
    return [slot for slot in range(c.MAX_SLOTS) if bits >> slot & 1]


class SgdTalk:
    """A `conversation.Talk`. A topic is `Service.Intent`."""

    replies: tuple[str, ...] = ("yes", "no", "select", "other")

    def __init__(self, world: SgdWorld, split: str) -> None:
        self._corpus, self._names, goals = world.goals(split)
        intents = self._corpus.intents
        self._slots = [self._names.slots[service] for service in intents["service"]]
        services = [self._names.services[service] for service in intents["service"]]
        self._topics = [".".join(pair) for pair in zip(services, self._names.intents, strict=True)]
        self._values = list(self._names.values)  # a person may add to them
        call = self._corpus.calls[goals[0]["first_call"]]
        given = [f"{slot}={value}" for slot, value in self._named(call["intent"], call["values"])]
        self.example = " ".join([self._topics[call["intent"]], *given[:2]])
        self.restart()

    def _named(self, intent: int, values: np.ndarray) -> list[tuple[str, str]]:
        slots = np.flatnonzero(values > c.DONT_CARE)
        return [(self._slots[intent][slot], self._values[values[slot]]) for slot in slots]

    def goal(self, dialogue: Record) -> list[str]:
        first, lines = dialogue["goal"]["first_task"], []
        for task in self._corpus.tasks[first : first + dialogue["goal"]["task_count"]]:
            call = self._corpus.calls[task["call"]]
            intent = call["intent"]
            given = listed([f"{spaced(s)} {v}" for s, v in self._named(intent, call["values"])])
            asked = listed([spaced(self._slots[intent][s]) for s in _members(task["requests"])])
            line = spaced(self._names.intents[intent]).capitalize()
            lines.append(f"{line}{f': {given}' * bool(given)}{f'; ask for {asked}' * bool(asked)}.")
        return lines

    def acts(self, dialogue: Record, by_user: bool) -> list[Act]:
        turn = dialogue["user_turn" if by_user else "system_turn"]
        intent, names, acts = turn["intent"], self._names.intents, []
        is_search = not self._corpus.intents[intent]["transactional"]
        for flag in _members(turn["flags"]):
            kind = (_USERS if by_user else _SYSTEMS)[flag]
            value = str(turn["count"]) if kind == "count" else names[turn["offered_intent"]]
            kind = "no_match" if kind == "failed" and is_search else kind
            acts.append(Act(kind, names[intent] if kind == "intend" else "", value=value))
        for nth, kind in enumerate(t.SYSTEM_KINDS):
            values = turn["proposals" if nth == t.CONFIRM else "facts"]
            for slot in _members(turn["slots"][nth]):
                value = "" if nth == t.REQUEST else self._values[values[slot]]
                acts.append(Act(kind.lower(), "", self._slots[intent][slot], value))
        return acts

    def vocabulary(self) -> Vocabulary:
        corpus = self._corpus

        def values(nth: int, slot: int) -> list[str] | None:
            intent = corpus.intents[nth]
            if not (intent["traits"][c.REQUIRED] | intent["traits"][c.OPTIONAL]) >> slot & 1:
                return None
            codes = np.unique(corpus.rows[intent["first_row"] : intent["end_row"], slot])
            return sorted(self._values[code] for code in codes if code > c.DONT_CARE)

        return {
            topic: {
                self._slots[nth][slot]: values(nth, slot)
                for slot in _members(corpus.intents[nth]["traits"][c.EXISTS])
            }
            for nth, topic in enumerate(self._topics)
        }

    def restart(self) -> None:
        """With no goal, so every search goes to the tables."""
        self._batch = Batch(self._corpus, self._corpus.goals, np.zeros(1, np.uint64), 0.0)
        steps.start(self._corpus, self._batch.dialogues, np.arange(1))
        self._batch.dialogues["turn_limit"] = -1

    def topic(self, last: str) -> str:
        intent = self._batch.dialogues[0]["tracker"]["intent"]
        return last if intent == c.NOTHING else self._topics[intent]

    def _code(self, value: str) -> int:
        if value not in self._values:
            self._values.append(value)
        return self._values.index(value)

    def answer(self, system: Actor, acts: Sequence[Act]) -> list[Act]:
        batch, dialogue = self._batch, self._batch.dialogues[0]
        turn, offer = dialogue["user_turn"], dialogue["system_turn"]["offered_intent"]
        turn["intent"], turn["flags"], turn["slots"] = self._topics.index(acts[0].topic), 0, 0
        flags = {"open": t.INFORM_INTENT, "select": t.SELECT, "other": t.REQUEST_ALTS}
        flags["yes"] = t.AFFIRM if offer == c.NOTHING else t.AFFIRM_INTENT
        flags["no"] = t.NEGATE if offer == c.NOTHING else t.NEGATE_INTENT
        if not any(act.kind in flags for act in acts):
            dialogue["tracker"]["selected"] = 0  # a person may come back to a row that they took
        for kind, _, name, value in acts:
            if kind in flags:
                turn["flags"] |= 1 << flags[kind]
                continue
            slot = self._slots[turn["intent"]].index(name)
            turn["slots"][t.REQUEST if kind == "request" else t.INFORM] |= 1 << slot
            if kind == "inform":
                turn["facts"][slot] = self._code(value)
        steps.take_user_turns(batch.corpus, batch.dialogues, batch.blank_step())
        side = SystemSide(batch)
        side.step(system(side.observe()))
        return self.acts(dialogue, by_user=False)
