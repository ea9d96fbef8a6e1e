"""Search the architecture of a small convolutional network, with `nni.nas`.

pip install pytorch-lightning scikit-learn
python examples/nas/digits.py [MODELS]

Each model trains for about a second on the 8x8 digits that scikit-learn ships. They run one after
another in this process, with no server.
"""

import sys

import nni
import torch
from nni.nas.evaluator import FunctionalEvaluator
from nni.nas.experiment import NasExperiment, NasExperimentConfig
from nni.nas.nn.pytorch import InputChoice, LayerChoice, ModelSpace, MutableLinear
from sklearn.datasets import load_digits
from torch import nn

from ppo_tuner.nas import PPOStrategy

CHANNELS, TRAINING, EPOCHS, BATCH = 8, 1200, 5, 64


def convolution(size, groups=1):
    layer = nn.Conv2d(CHANNELS, CHANNELS, size, padding="same", groups=groups)
    return nn.Sequential(layer, nn.BatchNorm2d(CHANNELS), nn.ReLU())


def operation(label):
    options = {
        "conv3x3": convolution(3),
        "conv1x1": convolution(1),
        "depthwise": convolution(3, groups=CHANNELS),
        "pool": nn.AvgPool2d(3, stride=1, padding=1),
    }
    return LayerChoice(options, label=label)


class Network(ModelSpace):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(1, CHANNELS, 3, padding=1)
        self.first, self.second = operation("first"), operation("second")
        self.second_reads = InputChoice(2, n_chosen=1, label="second_reads")
        self.head_reads = InputChoice(3, n_chosen=2, label="head_reads")
        width = nni.choice("width", [16, 32, 64, 128])
        self.head = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Flatten(),
            MutableLinear(CHANNELS * 16, width),
            nn.ReLU(),
            MutableLinear(width, 10),
        )

    def forward(self, images):
        stem = self.stem(images)
        first = self.first(stem)
        second = self.second(self.second_reads([stem, first]))
        return self.head(self.head_reads([stem, first, second]))


def train(model, rate):
    digits = load_digits()
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    labels = torch.tensor(digits.target)
    optimizer = torch.optim.Adam(model.parameters(), rate)
    for _ in range(EPOCHS):
        for batch in torch.randperm(TRAINING).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    with torch.no_grad():
        right = model.eval()(images[TRAINING:]).argmax(1) == labels[TRAINING:]
    nni.report_final_result(right.float().mean().item())


if __name__ == "__main__":
    torch.manual_seed(0)
    evaluator = FunctionalEvaluator(train, rate=nni.choice("rate", [0.001, 0.003, 0.01, 0.03]))
    config = NasExperimentConfig("sequential", "simplified")
    config.max_trial_number = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    experiment = NasExperiment(Network(), evaluator, PPOStrategy(seed=0), config)
    experiment.run()
    (best,) = experiment.export_top_models()
    print(f"Best architecture: {best.sample}\nAccuracy: {best.metric:.4f}")
