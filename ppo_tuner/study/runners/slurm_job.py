"""What runs inside a Slurm job. Its one argument is the file that its study has written for it."""

import pickle
import signal
import sys
from pathlib import Path

from ppo_tuner.study.runners.mail import Outbox


def main(task: Path) -> None:
    # Slurm sends it before it requeues a job. The objective may then clean up, and has no outcome.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    objective, trial, mail = pickle.loads(task.read_bytes())
    outbox = Outbox(mail, patience=0)  # the study cancels a poor trial's job
    outbox.end(outbox.run(objective, trial))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
