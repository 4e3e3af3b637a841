"""A figure over excerpts, with the interval that a paired bootstrap gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RESAMPLES, _PERCENTILES = 2000, (2.5, 97.5)


@dataclass(frozen=True)
class Estimate:
    """A value, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, figure: Callable[[NDArray[np.int64]], float | None], count: int) -> Self:
        """Estimate a figure that is worked out from the numbers of some of `count` excerpts."""
        generator = np.random.default_rng(0)
        drawn = (figure(generator.integers(count, size=count)) for _ in range(_RESAMPLES))
        low, high = np.percentile([one for one in drawn if one is not None], _PERCENTILES).tolist()
        return cls(float(figure(np.arange(count)) or 0), low, high)

    @classmethod
    def of_ratio(cls, parts: ArrayLike, wholes: ArrayLike = 1) -> Self:
        """Estimate the sum of `parts` over that of `wholes`, which have a number per excerpt.

        An excerpt's two are drawn together, so how hard it is for both models cancels out.
        """
        above, below = np.broadcast_arrays(np.asarray(parts, float), np.asarray(wholes, float))

        def ratio(drawn: NDArray[np.int64]) -> float | None:
            return above[drawn].sum() / whole if (whole := below[drawn].sum()) else None

        return cls.of(ratio, len(above))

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
