"""Runs a built-in trial as the script that NNI starts, or by hand."""

import contextlib
import signal
import sys
from collections.abc import Iterator, Mapping

from ppo_tuner import client
from ppo_tuner.common.startup import defer_garbage_collection
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_parameters
from ppo_tuner.trials.base import BuiltinTrial


def say(message: object) -> None:
    print(message, file=sys.stderr)


def warn_of_idle(idle: Mapping[str, str]) -> None:
    from ppo_tuner.common.settings import no_effect

    if idle:
        say(f"Warning: {no_effect(idle)}")


@contextlib.contextmanager
def as_script() -> Iterator[None]:
    """Ends the process with a message, and no traceback, at a mistake that the user can mend."""
    defer_garbage_collection()
    try:
        yield
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: The trial runs under {sys.executable}, which lacks {error.name}. NNI takes "
            "the first python on PATH: activate the environment that has ppo-tuner, or use "
            "`ppo-tuner run`."
        )
    except KeyboardInterrupt:
        # That is also how NNI stops a trial. Dying of the signal tells it, or a shell, what it was.
        say("Stopped before its end.")
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except InputError as error:
        sys.exit(f"Error: {error}")


def use_one_thread() -> None:
    """Trials run side by side, and more threads would change their results."""
    import torch

    torch.set_num_threads(1)


def run(trial: BuiltinTrial) -> None:
    """Gets the parameters, trains, and reports."""
    file = trial.options.params
    parameters = read_parameters(file) if file else dict(client.get_next_parameter())
    trial.options.seed = trial.seed_of(client.get_source(), client.get_seed)
    client.report_final_result(trial(parameters, client.report_intermediate_result))
