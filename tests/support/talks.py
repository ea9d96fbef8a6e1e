"""One dialogue with a realistic user on a given goal. The test is the system."""

import numpy as np

from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.data import corpus as c
from ppo_tuner.dialogue.data.tables.tabular import Goal, Step, code_goals
from ppo_tuner.dialogue.environment import USER, dialogue_seeds
from ppo_tuner.dialogue.language.sentences import sentences
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.batch import ScriptedBatch
from ppo_tuner.dialogue.simulation.habits import HABIT_NAMES, Population
from ppo_tuner.dialogue.simulation.sides import ScriptedUserEnvironment


def population(*habits, adds_value=1.0, patience=12):
    rates = np.array([float(name in habits) for name in HABIT_NAMES])
    return Population(rates, adds_value, patience, patience)


def _step(tables, service, intent, values, requests=()):
    names, index = tables.names, tables.names.services.index(service)
    own = np.flatnonzero(tables.intents["service"] == index)
    (nth,) = (at for at in own if names.intents[at] == intent)
    place = names.slots[index].index
    coded = tuple((place(slot), tables.rows.codes[text]) for slot, text in values.items())
    step = Step(nth, coded, requests=bits(map(place, requests)))
    rows = tables.rows.matches(nth, values) if intent == "search" else ()
    return step._replace(row=rows[0]) if len(rows) else step


def stage_of(dataset, goal):
    """`goal` lists a service, an intent, its values and perhaps requests, for each task."""
    tables, stage = dataset.tables, dataset.without_goals()
    coded = code_goals(tables, [Goal([_step(tables, *task) for task in goal], "dev", 0)])
    calls, tasks = coded["calls"].view(c.CALL), coded["tasks"].view(c.TASK)
    corpus = stage.corpus._replace(calls=calls, tasks=tasks)
    return stage._replace(corpus=corpus, goals=coded["goals"].view(c.GOAL))


class Talk:
    """The user has just the given habits, and is heard perfectly."""

    def __init__(self, world, goal, *habits, **traits):
        self.stage, users = stage_of(world.dataset, goal), population(*habits, **traits)
        batch = ScriptedBatch(self.stage, users, None, dialogue_seeds(0, 1), 0.0)
        self.environment, self._state = ScriptedUserEnvironment(batch), batch.states[0]
        self.obs, self.verdict, self.mistakes = self.environment.observe(), None, 0

    @property
    def frame(self):
        return self._state["frames"][self._state["current"]]

    def _place(self, slot):
        return self.stage.names.slots[self._state["services"][self._state["current"]]].index(slot)

    def _column(self, act):
        kind, _, slot = act.partition(" ")
        return ACT_NAMES.index(f"{kind}#{self._place(slot)}" if slot else kind)

    def can(self, act):
        return self.obs.mask[0, self._column(act)]

    def acts(self, role=USER):
        return [(a.kind, *filter(None, a[2:4])) for a in self.environment.last_turn(0, role)]

    def words(self, role=USER):
        return sentences(self.environment.last_turn(0, role), role == USER)

    def say(self, *acts):
        """Return the user's reply, as tuples of a kind, a slot and a value."""
        assert all(map(self.can, acts))
        chosen = np.zeros_like(self.obs.mask)
        chosen[0, [self._column(act) for act in acts]] = True
        step = self.environment.step(chosen)
        self.verdict, self.mistakes = step.verdicts[0] if step.ended[0] else None, step.mistakes[0]
        self.obs = self.environment.observe(keep=step.ended)
        return self.acts()

    def finish(self, system):
        """Let a policy play the rest, and return the verdict."""
        while self.verdict is None:
            step = self.environment.step(system(self.obs))
            self.verdict = step.verdicts[0] if step.ended[0] else None
            self.obs = self.environment.observe(keep=step.ended)
        return self.verdict

    def mishear(self, slot, value):
        self.frame["belief"][self._place(slot)] = self.stage.names.values.index(value)
        self.frame["confidence"][self._place(slot)] = 0.5
        self.obs = self.environment.observe()
