import itertools
import json
import shutil

import numpy as np
import pytest
import torch
from paths import ROOT

from ppo_tuner import PPOTuner
from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue.environment import VERDICT, Step, dialogue_seeds
from ppo_tuner.dialogue.evaluation import evaluate, play, summarise
from ppo_tuner.dialogue.language.conversation import transcribe
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.policy import make_policy
from ppo_tuner.dialogue.settings import FEATURE_GROUPS, NetworkSettings, RewardSettings, Settings
from ppo_tuner.dialogue.training.act_sampling import sample_acts
from ppo_tuner.dialogue.training.algorithms import ALGORITHMS, make_trainer, read_settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.training.rewards import reward
from ppo_tuner.errors import InputError
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.storage.documents import read_document


def brief(turn):
    return -turn.acts.sum(1)


class Linear(torch.nn.Linear):
    def __init__(self, layout):
        super().__init__(len(layout.feature_names), len(layout.act_names) + 1)

    def forward(self, features):
        outputs = super().forward(features)
        return outputs[:, 1:], outputs[:, 0]


CHANGES = {
    "reward": f"{__name__}:brief",
    "network": f"{__name__}:Linear",
    "learning_rate": 1e-4,
    "batch_turns": 256,
    "minibatch_size": 100,
    "epochs": 1,
    "clip_range": 0.001,
    "gamma": 0.5,
    "gae_lambda": 0.1,
    "entropy_coef": 0.5,
    "value_coef": 5,
    "max_grad_norm": 1e-3,
    "initial_act_prob": 0.2,
    "mishear_rate": 0.2,
    "clean_bonus": 9,
    "progress_bonus": 0,
    "slip_cost": 0,
    "turn_cost": 1,
    "act_cost": 0,
    "saturation_coef": 0.1,
    "realistic_share": 1,
    "hidden_size": 8,
    "activation": "tanh",
    "block_1": "gated",
    "block_2": "dense",
    "skips": [],
    "features": ["belief"],
}

# Tested with the algorithms that read logs.
NEED_LOGS = {"cloning_epochs", "cloning_weight", "anchor_coef"}.union(
    *(algorithm.own for algorithm in ALGORITHMS.values())
)


SMALL = {"realistic_share": 0, "batch_turns": 512, "minibatch_size": 256, "clean_bonus": 1}
TURNS = 15_360


def trained(world, turns, seed=0, **settings):
    trainer = Trainer(world, Settings(**SMALL | settings), seed, turns)
    list(trainer.run())
    return trainer


def behaviour(world, policy):
    world = world.with_users(0, policy.layout)
    obs = world.environment("dev", dialogue_seeds(0, 16)).observe()
    acts, value = policy(torch.from_numpy(obs.features), torch.from_numpy(obs.mask))
    return acts.entropy().tolist(), value.tolist()


@pytest.fixture(scope="module")
def learned(town):
    trainer = Trainer(town, Settings(realistic_share=0), 0, 400_000)
    list(trainer.run())
    return trainer.policy


def test_ppo_learns_from_scratch(town, learned):
    untrained = Trainer(town, Settings(realistic_share=0), 0, 1).policy
    assert evaluate(town, untrained.act, "test", 200)["success"] == 0
    metrics = evaluate(town, learned.act, "test")
    assert metrics["success"] > 0.9
    assert metrics["clean_success"] > 0.85
    assert metrics["acts_per_turn"] < 3


@pytest.fixture(scope="module")
def usual(town):
    return behaviour(town, trained(town, TURNS).policy)


def test_a_seed_fixes_the_run(town, usual):
    assert behaviour(town, trained(town, TURNS).policy) == usual
    assert behaviour(town, trained(town, TURNS, seed=1).policy) != usual


# `mishearing` needs the full layout, and has its test in test_mishearing.py.
@pytest.mark.parametrize("name", sorted({*Settings.names()} - {*NEED_LOGS, "mishearing"}))
def test_every_setting_changes_the_policy(town, usual, name):
    assert behaviour(town, trained(town, TURNS, **{name: CHANGES[name]}).policy) != usual


@pytest.mark.parametrize(("budget", "batch"), [(1, 2048), (5000, 1024), (5000, 4096)])
def test_the_budget_is_spent_exactly(town, budget, batch):
    trainer = Trainer(town, Settings(batch_turns=batch), 0, budget)
    marks, _, tenths = zip(*trainer.run(), strict=True)
    assert list(marks) == sorted(marks)
    assert (marks[-1], sum(tenths)) == (budget, 10)


def test_turns_that_fill_no_batch_get_no_report_of_their_own(town):
    marks = [progress.turns for progress in Trainer(town, Settings(**SMALL), 0, 10_250).run()]
    assert (len(marks), marks[-1]) == (10, 10_250)


def test_an_interrupted_run_goes_on_to_the_same_policy(town, usual, tmp_path):
    def start(**changes):
        return Trainer(town, Settings(**SMALL | changes), 0, TURNS).run_into(tmp_path)

    list(itertools.islice(start(), 4))
    with pytest.raises(InputError, match="unfinished training with other settings"):
        next(start(gamma=0.5))
    first, *_ = start()
    assert first.turns == TURNS // 2
    assert behaviour(town, load_model(tmp_path).policy) == usual
    assert [file.name for file in tmp_path.iterdir()] == ["policy.safetensors"]


