"""Scores a dialogue from the goal, the calls and what was said. docs/sgd.md has the rules."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.worlds.scoring import TURN_COUNTS, count_turn, finish_verdict, reset_counts
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_TASKS, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.system.backend import constraints, meets, same_values
from ppo_tuner.dialogue.worlds.sgd.system.tracker import agreeing

JUDGE = np.dtype(
    [
        ("met", np.int64),  # tasks, as bits
        ("unwanted", np.int64),  # transactions
        ("transaction", np.int64),  # the task of the last one, while it is the topic
        ("row", np.int64),
        ("described", np.int64),  # slots of that row that were told truly
        ("asked", np.int64),
        ("false_facts", np.int64),  # untrue, or not asked for
        *TURN_COUNTS,
        ("told", np.int64, (MAX_TASKS,)),
    ]
)


@kernel
def start_judge(judge: Record) -> None:
    judge.met = judge.unwanted = judge.described = judge.asked = judge.false_facts = 0
    reset_counts(judge)
    judge.transaction = judge.row = NOTHING
    for task in range(MAX_TASKS):
        judge.told[task] = 0


@kernel
def _end_search(corpus: Corpus, goal: Record, tracker: Record, judge: Record) -> None:
    """End a search, with its row taken or none left. It meets the first task that it fits."""
    row = tracker.row
    if corpus.intents[tracker.intent].transactional:
        return
    for nth in range(goal.task_count):
        task = corpus.tasks[goal.first_task + nth]
        call = corpus.calls[task.call]
        if has(judge.met, nth) or call.intent != tracker.intent:
            continue
        if row == NOTHING:
            fits = task.row == NOTHING and same_values(call.values, tracker.values)
        else:
            # A rental car's pickup time is near the one asked for, and not equal to it.
            fits = row == task.row or meets(corpus, row, call.values, constraints(call.values))
        if fits:
            judge.met |= 1 << nth
            judge.told[nth] = judge.described
            return


@kernel
def watch_user(corpus: Corpus, goal: Record, tracker: Record, judge: Record, said: Record) -> None:
    """Note the user's requests and selection, before the tracker takes the turn."""
    judge.asked |= said.slots[t.REQUEST]
    if has(said.flags, t.SELECT) and tracker.offered and not tracker.selected:
        _end_search(corpus, goal, tracker, judge)


@kernel
def watch_call(corpus: Corpus, tracker: Record, judge: Record) -> None:
    """Note any transaction that was made, after the tracker has taken the user's turn."""
    if not tracker.called or tracker.just_called:
        judge.transaction = NOTHING
    if tracker.just_called and corpus.intents[tracker.intent].transactional:
        if tracker.answer.call == NOTHING:
            judge.unwanted += 1
        else:
            judge.transaction = corpus.calls[tracker.answer.call].task


@kernel
def _count_acts(judge: Record, said: Record) -> None:
    acts = count_bits(said.flags)
    for kind in range(t.KINDS):
        acts += count_bits(said.slots[kind])
    # A transaction may have nine values, and a confirmation must hold them all.
    count_turn(judge, acts, count_bits(said.slots[t.CONFIRM]))


@kernel
def watch_system(
    corpus: Corpus, goal: Record, tracker: Record, judge: Record, said: Record
) -> None:
    """Note the system's facts and notices, after the tracker has taken the turn."""
    _count_acts(judge, said)
    if tracker.row != judge.row:
        judge.row, judge.described = tracker.row, 0
    facts = said.slots[t.INFORM] | said.slots[t.OFFER]
    true = agreeing(corpus.rows[judge.row], said.facts, facts) if judge.row != NOTHING else 0
    judge.false_facts += count_bits(facts & ~true | said.slots[t.INFORM] & ~judge.asked)
    judge.described |= true
    judge.asked &= ~true

    if judge.transaction != NOTHING:
        judge.told[judge.transaction] = judge.described
        notice = t.NOTIFY_SUCCESS if tracker.answer.succeeded else t.NOTIFY_FAILURE
        judge.met |= has(said.flags, notice) << judge.transaction
    elif has(said.flags, t.NOTIFY_FAILURE) and tracker.called and tracker.row == NOTHING:
        _end_search(corpus, goal, tracker, judge)


@kernel
def give_verdict(
    corpus: Corpus, goal: Record, judge: Record, complete: bool, verdict: Record
) -> None:
    """Fill in a record of `environment.VERDICT`, but for its turns and a learned user's fields."""
    given = missed = transactions = made = 0
    for nth in range(goal.task_count):
        task = corpus.tasks[goal.first_task + nth]
        requested = task.described | task.requests
        given += count_bits(requested & judge.told[nth])
        missed += count_bits(requested & ~judge.told[nth])
        if corpus.intents[corpus.calls[task.call].intent].transactional:
            transactions += 1
            made += has(judge.met, nth)
    verdict.book_rate = made / transactions if transactions else np.nan
    verdict.complete = complete
    verdict.success = count_bits(judge.met) == goal.task_count and missed + judge.unwanted == 0
    finish_verdict(judge, given, judge.false_facts, missed, verdict)
    verdict.groups = goal.groups
