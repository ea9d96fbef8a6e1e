"""Makes the environment that its argument names, and prints what it found as a line of JSON.

`ppo-tuner run` starts it in a process of its own, because an environment is users' code.
"""

import json
import sys

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.environments import make
from ppo_tuner.gym_agent.settings import kind_of

PREFIX = "ppo-tuner probe: "  # an environment may print too


def _probe(name: str) -> dict[str, str]:
    try:
        env = make(name)
    except InputError as error:
        return {"error": str(error)}
    env.close()
    return {"kind": kind_of(env.observation_space)}


if __name__ == "__main__":
    print(f"\n{PREFIX}{json.dumps(_probe(sys.argv[1]))}", flush=True)
