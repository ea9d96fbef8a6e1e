"""One dialogue on a given goal, played in ConvLab-2's text acts through the kernels."""

import gzip
import json
import random

import numpy as np

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.convlab.simulator import dialogues, judge
from ppo_tuner.dialogue.convlab.simulator.codec import read_acts, write_acts
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.environment import USER, VERDICT, Step, dialogue_seeds

begin, deliver_system_turn = entry(dialogues.begin), entry(dialogues.deliver_system_turn)
give_verdict = entry(judge.give_verdict)


def play_user(batch):
    """The agenda user takes its turn in the simulator's own loop. It needs no acts."""
    step = Step.blank(1)
    batch.play(USER, np.zeros((1, 0), bool), step)
    return step


def read_lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_goal(lexicon, goal):
    """A coded goal in ConvLab-2's form, with its domains in order."""

    def texts(row):
        return {o.SLOT_NAMES[slot]: lexicon.text(row[slot]) for slot in np.flatnonzero(row)}

    result = {}
    for domain in goal["domains"][: goal["domain_count"]]:
        parts = {
            "info": texts(goal["constraints"][domain]),
            "fail_info": goal["failing_set"] >> domain & 1 and texts(goal["failing"][domain]),
            "reqt": [o.SLOT_NAMES[slot] for slot in o.members(goal["requests"][domain])],
            "book": texts(goal["details"][domain]),
        }
        result[o.DOMAIN_NAMES[domain]] = {k: v for k, v in parts.items() if v or k == "info"}
    return result


def write_goal(lexicon, wanted, goal):
    domains = [o.DOMAIN_NAMES.index(name) for name in wanted]
    goal["domain_count"], goal["domain_set"] = len(domains), o.bits(domains)
    goal["domains"][: len(domains)] = domains
    for domain, parts in zip(domains, wanted.values(), strict=True):
        for key, field in (
            ("info", "constraints"),
            ("fail_info", "failing"),
            ("book", "details"),
        ):
            for slot, text in parts.get(key, {}).items():
                goal[field][domain, o.SLOT_NAMES.index(slot)] = lexicon.code(text)
        goal["failing_set"] |= ("fail_info" in parts) << domain
        goal["booking_set"] |= ("book" in parts) << domain
        requests = [o.SLOT_NAMES.index(slot) for slot in parts.get("reqt", ())]
        goal_slots = requests + [o.SLOT_NAMES.index(slot) for slot in parts.get("book", ())]
        goal["requests"][domain], goal["goal_slot_count"][domain] = (
            o.bits(requests),
            len(goal_slots),
        )
        goal["goal_slots"][domain, : len(goal_slots)] = goal_slots


class Scene:
    def __init__(self, world, goal, seed=0):
        self.world = world
        self.batch = world.environment("train", dialogue_seeds(0, 1)).batch
        self.memory = self.batch.dialogues
        self.state = self.memory[0]
        self.state["random"]["state"] = seed
        write_goal(world.lexicon, goal, self.state["goal"])
        begin(world.db, self.state)

    def open(self):
        play_user(self.batch)
        return read_acts(self.world.lexicon, self.state["user_turn"])

    def say(self, *acts):
        write_acts(self.world.lexicon, acts, self.state["system_turn"])
        deliver_system_turn(self.world.db, self.state, Step.blank(1), 0)
        return self.open()

    def parts(self):
        return self.world.db, self.state["goal"], self.state["user"], self.state["judge"]

    def verdict(self):
        verdicts = np.zeros(1, VERDICT)
        give_verdict(*self.parts(), verdicts[0])
        return verdicts[0]


class TextEnvironment:
    """Our simulator behind ConvLab-2's `reset` and `step`, with a reward paid once."""

    def __init__(self, world):
        self.world = world

    def reset(self, seed=None):
        seed = random.getrandbits(32) if seed is None else seed
        self.simulator = self.world.environment("train", dialogue_seeds(seed, 1))
        self.obs = self.simulator.observe()
        self.dialogue = self.simulator.batch.dialogues[0]
        self.state = {"system_action": [], "terminated": False}  # one dictionary, changed in place
        return self._updated()

    def step(self, acts):
        dialogue = self.dialogue
        write_acts(self.world.lexicon, acts, dialogue["system_turn"])
        deliver_system_turn(self.world.db, dialogue, Step.blank(1), 0)
        step = play_user(self.simulator.batch)
        self.obs = self.simulator.observe(keep=np.ones(1, bool))
        return self._updated(), int(step.progress[0]) * 5 - 1, step.ended[0]

    def verdict(self):
        verdicts = np.zeros(1, VERDICT)
        parts = (self.dialogue[name] for name in ("goal", "user", "judge"))
        give_verdict(self.world.db, *parts, verdicts[0])
        return verdicts[0]

    def _updated(self):
        lexicon, belief = self.world.lexicon, self.dialogue["tracker"]["belief"]
        self.state["user_action"] = read_acts(lexicon, self.dialogue["user_turn"])
        self.state["belief_state"] = {
            name: {
                part: {
                    o.SLOT_NAMES[s]: lexicon.text(belief[domain, s])
                    for s in o.members(slots[domain])
                }
                for part, slots in (("semi", o.CONSTRAINTS), ("book", o.DETAILS))
            }
            for domain, name in enumerate(o.DOMAIN_NAMES[: o.DOMAINS])
        }
        return self.state
