"""`ppo_tuner.dialogue.PPO`, called as ConvLab-2 calls it."""

import os
import pickle
import shutil
import sys
import types
import zipfile

import numpy as np
import pytest
import torch
from paths import ROOT
from scenes import TextEnvironment, read_lines
from servers import serving
from torch import nn, tensor

from ppo_tuner.dialogue import PPO, train
from ppo_tuner.dialogue.convlab.agent import PRETRAINED
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.errors import InputError

FIXTURES = ROOT / "tests" / "fixtures"
TOWN_MODEL = FIXTURES / "model-format-1"


@pytest.fixture
def real_data(monkeypatch, multiwoz_path):
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))


def loaded(path):
    policy = PPO()
    policy.load(path)
    return policy


def successes(policy, world, count):
    environment, total = TextEnvironment(world), 0
    for seed in range(count):
        state, done = environment.reset(seed), False
        policy.init_session()
        while not done:
            state, _, done = environment.step(policy.predict(state))
        total += environment.verdict()["success"]
    return total / count


@pytest.mark.parametrize("calls_init_session", [True, False])
def test_text_states_give_the_observations_and_acts_of_training(town, calls_init_session):
    policy, network = loaded(TOWN_MODEL), load_model(TOWN_MODEL).policy
    environment = TextEnvironment(town)
    for seed in range(60):
        state, done = environment.reset(seed), False
        if calls_init_session:
            policy.init_session()
        while not done:
            expected = np.hstack(environment.obs)[0]
            assert (policy.vector.state_vectorize(state) == expected).all()
            acts = policy.predict(state)
            assert state["system_action"] == acts
            assert (policy.vector.action_vectorize(acts) == network.act(environment.obs)[0]).all()
            state, _, done = environment.step(acts)
            policy.vector.state_vectorize(state)
    assert (policy.vector.state_dim, policy.vector.da_dim) == (
        len(expected),
        len(town.layout().act_names),
    )


def test_the_shipped_policy_succeeds(real_data, multiwoz, caplog):
    assert successes(PPO.from_pretrained(), multiwoz, 200) >= 0.97
    assert not caplog.text


def test_the_belief_state_decides_the_answer(real_data):
    state = {
        "user_action": [["Request", "Restaurant", "Phone", "?"], ["Inform", "Spa", "Heat", "high"]],
        "belief_state": {"restaurant": {"semi": {"food": "klingon", "name": "not mentioned"}}},
    }
    assert not [act for act in PPO.from_pretrained().predict(state) if act[0] == "Inform"]


def test_it_never_silently_answers_from_the_town(caplog):
    with pytest.raises(InputError, match=r"trained on MultiWOZ.*PPO_TUNER_DATA"):
        PPO.from_pretrained()
    assert "answers come from the built-in town" in caplog.text


@pytest.mark.parametrize("package", ["convlab2", "convlab"])
def test_convlabs_users_never_meet_the_town(monkeypatch, tmp_path, package):
    earlier = loaded(TOWN_MODEL)
    monkeypatch.setitem(sys.modules, package, types.SimpleNamespace(DATA_ROOT=tmp_path))
    for use in PPO, lambda: earlier.predict({"belief_state": {}}):
        with pytest.raises(InputError, match=r"is imported.*invented.*PPO_TUNER_DATA"):
            use()


class Paying:
    def __init__(self, rewards, evaluator):
        self.rewards, self.evaluator = rewards, evaluator

    def reset(self):
        self.left = list(self.rewards)
        return {"belief_state": {}}

    def step(self, acts):
        return {"belief_state": {}}, self.left.pop(0), not self.left


@pytest.mark.parametrize(
    ("given", "evaluator", "learned"),
    [
        ((-1, 5, 5, 40, 40, 40), "ConvLab's", (-1, -1, -1, -1, -1, 40)),
        ((-1, 40, 40, -1), None, (-1, -1, -1, -1)),  # in a wrapper; the success was lost again
        ((5, 40, 80), "another version", (-1, -1, 80)),
        ((-1, -1, 80), None, (-1, -1, 80)),
        ((5, 2, 2), None, (5, 2, 2)),  # the caller's own
    ],
)
def test_success_pays_once(given, evaluator, learned):
    assert train.sample(Paying(given, evaluator), PPO(), 1, 1).reward == learned


def test_an_imported_convlab_supplies_its_data_and_other_data_is_pointed_out(
    monkeypatch, multiwoz_path, tmp_path, caplog
):
    monkeypatch.setitem(
        sys.modules, "convlab2", types.SimpleNamespace(DATA_ROOT=multiwoz_path.parent)
    )
    loaded(PRETRAINED)
    assert not caplog.text
    shutil.copytree(multiwoz_path / "db", tmp_path / "db", copy_function=shutil.copyfile)
    police = tmp_path / "db" / "police_db.json"
    police.write_text(police.read_text().replace("0122", "0999"))
    monkeypatch.setenv("PPO_TUNER_DATA", str(tmp_path))
    loaded(PRETRAINED)
    assert "ConvLab-2 judges by other data" in caplog.text


def test_advantages_and_returns_by_hand():
    policy = PPO()
    policy.gamma = policy.tau = 0.5
    advantages, returns = policy.est_adv(tensor([1, 2, 3]), tensor([0.5, 1, 2]), tensor([1, 0, 1]))
    raw = tensor([1.25, 1, 1])
    torch.testing.assert_close(advantages, (raw - raw.mean()) / raw.std())
    assert returns.tolist() == [2, 2, 3]


