"""Searches over `plain_script.py`."""

import json
import shlex
import sys

from commands import OURS
from paths import ROOT
from searching import choice

from ppo_tuner.trials.command.script import Script

SCRIPT = sys.executable, str(ROOT / "tests/support/plain_script.py")
ASSESSOR = {"className": "ppo_tuner.PPOAssessor", "codeDirectory": "."}


def tune_arguments(shell, *options, command=SCRIPT, x=(1, 2, 3), metric="reward"):
    (shell.folder / "space.json").write_text(json.dumps({"x": choice(*x)}))
    return (
        "tune",
        "--space",
        "space.json",
        "--maximize",
        metric,
        "--out",
        "out",
        *options,
        "--",
        *command,
    )


def write_job(shell, trials, **changes):
    """A config that tries these configurations in order, as `tune` would write it."""
    trials = [{"x": 0, "fate": "ends"} | each for each in trials]
    space = {key: choice(*dict.fromkeys(each[key] for each in trials)) for key in trials[0]}
    script = Script((*SCRIPT, "--dir", "{folder}"), ("reward",))
    job = {"searchSpace": space, "trialCommand": script.as_trial_command()}
    job["tuner"] = OURS | {"classArgs": OURS["classArgs"] | {"try_first": trials}}
    job |= {"trialConcurrency": 1, "maxTrialNumber": len(trials)}
    shell.write_config("", **job | changes)


def starts(shell):
    """What each run of the script has noted, by the name of its trial's folder."""
    files = sorted(shell.folder.glob("out/local/*/trials/*/starts"))
    return {f.parent.name: list(map(json.loads, f.read_text().splitlines())) for f in files}


def as_line(*words):
    return shlex.join([*SCRIPT, *words])
