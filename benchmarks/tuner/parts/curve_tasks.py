"""Tasks with learning curves: LCBench's surrogate, and recorded reinforcement-learning runs.

A training reports `STEPS` losses, of which the last is its result. Lower is better.
"""

import functools
import json

import numpy as np

from benchmarks.tuner.parts.problems import choice, sample, uniform

STEPS = 10


class Task:
    """`population` holds the true losses of random configurations."""

    is_noisy = False

    def regret(self, parameters):
        """0 at the best of the population, and 1 at its median."""
        return self._scaled(self.truth(parameters))

    @property
    def regret_of_worst(self):
        """What a search is charged while it has nothing to pick."""
        return self._scaled(self.population.max())

    def _scaled(self, loss):
        best, median = self.population.min(), np.median(self.population)
        return float((loss - best) / (median - best))


@functools.cache
def _lcbench_model(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class LCBench(Task):
    """A network's validation error over 52 epochs, and its training time. There is no noise."""

    def __init__(self, folder, name):
        self.space = {  # in the order of the model's inputs
            "batch_size": {"_type": "qloguniform", "_value": [16, 512, 1]},
            "learning_rate": uniform(1e-4, 0.1, "loguniform"),
            "momentum": uniform(0.1, 0.99),
            "weight_decay": uniform(1e-5, 0.1),
            "num_layers": choice(range(1, 6)),
            "max_units": {"_type": "qloguniform", "_value": [64, 1024, 1]},
            "max_dropout": uniform(0, 1),
        }
        self._model = _lcbench_model(folder / "model.onnx")
        self._code = json.loads((folder / "encoding.json").read_text())["OpenML_task_id"][name]
        random = np.random.default_rng(0)
        drawn = [sample(self.space, random) for _ in range(1000)]
        self.population, self.times = self._predict(drawn, [52] * len(drawn))

    def _predict(self, configurations, epochs):
        rows = [
            [epoch, *(each[key] for key in self.space)]
            for each, epoch in zip(configurations, epochs, strict=True)
        ]
        codes = np.full((len(rows), 1), self._code, np.int32)
        (found,) = self._model.run(None, {"x_cat": codes, "x_cont": np.array(rows, np.float32)})
        return 100 - found[:, 1].astype(float), found[:, 0].astype(float)

    def curve(self, parameters, random):
        epochs = np.round(52 * np.arange(1, STEPS + 1) / STEPS)
        return self._predict([parameters] * STEPS, epochs)[0].tolist()

    def error_and_time(self, parameters):
        return [float(column[0]) for column in self._predict([parameters], [52])]

    def truth(self, parameters):
        return self.error_and_time(parameters)[0]


class RlCurves(Task):
    """A trial gets one training seed's curve of the nearest recorded configuration."""

    is_noisy = True

    def __init__(self, folder, name):
        with np.load(folder / f"{name}.npz") as file:
            self.space = json.loads(str(file["space"]))
            self._inputs, self._weights = file["inputs"], file["weights"]
            self._curves, self.population = -file["curves"].astype(float), -file["truth"]

    def _scaled(self, loss):
        """Where the median is near the best, one bad pick would otherwise decide the mean."""
        return min(super()._scaled(loss), 1.5)

    def _nearest(self, parameters):
        place = [
            entry["_value"].index(parameters[key]) / max(len(entry["_value"]) - 1, 1)
            if entry["_type"] == "choice"
            else parameters[key]
            for key, entry in self.space.items()
        ]
        return ((self._inputs - place) ** 2 @ self._weights).argmin()

    def curve(self, parameters, random):
        return random.choice(self._curves[self._nearest(parameters)]).tolist()

    def truth(self, parameters):
        return self.population[self._nearest(parameters)]


def lcbench_names(data):
    space = json.loads((data / "lcbench" / "config_space.json").read_text())
    return space["hyperparameters"][0]["choices"]


def recorded_names(data, folder):
    return sorted(f"{folder}/{path.stem}" for path in (data / folder).glob("*.npz"))


@functools.cache
def load(data, name):
    return LCBench(data / "lcbench", name) if name.isdigit() else RlCurves(data, name)
