"""Programs written against the release 768e051 by its docs, and the files that it stored.

`fixtures/release-768e051.json` holds what that commit gave. It is never recorded again. Only what
the docs promise is held to it: not a sentence's wording, nor a simulator's random draws.
"""

import contextlib
import copy
import hashlib
import inspect
import json
import pkgutil
import re
import shutil
import sqlite3
import zipfile

import gymnasium
import library
import nni
import numpy as np
import pytest
import schema
import torch
from calls import call
from commands import LIGHT, resume, table
from paths import ROOT

from ppo_tuner import PPOClassArgsValidator, PPOTuner, client, models
from ppo_tuner.dialogue import PPO, train

FIXTURES = ROOT / "tests/fixtures"
RELEASED = json.loads((FIXTURES / "release-768e051.json").read_text())


def flat(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, part in parts for k, v in flat(part, f"{path}/{key}").items()}


def assert_as_released(name, found):
    """Later releases may add keys, but not drop or change one."""
    then, now = flat(RELEASED[name]), flat(found)
    expected = {key: pytest.approx(v) if type(v) is float else v for key, v in then.items()}
    assert {key: now.get(key, "missing") for key in then} == expected


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_each_call_keeps_its_arguments(name):
    now = inspect.signature(pkgutil.resolve_name(name)).parameters
    then = RELEASED["signatures"][name]
    for place, (argument, kind, default) in enumerate(then):
        assert now[argument].kind.name == kind
        assert default is None or repr(now[argument].default) == default
        assert kind != "POSITIONAL_OR_KEYWORD" or list(now)[place] == argument
    added = now.keys() - {argument for argument, _, _ in then}
    assert all(now[argument].default is not inspect.Parameter.empty for argument in added)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_each_command_keeps_its_flags(command):
    shown = call(*command.split(), "--help", variables={"COLUMNS": "200"}).stdout
    assert set(RELEASED["flags"][command]) <= set(re.findall(r"--[a-z-]+", shown))


def test_the_tuner():
    assert pkgutil.resolve_name("ppo_tuner.tuner.PPOTuner") is PPOTuner
    with pytest.raises(schema.SchemaError, match="optimize_mode"):
        PPOClassArgsValidator().validate_class_args(optimize_mode="up")
    with pytest.raises(schema.SchemaError, match="lr"):
        PPOTuner("maximize", lr=-1)
    nnis_defaults = 20, 4, 4, 0.0, 3e-4, 0.5, 0.5, 0.99, 0.95, 0.2
    tuner = PPOTuner("minimize", *nnis_defaults, 0, try_first=[{"n": 3}], constraints=["n != 5"])
    assert isinstance(tuner, nni.tuner.Tuner)
    with pytest.raises(ValueError, match="'n'"):
        tuner.update_search_space({"n": {"_type": "choise", "_value": [1]}})
    layers = {"_type": "layer_choice", "_value": ["a", "b"]}
    tuner.update_search_space({"n": {"_type": "randint", "_value": [0, 8]}, "layer": layers})
    known = {"n": 0, "layer": {"_value": "a", "_idx": 0}}
    tuner.import_data([{"parameter": known, "value": {"default": 0}}])
    tried = []
    for number in range(11):
        tried.append(tuner.generate_parameters(number))
        tuner.receive_trial_result(number, tried[-1], tried[-1]["n"])
        tuner.trial_end(number, True)
    tried += tuner.generate_multiple_parameters([11, 12, 13], st_callback=None)
    with pytest.raises(nni.NoMoreTrialError):
        tuner.generate_parameters(14)
    assert tried[0]["n"] == 3
    assert sorted((p["n"], p["layer"]["_idx"]) for p in [known, *tried]) == [
        (n, layer) for n in range(8) for layer in (0, 1) if n != 5
    ]


def test_the_client_by_hand(capsys):
    assert client.get_next_parameter() == {}
    client.report_intermediate_result(np.float32(0.5))
    client.report_final_result({"default": 1, "loss": torch.tensor(2.0)})
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [
        {"final": False, "default": 0.5},
        {"final": True, "default": 1, "loss": 2},
    ]


