"""What a trial keeps beside its score, and results that are tuples."""

from pathlib import Path

import numpy as np
import pytest
from searching import choice

from ppo_tuner import Study
from ppo_tuner.study.table import as_csv

SPACE = {"x": choice(1, 2, 3, 4)}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_attributes_outlast_the_process(tmp_path, n_jobs):
    def objective(trial):
        trial.set_user_attr("model", Path("=a.pt"))
        trial.set_user_attr("scores", {"folds": np.array([1, 2])})
        assert trial.user_attrs["scores"] == {"folds": [1, 2]}
        return {"default": 1, "note": "steady"}

    Study(SPACE, storage=tmp_path).optimize(objective, 1, n_jobs=n_jobs)
    (trial,) = (study := Study(storage=tmp_path)).trials
    assert trial.user_attrs == {"model": "=a.pt", "scores": {"folds": [1, 2]}, "note": "steady"}
    assert study.trials_dataframe()["user_attrs_note"].tolist() == ["steady"]
    assert b",'=a.pt," in as_csv([trial])


def test_an_attribute_that_json_cannot_hold_is_refused():
    trial = Study(SPACE).ask()
    with pytest.raises(ValueError, match=r"'lock' cannot be stored.* a set"):
        trial.set_user_attr("lock", {1})
    with pytest.raises(ValueError, match="key is 3"):
        trial.set_user_attr(3, 1)
    assert trial.user_attrs == {}


def test_a_tuple_follows_the_order_of_the_objectives_as_they_were_given(tmp_path):
    study = Study(SPACE, storage=tmp_path, objectives={"a": "maximize", "b": "minimize"})
    study.optimize(lambda trial: (1, np.float32(2)), 1)
    study.tell(study.ask(), np.array([3, 4]))
    assert "for each of 'a', 'b'" in study.tell(study.ask(), (1, 2, 3)).failure
    study = Study(storage=tmp_path, objectives={"b": "minimize", "a": "maximize"})
    study.optimize(lambda trial: [6, 5], 1)
    assert [trial.values for trial in study.trials] == [[1, 2], [3, 4], None, [5, 6]]
