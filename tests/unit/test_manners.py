"""A served turn is mannerly, whatever its policy has learned."""

import numpy as np
import pytest
from gym_bot import NOW, load, said, wishes

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.serving.exchange import System
from ppo_tuner.dialogue.serving.listener import Listener
from ppo_tuner.dialogue.serving.responder import Responder
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.worlds import open_world


@pytest.fixture
def always(tmp_path):
    """Makes a session whose policy always chooses the acts whose names begin so."""
    load(tmp_path)
    offering = open_world(tmp_path).dataset.offering("dev", False)

    def session(*beginnings):
        chosen = np.array([name.startswith(beginnings) for name in ACT_NAMES])
        responder = Responder(offering, System(lambda obs: obs.mask & chosen), None)
        return Bot(responder, Listener(offering, None), "").session(now=NOW)

    return session


def test_after_no_match_it_asks_for_the_wishes_that_stand_and_no_others(always):
    reply = always("request").respond(wishes("level=advanced, date=2027-03-09"))
    assert said(reply, "request").keys() == {"level", "date"}


def test_a_notice_leaves_the_user_a_way_on(always):
    reply = always().respond(wishes("level=advanced, date=2027-03-09"))
    assert [act.kind for act in reply.acts] == ["notify_failure", "req_more"]


@pytest.mark.parametrize(("kind", "greets"), [("greet", True), ("thank_you", False)])
def test_it_greets_only_in_return(always, kind, greets):
    reply = always("greet", "req_more").respond([Act(kind)])
    assert (Act("greet") in reply.acts) == greets
