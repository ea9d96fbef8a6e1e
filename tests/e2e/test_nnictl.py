"""The tuner under plain nnictl, judged by its trials' results."""

import json
import shutil
from pathlib import Path

from commands import first_results, wait_for
from paths import ROOT
from without_nni import need_nni

from ppo_tuner.dialogue.evaluation import METRICS, evaluate
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings


def test_the_shipped_config_works_as_it_stands(shell, town):
    get = shell.create(ROOT / "config.yml").get
    results, defaults = first_results(get, 2), read_settings("ppo", town, {})
    trained = []
    for job, metrics in results:
        assert metrics["default"] == metrics["clean_success"]
        assert len(get(f"metric-data/{job['trialJobId']}?type=PERIODICAL")) >= 10
        # The portal's parameters and scores are those of the model that the job saved.
        model = load_model(Path(job["logPath"], "model"))
        shown = json.loads(job["hyperParameters"][0])["parameters"]
        assert model.settings == read_settings("ppo", town, shown)
        assert model.turns_trained == 1_000_000
        trained.append(model.settings)
        again = evaluate(town.with_users(1), model.policy.act, "dev", mishear_rate=0.15)
        assert all(again[name] == metrics.get(name) for name in METRICS)
    assert results[trained.index(defaults)][1]["default"] > 0.9


def test_the_registered_name_works(shell):
    need_nni()
    shutil.copytree(ROOT / "examples", shell.folder / "examples")
    shutil.copytree(ROOT / "search_spaces", shell.folder / "search_spaces")
    config = "examples/registered/config.yml"
    assert "ppo-tuner register" in shell.run("ppo-tuner", "run", config, ok=False).stderr
    shell.run("ppo-tuner", "register")
    results = first_results(shell.create(config).get, 2)
    assert all(metrics["turns_trained"] == 100_000 for _, metrics in results)
    assert len({job["hyperParameters"][0] for job, _ in results}) == len(results)


def test_a_bad_space_ends_the_experiment_and_names_the_key(shell):
    shell.write_config("", searchSpace={"rate": {"_type": "loguniform", "_value": [-3, 1]}})
    get = shell.create().get
    wait_for(lambda: get("check-status")["status"] == "ERROR", 60)
    wait_for(lambda: "Search space key 'rate'" in shell.manager_log(), 10)
