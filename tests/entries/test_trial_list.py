import os
import re
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import biofw
import toy_entries
import toys
from biofw import InputError
from biofw.api import Listing, PairSplit, Sample
from biofw.entries import comparisons
from toy_entries import KINDS, figures, imported, protocol, read


def blind(file, samples=None):
    """Return a blind list's rows, and the sample behind each name."""
    biofw.write_trials(file, "blind.csv", blind=True, samples="samples")
    header, *rows = read("blind.csv")
    assert header == ["probe", "reference"]
    by_content = {each.features.tobytes(): each for each in samples or toy_entries.samples()}
    behind = {path.name: by_content[np.load(path).tobytes()] for path in Path("samples").iterdir()}
    assert set(behind) == {name for row in rows for name in row}
    return rows, behind


@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_list_has_the_comparisons_that_count(kind):
    count = biofw.write_trials(file := protocol(kind), "trials.csv")
    rows = read("trials.csv")[1:]
    assert count == len(set(map(tuple, rows))) == toy_entries.run(file).counts["comparisons"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_blind_list_scored_from_its_samples_gives_the_runs_figures(kind):
    rows, behind = blind(file := protocol(kind))
    assert rows == sorted(rows) and all(first != second for first, second in rows)
    assert all(re.fullmatch(r"x[0-9a-f]{16}\.npy", name) for name in behind)
    scored = [[*row, toy_entries.cosine(*(behind[name].features for name in row))] for row in rows]
    expected = figures(toy_entries.run(file, by=["image"]))
    found = figures(imported(scored, file, by=["image"]))
    assert found.keys() == expected.keys()
    for name, folds in found.items():
        assert folds == pytest.approx(expected[name], abs=1e-9), name
    with pytest.raises(InputError, match=r"missing [\d,]+ of .* 'x[0-9a-f]{16}' with 'x"):
        imported(scored[len(scored) // 2 :], file)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "splits" in kind] + ["cameras"])
def test_every_probe_of_a_blind_search_meets_the_whole_gallery(kind):
    """An absent row would show a mate from the probe's camera, or who shares the probe's folds."""
    rows, _ = blind(protocol(kind))
    probes, gallery = ({row[side] for row in rows} for side in (0, 1))
    assert len(rows) == len(probes) * len(gallery) - len(probes & gallery)


@pytest.mark.parametrize("kind", ["pairs", "all pairs"])
def test_the_side_of_a_blind_pair_follows_its_names_alone(kind):
    rows, behind = blind(protocol(kind))
    assert all(first < second for first, second in rows)
    subjects = [behind[name].subject for name in sorted(behind)]
    assert np.mean(np.array(subjects[1:]) == subjects[:-1]) < 0.15


def test_a_pair_listed_both_ways_round_is_in_a_blind_list_once():
    pairs = np.array([[0, 1], [1, 0], [0, 4], [5, 1], [4, 5]])
    listing = Listing(toy_entries.samples(), [PairSplit([pairs + 8], pairs)])
    rows, behind = blind(file := {**protocol("pairs", listing), "protocol": "verification"})
    scored = [[*row, int(behind[row[0]].subject == behind[row[1]].subject)] for row in rows]
    assert len(rows) == 4 and toys.scores(imported(scored, file)).tolist() == [1, 1, 0, 0, 1]


def test_names_need_the_content_of_each_id_and_outlive_a_corrected_label():
    def names(samples):
        biofw.write_trials(protocol("all pairs", samples), "blind.csv", blind=True, force=True)
        return {name for row in read("blind.csv")[1:] for name in row}

    samples = toy_entries.samples()
    relabelled = [replace(samples[0], subject="s1"), *samples[1:]]
    assert names(samples) == names(samples[::-1]) == names(relabelled)
    exchanged = [replace(samples[index], features=samples[1 - index].features) for index in (0, 1)]
    assert not names(samples) & names(exchanged + samples[2:])
    with pytest.raises(InputError, match="the very files that the list was made from"):
        imported([[*row, 0.5] for row in read("blind.csv")[1:]], protocol("all pairs"))


def test_pairs_that_form_cliques_are_told_of(caplog):
    biofw.write_trials(protocol("pairs", toys.clusters(90, 6)), "cliques.csv", blind=True)
    assert "give mates away" in caplog.text
    caplog.clear()
    mated = np.arange(400).reshape(-1, 2)
    pairs = np.vstack([mated, (mated + 1) % 400])
    listing = Listing(toys.clusters(400, 2), [PairSplit([pairs + 400], pairs)])
    file = {**protocol("pairs", listing), "protocol": "verification"}
    biofw.write_trials(file, "ring.csv", blind=True)
    assert not caplog.text


def pictures(extension=lambda index: ".jpg", options=lambda index: {}):
    files = (
        toys.save_image(Path(f"in/{index}{extension(index)}"), toys.noise(index), **options(index))
        for index in range(6)
    )
    return [Sample(file.name, f"s{index // 2}", file) for index, file in enumerate(files)]


def test_plain_pictures_are_copied_and_their_times_tell_nothing():
    samples = pictures()
    biofw.write_trials(protocol("all pairs", samples), "kit/a.csv", blind=True, samples="kit")
    files = list(Path("kit").glob("*.jpg"))
    assert {name for row in read("kit/a.csv")[1:] for name in row} == {file.name for file in files}
    assert {file.read_bytes() for file in files} == {each.file.read_bytes() for each in samples}
    assert len({file.stat().st_mtime_ns for file in files}) == 1
    biofw.write_trials(protocol("all pairs", samples), "again.csv", blind=True)
    assert read("again.csv") == read("kit/a.csv")


@pytest.mark.parametrize(
    "telling",
    [
        {"extension": lambda index: ".bmp" if index < 2 else ".jpg"},
        {"options": lambda index: {"comment": "Ann"} if index == 5 else {}},
        {"options": lambda index: {"xmp": b"Ann"} if index == 5 else {}},
    ],
)
def test_pictures_of_two_types_or_with_metadata_all_become_bare_png(telling):
    samples = pictures(**telling)
    biofw.write_trials(protocol("all pairs", samples), "blind.csv", blind=True, samples="out")

    def pixels(file):
        with PIL.Image.open(file) as image:
            return image.convert("RGB").tobytes()

    files = list(Path("out").iterdir())
    assert all(file.suffix == ".png" and b"Ann" not in file.read_bytes() for file in files)
    assert sorted(map(pixels, files)) == sorted(pixels(each.file) for each in samples)


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + zlib.crc32(kind + content).to_bytes(4)


@pytest.mark.parametrize(
    ("extension", "changed"),
    [
        (".pgm", lambda old: old.replace(b"P5\n", b"P5\n# Ann\n", 1)),
        (".png", lambda old: old[:33] + png_chunk(b"tIME", b"\x07\xe8Ann\0\0") + old[33:]),
        (".png", lambda old: old[:-12] + png_chunk(b"tEXt", b"who\0Ann") + old[-12:]),
        (".png", lambda old: old + b"Ann"),
        (".jpg", lambda old: old + b"Ann\xff\xd9"),
        (".jpg", lambda old: toys.save_image(Path("a.png"), toys.noise(5)).read_bytes()),
    ],
)
def test_what_pillow_passes_over_in_a_file_is_not_copied(extension, changed):
    samples = pictures(lambda index: extension)
    biofw.write_trials(protocol("all pairs", samples), "a.csv", blind=True, samples="bare")
    copies = {file.read_bytes() for file in Path("bare").iterdir()}
    assert copies == {each.file.read_bytes() for each in samples}
    samples[5].file.write_bytes(changed(samples[5].file.read_bytes()))
    biofw.write_trials(protocol("all pairs", samples), "b.csv", blind=True, samples="out")
    contents = [file.read_bytes() for file in Path("out").iterdir()]
    assert [each[:4] for each in contents] == [b"\x89PNG"] * 6
    assert not any(b"Ann" in each for each in contents)


@pytest.mark.parametrize("extension", [".vnd", ".wsq"])
def test_files_that_biofw_cannot_open_are_copied_with_a_warning(extension, caplog):
    files = [Path(f"{index}{extension}") for index in range(4)]
    for file in files:
        file.write_text(f"the content of {file}")
    samples = [Sample(file.name, f"s{index // 2}", file) for index, file in enumerate(files)]
    biofw.write_trials(protocol("all pairs", samples), "blind.csv", blind=True, samples="out")
    assert sorted(map(Path.read_text, Path("out").iterdir())) == list(map(Path.read_text, files))
    assert f"cannot look into {extension} files" in caplog.text


def test_nothing_is_overwritten_or_left_half_written():
    file = protocol("pairs")
    Path("mine.csv").write_text("mine")
    toys.save_image(Path("photos/1.png"), toys.noise(0))
    refused = {
        "mine.csv exists": {"out": "mine.csv"},
        "photos exists": {"out": "new.csv", "samples": "photos", "blind": True, "force": True},
        "needs --blind": {"out": "new.csv", "samples": "new"},
        "cannot write the trials": {"out": "absent/new.csv", "samples": "new", "blind": True},
    }
    for message, options in refused.items():
        with pytest.raises(InputError, match=message):
            biofw.write_trials(file, **options)
    assert sorted(os.listdir()) == ["mine.csv", "photos"]
    assert Path("mine.csv").read_text() == "mine"
    biofw.write_trials(file, "mine.csv", force=True)
    assert read("mine.csv")[0] == ["probe", "reference"]


def test_a_list_that_is_too_large_or_has_no_scores_is_refused(monkeypatch):
    monkeypatch.setattr(comparisons, "MOST_CELLS", 6_000)
    with pytest.raises(InputError, match=r"has 6,400 scores.*--features"):
        biofw.write_trials(protocol("all pairs"), "trials.csv")
    with pytest.raises(InputError, match="locates landmarks"):
        biofw.write_trials({"dataset": toys.FACES, "protocol": "landmarks"}, "trials.csv")
