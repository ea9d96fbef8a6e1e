"""A trial of your own: fit a noisy sine wave, and report the error on new points."""

import nni
import numpy as np

parameters = nni.get_next_parameter() or {"ridge": 0.01, "basis": {"_name": "powers", "degree": 5}}
basis = parameters["basis"]


def expand(x):
    if basis["_name"] == "powers":
        return x[:, None] ** np.arange(basis["degree"] + 1)
    centres = np.linspace(-1, 1, basis["count"])
    return np.exp(-(((x[:, None] - centres) / basis["width"]) ** 2))


random = np.random.default_rng(0)
x = random.uniform(-1, 1, 240)
y = np.sin(6 * x) + random.normal(0, 0.1, len(x))
train, test = expand(x[:40]), expand(x[40:])
penalty = parameters["ridge"] * np.eye(train.shape[1])
weights = np.linalg.solve(train.T @ train + penalty, train.T @ y[:40])

nni.report_final_result(float(np.mean((test @ weights - y[40:]) ** 2)))