def test_the_models():
    networks = {
        "features": (models.atari.NatureFeatures(), torch.zeros(2, 4, 84, 84)),
        "actor": (models.atari.NatureActor(5, 3), torch.zeros(2, 5)),
        "critic": (models.atari.NatureCritic(5), torch.zeros(2, 5)),
        "mlp": (models.robotics.RoboticsMLP(5, 3), torch.zeros(2, 5)),
        "robot": (models.robotics.RoboticsActor(5, 3, [7]), torch.zeros(2, 5)),
        "linear": (models.robotics.LinearValue(5), torch.zeros(2, 5)),
        "states": (models.tabular.StateValueFunction(5), torch.eye(5)),
        "actions": (models.tabular.ActionValueFunction(5, 3), torch.eye(5)),
    }
    # Users store these networks' state dictionaries, so the keys are released too.
    found = {
        name: {key: list(weights.shape) for key, weights in network.state_dict().items()}
        | {"output": list(network(inputs).shape)}
        for name, (network, inputs) in networks.items()
    }
    assert_as_released("models", found)
    source, target = (models.tabular.StateValueFunction(1, init) for init in (1.0, 3.0))
    models.polyak_average(source, target, 0.75)
    assert source(torch.ones(1, 1)).item() == 1.5
    assert models.RandomPolicy(gymnasium.make("CartPole-v1"))(None) in (0, 1)


def test_the_gymnasium_id_keeps_its_features_acts_and_reward():
    single = gymnasium.make("ppo_tuner/Dialogue-v0", split="dev", mishear_rate=0.2).unwrapped
    names = " ".join([*single.feature_names, *single.act_names]).encode()
    assert hashlib.sha256(names).hexdigest() == RELEASED["Dialogue-v0"]["names"]
    batch = gymnasium.make_vec("ppo_tuner/Dialogue-v0", 4, split="dev")
    seen, _ = batch.reset(seed=7)
    rewards = batch.step(np.zeros_like(seen["action_mask"]))[1]
    assert rewards == pytest.approx([-0.05 - 0.2] * 4)  # a turn, and the mistake of silence


WISHES = [
    ([["Inform", "Hotel", "Area", "north"]], {"area": "north"}, {}),
    ([["Request", "Hotel", "Phone", "?"], ["Request", "Hotel", "Post", "?"]], {}, {}),
    (
        [["Inform", "Hotel", slot, value] for slot, value in [("People", "2"), ("Day", "monday")]],
        {},
        {"people": "2", "day": "monday"},
    ),
    ([["Request", "Police", "Addr", "?"]], {}, {}),
]


class Guest:
    """An environment as ConvLab-2 has them, whose user says `WISHES` in turn."""

    def reset(self):
        self.turn, self.hotel = 0, {"semi": {}, "book": {"booked": []}}
        return self.step([])[0]

    def step(self, acts):
        said, constraints, booking = WISHES[self.turn % len(WISHES)]
        self.hotel["semi"] |= constraints
        self.hotel["book"] |= booking
        self.turn += 1
        belief = {"hotel": json.loads(json.dumps(self.hotel))}
        state = {"user_action": said, "system_action": acts, "belief_state": belief}
        return state, -len(acts), self.turn > len(WISHES)


def replies(policy):
    policy.init_session()
    state, done, said = (guest := Guest()).reset(), False, []
    while not done:
        acts = policy.predict(state)
        said.append(" ".join("|".join(act) for act in acts))
        state, _, done = guest.step(acts)
    return said


def loaded(path):
    policy = PPO()
    policy.load(str(path))
    return policy


@pytest.mark.parametrize("name", ["model-format-1", "mdl-format-1/best"])
def test_what_a_stored_model_predicts(name):
    assert_as_released(f"predict {name}", replies(loaded(FIXTURES / name)))


