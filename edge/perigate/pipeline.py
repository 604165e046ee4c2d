"""From a picture to an observation: locate, segment, and judge the quality."""

from dataclasses import dataclass
from functools import cached_property

from perigate.bundle import QUALITY, Bundle
from perigate.core.arrays import Pixels
from perigate.core.geometry import to_grey
from perigate.core.vocabulary import Reason
from perigate.locate.eyes import Eyes
from perigate.locate.locator import Locator
from perigate.recognise.quality import find_fault
from perigate.recognise.roi import Roi, cut_rois
from perigate.segment.pose import Pose, estimate_pose
from perigate.segment.segmenter import Segmentation, Segmenter
from perigate.segment.strip import MARGIN, cut_strip


@dataclass(frozen=True, eq=False)
class Observation:
    """One pair of eyes in one picture. `grey` is the strip, and `fault` why it should not be matched, if so."""

    image: Pixels
    grey: Pixels
    segmentation: Segmentation
    pose: Pose
    fault: Reason | None

    @property
    def eyes(self) -> Eyes:
        return self.segmentation.eyes

    @cached_property
    def rois(self) -> tuple[Roi, ...]:
        """Cut when first asked for, since most frames are neither described nor published."""
        return cut_rois(self.image, self.segmentation)


class Pipeline:
    """Holds scratch buffers, so each thread needs its own."""

    def __init__(self, bundle: Bundle) -> None:
        self.locator = Locator(bundle)
        self.segmenter = Segmenter(bundle)
        self._quality = bundle.network(QUALITY)

    def analyse(self, image: Pixels) -> Observation | None:
        """The nearest person in a B, G, R picture."""
        eyes = self.locator.find_in_still(image)
        return self.observe(image, eyes) if eyes else None

    def observe(self, image: Pixels, eyes: Eyes) -> Observation:
        strip = cut_strip(image, eyes)
        segmentation = self.segmenter.segment(strip)
        pose = estimate_pose(strip, segmentation)
        grey = to_grey(strip.padded[MARGIN:-MARGIN, MARGIN:-MARGIN])
        fault = find_fault(self._quality, grey, segmentation, pose)
        return Observation(image, grey, segmentation, pose, fault)