def test_saved_files_load_by_any_of_their_names(town, tmp_path):
    original = loaded(TOWN_MODEL)
    original.save(tmp_path / "save", 4)
    assert sorted(os.listdir(tmp_path / "save")) == ["4_ppo.pol.mdl", "4_ppo.val.mdl"]
    for name in "4", "4_ppo", "4_ppo.pol.mdl":
        copy = loaded(str(tmp_path / "save" / name))
        torch.testing.assert_close(copy.policy.state_dict(), original.policy.state_dict())
        torch.testing.assert_close(copy.value.state_dict(), original.value.state_dict())
    assert successes(pickle.loads(pickle.dumps(copy)), town, 30) > 0.9


def test_a_format_1_mdl_file_still_plays_well(town):
    assert successes(loaded(FIXTURES / "mdl-format-1" / "best"), town, 30) > 0.9


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_bad_file_is_an_error_runs_no_code_and_changes_nothing(town, tmp_path):
    policy = loaded(TOWN_MODEL)
    with pytest.raises(InputError, match="no model at"):
        policy.load(tmp_path / "best")
    for contents in {"net.0.weight": Planted(tmp_path / "ran")}, {"other": torch.zeros(1)}:
        torch.save(contents, tmp_path / "best.pol.mdl")
        with pytest.raises(InputError, match=r"best\.pol\.mdl .* is damaged"):
            policy.load(tmp_path / "best")
    assert not (tmp_path / "ran").exists()
    assert successes(policy, town, 30) > 0.9


def convlab_weights(inputs, width, outputs):
    sizes = {"net.0": (inputs, width), "net.2": (width, width), "net.4": (width, outputs)}
    layers = {name: nn.Linear(*size).state_dict() for name, size in sizes.items()}
    return {f"{name}.{kind}": layer[kind] for name, layer in layers.items() for kind in layer}


@pytest.fixture
def archive(tmp_path):
    """Shaped like ConvLab-2's published one."""
    torch.manual_seed(0)
    with zipfile.ZipFile(tmp_path / "ppo.zip", "w") as packed:
        for name, sizes in (
            ("best_ppo.pol.mdl", (340, 100, 209)),
            ("best_ppo.val.mdl", (340, 50, 1)),
        ):
            torch.save(
                convlab_weights(*sizes), tmp_path / name, _use_new_zipfile_serialization=False
            )
            packed.write(tmp_path / name, name)
    return tmp_path / "ppo.zip"


def test_convlabs_own_weights_load_from_files_a_zip_and_a_url(real_data, archive, tmp_path):
    with serving(tmp_path) as url:
        downloaded = PPO.from_pretrained("absent.zip", f"{url}/ppo.zip")
    weights = torch.load(tmp_path / "best_ppo.pol.mdl")
    for policy in (
        downloaded,
        PPO.from_pretrained(archive),
        loaded(archive),
        loaded(tmp_path / "best"),
    ):
        assert (policy.vector.state_dim, policy.vector.da_dim) == (340, 209)
        policy.save(tmp_path, 0)
        for kind in "pol", "val":
            saved, given = (torch.load(tmp_path / f"{n}_ppo.{kind}.mdl") for n in (0, "best"))
            torch.testing.assert_close(dict(saved), given)

    state = {"user_action": [["Inform", "Hotel", "Area", "north"]], "belief_state": {}}
    hidden = torch.from_numpy(policy.vector.state_vectorize(state))
    for layer in "net.0", "net.2", "net.4":
        hidden = (weights[f"{layer}.weight"] @ hidden + weights[f"{layer}.bias"]).relu()
    assert policy.predict(state) == policy.vector.action_devectorize((hidden > 0).numpy())


def test_convlabs_weights_need_its_data_and_its_sizes(
    archive, tmp_path, monkeypatch, multiwoz_path
):
    with pytest.raises(InputError, match=r"sys_da_voc\.txt"):
        loaded(archive)
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    torch.save(convlab_weights(352, 8, 172), tmp_path / "madpl.pol.mdl")
    with pytest.raises(InputError, match=r"352 inputs.*needs 340"):
        loaded(tmp_path / "madpl")
    with pytest.raises(InputError, match="no archive at"):
        PPO.from_pretrained("absent.zip")


def comparable(acts):
    """Taxis are random, and nobody reads the value of a refusal."""
    return [
        (*act[:3], "" if act[1] == "Taxi" or act[0] in ("NoOffer", "NoBook") else act[3].lower())
        for act in acts
    ]


def test_convlabs_vectors_and_values_are_reproduced(real_data, archive, reference_path):
    vector, turns = loaded(archive).vector, 0
    for trace in read_lines(reference_path / "convlab2_traces.jsonl.gz"):
        vector.restart()
        said = []
        for turn in trace["turns"]:
            state = {
                "user_action": turn["user"],
                "system_action": said,
                "belief_state": turn["belief"],
                "terminated": turn["done"],
            }
            assert np.flatnonzero(vector.state_vectorize(state)).tolist() == turn["state"]
            said = turn["system"]
            if turn["bits"] is not None:
                acts = vector.action_devectorize(np.isin(np.arange(209), turn["bits"]))
                assert comparable(acts) == comparable(said)
                turns += 1
    assert turns > 4000
