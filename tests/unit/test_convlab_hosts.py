"""`PPO` under ConvLab-3, a word-level tracker and ConvLab-2's web server."""

import copy
import inspect
import json
import sys
import types
import zipfile

import numpy as np
import pytest
import torch
from paths import ROOT
from scenes import TextEnvironment

from ppo_tuner.dialogue import PPO, PPOPolicy, train
from ppo_tuner.dialogue.convlab import unified
from ppo_tuner.dialogue.convlab.networks import Perceptron
from ppo_tuner.dialogue.convlab.word_level import infer_acts
from ppo_tuner.errors import InputError

FIXTURES = ROOT / "tests" / "fixtures"


def town_policy(is_train=False):
    policy = PPO(is_train)
    policy.load(FIXTURES / "model-format-1")
    return policy


@pytest.fixture(params=["ours", "ConvLab-2's"])
def new_policy(request, monkeypatch, tmp_path):
    """Make policies of either shape, all with the same weights."""
    if request.param == "ours":
        return town_policy
    monkeypatch.setenv("PPO_TUNER_DATA", str(request.getfixturevalue("multiwoz_path")))
    torch.manual_seed(0)
    torch.save(Perceptron(340, 8, 209).state_dict(), tmp_path / "best.pol.mdl")

    def load():
        policy = PPO()
        policy.load(tmp_path / "best")
        return policy

    return load


def acts(*texts):
    return [text.split("|") for text in texts]


# The user's turns in ConvLab-2's format and in ConvLab-3's, and what each adds to the belief.
SCRIPT = [
    (
        acts("Inform|Hotel|Price|cheap"),
        acts("inform|hotel|price range|cheap"),
        [("hotel", "semi", "pricerange", "price range", "cheap")],
    ),
    (acts("Request|Hotel|Post|?"), acts("request|hotel|postcode|"), []),
    (
        acts("Inform|Hotel|Day|monday", "Inform|Hotel|Stay|2"),
        acts("inform|hotel|book day|monday", "inform|hotel|book stay|2"),
        [
            ("hotel", "book", "day", "book day", "monday"),
            ("hotel", "book", "stay", "book stay", "2"),
        ],
    ),
    (
        acts("Inform|Train|Leave|09:00", "Inform|Train|Day|friday"),
        acts("inform|train|leave at|09:00", "inform|train|day|friday"),
        [
            ("train", "semi", "leaveAt", "leave at", "09:00"),
            ("train", "semi", "day", "day", "friday"),
        ],
    ),
    (
        acts("Request|Train|Time|?", "Request|Train|Ticket|?", "Request|Train|Id|?"),
        acts("request|train|duration|", "request|train|price|", "request|train|train id|"),
        [],
    ),
    (acts("Request|Taxi|Car|?"), acts("request|taxi|type|"), []),
]  # fmt: skip


def states(host):
    """Return the script's states as a tracker of that kind has them."""
    belief, requested, found = {}, {}, []
    for old_acts, new_acts, values in SCRIPT:
        for domain, part, old_name, new_name, value in values:
            if host == "ConvLab-3":
                belief.setdefault(domain, {})[new_name] = value
            else:
                belief.setdefault(domain, {"semi": {}, "book": {}})[part][old_name] = value
        for intent, domain, slot, _ in new_acts:
            if intent == "request":
                name = {"train id": "trainID", "type": "car type"}.get(slot, slot)
                requested.setdefault(domain, {})[name] = 0
        said = {"ConvLab-2": old_acts, "ConvLab-3": new_acts, "text": "Some words.", "none": []}
        state = {"user_action": said[host], "belief_state": belief, "request_state": requested}
        found.append(copy.deepcopy(state))
    return found


def play(policy, script, reply=()):
    """Return the policy's input and its reply at each turn."""
    turns = []
    for state in copy.deepcopy(script):
        state["system_action"] = reply
        vector = policy.vector.state_vectorize(state).tolist()
        reply = policy.predict(state)
        assert state["system_action"] == reply
        turns.append((vector, reply))
    return turns


@pytest.mark.parametrize("host", ["ConvLab-3", "text", "none"])
def test_every_host_gives_the_policy_the_same_input(new_policy, host):
    expected, found = play(new_policy(), states("ConvLab-2")), play(new_policy(), states(host))
    assert [vector for vector, _ in found] == [vector for vector, _ in expected]
    said = [act for _, reply in found for act in reply if act[1] != "general"]
    assert {act[1].islower() for act in said} == {host == "ConvLab-3"}


