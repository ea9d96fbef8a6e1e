import copy
import math

import pytest
import torch
from torch import tensor

from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.policy import make_policy
from ppo_tuner.dialogue.settings import NetworkSettings
from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.bernoulli import SATURATED_LOGIT, bernoulli_sums
from ppo_tuner.rl.distributions import MaskedBernoulli, MaskedCategorical
from ppo_tuner.rl.fused_network import fused_network
from ppo_tuner.rl.ppo import Scores, Targets, diagnose, ppo_loss, ppo_update
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.rl.settings import PPOSettings
from ppo_tuner.rl.slot_layer import slot_layer
from ppo_tuner.rl.sparse import BitLinear
from ppo_tuner.search.policy.learner import final_reward_advantages

SETTINGS = PPOSettings(
    epochs=2, minibatch_size=2, clip_range=0.2, value_coef=0.5, entropy_coef=0.1, max_grad_norm=9
)


def test_gae_stops_at_an_ending_and_bootstraps_an_unfinished_episode():
    advantages = gae(
        rewards=tensor([1.0, 2.0, 3.0]),
        values=tensor([0.5, 1.0, 2.0]),
        terminated=tensor([False, True, False]),
        last_value=tensor(4.0),
        gamma=0.5,
        gae_lambda=0.5,
    )
    # The TD errors are 1 + .5 - .5, 2 - 1 and 3 + 2 - 2.
    assert advantages.tolist() == [1 + 0.25 * 1, 1, 3]


def test_a_final_reward_is_paid_once_and_padding_is_not_discounted():
    advantages = final_reward_advantages(
        rewards=tensor([1.0, -1.0]),
        values=tensor([[0.0, 9.0, 0.0, 9.0], [0.0, 0.0, 0.0, 0.5]]),
        real=tensor([[True, False, True, False], [False, True, True, True]]),
        gamma=0.5,
        gae_lambda=1.0,
    )
    assert advantages.tolist() == [[0.5, 0, 1, 0], [0, -0.25, -0.5, -1.5]]


def test_loss_and_diagnostics_by_hand():
    scores = Scores(tensor([1.5, 0.5, 1.1]).log(), tensor([1.0, 2.0, 3.0]), tensor([0.0, 1.0, 2.0]))
    targets = Targets(torch.zeros(3), tensor([1.0, -1.0, 2.0]), tensor([2.0, 1.0, 2.0]))
    gain = (1.2 - 0.8 + 2.2) / 3
    assert float(ppo_loss(scores, targets, SETTINGS)) == pytest.approx(-gain + 0.5 * 2 / 3 - 0.2)
    found = diagnose(scores, targets, 0.2)
    assert found.clip_fraction == pytest.approx(2 / 3)
    assert found.approx_kl == pytest.approx((0.1 - math.log(1.5 * 0.5 * 1.1)) / 3, rel=1e-5)
    assert found.explained_variance == pytest.approx(-3, rel=1e-5)


def test_padding_does_not_reach_the_update():
    def trained(junk):
        weight = torch.nn.Parameter(torch.zeros(3, 2))
        real = tensor([[True, False], [True, True], [True, False]])
        targets = Targets(torch.zeros(3, 2), tensor([[1, junk], [2, 0], [-1, junk]]), junk * ~real)
        optimizer, generator = Adam([weight], rate=0.1), torch.Generator().manual_seed(0)
        ppo_update(
            lambda rows: Scores(*[weight[rows]] * 3), targets, optimizer, SETTINGS, generator, real
        )
        assert (weight[real] != 0).all()
        return weight.tolist()

    assert trained(0.0) == trained(1e6)


@pytest.mark.parametrize("limit", [None, 30])
def test_our_adam_and_its_clipping_are_torchs(limit):
    ours, theirs = (torch.nn.Parameter(tensor([1.0, -2, 3])) for _ in range(2))
    optimizers = Adam([ours], rate=0.1), torch.optim.Adam([theirs], 0.1, eps=1e-5)
    for weights, optimizer in zip((ours, theirs), optimizers, strict=True):
        for _ in range(5):
            optimizer.zero_grad()
            (weights**4).sum().backward()
            if weights is ours:
                optimizer.step(limit)
            else:
                torch.nn.utils.clip_grad_norm_([weights], limit or math.inf)
                optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_the_divergence_by_hand():
    acts = MaskedBernoulli(tensor([[0.0, 9]]), tensor([[True, False]]))
    expected = 0.5 * math.log(0.5 / 0.75) + 0.5 * math.log(0.5 / 0.25)
    assert acts.divergence(tensor([[math.log(3), 0]])).item() == pytest.approx(expected, rel=1e-5)


