"""What each event of the journal does to the trials. docs/tuner.md lists their fields.

A study changes its trials only through these, so replaying a journal gives the same trials.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from ppo_tuner.errors import InputError
from ppo_tuner.study.journal import Event, last_event
from ppo_tuner.study.trial import Job, Trial, TrialState, copied


def _trial(trials: list[Trial], event: Event) -> None:
    if event["trial"] != len(trials):
        raise IndexError(event["trial"])
    params = copied(event["parameters"])
    trial = Trial(len(trials), params, event["source"], start_time=event.get("time"))
    trial.given_seed = event.get("seed")
    if "retries" in event and trial.given_seed is not None:
        earlier = trials[event["retries"]]
        # A checkpoint in its folder serves only the same seed.
        trial.retried = earlier.first_attempt if earlier.given_seed is not None else None
    trials.append(trial)


def _intermediate(trials: list[Trial], event: Event) -> None:
    value = math.nan if event["value"] is None else event["value"]
    trials[event["trial"]].intermediate_values[event["step"]] = value


def _user_attr(trials: list[Trial], event: Event) -> None:
    trials[event["trial"]].user_attrs[event["key"]] = copied(event["value"])


def _result(trials: list[Trial], event: Event) -> None:
    trial = trials[event["trial"]]
    trial.value, trial.metrics, trial.end_time = event["value"], event["metrics"], event.get("time")
    trial.state = TrialState.FAILED if trial.value is None else TrialState.COMPLETE
    trial.job = None if event["job"] is None else Job(event["job"])
    trial.values = None if trial.value is None else event.get("values", [trial.value])
    trial.failure, trial.traceback, trial.interrupted = event.get("failure"), None, False
    trial.used_seed = event.get("used_seed", False)


def _ended(trials: list[Trial], event: Event) -> None:
    trial = trials[event["trial"]]
    trial.state = TrialState.PRUNED if event.get("state") == "pruned" else TrialState.FAILED
    trial.value, trial.values = None, None
    trial.failure, trial.traceback = event.get("failure"), event.get("traceback")
    trial.end_time, trial.interrupted = event.get("time"), event.get("interrupted", False)


_EFFECTS: dict[str, Callable[[list[Trial], Event], None]] = {
    "trial": _trial,
    "intermediate": _intermediate,
    "user_attr": _user_attr,
    "result": _result,
    "ended": _ended,
}


def apply_event(trials: list[Trial], event: Event) -> None:
    """An event of any other kind, be it an adapter's or a later release's, changes no trial."""
    if effect := _EFFECTS.get(event["event"]):
        effect(trials, event)


def for_each_event(
    events: Iterable[Event], apply: Callable[[Event], None], first_line: int = 2
) -> None:
    """Applies a journal's events in order. Raises InputError at one that does not fit."""
    for line, event in enumerate(events, first_line):
        try:
            apply(event)
        except (LookupError, TypeError):
            raise InputError(
                f"Line {line} of the tuner's journal does not follow from those before it. "
                "Restore the file, or cut it before that line."
            ) from None


def replay(events: Iterable[Event]) -> list[Trial]:
    """The trials that a journal's events describe."""
    trials: list[Trial] = []
    for_each_event(events, lambda event: apply_event(trials, event))
    return trials


def last_space(events: Sequence[Event]) -> object | None:
    return (last_event(events, "space") or {}).get("space")
