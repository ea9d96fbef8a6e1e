"""The errors between a realistic user and the tracker, against the table that they come from."""

import json

import numpy as np
import pytest

from benchmarks.dialogue.count_errors import count
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.simulation import dialogues as loop
from ppo_tuner.dialogue.simulation import error_table as e
from ppo_tuner.dialogue.training.algorithms import idle_parameters
from ppo_tuner.dialogue.training.ppo import Trainer

COUNT = 4000
MEASURED, UNIFORM = map(e.error_table, Mishearing)


def table(fates=None, spurious=None, per_misheard=1):
    return e.table_of(
        {
            "fates": {"other": {"dropped": 1}} | (fates or {}),
            "spurious_per_misheard": per_misheard if spurious else 0,
            "spurious_kinds": spurious,
            "right": {"other": [0.8, 1], "request": [0.7, 0.7]},
            "wrong": [0.2, 0.4],
            "only_plain_yes": True,
        }
    )


@pytest.fixture(scope="module")
def hear(town):
    """Have many users say one turn about a hotel, and return how each was heard."""
    environment = town.with_users(1).environment("dev", dialogue_seeds(0, COUNT))
    environment.observe()
    batch, names = environment.batch, environment.batch.stage.names
    slots = names.slots[hotel := names.services.index("hotel")]
    intent = batch.corpus.intents["service"].searchsorted(hotel)

    def hear(errors, rate, *flags, area=None, asks=None, confirmed=False):
        said = batch.states["user_turn"]
        said["intent"], said["flags"], said["slots"] = intent, bits(flags), 0
        if area:
            said["slots"][:, t.INFORM] = 1 << slots.index("area")
            said["facts"][:, slots.index("area")] = names.values.index(area)
        if asks:
            said["slots"][:, t.REQUEST] = 1 << slots.index(asks)
        batch.states["frames"]["system_confirmed"] = confirmed
        batch.dialogues["mishear_rate"] = rate
        loop.hear_users(batch.corpus, errors, batch.dialogues, batch.states, np.arange(COUNT))
        return batch.states["heard"].copy()

    hear.area, hear.north, hear.intent = slots.index("area"), names.values.index("north"), intent
    hear.corpus = batch.corpus
    return hear


def has_flag(heard, flag):
    return heard["turn"]["flags"] >> flag & 1 == 1


def near(share):
    return pytest.approx(share, abs=0.025)


def test_a_misheard_value_meets_each_fate_in_its_share(hear):
    fates = {"inform": {"dropped": 4, "wrong_value": 3, "wrong_slot": 2, "request": 1}}
    heard = hear(table(fates), 0.5, area="north")
    informed, requested = heard["turn"]["slots"][:, : t.CONFIRM].T
    in_place = informed == 1 << hear.area
    is_right = in_place & (heard["turn"]["facts"][:, hear.area] == hear.north)
    assert is_right.mean() == near(0.5)
    assert (informed | requested == 0).mean() == near(0.2)
    assert (in_place & ~is_right).mean() == near(0.15)
    assert ((informed != 0) & ~in_place).mean() == near(0.1)
    assert (requested != 0).mean() == near(0.05)
    confidence = heard["least_confidence"]
    assert np.quantile(confidence[is_right], [0, 0.5, 1]) == near([0.8, 0.9, 1])
    assert np.quantile(confidence[(informed != 0) & ~is_right], [0, 0.5, 1]) == near(
        [0.2, 0.3, 0.4]
    )


def test_spurious_acts_come_on_top_in_proportion_and_fit_the_service(hear):
    heard = hear(table(spurious={"inform": 3, "select": 1}, per_misheard=2), 0.2, asks="phone")
    informed, requested = heard["turn"]["slots"][:, : t.CONFIRM].T
    assert (requested != 0).mean() == near(0.8)
    assert ((informed != 0).mean(), has_flag(heard, t.SELECT).mean()) == near((0.3, 0.1))
    assert np.bitwise_or.reduce(informed) == hear.corpus.intents[hear.intent]["accepts"]
    is_clean = (requested != 0) & (informed == 0) & (heard["turn"]["flags"] == 0)
    assert set(heard["least_confidence"][is_clean]) == {0.7}


def test_a_wrong_intent_is_another_of_the_service_and_never_a_change(hear):
    heard = hear(table({"inform_intent": {"wrong_value": 1}}), 1, t.INFORM_INTENT)
    assert set(heard["turn"]["intent"]) == {hear.intent + 1}


