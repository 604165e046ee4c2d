"""What every matcher offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from perigate.core.arrays import Floats
from perigate.recognise.roi import Roi, Rois

Template = TypeVar("Template")
Eye = TypeVar("Eye")


class Matcher(ABC, Generic[Template]):
    """Scores are higher for more alike. `name` tells calibrations apart."""

    name: str

    @abstractmethod
    def describe(self, rois: Rois) -> Template: ...

    @abstractmethod
    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Floats:
        """Scores as (probe, gallery), one picture against one."""

    def all_against_all(self, templates: Sequence[Template | None]) -> Floats:
        """Each pair's score is the mean of its two directions, and NaN where a template is missing."""
        matrix = np.full((len(templates), len(templates)), np.nan)
        if present := {number: template for number, template in enumerate(templates) if template is not None}:
            scores = self.compare([*present.values()], [*present.values()])
            matrix[np.ix_([*present], [*present])] = (scores + scores.T) / 2
        return matrix

    def straighten(self, scores: Floats) -> Floats:
        """A rising function of the scores under which strangers' are about Gaussian. Thresholds are set on it."""
        return scores

    def index(self, people: Sequence[Sequence[Template]]) -> Callable[[Sequence[Template]], Floats]:
        """A function from one person's templates to their score against each of `people`."""
        enrolled = [template for person in people for template in person]
        counts = np.array([len(person) for person in people])
        starts = np.cumsum(counts) - counts
        return lambda probes: np.add.reduceat(self.compare(probes, enrolled).mean(axis=0), starts) / counts


class EyeMatcher(Matcher[list[Eye]]):
    """Matches left with left and right with right, and averages."""

    @abstractmethod
    def describe_eye(self, roi: Roi) -> Eye: ...

    @abstractmethod
    def compare_eyes(self, probes: Sequence[Eye], gallery: Sequence[Eye]) -> Floats: ...

    def describe(self, rois: Rois) -> list[Eye]:
        return [self.describe_eye(roi) for roi in rois]

    def compare(self, probes: Sequence[list[Eye]], gallery: Sequence[list[Eye]]) -> Floats:
        sides = zip(zip(*probes, strict=True), zip(*gallery, strict=True), strict=True)
        scores: Floats = np.mean([self.compare_eyes(first, second) for first, second in sides], axis=0)
        return scores
