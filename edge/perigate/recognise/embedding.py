"""The learned matcher: one network describes each eye's ROI, and cosines compare the results."""

from collections.abc import Callable, Sequence

import numpy as np

from perigate.core.arrays import Floats
from perigate.core.geometry import Side, Window, compose, cut, invert
from perigate.core.network import Network
from perigate.recognise.matcher import Matcher
from perigate.recognise.roi import ROI, Rois

# About the cornea, from the midline to the temple. It ends above the line of a mask.
WINDOW = Window(80, 64, unit=80, origin=(39.5, 44.5))
_FROM_WINDOW = compose(ROI.from_face, invert(WINDOW.from_face))
# Chosen on the people set aside: more helps with new light, and hurts with new poses.
TEXTURE_SHARE = 0.25


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
    return scaled


def network_input(rois: Rois) -> Floats:
    """The network knows right eyes, so a left one is mirrored."""
    crops = [cut(roi.image, _FROM_WINDOW, WINDOW.size)[:, :: -1 if roi.side is Side.LEFT else 1] for roi in rois]
    return np.ascontiguousarray(np.transpose(crops, (0, 3, 1, 2)), np.float32)


class Embedding(Matcher[Floats]):
    """Templates are unit vectors, and several looks pool by their sum."""

    name = "embedding"

    def __init__(self, network: Network) -> None:
        self._network = network

    def describe(self, rois: Rois) -> Floats:
        return unit(self._network(network_input(rois)).sum(axis=0))

    def prepare(self, templates: Floats) -> Floats:
        """Rows of templates, or of their sums, in the form that `score` takes."""
        return unit(templates)

    def score(self, probes: Floats, gallery: Floats) -> Floats:
        scores: Floats = np.arctanh(np.clip(probes @ gallery.T, -0.9999, 0.9999))
        return scores

    def compare(self, probes: Sequence[Floats], gallery: Sequence[Floats]) -> Floats:
        return self.score(self.prepare(np.array(probes, np.float64)), self.prepare(np.array(gallery, np.float64)))

    def index(self, people: Sequence[Sequence[Floats]]) -> Callable[[Sequence[Floats]], Floats]:
        sums = [np.sum(templates, axis=0) for templates in people]
        return lambda probes: self.compare([np.sum(probes, axis=0)], sums)[0]


class Fused(Embedding):
    """The embedding, and whitened gradient histograms, which err on other people. A cosine is their weighted mean."""

    name = "fused"

    def __init__(self, network: Network, texture: Network) -> None:
        super().__init__(network)
        self._texture = texture

    def describe(self, rois: Rois) -> Floats:
        pictures = network_input(rois)
        learned, texture = unit(self._network(pictures).sum(axis=0)), unit(self._texture(pictures).ravel())
        return np.concatenate([learned * (1 - TEXTURE_SHARE) ** 0.5, texture * TEXTURE_SHARE**0.5])
