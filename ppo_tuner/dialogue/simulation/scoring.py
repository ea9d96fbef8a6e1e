"""The arithmetic that our judge shares with ConvLab-2's."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel
from ppo_tuner.dialogue.environment import CLEAN_F1, MOST_CLEAN_ACTS

# Fields of every judge's record.
TURN_COUNTS = [
    ("system_turns", np.int64),
    ("system_acts", np.int64),
    ("unclean_turns", np.int64),  # empty, or too long
]


@kernel
def reset_counts(judge: Record) -> None:
    judge.system_turns = judge.system_acts = judge.unclean_turns = 0


@kernel
def count_turn(judge: Record, acts: int, exempt: int) -> None:
    """Count a system turn of `acts` acts, of which `exempt` do not make it too long."""
    judge.system_turns += 1
    judge.system_acts += acts
    judge.unclean_turns += acts == 0 or acts - exempt > MOST_CLEAN_ACTS


@kernel
def finish_verdict(judge: Record, given: int, false: int, missed: int, verdict: Record) -> None:
    """Add the inform scores, turn counts and clean success to a verdict.

    Its `success` and `complete` must be set. The three counts are the true positives, false
    positives and false negatives among the facts.
    """
    verdict.inform_precision = verdict.inform_recall = verdict.inform_f1 = np.nan
    if given + missed:
        verdict.inform_precision = given / max(given + false, 1)
        verdict.inform_recall = given / (given + missed)
        verdict.inform_f1 = 2 * given / (2 * given + false + missed)
    verdict.system_turns, verdict.system_acts = judge.system_turns, judge.system_acts
    verdict.clean_success = (
        verdict.success
        and verdict.complete
        and not verdict.inform_f1 < CLEAN_F1  # NaN, for "undefined", is below nothing
        and judge.unclean_turns == 0
    )
