import numpy as np
import pytest

import biofw
import toys
from biofw.api import Failure, Image, InputError
from biofw.settings.protocol_file import read_protocol

POINTS = np.random.default_rng(0).uniform(0, 20, (10, 2))
IMAGES = [Image(toys.noise(seed), np.array([1.0, 2, 9, 9]), POINTS) for seed in range(200)]


def steps(images, **parameters):
    moved = biofw.create("aligner", "landmark-noise", **parameters).apply(images)
    return np.array([each.landmarks - POINTS for each in moved]) @ [1, 1j]


def test_each_point_moves_by_the_given_share_of_the_eye_distance_in_a_direction_of_its_own():
    moves = steps(IMAGES, distance=0.3)
    eyes = np.linalg.norm(POINTS[0] + POINTS[1] - POINTS[6] - POINTS[7]) / 2
    np.testing.assert_allclose(np.abs(moves), 0.3 * eyes)
    directions = moves / np.abs(moves)
    assert np.abs(directions.mean(axis=0)).max() < 0.2
    assert np.abs(directions.conj().T @ directions / len(IMAGES) - np.eye(10)).max() < 0.25


def test_directions_follow_the_image_and_the_seed_but_not_the_batch_or_the_distance():
    moves = steps(IMAGES[:5])
    np.testing.assert_array_equal(steps(IMAGES[3:4]), moves[3:4])
    np.testing.assert_allclose(steps(IMAGES[:5], distance=0.2), 2 * moves)
    assert not np.allclose(steps(IMAGES[:5], seed=1), moves)
    assert not steps(IMAGES[:5], distance=0).any()


def test_means_replace_the_landmarks_and_nothing_else():
    (found,) = biofw.create("aligner", "landmark-means", groups=[[3], [0, 9]]).apply(IMAGES[:1])
    np.testing.assert_allclose(found.landmarks, [POINTS[3], (POINTS[0] + POINTS[9]) / 2])
    assert found.pixels is IMAGES[0].pixels and found.box is IMAGES[0].box


@pytest.mark.parametrize(
    ("name", "parameter"), [("landmark-noise", "eyes"), ("landmark-means", "groups")]
)
def test_missing_landmarks_fail_and_too_few_name_the_parameter(name, parameter):
    aligner, pixels = biofw.create("aligner", name), toys.noise(0)
    found = aligner.apply([Image(pixels), Image(pixels, None, POINTS * np.nan)])
    assert found == [Failure("the image has no landmarks")] * 2
    with pytest.raises(InputError, match=f"Set '{parameter}'"):
        aligner.apply([Image(pixels, None, POINTS[:5])])


def test_eyes_in_one_place_are_a_failure():
    image = Image(toys.noise(0), None, np.ones((10, 2)))
    assert "degenerate" in biofw.create("aligner", "landmark-noise").apply([image])[0].reason


def test_the_bundled_sweep_falls_towards_chance_on_generated_faces():
    run = toys.run_all(read_protocol("lfw-alignment-noise").listed)
    areas = [each.metrics["auc"].mean for each in run.results]
    assert areas[0] > 0.75 and areas[0] > areas[3] and abs(areas[-1] - 0.5) < 0.12
