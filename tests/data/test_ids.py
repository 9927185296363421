import pytest

from biofw.api import InputError
from biofw.data.ids import matched, plain_ids

IDS = ["ann/1.jpg", "bob/1.jpg", "bob/v1.2.jpg"]


@pytest.mark.parametrize(
    "spelled",
    [
        lambda name: name,
        lambda name: name.removesuffix(".jpg"),
        lambda name: name.replace(".jpg", ".PNG"),
        lambda name: name + ".npy",
        lambda name: "/data/faces/" + name,
        lambda name: "C:\\faces\\" + name.replace("/", "\\").removesuffix(".jpg"),
        lambda name: "./" + name,
    ],
)
def test_ids_match_in_any_order_however_they_are_spelled(spelled):
    theirs = plain_ids([spelled(name) for name in ["cat/9.jpg", *IDS[::-1]]])
    assert matched(IDS, theirs, "f").tolist() == [3, 2, 1]
    assert matched(theirs[1:], IDS, "f").tolist() == [2, 1, 0]


def test_two_different_folders_are_not_taken_for_one():
    assert matched(["test/1", "test/2"], ["train/1", "train/2"], "f").tolist() == [-1, -1]


def test_a_name_alone_does_not_stand_for_a_path():
    assert matched(["ann/1.jpg", "bob/2.jpg"], ["1.jpg", "2.jpg"], "f").tolist() == [-1, -1]


def test_only_a_known_extension_is_dropped():
    assert matched(["a.1"], ["a.2"], "f").tolist() == [-1]


def test_exact_ids_win_over_their_stems():
    assert matched(["a.png", "a.jpg"], ["a.jpg", "a.png"], "f").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("wanted", "offered", "message"),
    [
        (["a.jpg", "a.png"], ["a"], "'a' in f may be 'a.jpg' or 'a.png'"),
        (["a"], ["a.jpg", "a.png"], "'a' may be 'a.jpg' or 'a.png' in f"),
        (["q/1.jpg"], ["1.jpg", "q/1.png"], "'q/1.jpg' may be 'q/1.png' or '1.jpg' in f"),
        (["q/1", "q/2"], ["1", "2", "q/1"], "'q/1' may be 'q/1' or '1' in f"),
    ],
)
def test_an_id_that_could_be_either_of_two_is_refused(wanted, offered, message):
    with pytest.raises(InputError, match=message):
        matched(wanted, offered, "f")
