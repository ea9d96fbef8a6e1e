"""A built-in trial whose parameter `fate` says how it ends. With `cli` first, the commands."""

import os
import signal
import sys
import time
from pathlib import Path

from benchmarks.tuner.toy_trial import ToyTrial


class FatedTrial(ToyTrial):
    module = "fated_trial"

    def __call__(self, parameters, report):
        fate = parameters.get("fate")
        print(f"Meeting {fate}", flush=True)
        if fate == "raises":
            raise ZeroDivisionError("as planned")
        if fate == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "lags":
            for _ in range(3):
                report({"default": -1})
        if fate in ("hangs", "lags") or (fate == "waits" and not Path("go").exists()):
            Path("waiting").touch()
            time.sleep(600)
        return super().__call__(parameters, report)


if __name__ == "__main__":
    if sys.argv[1:2] == ["cli"]:
        from ppo_tuner import cli

        del sys.argv[1]
        FatedTrial.register()
        cli.main()
    else:
        FatedTrial.main()
