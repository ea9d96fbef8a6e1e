"""Says why a script has given no score."""

import difflib
import re
from collections.abc import Iterable

from ppo_tuner.common.text import killed_by, last_error, readable, signal_name
from ppo_tuner.study.outcome import HOPELESS, TrialFailed
from ppo_tuner.trials.command.log import Log
from ppo_tuner.trials.command.readings import OutputReader

_USAGE, _NOT_EXECUTABLE, _NOT_FOUND = 2, 126, 127  # exit statuses
_AT_START = re.compile(r"ModuleNotFoundError|ImportError|SyntaxError|No module named")
_MOST_NAMES = 20


def hopeless(cause: str) -> TrialFailed:
    return TrialFailed(f"{HOPELESS}{cause}")


def crash(status: int, logs: Iterable[Log], has_values: bool, program: str) -> TrialFailed:
    """`logs` are its standard error, and then its standard output."""
    if status < 0:
        return TrialFailed(f"it was {killed_by(signal_name(-status))}")
    errors, out = (log.end.decode(errors="replace").strip().splitlines() for log in logs)
    said = last_error(errors) or next(reversed(errors), None) or last_error(out)
    cause = readable(said) if said else f"it exited with status {status} and no message"
    if "No module named" in cause:  # often for want of an activated environment
        cause = f"{cause}, under {readable(program)}"
    is_wrong = status in (_USAGE, _NOT_EXECUTABLE, _NOT_FOUND) or _AT_START.search(cause)
    return hopeless(cause) if is_wrong and not has_values else TrialFailed(cause)


def missing_metric(name: str, logs: Iterable[Log], scalars: Iterable[str]) -> str:
    """Names those that it did report, the likeliest first."""
    seen = dict.fromkeys(scalars)
    for part in (part for log in logs for part in (log.start, log.end)):
        seen |= dict.fromkeys(each.name for each in OutputReader(None).feed(part + b"\n"))

    def likeness(other: str) -> float:
        return difflib.SequenceMatcher(None, name.lower(), other.rpartition("/")[2].lower()).ratio()

    names = ", ".join(sorted(seen, key=likeness, reverse=True)[:_MOST_NAMES])
    said = (
        f"The names that were seen: {readable(names, 600)}." if names else "No number had a name."
    )
    if name == "default":
        return f"it reported no result. To read one, give the tuner `objectives`. {said}"
    where = "in its output, or in TensorBoard files in {folder}"
    return f"{readable(name)!r} never appeared {where}. {said}"
