"""Times each stage on this machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

from perigate.bundle import Bundle
from perigate.capture.source import Frame
from perigate.core.errors import InputError
from perigate.locate.tracker import Tracker
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate.recognise.roi import cut_rois
from perigate.segment.segmenter import allowed_components, interpret
from perigate.segment.strip import cut_strip
from perigate.service.warmup import warm_up

Result = TypeVar("Result")


def time_stages(bundle: Bundle, frames: Iterable[Frame]) -> dict[str, float]:
    """Median milliseconds over the frames that show eyes."""
    pipeline, embedding = Pipeline(bundle), default_matcher(bundle)
    warm_up(pipeline)
    tracker = Tracker(pipeline.locator)
    times: dict[str, list[float]] = defaultdict(list)

    def timed(stage: str, work: Callable[..., Result], *arguments: Any) -> Result:
        start = perf_counter()
        result = work(*arguments)
        times[stage].append(1000 * (perf_counter() - start))
        return result

    for frame in frames:
        if sighting := timed("track", tracker.follow, frame):
            eyes = sighting.eyes
            strip = timed("cut the strip", cut_strip, frame.image, eyes)
            unary = timed("features and classifiers", pipeline.segmenter.classifiers.costs, strip)
            solution = timed("Hough transform and MRF", pipeline.segmenter.field.solve, unary, allowed_components(eyes))
            rois = timed("cut the ROIs", cut_rois, frame.image, interpret(eyes, solution))
            timed("tracked frame", pipeline.observe, frame.image, eyes)
            times["tracked frame"][-1] += times["track"][-1]
            timed("search (when nobody is followed)", pipeline.locator.find, frame.image, frame.small)
            timed("describe (a few frames of a visit)", embedding.describe, rois)
    if "tracked frame" not in times:
        raise InputError("no eyes were found: stand at the camera, or name a picture of a face")
    return {stage: median(each) for stage, each in times.items()}
