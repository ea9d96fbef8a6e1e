"""Which of NNI's configs and strategies get our mends."""

import pytest
from nni.experiment import ExperimentConfig

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.naming import is_our_strategy, names_our_tuner


@pytest.mark.parametrize(
    ("tuner", "is_ours"),
    [
        ({"className": "ppo_tuner.PPOTuner"}, True),
        ({"class_name": "ppo_tuner.tuner.PPOTuner"}, True),
        ({"name": "torchppo"}, True),
        ({"builtinTunerName": "TorchPPO"}, True),
        ({"classFileName": "ppo_tuner.py", "className": "PPOTuner"}, True),
        ({"classFileName": "mine.py", "className": "PPOTuner"}, False),
        ({"name": "PPOTuner"}, False),
        ({"name": "TPE"}, False),
        ("TPE", False),
    ],
)
def test_a_tuner_is_known_in_each_spelling(tuner, is_ours):
    assert names_our_tuner({"tuner": tuner}) == is_ours


def test_a_strategy_is_known_inside_one_of_nnis():
    from nni.nas.strategy import Random
    from nni.nas.strategy.middleware import Chain, Deduplication

    from ppo_tuner.nas import PPOStrategy

    assert is_our_strategy(Chain(PPOStrategy(), Deduplication("invalid")))
    assert not is_our_strategy(Chain(Random(), Deduplication("invalid")))


@pytest.mark.parametrize(("name", "option"), [("TorchPPO", 1e-4), ("TPE", "1e-4")])
def test_only_our_config_is_loaded_with_our_reader(tmp_path, name, option):
    text = (
        "searchSpace: {x: {_type: choice, _value: [1e-4]}}\n"
        f"tuner: {{name: {name}}}\ntrainingService: {{platform: local}}\n"
    )
    (file := tmp_path / "config.yml").write_text(text)
    assert ExperimentConfig.load(file).search_space["x"]["_value"] == [option]
    file.write_text(f"{text}debug: true\ndebug: false\n")
    if name == "TPE":
        assert ExperimentConfig.load(file).debug is False
    else:
        with pytest.raises(InputError, match="stands 2 times"):
            ExperimentConfig.load(file)
