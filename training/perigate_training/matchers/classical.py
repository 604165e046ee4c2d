"""Fits what the papers' matchers learn from pairs: Park's fusion weights, and PDM's model of deformation."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from perigate.bundle import Bundle
from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Mask
from perigate.core.errors import SetupError
from perigate.core.geometry import Side
from perigate.pipeline import Pipeline
from perigate.recognise.park import Park
from perigate.recognise.pdm import NEIGHBOURS, PATCHES, SHIFT_X, SHIFT_Y, Deformation, DeformationMatcher, correlations
from perigate.recognise.roi import REGION_WIDTHS, Roi
from perigate_training.data.faces import Face

PEOPLE, PICTURES_EACH = 30, 6
# With less, no gain in correlation pays for one step of shift, and the patches no longer deform.
EVIDENCE_CHOICES = (3.0, 10.0, 30.0, 100.0)


def fit_classical(bundle: Bundle, faces: list[Face]) -> dict[str, Any]:
    """The bundle's matchers.json, from the right eyes of some people who were seen in several sessions."""
    pipeline, rng, by_person = Pipeline(bundle), np.random.default_rng(0), defaultdict(list)
    for face in faces:
        by_person[face.person].append(face)
    returning = [each for each in by_person.values() if len({face.session for face in each}) > 1]
    if len(returning) < 2:
        raise SetupError("Park's matcher and PDM learn from people with pictures from two sessions, and there are none")
    picked = (returning[person] for person in rng.permutation(len(returning))[:PEOPLE])
    chosen = [each[number] for each in picked for number in rng.permutation(len(each))[:PICTURES_EACH]]
    rois = [pipeline.observe(read_picture(face.path), face.eyes).rois[Side.RIGHT] for face in chosen]
    people, sessions = [face.person for face in chosen], [face.session for face in chosen]
    same = np.equal.outer(people, people)
    genuine = same & np.not_equal.outer(sessions, sessions)
    return {
        "park": {str(region): _fit_park(rois, region, genuine, ~same) for region in REGION_WIDTHS},
        "pdm": {str(region): _fit_pdm(rois, region, genuine, ~same) for region in REGION_WIDTHS},
    }


def _fit_park(rois: list[Roi], region: int, genuine: Mask, impostor: Mask) -> list[float]:
    eyes = list(map(Park(region, ()).describe_eye, rois))
    scores = Park.separate_scores(eyes, eyes)
    spread = scores[impostor].std(axis=0)
    model = LogisticRegression(class_weight="balanced").fit(
        (scores - scores.mean(axis=(0, 1)))[genuine | impostor] / spread, genuine[genuine | impostor]
    )
    weights = np.maximum(model.coef_[0], 0.05)  # none of the three is dropped
    return [round(float(weight), 4) for weight in weights / weights.sum() / spread]


def _fit_pdm(rois: list[Roi], region: int, genuine: Mask, impostor: Mask) -> dict[str, Any]:
    pictures = [roi.region(region) for roi in rois]
    planes = list(correlations(pictures, pictures))
    peaks = np.hstack([each[:, genuine[probe, entries]].argmax(axis=2) for probe, entries, each in planes])
    model = fit_deformation(np.hstack([SHIFT_X[peaks], SHIFT_Y[peaks]]))

    def separation(evidence: float) -> float:
        matcher, scores = DeformationMatcher(region, replace(model, evidence=evidence)), np.empty(genuine.shape)
        for probe, entries, each in planes:
            scores[probe, entries] = matcher.patch_scores(each).mean(axis=1)
        return float(
            (scores[genuine].mean() - scores[impostor].mean()) / np.hypot(scores[genuine].std(), scores[impostor].std())
        )

    return {
        "weights": model.weights.round(3).tolist(),
        "variances": model.variances.round(2).tolist(),
        "evidence": max(EVIDENCE_CHOICES, key=separation),
    }


def fit_deformation(shifts: Floats) -> Deformation:
    """Maximum pseudo-likelihood: regress each patch's shifts, (patch, observation), on those of its neighbours."""
    weights, variances = np.zeros(NEIGHBOURS.shape), np.zeros(PATCHES)
    for patch, neighbours in enumerate(NEIGHBOURS):
        real = neighbours != patch
        weights[patch, real] = np.linalg.lstsq(shifts[neighbours[real]].T, shifts[patch], rcond=None)[0]
        variances[patch] = np.mean((shifts[patch] - weights[patch] @ shifts[neighbours]) ** 2) + 0.1
    return Deformation(weights, variances, EVIDENCE_CHOICES[0])
