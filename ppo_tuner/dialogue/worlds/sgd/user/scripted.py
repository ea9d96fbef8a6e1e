"""The scripted user, which follows the goal of one logged dialogue."""

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest, uniform
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    NOTHING,
    OPTIONAL,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.system.tracker import parameters
from ppo_tuner.dialogue.worlds.sgd.user.memory import fill_values, unheard

_VOLUNTEERED = 0.5  # the chance of each value with the intent, and of each early question
_VOLUNTEERED_LATER = 0.2  # of each value that was not asked for, in an answer


@kernel
def _some(random: Record, slots: int, prob: float) -> int:
    some = 0
    while slots:
        some |= (uniform(random) < prob) << lowest(slots)
        slots &= slots - 1
    return some


@kernel
def _judge_proposal(
    random: Record, corpus: Corpus, memory: Record, heard: Record
) -> tuple[int, int, int]:
    # The system cannot know that it should ask for an optional value.
    unsaid = memory.pending & corpus.intents[memory.intent].traits[OPTIONAL]
    if not heard.slots[t.CONFIRM]:  # a counter-offer must hold all that is new
        unsaid = memory.pending
    if memory.executed:
        return 1 << t.NEGATE, 0, unheard(corpus, memory)
    if memory.contradicted or unsaid & ~memory.proposed:
        return 1 << t.NEGATE, memory.contradicted | unsaid, 0
    return 1 << t.AFFIRM, 0, _some(random, unheard(corpus, memory), _VOLUNTEERED)


@kernel
def _judge_offer(random: Record, corpus: Corpus, memory: Record) -> tuple[int, int, int]:
    task, left = corpus.tasks[memory.task], unheard(corpus, memory)
    if memory.row != task.row:
        return 1 << t.REQUEST_ALTS, memory.pending | memory.contradicted, 0
    if left == 0:
        return 1 << t.SELECT, 0, 0
    return 0, 0, left & task.described or _some(random, left, _VOLUNTEERED) or left


@kernel
def _decide(random: Record, corpus: Corpus, memory: Record, heard: Record) -> tuple[int, int, int]:
    """Return flags, and the slots to inform and to request. A question comes before all else."""
    declined = (heard.offered_intent != NOTHING and not memory.opened) << t.NEGATE_INTENT
    failed = has(heard.flags, t.NOTIFY_FAILURE) and heard.intent == memory.intent
    if memory.task == NOTHING:
        return declined | 1 << t.THANK_YOU | 1 << t.GOODBYE, 0, 0
    if memory.proposed and not memory.asked:
        return _judge_proposal(random, corpus, memory, heard)
    if not memory.opened:
        opening = declined | 1 << t.INFORM_INTENT
        if heard.offered_intent == memory.intent:
            opening = 1 << t.AFFIRM_INTENT
        return opening, memory.pending if failed else _some(random, memory.pending, _VOLUNTEERED), 0
    if memory.asked:
        return 0, memory.asked | _some(random, memory.pending, _VOLUNTEERED_LATER), 0
    if memory.row != NOTHING:
        return _judge_offer(random, corpus, memory)
    if memory.notified:
        return 0, 0, unheard(corpus, memory)
    # It repeats what it came for, and after a failure that it did not expect, its values too.
    values = memory.pending or parameters(corpus, memory.intent)
    return 1 << t.INFORM_INTENT, values if failed else 0, 0


@kernel
def respond(random: Record, corpus: Corpus, memory: Record, heard: Record, said: Record) -> None:
    t.clear(said, memory.intent)
    said.flags, said.slots[t.INFORM], said.slots[t.REQUEST] = _decide(random, corpus, memory, heard)
    fill_values(corpus, memory, said)
