"""The interval of a mean over sessions."""

from __future__ import annotations

import random
from collections.abc import Sequence
from statistics import fmean

from lcc._core.reports.evaluation import Interval

_RESAMPLES = 1000
_RESAMPLES_IN_A_TAIL = 25
"""So many lie on each side of a 95% interval."""
_DIGITS = 4


def rounded_mean(figures: Sequence[float]) -> float:
    return round(fmean(figures), _DIGITS)


def interval_of(figures: Sequence[float]) -> Interval:
    """Return the mean of one figure for each session, with a 95% interval from resampling them."""
    generator = random.Random(0)  # the same resamples for every figure
    resampled = []
    for _ in range(_RESAMPLES):
        resampled.append(rounded_mean(generator.choices(figures, k=len(figures))))
    resampled.sort()
    return Interval(
        mean=rounded_mean(figures),
        low=resampled[_RESAMPLES_IN_A_TAIL],
        high=resampled[-_RESAMPLES_IN_A_TAIL - 1],
    )
