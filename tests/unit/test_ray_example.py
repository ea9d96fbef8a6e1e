"""The Ray example joins a cluster that is named, and starts none."""

import runpy
import sys
import types

import pytest
from paths import ROOT


@pytest.mark.parametrize("address", ["", "local"])
def test_the_ray_example_starts_no_cluster(address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SystemExit, match="Set RAY_ADDRESS"):
        runpy.run_path(ROOT / "examples/optuna/ray_dialogue.py", run_name="__main__")


def test_the_ray_example_joins_the_cluster_that_is_named(monkeypatch):
    ray = types.SimpleNamespace(
        tune=None, OptunaSearch=None, init=lambda address: sys.exit(address)
    )
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setitem(sys.modules, "ray.tune.search.optuna", ray)
    monkeypatch.setattr(sys, "argv", ["ray_dialogue.py"])
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with pytest.raises(SystemExit, match=r"^127\.0\.0\.1:6379$"):
        runpy.run_path(ROOT / "examples/optuna/ray_dialogue.py", run_name="__main__")
