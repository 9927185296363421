"""The camera, and the simplex search over its seven parameters.

A pose is (x, y, log scale, yaw, pitch, roll, log stretch), with the angles in radians.
"""

import numpy as np

from biofw.api import Array
from biofw.numerics.compiling import compiled

MOST_STEPS = 400
TOLERANCE = 1e-4


@compiled()
def project(pose: Array, points: Array) -> Array:
    """Stretch, pitch, yaw, roll, scale and shift (points, 3), and drop the depth: (points, 2)."""
    scale, stretch = np.exp(pose[2]), np.exp(pose[6])
    cos_yaw, cos_pitch, cos_roll = np.cos(pose[3]), np.cos(pose[4]), np.cos(pose[5])
    sin_yaw, sin_pitch, sin_roll = np.sin(pose[3]), np.sin(pose[4]), np.sin(pose[5])
    flat = np.empty((len(points), 2))
    for at in range(len(points)):
        x, y, z = points[at, 0], points[at, 1] * stretch, points[at, 2]
        y, z = y * cos_pitch - z * sin_pitch, y * sin_pitch + z * cos_pitch
        x = x * cos_yaw + z * sin_yaw
        flat[at, 0] = pose[0] + scale * (x * cos_roll - y * sin_roll)
        flat[at, 1] = pose[1] + scale * (x * sin_roll + y * cos_roll)
    return flat


@compiled()
def cost(pose: Array, points: Array, maps: Array, usual: Array, weights: Array) -> float:
    """Return Σ weight × (pose - usual)², less the vertices' mean response.

    `maps` is (height, width, vertices). It is read bicubically, because straight lines between its
    values would draw every vertex to a whole pixel.
    """
    flat, total = project(pose, points), 0.0
    for at in range(len(points)):
        x = min(max(flat[at, 0], 1.0), maps.shape[1] - 2.001)
        y = min(max(flat[at, 1], 1.0), maps.shape[0] - 2.001)
        column, row = int(x), int(y)
        across, down = _cubic(x - column), _cubic(y - row)
        for i in range(4):
            for j in range(4):
                total -= down[i] * across[j] * maps[row + i - 1, column + j - 1, at]
    total /= len(points)
    for at in range(len(pose)):
        total += weights[at] * (pose[at] - usual[at]) ** 2
    return total


@compiled()
def simplex(
    corners: Array, points: Array, maps: Array, usual: Array, weights: Array
) -> tuple[Array, float]:
    """Minimise `cost` from (8, 7) corners (Nelder and Mead 1965). Return the pose and its cost."""
    corners, count = corners.copy(), len(corners)
    costs = np.empty(count)
    for at in range(count):
        costs[at] = cost(corners[at], points, maps, usual, weights)
    for _ in range(MOST_STEPS):
        best, worst = costs.argmin(), costs.argmax()
        if costs[worst] - costs[best] < TOLERANCE:
            break
        centre, runner_up = np.zeros(count - 1), -np.inf
        for at in range(count):
            if at != worst:
                centre += corners[at] / (count - 1)
                runner_up = max(runner_up, costs[at])
        away = centre - corners[worst]
        step, value = 1.0, cost(centre + away, points, maps, usual, weights)
        if value < costs[best]:
            further = cost(centre + 2 * away, points, maps, usual, weights)
            step, value = (2.0, further) if further < value else (step, value)
        elif value >= runner_up:
            step, to_beat = (0.5, value) if value < costs[worst] else (-0.5, costs[worst])
            value = cost(centre + step * away, points, maps, usual, weights)
            if value > to_beat:
                for at in range(count):
                    _move(corners[at], (corners[at] + corners[best]) / 2)
                    costs[at] = cost(corners[at], points, maps, usual, weights)
                continue
        _move(corners[worst], centre + step * away)
        costs[worst] = value
    return corners[costs.argmin()], costs.min()


@compiled()
def _move(corner: Array, place: Array) -> None:
    """Assigning a slice would take seconds longer to compile."""
    for at in range(len(corner)):
        corner[at] = place[at]


@compiled()
def _cubic(t: float) -> tuple[float, float, float, float]:
    """Return the Catmull-Rom weights of the samples at -1, 0, 1 and 2."""
    u = 1 - t
    return -t * u * u / 2, u * (1 + t - 1.5 * t * t), t * (1 + u - 1.5 * u * u), -u * t * t / 2
