"""Running signals for reward shaping. No reported metric depends on them."""

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import CARRIED, NAME, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.system.backend import constraints
from ppo_tuner.dialogue.worlds.sgd.system.tracker import agreeing
from ppo_tuner.dialogue.worlds.sgd.user.memory import unheard, wanted

_STEPS_A_TASK = 2
_SMALL = 0.4  # of a mistake


@kernel
def total_progress(corpus: Corpus, tracker: Record, memory: Record, judge: Record) -> float:
    """Count the tasks met, and the share of the present task's values and facts that is done."""
    share = 0.0
    if memory.task != NOTHING and memory.opened and tracker.intent == memory.intent:
        task, values = corpus.tasks[memory.task], wanted(corpus, memory).values
        slots, requested = constraints(values), count_bits(task.described | task.requests)
        right = agreeing(values, tracker.values, slots)
        done, total = count_bits(right), count_bits(slots) + requested + 1
        if corpus.intents[memory.intent].transactional:
            done += count_bits(right if memory.executed else right & tracker.confirmed)
            total += count_bits(slots)
        if memory.executed or memory.row == task.row:
            done += requested - count_bits(unheard(corpus, memory))
        share = done / total
    met: int = min(count_bits(judge.met), memory.finished)
    return _STEPS_A_TASK * (met + share)


@kernel
def _offer_mistakes(corpus: Corpus, tracker: Record, memory: Record, offered: int) -> float:
    """A first offer should tell the row from others, and hold little else."""
    task, traits = corpus.tasks[memory.task], corpus.intents[memory.intent].traits
    naming = task.described & (traits[CARRIED] | traits[NAME])
    is_vague = naming & ~offered != 0 or (task.described != 0 and task.described & offered == 0)
    mistakes: float = is_vague + _SMALL * count_bits(offered & ~(task.described | task.requests))
    return mistakes


@kernel
def _is_waiting(tracker: Record, said: Record) -> bool:
    notifies = has(said.flags, t.NOTIFY_SUCCESS) or has(said.flags, t.NOTIFY_FAILURE)
    return tracker.intent != NOTHING and not (tracker.selected or tracker.notified or notifies)


@kernel
def style_mistakes(corpus: Corpus, tracker: Record, memory: Record, said: Record) -> float:
    """Count what no metric sees but a person would mind. Call it before tracking the turn."""
    asked, offered, confirmed = said.slots[t.REQUEST], said.slots[t.OFFER], said.slots[t.CONFIRM]
    mistakes = float(
        ((said.slots[t.INFORM] | offered) & tracker.told & ~tracker.open != 0)
        + (offered != 0 and tracker.offered != 0)
        + (confirmed != 0 and (tracker.missing != 0 or tracker.called != 0))
        + (asked & tracker.constrained != 0)
        + (has(said.flags, t.OFFER_INTENT) and not tracker.selected)
        + (has(said.flags, t.REQ_MORE) and _is_waiting(tracker, said))
    )
    if memory.task != NOTHING and memory.intent == said.intent:
        mistakes += _SMALL * count_bits(asked & ~constraints(wanted(corpus, memory).values))
        if offered and not tracker.offered and not corpus.intents[said.intent].transactional:
            mistakes += _offer_mistakes(corpus, tracker, memory, offered)
    return mistakes


@kernel
def total_mistakes(judge: Record) -> int:
    """Count facts that cost precision, empty or long turns, and unwanted transactions."""
    mistakes: int = judge.false_facts + judge.unclean_turns + judge.unwanted
    return mistakes
