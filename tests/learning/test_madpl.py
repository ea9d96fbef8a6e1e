"""Learned users: training with them, against models of them, and scoring with them."""

import itertools
import json
import os
import shutil
import signal

import library
import numpy as np
import psutil
import pytest
import torch
from paths import ROOT

from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.environment import LOGGED, SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.algorithms import ALGORITHMS, read_settings
from ppo_tuner.dialogue.training.critic import HybridCritic
from ppo_tuner.dialogue.training.offline import disagreement
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.training.rewards import role_reward
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

PAIR = ROOT / "tests/fixtures/madpl-model-format-1"


def trainer(name, world, turns, processes=1, start=None, **parameters):
    settings = read_settings(name, world, parameters, start)
    return ALGORITHMS[name].trainer(world, settings, 0, turns, "cpu", processes, start)


def trained(*arguments, **parameters):
    made = trainer(*arguments, **parameters)
    list(made.run())
    return made


def weights(models):
    return [tensor.tolist() for m in models.values() for tensor in m.policy.state_dict().values()]


def success(world, system, user=None):
    return play(world, system.act, "dev", 500, user=user and user.act)["success"].mean()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return open_world(library.write(tmp_path_factory.mktemp("library")))


def test_role_rewards_are_madpls_over_twenty():
    paid = role_reward(
        role_errors=np.array([2, 0, 0, 0]),
        silent=np.array([0, 1, 0, 0], bool),
        ended=np.array([0, 0, 1, 1], bool),
        fulfilled=np.array([1, 0, 1, 0], bool),
    )
    assert 20 * paid == pytest.approx([-2, -5, 20, -5])


def test_each_head_of_the_critic_sees_only_its_own_states():
    critic, blank = HybridCritic(4, 4, 16), [torch.zeros(1, 4, dtype=bool)] * 3
    for changed in range(3):
        states = [~each if nth == changed else each for nth, each in enumerate(blank)]
        moved = (critic(*states) != critic(*blank))[0].tolist()
        assert moved == [[True, False, False], [False, True, True], [False, False, True]][changed]


def test_a_learned_user_says_its_goal_and_is_judged_by_hand(town):
    sides, names = (
        town.two_agent_environment("dev", dialogue_seeds(0, 300)),
        np.array(town.layout(USER).act_names),
    )
    obs = sides.user.observe()
    goals = sides.user.batch.dialogues["goal"].copy()
    assert not obs.mask[:, names == "bye.none"].any()
    assert not sides.system.observe().mask.any()

    first, indices = goals["domains"][:, 0], np.arange(300)
    step = sides.user.step(obs.mask & np.char.startswith(names, "Request"))
    requests = np.bitwise_count(goals["requests"][indices, first])
    failing = goals["failing_set"] >> first & 1 == 1
    voiced = np.where(
        failing[:, None], goals["failing"][indices, first], goals["constraints"][indices, first]
    )
    assert (step.role_errors == requests * np.count_nonzero(voiced, axis=1)).all()
    assert (
        sides.system.step(np.zeros((300, len(town.layout().act_names)), bool)).role_errors
        == requests
    ).all()

    obs = sides.user.observe()
    sides.user.step(obs.mask & np.char.startswith(names, "Inform"))
    assert (sides.user.batch.dialogues["tracker"]["belief"][indices, first] >= voiced).all()
    sides.system.step(town.scripted_system()(sides.system.observe()))
    step = sides.user.step(sides.user.observe().mask & (names == "bye.none"))
    assert step.ended.all()
    assert not step.verdicts["goal_voiced"][goals["domain_count"] > 1].any()
    assert step.verdicts["goal_voiced"][(goals["domain_count"] == 1) & ~failing].all()


def test_joint_training_beats_the_cloned_pair_and_transfers(multiwoz, monkeypatch):
    cloned = trained("madpl", multiwoz, 0)
    with monkeypatch.context() as patch:
        patch.delattr(type(multiwoz), "environment")  # the agenda user
        joint = trained("madpl", multiwoz, 100_000)
    before, after = (success(multiwoz, each.policy, each.user) for each in (cloned, joint))
    assert 0.4 < before < after - 0.15
    assert success(multiwoz, joint.policy) >= 0.75


def test_offline_training_beats_cloning_without_the_scripted_user(multiwoz, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(type(multiwoz), "environment")
        patch.delattr(multiwoz.dataset, "frequencies")  # of the simulator's goals
        offline = trained("offline", multiwoz, 120_000, ensemble_size=3)
    cloned = trained("clone", multiwoz, 0)
    assert success(multiwoz, offline.policy) > success(multiwoz, cloned.policy) + 0.07


def test_logged_goals_cover_every_domain_and_can_be_met(multiwoz):
    sides = multiwoz.two_agent_environment(LOGGED, dialogue_seeds(0, 2000))
    sides.user.observe()
    domains = sides.user.batch.dialogues["goal"]["domain_set"]
    assert np.bitwise_or.reduce(domains) == 2**o.DOMAINS - 1
    user = load_model(PAIR, USER).policy.act
    assert (
        play(multiwoz, load_model(PAIR).policy.act, LOGGED, 500, user=user)["success"].mean() > 0.8
    )


def test_disagreement_by_hand():
    probs = np.array([[[0.2, 0.0, 0.5]], [[0.6, 1.0, 0.5]]])
    assert disagreement(probs, np.array([[True, False, True]])) == pytest.approx([0.2])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("madpl", {"role_weight": 0}),
        ("madpl", {"target_decay": 0.99}),
        ("madpl", {"user_cloning_weight": 1}),
        ("madpl", {"user_anchor_coef": 0}),
        ("madpl", {"anchor_coef": 1}),
        ("offline", {"cloning_weight": 1}),
        ("offline", {"ensemble_size": 2}),
        ("offline", {"disagreement_cost": 5}),
        ("offline", {"anchor_coef": 1}),
    ],
)
def test_every_setting_changes_the_result(small, name, change):
    usual, other = (trained(name, small, 768, batch_turns=256, **each) for each in ({}, change))
    assert weights(usual.models()) != weights(other.models())


