"""`PPOStrategy`, on NNI's own model spaces and engine."""

import contextlib
import json
import math
import re
import runpy
import sys

import nni
import pytest
from nni.mutable import Categorical, CategoricalMultiple, ExpressionConstraint, Numerical
from nni.nas.evaluator import FunctionalEvaluator
from nni.nas.execution import SequentialExecutionEngine
from nni.nas.experiment import NasExperiment, NasExperimentConfig
from nni.nas.nn.pytorch import ModelSpace, MutableLinear
from nni.nas.space import ModelStatus, RawFormatModelSpace
from paths import ROOT
from scipy import stats
from searching import keys

from ppo_tuner.nas import PPOStrategy

pytestmark = pytest.mark.slow  # importing nni.nas takes seconds


class Space(ModelSpace):
    def __init__(self, mutables):
        super().__init__()
        for mutable in mutables:
            self.add_mutable(mutable)


def searched(mutables, score, models, strategy=None, engine=None):
    def evaluate(model):
        if (value := score(nni.get_current_parameter().sample)) is not None:
            nni.report_final_result(value)

    strategy = strategy or PPOStrategy(seed=0)
    engine = engine or SequentialExecutionEngine(models, continue_on_failure=True)
    space = RawFormatModelSpace.from_model(Space(mutables=mutables), FunctionalEvaluator(evaluate))
    space.model_space.freeze = lambda sample: space  # no network is built
    strategy(space, engine)
    return strategy


def samples(strategy):
    return [model.sample for model in strategy.list_models(sort=False)]


def small():
    return [Categorical("ab", label="op"), CategoricalMultiple("xyz", n_chosen=2, label="inputs")]


def test_it_learns_and_puts_the_best_first():
    def loss(sample):
        wrong = len({1, 4} ^ set(sample["inputs"]))
        return wrong + (sample["op"] != (3, 3)) + abs(math.log2(sample["width"] / 32))

    mutables = [
        Categorical([(1, 1), (3, 3), {"_name": "none"}, None], label="op"),
        CategoricalMultiple(range(6), label="inputs"),
        Categorical([8, 16, 32, 64, 128], label="width"),
    ]
    strategy = searched(mutables, loss, 40, PPOStrategy("minimize", seed=0))
    (best,) = strategy.list_models(limit=1)
    assert best.sample == {"op": (3, 3), "inputs": [1, 4], "width": 32}  # one of 1,280


def test_it_ends_once_every_architecture_is_tried_whatever_came_of_them():
    scores = iter([math.nan, None, 0.5, "crash", 0.7, 0.1])
    strategy = searched(small(), lambda sample: next(scores), 20)
    assert len(samples(strategy)) == len(keys(samples(strategy))) == 6
    assert [model.metric for model in strategy.list_models()] == [0.7, 0.5, 0.1]


def test_constraints_cost_no_models():
    a, b = (Categorical([1, 2, 3], label=name) for name in "ab")
    strategy = searched([a, b, ExpressionConstraint(a + b <= 3, label="rule")], lambda s: 1, 20)
    assert sorted((each["a"], each["b"]) for each in samples(strategy)) == [(1, 1), (1, 2), (2, 1)]


def test_numbers():
    mutables = [
        Numerical(1e-4, 1, log_distributed=True, label="rate"),
        Numerical(0, 1, quantize=0.25, label="dropout"),
        Numerical(-0.1, 0.1, mu=0, sigma=1, label="shift"),
    ]
    found = samples(searched(mutables, lambda sample: 1, 5))
    assert {each["dropout"] for each in found} <= {0, 0.25, 0.5, 0.75, 1}
    assert min(each["rate"] for each in found) < 0.01
    assert all(abs(each["shift"]) <= 0.1 for each in found)


def test_weights_say_how_often_an_option_is_drawn_at_first():
    mutables = [
        Categorical("abc", weights=[0, 0.02, 0.98], label="op"),
        Categorical(range(40, 0, -2), weights=[0.981] + [0.001] * 19, label="width"),
        CategoricalMultiple("wxyz", n_chosen=2, weights=[0, 0.495, 0.01, 0.495], label="two"),
        CategoricalMultiple("xyz", weights=[1, 0, 0.01], label="any"),
        Numerical(0, 1, label="rate"),
    ]
    found = samples(searched(mutables, lambda sample: 1, 5))
    for name, likeliest in {"op": "c", "width": 40, "two": ["x", "z"], "any": ["x"]}.items():
        assert sum(each[name] == likeliest for each in found) >= 4


