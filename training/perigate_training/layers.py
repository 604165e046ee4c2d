"""Plain 3x3 convolutions, which are the fastest choice for a small network, to train and to run."""

from torch import nn


def convolutions(*layers: tuple[int, int]) -> nn.Sequential:
    """Each layer is (channels, stride). The input is grey."""
    modules: list[nn.Module] = []
    before = 1
    for channels, stride in layers:
        modules += [nn.Conv2d(before, channels, 3, stride, 1, bias=False), nn.BatchNorm2d(channels), nn.ReLU(True)]
        before = channels
    return nn.Sequential(*modules)
