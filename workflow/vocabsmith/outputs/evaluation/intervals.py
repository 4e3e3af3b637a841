"""A figure over excerpts, with the interval that a paired bootstrap gives it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES, _PERCENTILES = 2000, (2.5, 97.5)


@dataclass(frozen=True)
class Estimate:
    """A value, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of_ratio(cls, parts: ArrayLike, wholes: ArrayLike = 1) -> Self:
        """Estimate the sum of `parts` over that of `wholes`, which have a number per excerpt.

        An excerpt's two are drawn together, so how hard it is for both models cancels out.
        """
        above, below = np.broadcast_arrays(np.asarray(parts, float), np.asarray(wholes, float))
        generator, count = np.random.default_rng(0), len(above)
        draws = (generator.integers(count, size=count) for _ in range(_RESAMPLES))
        ratios = [above[drawn].sum() / whole for drawn in draws if (whole := below[drawn].sum())]
        low, high = np.percentile(ratios, _PERCENTILES).tolist()
        return cls(float(above.sum() / below.sum()), low, high)

    @classmethod
    def of_share(cls, parts: ArrayLike, wholes: ArrayLike = 1) -> Self:
        """Estimate a ratio that lies between 0 and 1.

        Where no excerpt differs, every draw is the same. The interval then goes as far as a share
        at which that would still happen one time in forty.
        """
        found = cls.of_ratio(parts, wholes)
        count = int(np.count_nonzero(np.broadcast_to(wholes, np.shape(parts))))
        reach = 1 - (_PERCENTILES[0] / 100) ** (1 / count)
        return cls(found.value, min(found.low, 1 - reach), max(found.high, reach))

    @property
    def interval(self) -> list[float]:
        return [self.low, self.high]

    def complement(self) -> Self:
        return type(self)(1 - self.value, 1 - self.high, 1 - self.low)
