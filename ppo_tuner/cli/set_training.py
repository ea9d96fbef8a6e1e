"""`train --seeds`: the same training on several seeds, each in a worker process."""

import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import loky

from ppo_tuner.cli.common import say, stoppable
from ppo_tuner.cli.training import Request, Training
from ppo_tuner.dialogue import over_seeds
from ppo_tuner.dialogue.model_file import FILE_NAME
from ppo_tuner.dialogue.training.algorithms import warm_up
from ppo_tuner.dialogue.training.checkpoint import CHECKPOINT_NAME
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.storage.model_sets import member, write_set

_WATCH_SECONDS = 0.5


def train_set(
    request: Request, seeds: Sequence[int], jobs: int | None, out: Path
) -> dict[str, Any]:
    """Train a model for each seed, `jobs` at a time, and return their summary."""
    if any((out / name).exists() for name in (FILE_NAME, CHECKPOINT_NAME)):
        raise InputError(f"{out} holds a single model. Choose another --out for a set.")
    jobs = min(jobs or loky.cpu_count(), len(seeds))
    with stoppable(f"To go on, repeat the command with --out {out}."):
        first = Training(request, seeds[0], member(out, seeds[0]))
        first.announce(out)
        say(f"It trains the seeds {seeds[0]} to {seeds[-1]}, {jobs} at a time.")
        if not request.start:  # else it may need less than a warm-up, which reads the logs
            warm_up(request.algorithm, first.world, first.trainer.users)  # not in every worker
        write_set(out, seeds, finished=False)
        by_seed = _in_workers(request, seeds, jobs, out)
        write_set(out, seeds, finished=True)
    for seed in seeds:
        (member(out, seed) / CHECKPOINT_NAME).unlink(missing_ok=True)
    say(f"Saved the models in {out}.")
    summary = over_seeds.summarise(by_seed) | {"model": str(out)}
    if own := [each["self_play"] for each in by_seed.values() if "self_play" in each]:
        summary["self_play"] = over_seeds.means(own)
    return summary


def _in_workers(
    request: Request, seeds: Sequence[int], jobs: int, out: Path
) -> dict[int, dict[str, Any]]:
    pool = loky.ProcessPoolExecutor(jobs, initializer=_follow, initargs=(os.getpid(),))
    try:
        running = {seed: pool.submit(_train, request, seed, member(out, seed)) for seed in seeds}
        for ended in as_completed(running.values()):
            ended.result()  # the first error stops them all
    except loky.BrokenProcessPool:
        raise InputError(
            "A training's process died, perhaps for lack of memory. To go on, repeat the command "
            f"with --out {out} and fewer --jobs."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)
    return {seed: ended.result() for seed, ended in running.items()}


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to the command, and does not train on if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _train(request: Request, seed: int, folder: Path) -> dict[str, Any]:
    """The trainer removes its last checkpoint, which is put back until the whole set is done.

    So a repeated command does not train it again, and is refused if it asks for something else.
    """
    training, checkpoint = Training(request, seed, folder), folder / CHECKPOINT_NAME
    kept = checkpoint.read_bytes() if checkpoint.exists() else None
    for line in training.run():
        say(f"Seed {seed}: {line}")
        kept = checkpoint.read_bytes()
    if kept:
        write_atomically(checkpoint, kept)
    return training.score()
