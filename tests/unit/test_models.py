import gymnasium
import pytest
import torch
from torch import nn

from ppo_tuner.models import RandomPolicy, atari, polyak_average, robotics, tabular


def gain(layer):
    """Of orthogonal weights, whose singular values are all that."""
    values = torch.linalg.svdvals(layer.weight.detach().flatten(1))
    assert values.min().item() == pytest.approx(values.max().item(), rel=1e-4)
    assert not layer.bias.any()
    return pytest.approx(values.max().item(), rel=1e-4)


def test_polyak_average_moves_only_the_source():
    source, target = tabular.StateValueFunction(2, 1.0), tabular.StateValueFunction(2, 5.0)
    polyak_average(source, target, alpha=0.75)
    assert (source.values.tolist(), target.values.tolist()) == ([[2], [2]], [[5], [5]])
    with pytest.raises(ValueError, match="different shapes"):
        polyak_average(source, tabular.StateValueFunction(1), 0.5)
    with pytest.raises(ValueError, match="from 0 to 1"):
        polyak_average(source, target, 2)


def test_the_random_policy_samples_the_action_space():
    env = gymnasium.make("FrozenLake-v1")
    env.action_space.seed(0)
    assert {RandomPolicy(env)(None) for _ in range(50)} == {0, 1, 2, 3}


def test_the_nature_network():
    body = atari.NatureFeatures()
    features = body(torch.rand(2, 4, 84, 84))
    assert features.shape == (2, 512)
    assert features.min() == 0
    # 32*(4*64+1) + 64*(32*16+1) + 64*(64*9+1) + 512*(3136+1)
    assert sum(weights.numel() for weights in body.parameters()) == 1_684_128
    actor, critic = atari.NatureActor(512, 6), atari.NatureCritic(512)
    assert (actor(features).shape, critic(features).shape) == ((2, 6), (2, 1))
    assert (gain(actor), gain(critic)) == (0.01, 1)


def test_the_perceptrons():
    network, actor = robotics.RoboticsMLP(3, 2), robotics.RoboticsActor(3, 2, [8])
    assert [type(layer) for layer in network.layers] == [nn.Linear, nn.Tanh] * 2 + [nn.Linear]
    assert [tuple(layer.weight.shape) for layer in network.layers[::2]] == [
        (64, 3),
        (64, 64),
        (2, 64),
    ]
    assert [gain(layer) for layer in network.layers[::2]] == [2**0.5] * 3
    assert [gain(layer) for layer in actor.layers[::2]] == [2**0.5, 1]
    assert robotics.RoboticsMLP(3, 2, [])(torch.zeros(5, 3)).shape == (5, 2)


def test_the_linear_value_recovers_its_own_features_and_is_regularised():
    states = torch.randn(300, 2, generator=torch.Generator().manual_seed(0))
    time = torch.arange(300) / 100
    returns = 2 * states[:, 0] - 3 * states[:, 1] ** 2 + 0.5 * time**3 + 7
    value, stiff = robotics.LinearValue(2), robotics.LinearValue(2, reg=1e9)
    value.fit(states, returns)
    assert value.linear.weight[0].tolist() == pytest.approx([2, 0, 0, -3, 0, 0, 0.5, 7], abs=1e-3)
    torch.testing.assert_close(value(states), returns[:, None], atol=1e-3, rtol=0)
    stiff.fit(states, returns[:, None])
    assert stiff(states).abs().max() < 0.01
    with pytest.raises(ValueError, match="300 states and 2 returns"):
        value.fit(states, returns[:2])


@pytest.mark.parametrize("init", [3, lambda table: nn.init.constant_(table, 3), lambda t: t + 3])
def test_tables_start_as_told_and_learn_one_cell(init):
    states, actions = tabular.StateValueFunction(3, init), tabular.ActionValueFunction(3, 2, init)
    state, action = torch.eye(3)[1], torch.tensor([[0.0, 1]])
    assert (states(state).tolist(), actions(state).tolist()) == ([[3]], [[3, 3]])
    actions(state, action).sum().backward()
    assert actions.values.grad.tolist() == [[0, 0], [0, 1], [0, 0]]
    with pytest.raises(ValueError, match="one-hot rows of 3"):
        states(torch.ones(6))
