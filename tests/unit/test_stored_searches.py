"""What is done to a stored search before it goes on."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest
from paths import ROOT

from ppo_tuner.config.notes import Notes, read_notes, write_notes
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.stored import bring_up_to_date
from ppo_tuner.integrations.nni.database import read_experiment

FIXTURES = ROOT / "tests/fixtures"
TRIAL = "python -m ppo_tuner.trials.dialogue"


@pytest.fixture
def experiment(tmp_path):
    """A released experiment of NNI's, with the dialogue trial in place of its own."""
    (source,) = FIXTURES.glob("results-format-1/nni/*")
    folder = Path(shutil.copytree(source, tmp_path / source.name))
    dump = (folder / "db/nni.sql").read_text().replace("{folder}", str(tmp_path))
    with contextlib.closing(sqlite3.connect(folder / "db/nni.sqlite")) as database:
        database.executescript(dump.replace("python trial.py", TRIAL))
    return folder


@pytest.mark.parametrize(
    ("data", "users"), [(None, " --users agenda"), (FIXTURES / "services-format-1", "")]
)
def test_a_released_search_keeps_its_users_and_is_migrated_once(experiment, data, users):
    for _ in range(2):
        bring_up_to_date(experiment, data)
        assert (
            read_experiment(experiment).trial_command
            == f"{TRIAL} --defaults-version 1 --seed 0{users}"
        )
    assert read_notes(experiment) == Notes(data)


def test_a_search_with_notes_is_left_as_it_is(experiment):
    write_notes(experiment, Notes(None))
    bring_up_to_date(experiment, None)
    assert read_experiment(experiment).trial_command == TRIAL


def test_nothing_is_migrated_without_the_data_that_tells_its_users(experiment):
    with pytest.raises(InputError, match="data is no longer at"):
        bring_up_to_date(experiment, experiment / "gone")
    assert (read_notes(experiment), read_experiment(experiment).trial_command) == (None, TRIAL)


def test_stored_notes_open():
    assert read_notes(FIXTURES / "notes-format-1") == Notes(Path("/data/multiwoz"))


@pytest.mark.parametrize(("text", "words"), [('{"version": 2}', "Upgrade"), ("[]", "damaged")])
def test_other_notes_are_refused(tmp_path, text, words):
    (tmp_path / "ppo_tuner.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_notes(tmp_path)
