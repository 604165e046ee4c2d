"""Made-up templates whose scores against each other are exactly known."""

import numpy as np

from perigate.gallery.store import StoredLook

SIZE = 256
# Of strangers' scores, under the `plain_bundle` fixture.
DEVIATION = SIZE**-0.5


def axis(number):
    """Any two of these score 0."""
    return np.eye(SIZE, dtype=np.float32)[number]


def scoring(deviations, own):
    """A template that scores so many deviations against each `axis` named, and has the rest of its length on `own`."""
    template = sum(np.tanh(DEVIATION * each) * axis(number) for number, each in deviations.items())
    return template + np.sqrt(1 - template @ template) * axis(own)


def look(template):
    return StoredLook(b"no picture", np.zeros((2, 5, 2)), template)
