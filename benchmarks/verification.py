"""Equal error rates in percent, one picture against one from another session. A picture without eyes is a non-match."""

from common import HOOD, MASK, bundle, dressed, embedding, faces_of, options, photographs_of, pipeline, run_parts, show  # isort: skip
from described import described  # isort: skip

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

from perigate.config import Recognition
from perigate.recognise.matchers import PAPERS_MATCHERS, build_matcher
from perigate_training.augment import wear

SMALL_SETS = ("muct", "georgia-tech", "imm")
NO_SCORE = -1e9


def equal_error(photographs: list, scores: np.ndarray) -> float:
    person, session = (np.array([getattr(each, key) for each in photographs]) for key in ("person", "session"))
    same = person[:, None] == person
    counted = ~same | (session[:, None] != session)
    false_matches, matches, _ = roc_curve(same[counted], np.nan_to_num(scores[counted], nan=NO_SCORE))
    return 100 * float(np.maximum(false_matches, 1 - matches).min())


def both_errors(photographs: list, enrolled: tuple, visiting: tuple) -> dict:
    comparers = {"template": embedding.compare} | ({"dlib": lambda a, b: -cdist(a, b)} if options.teacher else {})
    sides = [[described(photograph, garments) for photograph in photographs] for garments in (visiting, enrolled)]
    found = np.ix_(*(np.flatnonzero([each is not None for each in side]) for side in sides))
    errors = {}
    for kind, compare in comparers.items():
        scores = np.full((len(photographs),) * 2, np.nan)
        scores[found] = compare(*([getattr(each, kind) for each in side if each] for side in sides))
        errors["perigate" if kind == "template" else kind] = equal_error(photographs, scores)
    return errors


def masks() -> None:
    for name in (*SMALL_SETS, "lfw"):
        photographs = photographs_of(name)
        show(f"{name}, masked", **both_errors(photographs, MASK, MASK))
        show(f"{name}, bare", **both_errors(photographs, (), ()))
    photographs = photographs_of("mfr2")
    missed = sum(described(photograph) is None for photograph in photographs)
    show("mfr2, bare against real masks", pictures=len(photographs), no_eyes=missed, **both_errors(photographs, (), ()))


def outfits() -> None:
    worn = {
        "mask": MASK,
        "mask and hood": HOOD,
        "mask and glasses": (wear.mask, wear.glasses),
        "mask and clear goggles": (wear.mask, wear.goggles),
    }
    for name in SMALL_SETS:
        faces = [face for face in faces_of(name) if not face.glasses]
        for outfit, garments in worn.items():
            show(f"{name}, bare against {outfit}", **both_errors(faces, (), garments))


def papers() -> None:
    for name in SMALL_SETS:
        faces = faces_of(name)
        seen = [pipeline.analyse(dressed(face, MASK)) for face in faces]
        errors = {}
        for kind in PAPERS_MATCHERS:
            matcher = build_matcher(bundle, Recognition(matcher=kind))
            errors[kind] = equal_error(faces, matcher.all_against_all([s and matcher.describe(s.rois) for s in seen]))
        show(f"{name}, masked", **errors)


run_parts(masks, outfits, papers)
