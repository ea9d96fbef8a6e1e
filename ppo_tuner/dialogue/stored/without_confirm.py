"""The full layout of SGD and services folders in format 1, which confirms no single value."""

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.views import Scene, View


class WithoutConfirm(View):
    """It has all the features of today's layout."""

    def __init__(self) -> None:
        acts = [name for name in LAYOUT.act_names if not name.startswith("confirm#")]
        layout = Layout.from_names(LAYOUT.feature_names, acts)
        super().__init__(layout, [{name: [name] for name in acts}])

    def observe(self, scene: Scene) -> Observation:
        return scene.obs._replace(mask=self.own_acts(scene.obs.mask, scene))
