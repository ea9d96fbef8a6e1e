"""ConvLab-2's act-level pipeline, from whichever copy is importable.

Put a checkout of ConvLab-2 and the package fuzzywuzzy on PYTHONPATH. None of its other
requirements is needed.
"""

import atexit
import contextlib
import os
import random
import shutil
import sys
import tempfile
import types
import warnings
from pathlib import Path

import numpy as np
import torch

from ppo_tuner.dialogue.data.multiwoz.ontology import DOMAIN_NAMES
from ppo_tuner.dialogue.environment import VERDICT

VENUES = {"restaurant", "hotel", "attraction"}


def start():
    """Import ConvLab-2, and return its MultiWOZ folder. This changes the working folder."""
    warnings.simplefilter("ignore")
    # Its downloader needs AllenNLP's old dependencies, and nothing here downloads.
    downloader = types.ModuleType("convlab2.util.allennlp_file_utils")
    downloader.cached_path = None
    sys.modules[downloader.__name__] = downloader
    # It samples from dictionary views, which Python 3.11 no longer allows.
    sample = random.sample
    random.sample = lambda population, k: sample(list(population), k)
    try:
        import convlab2
    except ImportError as error:
        sys.exit(f"{error}. {__doc__}")
    data = Path(convlab2.DATA_ROOT, "multiwoz").resolve()
    # Its tracker writes a log into the working folder.
    scratch = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, scratch)
    os.chdir(scratch)
    return data


def memoise_queries():
    """Same answers, without its linear scan and deep copies. Taxis stay random."""
    from convlab2.util.multiwoz.dbquery import Database

    query, answers = Database.query, {}

    def remembered(self, domain, constraints, soft_contraints=()):
        key = domain, tuple(map(tuple, constraints)), tuple(map(tuple, soft_contraints))
        if domain == "taxi" or key not in answers:
            answers[key] = query(self, domain, key[1], soft_contraints=key[2])
        return answers[key]

    Database.query = remembered


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _parts():
    from convlab2.dialog_agent import PipelineAgent
    from convlab2.dst.rule.multiwoz import RuleDST
    from convlab2.evaluator.multiwoz_eval import MultiWozEvaluator
    from convlab2.policy.rule.multiwoz import RulePolicy

    with contextlib.redirect_stdout(None):
        user = PipelineAgent(None, None, RulePolicy(character="usr"), None, "user")
    return user, RuleDST(), MultiWozEvaluator()


def training_environment(with_evaluator=True):
    from convlab2.dialog_agent.env import Environment

    user, tracker, evaluator = _parts()
    return Environment(None, user, None, tracker, evaluator if with_evaluator else None)


def judge(policy, dialogues, nlu=None, turns=None, first_seed=0):
    """Verdicts from ConvLab-2's user and evaluator, in our record type.

    With an `nlu`, the user speaks through its templates. Each of its turns is added to `turns`.
    """
    from convlab2.dialog_agent import BiSession, PipelineAgent
    from convlab2.nlg.template.multiwoz import TemplateNLG

    user, tracker, evaluator = _parts()
    user.nlg = TemplateNLG(is_user=True) if nlu else None
    system = PipelineAgent(nlu, tracker, policy, None, "sys")
    session = BiSession(system, user, None, evaluator)
    verdicts = np.zeros(dialogues, VERDICT)
    for seed, verdict in enumerate(verdicts, first_seed):
        seed_all(seed)
        session.init_session()
        system_turns, user_turns, over = [[]], [], False
        while not over:
            reply, text, over, _ = session.next_turn(after := system_turns[-1])
            system_turns.append(reply)
            user_turns.append(said := user.get_out_da())
            if turns is not None:
                turn = {"after": after, "text": text, "said": said, "heard": system.get_in_da()}
                turns.append({"dialogue": seed, **turn})
        # Nobody hears the system before the user's first turn, or after its last.
        _fill(verdict, evaluator, user.policy.policy.goal, system_turns[1:-1], user_turns)
    return verdicts


def _fill(verdict, evaluator, goal, system_turns, user_turns):
    precision, recall, f1 = evaluator.inform_F1()
    rates = {
        "book_rate": evaluator.book_rate(),
        "inform_precision": precision,
        "inform_recall": recall,
        "inform_f1": f1,
    }
    for name, rate in rates.items():
        verdict[name] = np.nan if rate is None else rate
    verdict["success"], verdict["complete"] = evaluator.task_success(), goal.task_complete()
    verdict["turns"], verdict["system_turns"] = 2 * len(user_turns), len(system_turns)
    verdict["system_acts"] = sum(map(len, system_turns))
    verdict["groups"] = sum(1 << DOMAIN_NAMES.index(domain) for domain in goal.domains)
    named = {
        domain.lower()
        for turn in system_turns + user_turns
        for _, domain, slot, value in turn
        if slot == "Name" and value not in ("none", "?", "dontcare", "")
    }
    verdict["clean_success"] = (
        verdict["success"]
        and verdict["complete"]
        and (f1 is None or f1 >= 0.8 - 1e-9)
        and VENUES & set(goal.domains) <= named
        and all(1 <= len(turn) <= 6 for turn in system_turns)
    )
