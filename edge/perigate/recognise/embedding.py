"""The learned matcher: one network describes the band of the eyes, and cosines compare the results."""

from collections.abc import Callable, Sequence

import numpy as np

from perigate.bundle import DEFAULT_MATCHER
from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, Side, Window, cut
from perigate.core.network import Network
from perigate.recognise.matcher import Matcher
from perigate.recognise.roi import Roi, Rois

# From temple to temple, and from the hairline to the line of a mask, at the scale that the network's teacher knew.
BAND = Window(147, 67, unit=52.6, origin=(73, 47))
# Keeps the score of a picture against itself finite.
HIGHEST_COSINE = 0.9999
# Of templates whose offsets are computed at once. A whole large gallery would take a hundred megabytes.
CHUNK = 256


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
    return scaled


def fisher_z(cosines: Floats) -> Floats:
    """Stretches cosines so that strangers' are about Gaussian."""
    stretched: Floats = np.arctanh(np.clip(cosines, -HIGHEST_COSINE, HIGHEST_COSINE))
    return stretched


def cut_band(rois: Rois) -> Pixels:
    if len(rois) == 1:
        return _band_of_one_eye(rois[0])
    axis = Axis.between(*(roi.corners.mean(axis=0) for roi in rois))
    return cut(rois[0].frame, axis.place(BAND), BAND.size)


def _band_of_one_eye(roi: Roi) -> Pixels:
    """The eye's mirror image stands in for the other."""
    inwards = 0.5 if roi.side is Side.RIGHT else -0.5
    x, y = roi.corners.mean(axis=0) + inwards * np.array(roi.axis.across)
    band = cut(roi.frame, Axis((x, y), roi.axis.across).place(BAND), BAND.size)
    own_half = (np.arange(BAND.width) < BAND.origin[0]) == (roi.side is Side.RIGHT)
    return np.where(own_half[:, None], band, band[:, ::-1])


class Embedding(Matcher[Floats]):
    """Templates are unit vectors, and several looks pool by their sum.

    A score is the Fisher z of the cosine, less the mean of the two templates' offsets. An offset is the score that a
    template gets from the strangers most like it. So common looks, and poor pictures, need a closer match.
    """

    name = DEFAULT_MATCHER

    def __init__(self, network: Network, offsets: Network) -> None:
        self._network, self._offsets = network, offsets
        self.size: int = offsets.input_shape[1]

    def describe(self, rois: Rois) -> Floats:
        bands = np.ascontiguousarray(cut_band(rois).transpose(2, 0, 1)[None], np.float32)
        template: Floats = self._network(bands)[0]
        return template

    def prepare(self, templates: Floats) -> Floats:
        """Rows of templates, or of their sums, as `score` takes them: of unit length, and then with their offsets."""
        directions = unit(templates).astype(np.float32, copy=False)
        offsets = [self._offsets(directions[start : start + CHUNK]) for start in range(0, len(directions), CHUNK)]
        return np.hstack([directions, np.vstack(offsets)])

    def score(self, probes: Floats, gallery: Floats) -> Floats:
        offsets = (probes[:, -1:] + gallery[:, -1]) / 2
        scores: Floats = fisher_z(probes[:, :-1] @ gallery[:, :-1].T) - offsets
        return scores

    def compare(self, probes: Sequence[Floats], gallery: Sequence[Floats]) -> Floats:
        # In double precision, so that a score does not depend on how many others are computed with it.
        return self.score(*(self.prepare(np.array(each)).astype(np.float64) for each in (probes, gallery)))

    def index(self, people: Sequence[Sequence[Floats]]) -> Callable[[Sequence[Floats]], Floats]:
        gallery = self.prepare(np.array([np.sum(templates, axis=0) for templates in people]))
        return lambda probes: self.score(self.prepare(np.sum(probes, axis=0, keepdims=True)), gallery)[0]
