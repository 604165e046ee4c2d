"""Error rates of a score matrix, and confidence intervals that resample people, since pictures are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from perigate.core.arrays import Floats, Integers

RESAMPLES = 200
CURVE_RATES = np.geomspace(1e-4, 1, 60)
MOST_RANKS = 20


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(statistic: Callable[[Integers], Floats | float], people: int) -> list[Estimate]:
    """`statistic` takes how often each person is counted, and gives one value or several."""
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    values = np.array([np.atleast_1d(statistic(counts)) for counts in (np.ones(people, int), *draws)])
    bounds = (
        np.percentile(known, (2.5, 97.5)) if len(known := column[~np.isnan(column)]) else (np.nan, np.nan)
        for column in values[1:].T
    )
    return [
        Estimate(float(value), float(low), float(high)) for value, (low, high) in zip(values[0], bounds, strict=True)
    ]


def upper_bound(errors: int, trials: int) -> float:
    """Clopper and Pearson's one-sided 95% bound."""
    return float(beta.ppf(0.95, errors + 1, trials - errors)) if errors < trials else 1.0


@dataclass(frozen=True)
class Verification:
    """`fnmr` is at each of `fmr`, and `cmc` the share of probes whose own person is within each rank."""

    eer: Estimate
    fmr: list[float]
    fnmr: list[float]
    cmc: list[float]


def verify(scores: Floats, people: Sequence[str], sessions: Sequence[str]) -> Verification:
    """Genuine pairs are one person in two sessions. A pair without a score is a non-match."""
    person = np.unique(people, return_inverse=True)[1]
    scores, same = np.nan_to_num(scores, nan=-np.inf), person[:, None] == person
    genuine = same & np.not_equal.outer(sessions, sessions)
    first, second = np.nonzero(np.triu(genuine | ~same))
    order = np.argsort(scores[first, second])
    first, second = first[order], second[order]
    is_genuine, ends = same[first, second], np.r_[scores[first, second][1:] != scores[first, second][:-1], True]
    first, second = person[first], person[second]

    def curves(counts: Integers) -> tuple[Floats, Floats]:
        refused = np.cumsum(counts[first] * is_genuine)[ends]
        kept_out = np.cumsum(counts[first] * counts[second] * ~is_genuine)[ends]
        if not (refused[-1] and kept_out[-1]):
            return np.full(1, np.nan), np.full(1, np.nan)
        return 1 - kept_out / kept_out[-1], refused / refused[-1]

    (eer,) = bootstrap(lambda counts: float(np.maximum(*curves(counts)).min()), person.max() + 1)
    fmr, fnmr = curves(np.ones(person.max() + 1, int))
    at_rates = [float(fnmr[fmr <= rate].min(initial=1)) for rate in CURVE_RATES]
    return Verification(
        eer,
        CURVE_RATES.tolist(),
        at_rates,
        _cmc(np.where(genuine | ~same, scores, -np.inf), person, genuine.any(axis=1)),
    )


def _cmc(scores: Floats, person: Integers, probes: Integers) -> list[float]:
    """Each person is represented by their best picture from another session. A tie counts against the probe."""
    best = np.array([scores[:, person == each].max(axis=1) for each in range(person.max() + 1)]).T
    ranks = (best >= best[np.arange(len(person)), person][:, None]).sum(axis=1)[probes]
    return [float(np.mean(ranks <= rank)) for rank in range(1, min(best.shape[1], MOST_RANKS) + 1)]
