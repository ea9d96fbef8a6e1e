"""A policy judged by ConvLab-3's own agenda user, tracker, evaluator and session.

Put a checkout of ConvLab-3 and the package fuzzywuzzy on PYTHONPATH. None of its other
requirements is needed, and nothing is downloaded.
"""

import argparse
import contextlib
import os
import random
import sys
import tempfile
import types
import warnings
from pathlib import Path

import numpy as np
import torch

from benchmarks.dialogue.peer import seed_all
from benchmarks.harness import header, row
from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.evaluation import wilson

# These would download, or are not installed. The act-level pipeline imports but never calls them.
STUBS = {
    "convlab.util.file_util": ["cached_path"],
    "nltk": [],
    "nltk.tokenize": ["TreebankWordTokenizer", "PunktSentenceTokenizer"],
    "sentence_transformers": ["SentenceTransformer", "util"],
    "tqdm": ["tqdm"],
}


def start():
    """Import ConvLab-3 so that it runs offline."""
    warnings.simplefilter("ignore")
    for name, attributes in STUBS.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(dict.fromkeys(attributes))
    # It samples from dictionary views, which Python 3.11 no longer allows.
    sample = random.sample
    random.sample = lambda population, k: sample(list(population), k)
    try:
        from convlab import util
    except ImportError as error:
        sys.exit(f"{error}. {__doc__}")
    # The archive that it would download holds the ontology that this script defines.
    ontology = util.relative_import_module_from_unified_datasets(
        "multiwoz21", "preprocess.py", "ontology"
    )
    util.load_ontology = lambda name: ontology


def new_session(policy):
    from convlab.dialog_agent import BiSession, PipelineAgent
    from convlab.dst.rule.multiwoz import RuleDST
    from convlab.evaluator.multiwoz_eval import MultiWozEvaluator
    from convlab.policy.rule.multiwoz import RulePolicy

    with contextlib.redirect_stdout(None):
        user = PipelineAgent(None, None, RulePolicy(character="usr"), None, "user")
    system = PipelineAgent(None, RuleDST(), policy, None, "sys")
    return BiSession(system, user, None, MultiWozEvaluator())


def play(session, seed):
    """Return one dialogue's strict success, success and completion, as its evaluator has them."""
    seed_all(seed)
    session.init_session()
    reply, over = [], False
    while not over:
        reply, _, over, _ = session.next_turn(reply)
    # The agents keep a record of every turn, and never clear it.
    session.sys_agent.agent_saves.clear()
    session.user_agent.agent_saves.clear()
    evaluator = session.evaluator
    evaluator.task_success()
    return evaluator.success_strict, evaluator.success, evaluator.complete


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=1000)
    parser.add_argument("--model", type=Path, help="a model's folder; by default the shipped one")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    start()
    policy = PPO()
    if arguments.model:
        policy.load(arguments.model)
    else:
        policy.load_from_pretrained()
    # Its tracker writes a log into the working folder.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        session = new_session(policy)
        outcomes = np.array([play(session, seed) for seed in range(arguments.dialogues)])
    header("Strict success", "Success", "Complete")
    row(*("{:.3f} ({:.3f} to {:.3f})".format(*wilson(column)) for column in outcomes.T))
