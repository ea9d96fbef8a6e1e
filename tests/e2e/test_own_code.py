"""A reward and a network of the user's own: in `train`, the trial and a search, and on loading."""

import json
import re
import shutil
import sys

import library
import numpy as np
import pytest
import torch
from commands import best_parameters, table
from paths import ROOT

from ppo_tuner.dialogue import PPO, Act, Bot
from ppo_tuner.dialogue.model_file import FILE_NAME, load_model, read_card, save_models
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.algorithms import idle_parameters, make_trainer
from ppo_tuner.dialogue.training.checkpoint import CHECKPOINT_NAME
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError
from ppo_tuner.storage.tensor_files import read_tensors, write_tensors
from ppo_tuner.trials.dialogue import DialogueTrial

MINE = """
import numpy as np
from torch import nn

turns = []

def watched(turn):
    turns.append(turn)
    return turn.builtin

def vandal(turn):
    turn.features[:], turn.acts[:], turn.ended[:] = False, True, True
    return turn.builtin

def talkative(turn, pay=1):
    return pay * turn.acts.sum(1)

def scalar(turn):
    return 1.0

def undefined(turn):
    return turn.builtin * np.nan

class Net(nn.Module):
    '''It has dropout, batch norm, a lazy layer, and weights that are tied.'''

    def __init__(self, layout, width=8):
        super().__init__()
        tied = nn.Linear(width, width)
        layers = nn.LazyLinear(width), nn.BatchNorm1d(width), nn.Dropout(0.5), tied, nn.Tanh(), tied
        self.layers = nn.Sequential(*layers, nn.Linear(width, len(layout.act_names) + 1))

    def forward(self, features):
        outputs = self.layers(features)
        return outputs[:, 1:], outputs[:, 0]

class NoValue(Net):
    def forward(self, features):
        return super().forward(features)[0]

class Deeper(Net):
    def __init__(self, layout, width=8):
        super().__init__(layout, width)
        self.more = nn.Linear(1, 1)
"""
SMALL = {"batch_turns": 256, "minibatch_size": 128}
NET = {"network": {"_name": "mine:Net", "width": 4}}


@pytest.fixture(autouse=True)
def _modules(shell, monkeypatch):
    (shell.folder / "mine.py").write_text(MINE)
    (shell.folder / "trap.py").write_text("raise SystemExit('trap.py was imported')")
    monkeypatch.syspath_prepend(shell.folder)
    yield
    for name in "mine", "own_code":
        sys.modules.pop(name, None)


def trainer_of(world, out, algo="ppo", turns=2560, start=None, **parameters):
    flags = {"seed": 0, "turns": turns, "users": None, "device": "cpu", "start": start}
    return make_trainer(algo, world, SMALL | parameters, out, **flags)


def trained(world, out, **given):
    list((trainer := trainer_of(world, out, **given)).run_into(out))
    return trainer.policy


