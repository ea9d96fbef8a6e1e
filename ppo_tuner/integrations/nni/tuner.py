"""`PPOTuner`: NNI's callbacks, turned into a study's ask and tell."""

import contextlib
import copy
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import nni
from nni.tuner import Tuner
from nni.utils import ClassArgsValidator
from schema import SchemaError

from ppo_tuner.config.arguments import Arguments, read_arguments
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.dispatcher import Dispatcher

if TYPE_CHECKING:
    from ppo_tuner.integrations.nni.router import Router


def _validated(given: Mapping[str, Any]) -> Arguments:
    try:
        return read_arguments(given)
    except InputError as error:
        raise SchemaError(str(error)) from None  # as NNI's own tuners do


class PPOClassArgsValidator(ClassArgsValidator):
    def validate_class_args(self, **kwargs: Any) -> None:
        """Raise `schema.SchemaError`, naming the argument, unless `PPOTuner` takes these."""
        _validated(kwargs)


class PPOTuner(Tuner):
    """Proposes configurations with an LSTM policy that PPO trains on a model of their results.

    With no experiment running it writes no file, contacts nothing and raises its errors.
    An argument left at None takes the default that docs/nni.md gives for `surrogate`.

    Args:
        optimize_mode: "maximize" or "minimize". It is required, unless `objectives` are given.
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
        warm_start: Earlier results to learn from: the folder of a study or of `ppo-tuner run`, or
            its trials.csv.
        objectives: In place of `optimize_mode`, such as {"accuracy": "maximize", "size":
            "minimize"}. Results are then dictionaries.
        metric_constraints: Conditions that a result must meet to be best, such as "size <= 5".
        related: Earlier searches of other tasks, each given as for `warm_start`, or the name of
            shipped ones, such as "builtin:dialogue".
        finalists: So many leading configurations run again on fresh seeds, in the last trials of
            `maxTrialNumber`.
        final_seeds: How many trials each of them gets.
    """

    def __init__(
        self,
        optimize_mode: str | None = None,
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
        warm_start: str | os.PathLike[str] | None = None,
        objectives: Mapping[str, str] | None = None,
        metric_constraints: Sequence[str] | None = None,
        related: Sequence[str | os.PathLike[str]] | None = None,
        finalists: int = 0,
        final_seeds: int = 3,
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
            "warm_start": warm_start,
            "objectives": objectives,
            "metric_constraints": metric_constraints,
            "related": related,
            "finalists": finalists,
            "final_seeds": final_seeds,
        }
        super().__init__()
        # The validator's own check. NNI never calls that for a config in its current format.
        self._arguments = _validated(given)
        self._starting = threading.Lock()  # NNI calls from several threads
        self._router: Router | None = None
        self._dispatcher: Dispatcher | None = None

    def update_search_space(self, search_space: Mapping[str, Any]) -> None:
        """Sets or replaces the space. Running trials may still report."""
        space = copy.deepcopy(search_space)
        with self._starting:
            if self._router is None:
                self._start(space)
                return
        self._router.study.set_space(
            self._dispatcher.as_written(space) if self._dispatcher else space
        )
        if self._dispatcher:
            self._dispatcher.ask_again()

    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> dict[str, Any]:
        """Returns a configuration. Raises `nni.NoMoreTrialError` once the space is spent."""
        has_finals = self._arguments.study.finalists
        budget = self._dispatcher.budget() if self._dispatcher and has_finals else None
        with self._transaction() as router:
            parameters = router.propose(parameter_id, budget)
        if parameters is None:
            raise nni.NoMoreTrialError(self._refusal())
        return parameters

    def generate_multiple_parameters(
        self, parameter_id_list: list[int], **kwargs: Any
    ) -> list[dict[str, Any]]:
        """Returns a configuration for each id, or fewer once the space is spent."""
        found: list[dict[str, Any]] = super().generate_multiple_parameters(parameter_id_list)
        if self._dispatcher:
            sent = parameter_id_list[: len(found)]
            self._dispatcher.note_sent(sent, len(parameter_id_list), self._refusal())
        return found

    def receive_trial_result(
        self, parameter_id: int | None, parameters: Any, value: Any, **kwargs: Any
    ) -> None:
        """Takes a number, or a dict with one under "default". Anything else is a failure."""
        job = kwargs.get("trial_job_id")
        if parameter_id is None and self._dispatcher:
            parameters = self._dispatcher.customised_parameters(job)
        with self._transaction() as router:
            # By id, because NNI passes '' as the parameters after a partly filled batch.
            router.report(parameter_id, job, value, parameters)

    def trial_end(self, parameter_id: int, success: bool, **kwargs: Any) -> None:
        """Fails a trial that has given no result, unless its result still comes.

        NNI may send the end first, or under another trial's id, so `success` tells nothing.
        """
        with self._starting:
            if self._router is None:
                return  # a resumed trial has ended before the tuner is up; `_start` will see that
        with self._transaction() as router:
            router.end(parameter_id)
        if self._dispatcher and not router.reported:
            self._dispatcher.check_failures()

    def import_data(self, data: Sequence[Any]) -> None:
        """Learns from `{"parameter": ..., "value": ...}` entries, and never proposes them."""
        with self._transaction() as router:
            for entry in data:
                router.take(entry)

    def load_checkpoint(self) -> None:
        """Does nothing: the journal is replayed when the space arrives."""

    def _on_exit(self) -> None:
        if self._dispatcher:
            self._dispatcher.deliver_last_results()

    def _should_prune(self, job: str) -> bool:
        """The study's verdict on a job, for `PPOAssessor`."""
        with self._starting:
            if self._router is None:
                return False
        with self._transaction() as router:
            return router.should_prune(job)

    def _refusal(self) -> str:
        return self._router.study.why_spent if self._router else ""

    def _start(self, space: Any) -> None:
        dispatcher = Dispatcher.find()
        # Under a tuner that wraps this one, the experiment's ids and folder are not ours.
        in_charge = dispatcher is None or dispatcher.tuner is self
        folder = self.get_checkpoint_path() if in_charge else None
        # NNI gives a tuner 10 seconds to connect, which these imports can use up.
        from ppo_tuner.integrations.nni.opening import open_study

        space = dispatcher.as_written(space) if dispatcher else space
        self._router = open_study(space, self._arguments, folder)
        if dispatcher and in_charge:
            self._dispatcher = dispatcher
            with self._transaction() as router:
                dispatcher.take_over(router)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator["Router"]:
        if self._router is None:
            raise InputError("The tuner has no search space yet. Call update_search_space first.")
        with self._router.study.transaction():
            yield self._router
