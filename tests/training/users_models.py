"""Classifiers of 28×28 pictures, as users write them."""

import torch
from torch import nn


class LeNet(nn.Module):
    def __init__(self, channels=3, outputs=10):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second = nn.Conv2d(channels, 6, 5), nn.Conv2d(6, 8, 5)
        self.head = nn.Linear(8 * 4 * 4, outputs)

    def forward(self, x):
        for layer in (self.first, self.second):
            x = nn.functional.max_pool2d(layer(x).relu_(), 2)
        return self.head(x.view(len(x), -1))


grey = LeNet(1, 1)
flat = nn.Sequential(nn.Flatten(), nn.Linear(3 * 28 * 28, 8), nn.Tanh(), nn.Linear(8, 3))
