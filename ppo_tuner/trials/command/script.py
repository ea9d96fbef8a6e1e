"""A trial's command, and how a config's `trialCommand` describes it."""

import argparse
import contextlib
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.study.trial import Trial
from ppo_tuner.trials.command.placeholders import (
    FOLDER,
    SEED,
    check_placeholders,
    filled,
    parameter_names,
    placeholders,
)

if TYPE_CHECKING:  # every worker imports this module, and should not wait for SciPy
    from ppo_tuner.study.objectives import Objectives

MODULE = "ppo_tuner.trials.command"


@dataclass(frozen=True)
class Script:
    """A script is a command, with what to read from its output.

    Attributes:
        words: The program and its arguments, with placeholders.
        metrics: Those to read. The first is the score, and its values are the intermediate ones.
        last: A metric's result is the mean of so many last values.
        appends: Whether a parameter with no placeholder is added as `--name value`.
        is_shell: Whether the one word is a line for a shell, which reports through the client.
    """

    words: tuple[str, ...]
    metrics: tuple[str, ...] = ()
    last: int = 1
    appends: bool = True
    is_shell: bool = False

    @classmethod
    def parse(cls, arguments: list[str]) -> "Script":
        """From the arguments that `as_trial_command` writes."""
        parser = argparse.ArgumentParser(f"python -m {MODULE}", description="Run a script.")
        parser.add_argument("--metric", action="append", required=True, help="to read from it")
        parser.add_argument("--last", type=int, default=1, help="how many values make the score")
        parser.add_argument("--no-append", action="store_true", help="give only placeholders")
        parser.add_argument("command", nargs="+", help="after --")
        given = parser.parse_args(arguments)
        if given.last < 1:
            parser.error("--last must be at least 1")
        return cls(tuple(given.command), tuple(given.metric), given.last, not given.no_append)

    def as_trial_command(self, python: str = sys.executable) -> str:
        options = [f"--metric={name}" for name in self.metrics]
        if self.last > 1:
            options.append(f"--last={self.last}")
        if not self.appends:
            options.append("--no-append")
        return shlex.join([python, "-m", MODULE, *options, "--", *self.words])

    def check(self, space: Any, folder: Path, path: str | None = None) -> None:
        """Refuses what no trial could run in that folder, with that PATH."""
        if self.is_shell:
            return
        check_placeholders(self.words, space)
        program = os.path.join(folder, word) if os.sep in (word := self.words[0]) else word
        if (" " in word or not placeholders([word])) and shutil.which(program, path=path) is None:
            problem = "is not executable" if Path(folder, word).is_file() else "is not found"
            raise InputError(
                readable(f"The command cannot start: {word} {problem}.{_advice(word)}")
            )


def _advice(program: str) -> str:
    if re.match(r"\w+=", program):
        return " To set a variable, put `env` before it."
    if " " in program:
        return " Give its words one by one, with no quotes around them all."
    return f" Put `python` before {program}." if program.endswith(".py") else ""


def is_wrapped(command: str) -> bool:
    return bool(re.match(rf"""(\S+|'[^']*'|"[^"]*")\s+-m\s+{re.escape(MODULE)}\s""", command))


def as_given(command: str) -> str:
    """A `trialCommand` without our module, as its user has written it."""
    return command.partition(" -- ")[2] if is_wrapped(command) else command


def script_of(command: str, space: Any, objectives: "Objectives") -> Script:
    """A `trialCommand` is for a shell, unless it runs our module or has placeholders."""
    names = set(parameter_names(space))
    used = set(placeholders([command], names))
    if not (is_wrapped(command) or used & {*names, SEED, FOLDER}):
        return Script((command,), is_shell=True)
    words = _words(command)
    if is_wrapped(command):
        return Script.parse(words[3:])
    if re.match(r"\w+=", words[0]):
        words.insert(0, "env")
    metrics = dict.fromkeys([*objectives.names, *objectives.constraints.names])
    # With only {seed} or {folder}, the script gets its parameters from the client.
    return Script(tuple(map(os.path.expandvars, words)), tuple(metrics), appends=bool(used & names))


def by_hand(command: str, space: Any, objectives: "Objectives", trial: Trial) -> str | None:
    """A line for a shell that repeats a trial. None unless its parameters are all arguments."""
    with contextlib.suppress(InputError):  # its braces were no placeholders when it ran
        script = script_of(command, space, objectives)
        if script.appends and not script.is_shell:
            own = {SEED: trial.given_seed or 0, FOLDER: "winner"}
            return shlex.join(filled(script.words, trial.params, own, appends=True))
    return None


def _words(command: str) -> list[str]:
    unquoted = re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "", command, flags=re.DOTALL)
    if operator := re.search(r"[;&|<>`]|\$\(|\n\s*\S", unquoted):
        raise InputError(
            f"The trialCommand has placeholders, so no shell runs it, but it has {operator[0]!r}. "
            "Quote that, or move the shell's work into a script that takes the values."
        )
    try:
        return shlex.split(command.replace("\\\n", ""))
    except ValueError as error:
        raise InputError(f"The trialCommand {command!r} cannot be read: {error}.") from None
