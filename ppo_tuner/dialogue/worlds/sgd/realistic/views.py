"""The other layouts in which a policy may act on the full layout's tracker."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.environment import Actor, Observation
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.worlds.sgd.realistic import basic
from ppo_tuner.dialogue.worlds.sgd.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.sgd.realistic.rules import RulePolicy
from ppo_tuner.dialogue.worlds.sgd.system.rules import rule_policy


class View(NamedTuple):
    """Another layout, with the conversions from and to the full one, and its rule policy."""

    layout: Layout
    observation: Callable[[Observation], Observation]
    full_acts: Callable[[np.ndarray], np.ndarray]
    rules: Actor

    def as_full(self, system: Actor) -> Actor:
        return lambda obs: self.full_acts(system(self.observation(obs)))


def _without(act: str) -> View:
    """Return the view of the full layout in which no slot has that act."""
    kept = [nth for nth, name in enumerate(LAYOUT.act_names) if not name.startswith(f"{act}#")]

    def full_acts(chosen: np.ndarray) -> np.ndarray:
        full = np.zeros((len(chosen), len(LAYOUT.act_names)), bool)
        full[:, kept] = chosen
        return full

    return View(
        Layout.from_names(LAYOUT.feature_names, [LAYOUT.act_names[nth] for nth in kept]),
        lambda full: full._replace(mask=full.mask[:, kept]),
        full_acts,
        lambda obs: RulePolicy()(obs._replace(mask=full_acts(obs.mask)))[:, kept],
    )


BASIC = View(basic.LAYOUT, basic.observation, basic.full_acts, rule_policy)
FORMAT_1 = _without("confirm")  # of stored models and checkpoints
VIEWS = {view.layout: view for view in (BASIC, FORMAT_1)}
