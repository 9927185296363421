"""Degraded probes, against pictures that are degraded and compared outside the engine."""

import itertools
import json
import wave
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import yaml
from sklearn.decomposition import PCA

import biofw
from biofw.api import Aligner, Audio, Comparator, Descriptor, Failure, Image, InputError

RNG = np.random.default_rng(0)
FACES = RNG.uniform(40, 215, (8, 12, 10))
PICTURES = {
    f"{person}-{n}.png": np.rint(FACES[person] + RNG.uniform(-40, 40, (12, 10))).astype(np.uint8)
    for person in range(8)
    for n in range(4)
}
JPEG = {"jpeg": {"quality": 10}}
PLAIN = {"descriptor": "pixels", "comparator": "cosine"}
SEARCH = {"identification": {"enrol_each": "shot", "train_subjects": [0, 1, 2]}}
PAIRS = {"verification": {"folds": 2}}


def write(pictures=PICTURES, **labels):
    lines = [["path", "subject", "shot", *labels]]
    for name, pixels in pictures.items():
        PIL.Image.fromarray(pixels).save(name)
        lines.append([name, name[0], name[2], *(label(name) for label in labels.values())])
    Path("faces.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def file_of(protocol, degrade=JPEG, **dataset):
    content = {"dataset": {"manifest": {"path": "faces.csv", **dataset}}, "protocol": protocol}
    return content | ({"degrade": degrade} if degrade else {})


def run(file, method=PLAIN, **options):
    return biofw.run(file, {"it": method}, **{"jobs": 1, "progress": False, **options})


def by_hand(name):
    PIL.Image.open(name).convert("RGB").save("by-hand.jpg", quality=10)
    return np.asarray(PIL.Image.open("by-hand.jpg"))[..., 0]


def cosine(a, b):
    a, b = (np.ravel(each).astype(float) for each in (a, b))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def assert_scores(result, expected):
    """`expected` gets the ids of a probe, of a reference and of the fold's training samples."""
    ids = result.experiment.samples.column("id")
    for outcome in result.outcomes:
        sides = (ids[side].ravel() for side in np.broadcast_arrays(*outcome.fold.test.sides))
        train = tuple(ids[outcome.fold.train])
        wanted = [expected(*pair, train) for pair in zip(*sides, strict=True)]
        np.testing.assert_allclose(outcome.scores.ravel(), wanted, rtol=1e-4, atol=1e-4)


def probe_by_hand():
    degraded = {name: by_hand(name) for name in PICTURES}
    return lambda probe, reference, _: cosine(degraded[probe], PICTURES[reference])


@dataclass
class OnPictures(Comparator):
    takes = "images"

    def compare(self, probe, reference):
        return cosine(probe.grey(), reference.grey())


@pytest.mark.parametrize("protocol", [PAIRS, SEARCH])
@pytest.mark.parametrize("method", [PLAIN, {"comparator": OnPictures()}])
def test_a_sample_is_degraded_only_where_it_is_the_probe(protocol, method):
    write()
    result = run(file_of(protocol), method)["it"]
    tests = [outcome.fold.test for outcome in result.outcomes]
    assert any(np.isin(a.probes, b.sides[1]).any() for a, b in itertools.product(tests, tests))
    assert_scores(result, probe_by_hand())


def test_all_pairs_are_tallied_between_roles_and_refused_without():
    write()
    with pytest.raises(InputError, match="neither is the probe"):
        run(file_of("all-pairs"))
    write(role=lambda name: "gallery" if name[2] == "0" else "probe")
    assert_scores(whole := run(file_of("all-pairs"))["it"], probe_by_hand())
    tallied = run(file_of("all-pairs"), max_scores=10)["it"]
    assert tallied.tallied
    assert tallied.metrics["eer"].mean == pytest.approx(whole.metrics["eer"].mean)


def test_training_and_the_threshold_stay_clean():
    write()
    method = {**PLAIN, "transform": {"pca": {"dimension": 3}}}
    clean, result = (run(file_of(PAIRS, degrade), method)["it"] for degrade in (None, JPEG))
    assert [each.threshold for each in result.outcomes] == [e.threshold for e in clean.outcomes]
    degraded, fits = {name: by_hand(name) for name in PICTURES}, {}

    def expected(probe, reference, train):
        if train not in fits:
            fits[train] = PCA(3).fit([PICTURES[name].ravel() for name in train])
        sides = [degraded[probe].ravel(), PICTURES[reference].ravel()]
        return cosine(*fits[train].transform(sides))

    assert_scores(result, expected)


def test_a_template_is_degraded_only_where_it_is_the_probe():
    write(template=lambda name: f"{name[0]}-{int(name[2]) // 2}")
    result = run(file_of(PAIRS, templates=True))["it"]

    def pooled(template, read):
        shots = [f"{template[0]}-{2 * int(template[2]) + n}.png" for n in (0, 1)]
        return np.mean([read(name) for name in shots], axis=0)

    assert_scores(result, lambda a, b, _: cosine(pooled(a, by_hand), pooled(b, PICTURES.get)))


def test_chance_follows_the_sample_and_the_cache_follows_the_level():
    write()
    for sigma in (30, 60):
        stages = [{"noise": {"sigma": sigma}}, {"occlusion": {"area": 0.1}}]
        degraded = {name: Image(np.dstack([own] * 3)) for name, own in PICTURES.items()}
        for stage in (
            biofw.create("aligner", "noise", sigma=sigma),
            biofw.create("aligner", "occlusion", area=0.1),
        ):
            degraded = dict(zip(degraded, stage.apply(list(degraded.values())), strict=True))
        for protocol in (PAIRS, SEARCH):
            result = run(file_of(protocol, stages), seed=sigma)["it"]
            assert_scores(result, lambda a, b, _, d=degraded: cosine(d[a].grey(), PICTURES[b]))


@dataclass
class Inverted(Aligner):
    """It drops the annotations, and fails on one picture."""

    def apply(self, images):
        return [
            Failure("too dark")
            if (each.grey() == PICTURES["0-0.png"]).all()
            else Image(255 - each.pixels)
            for each in images
        ]


def test_a_users_aligner_keeps_the_boxes_and_fails_only_the_probe():
    write(box_x=lambda _: 2, box_y=lambda _: 3, box_width=lambda _: 6, box_height=lambda _: 6)

    @dataclass
    class InBox(Descriptor):
        needs = ("box",)

        def apply(self, images):
            return [each.grey()[int(each.box[1]) :, int(each.box[0]) :] for each in images]

    protocol = {"identification": {"enrol_each": "shot"}}
    result = run(file_of(protocol, Inverted()), {**PLAIN, "descriptor": InBox()})["it"]
    assert list(result.failed_samples) == ["0-0.png"]

    def expected(probe, reference, _):
        sides = 255 - PICTURES[probe][3:, 2:], PICTURES[reference][3:, 2:]
        return np.nan if probe == "0-0.png" else cosine(*sides)

    assert_scores(result, expected)


def test_clips_are_degraded_too():
    pytest.importorskip("soundfile")
    clips = {name[:3] + ".wav": (own.ravel() * 100.0 - 12800) for name, own in PICTURES.items()}
    for name, samples in clips.items():
        with wave.open(name, "wb") as stream:
            stream.setparams((1, 2, 8000, 0, "NONE", ""))
            stream.writeframes(samples.astype("<i2").tobytes())
    Path("faces.csv").write_text("path,subject\n" + "".join(f"{n},{n[0]}\n" for n in clips))

    @dataclass
    class Clipped(Aligner):
        takes = "audio"

        def apply(self, clips):
            return [Audio(clip.samples.clip(0), clip.rate) for clip in clips]

    @dataclass
    class Samples(Descriptor):
        takes = "audio"

        def apply(self, clips):
            return [clip.samples for clip in clips]

    result = run(file_of(PAIRS, Clipped()), {**PLAIN, "descriptor": Samples()})["it"]
    assert_scores(result, lambda a, b, _: cosine(clips[a].clip(0), clips[b]))


def test_the_leak_check_sees_the_originals():
    write(PICTURES | {"5-1.png": PICTURES["5-0.png"]})
    protocol = {"identification": {"gallery": {"shot": 0}, "probes": {"shot": 1}}}
    with pytest.raises(InputError, match=r"5-[01]\.png"):
        run(file_of(protocol))


@dataclass
class Unseeded(Aligner):
    def apply(self, images):
        return [
            replace(each, pixels=each.pixels * np.random.default_rng().random()) for each in images
        ]


@dataclass
class OnBytes(Comparator):
    takes = "bytes"

    def compare(self, probe, reference):
        return float(probe == reference)


@pytest.mark.parametrize(
    ("degrade", "method", "message"),
    [
        (JPEG, {"features": "net.npz", "comparator": "cosine"}, "supplied features"),
        (JPEG, {"comparator": OnBytes()}, "takes bytes, and 'degrade' changes only images"),
        ("mean-shape", PLAIN, "learns"),
        ({"crop": {"size": [5, 5]}}, PLAIN, "must keep its size"),
        (Unseeded(), PLAIN, "two different outputs"),
        ({"blur": {"sigma": {"search": [1, 2]}}}, PLAIN, "Write 'sweep'"),
        (
            {"noise": {"sigma": {"sweep": [1, 2]}, "seed": {"sweep": [1, 2]}}},
            PLAIN,
            "one parameter",
        ),
    ],
)
def test_what_would_mislead_is_refused(degrade, method, message):
    write()
    np.savez("net.npz", ids=list(PICTURES), features=RNG.random((32, 4)))
    with pytest.raises(InputError, match=message):
        run(file_of(PAIRS, degrade), method)["it"]


@pytest.mark.parametrize(
    "command",
    [
        "trials my.yaml --out trials.csv",
        "trials my.yaml --blind --out trials.csv",
        "import faces.csv --protocol my.yaml --name theirs",
        "embed my.yaml --method it --out it.npz",
        "train my.yaml --method it --out it.biofw",
    ],
)
def test_commands_that_would_use_clean_probes_refuse(cli, command):
    write()
    Path("my.yaml").write_text(yaml.safe_dump(file_of(PAIRS) | {"methods": {"it": PLAIN}}))
    status, _, error = cli(*command.split())
    assert status == 2
    assert "degrades its probes" in " ".join(error.split())


def test_a_sweep_gives_a_board_for_each_level_and_their_curve():
    write()
    clean = run(file_of(PAIRS, None), out="results")["it"]
    swept = run(file_of(PAIRS, {"noise": {"sigma": {"sweep": [200, 0]}}}), out="results")
    alone = run(file_of(PAIRS, {"noise": {"sigma": 100}}), out="results")["it"]
    results = swept.levels["sigma=0"]["it"], alone, swept.levels["sigma=200"]["it"]
    assert np.array_equal(results[0].outcomes[0].scores, clean.outcomes[0].scores)
    assert "accuracy against noise sigma" in repr(swept)
    assert list(json.loads(json.dumps(swept.to_json()))["levels"]) == ["sigma=200", "sigma=0"]
    with pytest.raises(InputError, match="Choose one"):
        swept["it"]
    with pytest.raises(InputError, match="degrade"):
        biofw.compare(clean, alone)

    stored = biofw.leaderboard("results")
    assert [len(board.standing.results) for board in stored.boards] == [1] * 4
    axes = stored.plot()
    summaries = [result.metrics["accuracy"] for result in results]
    assert axes.lines[0].get_xdata().tolist() == [0, 100, 200]
    assert axes.lines[0].get_ydata() == pytest.approx([100 * each.mean for each in summaries])
    band = axes.collections[0].get_paths()[0].vertices
    assert np.unique(band[band[:, 0] == 200, 1]) / 100 == pytest.approx(summaries[2].interval)


def test_the_clean_side_comes_from_the_cache(monkeypatch):
    write()
    run(file_of(SEARCH, None))
    described, pixels = [], type(biofw.create("descriptor", "pixels"))
    apply = pixels.apply
    monkeypatch.setattr(pixels, "apply", lambda it, some: described.extend(some) or apply(it, some))
    run(file_of(SEARCH))
    seen = {image.grey().astype(np.uint8).tobytes() for image in described}
    assert seen == {by_hand(name).tobytes() for name in PICTURES if name[0] not in "012"}


def test_landmarks_are_located_in_degraded_pictures():
    places = {"landmark_1_x": 2, "landmark_1_y": 4, "landmark_2_x": 7, "landmark_2_y": 4}
    write(**{name: lambda _, value=value: value for name, value in places.items()})

    @dataclass
    class AtItsLevels(Aligner):
        provides = ("landmarks",)

        def apply(self, images):
            return [replace(each, landmarks=each.grey()[:2, :2]) for each in images]

    protocol = {"landmarks": {"eyes": [[0], [1]], "folds": 2}}
    result = run(file_of(protocol), {"aligner": AtItsLevels()})["it"]
    for outcome in result.outcomes:
        names = result.experiment.samples.column("id")[outcome.fold.test.probes]
        assert np.array_equal(outcome.scores, [by_hand(name)[:2, :2] for name in names])


def noise(*levels):
    return {"noise": {"sigma": {"sweep": list(levels)}}}


def test_a_line_follows_one_method_among_its_namesakes():
    write()
    other = {**PLAIN, "comparator": "euclidean"}
    runs = [run(file_of(PAIRS, noise(0, 90)), method) for method in (PLAIN, other)]
    (decline,) = biofw.leaderboard(*runs[0].results, *runs[1].results).declines
    assert list(decline.lines) == ["it", "it #2"]
    for line, own in zip(decline.lines.values(), runs, strict=True):
        assert {level: each.settings for level, each in line.items()} == {
            0: own.results[0].settings,
            90: own.results[1].settings,
        }


def test_levels_of_a_method_whose_file_changed_are_not_one_line():
    write()

    @dataclass
    class Weighted(Descriptor):
        weights: Path

        def apply(self, images):
            return [each.grey() * np.load(self.weights) for each in images]

    results = []
    for sigma in (0, 90):
        np.save("weights.npy", np.random.default_rng(sigma).random((12, 10)))
        method = {**PLAIN, "descriptor": Weighted(Path("weights.npy"))}
        results += run(file_of(PAIRS, {"noise": {"sigma": sigma}}), method).results
    assert results[0].settings == results[1].settings
    (decline,) = biofw.leaderboard(*results).declines
    assert sorted(map(list, decline.lines.values())) == [[0], [90]]


def test_curves_name_their_other_stages_and_a_protocol_keeps_its_levels():
    write()
    alone, after_jpeg = (run(file_of(PAIRS, each)) for each in (noise(0, 90), [JPEG, noise(0, 90)]))
    found = biofw.leaderboard(*alone.results, *after_jpeg.results)
    stages = {each.stages: each for each in found.declines}
    assert set(stages) == {"noise(sigma=*, seed=0)", "jpeg(quality=10), noise(sigma=*, seed=0)"}
    assert "by jpeg(quality=10), noise" in " ".join(repr(after_jpeg).split())
    drawn = stages["noise(sigma=*, seed=0)"].plot().lines[0].get_ydata()
    assert drawn == pytest.approx([100 * each.metrics["accuracy"].mean for each in alone.results])

    own = biofw.leaderboard(*alone.results, protocol=alone.protocol)
    assert (len(own.boards), len(own.declines), own.left_out) == (2, 1, [])
    stated = [alone.results[1].experiment.fingerprint]
    own = biofw.leaderboard(*alone.results, protocol=alone.protocol, fingerprints=stated)
    assert [board.experiment.fingerprint for board in own.boards] == stated


def test_reports_of_a_stored_result_say_that_it_is_degraded(cli, monkeypatch):
    write()
    monkeypatch.setattr("biofw.reports.page.board_plots", lambda _: {})
    file = file_of(PAIRS, {"noise": {"sigma": 200}}) | {"name": "my"}
    Path("my.yaml").write_text(yaml.safe_dump(file))
    run("my.yaml", out="results")
    stages = "noise(sigma=200, seed=0)"
    assert f"it after {stages}" in cli("metrics", "results")[1]
    assert json.loads(cli("metrics", "results", "--json")[1])["results"][0]["degrade"] == stages
    assert f"degraded by {stages}" in " ".join(cli("audit", "results")[1].split())
    for command in ("leaderboard", "audit"):
        cli(command, "results", "--html", f"{command}.html", "--pictures", "--protocol", "my.yaml")
        page = Path(f"{command}.html").read_text()
        assert f"The pictures are clean. Each probe was scored after {stages}." in page
    assert '<td class="words">non-mated</td>' in page


def test_a_method_of_one_modality_meets_degraded_probes():
    write(template=lambda n: f"{n[0]}-{int(n[2]) // 2}", modality=lambda n: "ab"[int(n[2]) % 2])
    result = run(file_of(PAIRS, templates=True), {**PLAIN, "modality": "b"})["it"]
    expected = probe_by_hand()

    def member(template):
        return f"{template[0]}-{2 * int(template[2]) + 1}.png"

    assert_scores(result, lambda a, b, _: expected(member(a), member(b), ()))


def test_templates_of_pictures_and_audio_are_refused():
    write(template=lambda name: name[:3], modality=lambda _: "face")
    with Path("faces.csv").open("a") as manifest:
        for name, pixels in PICTURES.items():
            with wave.open(f"{name[:3]}.wav", "wb") as stream:
                stream.setparams((1, 2, 8000, 0, "NONE", ""))
                stream.writeframes(pixels.astype("<i2").tobytes())
            manifest.write(f"{name[:3]}.wav,{name[0]},{name[2]},{name[:3]},voice\n")
    with pytest.raises(InputError, match="'degrade' takes images, and there are audio"):
        run(file_of(PAIRS, templates=True), {**PLAIN, "modality": "face"})
