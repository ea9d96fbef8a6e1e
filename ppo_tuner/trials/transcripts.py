"""How the best policy talks. It plays the tuning goals, so a report spends no test goal."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, Users
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import GOAL_SEED, fault, play, report
from ppo_tuner.dialogue.language.conversation import Transcript, transcribe
from ppo_tuner.dialogue.model_file import check_fit, load_model, read_card
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

_SUCCESSES, _FAILURES = 2, 3  # transcripts


class Played(NamedTuple):
    summary: dict[str, Any]
    faults: list[tuple[str, int]]  # the commonest first
    transcripts: list[Transcript]


def play_dialogues(
    folder: Path, data: Path | None, users: Users, mishear_rate: float, mishearing: Mishearing
) -> Played:
    if read_card(folder).settings.policy.own_network:
        raise InputError(
            "The policy has a network of your own, and a report runs no such code. To see its "
            "dialogues, add `--watch 5` to the command that talks to it."
        )
    model, world = load_model(folder), open_world(data).with_mishearing(mishearing)
    if model.origin.data != world.origin.data:
        raise InputError(
            f"The policy was trained on {model.origin.data}. To see it talk, name that data with "
            "`ppo-tuner report --data`."
        )
    world = world.with_users(users.share, model.policy.layout)
    check_fit(model, world)
    act, split = model.policy.act, world.tuning_split
    verdicts = play(world, act, split, DEFAULT_DIALOGUES, mishear_rate)
    summary = report(verdicts, world, split, mishear_rate) | {"users": users.value}
    faults = [fault(verdict) for verdict in verdicts]
    counts = Counter(filter(None, faults)).most_common()
    # The first of each kind, not the most flattering.
    places = [*np.flatnonzero(verdicts["clean_success"])[:_SUCCESSES]]
    places += [faults.index(name) for name, _ in counts[:_FAILURES]]
    seeds = dialogue_seeds(GOAL_SEED, DEFAULT_DIALOGUES)[places]
    transcripts = [transcribe(world, act, split, seed, mishear_rate) for seed in seeds]
    return Played(summary, counts, transcripts)
