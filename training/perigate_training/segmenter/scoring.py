"""Confusion matrices of labels, and the rates that follow from them."""

import numpy as np

from perigate.core.arrays import Floats, Integers, Pixels
from perigate.segment.labels import LABEL_COUNT, Label


def confusion(truth: Pixels, found: Pixels) -> Integers:
    """(true label, found label), over the pixels that have both."""
    scored = (truth < LABEL_COUNT) & (found < LABEL_COUNT)
    return np.bincount(truth[scored] * LABEL_COUNT + found[scored], minlength=LABEL_COUNT**2).reshape(LABEL_COUNT, -1)


def iou(counts: Integers) -> Floats:
    """Per label; NaN for one that the truth lacks."""
    hits, true = np.diag(counts), counts.sum(axis=1)
    return np.where(true > 0, hits / np.maximum(true + counts.sum(axis=0) - hits, 1), np.nan)


def mean_iou(counts: Integers) -> float:
    """Over the paper's seven classes."""
    return float(np.nanmean(iou(counts)[: Label.BACKGROUND]))
