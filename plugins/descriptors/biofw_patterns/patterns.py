from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from biofw.api import Array, Descriptor, Failure, Image
from biofw.numerics.patterns import (
    UNIFORM_BINS,
    cell_histograms,
    circle_differences,
    unfit,
    uniform_codes,
)


@dataclass
class LocalPatterns(Descriptor):
    """Histograms of patterns, as a (rows, columns, bins) grid that sums to 1.

    Args:
        grid: [columns, rows] of cells.
        radius: The radius, in pixels, of the circle of eight neighbours.
    """

    grid: tuple[PositiveInt, PositiveInt] = (7, 7)
    radius: Annotated[float, Field(gt=0, le=64)] = 2.0

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        return [self._histograms(image.grey()) for image in images]

    @abstractmethod
    def patterns(self, differences: Array) -> list[Array]:
        """Map (8, height, width) differences to one or more arrays of bits of that shape."""

    def _histograms(self, grey: Array) -> Array | Failure:
        columns, rows = self.grid
        if failure := unfit(grey, self.grid):
            return failure
        codes = map(uniform_codes, self.patterns(circle_differences(grey, self.radius)))
        cells = np.dstack([cell_histograms(each, UNIFORM_BINS, rows, columns) for each in codes])
        return np.asarray(cells / cells.sum())


@dataclass
class Lbp(LocalPatterns):
    """Uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002; Mignon 2012, §1.2.1.1).

    A bit is set where the neighbour is brighter than the centre. Each cell has 59 bins, and the
    whole sums to 1. A blank image is a counted failure.
    """

    def patterns(self, differences: Array) -> list[Array]:
        return [differences > 0]


@dataclass
class Ltp(LocalPatterns):
    """Uniform local ternary patterns (Tan and Triggs 2010; Mignon 2012, §1.2.1.1).

    One pattern marks the neighbours brighter than the centre by more than the tolerance, and
    another those darker by more. Each cell has 118 bins, and the whole sums to 1.

    Args:
        tolerance: In grey levels, out of 255.
    """

    tolerance: NonNegativeFloat = 5.0

    def patterns(self, differences: Array) -> list[Array]:
        return [differences > self.tolerance, differences < -self.tolerance]
