"""The voice plugins together: from a folder of clips to a figure."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

import biofw
from biofw import InputError
from biofw.settings.protocol_file import read_protocol
from tiny_onnx import save_pooling

PROTOCOLS = Path(__file__).parents[1] / "protocols"
RATES = (8000, 16000, 44100, 48000)


def hum(file, speaker, take, rate=16000):
    """Write a fifth of a second of overtones up to 20 kHz, with a pitch and timbre for each."""
    hertz = np.arange(1, 100) * (200 + 20 * speaker + take / 2)
    levels = np.random.default_rng(speaker).uniform(0, 0.01, 99) * (hertz < rate / 2)
    time = np.arange(rate // 5 + 40 * take, dtype=np.float32)[:, None] / rate
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, np.sin(2 * np.pi * hertz.astype("f4") * time) @ levels, rate)


def run(protocol, *methods, **options):
    return biofw.run(protocol, *methods, jobs=1, cache=False, **options)


def test_inits_baseline_tells_speakers_apart_and_not_rates(tmp_path, cli):
    for speaker, take in itertools.product(range(4), range(4)):
        hum(tmp_path / f"clips/{speaker}/{take}.wav", speaker, take, RATES[take])
    soundfile.write(tmp_path / "clips/0/silent.wav", np.zeros(900), 8000)
    soundfile.write(tmp_path / "clips/0/short.wav", np.linspace(0, 1, 90), 8000)
    out = tmp_path / "p.yaml"
    assert cli("init", tmp_path / "clips", "--task", "verification", "--out", out)[0] == 0
    written = yaml.safe_load(out.read_text())
    assert written["methods"]["mfcc-statistics"]["descriptor"]["mfcc"]["rate"] == 8000
    written["dataset"]["folders"]["path"] = str(tmp_path / "clips")
    written["protocol"] = "all-pairs"
    (result,) = run(written, out=tmp_path / "results").results
    assert "2 of 18 tested samples" in " ".join(str(result).split())
    written["dataset"]["folders"]["exclude"] = ["0/silent.wav", "0/short.wav"]
    (result,) = run(written, out=tmp_path / "results").results
    assert result.metrics["eer"].mean == 0


@pytest.fixture
def voxceleb(tmp_path):
    names = {}
    for speaker, take in itertools.product(range(3), range(2)):
        name = f"id1027{speaker}/x-{take}_A/00001.wav"
        hum(tmp_path / "voxceleb1/wav" / name, names.setdefault(name, speaker), take)
    rows = [f"{int(names[a] == names[b])} {a} {b}" for a, b in itertools.combinations(names, 2)]
    (file := tmp_path / "voxceleb1/veri_test2.txt").write_text("\n".join(rows))
    return file


def test_voxceleb1_o_on_generated_clips_with_its_baseline_and_a_network(voxceleb, tmp_path):
    assert "never run on the real audio" in read_protocol("voxceleb1-o").description
    network = {
        "descriptor": {"log-mel": {"window": "hamming"}},
        "transform": [
            {"onnx-frames": {"model": str(save_pooling(tmp_path / "m.onnx", ("n", "t", 80)))}}
        ],
        "comparator": "euclidean",
    }
    (file := tmp_path / "network.yaml").write_text(yaml.safe_dump(network))
    results = run("voxceleb1-o", ["mfcc-statistics", file], data=tmp_path, out=tmp_path).results
    assert [each.metrics["eer"].mean for each in results] == [0, 0]
    assert {each.subject for each in results[0].experiment.samples} == {
        f"id1027{speaker}" for speaker in range(3)
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 id10270/x-0_A/00001.wav id10271/y/00001.wav", "line 16.*their folders"),
        ("0 id10270/x-0_A/00001.wav other.wav", "line 16.*not of the form"),
        ("0 id10270/x-0_A/00001.wav id10271/y/00001.wav", "id10271/y/00001.wav"),
    ],
)
def test_a_wrong_trial_of_voxceleb_is_named(voxceleb, tmp_path, row, message):
    voxceleb.write_text(f"{voxceleb.read_text()}\n{row}\n")
    with pytest.raises(InputError, match=message):
        run("voxceleb1-o", data=tmp_path, out=tmp_path)


def test_inits_baseline_on_librispeech(data, tmp_path, cli):
    out = tmp_path / "p.yaml"
    assert cli("init", data / "librispeech", "--task", "verification", "--out", out)[0] == 0
    (result,) = run("librispeech", data=data, out=tmp_path).results
    assert result.metrics["eer"].mean <= 0.08
    assert len(result.experiment.samples) == 100
    files = [out, *(PROTOCOLS / f"{name}.yaml" for name in ("librispeech", "voxceleb1-o"))]
    written, *bundled = (yaml.safe_load(file.read_text())["methods"] for file in files)
    assert bundled == [written, written]
