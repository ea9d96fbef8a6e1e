"""The examples of the guides to dialogue training and the simulator run, on small budgets."""

import json
import re
import shlex

import numpy as np
import pytest
from calls import call
from paths import ROOT
from test_manual import blocks

from ppo_tuner.dialogue.environment import VERDICT, Step
from ppo_tuner.dialogue.settings import RewardSettings
from ppo_tuner.dialogue.training.rewards import reward


def commands(page, containing):
    """Those of the page's first block that has this text."""
    block = next(block for block in blocks(page, "sh") if containing in block)
    return [shlex.split(line, comments=True) for line in block.splitlines()]


@pytest.mark.slow
def test_the_guide_to_dialogue_training(tmp_path):
    train, evaluate, chat = commands("dialogue.md", "ppo-tuner")
    call(*train, "--turns", 4096, folder=tmp_path)
    assert "Its lead over scripted" in call(*evaluate, folder=tmp_path).stdout
    talk = call(*chat, folder=tmp_path, typed="I need a cheap hotel\nbye\n").stdout
    assert talk.count("System:") == 2


@pytest.mark.slow
def test_its_comparison_of_two_sets(tmp_path):
    *trainings, evaluate = commands("dialogue.md", "--seeds 5")
    for train in trainings:
        call(*train, "--seeds", 2, "--jobs", 1, "--turns", 64, folder=tmp_path)
    scores = json.loads(call(*evaluate, "--dialogues", 20, "--json", folder=tmp_path).stdout)
    assert scores["against"]["difference"]["intervals_over"] == "seeds"


def test_its_formula_is_the_reward():
    formula = re.search(r"```\n(met .*)\n```", (ROOT / "docs/dialogue.md").read_text())[1]
    verdicts = np.zeros(3, VERDICT)
    verdicts["success"], verdicts["complete"], verdicts["clean_success"] = 1, [0, 1, 1], [0, 0, 1]
    counts = {"progress": np.array([1, 0, 2]), "mistakes": np.array([3, 1, 0])}
    step = Step(**dict.fromkeys(Step._fields) | counts | {"verdicts": verdicts})
    settings = RewardSettings(act_cost=0.01)
    terms = {"met": verdicts["complete"], "clean": verdicts["clean_success"], "acts": [1, 2, 3]}
    names = settings.to_parameters() | counts | {k: np.array(v) for k, v in terms.items()}
    assert reward(step, np.tri(3, dtype=bool), settings) == pytest.approx(eval(formula, names))


@pytest.mark.slow
def test_the_guide_to_the_simulator(tmp_path):
    watch, *evaluations = commands("simulation.md", "ppo-tuner")
    assert "Goal:" in call(*watch, folder=tmp_path).stdout
    noisy, spoken = (
        json.loads(call(*evaluate, "--dialogues", 20, "--json", folder=tmp_path).stdout)
        for evaluate in evaluations
    )
    assert (noisy["mishear_rate"], spoken["language"]) == (0.3, True)
    assert min(noisy["success"], spoken["success"]) > 0.5