def test_categorical_ignores_forbidden_choices():
    options = MaskedCategorical(tensor([[0.0, 50, 0]]), tensor([[True, False, True]]))
    assert float(options.log_prob(tensor([1])).exp()) == 0
    assert float(options.entropy()[0]) == pytest.approx(math.log(2))
    assert float(options.log_prob(tensor([0]))) == pytest.approx(math.log(0.5))


def test_bernoulli_ignores_forbidden_choices():
    acts = MaskedBernoulli(tensor([math.log(3), 50.0, 0.0]), tensor([True, False, True]))
    assert float(acts.log_prob(tensor([True, False, False]))) == pytest.approx(math.log(0.375))
    weighted = acts.cross_entropy(tensor([True, False, False]), positive_weight=3)
    assert float(weighted) == pytest.approx(-3 * math.log(0.75) + math.log(2))
    entropy = math.log(2) - 0.75 * math.log(0.75) - 0.25 * math.log(0.25)
    assert float(acts.entropy()) == pytest.approx(entropy)
    assert acts.mode().tolist() == [True, False, False]
    many = MaskedBernoulli(tensor([[math.log(3), 50.0]] * 4000), tensor([True, False]))
    rates = many.sample(torch.Generator().manual_seed(0)).float().mean(0)
    assert rates.tolist() == pytest.approx([0.75, 0], abs=0.02)


def test_a_nonempty_mode_has_the_likeliest_allowed_choice():
    logits = tensor([[-3.0, -1, 5], [2, 1, -1], [-1, -1, -1]])
    mask = tensor([[True, True, False], [True, True, True], [False, False, False]])
    mode = MaskedBernoulli(logits, mask, nonempty_mode=True).mode()
    assert mode.int().tolist() == [[0, 1, 0], [1, 1, 0], [0, 0, 0]]


def test_the_compiled_sums_and_their_gradient_are_the_distributions():
    with seeded(0):
        logits, mix = torch.nn.Parameter(5 * torch.randn(9, 12)), torch.randn(3, 9)
        mask, chosen = torch.rand(2, 9, 12) < 0.5
    mask[4], logits.data[0] = False, 200 * logits.data[0]
    acts = MaskedBernoulli(logits, mask)
    saturation = ((logits.abs() - SATURATED_LOGIT).relu().square() * mask).sum(1)
    plain = torch.stack([acts.log_prob(chosen), acts.entropy(), saturation])
    compiled = torch.stack(bernoulli_sums(logits, mask=mask, chosen=chosen))
    torch.testing.assert_close(compiled, plain)
    torch.testing.assert_close(*(torch.autograd.grad(y, logits, mix) for y in (compiled, plain)))


def test_the_slot_layer_is_two_dense_layers():
    with seeded(0):
        bits, columns, mix = torch.rand(5, 4, 9) < 0.6, tensor([0, 2, 3, 7]), torch.randn(5, 4, 3)
        weights = [torch.randn(rows, 6, requires_grad=True) for rows in (5, 4, 3)]
    context, weight, heads = weights
    compiled = slot_layer(bits, columns=columns, context=context, weight=weight, heads=heads)
    hidden = (bits[..., columns].float() @ weight + context[:, None]).relu()
    plain = hidden @ heads.T * bits[..., :1]
    torch.testing.assert_close(compiled, plain)
    torch.testing.assert_close(*(torch.autograd.grad(y, weights, mix) for y in (compiled, plain)))


