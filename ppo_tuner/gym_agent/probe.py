"""Makes the environment of a name and a time limit, and prints what it finds as lines of JSON.

`ppo-tuner run` starts it in a process of its own, because an environment is users' code.
"""

import json
import sys

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.environments import check_ending, make
from ppo_tuner.gym_agent.settings import kind_of

PREFIX = "ppo-tuner probe: "  # an environment may print too


def _tell(**found: str) -> None:
    print(f"\n{PREFIX}{json.dumps(found)}", flush=True)


def _probe(name: str, limit: int | None = None) -> None:
    try:
        with make(name, limit) as env:
            _tell(kind=kind_of(env.observation_space))  # first, as playing may crash or hang
            check_ending(env)
    except InputError as error:
        _tell(error=str(error))


if __name__ == "__main__":
    _probe(sys.argv[1], *map(int, sys.argv[2:]))
