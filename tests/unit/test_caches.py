"""Checkpoints and caches that are out of date or damaged."""

import json
import shutil
import zipfile

import library
import pytest
import safetensors.torch
from paths import ROOT

from ppo_tuner.dialogue.model_file import save_models
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world, pack
from ppo_tuner.errors import InputError
from ppo_tuner.storage.tensor_files import read_tensors, write_tensors


def next_stage(data, out, start=None, **settings):
    trainer = Trainer(open_world(data), Settings(batch_turns=64, **settings), 0, 640, start=start)
    return next(trainer.run_into(out)).turns


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("dialogues_001.json", "Crime", "Drama"), ("schema.json", '"7"', '"8"')],
)
def test_a_checkpoint_follows_the_content_of_sgd_data(tmp_path, name, old, new):
    data, out = library.write(tmp_path / "data"), tmp_path / "out"
    pack(data, tmp_path / "packed")
    indices = data, shutil.copytree(data, tmp_path / "copy"), tmp_path / "packed"
    assert [next_stage(index, out) for index in indices] == [64, 128, 192]
    replace_text(data / "train" / name, old, new)
    pack(data, tmp_path / "packed")
    for index in data, tmp_path / "packed":
        with pytest.raises(InputError, match="unfinished training with other dialogues"):
            next_stage(index, out)


def test_a_checkpoint_without_digests_still_resumes(tmp_path):
    data, file = library.write(tmp_path / "data"), tmp_path / "checkpoint.safetensors"
    next_stage(data, tmp_path)
    description, tensors = read_tensors(file)
    del description["dialogues"], description["start_weights"]
    write_tensors(file, description, tensors)
    assert next_stage(data, tmp_path) == 128


def test_a_checkpoint_follows_multiwozs_dialogues_only_if_it_cloned_them(multiwoz_path, tmp_path):
    data = shutil.copytree(multiwoz_path / "db", tmp_path / "data")

    def write_log(area):
        user = {"dialog_act": {"Hotel-Inform": [["Area", area]]}}
        system = {"dialog_act": {"Hotel-Inform": [["Name", "x"]]}, "metadata": {}}
        with zipfile.ZipFile(data / "train.json.zip", "w") as archive:
            archive.writestr("train.json", json.dumps({"one": {"log": [user, system]}}))

    write_log("north")
    next_stage(data, tmp_path / "plain")
    next_stage(data, tmp_path / "cloned", cloning_epochs=1)
    write_log("south")
    assert next_stage(data, tmp_path / "plain") == 128
    with pytest.raises(InputError, match="other dialogues"):
        next_stage(data, tmp_path / "cloned", cloning_epochs=1)


def test_a_checkpoint_follows_the_model_that_it_started_from(town, tmp_path):
    def save_start(seed):
        save_models(Trainer(town, Settings(), seed, 1).models(), tmp_path / "start")

    for turns in 64, 128:
        save_start(1)
        assert next_stage(None, tmp_path, tmp_path / "start") == turns
    save_start(2)
    with pytest.raises(InputError, match="other start_weights"):
        next_stage(None, tmp_path, tmp_path / "start")


def cut(content):
    return content[: len(content) // 2]


def half_zeroed(content):
    return cut(content).ljust(len(content), b"\0")


def holed(content):
    return content[:500] + bytes(500) + content[1000:]


@pytest.mark.parametrize("damage", [cut, half_zeroed, holed])
def test_a_damaged_data_cache_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("PPO_TUNER_CACHE", str(tmp_path / "cache"))
    data = library.write(tmp_path / "data")

    def cloned():
        trainer = Trainer(open_world(data), Settings(cloning_epochs=1), 0, 0)
        list(trainer.run_into(tmp_path))
        return safetensors.torch.save(trainer.policy.state_dict())

    expected, whole = cloned(), {file: file.read_bytes() for file in tmp_path.glob("cache/*")}
    for file, content in whole.items():
        file.write_bytes(damage(content))
    assert cloned() == expected
    assert {file: file.read_bytes() for file in tmp_path.glob("cache/*")} == whole


TOY = """
from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.worlds.toy.data import limits

@entry
def total():
    return limits.OWN + limits.MOST_CLEAN_ACTS
"""
LIMITS = "from ppo_tuner.dialogue.environment import (\n    MOST_CLEAN_ACTS,\n)\nOWN = 10\n"
TOTAL = """
from ppo_tuner.dialogue.worlds.toy.user.steps import total
print(total(), "cached" if total.stats.cache_hits else "compiled")
"""
# Cloning and sampling use compiled functions that belong to no world.
TRAINING = """
import numpy as np, torch
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import NetworkSettings
from ppo_tuner.dialogue.training.act_sampling import sample_acts
policy = Policy(NetworkSettings(), Layout.from_names(["a"], ["b"]))
policy.outputs(torch.ones(1, 1, dtype=bool))[1].sum().backward()
sample_acts(np.ones((1, 1)), np.ones((1, 1), bool), np.ones(1, np.uint64))
"""


@pytest.fixture
def package(shell):
    """A copy of the package, with a world of one kernel that compiles quickly."""
    root = shell.folder / "ppo_tuner"
    shutil.copytree(ROOT / "ppo_tuner", root, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in ("user/steps.py", TOY), ("data/limits.py", LIMITS):
        (file := root / "dialogue/worlds/toy" / name).parent.mkdir(parents=True)
        file.write_text(text)
    shell.variables |= {
        "NUMBA_CACHE_DIR": str(shell.folder / "numba"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return root


@pytest.mark.slow
def test_kernels_follow_their_world_and_what_it_imports_and_nothing_else(shell, package):
    def total_after(name, old, new):
        replace_text(package / "dialogue" / name, old, new)
        return shell.run("python", "-c", TOTAL).stdout.strip()

    assert shell.run("python", "-c", TOTAL).stdout.strip() == "16 compiled"
    assert (
        total_after("worlds/sgd/data/corpus.py", "MAX_TASKS = 16", "MAX_TASKS = 17") == "16 cached"
    )
    assert total_after("environment.py", "0.8, 6", "0.8, 7") == "17 compiled"
    assert total_after("worlds/toy/data/limits.py", "10", "20") == "27 compiled"
    assert total_after("compiled/random.py", "2.0**-53", "0.5**53") == "27 compiled"


@pytest.mark.slow
def test_damaged_kernels_are_compiled_again(shell, package):
    shell.run("python", "-c", TRAINING + TOTAL)
    for kind, damage, more in ("nbi", cut, TRAINING), ("nbc", cut, ""), ("nbc", holed, ""):
        files = list(shell.folder.glob(f"numba/**/*.{kind}"))
        assert len(files) == 8
        for file in files:
            file.write_bytes(damage(file.read_bytes()))
        assert shell.run("python", "-c", more + TOTAL).stdout == "16 compiled\n"
    assert shell.run("python", "-c", TOTAL).stdout == "16 cached\n"