def test_an_anchor_holds_a_policy_near_its_clone(small):
    obs = small.demonstrations()
    policies = [
        trained("offline", small, n, batch_turns=256, anchor_coef=c).policy
        for n, c in ((0, 0), (4096, 0), (4096, 5))
    ]
    start, free, held = (p(p.tensor(obs.features), p.tensor(obs.mask))[0] for p in policies)
    assert held.divergence(start.logits).mean() < free.divergence(start.logits).mean() / 3


@pytest.mark.parametrize("name", ["madpl", "offline"])
def test_an_interrupted_run_goes_on_to_the_same_models(small, tmp_path, name):
    def start(algorithm=name):
        return trainer(algorithm, small, 2560, batch_turns=256).run_into(tmp_path)

    list(itertools.islice(start(), 3))
    with pytest.raises(InputError, match="unfinished training with other"):
        next(start("ppo"))
    assert next(iter(list(start()))).turns == 4 * 256
    whole = trained(name, small, 2560, batch_turns=256).models()
    assert weights({role: load_model(tmp_path, role) for role in whole}) == weights(whole)


def test_a_stored_madpl_checkpoint_still_resumes(town, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/madpl-checkpoint-format-1", tmp_path, dirs_exist_ok=True)
    stored = load_model(tmp_path / "checkpoint.safetensors")
    resumed = ALGORITHMS["madpl"].trainer(town, stored.settings, 0, 2560)
    assert next(resumed.run_into(tmp_path)).turns == stored.turns_trained + 256


@pytest.mark.parametrize("name", ["ppo", "madpl", "offline"])
def test_several_processes_train_the_same_models_as_one(small, name):
    one, two = (trained(name, small, 2560, n, batch_turns=128).models() for n in (1, 2))
    for role in one:
        found = [models[role].policy.state_dict() for models in (one, two)]
        torch.testing.assert_close(*found, atol=1e-3, rtol=0)
    assert weights(one) != weights(trained(name, small, 0).models())


def test_a_killed_sampling_process_is_an_error(town):
    class Killer(Trainer):
        def _training_batch(self, rollout):
            os.kill(
                max(set(psutil.Process().children()) - before, key=lambda p: p.pid).pid,
                signal.SIGKILL,
            )
            return super()._training_batch(rollout)

    before = set(psutil.Process().children())
    with pytest.raises(RuntimeError, match="died with exit code -9"):
        list(Killer(town, Settings(), 0, 100_000, processes=2).run())
    assert set(psutil.Process().children()) == before


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("ppo", {"role_weight": 2}, "Only --algo madpl takes role_weight"),
        ("madpl", {"ensemble_size": 3}, "Only --algo offline"),
        ("offline", {"cloning_epochs": 0}, "needs cloning_epochs"),
        ("ppo", {"anchor_coef": 1}, "no policy to hold on to"),
        ("madpl", {}, "data fetch multiwoz"),
        ("offline", {}, "data fetch multiwoz"),
        ("madpl", {"start": PAIR, "hidden_size": 7}, "has hidden_size 16"),
        ("madpl", {"start": ROOT / "tests/fixtures/model-format-1"}, "no other algorithm trains"),
    ],
)
def test_what_cannot_work_is_refused(town, name, parameters, words):
    with pytest.raises(InputError, match=words):
        trained(name, town, 10, **parameters)


def test_the_commands_pretrain_go_on_and_pair_any_two(shell, multiwoz_path, multiwoz, monkeypatch):
    def command(*arguments):
        done = shell.call("ppo-tuner", *arguments, "--data", multiwoz_path, "--json")
        return json.loads(done.stdout)

    cloned = command("train", "--algo", "madpl", "--clone-only", "--out", "cloned")
    assert cloned["turns_trained"] == 0
    command("train", "--algo", "madpl", "--start", "cloned", "--turns", 4096, "--out", "both")
    stored = {role: load_model(shell.folder / "both", role) for role in (SYSTEM, USER)}
    assert weights(stored) == weights(trained("madpl", multiwoz, 4096).models())
    paired = command("evaluate", "cloned", "--user", "cloned")
    assert paired["success"] == cloned["self_play"]["success"] != cloned["success"]
    assert command("evaluate", "scripted", "--user", PAIR)["success"] > 0.5

    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    policy = PPO()
    policy.load(shell.folder / "both")
    acts = policy.predict({"user_action": [["Request", "Hotel", "Phone", "?"]], "belief_state": {}})
    assert ["Inform", "Hotel", "Phone"] in [act[:3] for act in acts]