def assert_alike(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


def test_the_example_learns_and_is_scored_and_talked_to_once_it_is_named(shell):
    shutil.copy(ROOT / "examples/dialogue/own_code.py", shell.folder)
    network = "--network", "own_code:SlotPooling"
    own = "--reward", "own_code:fewer_read_backs", *network
    # A process of its own, whose path does not start with the working folder.
    done = shell.run("ppo-tuner", "train", *own, "--turns", 150_000, "--out", "m", "--json")
    assert (score := json.loads(done.stdout)["clean_success"]) > 0.6
    again = shell.run("ppo-tuner", "evaluate", "m", *network, "--json")
    assert json.loads(again.stdout)["clean_success"] == score
    assert "System:" in shell.call("ppo-tuner", "chat", "m", *network, "--watch", 1).stdout
    for command in "chat", "evaluate":
        assert " ".join(network) in shell.call("ppo-tuner", command, "m", ok=False).stderr
    session = Bot.load(shell.folder / "m", network=network[1]).session()
    reply = session.respond([Act("request", "police", "phone")])
    assert "phone" in [act.slot for act in reply.acts]


def test_the_example_search_keeps_a_winner_that_its_commands_can_use(shell):
    shutil.copytree(ROOT / "examples/dialogue", shell.folder / "code")
    config = shell.folder / "code/own_code.yml"
    text = config.read_text().replace("300000", "4096").replace("      - {_name: builtin}\n", "")
    config.write_text(text)
    options = "--engine", "local", "--trials", 2, "--finalists", 0, "--out", "out"
    done = shell.call("ppo-tuner", "run", config, *options)
    assert [row["state"] for row in table(shell)] == ["complete"] * 2
    best, card = best_parameters(shell), read_card(shell.folder / "out/best")
    assert (card.settings.policy.network, card.settings.rewards.reward) == (
        best["network"],
        best["reward"],
    )
    talk = re.search(r"PYTHONPATH=.* chat .* --network own_code:SlotPooling", done.stdout)[0]
    shell.activate()
    assert "System:" in shell.run("/bin/sh", "-c", f"{talk} --watch 1").stdout
    (shell.folder / "code/own_code.py").write_text("raise SystemExit('it was imported')")
    shell.call("ppo-tuner", "report", "out")
    assert "a report runs no such code" in (shell.folder / "out/report.html").read_text()


def test_the_trial_takes_the_flags_and_its_workers_get_the_code(shell):
    flags = ["--reward", "mine:talkative", "--network", "mine:Net", "--turns", "512"]
    shell.call("python", "-m", DialogueTrial.module, *flags, "--out", "m")
    settings = read_card(shell.folder / "m").settings
    assert (settings.rewards.reward, settings.policy.network) == ("mine:talkative", "mine:Net")
    plain, own = (DialogueTrial(each, shell.folder, None) for each in ([], flags))
    for trial, packed in (plain, "python -m x"), (own, None):
        trial.check_parameters({})
        assert trial.pack_for_workers("python -m x", shell.folder / "upload") == packed
    with pytest.raises(InputError, match=r"--reward is mine:talkative, but .* mine:scalar\. Drop"):
        own.check_parameters({"reward": "mine:scalar"})
    with pytest.raises(InputError, match="Cannot use mine:Nett"):
        plain.check_parameters({"network": "mine:Nett"})


def test_a_reward_sees_each_turn_and_cannot_spoil_it(town, tmp_path):
    usual = trained(town, tmp_path / "usual")
    for name in "watched", "vandal":
        assert_alike(trained(town, tmp_path / name, reward=f"mine:{name}"), usual)
    turns = sys.modules["mine"].turns
    assert sum(len(turn.ended) for turn in turns) == 2560
    for turn in turns:
        assert turn.features.shape[1:] == (len(turn.layout.feature_names),)
        won = turn.verdicts["success"] & turn.verdicts["complete"]
        costs = 0.2 * turn.mistakes + 0.0001 * turn.acts.sum(1) + 0.055
        bonuses = 0.25 * turn.verdicts["clean_success"] + 0.15 * turn.progress
        np.testing.assert_allclose(turn.builtin, won + bonuses - costs, atol=1e-5)


@pytest.mark.parametrize("algo", ["ppo", "madpl", "offline"])
def test_every_algorithm_follows_the_reward_and_its_argument(tmp_path, algo):
    world, acts = open_world(library.write(tmp_path / "data")), []
    quick = {"cloning_epochs": 1} | ({"ensemble_size": 2} if algo == "offline" else {})
    for pay in 1, -1:
        reward = {"_name": "mine:talkative", "pay": pay}
        trained(world, out := tmp_path / str(pay), algo=algo, reward=reward, **NET | quick)
        policy = load_model(out, networks="mine:Net").policy
        with torch.no_grad():
            logits, _ = policy.outputs(torch.zeros(1, len(policy.layout.feature_names), dtype=bool))
        acts.append(logits[0, : policy.layout.shared.act_count].mean())
    assert acts[0] > acts[1] + 0.2


def test_an_own_network_resumes_to_the_same_weights_unless_its_code_has_changed(
    town, shell, tmp_path
):
    whole = trained(town, tmp_path / "whole", **NET)
    next(trainer_of(town, out := tmp_path / "broken", **NET).run_into(out))
    (shell.folder / "mine.py").write_text(MINE + "# edited")
    with pytest.raises(InputError, match="other network_code"):
        trained(town, out, **NET)
    (shell.folder / "mine.py").write_text(MINE)
    assert_alike(trained(town, out, **NET), whole)
    assert_alike(load_model(out, networks=["other:Net", "mine:Net"]).policy, whole)


def test_a_start_that_is_named_again_keeps_its_arguments(town, tmp_path):
    first = trained(town, start := tmp_path / "first", **NET)
    assert_alike(trained(town, tmp_path / "next", turns=0, start=start, network="mine:Net"), first)


def test_convlab_saves_and_loads_an_own_network(town, tmp_path):
    first, agent = trained(town, tmp_path / "m", **NET), PPO()
    agent.load(tmp_path / "m", network=sys.modules["mine"].Net)
    agent.save(tmp_path, 1)
    with pytest.raises(InputError, match="name it again"):
        PPO().load(tmp_path / "1")
    (agent := PPO()).load(tmp_path / "1", network="mine:Net")
    assert_alike(agent.policy.network, first)
    with pytest.raises(InputError, match=r"weights do not fit mine:Net.*more\.weight"):
        PPO().load(tmp_path / "1", network=sys.modules["mine"].Deeper)


def test_hidden_features_and_the_first_probability_hold_for_an_own_network(town, tmp_path):
    usual, blind = (
        trainer_of(town, tmp_path, **NET | more).policy
        for more in ({"initial_act_prob": 0.5}, {"initial_act_prob": 0.2, "features": ["belief"]})
    )
    is_hidden = [name.startswith(("history.", "database.")) for name in usual.layout.feature_names]
    features = torch.tensor([[False] * len(is_hidden), is_hidden])
    with torch.no_grad():
        (seeing, _), (unseeing, _) = usual.outputs(features), blind.outputs(features)
    torch.testing.assert_close(unseeing, (seeing[:1] + np.log(0.25)).expand(2, -1))
    assert not torch.equal(*seeing)
    assert list(idle_parameters("ppo", NET | {"hidden_size": 8, "gamma": 0.5})) == ["hidden_size"]


def forge(file, **parameters):
    description, tensors = read_tensors(file)
    description["settings"] |= parameters
    write_tensors(file, description, tensors)


def test_no_file_makes_code_run(town, shell):
    model = trainer_of(town, shell.folder).model()
    for name, parameters in ("paid", {"reward": "trap:f"}), ("shaped", {"network": "trap:C"}):
        save_models({"system": model}, shell.folder / name)
        forge(shell.folder / name / FILE_NAME, **parameters)
    shell.call("ppo-tuner", "evaluate", "paid", "--dialogues", 1)
    shell.call("ppo-tuner", "train", "--start", "paid", "--turns", 16)
    for words in (
        ["evaluate", "shaped"],
        ["evaluate", "shaped", "--network", "mine:Net"],
        ["evaluate", "paid", "--against", "shaped"],
        ["chat", "shaped"],
        ["train", "--start", "shaped"],
    ):
        assert "is the class trap:C" in shell.call("ppo-tuner", *words, ok=False).stderr
    next(trainer_of(town, out := shell.folder / "unfinished").run_into(out))
    forge(out / CHECKPOINT_NAME, reward="trap:f", network="trap:C")
    with pytest.raises(InputError, match="unfinished training with other settings"):
        trained(town, out)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"reward": "mine.scalar"}, "Give builtin, or module:function"),
        ({"network": {"_name": "builtin", "width": 8}}, "Give builtin, or module:Class"),
        ({"network": {"width": 8}}, "Give builtin, or module:Class"),
        ({"reward": "absent:f"}, "No module named 'absent'"),
        ({"reward": "mine:turns"}, "not a callable"),
        ({"reward": {"_name": "mine:talkative", "py": 1}}, "unexpected keyword argument 'py'"),
        ({"reward": "mine:scalar"}, r"returned the shape \[\]"),
        ({"reward": "mine:undefined"}, "returned NaN"),
        ({"network": "mine:scalar"}, "must be a torch.nn.Module"),
        ({"network": "mine:NoValue"}, r"returns the shapes \[\[2, \d+\]\]"),
    ],
)
def test_a_mistake_is_named(town, tmp_path, parameters, words):
    with pytest.raises(InputError, match=words):
        trained(town, tmp_path, **parameters)


def test_a_choice_without_arguments_is_its_name():
    assert Settings(reward={"_name": "builtin"}, network={"_name": "builtin"}) == Settings()
