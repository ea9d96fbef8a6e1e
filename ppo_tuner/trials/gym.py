"""Train an agent by PPO in a Gymnasium environment, and report its mean return.

Run by hand, it trains with the default parameters.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from ppo_tuner import client
from ppo_tuner.trials.script import between, new_parser, run_trial


def read_options(arguments: list[str] | None) -> argparse.Namespace:
    """Exits with a message if they are wrong."""
    parser = new_parser(__spec__.name, __doc__)
    parser.add_argument("--env", default="CartPole-v1", help="an id, or MODULE:ID for your own")
    parser.add_argument(
        "--steps", type=between(int, 1, 10**12), default=50_000, help="the training budget"
    )
    parser.add_argument(
        "--evaluate", type=Path, metavar="MODEL", help="only score this on the test episodes"
    )
    return parser.parse_args(arguments)


def _train(options: argparse.Namespace, parameters: dict[str, Any]) -> None:
    from ppo_tuner.common.settings import no_effect
    from ppo_tuner.gym_agent.environments import make
    from ppo_tuner.gym_agent.scoring import load_agent, save_agent, score
    from ppo_tuner.gym_agent.settings import idle_parameters, read_settings
    from ppo_tuner.gym_agent.training import Trainer
    from ppo_tuner.storage.files import make_folder

    if options.evaluate:
        print(json.dumps(score(options.env, load_agent(options.evaluate, options.env), "test")))
        return
    with make(options.env) as env:
        settings = read_settings(parameters, env.observation_space)
    if idle := idle_parameters(settings, parameters):
        print(f"Warning: {no_effect(idle)}", file=sys.stderr)
    make_folder(options.out)
    trainer = Trainer(options.env, settings, options.seed, options.steps)
    for steps, returns, diagnostics in trainer.run():
        print(f"{steps:>9,} steps  {diagnostics}", file=sys.stderr)
        if returns:
            mean = statistics.mean(returns)
            client.report_intermediate_result({"default": mean, "steps_trained": steps})
    save_agent(trainer.agent, options.env, options.out)
    print(f"Saved the model in {options.out}.", file=sys.stderr)
    summary = score(options.env, trainer.agent, "dev")
    metrics = {name: summary[name] for name in summary["intervals"]}
    client.report_final_result(
        {"default": metrics["return"], **metrics, "steps_trained": trainer.steps}
    )


if __name__ == "__main__":
    run_trial(read_options(None), _train)
