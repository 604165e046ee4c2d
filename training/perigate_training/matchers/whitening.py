"""Linear maps that shrink what changes within a person, and what whole groups of people share."""

import numpy as np

from perigate.core.arrays import Floats


def _class_means(vectors: Floats, classes: Floats) -> tuple[Floats, Floats]:
    """The means, and each vector's index into them."""
    _, index, counts = np.unique(classes, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(sums, index, vectors)
    return sums / counts[:, None], index


def fit_whitening(
    vectors: Floats, classes: Floats, collections: Floats, between: float, ridge: float
) -> tuple[Floats, Floats]:
    """A mean and a matrix. Each collection counts the same, so that the largest does not set the origin."""
    means, index = _class_means(vectors, classes)
    groups = [means[np.unique(index[collections == name])] for name in np.unique(collections)]
    mean = np.mean([group.mean(axis=0) for group in groups], axis=0)
    spread = np.mean([(group - mean).T @ (group - mean) / len(group) for group in groups], axis=0)
    within = np.cov((vectors - means[index]).T)
    variances, axes = np.linalg.eigh(within / np.trace(within) + between * spread / np.trace(spread))
    matrix = axes / np.sqrt(variances + ridge * variances.mean()) @ axes.T
    return mean, matrix / np.sqrt(np.trace(matrix @ spread @ matrix))


def principal_axes(vectors: Floats, classes: Floats, count: int) -> Floats:
    """Of the class means, as columns."""
    axes: Floats = np.linalg.eigh(np.cov(_class_means(vectors, classes)[0].T))[1][:, -count:]
    return axes
