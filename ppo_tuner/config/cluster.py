"""What each trial's job asks of a Slurm cluster."""

import dataclasses
import math
import re

from ppo_tuner.config.budget import in_seconds
from ppo_tuner.errors import InputError

_SLURMS_TIME = re.compile(r"(\d+-)?\d+(:\d+){0,2}")


@dataclasses.dataclass(frozen=True)
class Cluster:
    """None leaves a resource to the cluster, or to a variable such as SBATCH_PARTITION."""

    partition: str | None = None
    time: str | None = None  # such as 2h, or as Slurm writes it
    cpus: int | None = None
    gpus: int | None = None
    memory: str | None = None

    def __post_init__(self) -> None:
        self.flags()
        if self.memory and not re.fullmatch(r"\d+([KMGT]B?)?", self.memory, re.IGNORECASE):
            raise InputError(f"--memory is {self.memory!r}. Give one like 500M or 16G.")

    def given(self) -> dict[str, object]:
        return {name: each for name, each in dataclasses.asdict(self).items() if each is not None}

    def over(self, other: "Cluster") -> "Cluster":
        """These, with the other's for those that are not given."""
        return Cluster(**other.given() | self.given())  # type: ignore[arg-type]

    def flags(self) -> list[str]:
        """For `sbatch`."""
        time = self.time
        if time and not _SLURMS_TIME.fullmatch(time):
            time = str(math.ceil(in_seconds(time, "--time") / 60))
        values = {
            "partition": self.partition,
            "time": time,
            "cpus-per-task": self.cpus,
            "gres": self.gpus and f"gpu:{self.gpus}",
            "mem": self.memory and self.memory.upper().removesuffix("B"),
        }
        return [f"--{name}={value}" for name, value in values.items() if value]
