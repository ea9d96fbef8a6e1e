"""The regret curves that the README shows."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.tuner.parts import problems
from benchmarks.tuner.parts.contenders import OURS
from benchmarks.tuner.parts.tables import curves, estimate

COLOURS = {
    "Random search": "#888888",
    "NNI TPE": "#009e73",
    "NNI evolution": "#cc79a7",
    "Optuna TPE": "#e69f00",
    OURS: "#0050a0",
}
PANELS = {
    "15 real tables": problems.TABLES,
    "24 interacting choices": ["interacting24"],
    "A conditional space": ["conditional"],
}
FIRST_TRIAL = 10  # all are random before it


def draw(finished, path):
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, len(PANELS))
    for panel, (title, names) in zip(panels, PANELS.items(), strict=True):
        for contender, colour in COLOURS.items():
            if found := curves(finished, contender, names):
                mean, margin = (values[FIRST_TRIAL - 1 :] for values in estimate(found))
                trials = FIRST_TRIAL + np.arange(len(mean))
                panel.plot(trials, mean, c=colour, label=contender, lw=1.3 + (contender == OURS))
                panel.fill_between(trials, mean - margin, mean + margin, fc=colour, alpha=0.15)
        panel.set(title=title, xlabel="Trials")
        panel.set_ylim(0, 2.5)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Regret (lower is better)")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(COLOURS), frameon=False)
    figure.savefig(path, dpi=120)
