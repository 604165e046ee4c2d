"""Array types.

Pictures are indexed (row, column), and colour is B, G, R. Points are (x, y) in pixel indices: x is the column, y the
row, and (0, 0) the centre of the first pixel. Left and right are the subject's own.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's and numba's signatures lose the dtype, so these names tell the reader and not the type checker.
Pixels: TypeAlias = NDArray[Any]  # uint8
Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]  # bool
Point: TypeAlias = tuple[float, float]
