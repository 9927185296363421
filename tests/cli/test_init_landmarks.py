from pathlib import Path

import pytest

import biofw
import toys
from biofw.settings.protocol_file import read_protocol


def manifest(points=range(10), boxes=True, roles=False, subjects=8):
    samples = biofw.create("dataset", "synthetic-faces", subjects=subjects).read(Path()).samples
    header = ["path", "subject", *["role"] * roles]
    header += ["box_x", "box_y", "box_width", "box_height"] * boxes
    lines = [header + [f"landmark_{at}_{axis}" for at in range(len(points)) for axis in "xy"]]
    for each in samples:
        file = toys.save_image(Path(f"{each.id}.png"), each.pixels)
        role = ["train" if int(each.subject) > 2 else "probe"] * roles
        box = list(each.box) * boxes
        lines.append([file, each.subject, *role, *box, *each.landmarks[list(points)].ravel()])
    Path("list.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    return "list.csv"


def init(cli, source, *options):
    return cli("init", source, "--task", "landmarks", "--out", "my.yaml", "--jobs", 1, *options)


@pytest.mark.parametrize(
    ("settings", "folds"), [({}, 5), ({"points": [0, 7, 4], "roles": True}, 1)]
)
def test_annotated_faces_give_a_file_that_runs(cli, settings, folds):
    assert init(cli, manifest(**settings))[0] == 0
    run, name = biofw.run("my.yaml", jobs=1), "landmark-error"
    assert len(run.experiment.folds) == folds
    assert run["cascade"].metrics[name].mean < run["mean-shape"].metrics[name].mean


@pytest.mark.parametrize(
    ("points", "eyes"),
    [(range(10), ((0, 1), (6, 7))), ([7, 0, 8, 9, 2, 3], ((0,), (1,))), ([0, 7], ((0,), (1,)))],
)
def test_a_common_order_of_points_gives_the_eyes(cli, points, eyes):
    assert init(cli, manifest(points))[0] == 0
    assert read_protocol("my.yaml").protocol.build().eyes == eyes


@pytest.mark.parametrize(
    "points",
    [[7, 6, 0, 1, 8], [2, 3, 0, 1, 6, 7], [0, 1, 6, 7, 8, 9, 2, 3, 4, 5]],
    ids=["the corners of one eye first", "the mouth first", "ten in another order"],
)
def test_any_other_order_needs_the_eyes_to_be_named(cli, points):
    status, _, errors = init(cli, manifest(points))
    assert status == 2 and "--eyes" in errors
    eyes = tuple(tuple(map(points.index, eye)) for eye in ((0, 1), (6, 7)))
    assert init(cli, "list.csv", "--eyes", *(f"{one},{other}" for one, other in eyes))[0] == 0
    assert read_protocol("my.yaml").protocol.build().eyes == eyes


def test_without_boxes_a_detector_comes_first(cli):
    assert init(cli, manifest(boxes=False))[0] == 0
    for method in read_protocol("my.yaml").methods(()):
        assert method.recipe.build().aligner[0].provides == ("box",)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": []}, "landmark_1_x"),
        ({"points": [0]}, "two landmarks"),
        ({"subjects": 1}, "one subject"),
    ],
)
def test_data_that_cannot_be_tested_is_refused(cli, settings, message):
    status, _, errors = init(cli, manifest(**settings))
    assert status == 2 and message in " ".join(errors.split())
    assert not Path("my.yaml").exists()