def test_each_reply_is_in_the_format_of_its_state():
    policy = town_policy()
    bits = policy.vector.action_vectorize(acts("Request|Hotel|Price|?"))
    old, new = acts("Request|Hotel|Price|?"), acts("request|hotel|price range|")
    for state, expected in [
        ({"belief_state": {"hotel": {"area": ""}}}, new),
        ({"belief_state": {"hotel": {"semi": {}, "book": {"booked": []}}}}, old),
        ({"belief_state": {}, "booked": {}}, new),
        ({"belief_state": {}, "user_action": acts("request|police|phone|?")}, old),
    ]:
        policy.vector.state_vectorize(state)
        assert policy.vector.action_devectorize(bits) == expected


@pytest.mark.parametrize(
    ("old", "topic", "new"),
    [
        (["Book|Booking|Ref|00000007"], "hotel", ["book|hotel||", "inform|hotel|ref|00000007"]),
        (["Inform|Booking|none|none"], "train", ["offerbook|train||"]),
        (["NoBook|Booking|none|none"], "hotel", ["nobook|hotel||"]),
        (["Request|Booking|Time|?"], "restaurant", ["request|restaurant|book time|"]),
        (["Request|Train|Day|?"], "hotel", ["request|train|day|"]),
        (["Inform|Train|Time|50 minutes"], None, ["inform|train|duration|50 minutes"]),
        (["Inform|Hotel|Type|hotel"], None, ["inform|hotel|type|hotel"]),
        (["Inform|Attraction|Fee|free"], None, ["inform|attraction|entrance fee|free"]),
        (["NoOffer|Hotel|none|none"], None, ["nooffer|hotel||"]),
        (["reqmore|general|none|none"], None, ["reqmore|general||"]),
        (
            ["Inform|Taxi|Car|ford", "Inform|Taxi|Phone|0123"],
            "hotel",
            ["book|taxi||", "inform|taxi|type|ford", "inform|taxi|phone|0123"],
        ),
    ],
)
def test_system_acts_translate_both_ways(old, topic, new):
    assert unified.write_system_acts(acts(*old), topic) == acts(*new)
    assert unified.read_system_acts(acts(*new)) == acts(*old)


def test_bookings_that_only_convlab_2s_weights_make():
    said = acts("OfferBooked|Train|Ref|00000003", "OfferBooked|Train|People|2")
    assert unified.write_system_acts(said, None) == acts(
        "book|train||", "inform|train|ref|00000003", "inform|train|book people|2"
    )
    for topic in None, "attraction":
        assert unified.write_system_acts(acts("Book|Booking|Ref|1"), topic) == []


def test_every_act_of_a_policy_survives_convlab_3s_format():
    vector, seen = town_policy().vector, np.zeros(80, bool)
    beliefs = {domain: {"name": "nowhere"} for domain in ("attraction", "hotel", "restaurant")}
    for belief in {}, {**beliefs, "train": {"departure": "nowhere"}}:
        for topic in "hotel", "restaurant", "train":
            state = {"user_action": acts(f"inform|{topic}||"), "belief_state": belief, "booked": {}}
            allowed = vector.state_vectorize(state)[-vector.da_dim :]
            assert (vector.action_vectorize(vector.action_devectorize(allowed)) == allowed).all()
            seen |= allowed > 0
    assert seen.all()


def test_a_reply_that_the_host_changed_is_the_one_that_is_tracked():
    found = []
    for host, heard in [
        ("ConvLab-2", acts("Book|Booking|Ref|00000001")),
        ("ConvLab-3", acts("book|hotel||", "inform|hotel|ref|00000001")),
        ("ConvLab-3", []),
    ]:
        policy, script = town_policy(), states(host)
        policy.predict(script[0])
        found.append(play(policy, script[1:2], heard)[0][0])
    assert found[0] == found[1] != found[2]


class Scripted:
    """An environment with ConvLab-3's states, which pays for acts in that format."""

    def reset(self):
        self.left = states("ConvLab-3")
        return self.left.pop(0)

    def step(self, reply):
        return self.left.pop(0), float(all(act[0].islower() for act in reply)), not self.left


def test_training_on_convlab_3s_states():
    policy = town_policy(is_train=True)
    batch = train.sample(Scripted(), policy, 5, 1)
    assert batch.reward == (1.0,) * 5
    assert (batch.state[0] == town_policy().vector.state_vectorize(states("ConvLab-2")[0])).all()
    before = copy.deepcopy(policy.policy.state_dict())
    train.update(Scripted(), policy, 5, 0, 1)
    assert any((before[name] != now).any() for name, now in policy.policy.state_dict().items())


