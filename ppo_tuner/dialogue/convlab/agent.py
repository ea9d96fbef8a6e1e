"""`PPO`, with the calls of ConvLab-2's `convlab2.policy.ppo.PPO`."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue.convlab import networks
from ppo_tuner.dialogue.convlab.classic import ClassicVector
from ppo_tuner.dialogue.convlab.data import check_host, check_world, find_world
from ppo_tuner.dialogue.convlab.host import HostVector
from ppo_tuner.dialogue.convlab.networks import Actor, Perceptron, TrackedActor
from ppo_tuner.dialogue.convlab.turns import read_cache, write_cache
from ppo_tuner.dialogue.convlab.vectors import State, TrackedVector, Vector
from ppo_tuner.dialogue.data.download import download
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.model_file import FILE_NAME, Model, load_model
from ppo_tuner.dialogue.policy import make_policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError
from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Scores, Targets, ppo_update
from ppo_tuner.rl.settings import PPOSettings
from ppo_tuner.rl.torch_state import default_state

_log = logging.getLogger(__name__)

PRETRAINED = Path(__file__).with_name("pretrained")
_POLICY, _VALUE = ".pol.mdl", ".val.mdl"
_LIMIT = 256  # MiB, for one file of weights
_CRITIC_WIDTH = 50
_POLICY_RATE, _VALUE_RATE = 3e-4, 1e-3

PathLike = str | os.PathLike[str]


class PPO:
    """A system policy for the `PipelineAgent` of ConvLab-2 or ConvLab-3.

    Args:
        is_train: Whether `predict` explores, by sampling. Otherwise it gives the likeliest turn.
        dataset: Only "Multiwoz".
    """

    # `update` reads these, which have ConvLab-2's names and values.
    gamma = 0.99
    tau = 0.95  # GAE's lambda
    epsilon = 0.2  # the clip range
    update_round = 5
    optim_batchsz = 32

    @default_state()
    def __init__(self, is_train: bool = False, dataset: str = "Multiwoz") -> None:
        if str(dataset).lower() != "multiwoz":
            raise InputError(f"The dataset is {dataset!r}. Only 'Multiwoz' is supported.")
        self.is_train = is_train
        self.info_dict: dict[str, Any] = {}  # ConvLab-3 logs this at every turn
        self._world = world = find_world()
        settings = Settings(realistic_share=0)  # the basic layout
        policy = make_policy(settings.policy, world.layout())
        model = Model(policy, settings, world.origin, seed=0, turns_trained=0, users=Users.AGENDA)
        self._adopt(TrackedActor(model), None)

    def _adopt(self, actor: Actor, critic: Perceptron | None) -> None:
        """Take these networks. Checks come first, so a failed load changes nothing."""
        vector: Vector
        if isinstance(actor, TrackedActor):
            check_world(actor.model, self._world)
            vector = TrackedVector(self._world, actor.network.layout)
        else:
            vector = ClassicVector(self._world)
            _check_size("policy", actor.network, vector.state_dim, vector.da_dim)
        # Rewards here have the environment's scale, so the policy's own value head is of no use.
        critic = critic or Perceptron(vector.state_dim, _CRITIC_WIDTH, 1)
        _check_size("value network", critic, vector.state_dim, 1)
        self.vector, self.policy, self.value = HostVector(vector), actor, critic
        self._optimizer = Adam(actor.parameters(), critic.parameters(), rate=0.0, eps=1e-8)
        self._optimizer.rates = [_POLICY_RATE, _VALUE_RATE]
        self._turns = 0

    def init_session(self) -> None:
        """Forget the dialogue so far."""
        self.vector.restart()

    def to_cache(self) -> dict[str, Any]:
        """Return the dialogue so far as dictionaries, lists and text, for `from_cache`."""
        return write_cache(self.vector.turns)

    def from_cache(self, cache: dict[str, Any] | None) -> None:
        """Go on with the dialogue that any instance's `to_cache` gave. None starts a new one."""
        self.vector.resume([] if cache is None else read_cache(cache))

    def predict(self, state: State) -> list[list[str]]:
        """Return the reply as `[intent, domain, slot, value]` lists, and store it in `state`.

        The acts are ConvLab-3's if the state is, and otherwise ConvLab-2's.
        """
        return self.decide(state)[0]

    @default_state(grad=False)
    def decide(self, state: State) -> tuple[list[list[str]], np.ndarray]:
        """Return `predict`'s reply and the chosen bits, which the acts do not always tell."""
        check_host(self._world)  # ConvLab may have been imported since
        options = self.policy(torch.from_numpy(self.vector.state_vectorize(state)))
        bits = options.sample(torch.default_generator) if self.is_train else options.mode()
        acts = self.vector.answer(bits.numpy())
        state["system_action"] = acts
        return acts, bits.float().numpy()

    @default_state(grad=False)
    def est_adv(self, r: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return normalised advantages and discounted returns. `mask` is 0 at a dialogue's end."""
        rewards = torch.as_tensor(r).float().flatten()
        values = torch.as_tensor(v).detach().float().flatten()
        if not len(rewards) == len(values) == len(mask):
            raise InputError(
                f"r, v and mask have {len(r)}, {len(v)} and {len(mask)} turns. Make them equal."
            )

        def discounted(baseline: Tensor, gae_lambda: float) -> Tensor:
            return gae(
                rewards=rewards,
                values=baseline,
                terminated=torch.as_tensor(mask).flatten() == 0,
                last_value=rewards.new_zeros(()),
                gamma=self.gamma,
                gae_lambda=gae_lambda,
            )

        advantages = discounted(values, self.tau)
        std = advantages.std() + 1e-8 if len(advantages) > 1 else 1.0
        return (advantages - advantages.mean()) / std, discounted(torch.zeros_like(values), 1.0)

    @default_state()
    def update(
        self, epoch: int, batchsz: int, s: Tensor, a: Tensor, r: Tensor, mask: Tensor
    ) -> None:
        """Make one PPO update from `batchsz` stacked state vectors and multi-hot actions."""
        states, chosen = torch.as_tensor(s).float().cpu(), torch.as_tensor(a).cpu() > 0.5
        expected = (batchsz, self.vector.state_dim), (batchsz, self.vector.da_dim)
        if (states.shape, chosen.shape) != expected:
            raise InputError(
                f"s and a have the shapes {tuple(states.shape)} and {tuple(chosen.shape)}. "
                f"Give {expected[0]} and {expected[1]}, made by this policy's vector."
            )
        if not torch.as_tensor(r).isfinite().all():
            raise InputError("r holds NaN or infinity. Give finite rewards.")

        def score(rows: Tensor) -> Scores:
            options = self.policy(states[rows])
            return Scores(
                options.log_prob(chosen[rows]), options.entropy(), self.value(states[rows])[:, 0]
            )

        with torch.no_grad():
            before = score(torch.arange(batchsz))
        advantages, returns = self.est_adv(
            torch.as_tensor(r).cpu(), before.value, torch.as_tensor(mask).cpu()
        )
        settings = PPOSettings(
            epochs=self.update_round,
            minibatch_size=self.optim_batchsz,
            clip_range=self.epsilon,
            value_coef=1.0,
            entropy_coef=0.0,
            max_grad_norm=10.0,
        )
        targets = Targets(before.log_prob, advantages, returns)
        diagnostics = ppo_update(score, targets, self._optimizer, settings, torch.default_generator)
        self._turns += batchsz
        _log.info("Epoch %s: %s", epoch, diagnostics)

    def save(self, directory: PathLike, epoch: int | str) -> None:
        """Write `{epoch}_ppo.pol.mdl` and `{epoch}_ppo.val.mdl`."""
        networks.write_mdl(Path(directory, f"{epoch}_ppo{_VALUE}"), self.value.state_dict())
        networks.write_mdl(
            Path(directory, f"{epoch}_ppo{_POLICY}"), self.policy.contents(self._turns)
        )

    @default_state()
    def load(self, filename: PathLike, *, network: str | type | None = None) -> None:
        """Open a ppo-tuner model, a prefix of `.pol.mdl` files, such a file, or a zip of them.

        A model with a network of one's own needs its class, or its name, in `network`.
        """
        name = os.fspath(filename)
        if not name:  # the default of ConvLab-2's training script
            _log.warning("load() was given no name, so the weights stay as they are.")
            return
        for prefix in name, f"{name}_ppo", name.removesuffix(_POLICY):
            if (file := Path(prefix + _POLICY)).is_file():
                self._load_pair(Source(file.parent), file.name, network)
                return
        if Path(name).is_file() and name.lower().endswith(".zip"):
            self._load_pair(Source(Path(name)), f"best_ppo{_POLICY}", network)
        elif Path(name).is_file() or Path(name, FILE_NAME).is_file():
            self._adopt(TrackedActor(load_model(Path(name), networks=network)), None)
        else:
            raise InputError(
                f"There is no model at {name}: none of {name}{_POLICY}, {name}_ppo{_POLICY} and "
                f"{Path(name, FILE_NAME)} exists."
            )

    def _load_pair(
        self, source: Source, policy_file: str, network: str | type | None = None
    ) -> None:
        """Load a policy and its value network, which a cloned policy lacks."""
        value_file = policy_file.removesuffix(_POLICY) + _VALUE
        actor = networks.read_actor(
            source.read(policy_file, _LIMIT), f"{policy_file} in {source.path}", network
        )
        critic = None
        if value_file in source:
            critic = networks.read_critic(
                source.read(value_file, _LIMIT), f"{value_file} in {source.path}"
            )
        self._adopt(actor, critic)

    @default_state()
    def load_from_pretrained(
        self, archive_file: PathLike = "", model_file: str = "", filename: str = "best"
    ) -> None:
        """Open the zip `archive_file`, or else the one at the URL or path `model_file`.

        It must hold `{filename}_ppo.pol.mdl`. With neither, open the policy that ppo-tuner ships.
        """
        policy_file = f"{Path(filename).name.removesuffix('_ppo')}_ppo{_POLICY}"
        if not archive_file and not model_file:
            self.load(PRETRAINED)
        elif found := [
            path for path in (archive_file, model_file) if path and os.path.isfile(path)
        ]:
            self._load_pair(Source(Path(found[0])), policy_file)
        elif str(model_file).startswith(("http://", "https://")):
            with tempfile.TemporaryDirectory() as folder:
                archive = Path(folder, "download.zip")
                archive.write_bytes(download(model_file))
                self._load_pair(Source(archive), policy_file)
        else:
            raise InputError(f"There is no archive at {archive_file or model_file}.")

    @classmethod
    def from_pretrained(
        cls,
        archive_file: PathLike = "",
        model_file: str = "",
        is_train: bool = False,
        dataset: str = "Multiwoz",
    ) -> "PPO":
        """Return a new instance after `load_from_pretrained`."""
        policy = cls(is_train=is_train, dataset=dataset)
        policy.load_from_pretrained(archive_file, model_file)
        return policy


class PPOPolicy(PPO):
    """A `PPO` that starts with trained weights, which it finds as `load_from_pretrained` does."""

    def __init__(
        self,
        is_train: bool = False,
        dataset: str = "Multiwoz",
        archive_file: PathLike = "",
        model_file: str = "",
    ) -> None:
        super().__init__(is_train=is_train, dataset=dataset)
        self.load_from_pretrained(archive_file, model_file)


def _check_size(name: str, network: Perceptron, inputs: int, outputs: int) -> None:
    if (network.inputs, network.outputs) != (inputs, outputs):
        raise InputError(
            f"The {name} has {network.inputs} inputs and {network.outputs} outputs, but this data "
            f"needs {inputs} and {outputs}. Use files and vocabularies that were made together."
        )
