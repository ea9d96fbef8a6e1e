"""Registers the tuner under a name, for this Python environment."""

import subprocess
import sys
from pathlib import Path

from ppo_tuner.config.names import CLASS_NAME, NAME
from ppo_tuner.config.presence import needs_nni
from ppo_tuner.errors import InputError

# This interpreter's nnictl; the first on PATH may belong to another environment.
_NNICTL = [sys.executable, "-c", "from nni.tools.nnictl.nnictl import parse_args; parse_args()"]


def register() -> None:
    with needs_nni("Registering", f"`ppo-tuner run` knows the name {NAME} without it."):
        from nni.tools.package_utils import get_algo_meta

    description = Path(__file__).with_name("tuner.yml")
    done = subprocess.run(
        [*_NNICTL, "algo", "register", "--meta", str(description)], capture_output=True, text=True
    )
    # nnictl exits with 0 even when it refuses.
    if done.returncode or getattr(get_algo_meta(NAME), "class_name", None) != CLASS_NAME:
        last_words = (done.stdout + done.stderr).strip().rpartition("\n")[2]
        raise InputError(
            f"nnictl did not register {NAME}: {last_words}. "
            "If its folder is read-only, set NNI_CONFIG_DIR to another."
        )
