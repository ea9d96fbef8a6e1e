"""The direction of a study that is given none. A guess could make it seek the worst results."""

from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.study.journal import JOURNAL_NAME, Journal, read_journal
from ppo_tuner.study.settings import stored_settings
from ppo_tuner.study.warm_start.sources import find_results, warm_start_event


def inherited_direction(journal: Journal, warm_start: str | None) -> dict[str, Any]:
    """The `direction` or `objectives` of the results that a study goes on from; empty if none.

    Raises InputError for results that have neither.
    """
    if stored := stored_settings(journal.events):
        return _direction(stored)
    if any(event["event"] == "result" for event in journal.events):
        raise _unknown(journal.path)
    if warm_start is None:
        return {}
    file = find_results(Path(warm_start))
    if file.suffix == Path(JOURNAL_NAME).suffix and (stored := stored_settings(read_journal(file))):
        return _direction(stored)
    warm_start_event(Path(warm_start), journal)  # a source that is of no use says so first
    raise _unknown(warm_start)


def _direction(stored: dict[str, Any]) -> dict[str, Any]:
    name = "objectives" if stored.get("objectives") else "direction"
    return {name: stored.get(name)}


def _unknown(source: object) -> InputError:
    return InputError(
        f"{source} does not say whether a higher or a lower score is better. Give "
        "direction='maximize' or direction='minimize', or objectives."
    )
