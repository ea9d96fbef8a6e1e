"""The list of built-in trials, and how to tell from a command which of them it runs."""

import os
import re
import shlex
import sys
from itertools import takewhile
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.command.script import is_wrapped
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.gym import GymTrial

TRIALS: dict[str, type[BuiltinTrial]] = {each.module: each for each in (DialogueTrial, GymTrial)}


def is_plain_builtin(command: str) -> bool:
    """Whether a command only runs a built-in trial, with this Python and no work for a shell."""
    python = rf"python3?|{re.escape(sys.executable)}"
    modules = "|".join(map(re.escape, TRIALS))
    words = r"""(\s([^\n();<>|&`'"]|'[^']*'|"[^"`]*")*)?"""
    return bool(re.fullmatch(rf"({python})\s+-m\s+({modules}){words}", command))


def find_trial(command: str, folder: Path, data: Path | None) -> BuiltinTrial | None:
    """The built-in trial that a command runs in `folder`; None for a user's own."""
    modules = "|".join(map(re.escape, TRIALS))
    if is_wrapped(command) or not (found := re.search(rf"({modules})\b(.*)", command, re.DOTALL)):
        return None
    words = shlex.shlex(re.sub(r"\s\d>", " >", found[2]), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        # Up to a pipe, a redirection or a second command.
        own = list(takewhile(lambda word: not re.fullmatch(r"[();<>|&]+", word), words))
    except ValueError as error:
        raise InputError(f"The trialCommand {command!r} cannot be read: {error}.") from None
    return TRIALS[found[1]]([os.path.expandvars(word) for word in own], folder, data)
