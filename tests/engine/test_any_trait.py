"""Audio, files' bytes and templates of any length, from a folder to a report and a model."""

import io
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import soundfile

import biofw
import toys
from biofw.api import (
    Aligner,
    Audio,
    Comparator,
    Descriptor,
    Failure,
    Image,
    InputError,
    Plugin,
    Transform,
)
from biofw.models.contents import Contents
from biofw.registry import registry
from biofw.storage import npz
from biofw.testing import check, rows

PAIRS = {"all-pairs": {}}
FOLDER = {"folders": {"path": "data"}}
NAMES = [f"s{subject}/{number}" for subject in range(6) for number in range(3)]


def levels(name):
    """A tone for each subject, in noise, with a length of its own."""
    seed = zlib.crc32(name.encode())
    time = np.arange(800 + 40 * NAMES.index(name))
    noise = np.random.default_rng(seed).normal(0, 300, len(time))
    return (4000 * (1 + int(name[1])) * np.sin(time / 3) + noise).astype(np.int16)


def clips(folder="data", extension="wav"):
    for name in NAMES:
        (file := Path(folder, f"{name}.{extension}")).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(file, "w", 8000, 1) as sound:
            sound.artist = f"Person {name}"
            sound.write(levels(name))


def vendor_files():
    for name in NAMES:
        (file := Path("data", f"{name}.vnd")).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"VND" + levels(name).tobytes())