@pytest.mark.parametrize("said", [{"area": "north"}, {"asks": "phone"}])
def test_after_a_confirmation_only_a_plain_yes_is_heard_as_one(hear, said):
    errors = table({"negate": {"affirm": 1}}, {"affirm": 1, "inform": 1})
    for flags, more in ([t.NEGATE], {}), ([], said), ([t.AFFIRM], said):
        assert has_flag(hear(errors, 0.5, *flags, **more), t.AFFIRM).any()
        assert not has_flag(hear(errors, 0.5, *flags, **more, confirmed=True), t.AFFIRM).any()
    heard = hear(errors, 0.5, t.AFFIRM, t.THANK_YOU, confirmed=True)
    assert has_flag(heard, t.AFFIRM).mean() == near(0.5)
    assert not heard["turn"]["slots"][has_flag(heard, t.AFFIRM)].any()


def test_at_a_rate_of_zero_all_is_heard_and_certain(hear):
    heard = hear(MEASURED, 0, t.AFFIRM, area="north", confirmed=True)
    assert has_flag(heard, t.AFFIRM).all()
    assert set(heard["turn"]["slots"][:, t.INFORM]) == {1 << hear.area}
    assert set(heard["least_confidence"]) == {1}


def test_the_uniform_shape_flips_half_and_has_beta_confidences(hear):
    heard = hear(UNIFORM, 0.5, t.NEGATE, confirmed=True)
    is_no, is_yes = has_flag(heard, t.NEGATE), has_flag(heard, t.AFFIRM)
    assert (is_no.mean(), is_yes.mean()) == near((0.5, 0.25))
    assert not heard["turn"]["slots"].any()
    confidence = heard["answer_confidence"]
    assert (confidence[is_no] > 0.9).mean() == near(1 - 0.9**4)
    assert (confidence[is_yes] < 0.25).mean() == near(3 * 0.25**2 - 2 * 0.25**3)


def test_the_measured_shape_keeps_the_rate_and_adds_spurious_acts(hear):
    heard = hear(MEASURED, 0.15, area="north")
    turn = heard["turn"]
    is_right = turn["slots"][:, t.INFORM] >> hear.area & 1 == 1
    is_right &= turn["facts"][:, hear.area] == hear.north
    assert is_right.mean() == near(0.85)
    has_more = (turn["flags"] != 0) | (turn["slots"].sum(1) != 1 << hear.area)
    assert has_more[is_right].mean() == near(0.15 * MEASURED.spurious_per_misheard)
    assert MEASURED.spurious_per_misheard > 0.1


def test_counting_tells_the_kinds_of_error_apart():
    turns = [
        ([["inform", "area", "north"]], [["inform", "area", "south", 0.6]]),
        ([["inform", "to", "ely"]], [["inform", "from", "ely", 0.6]]),
        ([["inform", "wifi", "yes"]], [["request", "wifi", None, 0.6]]),
        ([["inform", "day", "friday"], ["select", None, None]], [["select", "name", "x", 0.9]]),
        ([["select", None, None]], [["thank_you", None, None, 0.6], ["request", "fee", None, 1]]),
    ]
    counted = count([{"true": true, "heard": heard} for true, heard in turns] * 20)
    assert counted["fates"] == {
        "select": {"thank_you": 20},
        "inform": {"wrong_value": 20, "wrong_slot": 20, "request": 20, "dropped": 20},
        "other": {"thank_you": 20},
    }
    assert (counted["acts"], counted["misheard"]) == (120, 100)
    assert (counted["spurious_per_misheard"], counted["spurious_kinds"]) == (0.2, {"request": 20})
    assert set(counted["right"]["select"]) == {0.9}
    assert (counted["wrong"][70], counted["wrong"][90]) == (0.6, 1)
    errors = e.table_of(json.loads(json.dumps(counted)))
    assert errors.fates[e.INFORM, [e.REQUEST, e.DROPPED, e.WRONG_VALUE]].tolist() == [
        0.25,
        0.5,
        0.75,
    ]


@pytest.mark.parametrize("share", [1, 0.8])
def test_the_setting_reaches_training_and_a_world_keeps_its_shape(town, share):
    def weights(**given):
        trainer = Trainer(town, Settings(batch_turns=512, realistic_share=share, **given), 0, 512)
        list(trainer.run())
        return np.concatenate([each.detach().flatten() for each in trainer.policy.parameters()])

    assert (weights() == weights(mishearing="measured")).all()
    assert (weights() != weights(mishearing="uniform")).any()
    world = town.with_users(share).with_mishearing(Mishearing.UNIFORM).with_users(1)
    rules = world.scripted_system()
    old, new = (evaluate(each, rules, "dev", 200, 0.3) for each in (world, town.with_users(1)))
    assert (old["mishearing"], new["mishearing"]) == ("uniform", "measured")
    assert old["turns"] != new["turns"]


def test_a_shape_without_a_rate_is_said_to_have_no_effect():
    assert not idle_parameters("ppo", {"mishearing": "uniform"})
    idle = idle_parameters("ppo", {"mishearing": "uniform", "mishear_rate": 0})
    assert idle == {"mishearing": "mishear_rate is 0"}
