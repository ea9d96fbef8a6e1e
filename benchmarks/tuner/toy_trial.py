"""A built-in trial that does no work, to time and to test what runs around it."""

import json
import sys
from pathlib import Path

from ppo_tuner.trials import registry, script
from ppo_tuner.trials.base import BuiltinTrial


class ToyTrial(BuiltinTrial):
    """Its score is its parameter x. Its intermediate values are the same whatever that is."""

    module = "benchmarks.tuner.toy_trial"
    model_files = ("model.json",)

    def add_options(self, parser):
        parser.add_argument("--reports", type=int, default=0)

    def __call__(self, parameters, report):
        x = parameters.get("x", 0)
        for step in range(self.options.reports):
            report({"default": step})
        self.options.out.mkdir(parents=True, exist_ok=True)
        (self.options.out / "model.json").write_text(json.dumps([x, self.options.seed]))
        return {"default": x, "size": parameters.get("size", x)}

    def metric_names(self):
        return ["size"]

    def check_setup(self, runs_here):
        pass

    def check_parameters(self, parameters):
        return {}

    def prepare(self, say):
        pass

    def test(self, model):
        x, _ = json.loads((model / "model.json").read_text())
        return {"x": x, "intervals": {"x": [x, x]}, "episodes": 1, "split": "test", "data": "toy"}

    def commands(self, model, parameters):
        return {}

    @classmethod
    def register(cls):
        registry.TRIALS[cls.module] = cls

    @classmethod
    def main(cls):
        with script.as_script():
            script.run(cls(sys.argv[1:], Path(), None))


if __name__ == "__main__":
    ToyTrial.main()