def test_a_format_1_checkpoint_still_resumes(town, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-format-1", tmp_path, dirs_exist_ok=True)
    stored = load_model(tmp_path / "checkpoint.safetensors")
    trainer = Trainer(town, stored.settings, stored.seed, 20_000)
    assert next(trainer.run_into(tmp_path)).turns == stored.turns_trained + 2048


def commanded(world, out, parameters, **flags):
    flags = {"seed": 0, "turns": 20_000, "users": None, "device": "cpu"} | flags
    return make_trainer("ppo", world, parameters, out, **flags)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_checkpoint_keeps_its_defaults_through_every_stop(town, tmp_path, version):
    fixture = ROOT / f"tests/fixtures/checkpoint-format-{version}"
    shutil.copytree(fixture, tmp_path, dirs_exist_ok=True)
    stored = load_model(fixture / "checkpoint.safetensors")
    parameters, marks = {"hidden_size": 4, "skips": [], "features": ["belief"]}, []
    for _ in range(2):
        trainer = commanded(town, tmp_path, parameters)
        marks.append(next(trainer.run_into(tmp_path)).turns)
        assert (trainer.settings, trainer.users) == (stored.settings, stored.users)
    assert stored.settings.mishearing == ("measured" if version == 3 else "uniform")
    assert stored.turns_trained < marks[0] < marks[1]


@pytest.mark.parametrize(
    ("parameters", "flags", "words"),
    [
        ({}, {}, "settings"),
        ({"gamma": 0.5, "epochs": 1}, {}, "settings"),
        ({"gamma": 0.5}, {"mishear_rate": 0.3}, "settings"),
        ({"gamma": 0.5}, {"turns": None}, "budget"),
        ({"gamma": 0.5}, {"users": Users.AGENDA}, "users"),
    ],
)
def test_another_command_does_not_take_up_a_checkpoint(town, tmp_path, parameters, flags, words):
    next(commanded(town, tmp_path, {"gamma": 0.5}).run_into(tmp_path))
    with pytest.raises(InputError, match=f"unfinished training with other {words}\\."):
        next(commanded(town, tmp_path, parameters, **flags).run_into(tmp_path))


def test_the_shipped_job_tries_the_defaults_first():
    (first,) = read_document(ROOT / "config.yml")["tuner"]["classArgs"]["try_first"]
    assert Settings.from_parameters(first) == Settings()


def test_a_damaged_checkpoint_is_an_error(town, tmp_path):
    (tmp_path / "checkpoint.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        next(Trainer(town, Settings(), 0, 100).run_into(tmp_path))


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_an_unusable_device_is_refused(town, device):
    with pytest.raises(InputError, match=f"{device}.*Use cpu"):
        Trainer(town, Settings(), 0, 100, device)


def test_success_is_paid_once_and_only_when_complete():
    verdicts = np.zeros(4, VERDICT)
    verdicts["success"], verdicts["complete"] = [0, 1, 1, 1], [0, 0, 1, 1]
    verdicts["clean_success"] = [0, 0, 0, 1]
    progress, mistakes = np.array([2, 0, 0, 0]), np.array([0, 1, 0, 0])
    step = Step(np.array([0, 1, 1, 1], bool), verdicts, progress, mistakes, np.ones(4))
    prices = RewardSettings(
        clean_bonus=2, progress_bonus=0.5, slip_cost=0.25, turn_cost=0.1, act_cost=0.01
    )
    expected = np.array([1, -0.25, 1, 3]) - 0.13
    assert reward(step, np.ones((4, 3), bool), prices) == pytest.approx(expected)


def test_acts_are_drawn_by_their_probabilities_with_the_right_log_probability():
    probs, mask = np.float32([[0.1, 0.7, 1, 0, 0.5]]), np.array([[1, 1, 1, 1, 0]], bool)
    chosen, log_prob = sample_acts(
        *(x.repeat(20_000, 0) for x in (probs, mask)), dialogue_seeds(0, 20_000)
    )
    assert chosen.mean(0) == pytest.approx([0.1, 0.7, 1, 0, 0], abs=0.01)
    assert (chosen[:, 0] & chosen[:, 1]).mean() == pytest.approx(0.07, abs=0.01)
    expected = np.where(chosen[:, 0], 0.1, 0.9) * np.where(chosen[:, 1], 0.7, 0.3)
    assert np.exp(log_prob) == pytest.approx(expected, rel=1e-5)


def test_straying_and_saying_things_again_are_mistakes(town):
    environment = town.environment("dev", dialogue_seeds(0, 200))
    features = environment.observe().features
    opened, train = (
        features[:, town.layout().feature_names.index(f"user_acts.domain.{name}")]
        for name in ("hotel", "train")
    )
    say = np.isin(town.layout().act_names, ["hotel.Inform.name"])[None].repeat(200, 0)
    told = opened & environment.observe().mask[say]
    assert environment.step(say).mistakes[~train].tolist() == (~told)[~train].tolist()
    same = environment.observe(keep=told).features[
        :, town.layout().feature_names.index("history.told.hotel.name")
    ]
    assert environment.step(say).mistakes[told & same].min() == 1


def test_a_trained_policy_keeps_to_the_users_topic(town, learned):
    seeds = dialogue_seeds(0, 100)
    said = [
        turn for seed in seeds for turn in transcribe(town, learned.act, "dev", seed).turns[1::2]
    ]
    assert sum(":)" in turn for turn in said) < 0.01 * len(said)  # as in "(Hotel:) How about"


def shipped_space(name):
    return json.loads((ROOT / "search_spaces" / f"{name}.json").read_text())


def test_every_shipped_architecture_option_makes_another_network(town):
    space = shipped_space("architecture")
    options = {key: entry["_value"] for key, entry in space.items()}
    options["skips"] = [[], ["input"], ["stem"], ["input", "stem"]]
    options["features"] = [
        [g for g in FEATURE_GROUPS if g != out] for out in (None, *FEATURE_GROUPS)
    ]
    assert space["features"]["_value"]["candidates"] == list(FEATURE_GROUPS)
    for key, values in options.items():
        with_each = []
        for value in values:
            with seeded(0):
                policy = make_policy(NetworkSettings(**{key: value}), town.layout())
            with_each.append(str(behaviour(town, policy)))
        assert len(set(with_each)) == len(values), key


def test_a_group_of_features_that_is_left_out_is_not_seen(town):
    policy = make_policy(NetworkSettings(features=["belief"]), town.layout())
    hidden = torch.tensor([not name.startswith("belief.") for name in town.layout().feature_names])
    mask = torch.ones(len(town.layout().act_names), dtype=bool)
    values = [policy(x, mask)[1] for x in (hidden & False, hidden, ~hidden)]
    assert values[0] == values[1] != values[2]


@pytest.mark.parametrize("name", [file.stem for file in sorted(ROOT.glob("search_spaces/*"))])
def test_whatever_a_shipped_space_proposes_is_valid(town, name):
    tuner = PPOTuner("maximize", seed=0)
    tuner.update_search_space(shipped_space(name))
    proposals = tuner.generate_multiple_parameters(list(range(40)))
    algorithm = name if name in ALGORITHMS else "ppo"
    assert len({read_settings(algorithm, town, proposal) for proposal in proposals}) == 40


def test_the_joint_space_is_the_other_two():
    assert shipped_space("joint") == shipped_space("hyperparameters") | shipped_space(
        "architecture"
    )


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"turns": 10}, "--turns"),
        ({"learning_rate": -1}, "learning_rate is -1. Give a number"),
        ({"gamma": float("nan")}, "gamma is nan"),
        ({"epochs": 1.5}, "whole number"),
        ({"epochs": True}, "whole number"),
        ({"activation": "swish"}, "one of relu"),
        ({"features": {"_value": [], "_idx": []}}, "1 or more"),
        ({"skips": "input"}, "a list"),
        ({"cloning_epochs": "many"}, "cloning_epochs is 'many'"),
        ({"realistic_share": [1]}, "realistic_share is"),
    ],
)
def test_a_bad_parameter_is_an_error(parameters, words):
    with pytest.raises(InputError, match=words):
        Settings.from_parameters(parameters)


