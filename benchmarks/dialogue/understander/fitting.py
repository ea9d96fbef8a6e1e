"""Fits the understander's network to examples."""

import numpy as np
import torch
from torch.nn import functional

from ppo_tuner.dialogue.language.understanding.network import RELATIONS, Network, logits

WIDTH, HIDDEN, SUMMARY = 64, 96, 24
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 5, 96, 0.01, 0.1
FEWEST = 6  # examples that a feature needs for an embedding
DROPOUT = 0.1
# In this share of the examples, features of only their own domain are hidden, as in a new one.
AS_A_NEW_DOMAIN = 0.6
NAMELESS = 0.3  # the share in which slots have no names, so that only their matches can tell
SHARPNESS = 0.5  # logits shrink by this, which fits the withheld domains of SGD's dev split best


def _kept_features(examples):
    """Return which features get an embedding, and [domain, feature]: whether it is its own."""
    domains = sorted({each.domain for each in examples.all})
    counts = np.zeros((len(domains), len(examples.numbers)), np.int32)
    for each in examples.all:
        counts[domains.index(each.domain), each.features] += 1
    total = counts.sum(0)
    return total >= FEWEST, dict(zip(domains, total - counts < FEWEST, strict=True))


def _initial_weights(features):
    def layer(*shape):
        return torch.randn(*shape) / shape[-2] ** 0.5

    weights = {name: layer(WIDTH, HIDDEN) for name in ("turn", "own", "both")} | {
        "embeddings": torch.randn(features, WIDTH) * 0.05,
        "bias": torch.zeros(HIDDEN),
        "first": layer(HIDDEN, 1),
        "summary": layer(HIDDEN, SUMMARY),
        "again": layer(HIDDEN, WIDTH),
        "second_bias": torch.zeros(WIDTH),
        "seen": layer(RELATIONS, SUMMARY, WIDTH),
        "rivalry": layer(RELATIONS, 1, WIDTH) / 2,
        "second": layer(WIDTH, 1) / 4,
    }
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _loss(weights, batch, rows, own_features, names, random):
    most = max(len(each.labels) for each in batch)
    labels = np.full((len(batch), most), -1, np.float32)
    related = np.zeros((len(batch), RELATIONS, most, most), np.float32)
    numbers, bags = [], []
    for nth, each in enumerate(batch):
        count = len(each.labels)
        labels[nth, :count], related[nth, :, :count, :count] = each.labels, each.related
        is_shown = (rows[each.features] >= 0) & (random.random(len(each.features)) > DROPOUT)
        if random.random() < AS_A_NEW_DOMAIN:
            is_shown &= ~own_features[each.domain][each.features]
        if random.random() < NAMELESS:
            is_shown &= ~names[each.features]
        numbers.append(rows[each.features[is_shown]])
        bags.append(np.repeat(np.arange(count + 1), each.sizes)[is_shown] + nth * (most + 1))
    sizes = torch.from_numpy(np.bincount(np.concatenate(bags), minlength=len(batch) * (most + 1)))
    numbers, starts = torch.from_numpy(np.concatenate(numbers)), sizes.cumsum(0) - sizes
    sums = functional.embedding_bag(numbers, weights["embeddings"], starts, mode="sum")
    embedded = (sums / sizes.clip(min=1)[:, None] ** 0.5).view(len(batch), most + 1, WIDTH)
    both = logits(weights, embedded[:, :1], embedded[:, 1:], torch.from_numpy(related), torch)
    labels = torch.from_numpy(labels)
    first, final = (
        functional.binary_cross_entropy_with_logits(
            each, labels.clip(min=0), (labels >= 0).float(), reduction="sum"
        )
        for each in both
    )
    return (first / 2 + final) / len(batch)


def _batches(examples, random):
    """Turns with as many proposals go together, which spares padding."""
    sizes = np.array([len(each.labels) for each in examples]) * random.uniform(
        1, 1.5, len(examples)
    )
    batches = np.array_split(np.argsort(sizes), max(len(examples) // BATCH, 1))
    return [[examples[at] for at in batches[nth]] for nth in random.permutation(len(batches))]


def fit(examples, seed):
    torch.manual_seed(seed)
    random, (is_kept, own_features) = np.random.default_rng(seed), _kept_features(examples)
    rows = np.where(is_kept, is_kept.cumsum() - 1, -1)
    names = np.array(
        [each.startswith(("named ", "by ", "service named ")) for each in examples.numbers]
    )
    weights = _initial_weights(int(is_kept.sum()))
    batches = [batch for _ in range(EPOCHS) for batch in _batches(examples.all, random)]
    optimizer = torch.optim.AdamW(
        weights.values(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    for nth, batch in enumerate(batches):
        share = min((nth + 1) / 100, 1 - nth / len(batches))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        optimizer.zero_grad()
        _loss(weights, batch, rows, own_features, names, random).backward()
        optimizer.step()
    arrays = {name: weight.detach().numpy() for name, weight in weights.items()}
    features = [feature for feature, kept in zip(examples.numbers, is_kept, strict=True) if kept]
    return Network(arrays | {"sharpness": np.float32([SHARPNESS])}, features, examples.vocabulary)
