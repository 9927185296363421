"""A 3D face from 2D annotations: x to the right, y downwards, z towards the camera."""

import numpy as np

from biofw.api import Array, InputError

RADIUS = 0.65
"""The landmarks' RMS distance from their centre. It puts LFW's eyes about one unit apart."""
FEWEST = 10
BUMP = 0.3
"""How far a landmark's own depth reaches across the surface."""


def usable(points: Array) -> bool:
    """Tell whether (points, 2) are finite, and neither in one place nor along one line."""
    if not np.isfinite(points).all():
        return False
    most, least = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(least > max(most / 10, 1e-6))


def recovered_shape(views: Array, mirror: Array, relief: float | None) -> Array:
    """Return the symmetric (points, 3) shape of which (images, points, 2) are views.

    The midpoint of a landmark and its mirror lies in the plane of symmetry. So once the roll is
    undone, it is off centre by depth × sin(yaw): a matrix of rank one over images and landmarks.
    That leaves the scale of the depth, which only foreshortening reveals.
    """
    flat = (views - views.mean(axis=1, keepdims=True)) @ [1, 1j]
    flat = _upright(flat, mirror)
    middles, halves = (flat + flat[:, mirror]) / 2, (flat - flat[:, mirror]).real / 2
    x, y = halves.mean(axis=0), middles.imag.mean(axis=0)
    widths, heights = halves @ x / (x @ x), middles.imag @ y / (y @ y)
    if np.linalg.norm(flat.mean(axis=0) - (x + 1j * y)) > 0.25:
        raise InputError("the training landmarks do not have the symmetry that 'mirror' gives.")
    offsets = middles.real / np.sqrt(np.abs(widths * heights) + 1e-9)[:, None]
    z = np.linalg.svd(offsets, full_matrices=False)[2][0]
    if np.abs(offsets @ z).max() < 1e-3:
        raise InputError(
            "no training face is turned, so their depth is unknown. Add some that are."
        )
    # A hollow mask gives the same views. Of the two, a face is the one whose sides recede.
    z = -z if _trend(np.column_stack([x, y, z]))[2] > 0 else z
    if relief is None:
        y, z = _metric(widths, middles, np.array([y, z]))
    shape = np.column_stack([x, y, z]) * RADIUS / np.sqrt(np.mean(x**2 + y**2))
    if relief is not None:
        shape[:, 2] *= relief / np.ptp(shape[:, 2])
    return np.asarray(shape)


def surface(shape: Array, places: Array) -> Array:
    """Lift (..., 2) places onto a smooth surface through the (points, 3) landmarks: (..., 3).

    It is a parabolic cylinder, with a Gaussian bump at each landmark for what that leaves.
    """

    def bumps(at: Array) -> Array:
        squares = ((at[..., None, :] - shape[:, :2]) ** 2).sum(axis=-1)
        return np.asarray(np.exp(-squares / (2 * BUMP**2)))

    trend = _trend(shape)
    rest = shape[:, 2] - _terms(shape) @ trend
    heights = np.linalg.lstsq(bumps(shape[:, :2]), rest, rcond=1e-4)[0]
    depth = _terms(places) @ trend + bumps(places) @ heights
    return np.concatenate([places, depth[..., None]], axis=-1)


def vertices(shape: Array, spacing: float, patch: float) -> Array:
    """Return the landmarks, then a grid on the surface that reaches a little beyond them.

    Each has the mean depth of a patch around it, since that is what its descriptor moves with.
    """
    low, high = shape[:, :2].min(axis=0), shape[:, :2].max(axis=0)
    # The cheeks lie deepest, so they say most about the yaw.
    low, high = low - [0.2, 0.25], high + 0.2
    counts = np.round((high - low) / spacing).astype(int) + 1
    grid = np.stack(np.meshgrid(*map(np.linspace, low, high, counts)), axis=-1)
    places = np.vstack([shape[:, :2], grid.reshape(-1, 2)])
    around = np.stack(np.meshgrid(*[patch * np.linspace(-0.45, 0.45, 10)] * 2), axis=-1)
    return np.asarray(surface(shape, places + around.reshape(-1, 1, 2)).mean(axis=0))


def _upright(flat: Array, mirror: Array) -> Array:
    """Give complex (images, points) one size, and make the lines between mirrored points level."""
    flat = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    across = flat - flat[:, mirror]
    # These lines are parallel, so their lengths are the leading axis whatever each image's roll.
    lengths = np.linalg.eigh((across.conj().T @ across).real)[1][:, -1]
    flat = flat * np.exp(-1j * np.angle(across @ lengths))[:, None]
    # The axis has either sign. Take the one that turns the faces least.
    return np.asarray(flat * np.sign((across @ lengths).real.sum() or 1))


def _metric(widths: Array, middles: Array, profile: Array) -> Array:
    """Mix (2, points) heights and depths so that every view is a scaled rotation of the face.

    Each view's two camera rows, (width, a) and (0, b), must then be orthogonal and of one length,
    which is linear in the Gram matrix of the mixture (Tomasi and Kanade 1992).
    """
    a, b = (part @ np.linalg.pinv(profile) for part in (middles.real, middles.imag))

    def products(u: Array, v: Array) -> Array:
        return np.column_stack([u[:, 0] * v[:, 0], (u * v[:, ::-1]).sum(axis=1), u[:, 1] * v[:, 1]])

    terms = np.vstack([products(b, b) - products(a, a), products(a, b)])
    gram = np.linalg.lstsq(terms, np.r_[widths**2, 0 * widths], rcond=1e-6)[0][[[0, 1], [1, 2]]]
    values = np.linalg.eigvalsh(gram)
    if values[0] <= 1e-6 * values[1]:
        raise InputError("the training faces turn too little to show their depth. Set 'relief'.")
    # The triangular factor leaves the mean view level, and the nose in front.
    return np.asarray(np.linalg.solve(np.linalg.cholesky(gram), profile))


def _terms(places: Array) -> Array:
    x, y = places[..., 0], places[..., 1]
    return np.stack([np.ones_like(x), y, x**2], axis=-1)


def _trend(shape: Array) -> Array:
    return np.asarray(np.linalg.lstsq(_terms(shape), shape[:, 2])[0])