class Halved(Aligner):
    takes = "audio"

    def apply(self, clips):
        return [Audio(clip.samples[::2], clip.rate // 2) for clip in clips]


class Peaks(Descriptor):
    """The highest level in each hundredth of a second."""

    takes, gives_any_length = "audio", True

    def apply(self, clips):
        assert not any(clip.samples.flags.writeable for clip in clips)
        starts = (np.arange(0, len(clip.samples), clip.rate // 100) for clip in clips)
        peaks = map(np.maximum.reduceat, (clip.samples for clip in clips), starts)
        return [(each * 32768).astype(np.int16) for each in peaks]


class Centred(Descriptor):
    takes = "audio"

    def fit(self, clips, training):
        self.mean_ = float(np.mean([clip.samples.std() for clip in clips]))

    def apply(self, clips):
        return [[clip.samples.std() - self.mean_] for clip in clips]


class Mean(Transform):
    takes_any_length = True

    def apply(self, features):
        return [[each.mean()] for each in features]


class Gap(Comparator):
    takes_any_length = True

    def level(self, template):
        return template.mean()

    def score_block(self, probes, gallery):
        return -abs(np.subtract.outer(*(list(map(self.level, side)) for side in (probes, gallery))))


class Wrapping(Gap):
    def level(self, template):
        return (template * template).mean()


class Extractor(Descriptor):
    takes, gives_any_length = "bytes", True

    def apply(self, files):
        return [file[3:] if len(file) > 9 else Failure("too little was found") for file in files]


class Matcher(Gap):
    def level(self, template):
        return np.frombuffer(template, np.int16, 800).std()


class FileMatcher(Matcher):
    takes = "bytes"

    def level(self, file):
        return super().level(file[3:1603])


class ClipMatcher(Gap):
    takes = "audio"

    def level(self, clip):
        return clip.samples[:800].std(dtype=float) * 32768


def assert_scores(result, level):
    """Each score must be minus the gap between a number for each of its two samples."""
    numbers = np.array([level(sample.id.split(".")[0]) for sample in result.experiment.samples])
    for outcome in result.outcomes:
        first, second = (numbers[side] for side in outcome.fold.test.sides)
        expected = -abs(first - second)
        assert np.allclose(outcome.scores, expected, rtol=1e-4, atol=1e-2, equal_nan=True)


def peaks(name, step=1):
    own, size = levels(name)[::step], 80 // step
    return [own[start : start + size].max() for start in range(0, len(own), size)]


def test_templates_of_any_length_reach_a_transform_and_a_comparator_at_their_true_size():
    clips()
    methods = {
        "direct": {"aligner": Halved(), "descriptor": Peaks(), "comparator": Gap()},
        "pooled": {"descriptor": Peaks(), "transform": Mean(), "comparator": Gap()},
        "no stage": {"comparator": ClipMatcher()},
    }
    run = toys.run_all(methods, FOLDER)
    assert_scores(run["direct"], lambda name: np.mean(peaks(name, 2)))
    assert_scores(run["pooled"], lambda name: np.mean(peaks(name)))
    assert_scores(run["no stage"], lambda name: levels(name)[:800].std())
    size = np.mean([2 * len(peaks(name)) for name in NAMES])
    assert toys.run(methods["direct"], FOLDER, PAIRS).template_bytes == round(size)
    assert run["direct"].template_bytes == pytest.approx(size, abs=1)  # Of all folds together.


def test_opaque_templates_and_their_failures_to_enrol(cli):
    vendor_files()
    whole = toys.run({"comparator": FileMatcher()}, FOLDER)
    assert_scores(whole, lambda name: levels(name)[:800].std())
    assert whole.to_json()["failure_to_enrol"]["rate"] == 0
    Path("data/s0/0.vnd").write_bytes(b"VND")
    result = toys.run({"descriptor": Extractor(), "comparator": Matcher()}, FOLDER, PAIRS, out="r")
    assert result.template_bytes == round(np.mean([levels(name).nbytes for name in NAMES[1:]]))
    assert result.to_json()["failure_to_enrol"] == {"failed": 1, "tested": 18, "rate": 1 / 18}
    assert cli("leaderboard", "r", "--html", "page.html")[0] == 0
    for text in (" ".join(str(result).split()), Path("page.html").read_text()):
        assert "Failure to enrol: 5.56% (1 of 18 tested samples)" in text
    assert "too little was found" in result.failed_samples["s0/0.vnd"]


def test_an_aligner_may_decode_a_format_for_any_descriptor():
    class Decoder(Aligner):
        takes, gives = "bytes", "images"

        def apply(self, files):
            return [Image(np.asarray(PIL.Image.open(io.BytesIO(file)))) for file in files]

    for seed, name in enumerate(NAMES):
        toys.save_image(Path("data", f"{name}.png"), toys.noise(seed))
    usual = {"descriptor": "pixels", "comparator": "cosine"}
    run = toys.run_all({"own": {"aligner": Decoder(), **usual}, "usual": usual}, FOLDER)
    assert np.array_equal(toys.scores(run["own"]), toys.scores(run["usual"]))


def test_one_clip_is_one_sample_in_any_format():
    clips(), clips("flac", "flac")
    method = {"comparator": ClipMatcher()}
    wav, flac = (toys.run(method, {"folders": {"path": path}}, PAIRS) for path in ("data", "flac"))
    assert wav.experiment.fingerprint == flac.experiment.fingerprint
    Path("flac/s0/0.flac").replace("data/s0/9.flac")
    with pytest.raises(InputError, match=r"s0/9\.flac"):
        toys.run(method, FOLDER, toys.ONE_SHOT)


@pytest.mark.parametrize(
    "method", [{"comparator": ClipMatcher()}, {"descriptor": Centred(), "comparator": Gap()}]
)
def test_silence_and_two_channels_are_counted_failures(method):
    clips()
    soundfile.write("data/s0/0.wav", np.zeros(99), 8000)
    soundfile.write("data/s1/0.wav", np.c_[levels("s1/0"), -levels("s1/0")], 8000)
    failed = toys.run(method, FOLDER).failed_samples
    assert failed.keys() == {"s0/0.wav", "s1/0.wav"}
    assert "silent" in failed["s0/0.wav"] and "channels differ" in failed["s1/0.wav"]


def test_the_wrong_form_is_refused_before_any_work():
    clips()
    Path("data/s0/0.wav").write_bytes(b"Decoding this would be another error.")
    with pytest.raises(InputError, match="'crop' takes images, and the samples are audio"):
        toys.run(toys.PIXELS, FOLDER)
    with pytest.raises(InputError, match=r"cannot read the clip .*0\.wav"):
        toys.run({"comparator": ClipMatcher()}, FOLDER)
    with pytest.raises(InputError, match="takes audio, and the samples are images"):
        toys.run({"descriptor": Peaks(), "comparator": Gap()})


class Undeclared(Peaks):
    gives_any_length = False


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ({"transform": "sqrt"}, "'sqrt' needs features of one shape, and .*Peaks"),
        ({"comparator": "cosine"}, "'cosine': it needs features of one shape, and .*Peaks"),
        ({"descriptor": Undeclared()}, "Undeclared.* gave arrays of shapes"),
        ({"descriptor": [Centred(), Peaks()]}, "cannot be joined"),
        ({"comparator": Wrapping()}, "wraps round"),
    ],
)
def test_what_cannot_take_any_length_says_so(method, error):
    clips()
    with pytest.raises(InputError, match=error):
        toys.run({"descriptor": Peaks(), "comparator": Gap(), **method}, FOLDER)


def test_templates_and_rows_are_stored_as_they_are_with_no_pickle():
    items = [b"a\0\0", np.ones((2, 3), np.uint8), np.arange(3.0), np.array([True])]
    kept = rows(items, any_length=True), rows([Audio(np.arange(3, dtype="f4"), 8)]), rows([b"x"])
    with Path("kept.npz").open("wb") as stream:
        npz.write(stream, Contents().stored(kept))
    features, audio, files = Contents().revived(npz.read(Path("kept.npz")))
    assert list(map(repr, features.each("features"))) == list(map(repr, items))
    assert (audio.each("audio")[0].samples.tolist(), files.each("bytes")[0]) == ([0, 1, 2], b"x")


@pytest.fixture
def installed(monkeypatch):
    """Let a model find this file's components by name."""
    (model,) = registry().installed["descriptor", "pixels"]
    for part in (Peaks, Gap, Extractor, Matcher):
        plugin = Plugin(part.kind, part.__name__, f"{__name__}:{part.__name__}", "A test.")
        monkeypatch.setitem(
            registry().installed, (part.kind, plugin.name), [replace(model, plugin=plugin)]
        )


@pytest.mark.parametrize(
    ("write", "extension", "method", "level"),
    [
        (clips, "wav", ("Peaks", "Gap"), lambda name: np.mean(peaks(name))),
        (vendor_files, "vnd", ("Extractor", "Matcher"), lambda name: levels(name)[:800].std()),
    ],
)
def test_a_model_verifies_and_identifies(installed, write, extension, method, level):
    write()
    methods = {"m": dict(zip(("descriptor", "comparator"), method, strict=True))}
    file = {"name": "toy", "dataset": FOLDER, "protocol": toys.VERIFICATION, "methods": methods}
    biofw.train(file, None, "model.npz", threshold=-500, jobs=1)
    model = biofw.load_model("model.npz")
    outcome = model.verify(f"data/s1/0.{extension}", f"data/s4/1.{extension}")
    assert outcome.score == pytest.approx(-abs(level("s1/0") - level("s4/1")), rel=1e-5)
    probe = Path(f"data/s3/2.{extension}").replace(f"probe.{extension}")
    fresh, kept = (model.identify(probe, "data").candidates for _ in range(2))
    assert fresh == kept and fresh[0].subject == "s3"


def test_embed_refuses_features_of_any_length(installed, cli):
    clips()
    methods = {"m": {"descriptor": "Peaks", "comparator": "Gap"}}
    file = {"name": "toy", "dataset": FOLDER, "protocol": PAIRS, "methods": methods}
    Path("p.yaml").write_text(json.dumps(file))
    status, _, error = cli("embed", "p.yaml", "--method", "m", "--out", "f.npz")
    assert status and "gives features of any length" in " ".join(error.split())


def test_a_blind_list_has_the_clips_and_none_of_their_tags():
    clips(extension="flac")
    assert b"Person" in Path("data/s0/0.flac").read_bytes()
    file = {"name": "toy", "dataset": FOLDER, "protocol": PAIRS}
    biofw.write_trials(file, "blind.csv", blind=True, samples="out")
    written = [each.read_bytes()[44:] for each in Path("out").iterdir()]
    assert sorted(written) == sorted(levels(name).astype("<i2").tobytes() for name in NAMES)


@pytest.mark.parametrize("extension", ["wav", "vnd"])
def test_init_reads_a_folder_by_a_pattern(cli, extension):
    clips() if extension == "wav" else vendor_files()
    Path(f"data/s0/7.{extension}").touch()
    Path("data/README.txt").touch()
    options = "--task", "verification", "--out", "p.yaml", "--json", "--jobs", 1
    status, out, error = cli("init", "data", "--pattern", "{subject}/{take:[0-9]}", *options)
    assert status == 0, error
    found = json.loads(out)
    assert found["kind"] == {"wav": "clip", "vnd": "file"}[extension]
    assert (list(found["unreadable"]), found["strays"]) == ([f"s0/7.{extension}"], ["README.txt"])
    assert biofw.run("p.yaml", {"m": {"comparator": FileMatcher()}}, jobs=1)["m"].counts["samples"]


@pytest.mark.parametrize("part", [Halved, Centred, Mean, Gap, Extractor, FileMatcher, ClipMatcher])
def test_plugin_check_gives_each_component_its_form(part):
    assert check(part()).status == "passed"


def test_plugin_check_can_give_a_comparator_its_descriptors_templates(installed):
    class Paired(Matcher):
        check_descriptor = "Extractor"

    assert check(Paired()).status == "passed"
