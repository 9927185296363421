"""What the aligners that bring landmarks onto a template share."""

import numpy as np

from biofw.api import Array, InputError


def check_within(template: Array, size: tuple[int, int], fix: str) -> None:
    """Refuse a template that reaches beyond the picture that a warp makes.

    Args:
        template: (points, 2) where the landmarks go, with the top left pixel's centre at (0, 0).
        size: The picture's width and height.
        fix: What the user should change, as a sentence.
    """
    outside = ((template < -0.5) | (template > np.array(size) - 0.5)).any(axis=1)
    if outside.any():
        x, y = template[outside.argmax()]
        raise InputError(
            f"its template puts landmark {outside.argmax()} at ({x:.0f}, {y:.0f}), outside a "
            f"result of {size[0]} × {size[1]} pixels. {fix}"
        )