def test_an_option_of_weight_0_is_never_tried():
    strategy = searched([Categorical("abc", weights=[0.9, 0, 0.1], label="op")], lambda s: 1, 9)
    assert sorted(each["op"] for each in samples(strategy)) == ["a", "c"]


def test_what_it_cannot_search_is_refused():
    with pytest.raises(ValueError, match="nothing to choose"):
        searched([], lambda sample: 1, 1)
    with pytest.raises(ValueError, match=r"cannot search.*wait"):
        searched([Numerical(distribution=stats.expon(), label="wait")], lambda sample: 1, 1)
    with pytest.raises(ValueError, match="optimize_mode is 'max'"):
        PPOStrategy("max")
    with pytest.raises(ValueError, match="later release"):
        PPOStrategy().load_state_dict({"version": 2, "events": "[]"})


class Idle(SequentialExecutionEngine):
    """It trains nothing, so its models stay in flight."""

    def _run_single_model(self, model):
        model.status = ModelStatus.Training


def resumed(state):
    strategy = PPOStrategy(seed=0)
    strategy.load_state_dict(json.loads(json.dumps(state)))
    return strategy


@pytest.mark.parametrize("engine_keeps_them", [False, True])
def test_a_resumed_search_loses_and_repeats_nothing(engine_keeps_them):
    first = searched(small(), None, 2, engine=Idle(2))
    first.engine.list_models()[0].metrics.final = 1
    engine = SequentialExecutionEngine(20)
    if engine_keeps_them:
        engine._history += first.engine.list_models()
    again = samples(searched(small(), lambda sample: 1, 20, resumed(first.state_dict()), engine))
    assert len(again) == len(keys(again)) == 6
    assert again[:2] == samples(first)


def test_a_checkpoint_of_format_1_goes_on():
    state = json.loads((ROOT / "tests/fixtures/nas-state-format-1/state.json").read_text())
    strategy = searched(small(), lambda sample: 0.5, 5, resumed(state))
    assert [model.metric for model in strategy.list_models()] == [1, 1, 0.5, 0.5, 0.5]
    assert samples(strategy)[0] == {"op": "b", "inputs": ["y", "z"]}
    assert len(keys(samples(strategy))) == 5


class Chooser(ModelSpace):
    def __init__(self):
        super().__init__()
        self.linear = MutableLinear(1, nni.choice("width", range(1, 10)))


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_experiment_that_is_resumed_keeps_its_best_model_and_its_budget(
    tmp_path, monkeypatch, is_killed
):
    monkeypatch.setenv("HOME", str(tmp_path))
    fates, widths = iter([0.1, "reports, then crashes", KeyboardInterrupt, 0.7, 0.5, 0.6]), []

    def evaluate(model):
        widths.append(model.linear.out_features)
        if (fate := next(fates)) is KeyboardInterrupt:
            raise fate
        nni.report_final_result(0 if isinstance(fate, str) else fate)
        assert not isinstance(fate, str)

    def experiment():
        config = NasExperimentConfig("sequential", "simplified")
        config.max_trial_number, config.execution_engine.continue_on_failure = 5, True
        strategy = PPOStrategy("minimize", seed=0)
        return NasExperiment(Chooser(), FunctionalEvaluator(evaluate), strategy, config, "again")

    first = experiment()
    if is_killed:
        monkeypatch.setattr(first, "stop", first._stop_logging)  # which saves nothing
    with contextlib.suppress(KeyboardInterrupt):
        first.run()
    first.stop()
    for _ in range(2):  # the second time, nothing is left to train
        (later := experiment()).resume()
        assert [model.metric for model in later.export_top_models(9)] == [0.1, 0.5, 0.6, 0.7]
        (best,) = later.export_top_models(formatter="instance")
        later.stop()
        assert best.linear.out_features == widths[0]
    assert len(widths) == 6
    assert len(set(widths[:2] + widths[3:])) == 5
    assert is_killed or widths[3] == widths[2]


def test_the_example_trains_real_networks(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["digits.py", "2"])
    runpy.run_path(ROOT / "examples/nas/digits.py", run_name="__main__")["experiment"].stop()
    printed = capsys.readouterr().out
    assert re.search(r"'head_reads': \[\d, \d\]", printed)
    assert float(re.search(r"Accuracy: (\S+)", printed)[1]) > 0.7
