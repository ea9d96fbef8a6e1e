"""Means and intervals over seeds, and the file that lists a set's models."""

import pytest
from paths import ROOT
from scipy import stats

from ppo_tuner.dialogue import over_seeds
from ppo_tuner.dialogue.evaluation import METRICS
from ppo_tuner.errors import InputError
from ppo_tuner.storage.model_sets import read_set


def summaries(*values):
    metrics = [dict.fromkeys(METRICS, value) | {"book_rate": None} for value in values]
    return [m | {"split": "test", "by_group": {"taxi": m | {"dialogues": 7}}} for m in metrics]


def test_the_interval_is_students_and_stays_within_what_a_metric_can_be():
    found = over_seeds.summarise(dict(enumerate(summaries(0.7, 0.8, 0.9), 4)))
    margin = 4.3027 * 0.1 / 3**0.5
    assert found["success"] == found["by_group"]["taxi"]["success"] == pytest.approx(0.8)
    assert found["intervals"]["turns"] == pytest.approx([0.8 - margin, 0.8 + margin], abs=1e-4)
    assert found["intervals"]["success"] == pytest.approx([0.8 - margin, 1], abs=1e-4)
    assert (found["book_rate"], "book_rate" in found["intervals"]) == (None, False)
    assert (found["split"], found["by_group"]["taxi"]["dialogues"]) == ("test", 7)
    assert [(each["seed"], each["success"]) for each in found["seeds"]][::2] == [(4, 0.7), (6, 0.9)]


def test_two_sets_differ_by_welchs_interval():
    ours, theirs = (0.77, 0.97, 0.91, 0.95, 0.88), (0.70, 0.74, 0.72)
    found = over_seeds.difference(summaries(*ours), summaries(*theirs))
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert found["success"] == pytest.approx(0.176)
    assert found["intervals"]["success"] == pytest.approx(list(welch))


def test_a_single_system_counts_as_a_fixed_number():
    found = over_seeds.difference(summaries(0.5), summaries(0.7, 0.8, 0.9))
    assert found["intervals"]["success"] == pytest.approx([-0.5484, -0.0516], abs=1e-4)
    assert over_seeds.difference(summaries(1, 1), summaries(1))["intervals"]["success"] == [0, 0]


def test_a_stored_set_opens():
    folder = ROOT / "tests/fixtures/set-format-1"
    assert read_set(folder) == {3: folder / "seed-3", 4: folder / "seed-4"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 2}', "later release"),
        ('{"seeds": [0, 1], "finished": false}', "has not finished"),
        ('{"seeds": [0, "../elsewhere"]}', "damaged"),
        ('{"seeds": [0, 0]}', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_set_that_cannot_be_scored_says_why(tmp_path, content, message):
    (tmp_path / "seeds.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_set(tmp_path)
