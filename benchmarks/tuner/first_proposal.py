"""CPU seconds of a new process that imports a tuner and gets its first proposal."""

import argparse
import statistics

from benchmarks.harness import header, measured, row

SPACE = {"x": {"_type": "uniform", "_value": [0, 1]}}
OPTUNA = "import optuna; optuna.create_study({}).ask().suggest_float('x', 0, 1)"
PROGRAMS = {
    "Optuna": OPTUNA.format(""),
    "`Study`": f"from ppo_tuner import Study; Study({SPACE}).ask().params",
    "Optuna with `PPOSampler`": "from ppo_tuner.optuna import PPOSampler; "
    + OPTUNA.format("sampler=PPOSampler()"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    runs = {name: [] for name in PROGRAMS}
    for _ in range(parser.parse_args().repeats):  # in turns, so that all meet the same load
        for name, program in PROGRAMS.items():
            runs[name].append(
                measured("-c", f"{program}\nimport sys; print(int('torch' in sys.modules))")
            )
    header("Program", "Median CPU seconds", "Against Optuna", "Peak MB", "Loads torch")
    seconds = {name: statistics.median(run[1] for run in each) for name, each in runs.items()}
    for name, ((loads_torch, _, megabytes), *_) in runs.items():
        ratio, loads = seconds[name] / seconds["Optuna"], "yes" if loads_torch else "no"
        row(name, f"{seconds[name]:.2f}", f"{ratio:.1f}", f"{megabytes:.0f}", loads)


if __name__ == "__main__":
    main()