def test_convlabs_calls(tmp_path):
    with zipfile.ZipFile(tmp_path / "policy.zip", "w") as archive:
        for file in (FIXTURES / "mdl-format-1").iterdir():
            archive.write(file, file.name)
    assert replies(PPO.from_pretrained(str(tmp_path / "policy.zip"))) == replies(
        loaded(FIXTURES / "mdl-format-1/best_ppo")
    )
    policy = PPO(is_train=True, dataset="Multiwoz")
    policy.load_from_pretrained(str(tmp_path / "policy.zip"), "", "best")
    vector = policy.vector
    assert (vector.state_dim, vector.da_dim) == (329, 80)
    assert vector.state_vectorize(Guest().reset()).shape == (329,)
    acts = vector.action_devectorize(vector.action_vectorize([["Request", "Hotel", "Price", "?"]]))
    assert acts == [["Request", "Hotel", "Price", "?"]]
    _, returns = policy.est_adv(torch.ones(2), torch.zeros(2), torch.tensor([1, 0]))
    assert returns.tolist() == pytest.approx([1 + policy.gamma, 1])

    batch = train.sample(Guest(), policy, 8, 2)
    assert batch._fields == ("state", "action", "reward", "next_state", "mask")
    assert list(batch.mask) == [1, 1, 1, 0] * 2
    policy.save(str(tmp_path), 0)
    train.update(Guest(), policy, 8, 0, 1)
    policy.save(str(tmp_path), 1)
    assert (tmp_path / "0_ppo.pol.mdl").read_bytes() != (tmp_path / "1_ppo.pol.mdl").read_bytes()
    assert loaded(tmp_path / "1").vector.da_dim == 80


def assert_scores_as_released(released, model, *options):
    """Today's scores lie within the release's intervals. No --users says whom the model meets."""
    done = call("ppo-tuner", "evaluate", model, "--dialogues", 300, "--json", *options)
    found = json.loads(done.stdout)
    assert found.keys() >= released.keys()
    assert found["users"] == "agenda"
    for name, (low, high) in released["intervals"].items():
        assert low <= found[name] <= high, name


def test_what_the_stored_models_score():
    model, pair = FIXTURES / "model-format-1", FIXTURES / "madpl-model-format-1"
    options = "--split", "dev", "--mishear-rate", 0.1
    assert_scores_as_released(RELEASED["town"]["scores"], model, *options)
    assert_scores_as_released(RELEASED["town"]["self-play"], pair, "--user", pair)


def test_a_stored_model_books_in_a_chat():
    lines = "restaurant food=italian area=centre\nphone?\npeople=2 day=friday time=18:30\nyes\n"
    said = call("ppo-tuner", "chat", FIXTURES / "model-format-1", typed=lines).stdout
    assert re.search("juniper willow kitchen.*01632259112.*is booked", said, re.DOTALL)


def test_what_the_stored_sgd_model_scores_and_says(tmp_path):
    model = FIXTURES / "sgd-model-format-1"
    data = "--data", library.write(tmp_path, splits=["train", "dev"])
    scores = copy.deepcopy(RELEASED["library"]["scores"])
    # The length of a dialogue follows its scripted user, which the changelog says is another.
    del scores["intervals"]["turns"], scores["intervals"]["acts_per_turn"]
    assert_scores_as_released(scores, model, *data)
    lines = "Libraries_1.FindBooks\ngenre=Crime\nother\npages?\n"
    said = call("ppo-tuner", "chat", model, *data, typed=lines).stdout
    assert re.search("Crime tale 1.*Crime tale 2.*200", said, re.DOTALL)


def test_what_the_shipped_policy_scores_and_says(tmp_path, multiwoz_path, monkeypatch):
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    model, released = FIXTURES / "shipped-model-format-1", RELEASED["shipped"]
    assert_scores_as_released(released["scores"], model)
    loaded(model).save(tmp_path, "best")
    with zipfile.ZipFile(archive := tmp_path / "released.zip", "w") as file:
        file.write(tmp_path / "best_ppo.pol.mdl", "best_ppo.pol.mdl")
    for policy in loaded(model), PPO.from_pretrained(archive):
        # The replies hold rows of the real data, which stay out of the project.
        digest = hashlib.sha256("\n".join(replies(policy)).encode()).hexdigest()
        assert digest == released["predict"]