def test_an_imported_convlab_3_supplies_its_data(monkeypatch, multiwoz_path, caplog):
    module = types.SimpleNamespace(DATA_ROOT=multiwoz_path.parent)
    monkeypatch.setitem(sys.modules, "convlab", module)
    policy = PPOPolicy()
    state = {"user_action": acts("request|police|phone|"), "belief_state": {"hotel": {"area": ""}}}
    assert ["inform", "police", "phone", "01223358966"] in policy.predict(state)
    assert policy.info_dict == {}
    assert not caplog.text


@pytest.mark.parametrize(
    ("entry", "last_domain", "expected"),
    [
        (["Taxi", "phone"], "restaurant", ["Request|Restaurant|Phone|?"]),
        (["Train", "price"], "attraction", ["Request|Attraction|Fee|?"]),
        (["Train", "duration"], "restaurant", []),
        (["Taxi", "phone"], None, ["Request|Taxi|Phone|?"]),
        (["taxi", "phone"], "restaurant", ["Request|Taxi|Phone|?"]),
        (["Police", "phone"], "restaurant", ["Request|Police|Phone|?"]),
        (["spa", "heat"], "restaurant", []),
    ],
)
def test_a_spotted_keyword_asks_about_the_domain_under_discussion(entry, last_domain, expected):
    found = infer_acts(before={}, now={}, new_requests=[entry], last_domain=last_domain)
    assert found == acts(*expected)


def test_a_changed_value_is_an_inform_and_not_a_request():
    found = infer_acts(
        before={"restaurant": {"food": "thai", "area": "north"}},
        now={"restaurant": {"food": "italian", "area": "north"}},
        new_requests=[["Restaurant", "food"], ["Taxi", "phone"]],
        last_domain="hotel",
    )
    assert found == acts("Inform|Restaurant|Food|italian", "Request|Restaurant|Phone|?")


@pytest.mark.parametrize("host", ["ConvLab-2", "ConvLab-3", "text"])
def test_a_dialogue_resumed_at_every_turn_goes_on_as_an_unbroken_one(new_policy, host):
    script, servers = states(host), [new_policy(), new_policy()]
    cache, reply = None, ()
    for turn, expected in enumerate(play(new_policy(), script)):
        policy = servers[turn % 2]
        play(policy, states("ConvLab-2")[3:])  # somebody else's dialogue
        policy.from_cache(cache)
        assert play(policy, script[turn : turn + 1], reply) == [expected]
        cache, reply = policy.to_cache(), expected[1]
        assert json.loads(json.dumps(cache)) == cache


def test_resuming_needs_neither_init_session_nor_the_last_reply(town):
    unbroken, resumed, environment = town_policy(), town_policy(), TextEnvironment(town)
    for seed in range(10):
        state, done = environment.reset(seed), False
        while not done:
            state["system_action"] = []
            resumed.from_cache(unbroken.to_cache())
            expected = unbroken.vector.state_vectorize(state)
            assert (resumed.vector.state_vectorize(state) == expected).all()
            state, _, done = environment.step(unbroken.predict(state))
        unbroken.predict(state)  # the goodbye
        assert [turn["user"][0][0] for turn in unbroken.to_cache()["turns"]].count("bye") == 1


def test_a_cache_shares_nothing_and_a_bad_one_changes_nothing():
    policy = town_policy()
    policy.predict(states("ConvLab-2")[0]).append(["changed", "by", "the", "host"])
    cache, kept = policy.to_cache(), policy.to_cache()
    assert "changed" not in str(cache)
    policy.from_cache(cache)
    cache["turns"][0]["user"][0].pop()
    for bad in cache, {}, "text", {**kept, "format": 2}, {**kept, "turns": [{}]}:
        with pytest.raises(InputError, match=r"cache cannot be read.*to_cache"):
            policy.from_cache(bad)
    assert policy.to_cache() == kept


@pytest.mark.parametrize("state", [{}, acts("Inform|Hotel|Area|north")])
def test_a_state_without_a_belief_is_an_error(state):
    with pytest.raises(InputError, match=r"no belief_state.*RuleDST"):
        town_policy().predict(state)


def test_ppo_policy_takes_the_originals_arguments(tmp_path):
    names = list(inspect.signature(PPOPolicy).parameters)
    assert names == ["is_train", "dataset", "archive_file", "model_file"]
    with zipfile.ZipFile(tmp_path / "policy.zip", "w") as archive:
        for file in (FIXTURES / "mdl-format-1").iterdir():
            archive.write(file, file.name)
    policy = PPOPolicy(True, "Multiwoz", tmp_path / "policy.zip")
    expected = PPO.from_pretrained(tmp_path / "policy.zip")
    assert policy.is_train
    torch.testing.assert_close(policy.policy.state_dict(), expected.policy.state_dict())
