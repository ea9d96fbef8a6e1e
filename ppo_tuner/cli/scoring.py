"""What `evaluate` makes of its verdicts, for single systems and for sets of models alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.dialogue import evaluation, over_seeds
from ppo_tuner.storage.model_sets import is_set, read_set


def score(
    name: str,
    against: str | None,
    play: Callable[[str], np.ndarray],
    report: Callable[[np.ndarray], dict[str, Any]],
) -> dict[str, Any]:
    """Return the summary of a system or a set, and its lead over the one `against`.

    Args:
        play: Returns the verdicts of one named system, always on the same dialogues.
        report: Sums up such verdicts, with the conditions under which they were played.
    """
    sets = {each: read_set(Path(each)) for each in (name, against) if each and is_set(Path(each))}
    verdicts: dict[str, np.ndarray] = {}

    def single(system: str) -> dict[str, Any]:
        verdicts[system] = play(system)
        return report(verdicts[system]) | {"intervals_over": "dialogues", "model": system}

    def whole(system: str) -> dict[str, Any]:
        if system not in sets:
            return single(system)
        by_seed = {seed: single(str(folder)) for seed, folder in sets[system].items()}
        return over_seeds.summarise(by_seed) | {"model": system}

    ours = whole(name)
    if against is None:
        return ours
    theirs = whole(against)
    if sets:
        lead = over_seeds.difference(ours.get("seeds", [ours]), theirs.get("seeds", [theirs]))
    else:
        lead = evaluation.paired_difference(verdicts[name], verdicts[against])
        lead["intervals_over"] = "dialogues"
    kept = {key: theirs[key] for key in ("model", *evaluation.METRICS, "seeds") if key in theirs}
    return ours | {"against": kept | {"difference": lead}}