@pytest.mark.parametrize("name", ["checkpoint-format-1", "madpl-checkpoint-format-1"])
def test_what_a_stored_checkpoint_scores(name):
    assert_scores_as_released(RELEASED[name], FIXTURES / name / "checkpoint.safetensors")


def test_the_gymnasium_trial_and_its_stored_agent(tmp_path):
    trial = "python", "-m", "ppo_tuner.trials.gym", "--env"
    done = call(*trial, "FrozenLake-v1", "--evaluate", FIXTURES / "agent-format-1")
    assert_as_released("agent-format-1", json.loads(done.stdout))
    (tmp_path / "p.json").write_text(json.dumps(RELEASED["parameters"]["gym"]))
    options = "--steps", 256, "--params", "p.json", "--seed", 1, "--out", "agent"
    done = call(*trial, "CartPole-v1", *options, folder=tmp_path)
    last = json.loads(done.stdout.splitlines()[-1])
    assert {"default", "return", "random_return", "steps_trained"} <= last.keys()
    assert (tmp_path / "agent/agent.safetensors").is_file()


@pytest.mark.parametrize("algorithm", ["ppo", "madpl", "offline"])
def test_the_dialogue_trial_takes_every_released_parameter(tmp_path, algorithm):
    released = RELEASED["parameters"]
    given = released["ppo"] | released[algorithm] | {"cloning_epochs": 1}
    (tmp_path / "p.json").write_text(json.dumps(given))
    library.write(tmp_path / "library")
    options = "--algo", algorithm, "--turns", 64, "--params", "p.json", "--data", "library"
    more = "--metric", "success", "--mishear-rate", 0.1, "--seed", 1, "--device", "cpu"
    trial = "python", "-m", "ppo_tuner.trials.dialogue"
    done = call(*trial, *options, *more, "--out", "m", folder=tmp_path)
    last = json.loads(done.stdout.splitlines()[-1])
    assert (last["default"], last["turns_trained"]) == (last["success"], 64)
    assert (tmp_path / "m/policy.safetensors").is_file()


def test_a_stored_checkpoint_is_finished_by_its_command(tmp_path):
    shutil.copytree(FIXTURES / "checkpoint-format-1", tmp_path / "model")
    plan = RELEASED["checkpoint command"]
    (tmp_path / "p.json").write_text(json.dumps(plan["parameters"]))
    options = "--params", "p.json", "--seed", plan["seed"], "--turns", 20_000, "--out", "model"
    done = call("ppo-tuner", "train", *options, "--json", folder=tmp_path)
    found = json.loads(done.stdout)
    assert (found["turns_trained"], found["users"]) == (20_000, "agenda")
    assert found["curve"][0]["turns"] > plan["turns_trained"]  # it did not start again
    assert [file.name for file in (tmp_path / "model").iterdir()] == ["policy.safetensors"]


def test_a_stored_search_is_reported_and_extended(shell):
    """NNI's database is stored as SQL, and `{folder}` stands for where the search ran."""
    out = shell.folder / "out"
    shutil.copytree(FIXTURES / "results-format-1", out)
    for file in filter(lambda path: path.is_file(), out.rglob("*")):
        file.write_text(file.read_text().replace("{folder}", str(shell.folder)))
    (dump,) = out.glob("nni/*/db/nni.sql")
    with contextlib.closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as database:
        database.executescript(dump.read_text())
    shell.call("ppo-tuner", "report", "out")
    assert "scored 20 in the search" in (out / "report.html").read_text()

    trial = "nni.report_final_result(10 * nni.get_next_parameter()['x'])"
    (shell.folder / "trial.py").write_text(LIGHT + trial)
    done = resume(shell, "--trials", 5)
    assert sorted((row["parameter.x"], row["state"], row["score"]) for row in table(shell)) == [
        ("1", "complete", "10.0"),
        ("2", "complete", "20.0"),
        ("3", "failed", ""),
        ("4", "complete", "40.0"),
        ("5", "complete", "50.0"),
    ]
    assert done.stdout.startswith("Best score: 50 (trial ")
    assert json.loads((out / "best_params.json").read_text()) == {"x": 5}
