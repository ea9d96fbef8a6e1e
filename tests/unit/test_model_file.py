import dataclasses
import json
import pickle

import pytest
import safetensors.torch
import torch
from paths import ROOT

from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue import model_file
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.model_file import FILE_NAME, check_fit, load_model, save_models
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.errors import InputError


@pytest.fixture
def model(town):
    network = {"block_2": "gated", "skips": ["stem"], "features": ["belief", "history"]}
    settings = Settings(realistic_share=0, **network)
    return Trainer(town, settings, 7, 100, users=Users.AGENDA).model()


def test_a_model_comes_back_whole(model, tmp_path):
    save_models({"system": model}, tmp_path / "new folder")
    for path in tmp_path / "new folder", tmp_path / "new folder" / FILE_NAME:
        loaded = load_model(path)
        assert loaded.settings == model.settings
        assert dataclasses.replace(loaded, policy=model.policy) == model
        torch.testing.assert_close(loaded.policy.state_dict(), model.policy.state_dict())


def test_a_new_system_does_not_keep_the_old_ones_user(model, tmp_path):
    save_models({"system": model, "user": model}, tmp_path)
    save_models({"system": model}, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == [FILE_NAME]


def test_a_format_1_model_still_plays_well(town, caplog):
    model = load_model(ROOT / "tests" / "fixtures" / "model-format-1")
    check_fit(model, town)
    assert not caplog.text
    assert evaluate(town, model.policy.act, "test")["clean_success"] > 0.8


@pytest.mark.parametrize(
    ("name", "users", "share", "saturation"),
    [
        ("model-format-1", "agenda", 0, 0),
        ("madpl-model-format-1", "agenda", 0, 0),
        ("full-multiwoz-format-1", "realistic", 0.8, 0.003),
        ("full-services-format-1", "realistic", 1, 0),
        ("model-format-2", "agenda", 0.8, 0.003),
        ("model-format-3", "realistic", 0.8, 0.001),
    ],
)
def test_a_stored_model_keeps_its_users_and_settings(name, users, share, saturation):
    model = load_model(ROOT / "tests/fixtures" / name)
    found = model.users, model.settings.realistic_share, model.settings.ppo.saturation_coef
    assert found == (users, share, saturation)
    assert model.settings.mishearing == ("measured" if name.endswith("3") else "uniform")


def test_a_missing_model_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no model at"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-10],
        lambda content: b"",
        lambda content: pickle.dumps({"weights": 1}),
        lambda content: safetensors.torch.save({"weights": torch.zeros(1)}),
        lambda content: content.replace(b'hidden_size\\": 64', b'hidden_size\\": 65'),
    ],
)
def test_a_damaged_or_foreign_file_is_an_error(model, tmp_path, damage):
    save_models({"system": model}, tmp_path)
    (tmp_path / FILE_NAME).write_bytes(damage((tmp_path / FILE_NAME).read_bytes()))
    with pytest.raises(InputError, match="damaged, or is not a ppo-tuner model"):
        load_model(tmp_path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    description = json.dumps({"format": model_file.FORMAT + 1})
    safetensors.torch.save_file({}, tmp_path / FILE_NAME, {"ppo_tuner": description})
    with pytest.raises(InputError, match="Upgrade"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"fingerprint": "0"}, "other data"), ({"simulator_version": 0}, "version 0")],
)
def test_other_data_or_another_simulator_is_a_warning(model, town, caplog, change, words):
    check_fit(dataclasses.replace(model, origin=dataclasses.replace(model.origin, **change)), town)
    assert words in caplog.text


def test_other_acts_are_an_error(model, town):
    layout = model.policy.layout
    model.policy.layout = Layout.from_names(layout.feature_names, layout.act_names[::-1])
    with pytest.raises(InputError, match="other features or acts"):
        check_fit(model, town)
