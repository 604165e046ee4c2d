"""Whether looks that are meant to be of one person are, on the same scale as identification."""

from collections.abc import Callable
from typing import Self

import numpy as np

from perigate.bundle import Bundle
from perigate.core.arrays import Floats
from perigate.identity.calibration import Calibration, shipped_distribution
from perigate.identity.index import TemplateIndex
from perigate.recognise.embedding import Embedding
from perigate.recognise.matchers import default_matcher

# How often a second person may pass for the first: among pictures taken at any time, at the door a little later, from
# one video frame to a later one, and across a cut or a gap in the video, which is how one person replaces another.
# The last two can be so strict because frames of one person are so alike.
AMONG_PICTURES, SOON_AFTER, WHILE_FOLLOWED, ACROSS_A_CUT = 2e-2, 1e-4, 1e-5, 1e-6


class Verifier:
    """Compares the default matcher's templates, or sums of them."""

    def __init__(
        self, matcher: Embedding, calibration: Callable[[], Calibration], against_gallery: Callable[[Floats], Floats]
    ) -> None:
        self._matcher, self._calibration, self._against_gallery = matcher, calibration, against_gallery

    @classmethod
    def at_site(cls, index: TemplateIndex) -> Self:
        """With the site's calibration, and the allowance for its camera that the enrolled people show."""
        return cls(index.matcher, lambda: index.calibration, lambda template: index.scores([template]))

    @classmethod
    def without_gallery(cls, bundle: Bundle) -> Self:
        matcher = default_matcher(bundle)
        calibration = Calibration(shipped_distribution(bundle, matcher))
        return cls(matcher, lambda: calibration, lambda _: np.empty(0))

    def same_person(self, first: Floats, second: Floats, false_match_rate: float, *, stills: bool = False) -> bool:
        scores = (self._against_gallery(template) for template in (first, second))
        threshold = max(self._calibration().threshold(false_match_rate, each, stills=stills) for each in scores)
        return bool(self._matcher.compare([first], [second])[0, 0] >= threshold)

    def group_by_person(self, templates: Floats) -> list[list[int]]:
        """Indices of the templates, the largest group first. The most alike groups merge first."""
        groups = [[number] for number in range(len(templates))]
        sums = list(templates)
        scores = self._matcher.compare(sums, sums)
        while len(groups) > 1:
            np.fill_diagonal(scores, -np.inf)
            kept, merged = sorted(divmod(int(scores.argmax()), len(groups)))
            if not self.same_person(sums[kept], sums[merged], AMONG_PICTURES, stills=True):
                break
            groups[kept] += groups.pop(merged)
            sums[kept] = sums[kept] + sums.pop(merged)
            scores = np.delete(np.delete(scores, merged, axis=0), merged, axis=1)
            scores[kept] = scores[:, kept] = self._matcher.compare([sums[kept]], sums)[0]
        return sorted(groups, key=len, reverse=True)
