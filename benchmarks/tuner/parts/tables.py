"""The results as Markdown tables. Intervals are 95%, over seeds."""

from collections import Counter, defaultdict

import numpy as np

from benchmarks.harness import header, row
from benchmarks.tuner.parts import problems
from benchmarks.tuner.parts.contenders import OURS

GROUPS = {
    "All 15 tables": problems.TABLES,
    "The 6 tables that chose the settings": problems.TUNING_TABLES,
    "The 9 other tables": problems.OTHER_TABLES,
}


def curves(finished, contender, names, measure="tried", in_flight=1):
    """Regret [seed, trial] on each of those problems that it has run."""
    found = defaultdict(list)
    for run, result in finished.items():
        if (run.contender, run.in_flight) == (contender, in_flight) and run.problem in names:
            found[run.problem].append(result[measure])
    return [np.array(seeds) for seeds in found.values()]


def estimate(found):
    """The mean over problems, and its interval's half-width, after each trial."""
    variance = sum(seeds.var(0) / max(len(seeds) - 1, 1) for seeds in found)
    return np.mean([seeds.mean(0) for seeds in found], 0), 1.96 * np.sqrt(variance) / len(found)


def cell(found, trial=-1):
    if not found:
        return ""
    mean, margin = (values[trial] for values in estimate(found))
    return f"{mean:.3f} ± {margin:.3f}" if abs(mean) >= 0.002 or not mean else f"{mean:.0e}"


def paired(finished, contender, names):
    ours, theirs = (curves(finished, each, names) for each in (OURS, contender))
    return cell([a[: len(b)] - b[: len(a)] for a, b in zip(ours, theirs, strict=False)])


def section(title, *names):
    print(f"\n### {title}\n")
    header(*names)


def show(finished):
    contenders = list(dict.fromkeys(run.contender for run in finished))
    names = list(dict.fromkeys(run.problem for run in finished))
    for title, group in GROUPS.items():
        section(title, "Tuner", "25 trials", "50", "100", "Picked at 100")
        for in_flight, label in (1, ""), (8, ", 8 in flight"):
            for contender in contenders:
                if tried := curves(finished, contender, group, "tried", in_flight):
                    picked = curves(finished, contender, group, "picked", in_flight)
                    row(contender + label, *(cell(tried, n) for n in (24, 49, 99)), cell(picked))

    section(f"{OURS} less each other tuner at 100 trials, paired by seed", "Tuner", *GROUPS)
    for contender in (each for each in contenders if each != OURS):
        row(contender, *(paired(finished, contender, group) for group in GROUPS.values()))

    section("Each problem, at its last trial", "Problem", *contenders)
    for name in names:
        row(name, *(cell(curves(finished, contender, [name])) for contender in contenders))

    sources = "random", "policy", "refined", "uniform"
    section(f"Where {OURS}'s proposals come from", "Problem", *sources)
    shares = defaultdict(Counter)
    for run, result in finished.items():
        if run.contender == OURS and run.in_flight == 1:
            name = "tables" if run.problem in problems.TABLES else run.problem
            shares[name].update(result["sources"])
    for name, counts in shares.items():
        row(name, *(f"{counts[source] / counts.total():.0%}" for source in sources))
