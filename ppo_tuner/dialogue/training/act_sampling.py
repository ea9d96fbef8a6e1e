"""Samples turns from the probabilities of their acts, with the simulators' random generator.

Each dialogue has its own stream, so it plays the same in any process. torch's generator alone
would take longer than all of this.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import entry, mix, to_uniform

_FIRST_SALT = 3  # a simulator mixes the numbers below it into the same seeds


def random_streams(seeds: np.ndarray, salt: int) -> np.ndarray:
    """Return random streams for `sample_acts`. Each speaker in a dialogue needs its own salt."""
    return np.asarray(seeds + np.uint64(_FIRST_SALT + salt))


@entry
def _sample(
    probs: np.ndarray,
    mask: np.ndarray,
    streams: np.ndarray,
    chosen: np.ndarray,
    log_prob: np.ndarray,
) -> None:
    for row in range(len(mask)):
        key = streams[row] = mix(streams[row], 0)
        likelihood = 1.0
        for act in range(mask.shape[1]):
            if mask[row, act]:
                # Hashing the act's number lets the processor work on several draws at once.
                prob = probs[row, act]
                said = chosen[row, act] = to_uniform(mix(key, act + 1)) < prob
                likelihood *= prob if said else 1.0 - prob
        log_prob[row] = np.log(likelihood)


def sample_acts(
    probs: np.ndarray, mask: np.ndarray, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sample each allowed act by its probability, and advance the streams.

    Return the acts as booleans [dialogue, act], and the log probability of each turn.
    """
    chosen, log_prob = np.zeros(mask.shape, bool), np.empty(len(mask), np.float32)
    _sample(probs, mask, streams, chosen, log_prob)
    return chosen, log_prob