def test_parameters_are_read_as_nni_and_yaml_send_them():
    sent = {"learning_rate": "1e-4", "epochs": 3.0, "block_1": {"_value": "dense", "_idx": 0}}
    assert Settings.from_parameters(sent) == Settings(learning_rate=1e-4, epochs=3, block_1="dense")


@pytest.mark.parametrize("given", [{"realistic_share": "0"}, {"cloning_epochs": 1}])
def test_the_basic_layout_has_no_saturation_cost_unless_that_is_set(given):
    settings = Settings(**given)
    assert settings.realistic_share == settings.ppo.saturation_coef == 0
    assert Settings(**given, saturation_coef=0.1).ppo.saturation_coef == 0.1


def test_metrics_by_hand():
    verdicts = np.zeros(4, VERDICT)
    verdicts["success"], verdicts["groups"] = [1, 1, 1, 0], [1, 1, 3, 2]
    verdicts["book_rate"], verdicts["inform_f1"] = [np.nan, 1, 0, np.nan], np.nan
    verdicts["system_turns"], verdicts["system_acts"] = [1, 1, 1, 5], [4, 4, 4, 4]
    summary = summarise(verdicts, ["a", "b", "c"])
    assert (summary["success"], summary["book_rate"], summary["acts_per_turn"]) == (0.75, 0.5, 2)
    assert summary["inform_f1"] is None
    assert summary["intervals"]["success"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert {name: part["success"] for name, part in summary["by_group"].items()} == {
        "a": 1,
        "b": 0.5,
    }


@pytest.mark.parametrize("count", [1, 1003])
def test_exactly_the_dialogues_asked_for_are_played(town, count):
    verdicts = play(town, lambda obs: obs.mask, "test", count)
    assert len(verdicts) == count
    assert (verdicts["turns"] > 0).all()
