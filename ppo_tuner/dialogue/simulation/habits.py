"""The habits of realistic users, and their patience.

`benchmarks/dialogue/count_habits.py` writes `habit_rates.json` from MultiWOZ's validation
dialogues.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.compiled import Record, any_member, below, has, kernel, uniform

RATES_FILE = Path(__file__).with_name("habit_rates.json")

# The first three are drawn for a dialogue, and the others for each of its tasks.
HABIT_NAMES = (
    "greets", "waits_for_greeting", "thanks", "opens_with_topic", "asks_early", "asks_name",
    "asks_other", "changes_constraint", "withholds_details", "changes_detail", "takes_detour",
    "backs_out",
)  # fmt: skip
(
    GREETS, WAITS_FOR_GREETING, THANKS, OPENS_WITH_TOPIC, ASKS_EARLY, ASKS_NAME,
    ASKS_OTHER, CHANGES_CONSTRAINT, WITHHOLDS_DETAILS, CHANGES_DETAIL, TAKES_DETOUR,
    BACKS_OUT,
) = range(len(HABIT_NAMES))  # fmt: skip

# MultiWOZ's labels have no act for the first five. Its users followed written goals, in order, so
# the last is counted at below 1%, too rare to be scored.
_CHOSEN_RATES = {
    "waits_for_greeting": 0.5,
    "asks_name": 0.1,
    "asks_other": 0.1,
    "changes_detail": 0.1,
    "backs_out": 0.05,
    "takes_detour": 0.1,
}
_PATIENCE = 8, 16

MOST_ANSWERS = 3  # the questions that a user takes in from one turn
OWN_DELAY = 2  # the patience that a user adds when one of its habits prolongs a task


class Population(NamedTuple):
    """The distribution from which realistic users are drawn."""

    rates: np.ndarray  # [habit]
    adds_value: float  # the chance of volunteering one more value in the same turn
    least_patience: int
    most_patience: int


# Users who show no habit, and put up with a long dialogue.
PLAIN = Population(np.zeros(len(HABIT_NAMES)), 0.5, 20, 20)


def load_population() -> Population:
    """Return the population on which policies are trained and scored."""
    rates = json.loads(RATES_FILE.read_text(encoding="utf-8"))["rates"] | _CHOSEN_RATES
    by_habit = np.array([rates[name] for name in HABIT_NAMES])
    return Population(by_habit, rates["adds_value"], *_PATIENCE)


@kernel
def draw_habits(random: Record, population: Population) -> int:
    """Return a set of habits, as bits."""
    habits = 0
    for habit in range(len(population.rates)):
        if uniform(random) < population.rates[habit]:
            habits |= 1 << habit
    return habits


@kernel
def shows(owner: Record, habit: int) -> bool:
    """Say whether a user or task has a habit that it has not shown yet. It is then used up."""
    found = has(owner.habits, habit)
    owner.habits &= ~(1 << habit)
    return found


@kernel
def volunteered(random: Record, adds_value: float, slots: int) -> int:
    """Return those of the slots that a user volunteers in one turn."""
    chosen = 0
    while slots != chosen and (chosen == 0 or uniform(random) < adds_value):
        chosen |= 1 << any_member(random, slots & ~chosen)
    return chosen


@kernel
def draw_patience(random: Record, population: Population) -> int:
    """Return the points that a user will spend on each of its tasks."""
    least = population.least_patience
    return least + below(random, population.most_patience - least + 1)


@kernel
def patience_spent(repetitive: bool, irrelevant: bool) -> int:
    """Return the points that one system turn costs."""
    return 1 + int(repetitive) + int(irrelevant)
