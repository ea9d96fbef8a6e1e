"""`PPOTuner`: NNI's callbacks, turned into ask and tell."""

import contextlib
import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nni
from nni.tuner import Tuner
from nni.utils import ClassArgsValidator

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.arguments import read_arguments
from ppo_tuner.integrations.nni.dispatcher import Host, find_dispatcher
from ppo_tuner.search.settings import SearchSettings

if TYPE_CHECKING:
    from ppo_tuner.integrations.nni.results import Ledger


class PPOClassArgsValidator(ClassArgsValidator):
    def validate_class_args(self, **kwargs: Any) -> None:
        """Raise `schema.SchemaError`, naming the argument, unless `PPOTuner` takes these."""
        read_arguments(kwargs)


class PPOTuner(Tuner):
    """Proposes configurations with an LSTM policy that PPO trains on a model of their results.

    With no experiment running it writes no file, contacts nothing and raises its errors.
    An argument left at None takes the default that docs/tuner.md gives for `surrogate`.

    Args:
        optimize_mode: "maximize" or "minimize".
        trials_per_update: Trials in one PPO update: imagined ones, or real ones without the
            surrogate. Proposals never wait for results.
        epochs_per_update: Passes over those trials.
        minibatch_size: Trials in one gradient step. It need not divide the batch.
        ent_coef: Weight of the entropy bonus. With the surrogate it adapts, unless given.
        lr: Adam's learning rate.
        vf_coef: Weight of the value loss.
        max_grad_norm: Gradients are clipped to this norm.
        gamma: Discount from one decision to the next.
        lam: GAE's lambda.
        cliprange: PPO's clip range.
        seed: The same seed and order of calls give the same proposals.
        surrogate: False trains the policy on the real results alone.
        try_first: Configurations to propose before any other. Missing keys are drawn at random.
        constraints: Conditions that every proposal meets, such as "a + b <= 10".
    """

    def __init__(
        self,
        optimize_mode: str,
        trials_per_update: int | None = None,
        epochs_per_update: int | None = None,
        minibatch_size: int | None = None,
        ent_coef: float | None = None,
        lr: float | None = None,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        gamma: float = 1.0,
        lam: float = 0.95,
        cliprange: float = 0.2,
        seed: int | None = None,
        *,
        surrogate: bool = True,
        try_first: Sequence[Mapping[str, Any]] | None = None,
        constraints: Sequence[str] | None = None,
    ) -> None:
        given = {
            "optimize_mode": optimize_mode,
            "trials_per_update": trials_per_update,
            "epochs_per_update": epochs_per_update,
            "minibatch_size": minibatch_size,
            "ent_coef": ent_coef,
            "lr": lr,
            "vf_coef": vf_coef,
            "max_grad_norm": max_grad_norm,
            "gamma": gamma,
            "lam": lam,
            "cliprange": cliprange,
            "seed": seed,
            "surrogate": surrogate,
            "try_first": try_first,
            "constraints": constraints,
        }
        super().__init__()
        # The validator's own check. NNI never calls that for a config in its current format.
        self._settings = SearchSettings(**read_arguments(given))
        self._lock = threading.RLock()  # NNI calls from several threads
        self._ledger: Ledger | None = None
        self._host: Host | None = None

    def update_search_space(self, search_space: Mapping[str, Any]) -> None:
        """Set or replace the space. Running trials may still report."""
        space = copy.deepcopy(search_space)
        if self._ledger is None:
            with self._lock:
                self._start(space)
            return
        with self._books() as ledger:
            ledger.set_space(self._host.as_written(space) if self._host else space)
        if self._host:
            self._host.ask_again()

    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> dict[str, Any]:
        """A new configuration. Raises `nni.NoMoreTrialError` once the space is spent."""
        with self._books() as ledger:
            parameters = ledger.propose(parameter_id)
        if parameters is None:
            raise nni.NoMoreTrialError(self._refusal())
        return parameters

    def generate_multiple_parameters(
        self, parameter_id_list: list[int], **kwargs: Any
    ) -> list[dict[str, Any]]:
        """A configuration for each id, or fewer once the space is spent."""
        found: list[dict[str, Any]] = super().generate_multiple_parameters(parameter_id_list)
        if self._host:
            sent = parameter_id_list[: len(found)]
            self._host.note_sent(sent, len(parameter_id_list), self._refusal())
        return found

    def receive_trial_result(
        self, parameter_id: int | None, parameters: Any, value: Any, **kwargs: Any
    ) -> None:
        """Take a number, or a dict with one under "default". Anything else is a failure."""
        job = kwargs.get("trial_job_id")
        if parameter_id is None and self._host:
            parameters = self._host.customised_parameters(job)
        with self._books() as ledger:
            # By id, because NNI passes '' as the parameters after a partly filled batch.
            ledger.report(parameter_id, job, value, parameters)

    def trial_end(self, parameter_id: int, success: bool, **kwargs: Any) -> None:
        """A trial that ends with no result has failed, unless its result still comes.

        NNI may send the end first, or under another trial's id, so `success` tells nothing.
        """
        with self._lock:
            if self._ledger is None:
                return  # a resumed trial has ended before the tuner is up; `_start` will see that
        with self._books() as ledger:
            ledger.end(parameter_id)
            nothing_works = not any(trial.reported for trial in ledger.engine.trials)
        if self._host and nothing_works:
            self._host.check_failures()

    def import_data(self, data: Sequence[Any]) -> None:
        """Learn from `{"parameter": ..., "value": ...}` entries, and never propose them."""
        with self._books() as ledger:
            for entry in data:
                ledger.take(entry)

    def load_checkpoint(self) -> None:
        """Nothing to do: the journal is replayed when the space arrives."""

    def _on_exit(self) -> None:
        if self._host:
            self._host.deliver_last_results()

    def _refusal(self) -> str:
        if self._ledger and self._ledger.engine.gave_up:
            return (
                "The tuner gave up looking for another configuration that meets the constraints. "
                "Some may be left: loosen a constraint, or narrow the ranges."
            )
        return "Every configuration of the space has been proposed."

    def _start(self, space: Any) -> None:
        dispatcher = find_dispatcher()
        host = Host(dispatcher) if dispatcher else None
        # Under a tuner that wraps this one, the experiment's ids and folder are not ours.
        in_charge = dispatcher is None or dispatcher.tuner is self
        folder = self.get_checkpoint_path() if in_charge else None
        # NNI gives a tuner 10 seconds to connect, which importing torch can use up.
        from ppo_tuner.integrations.nni.results import Ledger
        from ppo_tuner.study.journal import JOURNAL_NAME, Journal

        journal = Journal(Path(folder, JOURNAL_NAME)) if folder else None
        self._ledger = Ledger(host.as_written(space) if host else space, self._settings, journal)
        with self._books() as ledger:
            if host and in_charge:
                self._host = host
                host.take_over(ledger)

    @contextlib.contextmanager
    def _books(self) -> Iterator["Ledger"]:
        if self._ledger is None:
            raise InputError("The tuner has no search space yet. Call update_search_space first.")
        with self._lock, self._ledger.saving():
            yield self._ledger
