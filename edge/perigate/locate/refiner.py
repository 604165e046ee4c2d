"""Turns a rough guess at a pair of eyes into landmarks, and says whether there are eyes at all."""

import numpy as np

from perigate.core.arrays import Pixels
from perigate.core.geometry import Axis, Side, Window, cut, transform
from perigate.core.network import Network
from perigate.locate.eyes import Eyes, Landmark

WINDOW = Window(112, 56, unit=48, origin=(55.5, 29.5))
# The network's output: landmarks in the window's pixels, then logits for presence, two visible and two closed.
COORDINATES = len(Side) * len(Landmark) * 2
LOGITS = 5


class Refiner:
    def __init__(self, network: Network) -> None:
        self._network = network

    def refine(self, image: Pixels, guess: Axis) -> Eyes:
        placement = guess.place(WINDOW)
        crop = cut(image, placement, WINDOW.size, grey=True)
        output = self._network(crop[None, None].astype(np.float32))[0].astype(np.float64)
        landmarks = transform(placement, output[:COORDINATES].reshape(len(Side), len(Landmark), 2))
        presence, *states = (0.5 + 0.5 * np.tanh(output[COORDINATES:] / 2)).tolist()
        return Eyes(landmarks, presence, (states[0], states[1]), (states[2], states[3]))