def test_extreme_logits_over_200_acts_keep_loss_and_gradients_finite():
    logits = torch.nn.Parameter(tensor([[1e4, -1e4] * 100] * 2))
    acts = MaskedBernoulli(logits, torch.ones(2, 200, dtype=bool))
    chosen = tensor([[True, False] * 100, [False, True] * 100])
    scores = Scores(acts.log_prob(chosen), acts.entropy(), torch.zeros(2))
    loss = ppo_loss(scores, Targets(tensor([-1e4, 0]), tensor([-1.0, 1]), torch.ones(2)), SETTINGS)
    loss.backward()
    assert loss.isfinite()
    assert logits.grad.isfinite().all()


def test_the_sparse_layer_is_a_linear_layer():
    with seeded(0):
        layer, bits, mix = BitLinear(30, 7), torch.rand(2, 9, 30) < 0.2, torch.randn(2, 9, 7)
    sparse, dense = layer(bits), bits.float() @ layer.weight + layer.bias
    torch.testing.assert_close(sparse, dense)
    weights = layer.weight, layer.bias
    torch.testing.assert_close(*(torch.autograd.grad(y, weights, mix) for y in (sparse, dense)))
    with pytest.raises(ValueError, match="takes 30 bits"):
        layer(bits[..., 1:])
    assert layer.to("meta")(bits.to("meta")).shape == (2, 9, 7)


def test_seeded_construction_repeats_and_spares_the_global_stream():
    before = torch.get_rng_state()
    with seeded(3):
        first = torch.nn.Linear(2, 2)
    with seeded(3):
        second = torch.nn.Linear(2, 2)
    assert first.weight.equal(second.weight)
    assert torch.get_rng_state().equal(before)


def test_the_gradient_of_the_loss_is_that_of_its_formula():
    with seeded(0):
        columns = [torch.randn(40, 2, requires_grad=True) for _ in range(3)]
        targets = Targets(*torch.randn(3, 40, 2))
    targets.log_prob[0], targets.advantage[:2] = -30, tensor([[-1e-8, 1], [0, 0]])
    log_prob, entropy, value = columns
    ratio = (log_prob - targets.log_prob).clamp(max=20).exp()
    gain = torch.minimum(ratio * targets.advantage, ratio.clamp(0.8, 1.2) * targets.advantage)
    plain = (0.25 * (value - targets.value) ** 2 - gain - 0.1 * entropy).mean() + value[0, 0] ** 2
    ours = ppo_loss(Scores(*columns, penalty=value[0, 0] ** 2), targets, SETTINGS)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(3 * y, columns) for y in (ours, plain)))


@pytest.mark.parametrize("used", [(0, 1, 2), (1,), (2,)])
@pytest.mark.parametrize(("rows", "width"), [(37, 64), (1, 5)])
def test_the_fused_network_is_its_layers(used, rows, width):
    with seeded(0):
        bits = torch.rand(rows, 30) < 0.2
        shapes = (30, width + 8), (width + 8,), (width, width), *[(width,)] * 3, (8, width), (8,)
        weights = [torch.randn(shape, requires_grad=True) for shape in shapes]
        mixes = torch.randn(rows, width), torch.randn(rows, 7), torch.randn(rows)
    inputs, input_bias, block, block_bias, gain, shift, heads, head_bias = weights
    stem, direct = (bits.float() @ inputs + input_bias).split([width, 8], 1)
    hidden = torch.layer_norm(stem.relu() @ block.T + block_bias, [width], gain, shift).relu()
    outputs = hidden @ heads.T + head_bias + direct
    both = fused_network(bits, weights), (hidden, outputs[:, :-1], outputs[:, -1])
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
    losses = [sum((each[nth] * mixes[nth]).sum() for nth in used) for each in both]
    gradients = [torch.autograd.grad(loss, weights) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(fused_network(bits, weights), both[0], atol=0, rtol=0)


def test_a_copy_of_a_fused_policy_runs_on_its_own_weights():
    policy = make_policy(NetworkSettings(), Layout.from_names(["a", "b"], ["c"]))
    twin, features = copy.deepcopy(policy), torch.ones(1, 2, dtype=bool)
    twin.load_state_dict({name: 0 * weights for name, weights in twin.state_dict().items()})
    assert twin.outputs(features)[0].item() == 0
    assert policy.outputs(features)[0].item() < -1
