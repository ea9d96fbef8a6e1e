"""`PPOTuner`: NNI's callbacks, turned into ask and tell."""

import copy
import functools
import gc
import logging
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import nni
from nni.runtime.msg_dispatcher_base import MsgDispatcherBase
from nni.tuner import Tuner
from nni.utils import ClassArgsValidator

from ppo_tuner.errors import InputError
from ppo_tuner.search.arguments import read_arguments
from ppo_tuner.search.metric import read_metric
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.search.trial import Trial
from ppo_tuner.space.scales import MisfitError

if TYPE_CHECKING:
    from ppo_tuner.search.engine import Engine

_log = logging.getLogger(__name__)

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _in_experiment() -> bool:
    return os.environ.get("SDK_PROCESS") == "dispatcher"


def _callback(method: _Method) -> _Method:
    """NNI calls from several threads, and stays RUNNING for ever if a call raises."""

    @functools.wraps(method)
    def guarded(tuner: "PPOTuner", /, *args: Any, **kwargs: Any) -> Any:
        try:
            with tuner._lock:
                return method(tuner, *args, **kwargs)
        except nni.NoMoreTrialError:
            raise
        except Exception as error:
            if _in_experiment():
                # Only the dispatcher can end the experiment, and a tuner is not handed it.
                for owner in gc.get_objects():
                    if issubclass(type(owner), MsgDispatcherBase):
                        owner.report_error(f"{type(error).__name__}: {error}")
            raise

    return cast(_Method, guarded)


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
        # NNI never calls the validator for a config in its current format.
        PPOClassArgsValidator().validate_class_args(**given)
        self._settings = SearchSettings(**read_arguments(given))
        self._lock = threading.Lock()
        self._engine: Engine | None = None
        self._trials: dict[int, Trial] = {}
        self._reported: set[int] = set()
        if _in_experiment():
            # NNI writes only its own loggers to dispatcher.log.
            logging.getLogger("ppo_tuner").parent = logging.getLogger("nni")

    @_callback
    def update_search_space(self, search_space: Mapping[str, Any]) -> None:
        """Set or replace the space. Running trials may still report."""
        problem = Problem(copy.deepcopy(search_space), self._settings.constraints)
        if self._engine is not None:
            self._engine.set_problem(problem)
            return
        # NNI gives a tuner 10 seconds to start, which importing torch can use up.
        from ppo_tuner.search.engine import Engine

        self._engine = Engine(problem, self._settings)

    @_callback
    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> dict[str, Any]:
        """A new configuration. Raises `nni.NoMoreTrialError` once the space is spent."""
        trial = self._started_engine().ask()
        if trial is None:
            raise nni.NoMoreTrialError("Every configuration of the space has been proposed.")
        self._trials[parameter_id] = trial
        self._reported.discard(parameter_id)
        return copy.deepcopy(trial.configuration)

    @_callback
    def receive_trial_result(
        self, parameter_id: int, parameters: Any, value: Any, **kwargs: Any
    ) -> None:
        """Take a number, or a dict with one under "default". Anything else is a failure."""
        if parameter_id in self._reported:
            _log.warning("Trial %s reported again; its first result stands.", parameter_id)
            return
        metric = read_metric(value)
        if metric is None:
            _log.warning("Trial %s reported %r, which counts as a failure.", parameter_id, value)
        # By id, because NNI passes '' as the parameters after a partly filled batch.
        if trial := self._trials.get(parameter_id):
            self._started_engine().tell(trial, metric)
        else:
            self._add(parameters, metric)
        if parameter_id is not None:
            self._reported.add(parameter_id)

    @_callback
    def trial_end(self, parameter_id: int, success: bool, **kwargs: Any) -> None:
        """A trial that ends with no result has failed, unless its result still comes.

        NNI may send the end first, or under another trial's id, so `success` tells nothing.
        """
        if parameter_id in self._trials and parameter_id not in self._reported:
            self._started_engine().tell(self._trials[parameter_id], None)

    @_callback
    def import_data(self, data: Sequence[Any]) -> None:
        """Learn from `{"parameter": ..., "value": ...}` entries, and never propose them."""
        for entry in data:
            metric = read_metric(entry.get("value")) if isinstance(entry, Mapping) else None
            if metric is None:
                _log.warning("Skipped the entry %r: it has no finite value.", entry)
            else:
                self._add(entry.get("parameter"), metric)

    def _add(self, parameters: Any, metric: float | None) -> None:
        try:
            engine = self._started_engine()
            engine.tell(engine.add(parameters, "imported"), metric)
        except MisfitError as error:
            _log.warning("Skipped %r, which does not fit the space: %s.", parameters, error)

    def _started_engine(self) -> "Engine":
        if self._engine is None:
            raise InputError("The tuner has no search space yet. Call update_search_space first.")
        return self._engine
